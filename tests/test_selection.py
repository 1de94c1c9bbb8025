"""The statistical claims, over seeds, on each device."""

import numpy as np
import pytest

from benchmarks import designs, kinds, problems
from benchmarks.calibration import recall_and_false_share
from gpuboruta import GPUBoruta


@pytest.mark.parametrize("family", [kinds.KINDS, designs.DESIGNS], ids=["kinds", "designs"])
def test_true_columns_are_found_and_false_ones_held_down(family, device):
    results = {make.__name__: recall_and_false_share(make, 6, device=device) for make in family}
    least = {"three_way_interaction": 0.6}
    assert {n: r for n, (r, _) in results.items() if r < least.get(n, 0.8)} == {}
    # Six seeds can only show a gross excess in one problem, but they pin down the mean of all.
    assert {n: share for n, (_, share) in results.items() if share > 0.2} == {}
    assert np.mean([share for _, share in results.values()]) <= 0.07


@pytest.mark.parametrize("design", designs.FOOL_A_NAIVE_FIT)
def test_the_naive_fit_is_fooled(design):
    X, y, n_true, _ = design(np.random.default_rng(0))
    support = GPUBoruta(random_state=0).fit(X, y["time"] if y.dtype.names else y).support_
    assert support[n_true:].sum() >= 5


@pytest.mark.parametrize("noise", kinds.NOISE)
def test_noise_confirms_nothing(noise, device):
    assert recall_and_false_share(noise, 40, device=device)[1] <= 0.1


@pytest.mark.parametrize(
    ("name", "least"), [("friedman", 5), ("modules", 105), ("genotypes", 75), ("tall", 18.5)]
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
    assert (recall, false_share) == (1, 0)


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


def test_more_trees_steady_the_importances():
    X, y, n_true = kinds.linear(np.random.default_rng(0))
    few, many = (
        GPUBoruta(n_estimators=n, random_state=0).fit(X, y).importance_history_[:, :n_true]
        for n in (6, 96)
    )
    assert many.std(axis=0).mean() < few.std(axis=0).mean() / 2


def test_a_weak_interaction_in_tall_data(device):
    def faint(rng):
        X = rng.normal(size=(60_000, 60))
        return X, rng.normal(X[:, 0] * (1 + 0.04 * X[:, 1]) + 0.03 * X[:, 2]), 3

    assert recall_and_false_share(faint, 2, device=device)[0] == 1


def test_the_classic_rule(device):
    recall, false_share = recall_and_false_share(kinds.copies, 4, device=device, rule="classic")
    assert recall == 1
    assert false_share <= 0.15
