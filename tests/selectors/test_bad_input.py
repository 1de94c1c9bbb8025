"""Each mistake is refused before any work, with its cause."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeRegressor

from gpuboruta import ColumnSource, GPUBoruta
from gpuboruta.data import coder

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(60, 3)), columns=list("abc"))
Y = X.a + 0.1 * X.b
ONES = np.ones(60)


@pytest.fixture
def no_work(monkeypatch):
    monkeypatch.setattr(coder, "bin_columns", lambda _: pytest.fail("the work began"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": Y[:50]}, "60 rows and y has 50"),
        ({"y": Y[::-1]}, r"same index in a different order.*y\.loc\[X\.index\]"),
        ({"y": Y.set_axis(Y.index + 5)}, "different indexes"),
        ({"y": Y.mask(Y.index < 3)}, "y has 3 blank"),
        ({"y": ["a", "b", np.nan, None, ""] * 12}, "y has 36 blank"),
        ({"y": pl.Series([1, 0, None] * 20)}, "y has 20 blank"),
        ({"y": ONES}, "only one class"),
        ({"y": np.ones((60, 2, 2))}, "one column"),
        ({"y": Y.astype(str)}, "60 classes in 60 rows"),
        ({"y": np.rec.fromarrays([ONES < 0, Y.abs()])}, "no events"),
        ({"y": np.rec.fromarrays([ONES > 0, Y])}, "not negative"),
        ({"y": np.rec.fromarrays([ONES + (Y > 0), Y.abs()])}, "event field"),
        ({"X": X[:4], "y": Y[:4]}, "Too few rows"),
        ({"X": X.set_axis(list("aba"), axis=1)}, r"duplicate column name.*'a'"),
        ({"X": X[[]]}, "rows and columns"),
        ({"sample_weight": Y}, "negative"),
        ({"sample_weight": 0 * ONES}, "zero for every row"),
        ({"groups": ONES[:5]}, "groups has 5"),
        ({"groups": Y > 0}, "2 group.*as covariates"),
        ({"covariates": X[::-1]}, "covariates have the same index"),
        ({"X": X.to_numpy(), "groups": Y[::-1]}, "y and groups have the same index"),
        ({"covariates": ["b", "c"]}, "not column names"),
        ({"covariates": X[[]]}, "covariates has no columns"),
        ({"covariates": Y.map("subject {}".format)}, "pass it as groups"),
        ({"y": Y > 0, "covariates": Y > 0}, "determine y exactly"),
    ],
)
def test_bad_data(arguments, message, no_work):
    selector = GPUBoruta()
    with pytest.raises(ValueError, match=message):
        selector.fit(**{"X": X, "y": Y} | arguments)
    with pytest.raises(NotFittedError):
        selector.transform(X)


@pytest.mark.parametrize(
    "params",
    [
        *({"alpha": value} for value in (0, 1, "0.05")),
        *({"fdr": value} for value in (0, 10, 1e-6, np.nan)),
        *({"n_estimators": value} for value in (0, 2.5, "many")),
        *({"xgb_params": {name: -1}} for name in ("max_dpeth", "max_depth", "device")),
        {"perc": 101},
        {"pairs": 2},
        {"dependence": "time"},
        {"bonferroni": "no"},
        {"task": "ranking"},
        {"task": "survival"},
        {"device": "gpu"},
        {"rule": "fast"},
        {"max_iter": 0},
        {"n_jobs": 0},
        {"random_state": -1},
        {"estimator": "forest"},
    ],
    ids=str,
)
def test_a_bad_parameter_is_named(params, no_work):
    with pytest.raises(ValueError, match=next(iter(params))):
        GPUBoruta(**params).fit(X, Y)


def test_estimators_that_cannot_serve():
    with pytest.raises(ValueError, match="feature_importances_"):
        GPUBoruta(estimator=Ridge()).fit(X, Y)
    with pytest.raises(ValueError, match="built-in trees take covariates"):
        GPUBoruta(estimator=DecisionTreeRegressor()).fit(X, Y, covariates=X.c)


@pytest.mark.parametrize("other", [X[["b", "a", "c"]], X[["a", "b"]], X.rename(columns={"c": "d"})])
def test_other_columns_at_transform(other):
    with pytest.raises(ValueError, match="feature names should match"):
        GPUBoruta(random_state=0).fit(X, Y).transform(other)


def test_numbered_columns_in_another_order_at_transform():
    numbered = X.set_axis([10, 20, 30], axis=1)
    with pytest.raises(ValueError, match="columns"):
        GPUBoruta(random_state=0).fit(numbered, Y).transform(numbered[[30, 20, 10]])


def test_cells_that_are_not_values():
    with pytest.raises(TypeError, match="'d'"):
        GPUBoruta().fit(X.assign(d=[[1, 2]] * 60), Y)


@pytest.mark.parametrize("params", [{}, {"estimator": DecisionTreeRegressor()}], ids=str)
def test_a_job_too_large_for_memory_is_refused_with_an_estimate(params):
    class Endless(ColumnSource):
        shape = (60, 10**11)

        def read(self, columns):
            pytest.fail("the work began")

    with pytest.raises(MemoryError, match=r"needs about [\d,.]+ GB"):
        GPUBoruta(**params).fit(Endless(), Y)
