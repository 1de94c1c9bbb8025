"""What `load_dataset` needs of any file: named columns to look up, and features to hand on."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from gpuboruta.data.notes import Notes
from gpuboruta.errors import InputError, option
from gpuboruta.io.tables.names import loose, suggest
from gpuboruta.io.tables.streams import Features

BLOCK_CELLS = 2**19  # A block's floats stay in the processor's cache.
N_EDGE_COLUMNS = 50  # IDs, labels and totals stand near an end, and a table may be millions wide.
MAX_NOTES = 10  # of one kind, as each of thousands of columns may have one


class FileTable(ABC):
    """Columns are asked for by position."""

    path: Path
    names: list[str]
    n_rows: int
    notes: Notes
    unnamed: Collection[int] = ()  # row names, which are never features
    clusterings: Collection[str] = ()  # columns that the file says were computed from the features

    @abstractmethod
    def values(self, column: int, *, categorical: bool = False) -> pd.Series:
        """One column, typed."""

    @abstractmethod
    def features(
        self, rows: np.ndarray, columns: np.ndarray, categorical: Collection[int]
    ) -> Features:
        """These rows and columns as an X."""

    @abstractmethod
    def transposed(self, names: np.ndarray, sample_columns: np.ndarray) -> "FileTable":
        """The table whose rows are these columns, and whose columns have these names."""

    @abstractmethod
    def text(self, column: int) -> np.ndarray:
        """One column as it was written, with "" for a blank."""

    def cells(self, column: int) -> pd.Series:
        """One column, in whichever form is quickest to get."""
        return pd.Series(self.text(column))

    def place(self, row: int, column: int) -> str:
        return f"{self.path.name}, row {row + 1}"

    def find(self, name: str, *, exact: bool) -> int | None:
        """The column with this name; unless `exact`, in any letter case and spacing."""
        names, key = (self.names, name) if exact else (self._loose_names, _unmarked(name))
        if key not in names:
            return None
        if names.count(key) > 1:
            raise InputError(
                f"{self.path.name} has {names.count(key)} columns called {name!r}. Rename or "
                "delete all but one."
            )
        return names.index(key)

    def find_any(self, name: str) -> int | None:
        found = self.find(name, exact=True)
        return self.find(name, exact=False) if found is None else found

    def rename(self, new_names: dict[str, str]) -> None:
        self.names = [new_names.get(name, name) for name in self.names]
        vars(self).pop("_loose_names", None)

    @cached_property
    def _loose_names(self) -> list[str]:
        return [_unmarked(name) for name in self.names]


def _unmarked(name: str) -> str:
    """PLINK marks the first name of its header, which is no part of the name."""
    return loose(name.removeprefix("#") if name in ("#FID", "#IID") else name)


def add_notes(notes: Notes, about_columns: Notes) -> None:
    notes += about_columns[:MAX_NOTES]
    if len(about_columns) > MAX_NOTES:
        notes.add(f"Likewise in {len(about_columns) - MAX_NOTES:,} more column(s).")


def edge_positions(width: int) -> list[int]:
    """The first and the last few columns of a table of this width."""
    return sorted({*range(width)[:N_EDGE_COLUMNS], *range(width)[-N_EDGE_COLUMNS:]})


def no_column(name: str, role: str, tables: Collection[FileTable]) -> InputError:
    files = " or ".join(dict.fromkeys(table.path.name for table in tables))
    names = list(dict.fromkeys(name for table in tables for name in table.names))
    return InputError(
        f"{option(role)}: there is no column {name!r} in {files}. {suggest(name, names)}"
    )
