"""What the two selectors choose, and what they report."""

import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import KFold, TimeSeriesSplit, cross_validate
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from benchmarks import pruning as benchmark
from gpuboruta import ForwardSelectorCV, GPUBoruta, RecursiveEliminationCV
from gpuboruta.best_iteration_selection import select_best_by_one_standard_error
from gpuboruta.pruning.path import step_sizes

BOTH = [RecursiveEliminationCV, ForwardSelectorCV]
METHODS = [
    (RecursiveEliminationCV, "auto"),
    (RecursiveEliminationCV, "permutation"),
    (ForwardSelectorCV, "auto"),
    (ForwardSelectorCV, "mrmr"),
]


def linear(n=200, p=6, seed=0):
    """Columns 0 and 1 matter, and the larger effect is negative."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    return X, rng.normal(-3 * X[:, 0] + 2 * X[:, 1], 0.3)


def quick(kind, *args, **params):
    return kind(*args, **{"cv": 3, "n_jobs": 1, "random_state": 0} | params)


@pytest.mark.parametrize(("kind", "getter"), METHODS)
def test_pure_noise_scores_at_chance(kind, getter, few_trees):
    curves = []
    for seed in range(2):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(100, 200)), np.arange(100) % 2
        sizes = {"max_features_to_select": 30} if kind is ForwardSelectorCV else {}
        step = 0.8 if kind is RecursiveEliminationCV else 10
        selector = quick(kind, importance_getter=getter, step=step, scoring="accuracy", **sizes)
        curves.append(selector.fit(X, y).cv_results_["mean_test_score"])
    assert abs(np.mean(curves) - 0.5) < 0.06
    assert np.mean(curves, axis=0).max() < 0.6


@pytest.mark.parametrize("estimator", [None, Ridge()])
@pytest.mark.parametrize(("kind", "getter"), METHODS)
def test_the_model_uses_the_best_columns_in_order(kind, getter, estimator):
    X, y = linear(400, 5)
    selector = quick(kind, estimator, importance_getter=getter, cv=2)
    selector.set_params(best_iteration_selection_criteria=select_best_by_one_standard_error)
    selector.fit(X, y)
    assert selector.feature_order_[:2].tolist() == [0, 1]
    assert selector.get_support(indices=True).tolist() == [0, 1]
    assert selector.score(*linear(p=5, seed=1)) > 0.9
    refitted = clone(selector.estimator_).fit(X[:, :2], y)
    np.testing.assert_allclose(selector.predict(X), refitted.predict(X[:, :2]))


def test_a_model_kept_across_sizes_is_the_one_that_a_refit_gives():
    X, y = linear(60, 400)
    selector = quick(RecursiveEliminationCV, step=0.5).fit(X, y > 0)
    for size in selector.cv_results_["n_features"]:
        kept = selector.set_n_features_to_select(size).transform(X)
        refitted = clone(selector.estimator_).fit(kept, y > 0)
        np.testing.assert_array_equal(selector.predict_proba(X), refitted.predict_proba(kept))


@pytest.mark.parametrize(
    "scoring",
    [
        None,
        "roc_auc",
        "neg_log_loss",
        make_scorer(f1_score, pos_label="a"),
        lambda m, X, y: m.score(X, y),
    ],
)
def test_scores_are_those_of_scikit_learn(scoring, few_trees):
    X, y = linear(120, 3)
    y, cv = np.where(y > 0, "a", "b"), KFold(3)
    selector = quick(RecursiveEliminationCV, cv=cv, scoring=scoring, step=2).fit(X, y)
    trees, scoring = (
        clone(selector.estimator_).set_params(min_gain="auto"),
        scoring or "neg_log_loss",
    )
    theirs = cross_validate(trees, X, y, cv=cv, scoring=scoring, return_train_score=True)
    ours = {key: values[0] for key, values in selector.cv_results_.items()}
    assert len(ours) == 1 + 2 * (2 + 3)
    for part in ("train_score", "test_score"):
        np.testing.assert_allclose([ours[f"split{k}_{part}"] for k in range(3)], theirs[part])
        assert ours[f"mean_{part}"] == pytest.approx(theirs[part].mean())
        assert ours[f"std_{part}"] == pytest.approx(theirs[part].std())


@pytest.mark.parametrize("scoring", ["neg_mean_absolute_error", lambda m, X, y: m.score(X, y)])
def test_permutation_follows_the_scoring(scoring, few_trees):
    selector = quick(
        RecursiveEliminationCV, importance_getter="permutation", scoring=scoring, step=4
    )
    assert selector.fit(*linear()).feature_order_[:2].tolist() == [0, 1]


@pytest.mark.parametrize("seed", range(3))
def test_a_modest_flag_outranks_a_row_number_and_noise(seed):
    rng = np.random.default_rng(seed)
    flag = rng.integers(2, size=4000)
    X = np.column_stack([np.arange(4000), rng.normal(size=(4000, 2)), flag])
    y = rng.random(4000) < 0.44 + 0.12 * flag
    assert quick(RecursiveEliminationCV, cv=2, step=3).fit(X, y).feature_order_[0] == 3


def test_steps():
    assert step_sizes(10, 2, 3) == [10, 7, 4, 2]
    assert step_sizes(20, 1, 0.5) == [20, 10, 5, 3, 2, 1]
    assert step_sizes(1, 10, 0.5) == [1, 2, 3, 4, 6, 9, 10]
    assert len(step_sizes(20_000, 1, RecursiveEliminationCV().step)) < 50


@pytest.mark.parametrize(("most", "largest"), [("auto", 100), (None, 130), (7, 7), (999, 130)])
def test_forward_stops_at_its_largest_size(most, largest):
    selector = quick(ForwardSelectorCV, Ridge(), step=50, max_features_to_select=most)
    assert selector.fit(*linear(40, 130)).cv_results_["n_features"][-1] == largest


@pytest.mark.parametrize("kind", BOTH)
def test_changing_the_size_changes_everything_that_follows_from_it(kind):
    X, y = linear(p=7)
    selector = pickle.loads(pickle.dumps(quick(kind, Ridge(), step=2).fit(X, y)))
    selector.set_n_features_to_select(3)
    assert selector.n_features_ == 3
    assert selector.ranking_[selector.feature_order_].tolist() == [1, 1, 1, 2, 2, 3, 3]
    kept = X[:, selector.support_]
    np.testing.assert_allclose(selector.predict(X), Ridge().fit(kept, y).predict(kept))
    with pytest.raises(ValueError, match=r"scored, \[1, 3, 5, 7\]; got 2"):
        selector.set_n_features_to_select(2)


@pytest.mark.parametrize("kind", BOTH)
def test_ties_go_to_fewer_features_and_any_key_can_be_maximised(kind):
    selector = quick(kind, Ridge(), scoring=lambda *_: 1.0, min_features_to_select=2)
    assert selector.fit(*linear()).n_features_ == 2
    selector.set_params(best_iteration_selection_criteria="n_features")
    assert selector.fit(*linear()).n_features_ == 6


def test_mrmr_passes_over_copies_and_constants():
    X, y = linear(600)
    X[:, 2:4], X[:, 4] = X[:, :1], 0
    plain, mrmr = (
        quick(ForwardSelectorCV, Ridge(), importance_getter=getter).fit(X, y).feature_order_
        for getter in ("auto", "mrmr")
    )
    assert plain[:4].tolist() == [0, 2, 3, 1]
    assert mrmr[:2].tolist() == [0, 1]
    assert mrmr[-1] == 4


@pytest.mark.parametrize("kind", BOTH)
def test_callbacks_see_each_step(kind):
    seen = []

    def record(selector, importances):
        assert selector.cv_results_["n_features"][-1] == selector.support_.sum()
        seen.append((selector.n_features_, np.nanargmax(importances), len(importances)))

    selector = quick(kind, Ridge(), step=2, callbacks=[record]).fit(*linear())
    assert seen == [(size, 0, 6) for size in selector.cv_results_["n_features"]]


class Spy(LinearRegression):
    def fit(self, X, y):
        self.rows_ = X.index.to_numpy()
        return super().fit(X, y)


def rows_seen(groups=None, **params):
    """The rows that trained and that were held out, in each call of a getter and of a scorer."""
    X, y = linear(120)
    inner, outer = [], []

    def spy(calls, answer):
        return lambda model, X, y: calls.append((model.rows_, X.index.to_numpy())) or answer

    selector = RecursiveEliminationCV(
        Spy(), importance_getter=spy(inner, [1]), scoring=spy(outer, 1), random_state=0, **params
    )
    selector.fit(pd.DataFrame(X[:, :1]), y, groups=groups)
    return inner, outer[1::2]


def test_groups_stay_whole_in_folds_and_in_the_hold_out():
    groups = np.arange(120) % 15
    inner, outer = rows_seen(groups)
    assert len(outer) == 5
    assert not any(set(groups[train]) & set(groups[test]) for train, test in inner + outer)


def test_the_hold_out_lies_inside_the_training_fold_and_after_its_rows():
    inner, outer = rows_seen(cv=TimeSeriesSplit(3, gap=2))
    assert all(train.max() + 2 < held.min() for train, held in inner)
    for (train, held), (fold, _) in zip(inner[1:], outer, strict=True):
        assert {*train, *held} <= set(fold)


def test_groups_stop_a_subject_trait_from_scoring():
    rng = np.random.default_rng(0)
    groups = np.arange(400) // 10
    X, y = rng.normal(size=(40, 3))[groups], groups % 2
    X = rng.normal(X, 1e-3)  # Equal rows would be taken for copies.
    shuffled = rng.permutation(400)  # And these in their order for a series.
    X, y, groups = X[shuffled], y[shuffled], groups[shuffled]
    selector = quick(RecursiveEliminationCV, step=2, scoring="accuracy")
    assert selector.fit(X, y).cv_results_["mean_test_score"].max() > 0.9
    assert selector.fit(X, y, groups=groups).cv_results_["mean_test_score"].max() < 0.7


def test_a_forward_getter_sees_training_rows_only(few_trees):
    X, y = linear(60, 3)
    calls = []

    def getter(X, y, taken):
        calls.append((len(X), taken))
        return [1, np.nan, 2]

    selector = quick(ForwardSelectorCV, importance_getter=getter).fit(X, y)
    assert selector.feature_order_.tolist() == [2, 0, 1]
    assert calls == [(n, taken) for n in (60, 40, 40, 40) for taken in ([], [2], [2, 0])]


@pytest.mark.parametrize("estimator", [None, make_pipeline(StandardScaler(), LinearRegression())])
@pytest.mark.parametrize(("kind", "getter"), METHODS)
def test_weights_decide_which_rows_matter(kind, getter, estimator):
    X = linear(300, 2)[0]
    heavy = np.arange(300) < 100
    y, weights = np.where(heavy, X[:, 1], X[:, 0]), np.where(heavy, 1e-6, 1e-9)
    selector = quick(kind, estimator, importance_getter=getter).fit(X, y, weights)
    assert selector.feature_order_[0] == 1
    assert selector.cv_results_["mean_test_score"].max() > 0.9


def test_a_weight_of_zero_leaves_a_row_out(few_trees):
    X, y = linear(p=3)
    kept = np.arange(200) % 4 > 0
    weighted = quick(RecursiveEliminationCV).fit(X, np.where(kept, y, 1e9), kept)
    cut = quick(RecursiveEliminationCV).fit(X[kept], y[kept])
    np.testing.assert_equal(weighted.cv_results_, cut.cv_results_)


@pytest.mark.parametrize(("kind", "getter"), METHODS)
def test_one_seed_gives_one_result_for_any_n_jobs(kind, getter, few_trees):
    X, y = linear(80, 4)
    one, many = (
        quick(kind, importance_getter=getter, n_jobs=n, step=2).fit(X, y > 0) for n in (1, 3)
    )
    np.testing.assert_equal(one.cv_results_, many.cv_results_)
    np.testing.assert_equal(one.predict_proba(X), many.predict_proba(X))


def test_an_unseeded_estimator_takes_our_seed_in_any_process():
    X, y = linear(80, 3)
    forest = ExtraTreesClassifier(3)
    one, many = (quick(RecursiveEliminationCV, forest, n_jobs=n).fit(X, y > 0) for n in (1, 2))
    np.testing.assert_equal(one.cv_results_, many.cv_results_)
    assert forest.random_state is None


def test_importances_are_traced_through_a_pipeline_that_reorders():
    X, y = linear(p=3)
    reorder = make_column_transformer((StandardScaler(), [-1]), remainder="passthrough")
    selector = quick(RecursiveEliminationCV, make_pipeline(reorder, Ridge()))
    assert selector.fit(X, y).feature_order_.tolist() == [0, 1, 2]


@pytest.mark.parametrize("kind", BOTH)
def test_behind_gpuboruta_with_one_column_and_with_none(kind, few_trees):
    X = pd.DataFrame(linear(p=5)[0], columns=list("abcde"))
    model = make_pipeline(GPUBoruta(random_state=0), quick(kind, min_features_to_select=3))
    assert model.fit(X, X.c > 0).get_feature_names_out().tolist() == ["c"]
    assert model.score(X, X.c > 0) > 0.9
    with pytest.raises(ValueError, match="nothing to prune"):
        model.fit(X * 0, X.c > 0)


def test_task_is_read_from_y_unless_it_is_given(few_trees):
    X, y = linear(p=2)
    grades = np.digitize(y, [-2, 2])
    assert quick(ForwardSelectorCV).fit(X, grades).task_ == "classification"
    selector = quick(ForwardSelectorCV, task="regression").fit(X, grades)
    assert selector.task_ == "regression"
    assert not hasattr(selector, "predict_proba")


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"step": 1.5}, "step must"),
        ({"cv": 1}, "cv must"),
        ({"cv": 500}, "500 folds"),
        ({"cv": []}, "at least one fold"),
        ({"scoring": "auc"}, "scoring must"),
        ({"callbacks": print}, "callbacks must"),
        ({"min_features_to_select": 0}, "min_features_to_select must"),
        ({"importance_getter": "mrmr"}, "importance_getter must"),
        ({"importance_getter": lambda *_: [1]}, "each of the 6 columns"),
        ({"best_iteration_selection_criteria": "score"}, "mean_test_score"),
        ({"best_iteration_selection_criteria": lambda _: 9}, "sizes that were scored"),
        ({"task": "classification"}, "for this estimator"),
        ({"estimator": KNeighborsRegressor()}, "'permutation'"),
        ({"estimator": make_pipeline(PolynomialFeatures(), Ridge())}, "cannot trace"),
    ],
)
def test_a_mistake_is_named_and_spares_the_earlier_fit(params, message):
    X, y = linear(p=6)
    selector = quick(RecursiveEliminationCV, Ridge(), step=5).fit(X[:, :3], y)
    before = selector.predict(X[:, :3])
    with pytest.raises(ValueError, match=message):
        selector.set_params(**params).fit(X, y)
    np.testing.assert_array_equal(selector.predict(X[:, :3]), before)


def test_survival_is_refused():
    X, y = linear()
    with pytest.raises(ValueError, match="survival"):
        RecursiveEliminationCV().fit(X, np.rec.fromarrays([y > 0, abs(y)]))


def test_plot_draws_the_test_scores():
    selector = quick(RecursiveEliminationCV, Ridge()).fit(*linear())
    ax = selector.plot(ax=Figure().subplots())
    expected = sorted(selector.cv_results_["mean_test_score"])
    assert any(sorted(line.get_ydata()) == expected for line in ax.lines)


def test_madelon_after_gpuboruta(data_folder):
    outcome = benchmark.madelon(seed=0)
    assert outcome["kept"] <= 20
    assert outcome["fresh_accuracy"] >= 0.86


@pytest.mark.parametrize(
    ("estimator", "container"),
    [
        (LinearRegression(), pd.DataFrame),
        (LinearRegression(), sparse.csr_array),
        (make_pipeline(StandardScaler(), "passthrough", Ridge()), np.asarray),
    ],
)
def test_the_units_of_a_column_do_not_change_a_linear_ranking(estimator, container):
    X, y = linear(p=4)
    selector = quick(RecursiveEliminationCV, estimator).fit(container(X * [100, 1, 0.01, 1]), y)
    assert selector.feature_order_[:2].tolist() == [0, 1]


@pytest.mark.parametrize("estimator", [LogisticRegression(C=0.01), RidgeClassifier()])
def test_a_rare_class_keeps_its_columns_with_an_estimator_too(estimator):
    X, y = linear(400, 4)
    selector = quick(RecursiveEliminationCV, estimator).fit(X, np.where(y > 6, "case", "control"))
    assert selector.support_[:2].all()
    assert (selector.scoring_ == "neg_log_loss") == hasattr(estimator, "predict_proba")


@pytest.mark.parametrize("scoring", ["recall", "neg_mean_absolute_error"])
def test_labels_score_alike_as_floats_and_as_integers(scoring, few_trees):
    X, y = linear(90, 2)
    floats, integers = (
        quick(ForwardSelectorCV, scoring=scoring).fit(X, np.where(y > 2, 1, 5).astype(kind))
        for kind in (float, int)
    )
    np.testing.assert_equal(floats.cv_results_, integers.cv_results_)


def test_a_scoring_that_does_not_suit_y_is_named(few_trees):
    X, y = linear(60, 2)
    with pytest.raises(ValueError, match="pos_label"):
        quick(ForwardSelectorCV, scoring="recall").fit(X, np.where(y > 0, "case", "control"))
    with pytest.raises(ValueError, match="read as a quantity"):
        quick(ForwardSelectorCV, scoring="roc_auc").fit(X, y)


def test_default_folds_of_a_few_quantities_all_have_a_score():
    selector = ForwardSelectorCV(Ridge(), random_state=0).fit(*linear(8, 2))
    assert np.isfinite(selector.cv_results_["mean_test_score"]).all()
