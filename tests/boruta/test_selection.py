"""The statistical claims, over seeds, on each device."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks import dependent, designs, held_out, kinds, needed, problems
from benchmarks.calibration import FAMILIES, recall_and_false_share, textbook_recall_and_false_share
from gpuboruta import EmptySelectionWarning, GPUBoruta


@pytest.mark.parametrize("family", ["kinds", "needed", "designs", "dependent", "crossed"])
def test_true_columns_are_found_and_false_ones_held_down(family, device):
    makers = FAMILIES[family]
    n_seeds = 2 if family == "crossed" else 4
    results = {
        name: recall_and_false_share(makers[name], n_seeds, device=device) for name in makers
    }
    recalls, shares = np.transpose(list(results.values()))
    assert shares.mean() <= 0.08
    if family == "crossed":
        textbook = [textbook_recall_and_false_share(name, n_seeds)[0] for name in makers]
        assert recalls.mean() >= 0.97 * np.mean(textbook)
    else:
        assert recalls.mean() >= 0.95
    # A few seeds pin down the mean of all problems. One that looks bad gets enough to tell.
    for name, (recall, share) in results.items():
        least = 0.8
        if (
            family == "crossed"
        ):  # The textbook is a yardstick where it holds false discoveries down.
            of_textbook, false_share = textbook_recall_and_false_share(name, 6)
            least = min(0.5, 0.75 * of_textbook) if false_share < 0.25 or recall >= 0.5 else 0
        for count in (10, 40):
            if recall < least or share > 0.15:
                recall, share = recall_and_false_share(makers[name], count, device=device)
        assert recall >= least, name
        assert share <= 0.15, name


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
    X = rng.standard_normal((500, 8500), np.float32)
    y = X[:, 7] * X[:, 8400] > 0
    with pytest.warns(EmptySelectionWarning, match="not searched.*pairs='all'"):
        GPUBoruta(random_state=0).fit(X, y)
    assert GPUBoruta(pairs="all", random_state=0).fit(X, y).support_[[7, 8400]].all()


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
