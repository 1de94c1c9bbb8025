"""The rules, driven by scripted importances, and the p-values behind them."""

import numpy as np
import pytest
from scipy import stats

from gpuboruta.boruta import decisions
from gpuboruta.boruta.judge import Scores
from gpuboruta.boruta.rounds import run_classic, run_greedy
from gpuboruta.stats.tails import neg_log_p


class Scripted:
    """Gives the importances of a script, rounds x columns, against shadows from 0 to 1."""

    def __init__(self, script, evidence=None):
        self.script, self.evidence, self.asked = np.float32(script), evidence, []

    def importances(self, rounds, active, label):
        self.asked.append(active.copy())
        shadows = np.tile(np.linspace(0, 1, 101, dtype=np.float32), (len(rounds), 1))
        return Scores(self.script[list(rounds)], shadows)


def test_one_hit_confirms_under_the_published_rule_and_a_tie_is_no_hit():
    script = [[2, 0, 1, 0.95], [2, 0, 1, 0.95], [2, 1.01, 1, 0.95]]
    selection = run_greedy(Scripted(script), 4, 3, perc=100, fdr=None)
    assert selection.hits.tolist() == [3, 1, 0, 0]
    assert selection.confirmed.tolist() == [True, True, False, False]
    assert not selection.tentative.any()
    assert run_greedy(Scripted(script), 4, 3, perc=90, fdr=None).hits.tolist() == [3, 1, 3, 3]


def test_the_guard_asks_for_a_hit_and_a_q_value():
    shadows = np.random.default_rng(0).exponential(size=(3, 100)).astype(np.float32)
    evidence = Scores(np.float32([30, 1, 30, 1]), shadows)
    selection = run_greedy(Scripted([[2, 2, 0, 0]] * 3, evidence), 4, 3, perc=100, fdr=0.1)
    assert selection.confirmed.tolist() == [True, False, False, False]
    assert selection.tentative.tolist() == [False, True, False, False]


def test_without_evidence_the_median_importance_meets_the_pooled_shadows():
    selection = run_greedy(Scripted([[2, 2], [2, 0.505], [0, 0]]), 2, 3, perc=100, fdr=0.1)
    np.testing.assert_allclose(selection.pvalues, [1 / 304, 151 / 304])
    assert selection.confirmed.tolist() == [True, False]


def test_the_classic_rule_decides_as_soon_as_the_binomial_test_does():
    script = [[2, 0, 2 * (number % 2)] for number in range(30)]
    source = Scripted(script)
    selection = run_classic(source, 3, 30, 100, alpha=0.05, bonferroni=True, verbose=False)
    assert selection.confirmed.tolist() == [True, False, False]
    assert selection.tentative.tolist() == [False, False, True]
    assert selection.pvalues[0] == 0.5**6  # The first power of a half below 0.05 / 3.
    assert np.isnan(selection.history[:, 1]).tolist() == [False] * 6 + [True] * 24
    assert source.asked[-1].tolist() == [True, False, True]


@pytest.mark.parametrize("seed", range(10))
def test_q_values_are_benjamini_and_hochbergs(seed):
    rng = np.random.default_rng(seed)
    pvalues = rng.random(rng.integers(1, 300)).round(2) ** 3
    expected = stats.false_discovery_control(pvalues)
    np.testing.assert_allclose(decisions.benjamini_hochberg(pvalues), expected)


@pytest.mark.parametrize("scale", [0.5, 1, 2])
def test_p_values_follow_the_shadows_tail_but_never_undercut_the_nominal(scale):
    shadows = np.random.default_rng(0).exponential(scale, (15, 2000)).astype(np.float32)
    evidence = np.linspace(3, 60, 200, dtype=np.float32)
    pvalues = decisions.calibrated_pvalues(
        evidence, decisions.shadow_pvalues(Scores(evidence, shadows))
    )
    assert (np.diff(pvalues) <= 0).all()
    assert (pvalues >= decisions.nominal_pvalues(evidence)).all()
    np.testing.assert_allclose(-np.log(pvalues), evidence / max(scale, 1), rtol=0.25)


@pytest.mark.parametrize("freedom", [1.0, 2.0, 5.0, 14.0, 300.0])
def test_the_chi_square_tail_is_close_and_errs_high(freedom):
    exact = np.geomspace(1e-3, 1e-200, 50)
    found = neg_log_p(stats.chi2.isf(exact, freedom), freedom)
    np.testing.assert_allclose(found, -np.log(exact), atol=0.2)
    assert (np.diff(neg_log_p(np.linspace(0, 3 * freedom, 50), freedom)) > 0).all()
