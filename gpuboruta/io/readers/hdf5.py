"""The columns of a dense, CSR or CSC matrix in an HDF5 file."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from gpuboruta.io.tables import by_columns
from gpuboruta.io.tables.access import library, reading
from gpuboruta.io.tables.by_columns import Matrix
from gpuboruta.io.tables.streams import once_a_process

if TYPE_CHECKING:
    import h5py

StoredMatrix: TypeAlias = "h5py.Dataset | h5py.Group"  # dense, or the three arrays of a sparse one
# h5py and anndata raise each of these for some kind of damage.
DAMAGE = (LookupError, RuntimeError, TypeError, ValueError, AttributeError)


class Stored(NamedTuple):
    kind: str  # of file, for messages
    key: str
    layout: str  # csr, csc or dense
    shape: tuple[int, int]


def open_store(path: Path) -> "h5py.File":
    return library("h5py", "anndata", f"{path.suffix} files").File(path, "r")


def read_columns(path: Path, stored: Stored, columns: np.ndarray) -> Matrix:
    with reading(path, stored.kind, *DAMAGE):
        if stored.layout != "csc":
            return _copy(path, stored).read(columns)
        with open_store(path) as store:
            parts = {name: store[stored.key][name] for name in by_columns.SPARSE_PARTS}
            return _checked(by_columns.csc_columns(parts, stored.shape[0], columns))


def _checked(block: sparse.spmatrix) -> sparse.spmatrix:
    """SciPy trusts a sparse matrix's indices, and would crash the process on damaged ones."""
    block.check_format(full_check=True)
    return block


@once_a_process
def _copy(path: Path, stored: Stored) -> by_columns.ColumnCopy:
    return by_columns.ColumnCopy(path, _row_blocks(path, stored))


def _row_blocks(path: Path, stored: Stored) -> Iterator[Matrix]:
    # Caught here, or damage would pass for a full disk.
    with reading(path, stored.kind, *DAMAGE), open_store(path) as store:
        blocks = _csr_blocks if stored.layout == "csr" else _dense_blocks
        yield from blocks(store[stored.key], stored.shape)


def _dense_blocks(matrix: StoredMatrix, shape: tuple[int, int]) -> Iterator[np.ndarray]:
    step = by_columns.block_height(shape[1])
    # Whole chunks where memory allows, so that each is unpacked only once.
    height = min(matrix.chunks[0] if matrix.chunks else 1, 8 * step)
    step = max(step // height, 1) * height
    return (matrix[start : start + step] for start in range(0, shape[0], step))


def _csr_blocks(matrix: StoredMatrix, shape: tuple[int, int]) -> Iterator[Matrix]:
    """Blocks of whole rows, each with about BLOCK_VALUES entries."""
    indptr = matrix["indptr"][:].astype(np.int64)
    cuts = np.searchsorted(indptr, np.arange(0, indptr[-1], by_columns.BLOCK_VALUES))
    for start, stop in pairwise(np.unique([0, *cuts, shape[0]])):
        entries = slice(indptr[start], indptr[stop])
        data = by_columns.computable(matrix["data"][entries])
        parts = data, matrix["indices"][entries], indptr[start : stop + 1] - indptr[start]
        yield _checked(sparse.csr_matrix(parts, (stop - start, shape[1])))
