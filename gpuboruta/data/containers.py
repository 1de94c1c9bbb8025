"""What every kind of X has in common: a shape, names, and columns that can be picked."""

import sys
from collections.abc import Sequence
from typing import Any, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from gpuboruta.backend.arrays import as_index, namespace, on_device_of, on_gpu, synchronize
from gpuboruta.backend.device import Shaped
from gpuboruta.data.sources import ColumnSource, OnCluster

# What `as_table` returns: an array, a sparse matrix, a frame or a `ColumnSource`.
Table: TypeAlias = Shaped
# A table, in the code that tells its kinds apart. They come from libraries that may be absent.
Container: TypeAlias = Any


def is_dask(X: object) -> bool:
    module = sys.modules.get("dask.array")
    return module is not None and isinstance(X, module.Array)


def is_frame(X: object) -> bool:
    if isinstance(X, np.ndarray):  # Asking narwhals costs more than a small tile.
        return False
    return bool(nw.dependencies.is_into_dataframe(X))


def is_lazy_frame(X: object) -> bool:
    return bool(nw.dependencies.is_polars_lazyframe(X))


def collected(X: Any) -> Any:
    """A Polars LazyFrame as a DataFrame, and anything else as it is."""
    return X.collect() if is_lazy_frame(X) else X


def header_if_lazy(X: Any) -> Any:
    """One blank row with a LazyFrame's columns, for which its query does not run; else X."""
    return X.clear(1).collect() if is_lazy_frame(X) else X


def frame_on_host(X: Container) -> Container:
    """A cuDF frame as a pandas one, since cuDF 25.02 to 25.08 will not give NumPy its nulls."""
    return X.to_pandas() if nw.dependencies.is_cudf_dataframe(X) else X


def as_table(X: Any) -> Table:
    """X itself where we can read it in place, else an array. Refuses what is not a table."""
    if isinstance(X, OnCluster):
        return as_table(X.table)
    X = collected(X)
    if isinstance(X, ColumnSource) or is_frame(X) or on_gpu(X) or is_dask(X):
        _check_shape(X.shape)
        synchronize(X)
        return X
    if hasattr(X, "collect") or hasattr(X, "compute"):
        raise TypeError(f"X is a lazy {type(X).__name__}. Collect it first, or pass a Dask array.")
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(float), np.nan)
    if isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U":
        X = np.array(X, dtype=object)  # Keeps the numbers of a mixed list from turning into text.
    return check_array(X, accept_sparse=True, dtype=None, ensure_all_finite=False, input_name="X")


def _check_shape(shape: tuple) -> None:
    if len(shape) != 2 or 0 in shape:
        raise ValueError(f"X must have rows and columns; got shape {shape}. Reshape your data.")
    if np.isnan(shape).any():
        raise ValueError("X has chunks of unknown size. Call X.compute_chunk_sizes() first.")


def column_names(X: Container) -> Sequence[Any] | None:
    """The columns' names, or None for a table without any. Refuses duplicates."""
    if isinstance(X, ColumnSource):
        names = X.names
    elif is_frame(X):
        names = list(X.column_names if nw.dependencies.is_pyarrow_table(X) else X.columns)
    else:
        names = None
    if names is not None and (index := pd.Index(names)).has_duplicates:
        repeated = index[index.duplicated()].unique()
        raise ValueError(
            f"X has {len(repeated)} duplicate column name(s), such as {list(repeated[:5])}. "
            "Rename or drop the repeats, so that each decision has one column."
        )
    return names


def by_columns(X: Container) -> Container:
    """X in the layout that is quickest to read column by column."""
    return X.tocsc() if sparse.issparse(X) else X


def select_columns(X: Container, columns: np.ndarray, *, view: bool = False) -> Container:
    """The columns at ascending positions, in X's own container and dtypes; a `view` if asked."""
    if isinstance(X, ColumnSource):
        return X.read(columns)
    with on_device_of(X):
        picked = as_index(columns, X) if view else namespace(X).asarray(columns)
        if on_gpu(X):
            return X[:, picked]
    if nw.dependencies.is_pandas_like_dataframe(X):
        return X.iloc[:, picked]
    if is_frame(X):
        frame = nw.from_native(X, eager_only=True)
        # A selection of nothing has no rows, but dropping every column keeps them.
        frame = frame[:, columns.tolist()] if len(columns) else frame.drop(frame.columns)
        return frame.to_native()
    if sparse.issparse(X) and X.format not in ("csr", "csc"):
        X = X.tocsr()
    if isinstance(X, np.ndarray) and X.flags.c_contiguous and not isinstance(picked, slice):
        return X.take(columns, axis=1)
    return X[:, picked]
