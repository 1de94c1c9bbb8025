"""The marks that sorting leaves on a table, and the one that time does."""

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from gpuboruta.backend.arrays import to_host
from gpuboruta.backend.device import CPU
from gpuboruta.data.coded_table import CodedTable
from gpuboruta.data.containers import Container
from gpuboruta.data.study import Study
from gpuboruta.data.tiles import ColumnFlag, Tile

MAX_RUNS_PER_CLASS = 2  # as in a training and a test set, each sorted
MAX_KNOTS = 32  # They follow a sorted column more finely than its 16 codes do.
MIN_DATE_MICROSECONDS = 1e12  # Text that is read as a smaller number is no date.
MAX_LABEL_VALUES = 4  # A column with so few is a label: a flag, a grade or a season.
MAX_BLOCKS = 64  # So is one in at most so many long blocks whose numbers have no order: a city's.
MAX_NESTED_KEYS = 4  # People seldom sort by more.
MAX_TRIED_DATES = 32  # columns that are not numbers
# A key turns back only to start again, while a series often turns back by one step.
MAX_STEPS_BACK = 0.02  # of its changes
# A short series may never turn back, so a key also needs many changes one way, or long runs.
MIN_NET_Z, MIN_RUN_ROWS = 3, 10


def is_sorted_by_target(study: Study) -> bool:
    """Whether the classes come in a few runs, or a quantity or a time in order."""
    for outcome in study.outcomes:
        steps = np.diff(outcome.values)
        if outcome.task == "classification":
            n_runs = np.count_nonzero(steps) + 1
            if n_runs <= MAX_RUNS_PER_CLASS * len(pd.unique(outcome.values)):
                return True
        elif min((steps > 0).sum(), (steps < 0).sum()) < MAX_RUNS_PER_CLASS:
            return True
    return False


def drift_terms(tile: Tile) -> np.ndarray:
    """Terms x rows that span the drift which sorting gives, in a table with these columns.

    They are a linear spline along the rows, and the strata of the labels that change least often.
    """
    codes, n_rows = tile.dense().codes, tile.codes.shape[1]
    n_knots = int(np.clip(n_rows ** (1 / 3), 2, MAX_KNOTS))
    place = np.linspace(0, n_knots - 1, n_rows, dtype=np.float32)
    hats = np.maximum(1 - np.abs(place - np.arange(n_knots, dtype=np.float32)[:, None]), 0)
    changes = codes[:, 1:] != codes[:, :-1]
    n_changes, is_cut = to_host(changes.sum(axis=1)), np.zeros(n_rows - 1, bool)
    labels = np.flatnonzero(_are_labels(tile) & (n_changes > 0))
    for column in labels[np.argsort(n_changes[labels])][:MAX_NESTED_KEYS].tolist():
        finer = is_cut | to_host(changes[column])
        if finer.sum() < min(MAX_KNOTS, n_rows / MIN_RUN_ROWS):
            is_cut = finer
    strata = np.r_[0, is_cut.cumsum()]
    return np.vstack([hats, np.arange(strata[-1])[:, None] == strata], dtype=np.float32)


def _are_labels(tile: Tile) -> np.ndarray:
    codes = tile.dense().codes
    spans = to_host(codes.max(axis=1) - codes.min(axis=1))
    return tile.has(ColumnFlag.CATEGORY) | (spans < MAX_LABEL_VALUES)


def may_be_keys(tile: Tile, with_labels: bool) -> np.ndarray:
    """Which columns count up or down, once or in cycles, as a sort key or a calendar does."""
    codes = tile.dense().codes
    steps = codes[:, 1:].astype("int8") - codes[:, :-1].astype("int8")
    rises, falls, up_one, down_one = (
        to_host(moves.sum(axis=1)) for moves in (steps > 0, steps < 0, steps == 1, steps == -1)
    )
    n_changes, n_steps_back = rises + falls, np.where(rises > falls, down_one, up_one)
    has_long_runs = n_changes * MIN_RUN_ROWS <= codes.shape[1]
    is_sure = has_long_runs | (np.abs(rises - falls) >= MIN_NET_Z * n_changes**0.5)
    is_key = is_sure & (n_steps_back <= MAX_STEPS_BACK * n_changes)
    is_key |= n_changes <= 2  # one block, as a one-hot column of a key has
    if not with_labels:
        return is_key
    is_in_blocks = has_long_runs & (n_changes <= MAX_BLOCKS) & (2 * (up_one + down_one) < n_changes)
    return is_key | is_in_blocks | _are_labels(tile)


def has_dates_in_order(table: CodedTable, counting: np.ndarray) -> bool:
    """Whether the index or a column holds dates that run one way.

    `counting` are some columns that count up or down, among which dates may be numbers.
    """
    frame = table.frame
    index = getattr(frame, "index", None)
    if isinstance(index, pd.DatetimeIndex | pd.PeriodIndex) and _is_in_order(index.asi8):
        return True
    others = np.empty(0, int) if frame is None else _not_numbers(frame)[:MAX_TRIED_DATES]
    for column in np.union1d(others, counting[:MAX_TRIED_DATES]).tolist():
        (numbers,), (is_category,) = table.values(np.array([column]), CPU)
        numbers = numbers[~np.isnan(numbers)]
        if is_category or not _is_in_order(numbers):
            continue
        if column in others and np.abs(numbers).max() > MIN_DATE_MICROSECONDS:
            return True
        as_digits = np.unique(numbers).astype(np.int64).astype(str)
        if (
            len(as_digits[0]) == 8
            and pd.to_datetime(as_digits, format="%Y%m%d", errors="coerce").notna().all()
        ):
            return True
    return False


def _not_numbers(frame: Container) -> np.ndarray:
    if isinstance(frame, pd.DataFrame):
        return np.flatnonzero([dtype.kind not in "biuf" for dtype in frame.dtypes])
    dtypes = nw.from_native(frame, eager_only=True).schema.dtypes()
    return np.flatnonzero([not dtype.is_numeric() for dtype in dtypes])


def _is_in_order(numbers: np.ndarray) -> bool:
    steps = np.diff(numbers)
    return bool(steps.any() and ((steps >= 0).all() or (steps <= 0).all()))
