"""Small problems that differ in kind. Each gives X, y and the number of leading true columns."""

import numpy as np


def _normal(rng, n=500, p=200):
    return rng.normal(size=(n, p))


def linear(rng):
    X = _normal(rng)
    return X, rng.normal(0.3 * X[:, :5].sum(axis=1)), 5


def skewed_target(rng):
    X = _normal(rng)
    return X, np.exp(3 * rng.normal(0.5 * X[:, :4].sum(axis=1))), 4


def outliers(rng):
    X = _normal(rng)
    y = X[:, :4].sum(axis=1) + rng.standard_cauchy(500)
    y[:5] = 1e9
    return X, y, 4


def rare_class(rng):
    X, y = _normal(rng, 3000, 100), np.arange(3000) < 40
    X[y, :4] += 1
    return X, y, 4


def rare_values(rng):
    X = (rng.random((3000, 200)) < 0.005).astype(float)
    return X, rng.normal(2.5 * X[:, :3].sum(axis=1)), 3


def rare_middle_value(rng):
    X = rng.choice(5, (3000, 60), p=[0.3, 0.005, 0.2, 0.2, 0.295])
    return X, rng.normal(3.0 * (X[:, :2] == 1).sum(axis=1)), 2


def tail_effect(rng):
    X = _normal(rng, 3000, 100)
    return X, rng.normal(1.5 * (X[:, 0] > 2.3) - 1.5 * (X[:, 1] < -2.3)), 2


def non_monotone(rng):
    X = _normal(rng, 1000)
    return X, rng.normal(0.3 * X[:, 0] ** 2 + 0.6 * np.cos(3 * X[:, 1]) + (abs(X[:, 2]) < 0.3)), 3


def weak_beside_dominant(rng):
    X = _normal(rng)
    return X, rng.normal(X[:, :4] @ [10, 1, 1, 1]), 4


def pure_interaction(rng):
    X = _normal(rng, 1000, 40)
    return X, (X[:, 0] * X[:, 1] > 0) ^ (rng.random(1000) < 0.1), 2


def pure_interaction_among_hundreds(rng):
    X = _normal(rng, 600, 400)
    return X, rng.normal(X[:, 0] * X[:, 1]), 2


def three_way_interaction(rng):
    X = rng.integers(2, size=(1000, 10))
    return X, X[:, :3].sum(axis=1) % 2, 3


def modifier(rng):
    X = _normal(rng, 600, 2000)
    return X, rng.normal(X[:, 0] * (1 + X[:, 1])), 2


def one_in_twenty_thousand(rng):
    X = _normal(rng, 150, 20_000)
    return X, rng.normal(0.8 * X[:, 0]), 1


def many_classes(rng):
    X, y = _normal(rng, 1000, 100), rng.integers(20, size=1000)
    X[:, :5] += 1.5 * (y[:, None] == np.arange(5))
    X[:, 5:8] += rng.normal(0, 0.4, (20, 3))[y]
    return X, y, 8


def copies(rng):
    X = _normal(rng, 300, 50)
    X[:, :5] = X[:, :1]
    return X, rng.normal(X[:, 0]) > 0, 5


def many_true(rng):
    X = _normal(rng, 4000, 100)
    return X, rng.normal(X[:, :50].sum(axis=1)), 50


def one_column(rng):
    X = _normal(rng, 100, 1)
    return X, rng.normal(X[:, 0]) > 0, 1


def two_columns(rng):
    X = _normal(rng, 100, 2)
    return X, rng.normal(X[:, 0]), 1


KINDS = [value for name, value in list(globals().items()) if callable(value) and name[0] != "_"]


def wide_noise(rng):
    return _normal(rng, 200, 2000), rng.integers(2, size=200), 0


def narrow_noise(rng):
    return _normal(rng, 300, 60), rng.normal(size=300), 0


def three_noise_columns(rng):
    return _normal(rng, 100, 3), rng.integers(3, size=100), 0


NOISE = [wide_noise, narrow_noise, three_noise_columns]
