"""Looking up the columns that a user names, and reading them as outcomes, labels or amounts."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from gpuboruta.io.cells import TextColumn, describe_merge
from gpuboruta.io.errors import InputError, examples, option
from gpuboruta.io.labels import find_variants, label_key
from gpuboruta.io.names import suggest
from gpuboruta.io.numbers import BLANK_LABELS, Spelling
from gpuboruta.io.plink import decode_cases, is_case_control
from gpuboruta.io.tables import FileTable, as_text

_NO_LABELS = BLANK_LABELS | {"?", "#ref!", "#value!", "#div/0!", "#name?", "#num!", "#null!"}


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
    notes: list[str]
    plink_coded: Collection[FileTable] = ()  # -9 is missing, and cases are 2
    categorical: Collection[Column] = ()

    def search(self, name: str) -> Column | None:
        for exact in (True, False):
            for table in self.rows:
                if (position := table.find(name, exact=exact)) is not None:
                    return Column(table, position)
        return None

    def find(self, name: str, role: str) -> Column:
        if column := self.search(name):
            return column
        files = " or ".join(dict.fromkeys(table.path.name for table in self.rows))
        names = [name for table in self.rows for name in table.names]
        raise InputError(
            f"{option(role)}: there is no column {name!r} in {files}. {suggest(name, names)}"
        )

    def find_choice(self, name: str, role: str) -> tuple[Column, list[str]]:
        """The column that COLUMN or COLUMN=LABEL|LABEL names, and the labels."""
        if "=" not in name or self.search(name):
            return self.find(name, role), []
        column, _, labels = name.partition("=")
        return self.find(column.strip(), role), labels.split("|")

    def read(self, column: Column, *, as_labels: bool = False) -> pd.Series:
        """Numbers, dates or a category, in which NA and the like are blanks."""
        as_labels = as_labels or column in self.categorical
        values = column.table.values(column.position, categorical=as_labels)
        if values.dtype.kind == "O" and not isinstance(values.dtype, pd.CategoricalDtype):
            place = partial(column.table.place, column=column.position)
            text = TextColumn(as_text(values), column.name, Spelling(usual_decimal="."), place)
            values = pd.Series(text.typed(self.notes))
        values = values.take(self.rows[column.table]).reset_index(drop=True).rename(column.name)
        is_plink = column.table in self.plink_coded
        if isinstance(values.dtype, pd.CategoricalDtype):
            blanks = _NO_LABELS | {"-9"} if is_plink else _NO_LABELS
            unused = [v for v in values.cat.categories if str(v).strip().lower() in blanks]
            return values.cat.remove_categories(unused).cat.remove_unused_categories()
        if values.dtype.kind in "biuf":
            values = values.astype(float)
        if is_plink and (values == -9).any():
            self.notes.append(f"Read -9 in {column.name!r} as missing, as PLINK does.")
            return values.where(values != -9)
        return values

    def outcome(self, column: Column, labels: list[str], role: str) -> pd.Series:
        """A target or an event. With `labels`, 1 for those and 0 for the rest."""
        values = self.read(column, as_labels=bool(labels))
        if labels:
            return self._indicate(
                self._without_unknown_status(column, values, labels), labels, role
            )
        if isinstance(values.dtype, pd.CategoricalDtype):
            return values if column in self.categorical else self._merge_classes(values)
        if column.table in self.plink_coded and is_case_control(values):
            self.notes.append(
                f"Read {column.name!r} in PLINK's coding: 2 is a case, 1 a control and 0 missing."
            )
            return decode_cases(values)
        return values

    def _without_unknown_status(
        self, column: Column, values: pd.Series, labels: list[str]
    ) -> pd.Series:
        """PLINK's 0 is no control, unless the user treats it as a class."""
        if column.table not in self.plink_coded or column in self.categorical or "0" in labels:
            return values
        numbers = pd.to_numeric(pd.Series(as_text(values)), errors="coerce")
        if numbers.count() < values.count() or not is_case_control(numbers) or numbers.all():
            return values
        self.notes.append(f"Read 0 in {column.name!r} as missing, as PLINK does.")
        return values.where(numbers != 0).cat.remove_unused_categories()

    def _merge_classes(self, values: pd.Series) -> pd.Series:
        counts = values.value_counts(sort=False)
        variants = find_variants(list(map(str, counts.index)), counts.to_numpy())
        if variants.in_doubt:
            raise InputError(
                f"The classes {examples(variants.in_doubt)} of {values.name!r} differ only in "
                "letter case or leading zeros. Spell them alike, or name the column in "
                f"{option('categorical')} to keep them apart."
            )
        if not variants.merged:
            return values
        self.notes.append(describe_merge(str(values.name), variants.merged))
        return values.astype(object).replace(variants.merged).astype("category")

    def _indicate(self, values: pd.Series, labels: list[str], role: str) -> pd.Series:
        found = list(values.cat.categories)
        words = list(map(str, found))
        apart = set(find_variants(words, np.ones(len(words), int)).in_doubt)  # as AA and Aa are
        keys, wanted = (
            [(w,) if w in apart else label_key(w).removesuffix(".0") for w in spellings]
            for spellings in (words, labels)
        )
        for label, key in zip(labels, wanted, strict=True):
            if key not in keys:
                raise InputError(
                    f"{option(role)}: {values.name!r} has no value {label!r}. It holds "
                    f"{examples(found, 15)}."
                )
        ones = [word for word, key in zip(found, keys, strict=True) if key in wanted]
        zeros = [word for word, key in zip(found, keys, strict=True) if key not in wanted]
        self.notes.append(
            f"In {values.name!r}, read {examples(ones)} as 1 and {examples(zeros) or 'none'} as 0."
        )
        return values.isin(ones).astype(float).where(values.notna())

    def event(self, column: Column, labels: list[str]) -> pd.Series:
        values = self.outcome(column, labels, "event")
        words = pd.Series(as_text(values), name=column.name)
        codes = words.str.lower().map({"1": 1.0, "true": 1.0, "0": 0.0, "false": 0.0})
        if (codes.isna() & values.notna()).any():
            found = sorted(set(words) - {""})
            choices = " or ".join(f"'{column.name}={word}'" for word in found[:3])
            raise InputError(
                f"{option('event')}: {column.name!r} holds {examples(found)}, not just 0 and 1. "
                f"Say which marks the event, as in {choices}; the rest then count as censored."
            )
        return codes

    def amount(self, column: Column, role: str) -> pd.Series:
        """Times or weights."""
        values = self.read(column)
        numbers = values
        if values.dtype.kind != "f":
            numbers = pd.to_numeric(pd.Series(as_text(values)), errors="coerce").astype(float)
        if len(bad := np.flatnonzero(values.notna() & ~numbers.between(0, np.inf, "left"))):
            place = column.table.place(self.rows[column.table][bad[0]], column.position)
            raise InputError(
                f"{place}: {column.name!r} holds {str(values[bad[0]])!r}, but {option(role)} "
                f"needs finite numbers of 0 or more. Correct it, or list it in "
                f"{option('na_values')} to leave such samples out."
            )
        return numbers
