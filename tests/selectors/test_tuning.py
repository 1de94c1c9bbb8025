"""max_features, keep="tentative" and importance="shap"."""

import numpy as np
import pytest
import xgboost
from sklearn.datasets import make_friedman1
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from gpuboruta import ForwardSelectorCV, GPUBoruta, RecursiveEliminationCV
from gpuboruta.backend import trees
from gpuboruta.backend.importances import mean_absolute_shap

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def twins():
    """Columns 0, 1 and 2 act, in that order of strength. 3 and 4 are near-copies of 0."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 30))
    X[:, 3:5] = rng.normal(X[:, :1], 0.3, (400, 2))
    return X, rng.normal(X[:, :3] @ [2, 1, 0.7])


def chosen(X, y, **params):
    return GPUBoruta(random_state=0, n_jobs=1, **params).fit(X, y).get_support(True).tolist()


def test_max_features_keeps_the_best_together(twins):
    assert chosen(*twins, max_features=2) == [0, 1]
    assert chosen(*twins, max_features=2, always_keep=[9]) == [0, 9]
    assert chosen(*twins, max_features=99) == chosen(*twins)
    assert chosen(*twins, max_features=4, keep="needed") == [0, 1, 2]
    summary = GPUBoruta(max_features=2, random_state=0).fit(*twins).summary()
    assert summary.index[:2].tolist() == [0, 1] and summary.loc[3, "stand_in"] == "x0"


def test_a_grid_search_tunes_max_features(twins):
    pipeline = make_pipeline(GPUBoruta(random_state=0, n_jobs=1), LinearRegression())
    search = GridSearchCV(pipeline, {"gpuboruta__max_features": [1, 3]}, cv=2).fit(*twins)
    assert search.best_estimator_[0].get_support(True).tolist() == [0, 1, 2]


def test_a_short_list_holds_the_columns_that_work_together():
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X = (rng.random((2000, 12)) < 0.5).astype(float)
        rule = np.where(X[:, 0], X[:, 1] * X[:, 2], (1 - X[:, 1]) * X[:, 3])
        y = rng.normal(rule + 0.3 * X[:, 4:8].sum(axis=1), 0.2)
        assert chosen(X, y, max_features=4) == [0, 1, 2, 3]


def test_the_tentative_come_after_the_confirmed(twins):
    selector = GPUBoruta(keep="tentative", fdr=0.01, random_state=0).fit(*twins)
    assert selector.support_weak_.sum() > 1
    assert (selector.support_ == selector.confirmed_ | selector.support_weak_).all()
    count = selector.confirmed_.sum() + 1
    summary = selector.set_params(max_features=count).fit(*twins).summary()
    assert summary["decision"][summary["selected"]].tolist()[-2:] == ["confirmed", "tentative"]
    assert selector.n_features_ == count and selector.top(2).n_features_ == 2


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"max_features": 0.5}, "max_features must be"),
        ({"importance": "cover"}, "importance must be"),
        ({"importance": "shap", "estimator": xgboost.XGBRegressor()}, "built-in trees"),
    ],
)
def test_bad_settings_are_refused(twins, params, message):
    with pytest.raises(ValueError, match=message):
        chosen(*twins, **params)


def test_the_values_are_xgboosts_own():
    codes = np.random.default_rng(0).integers(16, size=(300, 4), dtype=np.uint8)
    booster = trees.train(codes, (codes[:, 0] * (codes[:, 1] > 7)).astype("float32"), 5, {})
    values = booster.predict(xgboost.DMatrix(codes), pred_contribs=True)[:, :-1]
    np.testing.assert_allclose(mean_absolute_shap(booster, codes), abs(values).mean(axis=0), 1e-4)


def test_shap_is_on_the_targets_scale_on_both_devices(cupy):
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(2000, 10)) + 0.5
    y = rng.normal(2 * X[:, 0])  # Column 0 moves y by 1 each way, and y's deviation is sqrt(2).
    for own in (X, cupy.asarray(X)):
        selector = GPUBoruta(importance="shap", fdr=0.01, random_state=0).fit(own, y)
        assert selector.get_support(True).tolist() == [0]
        assert selector.feature_importances_[0] == pytest.approx(0.5**0.5, abs=0.05)
        hits = selector.importance_history_ > selector.shadow_threshold_history_[:, None]
        assert hits[:, 0].sum() == selector.hits_[0] == selector.n_iter_


@pytest.mark.parametrize("kind", [RecursiveEliminationCV, ForwardSelectorCV])
def test_the_pruners_rank_by_shap(kind, cupy, few_trees):
    X, y = make_friedman1(300, 10, random_state=0)
    model = xgboost.XGBRegressor(n_estimators=10, n_jobs=1)
    for own, target, estimator in ((cupy.asarray(X), y, None), (X, y // 10, None), (X, y, model)):
        pruner = kind(estimator, importance_getter="shap", step=5, cv=2, random_state=0)
        assert set(pruner.fit(own, target).feature_order_[:3]) == {0, 1, 3}
    with pytest.raises(ValueError, match="LinearRegression lacks"):
        kind(LinearRegression(), importance_getter="shap", cv=2).fit(X, y)
