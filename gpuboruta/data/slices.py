"""Rows, cells and shuffled copies of a table, in the table's own container."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse

from gpuboruta.backend.arrays import namespace, on_device_of
from gpuboruta.data.containers import Container, is_dask, is_frame, select_columns


def load_columns(X: Container, columns: np.ndarray) -> Container:
    """The columns at ascending positions, in memory."""
    piece = select_columns(X, columns, view=True)
    return piece.compute() if is_dask(piece) else piece


def take_rows(X: Container, rows: np.ndarray) -> Container:
    if nw.dependencies.is_pandas_like_dataframe(X):
        return X.iloc[rows]
    if is_frame(X):
        return nw.from_native(X, eager_only=True)[rows].to_native()
    if sparse.issparse(X):
        return (X if X.format in ("csr", "csc") else X.tocsr())[rows]
    with on_device_of(X):
        return X[namespace(X).asarray(rows)]


def raw_column(X: Container, column: int) -> Any:
    """One column's cells as they are: a pandas Series or an array."""
    if isinstance(X, pd.DataFrame):
        return X.iloc[:, column]
    if is_frame(X):
        return nw.from_native(X, eager_only=True)[:, column].to_numpy()
    return X[:, [column]].toarray()[:, 0] if sparse.issparse(X) else X[:, column]


def with_shuffled(X: Container, column: int, order: np.ndarray) -> Container:
    """A copy of X in which one column's rows come in another order."""
    if isinstance(X, pd.DataFrame):
        copy = X.copy(deep=False)
        copy.isetitem(column, X.iloc[:, column].array.take(order))
        return copy
    if is_frame(X):
        frame = nw.from_native(X, eager_only=True)
        return frame.with_columns(frame[:, column][order]).to_native()
    if sparse.issparse(X):
        parts = [X[:, :column], X[:, [column]][order], X[:, column + 1 :]]
        return sparse.hstack(parts, format=X.format)
    with on_device_of(X):
        copy = X.copy()
        copy[:, column] = take_rows(X[:, column], order)
    return copy
