"""AnnData files: dense, CSR or CSC, in old layouts too."""

import warnings
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from gpuboruta.errors import InputError, examples
from gpuboruta.io.counts.correction import with_one_depth
from gpuboruta.io.tables import by_columns
from gpuboruta.io.tables.access import PathArgument, existing, library, reading
from gpuboruta.io.tables.by_columns import Matrix
from gpuboruta.io.tables.loci import describe_features
from gpuboruta.io.tables.streams import FileColumns, once_a_process

if TYPE_CHECKING:
    import h5py

StoredMatrix: TypeAlias = "h5py.Dataset | h5py.Group"  # dense, or the three arrays of a sparse one

# h5py and anndata raise each of these for some kind of damage.
_DAMAGE = (LookupError, RuntimeError, TypeError, ValueError, AttributeError)


def read_h5ad(
    path: PathArgument, layer: str | None = None, *, library_size: str = "auto"
) -> FileColumns:
    """`X`, or a layer, or "raw". `samples` holds the cells' names, then `obs`.

    Raw counts are brought to one depth, unless `library_size` is "none": see `load_dataset`.

    Returns
    -------
    FileColumns
        Cells by genes. A sparse matrix stays sparse.

    Examples
    --------
    >>> from gpuboruta.io import read_h5ad
    >>> X = read_h5ad("cells.h5ad")
    >>> X.shape, X.samples["cell_type"].nunique()
    ((120, 30), 2)
    """
    return with_one_depth(open_h5ad(path, layer), library_size)


def open_h5ad(path: PathArgument, layer: str | None) -> FileColumns:
    file = existing(path)
    with reading(file, "AnnData", *_DAMAGE), _open(file) as store:
        key = _matrix_key(store, layer, file)
        obs, var = _annotations(store, file, raw=layer == "raw")
        _check_shape(store[key], (len(obs), len(var)))
    label = obs.index.name if obs.index.name not in (None, *obs.columns) else "obs_names"
    samples = obs.reset_index(names=label)
    features = describe_features(list(map(str, var.index)), list(var.columns), var.__getitem__)
    reader = partial(_read_columns, file, key, (len(obs), len(var)))
    return FileColumns(reader, samples, features)


def _open(path: Path) -> "h5py.File":
    return library("h5py", "anndata", ".h5ad files").File(path, "r")


def _matrix_key(store: "h5py.File", layer: str | None, path: Path) -> str:
    keys: dict[str | None, str] = {name: f"layers/{name}" for name in store.get("layers", ())}
    if raw := [key for key in ("raw/X", "raw.X") if key in store]:
        keys["raw"] = raw[0]
    if "X" in store and getattr(store["X"], "shape", ()) is not None:
        keys[None] = "X"
    if layer not in keys:
        others = examples(name for name in keys if name)
        remedy = f"Pass one of {others} as the layer." if others else "Save the matrix as X."
        raise InputError(f"{path.name} has no matrix {layer or 'X'!r}. {remedy}")
    return keys[layer]


def _annotations(store: "h5py.File", path: Path, *, raw: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
    anndata = library("anndata", "anndata", ".h5ad files")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about old layouts, and repeats that we number ourselves
        if "encoding-type" in store["obs"].attrs:
            # Even a backed AnnData would load every layer.
            obs = anndata.io.read_elem(store["obs"])
            var = anndata.io.read_elem(store["raw/var" if raw else "var"])
            return obs, var
        old = anndata.read_h5ad(path, backed="r")
        try:
            return old.obs, (old.raw if raw else old).var
        finally:
            old.file.close()


def _check_shape(matrix: StoredMatrix, annotated: tuple[int, int]) -> None:
    stated = matrix.attrs.get("shape", matrix.attrs.get("h5sparse_shape"))
    shape = tuple(map(int, matrix.shape if stated is None else stated))
    if shape != annotated:
        raise ValueError(f"its matrix is {shape}, but obs and var describe {annotated}")


def _checked(block: sparse.spmatrix) -> sparse.spmatrix:
    """SciPy trusts a sparse matrix's indices, and would crash the process on damaged ones."""
    block.check_format(full_check=True)
    return block


def _layout(matrix: StoredMatrix) -> str:
    """One of csr, csc and dense."""
    if hasattr(matrix, "dtype"):
        return "dense"
    name = matrix.attrs.get("encoding-type", matrix.attrs.get("h5sparse_format"))
    return (name.decode() if isinstance(name, bytes) else name)[:3]


def _read_columns(path: Path, key: str, shape: tuple[int, int], columns: np.ndarray) -> Matrix:
    with reading(path, "AnnData", *_DAMAGE):
        if (copy := _copy(path, key, shape)) is not None:
            return copy.read(columns)
        with _open(path) as store:
            parts = {name: store[key][name] for name in by_columns.SPARSE_PARTS}
            return _checked(by_columns.csc_columns(parts, shape[0], columns))


@once_a_process
def _copy(path: Path, key: str, shape: tuple[int, int]) -> by_columns.ColumnCopy | None:
    """The matrix by columns, or None if the file has it so already."""
    with _open(path) as store:
        if _layout(store[key]) == "csc":
            return None
        return by_columns.ColumnCopy(path, _row_blocks(path, store[key], shape))


def _row_blocks(path: Path, matrix: StoredMatrix, shape: tuple[int, int]) -> Iterator[Matrix]:
    with reading(path, "AnnData", *_DAMAGE):  # Here, or damage would pass for a full disk.
        blocks = _csr_blocks if _layout(matrix) == "csr" else _dense_blocks
        yield from blocks(matrix, shape)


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
