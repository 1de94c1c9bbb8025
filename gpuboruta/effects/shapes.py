"""The shape of the link between a column and y, from y's mean in each of the column's codes."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from gpuboruta.backend.arrays import TINY, Array, count_by, namespace, to_host
from gpuboruta.backend.trees import N_CODES
from gpuboruta.stats.polynomials import weighted_polynomials

# Chi-squares on one degree of freedom. The column is known to matter, so the first is mild.
MIN_TREND, MIN_BLANK_EFFECT = 6.6, 10.8  # p = 0.01 and 0.001
MIN_STEP = 15  # for the best rising or falling fit, which chance reaches once in 200
MIN_TURN = 4  # by which a parabola must beat that fit
LACK_OF_FIT_P = 0.001  # strict, as a lack of fit blanks the effect
# Among many rows any wiggle is significant. One with less of the link's variance does not count.
MIN_TURN_SHARE = 0.1


class CodeSums(NamedTuple):
    """Columns x codes, with the blanks in a bin of their own."""

    sums: np.ndarray  # of a target that has variance 1
    weights: np.ndarray
    blank_sums: np.ndarray  # columns
    blank_weights: np.ndarray

    @classmethod
    def of(cls, codes: Array, is_blank: Array, target: Array, weight: Array | None) -> "CodeSums":
        """`codes` and `is_blank` are columns x rows, and `target` is that or one row for all."""
        xp, n_bins = namespace(codes), N_CODES + 1
        bins = xp.where(is_blank, np.uint8(N_CODES), codes).astype(np.intp)
        bins += xp.arange(len(bins))[:, None] * n_bins

        def by_bin(values: Array | None) -> np.ndarray:
            each = None if values is None else xp.broadcast_to(values, bins.shape).ravel()
            totals = to_host(count_by(bins.ravel(), len(bins) * n_bins, each))
            return totals.reshape(-1, n_bins).astype(float)

        sums, weights = by_bin(target), by_bin(weight)
        return cls(sums[:, :-1], weights[:, :-1], sums[:, -1], weights[:, -1])


class Shape(NamedTuple):
    rises: np.ndarray  # y does so with the values, and does not turn
    falls: np.ndarray
    turns: np.ndarray
    is_in_blanks: np.ndarray  # y differs in the blank rows, and not with the values
    trend_signs: np.ndarray  # of a straight line through the codes, and 0 where it is not clear


def find_shapes(bins: CodeSums, design_effects: np.ndarray) -> Shape:
    """Dependent rows inflate a column's chi-squares, so they are divided by its design effect."""
    weights, total = bins.weights, bins.weights.sum(axis=1) + TINY
    centre = bins.sums.sum(axis=1) / total
    sums = (bins.sums - weights * centre[:, None]) / np.sqrt(design_effects)[:, None]
    standardized = sums / np.sqrt(weights + TINY)
    any_shape = (standardized**2).sum(axis=1)
    trend, curve = (
        (polynomial * standardized).sum(axis=1) ** 2
        for polynomial in weighted_polynomials(np.arange(N_CODES, dtype=float), np.sqrt(weights), 2)
    )
    rising, falling = _rising_fit(sums, weights), _rising_fit(-sums, weights)
    monotone = np.maximum(rising, falling)
    chance = chdtri(np.maximum((weights > 0).sum(axis=1) - 1, 1), LACK_OF_FIT_P)
    turns = (trend + curve > monotone + MIN_TURN) | (any_shape > monotone + chance)
    turns &= any_shape - monotone > MIN_TURN_SHARE * any_shape
    has_direction = (trend > MIN_TREND) | (monotone > MIN_STEP)

    gap = bins.blank_sums - bins.blank_weights * centre
    blanks = gap**2 * total / ((bins.blank_weights + TINY) * (bins.blank_weights + total))
    values_matter = has_direction | turns | (any_shape > chance)
    is_monotone, is_in_blanks = has_direction & ~turns, (blanks > MIN_BLANK_EFFECT) & ~values_matter
    rises, falls = is_monotone & (rising > falling), is_monotone & (rising < falling)
    trend_signs = np.sign(sums @ np.arange(N_CODES)) * (trend > MIN_TREND)
    return Shape(rises, falls, turns, is_in_blanks, trend_signs)


def _rising_fit(sums: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The chi-square of each isotonic regression, by its max-min formula (Barlow et al., 1972)."""

    def over_spans(values: np.ndarray) -> np.ndarray:
        """Columns x first code x last code."""
        through = values.cumsum(axis=1)
        return through[:, None, :] - (through - values)[:, :, None]

    span_weights = over_spans(weights)
    means = np.where(span_weights > 0, over_spans(sums) / np.maximum(span_weights, TINY), np.inf)
    lowest_onward = np.minimum.accumulate(means[:, :, ::-1], axis=2)[:, :, ::-1]
    starts_in_time = np.tri(N_CODES, dtype=bool).T
    fitted = np.where(starts_in_time, lowest_onward, -np.inf).max(axis=1)
    return (weights * np.where(weights > 0, fitted, 0) ** 2).sum(axis=1)
