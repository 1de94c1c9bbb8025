"""Reading columns from a matrix on disk. One stored by rows is first copied, once, by columns."""

import tempfile
import threading
import weakref
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from io import BufferedRandom
from pathlib import Path
from typing import Protocol, TypeAlias

import numpy as np
from scipy import sparse

from gpuboruta.errors import InputError

BLOCK_VALUES = 2**23  # 64 MB at most. Each block costs a seek at every later read.
SPARSE_PARTS = ("data", "indices", "indptr")


Matrix: TypeAlias = np.ndarray | sparse.spmatrix


class Sliceable(Protocol):
    """A flat array, which may be on disk."""

    def __getitem__(self, span: slice, /) -> np.ndarray: ...


def _spans(columns: np.ndarray) -> list[tuple[int, int]]:
    """The start and stop of each run of consecutive positions."""
    runs = np.split(columns, np.flatnonzero(np.diff(columns) != 1) + 1)
    return [(int(run[0]), int(run[-1]) + 1) for run in runs]


def computable(values: np.ndarray) -> np.ndarray:
    """In this machine's byte order, and with no half precision, which SciPy lacks."""
    dtype = values.dtype.newbyteorder("=")
    return values.astype(np.float32 if dtype == np.float16 else dtype, copy=False)


def csc_columns(
    parts: Mapping[str, Sliceable], n_rows: int, columns: np.ndarray
) -> sparse.csc_matrix:
    """Rows x `columns`, from the three arrays of a CSC matrix."""
    pointers = [parts["indptr"][start : stop + 1] for start, stop in _spans(columns)]
    entries = [slice(int(run[0]), int(run[-1])) for run in pointers]
    data = np.concatenate([parts["data"][span] for span in entries])
    indices = np.concatenate([parts["indices"][span] for span in entries])
    n_entries = np.concatenate([[0], *map(np.diff, pointers)], dtype=np.int64)
    indptr = np.cumsum(n_entries)
    return sparse.csc_matrix((computable(data), indices, indptr), (n_rows, len(columns)))


def block_height(n_columns: int) -> int:
    return max(BLOCK_VALUES // n_columns, 1)


@contextmanager
def writing_copy(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{path.name} could not be copied by columns to {tempfile.gettempdir()} ({error}). "
            "Set TMPDIR to a folder with room for it uncompressed."
        ) from error


class ColumnCopy:
    """Blocks of rows, each stored by columns, in a file that goes when the process does."""

    def __init__(self, path: Path, blocks: Iterator[Matrix]) -> None:
        # Each block's height and arrays. A matrix's blocks are all in one of the two lists.
        self._dense: list[tuple[int, _Stored]] = []
        self._sparse: list[tuple[int, dict[str, _Stored]]] = []
        with writing_copy(path):
            file = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, file.close)
            store = partial(_Stored, file, threading.Lock())
            for block in blocks:
                if isinstance(block, np.ndarray):
                    self._dense.append((len(block), store(computable(block).ravel("F"))))
                else:
                    csc = block.tocsc()
                    parts = {name: store(getattr(csc, name)) for name in SPARSE_PARTS}
                    self._sparse.append((block.shape[0], parts))
            file.flush()

    def read(self, columns: np.ndarray) -> Matrix:
        """Rows x `columns`, which ascend."""
        if self._sparse:
            pieces = [csc_columns(parts, n_rows, columns) for n_rows, parts in self._sparse]
            return sparse.vstack(pieces, "csc")
        spans, pieces = _spans(columns), []
        for n_rows, flat in self._dense:
            runs = [flat[start * n_rows : stop * n_rows] for start, stop in spans]
            pieces.append(np.concatenate(runs).reshape(-1, n_rows))
        return np.hstack(pieces).T


class _Stored:
    """A flat array at the end of a file, read back in slices."""

    def __init__(self, file: BufferedRandom, lock: threading.Lock, values: np.ndarray) -> None:
        self._file, self._lock = file, lock
        self._start, self._dtype = file.tell(), values.dtype
        file.write(values.data)

    def __getitem__(self, span: slice) -> np.ndarray:
        values = np.empty(span.stop - span.start, self._dtype)
        with self._lock:
            self._file.seek(self._start + span.start * values.itemsize)
            self._file.readinto(values.data)
        return values
