"""Binary files as column sources, so that none has to be held in memory."""

import threading
from collections.abc import Callable, Collection
from copy import copy
from functools import lru_cache, wraps
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from gpuboruta.data.sources import ColumnSource
from gpuboruta.io.errors import InputError, examples
from gpuboruta.io.names import unique_names
from gpuboruta.io.numbers import Spelling
from gpuboruta.io.tables import FileTable

Opened = TypeVar("Opened")
Reader = Callable[[np.ndarray], Any]


def once_a_process(open_file: Callable[..., Opened]) -> Callable[..., Opened]:
    """Keeps the last files open, so that a source can stay small enough to pickle."""
    lock = threading.Lock()
    cached = lru_cache(maxsize=2)(lambda _version, *arguments: open_file(*arguments))

    @wraps(open_file)
    def opened(path: Path, *arguments: Any) -> Opened:
        status = path.stat()
        with lock:
            return cached((status.st_mtime_ns, status.st_size), path, *arguments)

    return opened


class FileColumns(ColumnSource):
    """A file's matrix, read a few columns at a time. Pass it to `fit` as X.

    Attributes
    ----------
    shape, names : of the matrix, which has one row a sample
    samples : DataFrame, one row a sample: the .fam file or `obs`, where there is one
    features : DataFrame, one row a column: "feature", and "chromosome" and "position" if known
    notes : sentences about what the reader changed, such as repeated names
    """

    def __init__(self, reader: Reader, samples: pd.DataFrame, features: pd.DataFrame) -> None:
        self.notes: list[str] = []
        self._reader = reader
        self._rows: np.ndarray | None = None
        self._columns = np.arange(len(features))
        self._categorical: Collection[int] = ()
        self._blanks: list[Any] = []
        names = unique_names(features["feature"].tolist(), self.notes)
        self._describe(samples, features.assign(feature=names))

    def _describe(self, samples: pd.DataFrame, features: pd.DataFrame) -> None:
        self.samples, self.features = samples, features.reset_index(drop=True)
        self.shape = len(samples), len(features)
        self.names = features["feature"].tolist()

    def read(self, columns: np.ndarray) -> Any:
        """Every row of the columns at these ascending positions."""
        if not len(columns):
            return np.empty((self.shape[0], 0), np.float32)
        picked = self._columns[columns]
        block = self._reader(picked)
        if self._rows is not None:
            block = _take_rows(block, self._rows)
        labelled = np.flatnonzero(np.isin(picked, list(self._categorical)))
        if len(labelled) or self._blanks:
            block = _as_frame(block)
            block = block.mask(block.isin(self._blanks))
            block = block.astype(dict.fromkeys(block.columns[labelled], "category"))
        if isinstance(block, pd.DataFrame):
            block.columns = self.features["feature"].take(columns).tolist()
        return block

    def to_frame(self, columns: np.ndarray | None = None) -> pd.DataFrame:
        """These columns, or all, in memory."""
        columns = np.arange(self.shape[1]) if columns is None else columns
        names = self.features["feature"].take(columns).tolist()
        return _as_frame(self.read(columns)).set_axis(names, axis=1)

    def subset(self, rows: Any = slice(None), columns: Any = slice(None)) -> "FileColumns":
        """A view of some rows and columns, each by position or by mask. Nothing is read."""
        other = copy(self)
        kept = np.arange(self.shape[0])[rows]
        if not np.array_equal(kept, np.arange(self.shape[0])):
            other._rows = kept if self._rows is None else self._rows[kept]
        picked = np.unique(np.arange(self.shape[1])[columns])
        other._columns = self._columns[picked]
        other._describe(self.samples.take(kept), self.features.take(picked))
        return other

    def _recoded(self, categorical: Collection[int], spelling: Spelling) -> "FileColumns":
        other = copy(self)
        other._categorical = self._columns[list(categorical)].tolist()
        other._blanks = [*spelling.na_values, *spelling.na_numbers]
        return other


def _take_rows(block: Any, rows: np.ndarray) -> Any:
    if isinstance(block, pd.DataFrame):
        return block.take(rows).reset_index(drop=True)
    return block.T.take(rows, axis=1).T if isinstance(block, np.ndarray) else block[rows]


def _as_frame(block: Any) -> pd.DataFrame:
    return pd.DataFrame(block.toarray() if hasattr(block, "toarray") else block, copy=False)


def in_memory(frame: pd.DataFrame) -> FileColumns:
    names = pd.DataFrame({"feature": list(map(str, frame.columns))})
    return FileColumns(_FrameReader(frame.reset_index(drop=True)), frame[[]], names)


class _FrameReader:
    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame = frame

    def __call__(self, columns: np.ndarray) -> pd.DataFrame:
        return self.frame.take(columns, axis=1)


class StoredTable(FileTable):
    """A table whose file gives the columns' types."""

    def __init__(
        self, path: Path, source: FileColumns, spelling: Spelling, notes: list[str]
    ) -> None:
        self.path, self.source, self.notes, self._spelling = path, source, notes, spelling
        self.names, self.n_rows = list(source.names or ()), source.shape[0]
        notes += source.notes

    def values(self, column: int, *, categorical: bool = False) -> pd.Series:
        source = self.source._recoded([column] * categorical, self._spelling)
        return source.to_frame(np.array([column])).iloc[:, 0]

    def features(self, rows: np.ndarray, columns: np.ndarray, categorical: Collection[int]) -> Any:
        return self.source._recoded(categorical, self._spelling).subset(rows, columns)

    def flip(self, names: np.ndarray, sample_columns: np.ndarray) -> "StoredTable":
        frame = self.source.to_frame(sample_columns)
        if words := [name for name, dtype in frame.dtypes.items() if dtype.kind not in "biuf"]:
            raise InputError(
                f"{self.path.name} has samples in its columns, so they must hold numbers, but "
                f"{examples(words)} do not. Convert them, or save the table transposed."
            )
        flipped = in_memory(pd.DataFrame(frame.to_numpy().T, columns=names))
        return StoredTable(self.path, flipped, self._spelling, self.notes)
