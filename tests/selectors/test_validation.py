"""validate_selection: scores that the selection has not seen."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from gpuboruta import GPUBoruta, GreedyBorutaPy, validate_selection
from gpuboruta.pruning.held_out import concordance

pytestmark = pytest.mark.usefixtures("few_trees")


@pytest.fixture(scope="module")
def study():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 8))).add_prefix("x")
    X["twin"] = rng.normal(X.x0, 0.3)
    return X, rng.normal(2 * X.x0 + X.x1)


def validate(X, y, selector=None, **options):
    selector = selector or GPUBoruta(fdr=0.02, random_state=0, n_jobs=1)
    return validate_selection(selector, X, y, **{"cv": 3} | options)


def test_noise_scores_at_chance_although_columns_are_chosen():
    scores = []
    for seed in range(4):
        X, y = np.random.default_rng(seed).normal(size=(60, 300)), np.arange(60) % 2
        found = validate(X, y, GPUBoruta(fdr=None, random_state=seed, n_jobs=1)).scores
        assert found.loc["confirmed", "n_features"] > 1
        scores.append(found.loc["confirmed", "score"])
    assert abs(np.mean(scores) - 0.5) < 0.08


@pytest.mark.parametrize("metric", ["r2", "roc_auc", "concordance"])
def test_the_metric_suits_the_task(study, metric):
    X, y = study
    if metric == "roc_auc":
        y = pd.qcut(y, 3, labels=["low", "middle", "high"])
    elif metric == "concordance":
        y = np.rec.fromarrays([np.arange(len(y)) % 4 > 0, np.exp(-y)])
    found = validate(X, y)
    scores = found.scores
    assert found.metric == metric and found.fold_scores.shape == (3, 4)
    assert scores.loc["none", "score"] == pytest.approx(0 if metric == "r2" else 0.5, abs=0.05)
    assert (scores["score"][1:] > 0.6).all() and 0 < scores.loc["all", "se"] < 0.1
    assert scores["n_features"].is_unique and found.frequencies["twin"] == 1


@pytest.mark.parametrize("dependence", ["groups", "copies", "series"])
def test_related_rows_are_not_split(dependence):
    rng, subjects = np.random.default_rng(0), np.arange(600) // 6
    X, y = rng.normal(size=(100, 8))[subjects], rng.normal(size=100)[subjects]
    if dependence == "series":
        X, y = rng.normal(size=(600, 8)).cumsum(axis=0), np.convolve(y, np.ones(12), "same")
    elif dependence == "groups":
        X = rng.normal(X, 0.01)
    aware = validate(X, y, groups=subjects if dependence == "groups" else None)
    naive = validate(X, y, GPUBoruta(dependence="none", random_state=0))
    assert aware.scores.loc["all", "score"] < 0.1 < naive.scores.loc["all", "score"] - 0.2


def test_covariates_are_in_every_model_and_weightless_rows_in_none(study, cupy):
    X, y = study
    site = np.array(["north", "south"])[np.arange(len(y)) % 2]
    weights = np.arange(len(y)) % 5
    y = np.where(weights, y + 6 * (site == "north"), 1e6)
    design = {"covariates": pd.Series(site), "sample_weight": weights, "groups": X.index // 3}
    tables = X, cupy.asarray(X.to_numpy()), sparse.csr_array(X)
    first, *others = (validate(own, y, **design).scores["score"] for own in tables)
    assert 0.5 < first["none"] < first["needed"] - 0.15
    np.testing.assert_allclose(others, [first, first], atol=0.02)


def test_any_selector_and_scoring(study):
    limited = validate(*study, GPUBoruta(max_features=1, random_state=0), scoring="neg_max_error")
    assert limited.scores.loc["selected", "n_features"] == 1 == limited.frequencies.sum()
    assert limited.metric == "neg_max_error" and (limited.scores["score"] < -1).all()
    other = validate(*study, GreedyBorutaPy(random_state=0), cv=[(range(200), range(200, 300))])
    assert other.scores.index.tolist() == ["none", "all", "selected"]
    every_event = np.rec.fromarrays([np.ones(300, bool), np.exp(-study[1])])

    def agreement(model, X, y):
        return -np.corrcoef(model.predict(X) + 1e-9 * y["time"], np.log(y["time"]))[0, 1]

    assert validate(study[0], every_event, scoring=agreement).scores.loc["all", "score"] > 0.7


def test_concordance_counts_the_pairs_that_can_be_compared():
    time, event = np.array([1, 2, 2, 3.0]), np.array([True, True, False, False])
    # The first outranks two and ties with one. The second ranks below one and above the other.
    assert concordance(np.array([3, 2, 3, 1.0]), event, time, None) == 3.5 / 5


def test_what_cannot_be_scored_is_refused(study):
    X, y = study
    with pytest.raises(ValueError, match="several targets"):
        validate(X, np.c_[y, y**2])
    with pytest.raises(ValueError, match="scoring must be"):
        validate(X, np.rec.fromarrays([y > 0, np.exp(y)]), scoring="r2")
    with pytest.raises(ValueError, match="No fold could be scored"):
        validate(X, X.index // 50 % 2, groups=X.index // 50, cv=6)


def test_an_error_about_a_fold_says_so():
    X = np.random.default_rng(0).normal(size=(200, 3))
    with pytest.raises(ValueError, match="In a fold of 100 training rows: groups has 2 group"):
        validate_selection(GPUBoruta(n_jobs=1), X, X[:, 0], cv=2, groups=np.arange(200) % 4)
