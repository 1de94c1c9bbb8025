"""NumPy's .npy files, as memory maps."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from gpuboruta.errors import InputError
from gpuboruta.io.tables.access import PathArgument, existing, reading
from gpuboruta.io.tables.by_columns import ColumnCopy, block_height, computable
from gpuboruta.io.tables.streams import FileColumns, Reader, once_a_process


def read_npy(path: PathArgument) -> FileColumns:
    """A matrix with one row a sample. Its columns are named x0, x1 and so on.

    Returns
    -------
    FileColumns
        `samples` holds each "row", counted from 0, for a sheet to join on.

    Examples
    --------
    >>> from gpuboruta.io import read_npy
    >>> read_npy("matrix.npy").names[:3]
    ['x0', 'x1', 'x2']
    """
    file = existing(path)
    with reading(file, "a NumPy array of numbers", ValueError, EOFError):
        array = _map(file)
    if array.ndim != 2 or array.dtype.kind not in "biuf":
        raise InputError(
            f"{file.name} holds {array.dtype} values of shape {array.shape}. Save a matrix of "
            "numbers, with one row a sample."
        )
    return numbered_columns(partial(_read_columns, file), array.shape)


def numbered_columns(reader: Reader, shape: tuple[int, ...]) -> FileColumns:
    """For a matrix that names neither its samples nor its features."""
    samples = pd.DataFrame({"row": np.arange(shape[0])})
    features = pd.DataFrame({"feature": [f"x{k}" for k in range(shape[1])]})
    return FileColumns(reader, samples, features)


def _map(path: Path) -> np.ndarray:
    """Mapped anew for each use, so that the pages read so far do not count as our memory."""
    return np.asarray(np.lib.format.open_memmap(path, mode="r"))


def _read_columns(path: Path, columns: np.ndarray) -> np.ndarray:
    if (copy := _copy(path)) is not None:
        return copy.read(columns)
    return computable(_map(path)[:, columns])


@once_a_process
def _copy(path: Path) -> ColumnCopy | None:
    if (array := _map(path)).flags.f_contiguous:
        return None
    step = block_height(array.shape[1])
    return ColumnCopy(path, (_map(path)[k : k + step] for k in range(0, len(array), step)))
