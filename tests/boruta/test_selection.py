"""The statistical claims, over seeds, on each device."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks import dependent, designs, held_out, kinds, needed, problems
from benchmarks.calibration import FAMILIES, recall_and_false_share
from gpuboruta import EmptySelectionWarning, GPUBoruta
from gpuboruta.backend import trees


@pytest.mark.parametrize("family", ["kinds", "needed", "designs", "dependent", "crossed"])
def test_true_columns_are_found_and_false_ones_held_down(family, device):
    n_seeds = 3 if family == "crossed" else 5
    results = {
        name: recall_and_false_share(make, n_seeds, device=device)
        for name, make in FAMILIES[family].items()
    }
    least = 0.5 if family == "crossed" else 0.8
    assert {name: recall for name, (recall, _) in results.items() if recall < least} == {}
    assert np.mean([recall for recall, _ in results.values()]) >= 0.95
    # A few seeds can only show a gross excess in one problem, but they pin down the mean of all.
    assert {name: share for name, (_, share) in results.items() if share > 0.3} == {}
    assert np.mean([share for _, share in results.values()]) <= 0.08


@pytest.mark.parametrize("design", designs.FOOL_A_NAIVE_FIT + dependent.FOOL_FREE_SHUFFLES)
def test_the_naive_fit_is_fooled(design):
    X, y, n_true, _ = design(np.random.default_rng(0))
    naive = GPUBoruta(dependence="none", random_state=0)
    support = naive.fit(X, y["time"] if y.dtype.names else y).support_
    assert support[n_true:].sum() >= 5


@pytest.mark.parametrize("noise", kinds.NOISE)
def test_noise_confirms_nothing(noise, device):
    assert recall_and_false_share(noise, 40, device=device)[1] <= 0.1


@pytest.mark.parametrize(
    ("name", "least"), [("friedman", 5), ("modules", 115), ("genotypes", 75), ("tall", 18.5)]
)
def test_synthetic_benchmarks(name, least, device):
    check_benchmark(problems.SYNTHETIC[name], least, device)


@pytest.mark.parametrize(
    ("name", "least"), [("madelon", 19.5), ("madelon_wide", 19), ("planted", 10), ("prostate", 420)]
)
def test_benchmarks_on_real_data(name, least, device, data_folder):
    check_benchmark(problems.FROM_DATA[name], least, device)


def check_benchmark(make, least, device):
    scores = []
    for seed in range(5):
        problem = make(seed)
        selector = GPUBoruta(device=device, random_state=seed).fit(problem.X, problem.y)
        scores.append(problem.score(selector.support_))
    found, false = np.mean(scores, axis=0)
    assert found >= least
    assert false <= 0.1 * (found + false)


@pytest.mark.parametrize("params", [{"fdr": 0.05}, {"fdr": 0.01}, {"bonferroni": False}], ids=str)
def test_a_lone_column_is_confirmed_at_any_setting(params):
    def lone(rng):
        X = rng.normal(size=(200, 100))
        return X, rng.normal(X[:, 0]), 1

    recall, false_share = recall_and_false_share(lone, 3, **params)
    assert recall == 1
    assert false_share < 0.2


def test_a_looser_fdr_finds_more_and_keeps_its_promise():
    def graded(rng):
        X = rng.normal(size=(600, 300))
        return X, rng.normal(X[:, :20] @ np.linspace(0.1, 0.4, 20)), 20

    rates = (0.03, 0.1, 0.4)
    recalls, shares = np.transpose([recall_and_false_share(graded, 6, fdr=fdr) for fdr in rates])
    assert (np.diff(recalls) > 0).all()
    assert (shares <= rates).all()


@pytest.mark.parametrize("screen", [True, False])
@pytest.mark.parametrize("perc", [50, 80, 95])
def test_perc_sets_how_often_noise_hits(perc, screen):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 400)), rng.normal(size=200)
    selector = GPUBoruta(perc=perc, screen=screen, fdr=None, random_state=0).fit(X, y)
    assert selector.hits_.mean() / selector.n_iter_ == pytest.approx(1 - perc / 100, rel=0.35)


def test_a_weak_interaction_in_tall_data(device):
    def faint(rng):
        X = rng.normal(size=(60_000, 60))
        return X, rng.normal(X[:, 0] * (1 + 0.04 * X[:, 1]) + 0.03 * X[:, 2]), 3

    assert recall_and_false_share(faint, 2, device=device)[0] == 1


def test_the_classic_rule(device):
    recall, false_share = recall_and_false_share(kinds.copies, 4, device=device, rule="classic")
    assert recall == 1
    assert false_share <= 0.15


def test_all_pairs_finds_what_the_budget_leaves_out_and_says_so():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((500, 4500), np.float32)
    y = X[:, 7] * X[:, 4400] > 0
    with pytest.warns(EmptySelectionWarning, match="not searched.*pairs='all'"):
        GPUBoruta(random_state=0).fit(X, y)
    assert GPUBoruta(pairs="all", random_state=0).fit(X, y).support_[[7, 4400]].all()


@pytest.mark.parametrize("n_rows", [100, 1000])
def test_p_values_go_on_below_the_shadows_and_stay_conservative(n_rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 500))
    noise = rng.normal(size=n_rows)
    noise -= np.polyval(np.polyfit(X[:, 0], noise, 1), X[:, 0])
    y = 13 * (X[:, 0] - X[:, 0].mean()) / X[:, 0].std() + noise / noise.std() * (n_rows - 2) ** 0.5
    exact = stats.pearsonr(X[:, 0], y).pvalue
    assert exact / 100 < GPUBoruta(random_state=0).fit(X, y).pvalues_[0] < 1e-15


@pytest.mark.parametrize("kind", ["normal", "rare values and a rare class", "skewed classes"])
def test_null_p_values_are_no_smaller_than_uniform_ones(kind):
    pvalues = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(600, 4000)), rng.normal(size=600)
        if kind == "skewed classes":
            X, y = np.exp(2 * X), np.digitize(y, [0, 1, 2]).astype(str)
        elif kind != "normal":
            X, y = rng.uniform(1, 2.5, 4000) < X, y > 1.8
        pvalues.extend(GPUBoruta(random_state=seed).fit(X, y).pvalues_)
    for level in (0.1, 0.01, 0.001):
        assert np.mean(np.less(pvalues, level)) <= level
    assert min(pvalues) > 1e-6


def test_the_decision_hardly_depends_on_the_seed():
    X, y, _ = problems.modules(0)
    supports = np.array([GPUBoruta(random_state=seed).fit(X, y).support_ for seed in range(4)])
    assert supports.all(axis=0).sum() >= 0.9 * supports.any(axis=0).sum()


def test_null_near_copies_get_nothing_from_the_trees():
    def twins(rng):
        X = rng.normal(size=(600, 30))
        X[:, 3::2] = X[:, 2::2] + 0.05 * X[:, 3::2]
        return X, rng.normal(X[:, 0] + X[:, 1]), 2

    assert recall_and_false_share(twins, 20)[1] <= 0.1


def test_training_on_the_confirmed_columns_scores_as_on_all():
    X, y, _ = needed.baseline(np.random.default_rng(0))
    frame = held_out.engineered(pd.DataFrame(X[:, :12]).add_prefix("c"), np.random.default_rng(0))
    scores = held_out.compare(frame, y, n_folds=2)
    assert scores["on_confirmed"] >= scores["on_all"] - 0.01
    assert scores["confirmed"] < scores["columns"] / 2


@pytest.mark.parametrize("shape", [(2600, 500), (2000, 5000), (40_000, 100)], ids=str)
@pytest.mark.parametrize("n_classes", [2, 12])
def test_a_fit_trains_few_models_and_trees(shape, n_classes, monkeypatch):
    trained, train = [], trees.train
    monkeypatch.setattr(trees, "train", lambda *a: trained.append(a[2:]) or train(*a))
    rng = np.random.default_rng(0)
    X = rng.standard_normal(shape, np.float32)
    score = rng.normal(X[:, :20].sum(axis=1) + 2 * X[:, 0] * X[:, 1])
    GPUBoruta(random_state=0).fit(X, pd.qcut(score, n_classes))
    assert 0 < len(trained) <= 40
    assert sum(n_trees for n_trees, _ in trained) <= 600
    assert not any("colsample_bynode" in params for _, params in trained)
