"""AnnData files: dense, CSR or CSC, in old layouts too."""

import warnings
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from gpuboruta.errors import InputError, examples
from gpuboruta.io.counts.correction import with_one_depth
from gpuboruta.io.readers.hdf5 import DAMAGE, Stored, StoredMatrix, open_store, read_columns
from gpuboruta.io.tables.access import PathArgument, existing, library, reading
from gpuboruta.io.tables.loci import describe_features
from gpuboruta.io.tables.streams import FileColumns

if TYPE_CHECKING:
    import h5py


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
    with reading(file, "AnnData", *DAMAGE), open_store(file) as store:
        key = _matrix_key(store, layer, file)
        obs, var = _annotations(store, file, raw=layer == "raw")
        stored = Stored("AnnData", key, _layout(store[key]), (len(obs), len(var)))
        _check_shape(store[key], stored.shape)
        clusterings = [name for name in obs if f"uns/{name}/params" in store]  # as Scanpy's leiden
    label = obs.index.name if obs.index.name not in (None, *obs.columns) else "obs_names"
    samples = obs.reset_index(names=label)
    samples.attrs["clusterings"] = clusterings
    features = describe_features(list(map(str, var.index)), list(var.columns), var.__getitem__)
    return FileColumns(partial(read_columns, file, stored), samples, features)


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


def _layout(matrix: StoredMatrix) -> str:
    """One of csr, csc and dense."""
    if hasattr(matrix, "dtype"):
        return "dense"
    name = matrix.attrs.get("encoding-type", matrix.attrs.get("h5sparse_format"))
    return (name.decode() if isinstance(name, bytes) else name)[:3]
