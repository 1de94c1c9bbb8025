"""Dependent rows: what is found, what is said, and that the independent lose nothing."""

import json
import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.signal import lfilter
from sklearn.base import BaseEstimator
from sklearn.ensemble import ExtraTreesRegressor

from benchmarks import dependent, designs, kinds
from gpuboruta import (
    DependenceWarning,
    EmptySelectionWarning,
    GPUBoruta,
    GreedyBorutaPy,
    RecursiveEliminationCV,
    selection_stability,
)
from gpuboruta.cli import main
from gpuboruta.null import covariates


def fit(X, y, *, params=None, **design):
    return GPUBoruta(random_state=0, **params or {}).fit(X, y, **design)


def made(make):
    return make(np.random.default_rng(0))[:2]


@pytest.mark.parametrize(
    ("make", "found"),
    [
        (dependent.slow_series, {"order"}),
        (dependent.upsampled_class, {"copies"}),
        (dependent.bootstrapped_with_a_counter, {"copies"}),
        (dependent.siblings, {"kinship"}),
        (dependent.few_flags, set()),
        (kinds.linear, set()),
    ],
)
def test_what_was_found_is_recorded(make, found):
    assert fit(*made(make)).dependence_.keys() == found
    assert fit(*made(make), params={"dependence": "none"}).dependence_ == {}


def test_copies_count_once():
    X, y = made(kinds.linear)
    rows = np.r_[: len(y), np.random.default_rng(0).integers(50, size=700)]
    selector = fit(X[rows], y[rows])
    np.testing.assert_array_equal(selector.pvalues_, fit(X, y).pvalues_)
    assert "700 were copies" in selector.dependence_["copies"]


def test_rows_that_share_their_columns_but_not_y_are_no_copies():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 6))[rng.integers(40, size=800)]
    assert fit(X, rng.normal(X[:, 0]) > 2).dependence_ == {}


def test_rows_of_a_few_kinds_that_nearly_fix_y_are_no_copies():
    rng = np.random.default_rng(0)
    kind = rng.integers(40, size=3000)
    X = np.c_[np.eye(40), rng.normal(size=(40, 4))][kind]
    selector = fit(X, (kind < 8) ^ (rng.random(3000) < 0.01))
    assert (selector.dependence_, selector.support_[:8].all()) == ({}, True)


def test_an_empty_result_after_an_adjustment_names_the_way_back():
    X, y = made(dependent.upsampled_class)
    with pytest.warns(EmptySelectionWarning, match="copies or relatives.*dependence='none'"):
        fit(X[:, 3:], y)


def test_a_fast_wobble_in_common_is_no_evidence():
    series = lfilter([1], [1, 0.8], np.random.default_rng(0).normal(size=(500, 51)), axis=0)
    assert fit(series[:, 1:], series[:, 0]).n_features_ == 0


def test_copies_within_a_series_with_weights_and_covariates():
    X, y = made(dependent.slow_series)
    rng = np.random.default_rng(1)
    rows = np.sort(np.r_[: len(y), rng.integers(len(y), size=900)])
    design = {"sample_weight": rng.uniform(1, 2, len(y))[rows], "covariates": X[rows, -1]}
    selector = fit(X[rows], y[rows], **design)
    assert selector.dependence_.keys() == {"copies", "order"}
    assert selector.support_[:3].sum() >= 2
    assert selector.support_[3:].sum() <= 1


def test_a_trend_that_chance_could_explain_is_tentative_and_named():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(600, 20))).add_prefix("c")
    X["drift"] = rng.normal(0.1, size=600).cumsum()
    y = X.c0 + rng.normal(0.1, 0.5, 600).cumsum() / 5
    with pytest.warns(DependenceWarning, match=r"drift\. They are tentative.*dependence='none'"):
        selector = fit(X, y)
    assert selector.summary().set_index("feature").decision["drift"] == "tentative"
    assert selector.with_fdr(0.01).support_weak_[-1]
    assert selector.support_[0]


