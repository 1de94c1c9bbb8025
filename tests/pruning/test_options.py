"""Forced columns, fit parameters, and the pruners inside scikit-learn's own tools."""

import numpy as np
import pandas as pd
import pytest
from sklearn import clone, config_context
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import load_iris
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from gpuboruta import ForwardSelectorCV, GPUBoruta, GreedyBorutaPy, RecursiveEliminationCV
from tests.pruning.test_choices import BOTH, METHODS, linear, quick


@pytest.mark.parametrize(("kind", "getter"), METHODS)
def test_forced_columns_are_in_every_model(kind, getter, few_trees):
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


def test_a_proxy_that_splits_as_well_as_a_forced_column_gets_none_of_its_gain():
    X, y = linear(600, 3)
    X = np.column_stack([X[:, 0] > 0, X[:, 1], X[:, 0] > 0])  # A tie goes to the first.
    selector = quick(RecursiveEliminationCV, always_keep=[2], cv=2).fit(X, y)
    assert selector.get_support(indices=True).tolist() == [1, 2]
    assert selector.set_n_features_to_select(3).estimator_.feature_importances_[0] < 0.01


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"always_keep": "a"}, "must be a list"),
        ({"always_keep": ["a"]}, "no column names"),
        ({"always_keep": [6]}, "positions below 6"),
        ({"mrmr_scheme": "ratio"}, "quotient"),
        ({"always_keep": [True]}, "no mask"),
        ({"always_keep": [0, 1], "max_features_to_select": 1}, "2 columns of always_keep"),
    ],
)
def test_a_wrong_option_is_named(params, message):
    with pytest.raises(ValueError, match=message):
        ForwardSelectorCV(**params).fit(*linear())


def test_summary_gives_each_feature_the_first_size_that_holds_it():
    X, y = linear(p=5)
    X = pd.DataFrame(X, columns=list("abcde"))
    selector = quick(ForwardSelectorCV, Ridge(), step=2, max_features_to_select=4).fit(X, y)
    table = selector.set_n_features_to_select(3).summary()
    assert table.feature.tolist()[:2] == ["a", "b"]
    assert table.index.tolist() == selector.feature_order_.tolist()
    assert table.selected.tolist() == [True, True, True, False, False]
    assert table["rank"].tolist() == [1, 1, 1, 2, 3]
    assert table.n_features.tolist() == [1, 3, 3, 4, pd.NA]
    expected = np.append(selector.cv_results_["mean_test_score"][[0, 1, 1, 2]], np.nan)
    np.testing.assert_array_equal(table.mean_test_score, expected)


@pytest.mark.parametrize("estimator", [None, LogisticRegression()])
def test_log_probabilities_and_a_score_that_is_still_accuracy(estimator, few_trees):
    X, y = linear(p=2)
    X, y = pd.DataFrame(X), y > 0  # with names that are not text
    selector = quick(RecursiveEliminationCV, estimator, cv=2).fit(X, y)
    np.testing.assert_allclose(np.exp(selector.predict_log_proba(X)), selector.predict_proba(X))
    assert selector.scoring_ == "neg_log_loss"
    assert selector.score(X, y) == np.mean(selector.predict(X) == y)
    assert not hasattr(RecursiveEliminationCV(task="regression"), "predict_log_proba")


@pytest.mark.parametrize(("redundancy", "last"), [("mean", 7), ("max", 6)])
def test_the_largest_redundancy_spots_a_copy_that_the_mean_dilutes(redundancy, last):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 8))
    X[:, 6] = rng.normal(X[:, 0], 1.5)
    selector = quick(ForwardSelectorCV, Ridge(), importance_getter="mrmr", step=9, cv=2)
    selector.set_params(mrmr_redundancy=redundancy, always_keep=range(6))
    assert selector.fit(X, X[:, :6].sum(axis=1) + 3 * X[:, 0]).feature_order_[-1] == last


