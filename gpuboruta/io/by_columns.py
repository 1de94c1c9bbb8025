"""Reading columns from a matrix on disk. One stored by rows is first copied, once, by columns."""

import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from gpuboruta.errors import InputError

BLOCK_VALUES = 2**23
SPARSE_PARTS = ("data", "indices", "indptr")


def _spans(columns: np.ndarray) -> list[tuple[int, int]]:
    runs = np.split(columns, np.flatnonzero(np.diff(columns) != 1) + 1)
    return [(int(run[0]), int(run[-1]) + 1) for run in runs]


def computable(values: np.ndarray) -> np.ndarray:
    """In this machine's byte order, and with no half precision, which SciPy lacks."""
    dtype = values.dtype.newbyteorder("=")
    return values.astype(np.float32 if dtype == np.float16 else dtype, copy=False)


def csc_columns(parts: dict[str, Any], n_rows: int, columns: np.ndarray) -> Any:
    """From the three arrays of a CSC matrix, which need only support slices."""
    pointers = [parts["indptr"][start : stop + 1] for start, stop in _spans(columns)]
    data, indices = (
        np.concatenate([parts[name][int(p[0]) : int(p[-1])] for p in pointers])
        for name in SPARSE_PARTS[:2]
    )
    indptr = np.cumsum(np.concatenate([[0], *map(np.diff, pointers)], dtype=np.int64))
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

    def __init__(self, path: Path, blocks: Iterator[Any]) -> None:
        self._blocks: list[tuple[int, Any]] = []
        with writing_copy(path):
            file = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, file.close)
            keep = partial(_Stored, file, threading.Lock())
            for block in blocks:
                stored: Any
                if sparse.issparse(block):
                    csc = block.tocsc()
                    stored = {name: keep(getattr(csc, name)) for name in SPARSE_PARTS}
                else:
                    stored = keep(computable(block).ravel("F"))
                self._blocks.append((block.shape[0], stored))
            file.flush()

    def read(self, columns: np.ndarray) -> Any:
        if isinstance(self._blocks[0][1], dict):
            pieces = [csc_columns(parts, n_rows, columns) for n_rows, parts in self._blocks]
            return sparse.vstack(pieces, "csc")
        spans = _spans(columns)
        pieces = [
            np.concatenate([flat[start * n : stop * n] for start, stop in spans]).reshape(-1, n)
            for n, flat in self._blocks
        ]
        return np.hstack(pieces).T


class _Stored:
    """A flat array at the end of a file, read back in slices."""

    def __init__(self, file: Any, lock: threading.Lock, values: np.ndarray) -> None:
        self._file, self._lock = file, lock
        self._start, self._dtype = file.tell(), values.dtype
        file.write(values.data)

    def __getitem__(self, span: slice) -> np.ndarray:
        values = np.empty(span.stop - span.start, self._dtype)
        with self._lock:
            self._file.seek(self._start + span.start * values.itemsize)
            self._file.readinto(values.data)
        return values
