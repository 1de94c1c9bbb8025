"""Sorting loses nothing, and series stay guarded."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from gpuboruta import GPUBoruta
from gpuboruta.cli.demo import load_demo


def fit(X, y, seed=0, **params):
    return GPUBoruta(random_state=seed, **params).fit(X, y)


def slow(rng, shape, memory=0.9):
    return lfilter([1], [1, -memory], rng.normal(size=(shape[0] + 100, *shape[1:])), axis=0)[100:]


def sales(rng):
    X = pd.DataFrame(rng.normal(size=(900, 12))).add_prefix("noise")
    city, year, size = rng.integers(30, size=900), rng.integers(8, size=900), rng.normal(size=900)
    y = rng.normal(rng.normal(size=30)[city] + 0.3 * year + size)
    true = {"city": [f"city {k}" for k in city], "year": 2000 + year, "size": size}
    return pd.concat([pd.DataFrame(true | {"rooms": rng.normal(size)}), X], axis=1), y


@pytest.mark.parametrize(
    "keys", ["city", "year", "size", "city year", "year city size", "y", "score"]
)
def test_sorting_by_keys_loses_nothing(keys):
    for rng in map(np.random.default_rng, range(3)):
        X, y = sales(rng)
        order = X.assign(y=y, score=rng.normal(y)).sort_values(keys.split()).index
        support = fit(X.loc[order], y[order]).support_
        assert support[:4].all()
        assert support[4:].sum() <= 2


def test_a_column_that_follows_nested_keys_is_kept():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"sex": rng.integers(2, size=800), "grade": rng.integers(3, size=800)})
    X = X.assign(fare=rng.normal(2 * X.grade), noise=rng.normal(size=800))
    y = rng.normal(X.sex + X.grade) > 1.5
    order = X.sort_values(["sex", "grade"]).index
    assert fit(X.loc[order], y[order]).support_[:3].all()


def test_sorting_by_survival_time_loses_nothing():
    X, risk = sales(np.random.default_rng(0))
    order = np.argsort(-risk)
    y = np.rec.fromarrays([np.arange(900) % 5 > 0, np.exp(-risk[order])])
    assert fit(X.iloc[order], y).support_[:4].all()


def classes_that_drift(rng):
    y = np.arange(300) >= 150
    X = slow(rng, (300, 40))
    X[:, :5] += 2 * y[:, None]
    return pd.DataFrame(X).add_prefix("c"), y


def test_classes_in_runs_keep_their_drifting_columns_and_say_so():
    X, y = classes_that_drift(np.random.default_rng(0))
    selector = fit(X, y)
    np.testing.assert_array_equal(selector.support_, fit(X, y, dependence="none").support_)
    assert selector.dependence_.keys() == {"sorting"}
    assert "dependence='series'" in selector.notes_[0]


@pytest.mark.parametrize(
    "evidence", ["option", "dates", "dates as text", "dates backwards", "dates as digits", "index"]
)
def test_the_users_word_or_dates_in_order_make_it_a_series(evidence):
    X, y = classes_that_drift(np.random.default_rng(0))
    days = pd.date_range("2020-01-01", periods=len(X))
    if evidence == "index":
        X.index = days
    elif evidence != "option":
        kinds = {
            "dates as digits": days.strftime("%Y%m%d").astype(int),
            "dates": days,
            "dates as text": days.strftime("%Y-%m-%d"),
        }
        X["day"] = kinds.get(evidence, days[::-1])
    selector = fit(X, y, dependence="series" if evidence == "option" else "auto")
    assert "order" in selector.dependence_
    assert (
        selector.support_[5:40].sum()
        <= 1
        < fit(X.to_numpy()[:, :40].astype(float), y).support_[5:].sum()
    )


def test_a_date_counts_wherever_it_stands_in_a_wide_table():
    X = pd.DataFrame(slow(np.random.default_rng(0), (300, 400), 1)).add_prefix("c")
    X["day"] = pd.date_range("2020-01-01", periods=300)
    assert fit(X, np.arange(300) >= 150).support_[:400].sum() <= 4


def test_a_numbered_city_in_blocks_is_a_key():
    for rng in map(np.random.default_rng, range(4)):
        city = np.repeat(rng.permutation(25), 30)
        X = np.c_[city, rng.normal(size=(750, 10))]
        assert fit(X, rng.normal(rng.normal(size=25)[city])).support_[0]


@pytest.mark.parametrize("n_rows", [25, 300])
def test_series_that_all_rise_are_not_taken_for_keys(n_rows):
    counts = []
    for seed in range(5):
        series = np.random.default_rng(seed).normal(0.5, size=(n_rows, 201)).cumsum(axis=0)
        counts.append(fit(series[:, 1:], series[:, 0], seed).n_features_)
    assert np.median(counts) <= 2


def test_slow_flags_are_guarded_in_a_declared_series():
    rng = np.random.default_rng(0)
    flags, y = slow(rng, (600, 40), 0.98) > 0, slow(rng, (600,), 0.98)
    assert fit(flags, y, dependence="series").n_features_ <= 1


@pytest.mark.parametrize("n_years", [25, 40])
def test_short_series_confirm_next_to_nothing(n_years):
    counts = []
    for seed in range(10):
        series = slow(np.random.default_rng(100 + seed), (n_years, 301))
        counts.append(fit(series[:, 1:], series[:, 0], seed).n_features_)
    assert np.mean(counts) <= 1


def test_the_demo_is_no_series():
    with warnings.catch_warnings(action="error"):
        assert "order" not in fit(*load_demo()).dependence_
