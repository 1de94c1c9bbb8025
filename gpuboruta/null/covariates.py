"""The functions of the covariates that are taken out: levels, curves, steps and bends."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import fdtr

from gpuboruta.backend.arrays import TINY
from gpuboruta.backend.device import CPU
from gpuboruta.data.values import Values
from gpuboruta.null.adjustment import Adjustment
from gpuboruta.stats.factor import Factor

MAX_NUMBERED_LEVELS = 50  # Whole numbers with more values are a quantity, not batch numbers.
UNITS_PER_LEVEL = 8  # With fewer, a level each would use up the rows or groups.
LABEL_ALPHA = 0.005  # on each side, for a number with more values
MAX_TERM_SHARE = 0.7  # of the rows. Pairs take a half, and more where some lack a sample.
MAX_DENSE_LEVELS = 32  # The largest factor past this is absorbed, at a cost free of its levels.
MAX_TERMS = 2000  # Orthogonalizing them takes rows x terms squared.
BYTES_PER_TERM = 20  # for each row: five float32 copies while the bases are built
MAX_KNOTS = 8  # Five suit most curves (Harrell, 2015), and large samples can afford more.
UNITS_PER_KNOT = 50  # Curves that y has not asked for use up at most 2% of the rows or groups.
UNITS_PER_ADDED_TERM = 15  # The usual rule of thumb against overfitting a regression.
MAX_ADDED_TERMS = 40  # Each costs a new search, and a product for every cell of X.
MAX_CROSSED_TERMS = 64  # Trying their products costs the square of this.
MIN_GAIN = 12  # A chi-square that chance gives one term in 2,000.


@dataclass(frozen=True)
class Covariates:
    levels: list[np.ndarray]  # of each category, in each row
    numbers: list[np.ndarray]
    units: list[int]  # for each of `numbers`: the groups if it is constant in them, else the rows
    groups: Factor | None

    @classmethod
    def of(cls, values: Values, groups: Factor | None, outputs: np.ndarray) -> Self:
        """A number is a label too if its values are few, or if the outputs x rows say so."""
        levels, numbers, units = [], [], []
        for row, is_category in zip(*values, strict=True):
            level, distinct = pd.factorize(row, use_na_sentinel=False)
            n_units = len(row)
            if groups is not None and _is_constant_within(level, groups):
                n_units = groups.n_levels
            # Batches are often numbered, and a level for each covers any curve as well.
            is_whole = (np.isnan(distinct) | (distinct == np.floor(distinct))).all()
            max_levels = min(MAX_NUMBERED_LEVELS, n_units / UNITS_PER_LEVEL) if is_whole else 0
            if is_category or len(distinct) <= max(3, max_levels):
                levels.append(level)
                continue
            numbers.append(row.astype(float))
            units.append(n_units)
            if len(distinct) <= MAX_TERM_SHARE * n_units and _acts_as_label(row, level, outputs):
                levels.append(level)
        return cls(sorted(levels, key=np.max), numbers, units, groups)

    def adjustment(self, n_rows: int) -> Adjustment:
        """The unweighted map that takes out every level, and a curve for every number."""
        dense, factor = self.levels, None
        if dense and dense[-1].max() >= MAX_DENSE_LEVELS:
            dense, factor = dense[:-1], Factor.of(dense[-1])
        knots = [self._n_knots(units) for units in self.units]
        n_dense = sum(int(level.max()) for level in dense)
        _check_size(n_rows, n_dense + len(knots), 1 if factor is None else factor.n_levels)
        CPU.require(
            BYTES_PER_TERM * n_rows * (n_dense + sum(knots)), "Use covariates with fewer levels."
        )
        terms = [np.arange(level.max())[:, None] == level for level in dense]
        terms += [_curve(row, n_knots) for row, n_knots in zip(self.numbers, knots, strict=True)]
        adjustment = Adjustment.of(n_rows, factor=factor)
        return adjustment.extended(np.vstack(terms, dtype=np.float32)) if terms else adjustment

    def refined(self, adjustment: Adjustment, outputs: np.ndarray) -> Adjustment:
        """`adjustment` with the further terms that the outputs x rows call for, best first."""
        trends = self._trends(adjustment.n_rows)
        orders = [np.argsort(trend) for trend in trends[: len(self.numbers)]]
        index = np.linalg.lstsq(trends @ trends.T, trends @ outputs[0], rcond=1e-6)[0] @ trends
        n_units = min(self.units, default=adjustment.n_rows)
        max_terms = adjustment.n_terms + min(MAX_ADDED_TERMS, n_units // UNITS_PER_ADDED_TERM)
        n_knots = int(np.clip(n_units // UNITS_PER_ADDED_TERM, 3, MAX_KNOTS))
        while adjustment.n_terms < max_terms:
            left = adjustment.apply(outputs)

            def candidates(left: np.ndarray = left) -> Iterator[np.ndarray]:
                for row, trend, order in zip(self.numbers, trends, orders, strict=False):
                    yield _sharpest_step(trend, order, left)
                    yield _curve(row, n_knots)
                if len(self.levels) + len(self.numbers) > 1:
                    # Covariates seldom just add up: a class, for one, saturates.
                    yield _curve(index, n_knots)
                    yield _curve(outputs[0] - left[0], n_knots)
                    yield from _bends(trends, left, n_knots)

            scored = (
                (self._gain(terms, left), terms)
                for terms in map(adjustment.new_directions, candidates())
            )
            gain, terms = max(scored, key=lambda pair: pair[0], default=(0, left))
            if gain < MIN_GAIN:
                break
            adjustment = adjustment.extended(terms)
        return adjustment

    def _n_knots(self, n_units: int) -> int:
        """Two knots give a straight line, which is all that a few dozen units can afford."""
        affordable = 2 + n_units // (UNITS_PER_KNOT * len(self.numbers))
        return min(affordable, MAX_KNOTS)

    def _trends(self, n_rows: int) -> np.ndarray:
        """The standardized terms x rows whose products and sums may be added: numbers first."""
        flags = (level == k for level in self.levels for k in range(level.max()))
        rows = (_unit_range(row) for row in self.numbers)
        trends = list(islice(chain(rows, flags), MAX_CROSSED_TERMS))
        stacked = np.array(trends, np.float32).reshape(-1, n_rows)
        stacked -= stacked.mean(axis=1, keepdims=True)
        stacked /= stacked.std(axis=1, keepdims=True) + 1e-12
        return stacked

    def _gain(self, terms: np.ndarray, residuals: np.ndarray) -> float:
        """The squared standard errors by which the terms fit an output, beyond chance."""

        def of_output(residual: np.ndarray) -> float:
            parts = terms * residual
            parts = parts if self.groups is None else self.groups.sums(parts)
            return float((parts.sum(axis=1) ** 2 / ((parts**2).sum(axis=1) + TINY) - 1).sum())

        return max(map(of_output, residuals)) if terms.size else 0.0


def _is_constant_within(level: np.ndarray, groups: Factor) -> bool:
    return bool((groups.expand(level[groups.order[groups.starts]]) == level).all())


def _acts_as_label(row: np.ndarray, level: np.ndarray, outputs: np.ndarray) -> bool:
    """Whether y differs between a number's values as no curve does, by a test of lack of fit.

    A y that differs less than chance would make it was assigned within them, as in pairs.
    """
    factor, curve = Factor.of(level), Adjustment.of(len(row)).extended(_curve(row, MAX_KNOTS))
    n_between, n_within = factor.n_levels - curve.n_terms, len(row) - factor.n_levels
    if n_between < 1:
        return False
    left = curve.apply(outputs)
    between = (factor.sums(left) ** 2 / np.bincount(level)).sum(axis=1)
    within = np.maximum((left**2).sum(axis=1) - between, TINY)
    below = fdtr(n_between, n_within, (between / n_between) / (within / n_within).astype(float))
    return bool(np.minimum(below, 1 - below).min() < LABEL_ALPHA / len(outputs))


def _check_size(n_rows: int, n_dense: int, n_absorbed: int) -> None:
    if n_dense + n_absorbed > MAX_TERM_SHARE * n_rows:
        raise ValueError(
            f"The covariates need {n_dense + n_absorbed} terms, too many for {n_rows} rows. Drop "
            "some, or merge rare levels. If one names subjects or families, pass it as groups."
        )
    if n_dense > MAX_TERMS:
        raise ValueError(
            f"Beside the one with the most levels, the covariates need {n_dense:,} terms, and the "
            f"limit is {MAX_TERMS:,}. Drop some, or merge rare levels."
        )


def _unit_range(row: np.ndarray) -> np.ndarray:
    known = row[np.isfinite(row)]
    low, high = known.min(), known.max()
    return (np.nan_to_num(row, nan=low, neginf=low, posinf=high) - low) / (high - low or 1)


def _curve(row: np.ndarray, n_knots: int) -> np.ndarray:
    """A natural cubic spline with knots at quantiles, and terms for blanks and infinities."""
    x, known = _unit_range(row.astype(float)), np.isfinite(row)
    knots = np.unique(np.quantile(x[known], np.linspace(0.02, 0.98, n_knots)))[:, None]
    cubes = np.maximum(x - knots, 0) ** 3
    slopes = (cubes[:-1] - cubes[-1:]) / (knots[-1] - knots[:-1])
    others = [] if known.all() else [np.isnan(row), np.isinf(row)]
    terms = np.vstack([x, slopes[:-1] - slopes[-1:], *others])
    # The cubes are nearly collinear, so they are set apart before they are rounded to float32.
    terms -= terms.mean(axis=1, keepdims=True)
    terms /= np.maximum(np.linalg.norm(terms, axis=1, keepdims=True), 1e-300)
    variances, directions = np.linalg.eigh(terms @ terms.T)
    return directions[:, variances > 1e-12].T @ terms


def _sharpest_step(row: np.ndarray, order: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    drift = (residuals[:, order].cumsum(axis=1)[:, :-1] ** 2).sum(axis=0)
    drift *= np.diff(row[order]) > 0
    return (row > row[order[drift.argmax()]])[None]


def _bends(trends: np.ndarray, residuals: np.ndarray, n_knots: int) -> Iterator[np.ndarray]:
    """The product of two covariates that fits best, and a curve along the sharpest bend."""
    if len(trends) < 2:
        return
    bend = max(((trends * residual) @ trends.T for residual in residuals), key=np.linalg.norm)
    first, second = np.unravel_index(np.argmax(np.triu(bend, 1) ** 2), bend.shape)
    yield (trends[first] * trends[second])[None]
    sizes, directions = np.linalg.eigh(bend)
    yield _curve(directions[:, np.abs(sizes).argmax()] @ trends, n_knots)
