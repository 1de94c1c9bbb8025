"""AnnData files. A matrix stored by rows is copied once, by columns, to a temporary file."""

import tempfile
import threading
import warnings
import weakref
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from gpuboruta.io.errors import InputError, PathArgument, examples, existing, library, reading
from gpuboruta.io.loci import describe_features
from gpuboruta.io.streams import FileColumns, once_a_process

BLOCK_VALUES = 2**23


def read_h5ad(path: PathArgument, layer: str | None = None) -> FileColumns:
    """`X`, or a layer, or "raw". `samples` holds the cells' names, then `obs`."""
    file = existing(path)
    with reading(file, "AnnData", KeyError), _open(file) as store:
        key = _matrix_key(store, layer, file)
        obs, var = _annotations(store, file, raw=layer == "raw")
    label = obs.index.name if obs.index.name not in (None, *obs.columns) else "obs_names"
    samples = obs.reset_index(names=label)
    features = describe_features(list(map(str, var.index)), list(var.columns), var.__getitem__)
    reader = partial(_read_columns, file, key, (len(obs), len(var)))
    return FileColumns(reader, samples, features)


def _open(path: Path) -> Any:
    return library("h5py", "anndata", ".h5ad files").File(path, "r")


def _matrix_key(store: Any, layer: str | None, path: Path) -> str:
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


def _annotations(store: Any, path: Path, *, raw: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
    anndata = library("anndata", "anndata", ".h5ad files")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about old layouts, and repeats that we number ourselves
        if "encoding-type" in store["obs"].attrs:
            # Even a backed AnnData would load every layer.
            obs, var = (
                anndata.io.read_elem(store[k]) for k in ("obs", "raw/var" if raw else "var")
            )
            return obs, var
        old = anndata.read_h5ad(path, backed="r")
        try:
            return old.obs, (old.raw if raw else old).var
        finally:
            old.file.close()


def _layout(matrix: Any) -> str:
    """One of csr, csc and dense."""
    if hasattr(matrix, "dtype"):
        return "dense"
    name = matrix.attrs.get("encoding-type", matrix.attrs.get("h5sparse_format"))
    return (name.decode() if isinstance(name, bytes) else name)[:3]


def _read_columns(path: Path, key: str, shape: tuple[int, int], columns: np.ndarray) -> Any:
    runs = np.split(columns, np.flatnonzero(np.diff(columns) != 1) + 1)
    spans = [(int(run[0]), int(run[-1]) + 1) for run in runs]
    if (copy := _copy_by_columns(path, key, shape)) is not None:
        return copy.read(spans)
    with _open(path) as store:
        return _csc_spans({name: store[key][name] for name in _CSC_PARTS}, shape[0], spans)


_CSC_PARTS = ("data", "indices", "indptr")


def _csc_spans(parts: dict[str, Any], n_rows: int, spans: list[tuple[int, int]]) -> Any:
    pointers = [parts["indptr"][start : stop + 1] for start, stop in spans]
    data, indices = (
        np.concatenate([parts[name][int(p[0]) : int(p[-1])] for p in pointers])
        for name in _CSC_PARTS[:2]
    )
    indptr = np.cumsum(np.concatenate([[0], *map(np.diff, pointers)], dtype=np.int64))
    return sparse.csc_matrix((_computable(data), indices, indptr), (n_rows, len(indptr) - 1))


def _computable(values: np.ndarray) -> np.ndarray:
    return values.astype(np.float32) if values.dtype == np.float16 else values


@once_a_process
def _copy_by_columns(path: Path, key: str, shape: tuple[int, int]) -> "_ColumnCopy | None":
    with _open(path) as store:
        if _layout(store[key]) == "csc":
            return None
        try:
            return _ColumnCopy(_row_blocks(store[key], shape))
        except OSError as error:
            raise InputError(
                f"{path.name} could not be copied by columns to {tempfile.gettempdir()} ({error}). "
                "Check that it is whole, and set TMPDIR to a folder with room for it uncompressed."
            ) from error


def _row_blocks(matrix: Any, shape: tuple[int, int]) -> Iterator[Any]:
    n_rows, n_columns = shape
    if _layout(matrix) == "dense":
        height = matrix.chunks[0] if matrix.chunks else 1  # Each chunk is unpacked only once.
        step = max(BLOCK_VALUES // n_columns, 1)
        step = max(step // height, 1) * height if height <= 8 * step else 8 * step
        yield from (matrix[start : start + step] for start in range(0, n_rows, step))
        return
    indptr = matrix["indptr"][:].astype(np.int64)
    cuts = np.searchsorted(indptr, np.arange(0, indptr[-1], BLOCK_VALUES))
    for start, stop in pairwise(np.unique([0, *cuts, n_rows])):
        data, indices = (matrix[name][indptr[start] : indptr[stop]] for name in _CSC_PARTS[:2])
        parts = _computable(data), indices, indptr[start : stop + 1] - indptr[start]
        yield sparse.csr_matrix(parts, (stop - start, n_columns))


class _ColumnCopy:
    """Blocks of rows, each stored by columns, in a file that goes when the process does."""

    def __init__(self, blocks: Iterator[Any]) -> None:
        file, lock = tempfile.TemporaryFile(), threading.Lock()  # noqa: SIM115
        weakref.finalize(self, file.close)
        keep = partial(_Spilled, file, lock)
        self._blocks: list[tuple[int, Any]] = []
        for block in blocks:
            stored: Any
            if sparse.issparse(block):
                csc = block.tocsc()
                stored = {name: keep(getattr(csc, name)) for name in _CSC_PARTS}
            else:
                stored = keep(block.ravel("F"))
            self._blocks.append((block.shape[0], stored))

    def read(self, spans: list[tuple[int, int]]) -> Any:
        if isinstance(self._blocks[0][1], dict):
            return sparse.vstack([_csc_spans(parts, n, spans) for n, parts in self._blocks], "csc")
        pieces = [
            np.concatenate([flat[start * n : stop * n] for start, stop in spans]).reshape(-1, n)
            for n, flat in self._blocks
        ]
        return np.hstack(pieces).T


class _Spilled:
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
