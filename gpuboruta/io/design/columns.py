"""Looking up the columns that a user names, and reading them in the order of the samples."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from gpuboruta.data.notes import Notes
from gpuboruta.data.text.numbers import BLANK_LABELS, as_floats, is_number
from gpuboruta.errors import InputError, examples, option
from gpuboruta.io.readers.genotypes.pedigree import MISSING_PHENOTYPE
from gpuboruta.io.tables.file_table import FileTable, no_column

# A spreadsheet's errors are blanks too.
_NO_LABELS = BLANK_LABELS | {"?", "#ref!", "#value!", "#div/0!", "#name?", "#num!", "#null!"}
_MAY_BE_LABELS = ("na", "n/a", "nan", "null")  # North America, sodium, a null allele


@dataclass(frozen=True)
class Column:
    table: FileTable
    position: int

    @property
    def name(self) -> str:
        return self.table.names[self.position]


@dataclass
class Columns:
    """Looks columns up in several tables, and reads them in the order of the data's rows."""

    rows: dict[FileTable, np.ndarray]  # each table's row for each sample, in order of precedence
    notes: Notes
    plink_coded: Collection[FileTable] = ()  # -9 is missing, and cases are 2
    categorical: Collection[Column] = ()
    task: str = "auto"
    real_values: Collection[float] = ()  # that only look like codes for a blank
    sheets: Collection[FileTable] = ()
    warnings: list[str] = field(default_factory=list)

    def search(self, name: str) -> Column | None:
        """The column of this name. An exact match in any table comes before a loose one."""
        for exact in (True, False):
            for table in self.rows:
                if (position := table.find(name, exact=exact)) is not None:
                    return Column(table, position)
        return None

    def find(self, name: str, role: str) -> Column:
        if column := self.search(name):
            return column
        raise no_column(name, role, self.rows)

    def find_choice(self, name: str, role: str) -> tuple[Column, list[str]]:
        """The column that COLUMN or COLUMN=LABEL|LABEL names, and the labels."""
        if "=" not in name or self.search(name):
            return self.find(name, role), []
        column, _, labels = name.partition("=")
        return self.find(column.strip(), role), labels.split("|")

    def require_agreement(self, column: Column) -> None:
        """A column that several sheets have must be the same in each, or their order would tell."""
        if column.table not in self.sheets:
            return
        others = [sheet for sheet in self.sheets if sheet is not column.table]
        for sheet in others:
            if (position := sheet.find_any(column.name)) is None:
                continue
            twin = Column(sheet, position)
            ours, theirs = self._words(column), self._words(twin)
            if len(differing := np.flatnonzero(_differ(ours, theirs))):
                first = differing[0]
                raise InputError(
                    f"Two sheets disagree on {column.name!r} in {len(differing):,} sample(s), such "
                    f"as {ours[first]!r} ({self.place(column, first)}) and {theirs[first]!r} "
                    f"({self.place(twin, first)}). Rename or delete the column in one of them."
                )

    def _words(self, column: Column) -> pd.Series:
        return pd.Series(column.table.text(column.position)[self.rows[column.table]], dtype=object)

    def place(self, column: Column, sample: int) -> str:
        return column.table.place(self.rows[column.table][sample], column.position)

    def read(
        self,
        column: Column,
        *,
        as_labels: bool = False,
        named: Collection[str] = (),
        is_required: bool = False,
    ) -> pd.Series:
        """Numbers, dates or a category.

        `named` are labels that the user has typed. Blanks in a required column cost their samples.
        """
        as_labels = as_labels or column in self.categorical
        values = column.table.values(column.position, categorical=as_labels)
        values = values.take(self.rows[column.table]).reset_index(drop=True).rename(column.name)
        if isinstance(values.dtype, pd.CategoricalDtype):
            return self._without_blank_labels(column, values, named, is_required)
        if values.dtype.kind in "biuf":
            values = values.astype(float)
        if column.table in self.plink_coded and (values == MISSING_PHENOTYPE).any():
            self.notes.add(f"Read -9 in {column.name!r} as missing, as PLINK does.")
            return values.where(values != MISSING_PHENOTYPE)
        return values

    def _without_blank_labels(
        self, column: Column, values: pd.Series, named: Collection[str], is_required: bool
    ) -> pd.Series:
        """NA and the like are blanks, unless the user says that they are among the labels."""
        values = values.cat.remove_unused_categories()
        words = {label: str(label).strip().lower() for label in values.cat.categories}
        no_labels = _NO_LABELS | {"-9"} if column.table in self.plink_coded else _NO_LABELS
        blanks = [
            label for label, word in words.items() if word in no_labels and label not in named
        ]
        doubtful = [label for label in blanks if words[label] in _MAY_BE_LABELS]
        if doubtful and not all(word in no_labels or is_number(word) for word in words.values()):
            if column in self.categorical:
                blanks = [label for label in blanks if label not in doubtful]
            elif is_required:
                self.warnings.append(
                    f"Left out {values.isin(doubtful).sum():,} sample(s) with {examples(doubtful)} "
                    f"in {column.name!r}, taken for a blank. If it is a label, name the column in "
                    f"{option('categorical')}."
                )
        return values.cat.remove_categories(blanks)


def _differ(ours: pd.Series, theirs: pd.Series) -> pd.Series:
    """Which cells differ. Two spellings of one number, or of a blank, do not."""
    are_equal = as_floats(ours) == as_floats(theirs)
    blanks = {"", *_NO_LABELS}
    are_blank = ours.str.lower().isin(blanks) & theirs.str.lower().isin(blanks)
    return ~((ours == theirs) | are_equal | are_blank)
