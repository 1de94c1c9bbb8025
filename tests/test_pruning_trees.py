"""Where the default trees stop, and what that is worth on tables with engineered columns."""

import numpy as np
import pytest

from benchmarks import engineered
from benchmarks.pruning import behind_gpuboruta
from gpuboruta import RecursiveEliminationCV
from gpuboruta.backend import boosting
from gpuboruta.selectors.pruning_trees import BinnedTreesClassifier
from tests.test_pruning import linear, quick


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
    trees = BinnedTreesClassifier(random_state=0).fit(X[:600], y[:600])
    assert trees.min_gain_ <= 3
    assert trees.score(X[600:], y[600:]) > 0.9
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
    threads, untrained = [], boosting.untrained
    monkeypatch.setattr(boosting, "CELLS_A_THREAD", 2000)
    monkeypatch.setattr(boosting, "untrained", lambda *a: threads.append(a[-1]) or untrained(*a))
    one, many = (quick(RecursiveEliminationCV, cv=2, step=3, n_jobs=n).fit(X, y) for n in (1, 4))
    assert set(threads) == {1, 2}
    np.testing.assert_equal(one.cv_results_, many.cv_results_)
    np.testing.assert_array_equal(one.predict(X), many.predict(X))


def test_engineered_columns_are_pruned_at_no_cost(data_folder):
    outcome = behind_gpuboruta(*engineered.telco(), seed=0, n_folds=1)
    assert 5 <= outcome["kept"][0] <= 45
    assert outcome["kept_columns"] > outcome["all_columns"] - 0.003
