"""The columns of any in-memory table as numbers: one row a column, NaN for a blank."""

from functools import lru_cache
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse

from gpuboruta.backend.arrays import Array, row_chunks
from gpuboruta.backend.device import Device
from gpuboruta.data.containers import Container, frame_on_host, is_frame, select_columns
from gpuboruta.data.notes import Notes
from gpuboruta.data.text.categories import Labels
from gpuboruta.data.text.cells import TextColumn, are_plain_labels
from gpuboruta.data.text.origin import FRAME_REMEDIES, Origin

MAX_CACHED_LEVELS = 16  # More come in too many orders to be seen twice.
_MIXING_KEY = (5, 7)  # Arbitrary. It keeps this stream apart from one that made the caller's data.
# What pandas' `infer_dtype` calls the contents of a column of objects.
_NUMBER_OBJECTS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}
_DATE_OBJECTS = {"date", "datetime", "datetime64"}
_TEXT_OBJECTS = {"string", "mixed", "mixed-integer"}


class Values(NamedTuple):
    numbers: Array
    # Unordered categories, whose numbers count their levels in no meaningful order.
    is_category: np.ndarray


def column_values(X: Container, device: Device, *, strays_are_blank: bool = False) -> Values:
    """Dates and durations count in microseconds. Huge integers may move to another origin.

    Text is read as in a file, so a stray word among numbers is an error unless it is to be blank.
    """
    if sparse.issparse(X):
        X = X.toarray(order="F")
    elif not is_frame(X) and X.dtype.kind in "OUSTmM":
        X = pd.DataFrame(X)
    if is_frame(X):
        origin = Origin(remedies=FRAME_REMEDIES, has_types=True, strays_are_blank=strays_are_blank)
        numbers, is_category = _frame_values(frame_on_host(X), origin)
        return Values(device.put(numbers), is_category)
    if X.dtype.kind == "c":
        raise ValueError("Complex data not supported. Pass real and imaginary parts as columns.")
    return Values(_as_floats(device.put(X).T, device.xp), np.zeros(X.shape[1], bool))


def _frame_values(X: Container, origin: Origin) -> Values:
    parts: list[tuple[Any, np.ndarray]] = []
    is_category, left = np.zeros(X.shape[1], bool), np.ones(X.shape[1], bool)
    for columns in _plain_groups(X):
        block = select_columns(X, columns, view=True)
        block = block if isinstance(X, pd.DataFrame) else nw.from_native(block)
        parts.append((columns, _as_floats(block.to_numpy().T, np)))
        left[columns] = False
    frame = X if isinstance(X, pd.DataFrame) else nw.from_native(X, eager_only=True)
    for column in np.flatnonzero(left).tolist():
        if isinstance(frame, pd.DataFrame):
            numbers, is_category[column] = _pandas_values(frame.iloc[:, column], origin)
        else:
            numbers, is_category[column] = _series_values(frame[:, column], origin)
        parts.append((column, numbers))
    if len(parts) == 1 and not left.any():
        return Values(parts[0][1], is_category)
    result = np.empty(X.shape[::-1], np.result_type(*{numbers.dtype for _, numbers in parts}))
    for where, numbers in parts:
        result[where] = numbers
    return Values(result, is_category)


def _plain_groups(X: Container) -> list[np.ndarray]:
    """The positions of each dtype that converts in one piece, far quicker than column by column."""
    if isinstance(X, pd.DataFrame):
        dtypes = [d.str if isinstance(d, np.dtype) and d.kind in "biuf" else "" for d in X.dtypes]
    else:
        schema = nw.from_native(X, eager_only=True).schema
        dtypes = [str(d) if d.is_float() else "" for d in schema.values()]
    return [np.flatnonzero(np.array(dtypes) == dtype) for dtype in set(dtypes) - {""}]