@pytest.mark.parametrize("classes", [False, True])
def test_independent_rows_lose_nothing_sorted_or_not(classes):
    found = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(400, 300))
        y = rng.normal(X[:, :20] @ np.linspace(0.15, 0.5, 20))
        order = np.argsort(y)
        X, y = X[order], y[order] > 0 if classes else y[order]
        fits = (fit(X, y, params={"dependence": mode}) for mode in ("auto", "none"))
        found.append([selector.support_[:20].sum() for selector in fits])
    checked, unchecked = np.sum(found, axis=0)
    assert checked >= 0.97 * unchecked


def test_the_published_algorithm_shuffles_freely():
    X, y = made(dependent.upsampled_class)
    assert GreedyBorutaPy(random_state=0).fit(X, y).support_[3:].sum() > 40


@pytest.mark.parametrize("make", [dependent.slow_series, dependent.upsampled_class])
def test_an_estimators_shadows_allow_for_the_dependence_too(make):
    params = {"estimator": ExtraTreesRegressor(max_depth=4, max_features=0.3), "n_estimators": 15}
    modes = ("auto", "none")
    checked, free = (fit(*made(make), params=params | {"dependence": mode}) for mode in modes)
    assert checked.dependence_
    assert checked.support_[3:].sum() <= min(4, free.support_[3:].sum() / 2)


def test_a_target_that_is_ancestry_names_the_option():
    rng = np.random.default_rng(0)
    population = np.arange(400) % 2
    calls = rng.binomial(2, rng.uniform(0.2, 0.8, (2, 1000))[population])
    with pytest.warns(DependenceWarning, match="little can be left.*dependence='none'"):
        assert fit(calls, population).n_features_ < 10
    assert fit(calls, population, params={"dependence": "none"}).n_features_ > 300


def test_expression_keeps_its_broad_signal():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=200)
    selector = fit(rng.normal(y[:, None] * (np.arange(1000) < 400), size=(200, 1000)), y)
    assert selector.dependence_ == {}
    assert selector.support_[:400].mean() > 0.95


def test_kinship_combines_with_covariates_survival_and_missing_calls():
    calls, trait = made(dependent.populations)
    rng = np.random.default_rng(1)
    calls = np.where(rng.random(calls.shape) < 0.02, np.nan, calls)
    y = np.rec.fromarrays([rng.random(len(trait)) < 0.9, np.exp(-trait)])
    selector = fit(calls, y, covariates=rng.normal(size=(len(y), 2)))
    assert "mixed model" in selector.dependence_["kinship"]
    assert selector.support_[:4].all()
    assert selector.support_[4:].sum() <= 3


@pytest.mark.parametrize(
    ("design", "advised", "not_advised"),
    [
        ({}, "groups.*covariates", None),
        ({"covariates": np.arange(300) % 2}, "groups", "covariates"),
    ],
)
def test_a_broad_signal_in_an_assay_names_what_is_left_to_try(design, advised, not_advised):
    rng = np.random.default_rng(0)
    subject = rng.integers(12, size=300)
    X = rng.normal(rng.normal(size=(12, 600))[subject], 0.3)
    with pytest.warns(DependenceWarning, match=f"large share.*one subject.*{advised}") as caught:
        fit(X, rng.normal(rng.normal(size=12)[subject], 0.3), **design)
    assert not_advised is None or not_advised not in str(caught[0].message)


def test_a_narrow_table_in_which_most_columns_matter_raises_no_warning():
    with warnings.catch_warnings(action="error"):
        assert fit(*made(kinds.many_true)).n_features_ >= 50


def test_a_few_real_columns_raise_no_warning():
    with warnings.catch_warnings(action="error"):
        fit(*made(kinds.linear))


