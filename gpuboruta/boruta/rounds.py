"""Boruta's rounds: shadows, trees, hits and decisions, by the greedy rule or the classic."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil, log2
from types import ModuleType
from typing import Self

import numpy as np
from scipy.stats import binom

from gpuboruta.backend.arrays import Array, namespace, to_host
from gpuboruta.backend.progress import progress_bar
from gpuboruta.boruta import decisions
from gpuboruta.boruta.judge import Judge


@dataclass(frozen=True)
class Selection:
    """The outcome of a fit, in host arrays."""

    confirmed: np.ndarray
    tentative: np.ndarray
    hits: np.ndarray
    pvalues: np.ndarray
    qvalues: np.ndarray
    scores: np.ndarray  # the evidence behind the p-values
    history: np.ndarray  # rounds x columns; NaN once the classic rule has rejected a column
    thresholds: np.ndarray
    shadow_pvalues: np.ndarray  # the share of shadows that did as well as each column
    joint_importances: np.ndarray | None  # None with an estimator
    finest_fdr: float | None = None  # the least q-value that a lone column could have had

    @cached_property
    def importances(self) -> np.ndarray:
        tried = ~np.isnan(self.history)
        return self.history.sum(axis=0, dtype=float, where=tried) / tried.sum(axis=0)

    def best_confirmed(self) -> np.ndarray:
        """The confirmed columns, by importance."""
        order = np.lexsort((-self.scores, -self.importances))
        return order[self.confirmed[order]]

    def rescaled(self, scale: Callable[[np.ndarray], np.ndarray]) -> Self:
        """With every importance on another scale."""
        joint = None if self.joint_importances is None else scale(self.joint_importances)
        history, thresholds = scale(self.history), scale(self.thresholds)
        return replace(self, history=history, thresholds=thresholds, joint_importances=joint)


def run_greedy(judge: Judge, n_columns: int, n_rounds: int, fdr: float | None) -> Selection:
    """Greedy Boruta (Vana and Prado, 2025): one hit confirms, here within the rate `fdr`."""
    shadows = judge.shadows(range(n_rounds))
    gains = judge.gains(shadows, np.ones(n_columns, bool), "Rounds")
    hits = decisions.find_hits(gains).sum(axis=0)
    pvalues, among_shadows = decisions.pvalues(gains)
    qvalues = decisions.benjamini_hochberg(pvalues)
    confirmed, tentative = decisions.guard(hits, qvalues, fdr)

    return Selection(
        confirmed=to_host(confirmed),
        tentative=to_host(tentative),
        hits=to_host(hits),
        pvalues=to_host(pvalues),
        qvalues=to_host(qvalues),
        scores=to_host(gains.scores.real).copy(),
        history=to_host(gains.real.copy()),
        thresholds=to_host(gains.thresholds),
        shadow_pvalues=to_host(among_shadows),
        joint_importances=None if gains.joint is None else to_host(gains.joint),
        finest_fdr=0.0 if gains.is_screened else n_columns / (1 + gains.scores.shadow.size),
    )


def run_classic(
    judge: Judge, n_columns: int, max_rounds: int, alpha: float, bonferroni: bool, verbose: bool
) -> Selection:
    """Kursa and Rudnicki's test: after each round, are a column's hits more or fewer than half?"""
    n_tests = n_columns if bonferroni else 1
    size = max(ceil(log2(n_tests / alpha)), 1) if judge.rounds_at_once else max_rounds
    state = None
    history: list[Array] = []
    thresholds: list[Array] = []
    with progress_bar(None, "Rounds", is_shown=verbose, total=max_rounds) as progress:
        while len(history) < max_rounds and (state is None or state.undecided.any()):
            rounds = range(len(history), min(len(history) + size, max_rounds))
            active = np.ones(n_columns, bool) if state is None else to_host(~state.rejected)
            gains = judge.gains(judge.shadows(rounds), active, None)
            xp, hits = namespace(gains.real), decisions.find_hits(gains)
            state = state or _BinomialTests(xp, n_columns, alpha / n_tests)
            for real, threshold, hit in zip(gains.real, gains.thresholds, hits, strict=True):
                if not state.undecided.any():
                    break
                history.append(xp.where(state.rejected, np.float32("nan"), real))
                thresholds.append(threshold)
                state.add_round(hit & ~state.rejected)
            progress.update(len(rounds))
            size = judge.rounds_at_once or size
    assert state is not None
    pvalues, has_screens = to_host(state.pvalues), gains.is_screened
    among_shadows = decisions.shadow_pvalues(gains.scores) if has_screens else pvalues
    return Selection(
        confirmed=to_host(state.confirmed),
        tentative=to_host(state.undecided),
        hits=to_host(state.hits),
        pvalues=pvalues,
        qvalues=np.minimum(pvalues * n_tests, 1),
        scores=to_host(gains.scores.real if has_screens else state.hits).copy(),
        history=to_host(xp.stack(history)),
        thresholds=to_host(xp.stack(thresholds)),
        shadow_pvalues=to_host(among_shadows),
        joint_importances=None if gains.joint is None else to_host(gains.joint),
    )


class _BinomialTests:
    def __init__(self, xp: ModuleType, n_columns: int, level: float) -> None:
        self.level, self.n_rounds = level, 0
        self.hits = xp.zeros(n_columns, int)
        self.pvalues = xp.ones(n_columns)  # as they stood when each column was decided
        self.confirmed, self.rejected = xp.zeros((2, n_columns), bool)

    @property
    def undecided(self) -> Array:
        return ~(self.confirmed | self.rejected)

    def add_round(self, hit: Array) -> None:
        xp, undecided = namespace(hit), self.undecided
        self.n_rounds += 1
        self.hits += hit
        at_least = xp.asarray(binom.sf(np.arange(self.n_rounds + 1) - 1, self.n_rounds, 0.5))
        self.pvalues = xp.where(undecided, at_least[self.hits], self.pvalues)
        self.confirmed |= undecided & (self.pvalues < self.level)
        self.rejected |= self.undecided & (at_least[self.n_rounds - self.hits] < self.level)
