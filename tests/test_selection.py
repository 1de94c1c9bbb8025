"""The statistical claims, over seeds, on each device."""

import numpy as np
import pytest

from benchmarks import problems
from gpuboruta import GPUBoruta
from tests import designs, kinds


def supports(make, n_seeds, device, **params):
    """For each seed, the masks of the true columns and of the others."""
    for seed in range(n_seeds):
        X, y, n_true, *design = make(np.random.default_rng(seed))
        selector = GPUBoruta(device=device, random_state=seed, **params).fit(X, y, **dict(*design))
        yield np.split(selector.support_, [n_true])


def recall_and_false_share(fits):
    pairs = [(true.mean(), rest.sum() / max(true.sum() + rest.sum(), 1)) for true, rest in fits]
    return np.mean(pairs, axis=0)


@pytest.mark.parametrize("kind", kinds.KINDS)
def test_problems_of_every_kind(kind, device):
    recall, false_share = recall_and_false_share(supports(kind, 8, device))
    assert recall >= (0.6 if kind is kinds.three_way_interaction else 0.85)
    assert false_share <= 0.1


@pytest.mark.parametrize("design", designs.DESIGNS)
def test_study_designs(design, device):
    recall, false_share = recall_and_false_share(supports(design, 12, device))
    assert recall >= 0.9
    assert false_share <= 0.1


@pytest.mark.parametrize("design", designs.FOOL_A_NAIVE_FIT)
def test_the_naive_fit_is_fooled(design):
    X, y, n_true, _ = design(np.random.default_rng(0))
    support = GPUBoruta(random_state=0).fit(X, y["time"] if y.dtype.names else y).support_
    assert support[n_true:].sum() >= 5


@pytest.mark.parametrize("shape", [(200, 2000), (300, 60), (100, 3)], ids=str)
def test_noise_confirms_nothing(shape, device):
    def noise(rng):
        return rng.normal(size=shape), rng.integers(2, size=shape[0]), 0

    assert np.mean([rest.any() for _, rest in supports(noise, 40, device)]) <= 0.1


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

    recall, false_share = recall_and_false_share(supports(lone, 3, "cpu", **params))
    assert (recall, false_share) == (1, 0)


def test_a_looser_fdr_finds_more_and_keeps_its_promise():
    def graded(rng):
        X = rng.normal(size=(600, 300))
        return X, rng.normal(X[:, :20] @ np.linspace(0.1, 0.4, 20)), 20

    rates = (0.03, 0.1, 0.4)
    recalls, shares = np.transpose(
        [recall_and_false_share(supports(graded, 6, "cpu", fdr=fdr)) for fdr in rates]
    )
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

    assert recall_and_false_share(supports(faint, 2, device))[0] == 1


def test_the_classic_rule(device):
    recall, false_share = recall_and_false_share(supports(kinds.copies, 4, device, rule="classic"))
    assert recall == 1
    assert false_share <= 0.15
