"""NumPy's .npy files, as memory maps."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from gpuboruta.io.errors import InputError, PathArgument, existing, reading
from gpuboruta.io.streams import FileColumns

ROW = "row"


def read_npy(path: PathArgument) -> FileColumns:
    """A matrix with one row a sample. Its columns are named x0, x1 and so on."""
    file = existing(path)
    with reading(file, "a NumPy array of numbers", ValueError, EOFError):
        array = np.lib.format.open_memmap(file, mode="r")
    if array.ndim != 2 or array.dtype.kind not in "biuf":
        raise InputError(
            f"{file.name} holds {array.dtype} values of shape {array.shape}. Save a matrix of "
            "numbers, with one row a sample."
        )
    samples = pd.DataFrame({ROW: np.arange(len(array))})
    features = pd.DataFrame({"feature": [f"x{k}" for k in range(array.shape[1])]})
    return FileColumns(partial(_read_columns, file), samples, features)


def _read_columns(path: Path, columns: np.ndarray) -> np.ndarray:
    # Mapped anew each time, so that the pages read so far do not count as this process's memory.
    array = np.asarray(np.load(path, mmap_mode="r"))
    block = array.take(columns, axis=1) if array.flags.c_contiguous else array[:, columns]
    return block.astype(block.dtype.newbyteorder("="), copy=False)
