"""Telling which of a file's columns hold IDs."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from gpuboruta.data.text.numbers import as_floats
from gpuboruta.errors import InputError, examples, option
from gpuboruta.io.readers.formats import DataFile
from gpuboruta.io.readers.genotypes.pedigree import RAW_COLUMNS
from gpuboruta.io.tables.file_table import N_EDGE_COLUMNS, FileTable, edge_positions
from gpuboruta.io.tables.names import is_id_name, loose, names_counter, names_samples

_SAVED_INDEX = ("__index_level_0__", "__null_dask_index__")  # as pandas and Dask name one
_NO_FAMILY = re.compile(r"^(?:0_|(.+)_(?=\1$))")  # the 0_ of 0_S1, or the first S1_ of S1_S1
_is_number = re.compile(r"-?(0|[1-9]\d*)([.,]\d*)?([eE][-+]\d+)?").fullmatch
_has_fraction = re.compile(r"[.,]\d*[1-9]").search


@dataclass
class Key:
    """IDs, and where they were found: in one column, in FID and IID, or (no column) the header."""

    table: FileTable
    columns: tuple[int, ...]
    joiner: str = " "  # between FID and IID

    @cached_property
    def ids(self) -> np.ndarray:
        if not self.columns:
            return np.array(self.table.names, object)
        parts = [self.table.text(k) for k in self.columns]
        return parts[0] if len(parts) == 1 else parts[0] + self.joiner + parts[1]

    @cached_property
    def distinct(self) -> set[str]:
        return set(self.ids) - {""}

    @property
    def name(self) -> str:
        return self.table.names[self.columns[-1]] if self.columns else ""

    @property
    def label(self) -> str:
        return " and ".join(repr(self.table.names[k]) for k in self.columns) or "the header"

    @property
    def is_unnamed(self) -> bool:
        return self.name in _SAVED_INDEX or any(k in self.table.unnamed for k in self.columns)

    @property
    def is_mostly_distinct(self) -> bool:
        return 2 * len(self.distinct) > len(self.ids)

    @property
    def is_distinct_text(self) -> bool:
        return self.is_mostly_distinct and not self.is_numeric

    @property
    def has_repeats(self) -> bool:
        return len(self.distinct) < int((self.ids != "").sum())

    @cached_property
    def is_numeric(self) -> bool:
        return all(map(_is_number, filter(None, self.ids)))

    @property
    def is_measured(self) -> bool:
        """Whether these are numbers with decimals, and not called a sample's ID in full."""
        is_declared = loose(self.name) == "sampleid"
        return not is_declared and bool(_has_fraction(" ".join(self.ids))) and self.is_numeric

    @cached_property
    def counts_from_one(self) -> bool:
        """Whether the IDs are 1 to n or 0 to n - 1, in any order. A header may have words too."""
        numbers = set(filter(str.isdecimal, self.distinct))
        has_others = len(numbers) < len(self.ids)
        is_numbered_header = not self.columns and len(numbers) > len(self.ids) / 2
        if has_others and not is_numbered_header:
            return False
        return any(numbers == set(map(str, range(k, k + len(numbers)))) for k in (0, 1))

    @property
    def is_counter(self) -> bool:
        """Whether these numbers only give an order, as against naming the samples."""
        if self.columns and is_id_name(self.name):
            return False
        is_called_counter = bool(self.columns) and names_counter(self.name)
        return self.counts_from_one or (is_called_counter and self.is_numeric)

    def require_unique(self) -> None:
        if self.has_repeats:
            ids = pd.Index(self.ids[self.ids != ""])
            repeated = ids[ids.duplicated()].unique()
            raise InputError(
                f"{self.table.path.name} has {len(repeated):,} duplicate sample ID(s) in "
                f"{self.label}: {examples(repeated)}. Give each sample one ID of its own, or name "
                f"another {option('id_column')}. A column of subjects with several rows each "
                f"belongs in {option('groups')}, and a sheet must then list each row, not each "
                "subject."
            )


