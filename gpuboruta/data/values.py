"""The columns of any in-memory table as numbers: one row a column, NaN for a blank."""

from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse

from gpuboruta.backend.arrays import Array, row_chunks
from gpuboruta.backend.device import Device
from gpuboruta.data.containers import Table, is_frame

_NUMBER_OBJECTS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}
_DATE_OBJECTS = {"date", "datetime", "datetime64"}


class Values(NamedTuple):
    numbers: Array
    # Unordered categories, whose numbers count their levels in order of first appearance.
    is_category: np.ndarray


def column_values(X: Table, device: Device) -> Values:
    """The numbers keep each column's order, though huge integers may move to another origin."""
    if sparse.issparse(X):
        X = X.toarray(order="F")
    elif isinstance(X, pd.DataFrame) and _is_plain(X):
        X = X.to_numpy(dtype=np.result_type(*set(X.dtypes)))
    elif not is_frame(X) and X.dtype.kind in "OUSTmM":
        X = pd.DataFrame(X)
    if is_frame(X):
        columns = [_series_values(s) for s in nw.from_native(X, eager_only=True).iter_columns()]
        numbers, is_category = zip(*columns, strict=True)
        return Values(device.put(np.stack(numbers)), np.array(is_category))
    if X.dtype.kind == "c":
        raise ValueError("Complex data not supported. Pass real and imaginary parts as columns.")
    return Values(_as_floats(device.put(X).T, device.xp), np.zeros(X.shape[1], bool))


def _is_plain(frame: pd.DataFrame) -> bool:
    """Whether one array holds the frame exactly, which is far quicker than column by column."""
    dtypes = set(frame.dtypes)
    if not all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
        return False
    return len(dtypes) == 1 or all(dtype.kind == "f" or dtype.itemsize < 8 for dtype in dtypes)


def _as_floats(columns: Array, xp: Any) -> Array:
    if columns.dtype.kind in "iu" and columns.dtype.itemsize == 8:
        columns = _from_origin(columns, xp)
    dtype = np.promote_types(columns.dtype, np.float32)
    if columns.flags.c_contiguous:
        return columns.astype(dtype, copy=False)
    result = xp.empty(columns.shape, dtype)
    for rows in row_chunks(columns):  # A transposing copy is several times faster in pieces.
        result[:, rows] = columns[:, rows]
    return result


def _from_origin(integers: Array, xp: Any) -> Array:
    """Shift integers that are all too large for a float to tell neighbours apart."""
    low, high = integers.min(axis=-1, keepdims=True), integers.max(axis=-1, keepdims=True)
    return integers - xp.where((low > 2**52) | (high.astype(float) < -(2**52)), low, 0 * low)


def _series_values(series: nw.Series) -> tuple[np.ndarray, bool]:
    native = series.to_native()
    if isinstance(native, pd.Series):
        native = _typed(native)
        series = nw.from_native(native, series_only=True)
    dtype = series.dtype
    in_nanoseconds = getattr(dtype, "time_unit", None) == "ns"
    if dtype in (nw.Date, nw.Datetime):
        series = series.dt.timestamp("ns" if in_nanoseconds else "us")
    elif dtype == nw.Duration:
        series = series.dt.total_nanoseconds() if in_nanoseconds else series.dt.total_microseconds()
    elif dtype.is_nested():
        raise TypeError(f"Column {series.name!r} holds {dtype} values. Expand it or drop it.")
    elif not (dtype.is_numeric() or dtype == nw.Boolean):
        return _level_numbers(series), True
    if series.dtype in (nw.Int64, nw.UInt64) and series.null_count() < len(series):
        numbers = np.full(len(series), np.nan)
        numbers[~series.is_null().to_numpy()] = _from_origin(series.drop_nulls().to_numpy(), np)
        return numbers, False
    if series.dtype != nw.Float32:
        series = series.cast(nw.Float64)
    return series.to_numpy(), False


def _typed(series: pd.Series) -> pd.Series:
    """Give a real dtype to the pandas columns whose dtype hides numbers or dates."""
    dtype = series.dtype
    if isinstance(dtype, pd.SparseDtype):
        return series.sparse.to_dense()
    if isinstance(dtype, pd.PeriodDtype):
        return series.dt.to_timestamp()
    if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered:
        return series.cat.codes.where(series.notna())
    if dtype.kind == "c":
        raise ValueError(f"Complex data not supported. Split column {series.name!r} in two.")
    if dtype == np.float16:
        return series.astype(np.float32)
    content = pd.api.types.infer_dtype(series) if dtype == np.dtype(object) else None
    if content in _NUMBER_OBJECTS:
        return series.where(series.notna(), np.nan).astype(float)
    if content in _DATE_OBJECTS:
        return pd.to_datetime(series, utc=True)
    return pd.to_timedelta(series) if content == "timedelta" else series


def _level_numbers(series: nw.Series) -> np.ndarray:
    """A blank is a level too. The numbers do not depend on the labels or on the frame library."""
    if series.implementation.is_pandas():
        labels = series.to_native()
    elif series.dtype in (nw.String, nw.Categorical, nw.Enum):
        labels = series.cast(nw.String).rank("dense").to_numpy()
    else:
        labels = series.to_numpy()
    try:
        levels, found = pd.factorize(labels, use_na_sentinel=False)
    except TypeError as error:
        raise TypeError(
            f"Each argument must be a string or a number, but column {series.name!r} holds an "
            f"{error}. Expand it or drop it."
        ) from None
    return levels.astype(np.float32 if len(found) < 2**24 else float)
