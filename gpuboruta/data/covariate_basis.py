"""The functions of the covariates that are taken out: levels, curves, steps and bends."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from gpuboruta.backend.arrays import sum_by
from gpuboruta.backend.device import CPU

MOST_KNOTS = 8
MOST_ADDED_TERMS = 40
MOST_CROSSED_TERMS = 64
ROWS_A_TERM = 15
LEAST_GAIN = 12


def as_levels(numbers: np.ndarray, is_category: np.ndarray) -> list[np.ndarray | None]:
    """Each covariate's level in each row, or None for one that is better read as a curve."""
    found: list[np.ndarray | None] = []
    for row, categorical in zip(numbers, is_category, strict=True):
        levels, values = pd.factorize(row, use_na_sentinel=False)
        # Batches are often numbered, and a level for each covers any curve as well.
        whole = (np.isnan(values) | (values == np.floor(values))).all()
        few = len(values) <= max(3, min(50, len(row) / 8) * whole)
        found.append(levels if categorical or few else None)
    return found


def build_basis(
    numbers: np.ndarray,
    levels: list[np.ndarray | None],
    residual: np.ndarray,
    groups: np.ndarray | None,
) -> np.ndarray:
    """Orthonormal columns that span the levels and curves, and what else `residual` calls for."""
    n_rows = numbers.shape[1]
    curved = [row.astype(float) for row, lv in zip(numbers, levels, strict=True) if lv is None]
    n_fixed = 1 + len(curved) + sum(lv.max() for lv in levels if lv is not None)
    if n_fixed > n_rows / 2:
        raise ValueError(
            f"The covariates need {n_fixed} terms, too many for {n_rows} rows. Drop some, or "
            "merge rare levels. If one names subjects or families, pass it as groups."
        )
    CPU.require(24 * n_rows * n_fixed, "Use covariates with fewer levels.")
    n_knots = int(np.clip(n_rows // ROWS_A_TERM // max(len(curved), 1), 3, MOST_KNOTS))
    curves = [_curve_terms(row, n_knots) for row in curved]
    flags = [lv[:, None] == np.arange(lv.max()) for lv in levels if lv is not None]
    ones = np.ones((n_rows, 1))
    basis = orthonormal(np.hstack([ones, *curves, *flags]))

    trends = np.hstack([ones, *(curve[:, :1] for curve in curves), *sorted(flags, key=np.size)])
    trends = trends[:, 1 : 1 + MOST_CROSSED_TERMS]
    trends = (trends - trends.mean(axis=0)) / (trends.std(axis=0) + 1e-12)
    index = trends @ np.linalg.lstsq(trends.T @ trends, trends.T @ residual[:, 0], rcond=1e-8)[0]
    stepped = [(row, np.argsort(row)) for row in trends.T[: len(curves)]]
    most_terms = basis.shape[1] + min(MOST_ADDED_TERMS, n_rows // ROWS_A_TERM)
    while basis.shape[1] < most_terms:
        fitted = basis @ (basis.T @ residual)
        left = residual - fitted
        candidates = [_sharpest_step(row, order, left) for row, order in stepped]
        if len(levels) > 1:  # Covariates seldom just add up: a class, for one, saturates.
            candidates += [_curve_terms(score, n_knots) for score in (index, fitted[:, 0])]
            candidates += _bends(trends, left, n_knots)
        terms = [orthonormal(more, beside=basis) for more in candidates]
        gains = [_gain(more, left, groups) for more in terms]
        if max(gains, default=0) < LEAST_GAIN:
            break
        basis = np.hstack([basis, terms[int(np.argmax(gains))]])
    return basis


def orthonormal(terms: np.ndarray, beside: np.ndarray | None = None) -> np.ndarray:
    """A basis of the terms, or of what they add to the orthonormal columns `beside`."""
    terms = terms / np.maximum(np.linalg.norm(terms, axis=0), 1e-300)
    if beside is not None:
        terms = terms - beside @ (beside.T @ terms)
    vectors, sizes, _ = np.linalg.svd(terms, full_matrices=False)
    return vectors[:, sizes > 1e-6]


def _curve_terms(row: np.ndarray, n_knots: int) -> np.ndarray:
    """A natural cubic spline with knots at quantiles, and terms for blanks and infinities."""
    known = np.isfinite(row)
    low, high = row[known].min(), row[known].max()
    x = (np.nan_to_num(row, nan=low, neginf=low, posinf=high) - low) / (high - low or 1)
    knots = np.unique(np.quantile(x[known], np.linspace(0.02, 0.98, n_knots)))
    cubes = np.maximum(x[:, None] - knots, 0) ** 3
    slopes = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    others = [np.isnan(row), np.isinf(row)] if not known.all() else []
    return np.column_stack([x, slopes[:, :-1] - slopes[:, -1:], *others])


def _sharpest_step(row: np.ndarray, order: np.ndarray, residual: np.ndarray) -> np.ndarray:
    drift = (residual[order].cumsum(axis=0)[:-1] ** 2).sum(axis=1) * (np.diff(row[order]) > 0)
    return (row > row[order[drift.argmax()]])[:, None].astype(float)


def _bends(trends: np.ndarray, residual: np.ndarray, n_knots: int) -> Iterator[np.ndarray]:
    """The product of two covariates that fits best, and a curve along the sharpest bend."""
    if trends.shape[1] < 2:
        return
    bend = max(((trends.T * output) @ trends for output in residual.T), key=np.linalg.norm)
    first, second = np.divmod(np.argmax(np.triu(bend, 1) ** 2), len(bend))
    yield trends[:, [first]] * trends[:, [second]]
    sizes, directions = np.linalg.eigh(bend)
    yield _curve_terms(trends @ directions[:, np.abs(sizes).argmax()], n_knots)


def _gain(terms: np.ndarray, residual: np.ndarray, groups: np.ndarray | None) -> float:
    """The squared standard errors by which the terms fit an output, beyond chance."""

    def of_output(output: np.ndarray) -> float:
        parts = terms * output[:, None]
        parts = parts if groups is None else sum_by(groups, parts)
        return float((parts.sum(axis=0) ** 2 / ((parts**2).sum(axis=0) + 1e-30) - 1).sum())

    return max(map(of_output, residual.T)) if terms.size else 0.0
