"""Columns that a parameter lists by name or by position."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from gpuboruta.data.containers import Table, column_names
from gpuboruta.errors import examples


def column_positions(X: Table, listed: Any, parameter: str) -> np.ndarray:
    """Ascending positions in X. Text is a name, a whole number a position, and None no column."""
    if listed is None:
        return np.empty(0, int)
    if isinstance(listed, str) or not np.iterable(listed):
        raise ValueError(
            f"{parameter} must be a list of column names or positions; got {listed!r}."
        )
    names, width = column_names(X), X.shape[1]
    position_of = {} if names is None else {name: k for k, name in enumerate(names)}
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
