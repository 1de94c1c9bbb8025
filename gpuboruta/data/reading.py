"""Cells as numbers that mean the same in the table of a fit and in any later table."""

from datetime import date, timedelta
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from gpuboruta.backend.arrays import Array, namespace, to_host
from gpuboruta.backend.device import CPU, Device
from gpuboruta.data.containers import Table, frame_on_host, select_columns
from gpuboruta.data.slices import raw_column
from gpuboruta.data.text.numbers import parse_number
from gpuboruta.data.values import Values, column_values


class Levels(NamedTuple):
    """A number for each label of a category, then one for a blank and one for any other label."""

    labels: pd.Index
    values: np.ndarray

    def of(self, cells: Any) -> np.ndarray:
        found, labels = _factorize(cells)
        positions = np.append(self.labels.get_indexer(labels), len(self.labels))
        return self.values[positions[found]]


class Reading(NamedTuple):
    """A first reading of some columns. The keys are their positions."""

    numbers: Array  # one row a column
    origins: dict[int, int]  # what was subtracted from huge integers and dates
    ordered: dict[int, Levels]
    unordered: dict[int, tuple[pd.Index, np.ndarray]]  # the labels, and each row's position there


def read_first(piece: Table, device: Device) -> Reading:
    piece = frame_on_host(piece)
    numbers, is_category = column_values(piece, device)
    ordered, unordered = {}, {}
    for j in np.flatnonzero(is_category).tolist():
        found, labels = _factorize(raw_column(piece, j))
        unordered[j] = labels, np.where(found < 0, len(labels), found)
    for j, dtype in enumerate(piece.dtypes if isinstance(piece, pd.DataFrame) else ()):
        if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered:
            ranks = np.r_[np.arange(len(dtype.categories)), np.nan, np.nan]
            ordered[j] = Levels(dtype.categories.astype(object), ranks)
    return Reading(numbers, _origins(piece, numbers, {*ordered, *unordered}), ordered, unordered)


def read_again(piece: Table, origins: dict[int, int], levels: dict[int, Levels]) -> np.ndarray:
    """Host numbers for the columns of a later table, on the scales of the first."""
    piece = frame_on_host(piece)
    numbers, is_category = _unlabelled_values(piece, levels)
    now = _origins(piece, numbers, {*levels, *np.flatnonzero(is_category).tolist()})
    for j in origins.keys() | now.keys():
        numbers[j] += now.get(j, 0) - origins.get(j, 0)
    for j, known in levels.items():
        numbers[j] = known.of(raw_column(piece, j))
    for j in set(np.flatnonzero(is_category).tolist()) - levels.keys():
        numbers[j] = _spelt_numbers(raw_column(piece, j))
    return numbers


def _spelt_numbers(cells: Any) -> np.ndarray:
    """A few rows of numbers written as text may look like labels, as whole numbers do."""
    found, labels = _factorize(cells)
    values = np.array([parse_number(str(label), ".") for label in labels])
    if len(labels) and np.isnan(values).all():
        raise ValueError(
            f"A column that held numbers or dates in fit now holds labels, such as "
            f"{labels[0]!r}. Give it the type that it had in fit."
        )
    return np.append(values, np.nan)[found]


def _unlabelled_values(piece: Table, levels: dict[int, Levels]) -> Values:
    """A few rows of a category may look like faulty numbers or dates, so they are not parsed."""
    n_rows, width = piece.shape
    values = Values(np.full((width, n_rows), np.nan), np.zeros(width, bool))
    if len(columns := np.setdiff1d(np.arange(width), list(levels))):
        part = select_columns(piece, columns, view=True)
        found = column_values(part, CPU, strays_are_blank=True)
        values.numbers[columns], values.is_category[columns] = found
    return values


def _factorize(cells: Any) -> tuple[np.ndarray, pd.Index]:
    found, labels = pd.factorize(to_host(cells))
    return found, pd.Index(np.asarray(labels, dtype=object), dtype=object, tupleize_cols=False)


def _origins(piece: Table, numbers: Array, labelled: set[int]) -> dict[int, int]:
    """A column whose least number is 0 may have been moved there: its cell says from where."""
    if numbers.dtype != np.float64 or sparse.issparse(piece):
        return {}
    xp = namespace(numbers)
    known = xp.where(xp.isnan(numbers), np.inf, numbers)
    rows, at_zero = to_host(known.argmin(axis=1)), to_host(known.min(axis=1) == 0)
    origins = {}
    for j in set(np.flatnonzero(at_zero).tolist()) - labelled:
        cells = raw_column(piece, j)
        cell = cells.iloc[rows[j]] if isinstance(cells, pd.Series) else to_host(cells)[rows[j]]
        if origin := _as_integer(cell):
            origins[j] = origin
    return origins


def _as_integer(cell: Any) -> int:
    """Dates and durations count in microseconds, as in `column_values`."""
    if isinstance(cell, pd.Period):
        cell = cell.to_timestamp()
    if isinstance(cell, date | np.datetime64):
        return int(pd.Timestamp(cell).as_unit("us").asm8.astype(np.int64))
    if isinstance(cell, timedelta | np.timedelta64):
        return int(pd.Timedelta(cell).as_unit("us").asm8.astype(np.int64))
    return int(cell) if isinstance(cell, Integral) else 0
