"""The folds, fixed once, and the rows that are held out inside each of them."""

from dataclasses import replace
from math import ceil
from numbers import Integral
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.model_selection import StratifiedGroupKFold, check_cv

from gpuboruta.data.containers import Table
from gpuboruta.data.outcomes import Outcome
from gpuboruta.data.sources import ColumnSource
from gpuboruta.data.study import MIN_ROWS, Study
from gpuboruta.null.dependence import dependent_units
from gpuboruta.pruning.sample import Sample
from gpuboruta.stats.seeds import PruningStream, generator

# A number of folds, a splitter or a list of (train, test). scikit-learn has no type for these.
CV: TypeAlias = Any

DEFAULT_FOLDS = 5  # as in scikit-learn
INNER_FOLDS = 4  # A hold-out is then as large as a default test fold.
TARGET_HELD_ROWS = 400  # More inner folds are used until they hold out this many rows.
MAX_HELD_ROWS = 20_000  # More would cost time, and change no ranking.
MAX_BALANCED_GROUPS = 500  # Beyond this, chance balances the classes, and far sooner.


class Split(NamedTuple):
    """Positions among the rows of X."""

    train: np.ndarray
    test: np.ndarray

    @property
    def has_empty_side(self) -> bool:
        return len(self.train) == 0 or len(self.test) == 0


def whole(sample: Sample) -> Split:
    """Trains on every row, and tests on none."""
    return Split(sample.kept, sample.kept[:0])


def with_dependent_units(cv: CV, X: Table, sample: Sample) -> Sample:
    """Where we make the folds and have no groups, copies and a series' blocks act as groups."""
    if sample.groups is not None or not _is_fold_count(cv):
        return sample
    if len(sample.kept) < MIN_ROWS:
        return sample
    numbers = sample.numbers[sample.kept]
    values = numbers if sample.classes is None else pd.factorize(numbers)[0]
    study = Study(numbers, [Outcome(sample.task, values)], rows=sample.kept)
    units = dependent_units(X, study)
    if units is None or units.max() < int(cv or DEFAULT_FOLDS):
        return sample
    groups = np.zeros(len(sample.y), int)
    groups[sample.kept] = units
    return replace(sample, groups=groups)


def make_splits(cv: CV, X: Table, sample: Sample, seed: int) -> list[Split]:
    """The folds of a `cv` parameter, over the rows that are kept."""
    if _is_fold_count(cv):
        rng = generator(seed, PruningStream.FOLDS)
        return _random_folds(sample, sample.kept, _fold_count(cv, sample), rng)
    for_splitter = np.empty((X.shape[0], 0)) if isinstance(X, ColumnSource) else X
    splits = [
        Split(_kept_among(sample, train), _kept_among(sample, test))
        for train, test in check_cv(cv).split(for_splitter, sample.y, sample.groups)
    ]
    if not splits or any(split.has_empty_side for split in splits):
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
    # The rows between a fold's training and test rows; negative unless the test rows come last.
    gap = min((int(test.min() - train.max()) - 1 for train, test in folds), default=-1)
    if gap < 0:
        return [_random_holdouts(sample, split.train, seed) for split in splits]
    groups = sample.group_numbers
    if groups is not None and any(np.isin(groups[a], groups[b]).any() for a, b in folds):
        groups = None  # The folds follow the same subjects through time.
    return [[_latest_holdout(np.sort(split.train), gap, groups)] for split in splits]


def _is_fold_count(cv: CV) -> bool:
    return cv is None or isinstance(cv, Integral)


def _fold_count(cv: int | None, sample: Sample) -> int:
    """The number asked for; by default five, or as many as a few rows allow."""
    n_units = _count_units(sample, sample.kept)
    rows_per_fold = 2 if sample.classes is None else 1  # One row has no R2.
    possible = min(n_units, len(sample.kept) // rows_per_fold)
    n_folds = int(cv or np.clip(possible, 2, DEFAULT_FOLDS))
    if n_units < n_folds:
        unit = "sample" if sample.groups is None else "group"
        raise ValueError(
            f"{n_folds} folds cannot be made from {n_units} {unit}(s). Lower cv, or add more."
        )
    return n_folds


def _kept_among(sample: Sample, rows: ArrayLike) -> np.ndarray:
    """A splitter's positions or mask as positions, without the rows of weight 0."""
    index = np.asarray(rows)
    if not len(index):
        return sample.kept[:0]
    positions = np.arange(len(sample.y))[index]
    return positions[np.isin(positions, sample.kept)]


def _latest_holdout(rows: np.ndarray, gap: int, groups: np.ndarray | None) -> Split:
    """Holds out the last of the ascending `rows`, and trains on neither their groups nor a gap."""
    n_test = min(ceil(len(rows) / INNER_FOLDS), MAX_HELD_ROWS)
    test = rows[-n_test:]
    train = rows[rows < test[0] - gap]
    if groups is not None:
        train = train[~np.isin(groups[train], groups[test])]
    return Split(train, test)


def _random_holdouts(sample: Sample, rows: np.ndarray, seed: int) -> list[Split]:
    """The first few of some random folds of `rows`."""
    n_folds = max(INNER_FOLDS, len(rows) // MAX_HELD_ROWS)
    n_folds = max(2, min(n_folds, _count_units(sample, rows)))
    n_used = ceil(TARGET_HELD_ROWS * n_folds / len(rows))
    return _random_folds(sample, rows, n_folds, generator(seed, PruningStream.HOLDOUTS))[:n_used]


def _count_units(sample: Sample, rows: np.ndarray) -> int:
    return len(np.unique(sample.units_at(rows)))


def _random_folds(
    sample: Sample, rows: np.ndarray, n_folds: int, rng: np.random.Generator
) -> list[Split]:
    """Random folds with whole groups, and with the classes spread evenly."""
    strata = np.zeros(len(rows), int) if sample.classes is None else sample.numbers[rows]
    _, units = np.unique(sample.units_at(rows), return_inverse=True)
    n_units = units.max() + 1
    units = rng.permutation(n_units)[units]
    has_few_groups = n_folds <= n_units <= min(MAX_BALANCED_GROUPS, len(rows) - 1)
    if has_few_groups and np.bincount(strata).min() >= n_folds:
        tests = [test for _, test in StratifiedGroupKFold(n_folds).split(rows, strata, units)]
        if all(len(test) for test in tests):
            return [Split(np.delete(rows, test), rows[test]) for test in tests]
    # Sort the units by class, and deal them out to the folds in turn.
    stratum_of_unit = np.zeros(n_units, int)
    stratum_of_unit[units] = strata
    place_of_unit = np.argsort(np.argsort(stratum_of_unit, kind="stable"))
    folds = place_of_unit[units] % n_folds
    return [Split(rows[folds != k], rows[folds == k]) for k in range(n_folds)]
