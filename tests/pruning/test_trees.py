"""Where the default trees stop, and what that is worth on tables with engineered columns."""

import warnings

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from benchmarks import engineered
from benchmarks.pruning import behind_gpuboruta
from gpuboruta import RecursiveEliminationCV
from gpuboruta.backend import boosting
from gpuboruta.pruning.missed_pair import _outstanding_pair
from gpuboruta.selectors.pruning_trees import BinnedTreesClassifier
from tests.pruning.test_choices import BOTH, linear, quick


def weak_signal(n=2000, p=10):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, p))
    return X, rng.logistic(X[:, 0] + X[:, 1] / 2) > 0


def test_on_noisy_data_the_trees_stop_before_they_overfit():
    X, y = weak_signal()
    results = quick(RecursiveEliminationCV, cv=2, step=8).fit(X, y).cv_results_
    assert (results["mean_train_score"] - results["mean_test_score"]).max() < 0.1
    assert results["mean_test_score"].min() > -0.64


def test_the_trees_go_on_where_columns_matter_only_together():
    X = np.random.default_rng(0).normal(size=(1200, 6))
    y = X[:, 0] * X[:, 1] > 0
    trees = BinnedTreesClassifier(random_state=0).fit(X[:500], y[:500])  # too few for a pair search
    assert trees.min_gain_ <= 3
    assert trees.score(X[500:], y[500:]) > 0.9
    with pytest.raises(ValueError, match="min_gain must"):
        trees.set_params(min_gain=-1).fit(X, y)


def test_weights_that_balance_a_rare_class_do_not_make_the_trees_overfit():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(8000, 4))
    y = rng.logistic(X[:, :3].sum(axis=1)) > 5.5
    selector = quick(RecursiveEliminationCV).fit(X, y, np.where(y, 1 / y.mean(), 1))
    assert selector.support_[:3].all()


def test_the_test_rows_have_no_say_in_a_folds_trees():
    X, y = weak_signal(600, 3)
    cv = [(np.arange(300), np.arange(300, 600))]
    clean = np.r_[y[:300], X[300:, 2] > 0]
    results = [quick(RecursiveEliminationCV, cv=cv).fit(X, one).cv_results_ for one in (y, clean)]
    np.testing.assert_array_equal(*(one["split0_train_score"] for one in results))


def test_threads_beyond_the_folds_go_to_the_trees_and_change_nothing(monkeypatch, few_trees):
    X, y = linear(1500, 4)
    threads, new_booster = [], boosting.new_booster
    monkeypatch.setattr(boosting, "CELLS_PER_THREAD", 2000)
    monkeypatch.setattr(
        boosting, "new_booster", lambda *a: threads.append(a[-1]) or new_booster(*a)
    )
    one, many = (quick(RecursiveEliminationCV, cv=2, step=3, n_jobs=n).fit(X, y) for n in (1, 4))
    assert set(threads) == {1, 2}
    np.testing.assert_equal(one.cv_results_, many.cv_results_)
    np.testing.assert_array_equal(one.predict(X), many.predict(X))


def test_engineered_columns_are_pruned_at_no_cost(data_folder):
    outcome = behind_gpuboruta(*engineered.telco(), seed=0, n_folds=1)
    assert 5 <= outcome["kept"][0] <= 45
    assert outcome["kept_columns"] > outcome["all_columns"] - 0.003


@pytest.mark.parametrize("seed", range(3))
def test_a_heavy_tail_does_not_collapse_the_selection(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(4000, 20))
    n_claims = rng.poisson(np.exp(X[:, :8] @ np.linspace(0.6, 0.2, 8) - 2))
    selector = quick(RecursiveEliminationCV).fit(X, n_claims * rng.lognormal(7, 1.2, len(X)))
    assert selector.support_[:8].sum() >= 4


@pytest.mark.parametrize("kind", BOTH)
def test_coordinates_with_no_effect_alone_are_kept(kind):
    rng = np.random.default_rng(1)
    X = np.c_[rng.normal(size=3000), rng.uniform(0, 10, (3000, 2)), rng.normal(size=(3000, 19))]
    y = rng.normal(X[:, 0] + 2 * np.sin(2 * X[:, 1]) * np.sin(2 * X[:, 2]), 0.5)
    selector = quick(kind, cv=3).fit(X, y)
    assert selector.support_[:3].all()
    # Forward selection ranks each column alone, so some folds reach the pair late.
    assert selector.n_features_ <= 5 or kind is not RecursiveEliminationCV


@pytest.mark.parametrize(("width", "as_classes"), [(20, False), (20, True), (150, False)])
def test_a_product_of_waves_is_found_in_every_fold(width, as_classes):
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 20, (3000, width))
    y = rng.normal(np.sin(X[:, 0]) * np.sin(X[:, 1]), 0.2)
    selector = quick(RecursiveEliminationCV, step=0.5).fit(X, y > 0 if as_classes else y)
    assert selector.support_[:2].all()
    assert selector.n_features_ <= 3
    assert selector.cv_results_["std_test_score"].max() < 0.1


@pytest.mark.parametrize("kind", ["normal", "heavy tail", "rare class", "copied rows"])
def test_no_pair_is_found_in_noise(kind):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        bins, residuals = rng.integers(16, size=(30, 1000)), rng.normal(size=1000)
        if kind == "heavy tail":
            residuals = np.exp(2 * residuals) * (rng.random(1000) < 0.1)
        elif kind == "rare class":
            residuals = (residuals > 2) * 1.0
        elif kind == "copied rows":
            bins, residuals = np.tile(bins[:, :200], 5), np.tile(residuals[:200], 5)
        assert not len(_outstanding_pair(bins, residuals - residuals.mean()))


@pytest.mark.parametrize("estimator", [None, LogisticRegression()])
def test_nothing_is_pruned_where_no_size_beats_a_constant(estimator):
    X, y = weak_signal(300, 8)
    selector = quick(RecursiveEliminationCV, estimator)
    with pytest.warns(UserWarning, match="better than a constant"):
        assert selector.fit(X[:, 2:], y).n_features_ == 6
    with warnings.catch_warnings(action="error"):
        assert selector.fit(X, y).n_features_ < 8
