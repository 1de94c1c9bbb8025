"""Confirmed columns that are too good to be true."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from gpuboruta.backend.arrays import chunks
from gpuboruta.backend.device import CPU
from gpuboruta.data.coded_table import CodedTable
from gpuboruta.data.outcomes import Outcome
from gpuboruta.data.study import Study

MAX_SUSPECTS = 256  # the best columns
N_CLEAN_LEADERS = 3  # Giveaways lead all others, so the search ends after this many that are none.
MIN_ROWS, MIN_GROUPS = 50, 20  # With fewer, an honest marker often separates the classes.
MAX_ROWS = 2**14  # These measure an agreement to under 0.01.
# Agreement between neighbours. The best honest columns of the usual teaching sets reach about 0.9.
MIN_CLASS_AGREEMENT, MIN_RANK_AGREEMENT = 0.95, 0.98
MIN_AUC = 0.995  # The best column of the breast cancer table has 0.975.
# A column with few values is a copy of y, or of its bins, if they explain this share of it.
FEW_VALUES, MIN_EXPLAINED_SHARE = 20, 0.9
MAX_COUNTER_RANGE = 10  # times the rows, so that a counter shows in a sample of its table too
MIN_DISTINCT_SHARE = 0.99  # Numbers that were drawn from so narrow a range would repeat more.


class Leaks(NamedTuple):
    """Positions of columns."""

    giveaways: list[int]  # that all but determine y
    counters: list[int]  # that number the rows


def find_leaks(table: CodedTable, study: Study, best_first: np.ndarray) -> Leaks:
    """No variant is a suspect: one that determines a trait is the finding."""
    if (frequencies := table.frequencies()) is not None:
        best_first = best_first[np.isnan(frequencies[best_first])]
    if study.n_rows < MIN_ROWS:
        return Leaks([], [])
    suspects = best_first[:MAX_SUSPECTS]
    return Leaks(
        list(_giveaways(table, study, suspects)), list(_counters(table, np.sort(suspects)))
    )


def _giveaways(table: CodedTable, study: Study, best_first: np.ndarray) -> Iterator[int]:
    sample = np.random.default_rng(0).choice(study.n_rows, min(study.n_rows, MAX_ROWS), False)
    targets, n_clean = [target for y in study.outcomes for target in _targets(y)], 0
    for column in best_first.tolist():
        numbers, rows = table.values(np.array([column]), CPU).numbers[0], sample
        # Rows of one subject agree in any column that is constant there.
        if study.groups is not None:
            pairs = pd.MultiIndex.from_arrays([study.groups[rows], numbers[rows]])
            rows = rows[~pairs.duplicated()]
        rows = rows[np.argsort(numbers[rows], kind="stable")]
        is_enough = len(rows) >= MIN_GROUPS
        if is_enough and any(_follows(y.values[rows], y.task, numbers[rows]) for y in targets):
            yield column
        elif (n_clean := n_clean + 1) == N_CLEAN_LEADERS:
            return


def _targets(outcome: Outcome) -> list[Outcome]:
    """Survival can be given away by its time or by its event."""
    if outcome.event is None:
        return [outcome]
    return [outcome, Outcome("classification", outcome.event.astype(int))]


def _follows(y: np.ndarray, task: str, ascending: np.ndarray) -> bool:
    """Whether y can all but be read off a column. The rows are in its order, with blanks last."""
    n_rows, levels = len(y), pd.factorize(ascending, use_na_sentinel=False)[0]
    if (y == y[0]).all():
        return False
    if task == "classification":
        shares = np.bincount(y) / n_rows
        n_changes = np.count_nonzero(np.diff(y)) - (np.count_nonzero(shares) - 1)
        if n_changes + 1 < (1 - MIN_CLASS_AGREEMENT) * (1 - shares @ shares) * n_rows:
            return True
        if len(shares) > 2:
            return False
        n_ones = y.sum()
        auc = (rankdata(levels)[y == 1].mean() - (n_ones + 1) / 2) / (n_rows - n_ones)
        if max(auc, 1 - auc) >= MIN_AUC:
            return True
    ranks = rankdata(y) - (n_rows + 1) / 2
    if levels.max() < min(FEW_VALUES, n_rows / FEW_VALUES):
        explained = (np.bincount(levels, ranks) ** 2 / np.bincount(levels)).sum()
        return bool(explained > MIN_EXPLAINED_SHARE * (ranks @ ranks))
    # Neighbours that agree show a link of any shape (Chatterjee, 2021).
    return bool(np.mean(np.diff(ranks) ** 2) < (1 - MIN_RANK_AGREEMENT) * 2 * ranks.var())


def _counters(table: CodedTable, columns: np.ndarray) -> Iterator[int]:
    """Whole numbers that hardly repeat, and either lie close together or follow the rows."""
    for part in chunks(len(columns), table.width):
        numbers, is_category = table.values(columns[part], CPU)
        first = numbers[:, :MIN_ROWS]
        is_whole = ~(first > np.floor(first)).any(axis=1) & ~is_category
        ordered = np.sort(first, axis=1)
        n_repeats = (ordered[:, 1:] == ordered[:, :-1]).sum(axis=1)
        for k in np.flatnonzero(is_whole & (n_repeats <= 2)):
            known = numbers[k][np.isfinite(numbers[k])]
            if len(pd.unique(known)) < MIN_DISTINCT_SHARE * table.n_rows:
                continue
            is_close = np.ptp(known) < MAX_COUNTER_RANGE * table.n_rows
            if is_close or (np.diff(known) >= 0).all():
                yield int(columns[part][k])
