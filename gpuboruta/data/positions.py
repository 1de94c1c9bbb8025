"""Columns that a parameter lists by name or by position."""

from collections.abc import Callable, Sequence
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from gpuboruta.data.containers import Table, column_names
from gpuboruta.errors import examples


def column_positions(X: Table, listed: Any, parameter: str) -> np.ndarray:
    """Ascending positions in X. Text is a name, a whole number a position, and None no column."""
    return np.empty(0, int) if listed is None else column_finder(X)(listed, parameter)


def column_finder(X: Table) -> Callable[[Any, str], np.ndarray]:
    """The same for many lists, with one pass over X's names."""
    names = column_names(X)
    position_of = {} if names is None else {name: k for k, name in enumerate(names)}
    return partial(_positions, names, position_of, X.shape[1])


def _positions(
    names: Sequence[Any] | None, position_of: dict, width: int, listed: Any, parameter: str
) -> np.ndarray:
    if isinstance(listed, str) or not np.iterable(listed):
        raise ValueError(
            f"{parameter} must be a list of column names or positions; got {listed!r}."
        )
    positions, unknown = [], []
    for column in listed:
        if isinstance(column, bool | np.bool_):
            raise ValueError(f"{parameter} takes no mask. Pass np.flatnonzero(mask).")
        if isinstance(column, Integral) and -width <= int(column) < width:
            positions.append(int(column) % width)
        elif column in position_of:
            positions.append(position_of[column])
        else:
            unknown.append(column)
    if unknown:
        raise ValueError(
            f"{parameter} lists {examples(unknown)}, which X lacks. {_remedy(names, width)}"
        )
    return np.unique(np.array(positions, int))


def _remedy(names: Sequence[Any] | None, width: int) -> str:
    if names is None:
        return f"X has no column names, so give positions below {width}."
    return f"Give names such as {examples(names, 3)}, or positions below {width}."