@pytest.mark.parametrize(("scheme", "second"), [("difference", 1), ("quotient", 2)])
def test_the_quotient_prefers_a_weak_column_that_shares_nothing(scheme, second):
    X = np.random.default_rng(0).normal(size=(5000, 4))
    X[:, 1] += 0.5 * X[:, 0]
    y = X[:, 0] + X[:, 1] + X[:, 2]
    selector = quick(ForwardSelectorCV, Ridge(), importance_getter="mrmr", step=9, cv=2)
    selector.set_params(mrmr_scheme=scheme, always_keep=[0])
    assert selector.fit(X, y).feature_order_[[1, 3]].tolist() == [second, 3]


class Offset(LinearRegression):
    def fit(self, X, y, offset, note=None):
        self.note_ = note
        return super().fit(X, y - np.asarray(offset))


@pytest.mark.parametrize("container", [np.asarray, list, pd.Series])
def test_fit_parameters_with_a_value_for_each_row_are_cut_to_the_fold(container):
    X, y = linear(p=3)
    selector = quick(RecursiveEliminationCV, Offset(), n_jobs=1)
    selector.fit(X, y, offset=container(-3 * X[:, 0]), note=[1, 2])
    assert selector.feature_order_[0] == 1
    assert selector.estimator_.note_ == [1, 2]


def test_the_default_trees_refuse_fit_parameters():
    X, y = linear()
    with pytest.raises(TypeError, match=r"'covariates'.*always_keep"):
        RecursiveEliminationCV().fit(X, y, covariates=X)


def test_routing_brings_groups_to_the_splitter_and_requests_to_the_estimator(few_trees):
    X, y = linear(p=3)
    groups, offset = np.arange(len(y)) % 10, -3 * X[:, 0]
    direct = RecursiveEliminationCV(Offset(), cv=GroupKFold(), random_state=0)
    direct.fit(X, y, groups=groups, offset=offset)
    with config_context(enable_metadata_routing=True):
        routed = clone(direct).set_params(estimator=Offset().set_fit_request(offset="exposure"))
        make_pipeline("passthrough", routed).fit(X, y, groups=groups, exposure=offset)
        trees = make_pipeline(ForwardSelectorCV(cv=GroupKFold(2), step=2), Ridge())
        scores = cross_val_score(trees, X, y, cv=GroupKFold(2), params={"groups": groups})
    np.testing.assert_equal(routed.cv_results_, direct.cv_results_)
    assert scores.min() > 0.9


def test_routing_brings_weights_into_a_pipeline():
    X, y = linear(p=2)
    weights = 1.0 + (y > 0)
    with config_context(enable_metadata_routing=True):
        model = make_pipeline(Ridge().set_fit_request(sample_weight=True))
        model[-1].set_score_request(sample_weight=True)
        selector = quick(ForwardSelectorCV, model).fit(X, y, weights)
    np.testing.assert_allclose(selector.predict(X), Ridge().fit(X, y, weights).predict(X))


def mixed_frame():
    X, y = linear(p=3)
    X = pd.DataFrame(X[:, ::-1], columns=["noise", "b", "a"])
    X["town"] = np.resize(["new_york", "leeds", "york"], len(X))
    return X, y + 9 * (X.town == "york")


@pytest.mark.parametrize("kind", BOTH)
@pytest.mark.parametrize(
    ("numbers", "labels"),
    [
        (["a", "b", "noise"], ["town"]),
        ([0, 1, 2], [-1]),
        (slice("b", "a"), [False, False, False, True]),
        (make_column_selector(dtype_include="number"), slice(3, None)),
    ],
)
def test_a_column_transformer_follows_the_pruning(kind, numbers, labels):
    X, y = mixed_frame()
    encoder = make_column_transformer((StandardScaler(), numbers), (OneHotEncoder(), labels))
    selector = quick(kind, make_pipeline(encoder, Ridge()), cv=2, min_features_to_select=3)
    assert selector.fit(X, y).get_feature_names_out().tolist() == ["b", "a", "town"]
    assert selector.score(X, y) > 0.99
    assert encoder.transformers[0][2] is numbers


