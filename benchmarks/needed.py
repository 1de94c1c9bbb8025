"""Columns that a model needs, though they show little or nothing alone.

Each gives X, y and the number of leading true columns.
"""

import numpy as np
import pandas as pd
from scipy import signal


def baseline(rng):
    X = rng.normal(size=(1000, 62))
    change = X[:, 0].copy()
    X[:, 0] += 2 * X[:, 1]
    return X, rng.normal(change, 0.6), 2


def baseline_among_thousands(rng):
    X = rng.normal(size=(200, 6000))
    change = X[:, 0].copy()
    X[:, 0] += X[:, 1]
    return X, rng.normal(change, 0.7), 2


def chain_of_baselines(rng):
    """The baseline has an error of its own, which a third column measures."""
    X = rng.normal(size=(2000, 300))
    change = X[:, 0].copy()
    X[:, 0] += X[:, 1]
    X[:, 1] += X[:, 2]
    return X, rng.normal(change, 0.5), 3


def lags(rng):
    """y follows the last change of one series among twenty, each with five lags."""
    series = signal.lfilter([1], [1, -0.99], rng.normal(size=(1504, 20)), axis=0)
    X = np.hstack([series[4 - lag : 1504 - lag, [k]] for k in range(20) for lag in range(5)])
    # Its older lags are left out, as they could stand in for the baseline.
    return np.delete(X, [2, 3, 4], axis=1), rng.normal(X[:, 0] - X[:, 1], 2), 2


def near_copies(rng):
    X = rng.lognormal(size=(400, 5000))
    X[:, 1:100:2] = X[:, 0:100:2] + 0.02 * rng.normal(size=(400, 50))
    return X, rng.normal(25 * (X[:, 1] - X[:, 0])), 2


def size_of_a_gap(rng):
    X = rng.normal(size=(1000, 300))
    X[:, 1] = X[:, 0] + 0.05 * X[:, 1]
    return X, rng.normal(15 * abs(X[:, 1] - X[:, 0])), 2


def band_times_band(rng):
    X = rng.random((4000, 1500))
    inside = np.where(abs(X[:, 1] - 0.5) < 0.25, 1, -1)
    return X, rng.normal(X[:, 0] + 0.5 * inside * np.cos(2 * np.pi * X[:, 0])), 2


def partner_of_the_weakest(rng):
    X = rng.normal(size=(4000, 2000))
    return X, rng.normal(X[:, 1:21] @ np.linspace(1, 0.2, 20) + 0.3 * X[:, 0] * X[:, 20]), 21


def triple_among_thousands(rng):
    X = rng.normal(size=(1500, 3000))
    return X, rng.normal(X[:, 0] + X[:, 1] + 0.6 * X[:, :3].prod(axis=1)), 3


def checkerboard(rng):
    X = rng.random((8000, 12))
    return X, rng.normal((np.floor(3 * X[:, 0]) - 1) ** 2 * 2 - 4 / 3) * np.sign(X[:, 1] - 0.5), 2


def slope_of_each_store(rng):
    X = pd.DataFrame(rng.normal(size=(6000, 40))).add_prefix("c")
    store = rng.integers(12, size=6000)
    slopes = rng.permutation(np.linspace(-0.6, 0.6, 12))
    y = rng.normal(0.5 * rng.normal(size=12)[store] + slopes[store] * X.c1)
    return X.assign(c0=store.astype(str)), y, 2


def numbered_shops(rng):
    X = rng.normal(size=(12_000, 30))
    X[:, :6] = 1000 + rng.integers(400, size=(12_000, 6))
    return X, rng.normal(0.2 * rng.normal(size=1400)[X[:, 0].astype(int)]), 1


def category_beside_dominant(rng):
    X, town = (
        pd.DataFrame(rng.normal(size=(3000, 30))).add_prefix("c"),
        rng.integers(150, size=3000),
    )
    y = rng.normal(8 * X.c1 + 0.4 * rng.normal(size=150)[town])
    return X.assign(c0=town.astype(str)), y, 2


def marked_amounts(rng):
    X = rng.lognormal(4, 1, (20_000, 20)).round(2)
    is_marked = rng.random(20_000) < 0.01
    X[is_marked, 0] = rng.choice([19.99, 49.99, 99.99], is_marked.sum())
    return X, rng.random(20_000) < np.where(is_marked, 0.4, 0.05), 1


def spread_alone(rng):
    X = rng.normal(size=(1000, 1000))
    return X, rng.normal(3 * X[:, 0], np.exp(0.35 * X[:, 1])), 2


def size_of_claims(rng):
    X = rng.normal(size=(8000, 80))
    has_claim = rng.logistic(0.5 * X[:, 0]) > 2.8
    return X, has_claim * rng.lognormal(7 + 0.4 * X[:, 1]), 2


def one_class_among_hundreds(rng):
    X, y = rng.normal(size=(9000, 60)), rng.integers(300, size=9000)
    X[:, :4] += 1.4 * (y[:, None] == rng.choice(300, 4, replace=False))
    return X, y, 4


def class_numbers_with_gaps(rng):
    X, y = rng.normal(size=(3000, 40)), rng.integers(25, size=3000)
    X[:, :6] += 0.25 * rng.normal(size=(25, 6))[y]
    return X, 10 + 3 * y, 6


def counts_that_look_like_classes(rng):
    X = rng.normal(size=(1500, 200))
    score = rng.normal(0.15 * X[:, :4].sum(axis=1))
    return X, np.searchsorted(np.quantile(score, np.arange(1, 40) / 40), score), 4


def several_targets(rng):
    X = rng.normal(size=(800, 300))
    targets = {f"label {k}": rng.logistic(X[:, k]) > 0.5 for k in range(3)}
    change = X[:, 3].copy()
    X[:, 3] += X[:, 4]
    return X, pd.DataFrame(targets).assign(amount=rng.normal(change), other=rng.random(800)), 5


NEEDED = [value for name, value in list(globals().items()) if callable(value) and name[0] != "_"]
