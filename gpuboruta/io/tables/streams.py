"""Binary files as column sources, so that none has to be held in memory."""

import threading
from collections.abc import Callable, Collection, Hashable, Sequence
from copy import copy
from functools import lru_cache, partial, wraps
from pathlib import Path
from typing import TypeAlias, TypeVar

import numpy as np
import pandas as pd
from scipy import sparse

from gpuboruta.backend import memory
from gpuboruta.data.notes import Notes
from gpuboruta.data.sources import ColumnSource
from gpuboruta.io.tables.loci import ALLELES
from gpuboruta.io.tables.names import unique_names

VALUE_BYTES = 8  # a float32 and the copy that a frame makes of it, or a float64
MAX_OPEN_PARTS = 100  # more than most genomes have chromosomes, and fewer than a process may open
MAX_OPEN_FILES = 2  # of any other format: the data, and a sheet
Opened = TypeVar("Opened")
Block: TypeAlias = np.ndarray | sparse.spmatrix | pd.DataFrame  # samples x columns
Reader: TypeAlias = Callable[[np.ndarray], Block]  # from ascending positions of columns
Indexer: TypeAlias = slice | Sequence[int] | np.ndarray | pd.Series  # positions, or a mask


def once_a_process(
    open_file: Callable[..., Opened], n_kept: int = MAX_OPEN_FILES
) -> Callable[..., Opened]:
    """Keeps the last files open, so that a source can stay small enough to pickle."""
    lock = threading.Lock()
    cached = lru_cache(n_kept)(lambda _version, *arguments: open_file(*arguments))

    @wraps(open_file)
    def opened(path: Path, *arguments: Hashable) -> Opened:
        status = path.stat()
        with lock:
            return cached((status.st_mtime_ns, status.st_size), path, *arguments)

    return opened


once_a_part = partial(once_a_process, n_kept=MAX_OPEN_PARTS)


class FileColumns(ColumnSource):
    """A file's matrix, read a few columns at a time. Pass it to `fit` as X.

    Attributes
    ----------
    shape : tuple of int
        Of the matrix, which has one row a sample.
    names : list of str
        The columns' names.
    samples : DataFrame
        One row a sample: `obs`, the barcodes, or the genotypes' list of samples.
    features : DataFrame
        One row a column: "feature", and "chromosome" and "position" if known. For genotypes also
        "effect_allele", which the column counts, and "other_allele".
    notes : list of Note
        Sentences about what the reader changed, such as repeated names.

    Examples
    --------
    >>> from gpuboruta.io import read_plink
    >>> X = read_plink("study.bed")
    >>> first = X.subset(columns=X.features["chromosome"] == "1")
    >>> X.shape, first.to_frame().shape
    ((120, 40), (120, 20))
    """

    def __init__(
        self,
        reader: Reader,
        samples: pd.DataFrame,
        features: pd.DataFrame,
        text_columns: Collection[int] = (),
    ) -> None:
        self.notes = Notes()
        self._reader = reader
        self.calls_reader: Reader | None = None  # for `read_calls`
        self._text_columns = np.array(text_columns, int)
        self._rows: np.ndarray | None = None
        self._columns = np.arange(len(features))
        names = unique_names(features["feature"].tolist(), self.notes)
        self._describe(samples, features.assign(feature=names))

    def _describe(self, samples: pd.DataFrame, features: pd.DataFrame) -> None:
        self.samples, self.features = samples, features.reset_index(drop=True)
        self.shape = len(samples), len(features)
        self.names = features["feature"].tolist()

    def read(self, columns: np.ndarray) -> Block:
        """Every row of the columns at these ascending positions."""
        if not len(columns):
            return np.empty((self.shape[0], 0), np.float32)
        block = self._reader(self._columns[columns])
        if self._rows is not None:
            block = take_rows(block, self._rows)
        if isinstance(block, pd.DataFrame):
            block.columns = self.features["feature"].take(columns).tolist()
        return block

    def read_calls(self, columns: np.ndarray) -> np.ndarray | None:
        if self.calls_reader is None:
            return None
        calls = self.calls_reader(self._columns[columns])
        return calls if self._rows is None else take_rows(calls, self._rows)

    def alleles(self) -> tuple[Sequence[str], Sequence[str]] | None:
        if ALLELES[0] not in self.features:
            return None
        counted, other = (self.features[name].tolist() for name in ALLELES)
        return counted, other

    def to_frame(self, columns: np.ndarray | None = None) -> pd.DataFrame:
        """These columns, or all, in memory.

        Returns
        -------
        DataFrame
            One row a sample, with the features' names.
        """
        columns = np.arange(self.shape[1]) if columns is None else columns
        memory.require_room(
            VALUE_BYTES * self.shape[0] * len(columns),
            memory.free_host_bytes(),
            f"A frame of {self.shape[0]:,} x {len(columns):,}",
            "Take fewer columns, or leave the matrix on disk with a row for each sample.",
        )
        names = self.features["feature"].take(columns).tolist()
        return as_frame(self.read(columns)).set_axis(names, axis=1)

    def subset(self, rows: Indexer = slice(None), columns: Indexer = slice(None)) -> "FileColumns":
        """A view of some rows and columns, each by position or by mask. Nothing is read.

        Returns
        -------
        FileColumns
            With its `samples` and `features` cut to match.
        """
        other = copy(self)
        other.cohort = None  # Its rows and columns would no longer be these.
        kept = np.arange(self.shape[0])[rows]
        if not np.array_equal(kept, np.arange(self.shape[0])):
            other._rows = kept if self._rows is None else self._rows[kept]
        picked = np.unique(np.arange(self.shape[1])[columns])
        other._columns = self._columns[picked]
        other._describe(self.samples.take(kept), self.features.take(picked))
        return other


Features: TypeAlias = pd.DataFrame | FileColumns  # an X, in memory or on disk


def take_rows(block: Block, rows: np.ndarray) -> Block:
    if isinstance(block, pd.DataFrame):
        return block.take(rows).reset_index(drop=True)
    if isinstance(block, np.ndarray):
        return block.T.take(rows, axis=1).T  # Each column stays contiguous.
    return block[rows]


def as_frame(block: Block) -> pd.DataFrame:
    return pd.DataFrame(block.toarray() if hasattr(block, "toarray") else block, copy=False)


def in_memory(frame: pd.DataFrame) -> FileColumns:
    names = pd.DataFrame({"feature": list(map(str, frame.columns))})
    return FileColumns(partial(frame.reset_index(drop=True).take, axis=1), frame[[]], names)


def subset(X: Features, rows: np.ndarray, columns: np.ndarray | None = None) -> Features:
    """The rows and columns in these masks. A frame is copied only if it loses some."""
    columns = np.ones(X.shape[1], bool) if columns is None else columns
    if not isinstance(X, pd.DataFrame):
        return X.subset(rows, columns)
    X = X if columns.all() else X.loc[:, columns]
    return X.copy(deep=False) if rows.all() else X[rows].reset_index(drop=True)