@pytest.mark.parametrize(
    ("first", "listed"), [([StandardScaler()], [0]), ([], ["absent"]), ([], ["noise"])]
)
def test_a_list_of_columns_that_cannot_follow_names_the_selector(first, listed):
    X, y = mixed_frame()
    model = make_pipeline(*first, make_column_transformer((StandardScaler(), listed)), Ridge())
    with pytest.raises(ValueError, match="make_column_selector"):
        ForwardSelectorCV(model).fit(X.iloc[:, :3], y)


def test_folds_that_were_not_stratified_name_the_task(few_trees):
    X, y = load_iris(return_X_y=True)
    model = make_pipeline(GPUBoruta(random_state=0), quick(RecursiveEliminationCV, cv=2, step=2))
    with pytest.raises(ValueError, match="task='classification'"):
        cross_val_score(model, X, y, cv=3, error_score="raise")
    model[-1].set_params(task="classification")
    assert cross_val_score(model, X, y, cv=3).mean() > 0.93


def test_whole_number_quantities_can_be_cross_validated():
    X, y = linear(p=2)
    selector = quick(RecursiveEliminationCV, cv=2)
    assert cross_val_score(selector, X, (100 * y).astype(int), cv=2).min() > 0.9


def test_routing_brings_groups_to_gpuboruta_and_not_to_a_selector_without_them(few_trees):
    X, y = linear(p=3)
    groups = np.arange(len(y)) % 20
    with config_context(enable_metadata_routing=True):
        steps = GreedyBorutaPy(random_state=0), GPUBoruta(random_state=0)
        model = make_pipeline(*steps, quick(RecursiveEliminationCV, cv=GroupKFold(2)))
        model.fit(X, y, groups=groups)
    direct = GPUBoruta(random_state=0).fit(model[0].transform(X), y, groups=groups)
    np.testing.assert_array_equal(model[1].pvalues_, direct.pvalues_)


def flag_among_noise():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(600, 4)), columns=list("abcd"))
    X.insert(0, "idle", rng.integers(3, size=600))
    X["flag"] = rng.integers(2, size=600)
    return X, rng.normal(X.flag * 2.0)


def lightgbm_trees():
    lightgbm = pytest.importorskip("lightgbm")
    return lightgbm.LGBMRegressor(n_estimators=20, n_jobs=1, verbose=-1)


@pytest.mark.parametrize("in_pipeline", [False, True])
def test_lightgbm_is_ranked_by_gain(in_pipeline):
    trees = lightgbm_trees()
    estimator = make_pipeline(StandardScaler(), trees) if in_pipeline else trees
    selector = quick(RecursiveEliminationCV, estimator, cv=2).fit(*flag_among_noise())
    assert selector.get_feature_names_out().tolist() == ["flag"]
    assert trees.importance_type == "split"


@pytest.mark.parametrize("listed", [["idle", "flag"], [0, 5]])
def test_categorical_feature_follows_the_pruning(listed):
    selector = quick(RecursiveEliminationCV, lightgbm_trees(), cv=2)
    selector.fit(*flag_among_noise(), categorical_feature=listed)
    columns = selector.estimator_.booster_.dump_model()["feature_infos"]
    assert list(columns) == ["flag"]
    assert columns["flag"]["values"]  # Only a category has any.


@pytest.mark.parametrize("listed", [["idle", "flag"], [0, 5], [True, *[False] * 4, True]])
def test_an_estimators_own_list_of_categories_follows_the_pruning(listed):
    trees = HistGradientBoostingRegressor(max_iter=5, categorical_features=listed)
    selector = quick(ForwardSelectorCV, trees, cv=2, step=5).fit(*flag_among_noise())
    assert selector.set_n_features_to_select(1).estimator_.is_categorical_.tolist() == [True]


@pytest.mark.parametrize("option", [{"mrmr_scheme": "quotient"}, {"mrmr_redundancy": "max"}])
def test_an_mrmr_option_without_mrmr_is_not_ignored_in_silence(option):
    with pytest.warns(UserWarning, match="no effect.*importance_getter='mrmr'"):
        quick(ForwardSelectorCV, Ridge(), **option).fit(*linear(p=2))
