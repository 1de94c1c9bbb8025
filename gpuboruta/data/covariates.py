"""Taking covariates out of the target and out of the columns."""

from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse

from gpuboruta.backend.arrays import Array, namespace, sum_by, to_host
from gpuboruta.backend.device import CPU
from gpuboruta.backend.trees import N_CODES
from gpuboruta.data.containers import Table, as_table, is_dask, is_frame
from gpuboruta.data.covariate_basis import as_levels, build_basis, orthonormal
from gpuboruta.data.outcomes import Outcome, check_aligned
from gpuboruta.data.strata import find_strata
from gpuboruta.data.targets import Target, build_target, cox_risk
from gpuboruta.data.values import Values, column_values


class Adjusted(NamedTuple):
    target: Target  # what the covariates do not explain
    basis: np.ndarray
    # Shadows are shuffled inside these, so they keep what is left of the covariates in a column.
    # A column then cannot win by standing in for them.
    strata: np.ndarray


def read_covariates(X: Table, covariates: Any) -> Values:
    if isinstance(covariates, str | list) and len(covariates) != X.shape[0]:
        raise ValueError(
            f"covariates must hold values for each of X's {X.shape[0]} rows, not column names. "
            "Pass the columns themselves, such as frame[['age', 'batch']]."
        )
    check_aligned(X, covariates, "covariates")
    if 0 in getattr(covariates, "shape", ()):
        raise ValueError("covariates has no columns. Pass None for no adjustment.")
    if sparse.issparse(covariates):
        covariates = covariates.toarray()
    if nw.dependencies.is_into_series(covariates):
        covariates = nw.from_native(covariates, series_only=True).to_frame().to_native()
    elif not is_frame(covariates):
        covariates = to_host(covariates.compute() if is_dask(covariates) else covariates)
        covariates = pd.DataFrame(covariates if np.ndim(covariates) < 2 else as_table(covariates))
    return column_values(as_table(covariates), CPU)


def adjust_target(
    outcome: Outcome,
    weights: np.ndarray | None,
    covariates: Values,
    groups: np.ndarray | None,
    rng: np.random.Generator,
) -> Adjusted:
    numbers, levels, n_rows = covariates.numbers, as_levels(*covariates), len(outcome.values)
    target = build_target(outcome, weights)
    basis = build_basis(numbers, levels, target.residual, groups)
    risk = None if outcome.event is None else cox_risk(outcome, weights, basis)
    target = target if risk is None else build_target(outcome, weights, risk)
    weight = np.ones(n_rows) if target.weight is None else target.weight.astype(float)
    root = np.sqrt(weight)[:, None]
    weighted = basis if target.weight is None else orthonormal(root * basis)

    def fitted(residual: np.ndarray) -> np.ndarray:
        return root * (weighted @ (weighted.T @ (residual / root)))

    explained = fitted(target.residual)
    score = explained[:, 0] / weight if risk is None else risk
    strata = find_strata(numbers, levels, target.residual - explained, score)
    shares = (weight / np.bincount(strata, weight)[strata])[:, None]

    def unexplained(residual: np.ndarray) -> np.ndarray:
        for _ in range(3):  # Alternating projections approach the joint fit.
            residual = residual - fitted(residual)
            residual = residual - shares * sum_by(strata, residual)[strata]
        return residual

    residual = unexplained(target.residual)
    if (residual**2).mean() < 1e-8:
        raise ValueError("The covariates determine y exactly. Is y itself among them?")
    expected = _spread(weight[None], basis).T ** 0.5
    residual = unexplained(residual / _spread(residual.T, basis).T * expected)
    # Fitting leaves no chance variation along the covariates, so a real column would meet more of
    # what is left than a shadow does. Put back as much as chance would have left there.
    signs = rng.choice([-1.0, 1.0], (n_rows, 1))
    noise = residual * (signs if groups is None else signs[groups])
    kept = unexplained(noise)
    residual += (noise - kept) * np.sqrt((noise**2).sum() / (kept**2).sum())
    return Adjusted(target.with_residual(residual), basis.astype(np.float32), strata)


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