class FamilylessKey(Key):
    """S1 for 0_S1 or S1_S1, as PLINK names a sample with no family, or one of its own name."""

    @cached_property
    def ids(self) -> np.ndarray:
        names = self.table.text(self.columns[0])
        return np.array([_NO_FAMILY.sub("", name) for name in names], object)


def named_key(file: DataFile, name: str | None) -> Key | None:
    """The column that `id_column` names, if this file has it."""
    if name is None:
        return None
    for table in file.tables:
        if (column := table.find_any(name)) is not None:
            return Key(table, (column,))
    return None


def family_key(file: DataFile) -> Key | None:
    """PLINK's FID and IID, or IID alone."""
    table = file.tables[0]
    first = [name.lstrip("#") for name in table.names[:N_EDGE_COLUMNS]]
    columns = {name.upper(): k for k, name in enumerate(first)}
    if "IID" not in first and not {"FID", "IID"} <= set(columns):
        return None
    return Key(table, tuple(columns[name] for name in ("FID", "IID") if name in columns))


def family_spellings(family: Key, n_parts: int) -> list[Key]:
    """How a file with IDs of so many parts may name these samples.

    Where PLINK 2 has room for one name, as in a VCF, it writes FID_IID.
    """
    if len(family.columns) == n_parts == 1:
        return [family, FamilylessKey(family.table, family.columns)]
    if len(family.columns) <= n_parts:
        return [family]
    return [Key(family.table, family.columns[-1:]), Key(family.table, family.columns, "_")]


def pedigree_columns(table: FileTable) -> list[int]:
    """The columns that PLINK's text formats copy from the .fam file."""
    names = {k: table.names[k].lstrip("#").upper() for k in edge_positions(len(table.names))}
    if not set(RAW_COLUMNS[:4]) <= set(names.values()):
        return []
    return [k for k, name in names.items() if name in RAW_COLUMNS]


def columns_named_as_ids(table: FileTable, taken: Collection[str] = ()) -> list[Key]:
    """The columns whose names suggest an ID or a counter. `taken` has loose names to pass over."""
    edges = edge_positions(len(table.names))
    names = {k: table.names[k] for k in edges if loose(table.names[k]) not in taken}
    keys = [
        Key(table, (k,)) for k, name in names.items() if is_id_name(name) or names_counter(name)
    ]
    first = Key(table, (0,))
    if first not in keys and loose(names.get(0, "")).endswith("id") and first.counts_from_one:
        keys.insert(0, first)  # PASSENGERID, which only its values tell from LIPID
    return [key for key in keys if not key.is_measured]


def row_ids(table: FileTable, taken: Collection[str]) -> list[Key]:
    """The columns that tell the rows apart and nothing else, the likeliest sample IDs first."""
    keys = [key for key in columns_named_as_ids(table, taken) if _identifies_rows(key)]
    keys.sort(key=lambda key: (not names_samples(key.name), not is_id_name(key.name)))
    unnamed = [Key(table, (k,)) for k in table.unnamed if loose(table.names[k]) not in taken]
    return keys + [key for key in unnamed if key.is_mostly_distinct]


def _identifies_rows(key: Key) -> bool:
    """Whole numbers may be measured: an inner diameter, a count of samples, an index of prices."""
    if not key.is_mostly_distinct or (key.has_repeats and not names_samples(key.name)):
        return False
    if not key.is_numeric or key.counts_from_one or (is_id_name(key.name) and not key.has_repeats):
        return True
    return pd.Series(as_floats(key.ids)).is_monotonic_increasing


def own_key(file: DataFile, taken: Collection[str]) -> Key | None:
    """The IDs of a file that is joined to no other, if it plainly has some."""
    if (key := family_key(file)) and "iid" not in taken:
        return key
    index = None if file.annotations is None else Key(file.annotations, (0,))
    if file.is_matrix or (index and not (index.is_unnamed and index.is_numeric)):
        return index
    return next(iter(row_ids(file.table, taken)), index)
