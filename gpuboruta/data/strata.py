"""Strata: rows so alike in their covariates that shadows can be shuffled among them."""

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from gpuboruta.backend.arrays import sum_by

ROWS_A_STRATUM = 25
MOST_BANDS = 4
FEWEST_SCORE_BANDS = 8


def find_strata(
    numbers: np.ndarray, levels: list[np.ndarray | None], residual: np.ndarray, score: np.ndarray
) -> np.ndarray:
    """Cross the covariates that most change the spread, then band by the fitted `score`."""
    n_rows = len(residual)
    most = int(min(n_rows / ROWS_A_STRATUM, 2 * n_rows**0.5))
    spread = np.abs(residual) - np.abs(residual).mean(axis=0)

    def explained(by: np.ndarray) -> float:
        return float((sum_by(by, spread) ** 2 / np.bincount(by)[:, None]).sum())

    strata = np.zeros(n_rows, int)
    factors = [_bands(row) if lv is None else lv for row, lv in zip(numbers, levels, strict=True)]
    for factor in sorted(factors, key=explained, reverse=True):
        crossed = pd.factorize(strata * (factor.max() + 1) + factor)[0]
        if crossed.max() < most / FEWEST_SCORE_BANDS:
            strata = crossed
    rank = pd.Series(score.round(6)).groupby(strata).rank(method="min").to_numpy() - 1
    sizes = np.bincount(strata)[strata]
    band = rank * np.maximum(sizes * most // n_rows, 1) // sizes
    return pd.factorize(strata * n_rows + band.astype(int))[0]


def _bands(row: np.ndarray) -> np.ndarray:
    count = int(np.clip(len(row) // ROWS_A_STRATUM, 2, MOST_BANDS))
    return pd.factorize((rankdata(np.nan_to_num(row, nan=-np.inf), "min") - 1) * count // len(row))[
        0
    ]
