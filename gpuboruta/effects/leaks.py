"""Confirmed columns that are too good to be true."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from gpuboruta.backend.arrays import chunks
from gpuboruta.backend.device import CPU
from gpuboruta.data.outcomes import Outcome
from gpuboruta.data.study import Study
from gpuboruta.data.tiles import CodedTable

N_SUSPECTS, MOST_ID_SUSPECTS = 4, 256  # the best columns; a giveaway leads all others
FEWEST_ROWS, MOST_ROWS = 50, 2**14  # With fewer, an honest marker often separates the classes.
# Agreement between neighbours. The best honest columns of the usual teaching sets reach about 0.9.
LEAST_CLASS_AGREEMENT, LEAST_RANK_AGREEMENT = 0.95, 0.98
MOST_COUNTER_RANGE = 10  # times the rows, so that a counter shows in a sample of its table too


class Leaks(NamedTuple):
    """Positions of columns."""

    giveaways: list[int]  # that all but determine y
    counters: list[int]  # that number the rows


def find_leaks(table: CodedTable, study: Study, best_first: np.ndarray) -> Leaks:
    leaks = Leaks([], [])
    rows = np.random.default_rng(0).permutation(study.n_rows)[:MOST_ROWS]
    if study.groups is not None:  # Rows of one subject agree in any column that is constant there.
        rows = rows[~pd.Index(study.groups[rows]).duplicated()]
    if study.n_rows < FEWEST_ROWS:
        return leaks
    suspects = np.sort(best_first[:MOST_ID_SUSPECTS])
    for part in chunks(len(suspects), table.width):
        numbers, is_category = table.values(suspects[part], CPU)
        for k in np.flatnonzero(_may_count_rows(numbers) & ~is_category):
            if (numbers[k] == np.floor(numbers[k])).all() and pd.Index(numbers[k]).is_unique:
                leaks.counters.append(int(suspects[part][k]))
        for k in np.flatnonzero(np.isin(suspects[part], best_first[:N_SUSPECTS])):
            order = rows[np.argsort(numbers[k, rows], kind="stable")]
            if len(rows) >= FEWEST_ROWS and any(_follows(y, order) for y in study.outcomes):
                leaks.giveaways.append(int(suspects[part][k]))
    return leaks


def _may_count_rows(numbers: np.ndarray) -> np.ndarray:
    """Which of columns x rows span about as many whole numbers as there are rows."""
    with np.errstate(invalid="ignore", over="ignore"):
        spans = np.ptp(numbers, axis=1) + 1
    return (spans >= numbers.shape[1]) & (spans <= MOST_COUNTER_RANGE * numbers.shape[1])


def _follows(outcome: Outcome, order: np.ndarray) -> bool:
    """Whether rows that are neighbours in this order all but agree in y (Chatterjee, 2021)."""
    values = outcome.values[order]
    if outcome.task == "classification":
        shares = np.bincount(values) / len(values)
        n_changes = np.count_nonzero(np.diff(values)) - (np.count_nonzero(shares) - 1)
        by_chance = (1 - shares @ shares) * len(values)
        return bool(n_changes < (1 - LEAST_CLASS_AGREEMENT) * by_chance - 1)
    ranks = pd.Series(values).rank().to_numpy()
    return bool(np.mean(np.diff(ranks) ** 2) < (1 - LEAST_RANK_AGREEMENT) * 2 * ranks.var())
