"""Taking covariates out of the target and out of the columns."""

from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy.stats import rankdata

from gpuboruta.backend.arrays import Array, namespace, sum_by, to_host
from gpuboruta.backend.device import CPU
from gpuboruta.backend.trees import N_CODES
from gpuboruta.data.containers import Table, as_table, is_dask, is_frame
from gpuboruta.data.outcomes import check_aligned
from gpuboruta.data.targets import Target
from gpuboruta.data.values import Values, column_values

MOST_KNOTS = 8
ROWS_A_TERM = 15
ROWS_A_STRATUM = 25


def read_covariates(X: Table, covariates: Any) -> Values:
    check_aligned(X, covariates, "covariates")
    if nw.dependencies.is_into_series(covariates):
        covariates = nw.from_native(covariates, series_only=True).to_frame().to_native()
    elif not is_frame(covariates):
        covariates = to_host(covariates.compute() if is_dask(covariates) else covariates)
        covariates = pd.DataFrame(covariates if np.ndim(covariates) < 2 else as_table(covariates))
    return column_values(as_table(covariates), CPU)


@dataclass(frozen=True)
class Covariates:
    basis: np.ndarray  # orthonormal: levels of the categories, and curves of the numbers
    factors: list[np.ndarray]  # each covariate as levels, numbers in quantile bands

    @staticmethod
    def build(numbers: np.ndarray, is_category: np.ndarray) -> "Covariates":
        n_rows = numbers.shape[1]
        levels = [pd.factorize(row, use_na_sentinel=False)[0] for row in numbers]
        n_levels = np.array([row.max() + 1 for row in levels])
        # Batches are often numbered, and a level for each covers any curve as well.
        whole = (np.isnan(numbers) | (numbers == np.floor(numbers))).all(axis=1)
        as_levels = is_category | (n_levels <= 3) | (whole & (n_levels <= min(50, n_rows / 8)))
        n_fixed = 1 + (n_levels[as_levels] - 1).sum() + (~as_levels).sum()
        if n_fixed > n_rows / 2:
            raise ValueError(
                f"The covariates need {n_fixed} terms, too many for {n_rows} rows. Drop some, or "
                "merge rare levels. If one names subjects or families, pass it as groups."
            )
        CPU.require(24 * n_rows * n_fixed, "Use covariates with fewer levels.")
        spare = n_rows // ROWS_A_TERM // max((~as_levels).sum(), 1)
        n_knots = int(np.clip(spare, 3, MOST_KNOTS))

        terms, factors = [np.ones((n_rows, 1))], []
        for row, level, is_levels in zip(numbers, levels, as_levels, strict=True):
            if is_levels:
                terms.append(level[:, None] == np.arange(level.max()))
                factors.append(level)
            else:
                terms.append(_curve_terms(row.astype(float), n_knots))
                factors.append(_bands(np.nan_to_num(row, nan=-np.inf), MOST_KNOTS))
        return Covariates(_orthonormal(np.hstack(terms, dtype=float)), factors)

    def adjust(self, target: Target, rng: np.random.Generator) -> tuple[Target, np.ndarray]:
        """The part of the target that the covariates do not explain, and strata for shuffling.

        Shadows are shuffled inside the strata, so they keep what is left of the covariates in a
        column. A column then cannot win by standing in for them.
        """
        weight = np.ones(len(self.basis)) if target.weight is None else target.weight
        root = np.sqrt(weight)[:, None]
        weighted = _orthonormal(root * self.basis)

        def fitted(residual: np.ndarray) -> np.ndarray:
            return root * (weighted @ (weighted.T @ (residual / root)))

        explained = fitted(target.residual)
        strata = self._strata(target.residual - explained, explained / root**2, weight)

        def unexplained(residual: np.ndarray) -> np.ndarray:
            for _ in range(3):  # Alternating projections approach the joint fit.
                residual = residual - fitted(residual)
                residual = residual - weight[:, None] * _means(residual, weight, strata)[strata]
            return residual

        residual = unexplained(target.residual)
        if (residual**2).mean() < 1e-8:
            raise ValueError("The covariates determine y exactly. Is y itself among them?")
        expected = 1 if target.weight is None else _spread(weight[None], self.basis).T ** 0.5
        residual = unexplained(residual / _spread(residual.T, self.basis).T * expected)
        # Fitting leaves no chance variation along the covariates, and a shuffled column would
        # meet less noise than a real one. Put back as much as chance would have left there.
        noise = residual * rng.choice([-1.0, 1.0], (len(residual), 1))
        kept = unexplained(noise)
        residual += (noise - kept) * np.sqrt((noise**2).sum() / (kept**2).sum())
        return target.with_residual(residual), strata

    def _strata(self, residual: np.ndarray, score: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """Rows alike in their covariates: crossed factors, then bands of the fitted target."""
        n_rows = len(residual)
        most = int(min(n_rows / ROWS_A_STRATUM, 2 * n_rows**0.5))
        strata = np.zeros(n_rows, int)

        def worth(crossed: np.ndarray, factor: np.ndarray) -> float:
            """What the crossing explains of the residual, and the factor of its spread and score."""
            spread = np.abs(residual) - np.abs(residual).mean(axis=0)
            parts = [(residual, crossed), (spread, factor), (weight[:, None] * score, factor)]
            return sum(float((_means(v, weight, by)[by] * v).sum()) - by.max() for v, by in parts)

        remaining = list(self.factors)
        while remaining:
            crossings = [pd.factorize(strata * (f.max() + 1) + f)[0] for f in remaining]
            best = int(np.argmax([worth(*pair) for pair in zip(crossings, remaining, strict=True)]))
            # One factor alone is already in the basis, so it may cut finer than a crossing.
            if crossings[best].max() < (most if strata.any() else n_rows // 5):
                strata = crossings[best]
            del remaining[best]
        rank = pd.Series(score[:, 0].round(6)).groupby(strata).rank(method="min").to_numpy() - 1
        sizes = np.bincount(strata)[strata]
        band = rank * np.maximum(sizes * most // n_rows, 1) // sizes
        return pd.factorize(strata * n_rows + band.astype(int))[0]


def _bands(row: np.ndarray, count: int) -> np.ndarray:
    count = int(np.clip(len(row) // ROWS_A_STRATUM, 2, count))
    return pd.factorize((rankdata(row, "min") - 1) * count // len(row))[0]


def _means(values: np.ndarray, weight: np.ndarray, by: np.ndarray) -> np.ndarray:
    return sum_by(by, values) / np.bincount(by, weight)[:, None]


def _curve_terms(row: np.ndarray, n_knots: int) -> np.ndarray:
    """A natural cubic spline with knots at quantiles, and a term for blanks."""
    known = np.isfinite(row)
    if not known.any():
        return np.sign(np.nan_to_num(row))[:, None]
    low, high = row[known].min(), row[known].max()
    x = (np.nan_to_num(row, nan=low, neginf=low, posinf=high) - low) / (high - low or 1)
    knots = np.unique(np.quantile(x[known], np.linspace(0.02, 0.98, n_knots)))
    cubes = np.maximum(x[:, None] - knots, 0) ** 3
    slopes = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    return np.column_stack([x, slopes[:, :-1] - slopes[:, -1:], np.isnan(row), np.isinf(row)])


def _orthonormal(terms: np.ndarray) -> np.ndarray:
    terms = terms / np.maximum(np.linalg.norm(terms, axis=0), 1e-300)
    vectors, sizes, _ = np.linalg.svd(terms, full_matrices=False)
    return vectors[:, sizes > 1e-8 * sizes[0]]


def _spread(rows: Array, basis: Array) -> Array:
    """The size of each row's entries as the covariates predict it, kept well away from zero."""
    xp = namespace(rows)
    size = xp.abs(rows)
    return xp.maximum(size @ basis @ basis.T, 0.5 * size.mean(axis=1, keepdims=True) + 1e-6)


def adjust_codes(codes: Array, basis: Array) -> Array:
    """Codes with the covariates' effect on their level and on their spread removed."""
    xp = namespace(codes)
    residual = codes.astype(xp.float32)
    residual -= residual @ basis @ basis.T
    left = xp.abs(residual).mean(axis=1, keepdims=True) > 1e-4
    residual /= _spread(residual, basis)
    # A fixed grid, not quantiles: those would rank the rows of one genotype by their covariates.
    residual *= 2.5 * left / xp.sqrt((residual**2).mean(axis=1, keepdims=True) + 1e-12)
    residual += N_CODES / 2
    return xp.clip(residual, 0, N_CODES - 1).astype(xp.uint8)
