"""The folds, fixed once, and the rows that are held out inside each of them."""

from dataclasses import replace
from math import ceil
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedGroupKFold, check_cv

from gpuboruta.data.containers import Table
from gpuboruta.data.outcomes import Outcome
from gpuboruta.data.sources import ColumnSource
from gpuboruta.data.study import FEWEST_ROWS, Study
from gpuboruta.null.dependence import dependent_units
from gpuboruta.pruning.sample import Sample

DEFAULT_FOLDS = 5  # as in scikit-learn
INNER_FOLDS = 4  # A hold-out is then as large as a default test fold.
ENOUGH_HELD_ROWS = 400  # More inner folds are used until they hold out this many rows.
MOST_HELD_ROWS = 20_000  # More would cost time, and change no ranking.
MOST_BALANCED_GROUPS = 500  # Beyond this, chance balances the classes, and far sooner.


class Split(NamedTuple):
    train: np.ndarray
    test: np.ndarray


def whole(sample: Sample) -> Split:
    """Trains on every row, and tests on none."""
    return Split(sample.kept, sample.kept[:0])


def with_dependent_units(cv: Any, X: Table, sample: Sample) -> Sample:
    """Where we make the folds and have no groups, copies and a series' blocks act as groups."""
    if sample.groups is not None or not (cv is None or isinstance(cv, Integral)):
        return sample
    if len(sample.kept) < FEWEST_ROWS:
        return sample
    numbers = sample.numbers[sample.kept]
    values = numbers if sample.classes is None else pd.factorize(numbers)[0]
    units = dependent_units(X, Study(numbers, [Outcome(sample.task, values)], rows=sample.kept))
    if units is None or units.max() < int(cv or DEFAULT_FOLDS):
        return sample
    groups = np.zeros(len(sample.y), int)
    groups[sample.kept] = units
    return replace(sample, groups=groups)


def make_splits(cv: Any, X: Table, sample: Sample, seed: int) -> list[Split]:
    if cv is None or isinstance(cv, Integral):
        unit = "sample" if sample.groups is None else "group"
        n_units = _count_units(sample, sample.kept)
        rows_a_fold = 2 if sample.classes is None else 1  # One row has no R2.
        most = min(n_units, len(sample.kept) // rows_a_fold)
        n_folds = int(cv or np.clip(most, 2, DEFAULT_FOLDS))
        if n_units < n_folds:
            raise ValueError(
                f"{n_folds} folds cannot be made from {n_units} {unit}(s). Lower cv, or add more."
            )
        return _random_folds(sample, sample.kept, n_folds, np.random.default_rng([seed, 0]))
    shown = np.empty((X.shape[0], 0)) if isinstance(X, ColumnSource) else X
    splits = [
        Split(*(_kept_among(sample, rows) for rows in pair))
        for pair in check_cv(cv).split(shown, sample.y, sample.groups)
    ]
    if not splits or not all(len(rows) for split in splits for rows in split):
        raise ValueError(
            "cv must give at least one fold, each with training and test rows whose weight is "
            "above 0. If cv is a generator, it may be used up: pass a list."
        )
    return splits


def holdout_splits(sample: Sample, splits: list[Split], seed: int) -> list[list[Split]]:
    """Splits of each fold's training rows, which keep to time and groups as the folds do.

    Where a fold has too few rows or groups, one side is empty.
    """
    folds = [split for split in splits if len(split.test)]
    gap = min((int(test.min() - train.max()) - 1 for train, test in folds), default=-1)
    if gap < 0:
        return [_at_random(sample, rows, np.random.default_rng([seed, 1])) for rows, _ in splits]
    groups = sample.group_numbers
    if groups is not None and any(np.isin(groups[a], groups[b]).any() for a, b in folds):
        groups = None  # The folds follow the same subjects through time.
    return [[_latest(np.sort(split.train), gap, groups)] for split in splits]


def _kept_among(sample: Sample, rows: Any) -> np.ndarray:
    positions = np.arange(len(sample.y))[np.asarray(rows)] if len(rows) else sample.kept[:0]
    return positions[np.isin(positions, sample.kept)]


def _latest(rows: np.ndarray, gap: int, groups: np.ndarray | None) -> Split:
    test = rows[-min(ceil(len(rows) / INNER_FOLDS), MOST_HELD_ROWS) :]
    train = rows[rows < test[0] - gap]
    return Split(train if groups is None else train[~np.isin(groups[train], groups[test])], test)


def _at_random(sample: Sample, rows: np.ndarray, rng: np.random.Generator) -> list[Split]:
    n_folds = max(INNER_FOLDS, len(rows) // MOST_HELD_ROWS)
    n_folds = max(2, min(n_folds, _count_units(sample, rows)))
    return _random_folds(sample, rows, n_folds, rng)[: ceil(ENOUGH_HELD_ROWS * n_folds / len(rows))]


def _count_units(sample: Sample, rows: np.ndarray) -> int:
    groups = sample.group_numbers
    return len(rows if groups is None else np.unique(groups[rows]))


def _random_folds(
    sample: Sample, rows: np.ndarray, n_folds: int, rng: np.random.Generator
) -> list[Split]:
    """Random folds with whole groups, and with the classes spread evenly."""
    strata = np.zeros(len(rows), int) if sample.classes is None else sample.numbers[rows]
    units = np.arange(len(rows)) if sample.group_numbers is None else sample.group_numbers[rows]
    units = np.unique(units, return_inverse=True)[1]
    n_units = units.max() + 1
    units = rng.permutation(n_units)[units]
    few_groups = n_folds <= n_units <= min(MOST_BALANCED_GROUPS, len(rows) - 1)
    if few_groups and np.bincount(strata).min() >= n_folds:
        tests = [test for _, test in StratifiedGroupKFold(n_folds).split(rows, strata, units)]
        if all(map(len, tests)):
            return [Split(np.delete(rows, test), rows[test]) for test in tests]
    stratum_of_unit = np.zeros(n_units, int)
    stratum_of_unit[units] = strata
    turn = np.argsort(np.argsort(stratum_of_unit, kind="stable"))
    folds = turn[units] % n_folds
    return [Split(rows[folds != k], rows[folds == k]) for k in range(n_folds)]
