"""Rows that depend on each other with no word of it in the call, and rows that only seem to.

Each gives X, y, the number of leading true columns, and the arguments of `fit`.
"""

import numpy as np
import pandas as pd
from scipy.signal import lfilter


def _slow(rng, memory, shape):
    series = lfilter([1], [1, -memory], rng.normal(size=shape), axis=0)
    return series / series.std(axis=0)


def slow_series(rng):
    X = _slow(rng, 0.9, (800, 80))
    return X, 0.6 * X[:, :3].sum(axis=1) + 2 * _slow(rng, 0.97, 800), 3, {}


def random_walks(rng):
    X = _slow(rng, 1, (800, 80))
    X[:, :3] += 0.3 * rng.normal(size=(800, 3))
    return X, X[:, :3].sum(axis=1) + 2 * _slow(rng, 1, 800), 3, {}


def unrelated_trends(rng):
    walks = (rng.normal(size=(300, 51)) + rng.normal(0, 0.3, 51)).cumsum(axis=0)
    X = np.c_[rng.normal(size=(300, 3)), walks[:, 1:]]
    trend = walks[:, 0] + 0.3 * np.arange(300)
    return X, X[:, :3].sum(axis=1) + 2 * trend / trend.std(), 3, {}


def weekly_values_on_daily_rows(rng):
    weekly = rng.normal(size=(143, 40))[np.arange(1000) // 7]
    X = np.c_[rng.normal(size=(1000, 4)), weekly]
    return X, 0.4 * X[:, :4].sum(axis=1) + 2 * _slow(rng, 0.97, 1000), 4, {}


def before_and_after(rng):
    """Only its dates tell it from a table that is sorted by class."""
    X, y = _slow(rng, 0.6, (1000, 100)), np.arange(1000) > 500
    X[:, :4] += y[:, None]
    X[:, 50:] = _slow(rng, 0.98, (1000, 50))
    days = pd.DataFrame(X).add_prefix("c")
    days.insert(0, "day", pd.date_range("2020-01-01", periods=1000))
    return days, y, 5, {}


def hours_and_weekdays(rng):
    """The working day matters mostly by changing the course of the hours."""
    hour, is_working = np.arange(4000) % 24, np.arange(4000) // 24 % 7 < 5
    course = np.where(is_working, np.cos(hour * np.pi / 6), 0) - np.cos(hour * np.pi / 12)
    X = np.column_stack([hour, is_working, _slow(rng, 0.99, (4000, 40))])
    return X, rng.normal(course + _slow(rng, 0.995, 4000), 0.5), 2, {}


def upsampled_class(rng):
    X, y = rng.normal(size=(500, 80)), np.arange(500) < 40
    X[y, :3] += 1.2
    rows = rng.permutation(np.r_[:500, rng.integers(40, size=420)])
    return X[rows], y[rows], 3, {}


def upsampled_flags_with_an_id(rng):
    X, y = rng.integers(2, size=(500, 24)), np.arange(500) < 40
    X[y, :3] = rng.random((40, 3)) < 0.95
    rows = rng.permutation(np.r_[:500, rng.integers(40, size=420)])
    return np.c_[X[rows], rng.permutation(5000)[:920]], y[rows], 3, {}


def bootstrapped_with_a_counter(rng):
    X = rng.normal(size=(300, 60))
    y = rng.normal(0.5 * X[:, :3].sum(axis=1))
    rows = rng.integers(300, size=1500)
    return np.column_stack([X[rows], np.arange(1500)]), y[rows], 3, {}


def _trait(rng, calls, background):
    return rng.normal(0.5 * calls[:, :4].sum(axis=1) + background)


def populations(rng):
    """Three populations with their own allele frequencies, and their own mean of the trait."""
    population = rng.integers(3, size=900)
    frequencies = np.clip(rng.uniform(0.2, 0.8, 3000) + rng.normal(0, 0.08, (3, 3000)), 0.02, 0.98)
    calls = rng.binomial(2, frequencies[population]).astype(np.int8)
    return calls, _trait(rng, calls, population), 4, {}


def siblings(rng):
    family = np.repeat(np.arange(90), 10)
    parents = rng.binomial(2, rng.uniform(0.2, 0.8, 3000), (2, 90, 3000))
    calls = rng.binomial(1, parents[:, family] / 2).sum(axis=0).astype(np.int8)
    return calls, _trait(rng, calls, rng.normal(size=90)[family]), 4, {}


def donors_with_cell_types_and_ages(rng):
    donor = np.repeat(np.arange(20), rng.integers(30, 90, 20))
    kind = np.concatenate([rng.choice(4, n, p=rng.dirichlet([5] * 4)) for n in np.bincount(donor)])
    X = rng.normal(0.6 * rng.normal(size=(4, 300))[kind] + 0.2 * rng.normal(size=(20, 300))[donor])
    X[:, :8] += 1.2 * (donor < 10)[:, None]
    covariates = pd.DataFrame({"type": kind.astype(str), "age": rng.uniform(20, 80, 20)[donor]})
    return X, donor < 10, 8, {"groups": donor, "covariates": covariates}


def sorted_by_y(rng):
    X = pd.DataFrame(rng.normal(size=(1500, 60))).add_prefix("c")
    town = rng.integers(40, size=1500)
    y = rng.normal(0.25 * X.c1 + 0.25 * X.c2 + X.c3 * X.c4 + 0.4 * rng.normal(size=40)[town])
    order = np.argsort(y)
    return X.assign(c0=town.astype(str)).iloc[order], y[order], 5, {}


def sorted_by_a_column(rng):
    X = rng.normal(size=(500, 40))
    X[:, 1:8] += X[:, :1]
    order = np.argsort(X[:, 0])
    return X[order], rng.normal(X[order, 0]) > 0, 8, {}


def sorted_by_three_columns(rng):
    """As a spreadsheet sorts: by a flag, then a category, then a number."""
    X = pd.DataFrame(rng.normal(size=(900, 40))).add_prefix("c")
    flag, kind = rng.integers(2, size=900), rng.integers(3, size=900)
    y = rng.normal(flag + (kind == 1) + 0.4 * X.c2 + 0.4 * X.c3) > 1
    X = X.assign(c0=flag, c1=kind.astype(str)).sort_values(["c0", "c1", "c2"])
    return X, y[X.index], 4, {}


def three_point_survey(rng):
    """Wide, and all 0, 1 and 2, but no genotypes."""
    attitude, X = rng.normal(size=600), rng.normal(size=(600, 560))
    X[:, :150] += 0.7 * attitude[:, None]
    return np.digitize(X, [-0.5, 0.5]), rng.normal(attitude), 150, {}


def few_flags(rng):
    """Thousands of rows are equal, and each is an observation of its own."""
    X = rng.integers(2, size=(6000, 8))
    return X, rng.logistic(0.3 * X[:, :3].sum(axis=1) - 0.5) > 0, 3, {}


FOOL_FREE_SHUFFLES = [
    slow_series,
    random_walks,
    unrelated_trends,
    weekly_values_on_daily_rows,
    upsampled_flags_with_an_id,
    before_and_after,
    hours_and_weekdays,
    upsampled_class,
    bootstrapped_with_a_counter,
    populations,
    siblings,
]
DEPENDENT = [*FOOL_FREE_SHUFFLES, donors_with_cell_types_and_ages, few_flags]
DEPENDENT += [sorted_by_y, sorted_by_a_column, sorted_by_three_columns, three_point_survey]