def _pandas_values(series: pd.Series, origin: Origin) -> tuple[np.ndarray, bool]:
    """The column's numbers, and whether it is a category."""
    dtype = series.dtype
    if isinstance(dtype, pd.StringDtype):
        return _text_values(series.array, series.name, origin)
    if isinstance(dtype, np.dtypes.ObjectDType) and _is_text(series.to_numpy()):
        return _text_values(series.to_numpy(), series.name, origin)
    if isinstance(dtype, pd.CategoricalDtype) and not dtype.ordered:
        return _level_numbers(series.array.codes, series.name), True
    series = _typed(series)
    if series.dtype.kind == "O" and not isinstance(series.dtype, pd.ArrowDtype):
        return _level_numbers(series, series.name), True
    return _series_values(nw.from_native(series, series_only=True), origin)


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


def _series_values(series: nw.Series, origin: Origin) -> tuple[np.ndarray, bool]:
    dtype = series.dtype
    if dtype == nw.String:
        return _text_values(series.to_numpy(), series.name, origin)
    if dtype in (nw.Categorical, nw.Enum):
        return _level_numbers(series.cast(nw.String).to_numpy(), series.name), True
    if dtype in (nw.Date, nw.Datetime):
        series = series.dt.timestamp("us")
    elif dtype == nw.Duration("ns"):
        return _series_values(series.dt.total_nanoseconds(), origin)[0] / 1000, False
    elif dtype == nw.Duration:
        series = series.dt.total_microseconds()
    elif dtype == nw.Time:
        series = series.cast(nw.Int64)
    elif dtype.is_nested():
        raise TypeError(f"Column {series.name!r} holds {dtype} values. Expand it or drop it.")
    elif not (dtype.is_numeric() or dtype == nw.Boolean):
        return _level_numbers(series.to_numpy(), series.name), True
    if series.dtype in (nw.Int64, nw.UInt64) and series.null_count() < len(series):
        numbers = np.full(len(series), np.nan)
        numbers[~series.is_null().to_numpy()] = _from_origin(series.drop_nulls().to_numpy(), np)
        return numbers, False
    if series.dtype != nw.Float32:
        series = series.cast(nw.Float64)
    return series.to_numpy(), False


def _is_text(cells: np.ndarray) -> bool:
    content = pd.api.types.infer_dtype(cells)
    if content == "string":
        return True
    return content in _TEXT_OBJECTS and all(map(pd.api.types.is_scalar, cells))


def _text_values(
    cells: np.ndarray | pd.api.extensions.ExtensionArray, name: object, origin: Origin
) -> tuple[np.ndarray, bool]:
    codes, found = pd.factorize(cells)
    found = np.asarray(found, object)
    if len(found) <= MAX_CACHED_LEVELS and are_plain_labels(tuple(found)):
        return _level_numbers(codes, name), True
    values = TextColumn.of(codes, found, str(name), origin).typed(Notes())
    if isinstance(values, Labels):
        return _level_numbers(values.codes, name), True
    if values.dtype.kind == "M":
        return np.where(np.isnat(values), np.nan, values.astype(np.int64)), False
    return values, False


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
        zoned = getattr(series.dropna().iloc[0], "tzinfo", None)
        return pd.to_datetime(series, utc=True) if zoned else series.astype("datetime64[us]")
    if content in ("time", "timedelta"):
        return pd.to_timedelta(series.map(str, na_action="ignore") if content == "time" else series)
    return series


def _level_numbers(labels: Any, name: object) -> np.ndarray:
    """A blank is a level too. The numbers do not depend on the labels or on the frame library."""
    try:
        levels, found = pd.factorize(labels, use_na_sentinel=False)
    except TypeError as error:
        raise TypeError(
            f"Each argument must be a string or a number, but column {name!r} holds an "
            f"{error}. Expand it or drop it."
        ) from None
    return _mixed_numbers(len(found))[levels]


@lru_cache(maxsize=16)  # Seeding a generator costs more than the rest of a short column.
def _mixed_numbers(n_levels: int) -> np.ndarray:
    """In order of appearance, levels would tell the row, and with it y in a sorted table."""
    mixed = np.random.default_rng([n_levels, *_MIXING_KEY]).permutation(n_levels)
    return mixed.astype(np.float32 if n_levels < 2**24 else float)
