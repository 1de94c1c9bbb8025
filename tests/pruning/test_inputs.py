"""Every kind of table and label, in `fit` and in a later `predict`."""

import pickle

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.metrics import mutual_info_score
from sklearn.model_selection import KFold

from gpuboruta import ColumnSource, ForwardSelectorCV, GPUBoruta, RecursiveEliminationCV
from gpuboruta.data.binning import learn_bins
from gpuboruta.pruning.information import Information
from gpuboruta.pruning.sample import read_sample
from gpuboruta.selectors.pruning_trees import BinnedTreesClassifier, BinnedTreesRegressor


class InMemory(ColumnSource):
    def __init__(self, X):
        self.X, self.shape = X, X.shape

    def read(self, columns):
        return self.X[:, columns]


def named(X):
    return pd.DataFrame(X).add_prefix("c")


CONTAINERS = {
    "pandas": named,
    "polars": lambda X: pl.from_pandas(named(X)),
    "arrow": lambda X: pa.Table.from_pandas(named(X)),
    "csr": sparse.csr_array,
    "coo": sparse.coo_matrix,
    "dask": lambda X: da.from_array(X, chunks=(50, 2)),
    "source": InMemory,
}


def counts(n=120):
    rng = np.random.default_rng(0)
    X = rng.poisson(1, (n, 4)).astype(float)
    return X, rng.normal(X[:, 2] - X[:, 1] / 2, 0.2)


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("estimator", [None, Ridge(tol=1e-12)])
def test_every_container_gives_the_result_of_an_array(container, estimator, few_trees):
    X, y = counts()
    getter = "auto" if estimator is None else "permutation"
    plain, other = (
        RecursiveEliminationCV(
            estimator, cv=KFold(2), step=2, importance_getter=getter, random_state=0
        ).fit(table, y)
        for table in (X, CONTAINERS[container](X))
    )
    np.testing.assert_allclose(*(s.cv_results_["mean_test_score"] for s in (plain, other)))
    np.testing.assert_allclose(other.predict(CONTAINERS[container](X)), plain.predict(X))


@pytest.mark.parametrize("container", ["pandas", "polars", "arrow", "csr"])
def test_an_estimator_gets_the_users_container(container):
    X, y = counts()
    table, seen = CONTAINERS[container](X), set()
    RecursiveEliminationCV(
        Ridge(),
        cv=2,
        step=3,
        importance_getter="permutation",
        scoring=lambda model, X, y: seen.add(type(X)) or 0.0,
    ).fit(table, y)
    assert seen == {type(table)}


def _labels(k, n_levels):
    return pd.Series([f"level {j * 7 % n_levels}" for j in k * n_levels // 40])


# Each turns a whole number below 40 into a column that tells whether it is 20 or more.
COLUMNS = {
    "few labels": lambda k: _labels(k, 4),
    "many labels": lambda k: _labels(k, 20),
    "category": lambda k: _labels(k, 20).astype("category"),
    "ordered": lambda k: pd.Categorical(k, ordered=True),
    "blank labels": lambda k: _labels(k, 4).where(k < 20),
    "blank numbers": lambda k: np.where(k < 20, np.nan, 1.0),
    "dates": lambda k: np.datetime64("2020-01-01", "s") + k.astype("m8[D]"),
    "far dates": lambda k: np.datetime64("2200-01-01", "s") + k.astype("m8[D]"),
    "durations": lambda k: k.astype("m8[s]"),
    "huge integers": lambda k: 2**62 + k,
    "huge floats": lambda k: 1e15 + k,
    "infinities": lambda k: np.where(k < 20, -np.inf, np.inf),
}


@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas])
@pytest.mark.parametrize("kind", COLUMNS)
def test_a_row_is_predicted_alike_in_any_later_table(kind, library, few_trees):
    def table(k):
        return library(pd.DataFrame({"flat": 0.0, "x": COLUMNS[kind](k)}))

    k = np.random.default_rng(0).integers(40, size=400)
    model = BinnedTreesClassifier(random_state=0).fit(table(k), k >= 20)
    model = pickle.loads(pickle.dumps(model))
    for later in (np.r_[39:22:-1, :17], np.array([35, 38]), np.array([36]), np.array([3])):
        np.testing.assert_array_equal(model.predict(table(later)), later >= 20)


@pytest.mark.parametrize("n_levels", [5, 20])
def test_unseen_levels_and_blanks_get_a_middling_prediction(n_levels):
    k = np.arange(400) % 40
    X = pd.DataFrame({"label": _labels(k, n_levels), "number": k})
    for name, cells in (("label", ["new", None]), ("label", [np.nan]), ("number", [None])):
        model = BinnedTreesRegressor(random_state=0).fit(X[[name]], k)
        assert (abs(model.predict(pd.DataFrame({name: cells})) - 20) < 8).all()
    with pytest.raises(ValueError, match="now holds labels, such as 'many'"):
        model.predict(pd.DataFrame({"number": ["many"]}))


def test_a_rounded_value_keeps_its_prediction(few_trees):
    X = np.arange(200)[:, None] % 10 / 10
    model = BinnedTreesRegressor().fit(X, X[:, 0])
    np.testing.assert_array_equal(model.predict(X.astype(np.float32)), model.predict(X))