def test_ten_components_cost_little_power_and_no_stability():
    found = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        components = rng.normal(size=(1500, 10))
        X = rng.binomial(2, 1 / (1 + np.exp(1 + components @ rng.normal(0, 0.15, (10, 2000)))))
        y = rng.normal(X[:, :30] @ np.linspace(0.1, 0.3, 30) + components[:, :3].sum(axis=1))
        basis = np.linalg.qr(np.c_[np.ones(1500), components])[0]
        both = np.c_[X, y] - basis @ (basis.T @ np.c_[X, y])
        exact = np.array([stats.pearsonr(x, both[:, -1]).pvalue for x in both[:, :-1].T])
        fits = [GPUBoruta(random_state=k).fit(X, y, covariates=components) for k in range(2)]
        assert all(selector.support_[exact < 1e-6].all() for selector in fits)
        found.append(
            [fits[0].support_[:30].sum(), (stats.false_discovery_control(exact) < 0.1)[:30].sum()]
        )
    ours, least_squares = np.sum(found, axis=0)
    assert ours >= 0.9 * least_squares


def test_a_covariates_levels_take_no_memory_and_further_terms_what_is_estimated():
    rng = np.random.default_rng(0)
    X, peaks = rng.normal(size=(20_000, 4)), {}
    for levels in ((100, 2), (5000, 2), (5000, 200)):
        given = pd.DataFrame(
            {k: rng.integers(n, size=len(X)).astype(str) for k, n in enumerate(levels)}
        )
        tracemalloc.start()
        fit(X, rng.normal(X[:, 0]), covariates=given)
        peaks[levels] = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peaks[5000, 2] < 1.5 * peaks[100, 2]
    assert peaks[5000, 200] - peaks[5000, 2] < 1.2 * covariates.BYTES_PER_TERM * len(X) * 200


def test_groups_with_an_estimator():
    X, y, n_true, design = designs.label_per_subject(np.random.default_rng(0))
    params = {"estimator": ExtraTreesRegressor(max_features=0.3), "n_estimators": 15}
    support = fit(X, y, params=params, **design).support_
    assert support[:n_true].all()
    assert support[n_true:].sum() <= 1


class Recorder(BaseEstimator):
    def fit(self, X, y, sample_weight):
        DRAWN.append(sample_weight > 0)

    def get_support(self):
        return np.ones(80, bool)


DRAWN = []


def test_subsamples_keep_copies_together_and_a_series_in_blocks():
    X, y = made(dependent.upsampled_class)
    DRAWN.clear()
    selection_stability(Recorder(), X, y, n_subsamples=3, random_state=0)
    assert all(not set(X[drawn, 0]) & set(X[~drawn, 0]) for drawn in DRAWN)
    selection_stability(Recorder(), *made(dependent.slow_series), n_subsamples=1, random_state=0)
    assert 0 < np.diff(DRAWN[-1]).sum() <= 10


def test_default_folds_do_not_reward_copies_or_neighbours():
    pruner = RecursiveEliminationCV(step=20, scoring="r2", task="regression", random_state=0)
    for make in (dependent.upsampled_class, dependent.random_walks):
        X, y = made(make)
        assert pruner.fit(X[:, 40:], y * 1.0).cv_results_["mean_test_score"].max() < 0.75


def test_the_command_says_what_it_found(tmp_path, capsys):
    X, y = made(dependent.upsampled_class)
    pd.DataFrame(X).add_prefix("c").assign(y=y * 1).to_csv(tmp_path / "rows.csv", index=False)
    records = {}
    for mode in ("auto", "none"):
        options = ["--dependence", mode, "--pairs", "all", "--out", str(tmp_path / mode)]
        assert main(["select", str(tmp_path / "rows.csv"), "--target", "y", *options]) == 0
        records[mode] = json.loads((tmp_path / mode / "run.json").read_text())
    sentence = records["auto"]["dependence"]["copies"]
    assert sentence in capsys.readouterr().err
    assert (tmp_path / "auto" / "report.html").read_text().count(sentence) >= 2  # notes, methods
    assert records["none"]["dependence"] == {}
    assert records["none"]["parameters"]["pairs"] == "all"
    assert "--dependence auto checks" in records["none"]["warnings"][0]
