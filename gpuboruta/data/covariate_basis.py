"""The functions of the covariates that are taken out: levels, curves, steps and products."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from gpuboruta.backend.arrays import sum_by
from gpuboruta.backend.device import CPU

MOST_KNOTS = 8
MOST_ADDED_TERMS = 24
MOST_CROSSED_TERMS = 64
ROWS_A_TERM = 15
LEAST_GAIN = 16  # A term is added at four standard errors.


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

    trends = [curve[:, :1] for curve in curves]
    crossed = np.hstack([ones, *trends, *sorted(flags, key=np.size)])[:, 1 : 1 + MOST_CROSSED_TERMS]
    crossed = (crossed - crossed.mean(axis=0)) / (crossed.std(axis=0) + 1e-12)
    orders = np.argsort(crossed[:, : len(trends)].T, axis=1)
    for _ in range(min(MOST_ADDED_TERMS, n_rows // ROWS_A_TERM)):
        residual = residual - basis @ (basis.T @ residual)
        terms = [t - basis @ (basis.T @ t) for t in _candidates(crossed, orders, residual)]
        gains = [_gain(term, residual, groups) for term in terms]
        if max(gains, default=0) < LEAST_GAIN:
            break
        best = terms[int(np.argmax(gains))]
        basis = np.column_stack([basis, best / np.linalg.norm(best)])
    return basis


def orthonormal(terms: np.ndarray) -> np.ndarray:
    terms = terms / np.maximum(np.linalg.norm(terms, axis=0), 1e-300)
    vectors, sizes, _ = np.linalg.svd(terms, full_matrices=False)
    return vectors[:, sizes > 1e-8 * sizes[0]]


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


def _candidates(
    crossed: np.ndarray, orders: np.ndarray, residual: np.ndarray
) -> Iterator[np.ndarray]:
    """Each curve's sharpest step, and the product of two covariates that fits best."""
    for trend, order in zip(crossed.T, orders, strict=False):
        ordered = trend[order]
        drift = (residual[order].cumsum(axis=0)[:-1] ** 2).sum(axis=1) * (np.diff(ordered) > 0)
        yield (trend > ordered[drift.argmax()]).astype(float)
    if crossed.shape[1] > 1:
        fits = sum(np.triu((crossed.T * output) @ crossed, 1) ** 2 for output in residual.T)
        first, second = np.divmod(np.argmax(fits), crossed.shape[1])
        yield crossed[:, first] * crossed[:, second]


def _gain(term: np.ndarray, residual: np.ndarray, groups: np.ndarray | None) -> float:
    if (term**2).mean() < 1e-12:
        return 0.0
    parts = term[:, None] * residual
    parts = parts if groups is None else sum_by(groups, parts)
    return float((parts.sum(axis=0) ** 2 / ((parts**2).sum(axis=0) + 1e-30)).max())