@pytest.mark.parametrize("kind", [RecursiveEliminationCV, ForwardSelectorCV])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_telling_category_beats_ids(kind, n_classes, few_trees):
    rng = np.random.default_rng(0)
    subject = np.arange(1500) // 5
    town = rng.integers(30, size=300)
    y = np.where(rng.random(300) < 0.6, town, rng.integers(30, size=300)) % n_classes
    columns = {"row": np.arange(1500), "subject": subject, "luck": rng.integers(500, size=1500)}
    X = pd.DataFrame(columns | {"town": town[subject]}).astype(str)
    selector = kind(cv=2, step=3, scoring="accuracy", random_state=0)
    selector.fit(X, y[subject], groups=subject)
    assert selector.feature_order_[0] == 3
    assert selector.cv_results_["mean_test_score"].max() > 1 / n_classes + 0.15
    assert selector.set_n_features_to_select(4).estimator_.feature_importances_[:2].sum() == 0


@pytest.mark.parametrize(
    "labels", [["b", "a", "c"], [7, -1, 3], [True, False], [0.5, 1.5], [1, "a"]]
)
def test_any_class_labels(labels, few_trees):
    k = np.arange(90) % len(labels)
    X, y = k[:, None], pd.Series(labels)[k].to_numpy()
    selector = RecursiveEliminationCV(cv=2, scoring="balanced_accuracy").fit(X, y)
    np.testing.assert_array_equal(selector.predict(X), y)
    np.testing.assert_array_equal(selector.classes_[selector.predict_proba(X).argmax(axis=1)], y)
    assert selector.set_params(scoring=None).score(X, y) == 1


def test_a_class_that_one_fold_lacks(few_trees):
    X, y = counts()
    y = np.where(np.arange(120) == 0, 0, 1 + (y > 0))
    selector = RecursiveEliminationCV(cv=2, step=3, random_state=0).fit(X, y)
    assert selector.predict_proba(X).shape == (120, 3)
    assert selector.score(X, y) > 0.8


@pytest.mark.parametrize(("offset", "scale"), [(0, 1e-9), (1e12, 1)])
def test_the_scale_of_a_quantity_does_not_matter(offset, scale):
    X, y = counts()
    y = offset + scale * y
    assert BinnedTreesRegressor().fit(X, y).score(X, y) > 0.9


@pytest.mark.parametrize("getter", ["auto", "permutation"])
def test_constant_columns_are_kept_with_a_warning(getter):
    selector = RecursiveEliminationCV(cv=2, importance_getter=getter)
    with pytest.warns(UserWarning, match="better than a constant"):
        assert selector.fit(np.ones((40, 3)), np.arange(40) % 2).n_features_ == 3


def test_a_reordered_index_is_refused():
    X, y = counts()
    with pytest.raises(ValueError, match="different order"):
        ForwardSelectorCV().fit(named(X), pd.Series(y)[::-1])


def test_information_is_the_plug_in_estimate_less_chance():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=500)
    X = (y + rng.integers([[1], [2], [3]], size=(3, 500))) % 3.0
    sample = read_sample(X.T, y, None, None, "auto")
    information = Information(learn_bins(X, 14)[0], sample, sample.kept)
    expected = [mutual_info_score(column.astype(int), y) - 4 / 1000 for column in X]
    np.testing.assert_allclose(information.with_outcome(), expected, atol=1e-9)


def test_a_rare_class_keeps_the_columns_that_predict_it():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 3))
    y = np.where(rng.logistic(0.8 * X.sum(axis=1)) > 3.5, "fraud", "fine")
    selector = RecursiveEliminationCV(random_state=0).fit(X, y)
    assert selector.n_features_ == 3
    assert selector.score(X, y) == np.mean(selector.predict(X) == y)


def test_a_few_rows_of_numbers_written_as_text_predict_as_in_the_whole_table():
    rng = np.random.default_rng(0)
    dose = rng.normal(size=300)
    X = pd.DataFrame({"dose": dose.astype(str), "noise": rng.normal(size=300)})
    selector = RecursiveEliminationCV(random_state=0).fit(X, dose)
    assert selector.score(X, dose) > 0.9
    np.testing.assert_array_equal(selector.predict(X[:3]), selector.predict(X)[:3])


@pytest.mark.parametrize("kind", [GPUBoruta, RecursiveEliminationCV])
@pytest.mark.parametrize(
    ("cell", "message"), [(np.inf, r"1 value\(s\) at infinity"), (np.nan, "1 blank")]
)
def test_selection_and_pruning_refuse_the_same_y(kind, cell, message):
    X, y = counts()
    y[7] = cell
    with pytest.raises(ValueError, match=message):
        kind().fit(X, y)


def test_later_text_is_read_as_numbers_by_the_rules_for_files():
    X = pd.DataFrame({"price": np.arange(100) * 50.0})
    model = BinnedTreesRegressor().fit(X, X.price)
    spelt = pd.DataFrame({"price": pd.Categorical(["$4,000", "150", None])})
    expected = model.predict(pd.DataFrame({"price": [4000, 150, np.nan]}))
    np.testing.assert_array_equal(model.predict(spelt), expected)
