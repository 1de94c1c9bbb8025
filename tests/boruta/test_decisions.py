"""The rules, driven by scripted importances, and the p-values behind them."""

import numpy as np
import pytest
from scipy import stats

from gpuboruta.boruta import decisions
from gpuboruta.boruta.judge import Gains, Scores
from gpuboruta.boruta.rounds import run_classic, run_greedy
from gpuboruta.stats.tails import neg_log_p


class Scripted:
    """Gives the importances of a script, rounds x columns, against shadows from 0 to 1."""

    rounds_at_once = 8

    def __init__(self, script, evidence=None, perc=100):
        self.script, self.evidence, self.perc, self.asked = np.float32(script), evidence, perc, []

    def shadows(self, rounds):
        return list(rounds)

    def gains(self, rounds, active, label):
        self.asked.append(active.copy())
        shadows = np.tile(np.linspace(0, 1, 101, dtype=np.float32), (len(rounds), 1))
        real, thresholds = self.script[rounds], decisions.shadow_thresholds(shadows, self.perc)
        if self.evidence is None:
            return Gains(real, thresholds, Scores(np.median(real, axis=0), shadows))
        return Gains(real, thresholds, self.evidence, self.evidence.shadow.max(axis=1))


def test_the_screens_settle_equal_gains_unless_both_are_nothing():
    evidence = Scores(np.float32([9, 2, 9]), np.full((1, 5), 4, np.float32))
    gains = Gains(np.float32([[12, 12, 11]]), np.float32([12]), evidence, np.float32([4]))
    assert decisions.find_hits(gains).tolist() == [[True, False, False]]
    assert not decisions.find_hits(
        gains._replace(real=0 * gains.real, thresholds=np.zeros(1))
    ).any()


def test_one_hit_confirms_under_the_published_rule_and_a_tie_is_no_hit():
    script = [[2, 0, 1, 0.95], [2, 0, 1, 0.95], [2, 1.01, 1, 0.95]]
    selection = run_greedy(Scripted(script), 4, 3, fdr=None)
    assert selection.hits.tolist() == [3, 1, 0, 0]
    assert selection.confirmed.tolist() == [True, True, False, False]
    assert not selection.tentative.any()
    assert run_greedy(Scripted(script, perc=90), 4, 3, fdr=None).hits.tolist() == [3, 1, 3, 3]


def test_the_guard_asks_for_a_hit_and_a_q_value():
    shadows = np.random.default_rng(0).exponential(size=(3, 100)).astype(np.float32)
    evidence = Scores(np.float32([30, 1, 30, 1]), shadows)
    selection = run_greedy(Scripted([[2, 2, 0, 0]] * 3, evidence), 4, 3, fdr=0.1)
    assert selection.confirmed.tolist() == [True, False, False, False]
    assert selection.tentative.tolist() == [False, True, False, False]


def test_without_evidence_the_median_importance_meets_the_pooled_shadows():
    selection = run_greedy(Scripted([[2, 2], [2, 0.505], [0, 0]]), 2, 3, fdr=0.1)
    np.testing.assert_allclose(selection.pvalues, [1 / 304, 151 / 304])
    assert selection.confirmed.tolist() == [True, False]


def test_the_classic_rule_decides_as_soon_as_the_binomial_test_does():
    script = [[2, 0, 2 * (number % 2)] for number in range(30)]
    source = Scripted(script)
    selection = run_classic(source, 3, 30, alpha=0.05, bonferroni=True, verbose=False)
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
def test_p_values_follow_the_shadows_and_then_theorys_slope_but_never_undercut_the_nominal(scale):
    shadows = np.random.default_rng(0).exponential(scale, (15, 2000)).astype(np.float32)
    evidence = np.linspace(3, 60, 200, dtype=np.float32)
    pvalues = decisions.calibrated_pvalues(
        evidence, decisions.shadow_pvalues(Scores(evidence, shadows))
    )
    assert (np.diff(pvalues) <= 0).all()
    assert (pvalues >= decisions.nominal_pvalues(evidence)).all()
    reached = evidence < np.sort(shadows.ravel())[-10]
    np.testing.assert_allclose(
        -np.log(pvalues[reached]), evidence[reached] / max(scale, 1), rtol=0.25
    )
    np.testing.assert_allclose(np.diff(-np.log(pvalues[-50:])), np.diff(evidence[-50:]), rtol=1e-3)


@pytest.mark.parametrize("freedom", [1.0, 2.0, 5.0, 14.0, 300.0])
def test_the_chi_square_tail_is_close_and_errs_high(freedom):
    exact = np.geomspace(1e-3, 1e-200, 50)
    found = neg_log_p(stats.chi2.isf(exact, freedom), freedom)
    np.testing.assert_allclose(found, -np.log(exact), atol=0.2)
    assert (np.diff(neg_log_p(np.linspace(0, 3 * freedom, 50), freedom)) > 0).all()
