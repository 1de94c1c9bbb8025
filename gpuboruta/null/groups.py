"""Weighing groups as a random-intercept model would."""

from typing import NamedTuple

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import fdtr

from gpuboruta.backend.arrays import TINY
from gpuboruta.null.adjustment import Adjustment
from gpuboruta.stats.factor import Factor

# Capped, so that a y which hardly varies inside groups is still read between them.
MAX_INTRACLASS_CORRELATION = 0.7
MAX_SIZE_RATIO = 3  # No group counts for more than so many of the mean size.
# A y that is more even across the groups than chance makes it was assigned within them, as before
# and after are. Then the groups' own levels are noise, and a lone sample counts for little.
PAIRED_ALPHA, PAIRED_CORRELATION = 0.001, 0.95


class GroupShares(NamedTuple):
    """Each group's share of a true effect's score: outputs x groups."""

    expected: np.ndarray  # from its size alone
    observed: np.ndarray  # from its residuals, as the few groups of a rare class hold most
    discounts: np.ndarray  # what the mixed model takes off, times the square of a group's total


def capped_weights(groups: Factor, weights: np.ndarray | None) -> np.ndarray | None:
    """The rows' weights, lowered in the largest groups, which would carry a sandwich alone."""
    sizes = np.bincount(groups.levels)
    largest = MAX_SIZE_RATIO * sizes.mean()
    if sizes.max() <= largest:
        return weights
    caps = groups.expand(np.minimum(largest / sizes, 1))
    return caps if weights is None else caps * weights


def discount_groups(
    adjustment: Adjustment, residuals: np.ndarray, groups: Factor
) -> tuple[np.ndarray, GroupShares]:
    """The outputs x rows less their predicted group intercepts.

    Otherwise chance differences between a few large groups drown the effects inside them.
    """
    weight = adjustment.root_weight**2
    correlations = [_intraclass_correlation(adjustment, output, groups) for output in residuals]
    pairs = zip(residuals, correlations, strict=True)
    discounted = np.array([_less_intercepts(adjustment, *pair, groups) for pair in pairs])
    sizes, shared = groups.sums(weight), np.array(correlations, np.float32)[:, None]
    expected = sizes / (1 - shared + shared * sizes)
    observed = np.maximum(groups.sums(residuals * discounted * weight), TINY)
    expected, observed = (part / part.sum(axis=1, keepdims=True) for part in (expected, observed))
    return discounted, GroupShares(expected, observed, shared / (1 - shared + shared * sizes))


def _less_intercepts(
    adjustment: Adjustment, residual: np.ndarray, correlation: float, groups: Factor
) -> np.ndarray:
    """The mixed-model equations (Henderson, 1975), with the covariates, by conjugate gradients."""
    if correlation == 0:
        return residual
    ridge, root_weight = (1 - correlation) / correlation, adjustment.root_weight

    def fitted(intercepts: np.ndarray) -> np.ndarray:
        return adjustment.without_covariates(groups.expand(intercepts) * root_weight)

    def normal_equations(intercepts: np.ndarray) -> np.ndarray:
        return groups.sums(fitted(intercepts) * root_weight) + ridge * intercepts

    shape, diagonal = (groups.n_levels,) * 2, groups.sums(root_weight**2) + ridge
    intercepts, _ = cg(
        LinearOperator(shape, normal_equations, dtype=float),
        groups.sums(residual * root_weight).astype(float),
        M=LinearOperator(shape, lambda sums: sums / diagonal, dtype=float),
        rtol=1e-8,  # What is left of a large group's mean is a thousandth of it, or less.
        maxiter=200,
    )
    return (residual - fitted(intercepts)).astype(np.float32)


def within_variance(scores: np.ndarray, weight: np.ndarray, groups: Factor) -> np.ndarray:
    """That of a row of weight 1 about its group's mean. `scores` are weighted residuals."""
    means = groups.sums(scores) / groups.sums(weight)
    residual_df = max(len(weight) - groups.n_levels, 1)
    return ((scores - weight * groups.expand(means)) ** 2).sum(axis=-1) / residual_df


def _intraclass_correlation(adjustment: Adjustment, residual: np.ndarray, groups: Factor) -> float:
    """The estimate of the analysis of variance."""
    weight, scores = adjustment.root_weight**2, residual * adjustment.root_weight
    within = float(within_variance(scores, weight, groups))
    squares = float((groups.sums(scores) ** 2 / groups.sums(weight)).sum())
    n_between, n_within = groups.n_levels - 1, max(len(residual) - groups.n_levels, 1)
    if fdtr(n_between, n_within, squares / n_between / (within + TINY)) < PAIRED_ALPHA:
        return PAIRED_CORRELATION
    between = max(squares - groups.n_levels * within, 0) / len(residual)
    return min(between / (between + within + TINY), MAX_INTRACLASS_CORRELATION)
