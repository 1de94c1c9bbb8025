import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.neighbors import KNeighborsRegressor

from gpuboruta import (
    ForwardSelectorCV,
    GPUBoruta,
    GreedyBorutaPy,
    RecursiveEliminationCV,
    selection_stability,
)
from tests.pruning.test_choices import linear
from tests.pruning.test_inputs import InMemory


@pytest.mark.parametrize(
    "selector",
    [
        GPUBoruta(),
        GreedyBorutaPy(),
        RecursiveEliminationCV(cv=2, step=4),
        ForwardSelectorCV(KNeighborsRegressor(), cv=2),
    ],
)
def test_real_features_are_stable_and_noise_is_not(selector):
    X, y = linear()
    X = pd.DataFrame(X, columns=list("zyxwvu"))
    found = selection_stability(selector, X, y, n_subsamples=3, random_state=0)
    assert found.index.tolist() == list("zyxwvu")
    assert found.iloc[:2].tolist() == [1, 1]
    assert found.iloc[2:].mean() < 0.5
    assert not hasattr(selector, "support_")


@pytest.mark.parametrize("selector", [GPUBoruta(random_state=0), GreedyBorutaPy(random_state=0)])
def test_a_source_gives_the_result_of_its_array(selector):
    X, y = linear(60)
    streamed, plain = (
        selection_stability(selector, t, y, n_subsamples=2) for t in (InMemory(X), X)
    )
    pd.testing.assert_series_equal(streamed, plain)


def test_survival_with_covariates():
    X, risk = linear(300)
    y = np.rec.fromarrays([np.arange(300) % 4 > 0, np.exp(-risk / 4)])
    found = selection_stability(
        GPUBoruta(), X, y, n_subsamples=2, covariates=X[:, :1], random_state=0
    )
    assert found[["x0", "x1"]].tolist() == [0, 1]


def test_subsamples_keep_groups_whole_and_every_class():
    drawn = []

    class Recorder(BaseEstimator):
        def fit(self, X, y, sample_weight):
            drawn.append(sample_weight)

        def get_support(self):
            return np.ones(1, bool)

    groups = np.arange(120) // 5
    y, weights = groups < 2, np.where(groups < 22, 2.0, 0)
    selection_stability(
        Recorder(), groups[:, None], y, fraction=0.5, groups=groups, sample_weight=weights
    )
    by_group = np.reshape(drawn, (20, 24, 5))
    assert not np.ptp(by_group, axis=2).any()
    assert (by_group[:, :2, 0].sum(axis=1) == 2).all()
    assert (by_group[:, 2:22, 0].sum(axis=1) == 20).all()
    assert not by_group[:, 22:].any()
    assert len(np.unique(drawn, axis=0)) > 10


@pytest.mark.parametrize(
    "mistake",
    [
        {"fraction": 0},
        {"fraction": 0.8, "groups": np.arange(200) % 2},
        {"n_subsamples": 0},
        {"covariates": np.zeros(200)},
    ],
)
def test_a_mistake_is_named(mistake):
    with pytest.raises(ValueError, match=next(iter(mistake))):
        selection_stability(ForwardSelectorCV(), *linear(), **mistake)


def test_survival_as_a_frame():
    X, risk = linear(100, 2)
    y = pd.DataFrame({"event": np.arange(100) % 4 > 0, "time": np.exp(-risk / 4)})
    found = selection_stability(GPUBoruta(task="survival", random_state=0), X, y, n_subsamples=1)
    assert found["x0"] == 1


def test_weights_in_another_order_than_y_are_refused():
    X, y = linear()
    y, weights = pd.Series(y), pd.Series(np.arange(1, 201))[::-1]
    with pytest.raises(ValueError, match="different order"):
        ForwardSelectorCV().fit(X, y, weights)
    with pytest.raises(ValueError, match="different order"):
        selection_stability(GPUBoruta(), X, y, sample_weight=weights)
