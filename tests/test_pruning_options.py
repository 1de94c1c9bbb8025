"""Forced columns, fit parameters, and the pruners inside scikit-learn's own tools."""

import numpy as np
import pandas as pd
import pytest

from gpuboruta import ForwardSelectorCV, RecursiveEliminationCV
from tests.test_pruning import METHODS, linear, quick


@pytest.mark.parametrize(("kind", "getter"), METHODS)
def test_forced_columns_are_in_every_model(kind, getter):
    X, y = linear(p=5)
    X = pd.DataFrame(X, columns=list("abcde"))
    selector = quick(kind, importance_getter=getter, always_keep=["e", 0], cv=2).fit(X, y)
    assert sorted(selector.cv_results_["n_features"]) == [2, 3, 4, 5]
    assert selector.feature_order_[:3].tolist() == [0, 4, 1]
    assert selector.support_[[0, 1, 4]].all()
    smallest = selector.set_n_features_to_select(2)
    assert smallest.estimator_.feature_names_in_.tolist() == ["a", "e"]


@pytest.mark.parametrize(
    ("kind", "getter"), [(RecursiveEliminationCV, "auto"), (ForwardSelectorCV, "mrmr")]
)
def test_a_proxy_of_a_forced_column_is_passed_over(kind, getter):
    X, y = linear(600, 3)
    X[:, 2] = np.random.default_rng(1).normal(X[:, 0], 0.3)
    selector = quick(kind, importance_getter=getter, always_keep=[0], cv=2).fit(X, y)
    assert selector.feature_order_.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"always_keep": "a"}, "must be a list"),
        ({"always_keep": ["a"]}, "no column names"),
        ({"always_keep": [6]}, "positions below 6"),
        ({"always_keep": [True]}, "no mask"),
        ({"always_keep": [0, 1], "max_features_to_select": 1}, "2 columns of always_keep"),
    ],
)
def test_a_wrong_option_is_named(params, message):
    with pytest.raises(ValueError, match=message):
        ForwardSelectorCV(**params).fit(*linear())
