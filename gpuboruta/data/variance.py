"""Analyses of variance, for the checks of a table that come before or after a selection."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import fdtrc

MAX_LEVELS = 100  # of a label in a design. The rarer ones are pooled, which keeps the fit quick.
ROUNDING = 1e-9  # of a sum of squares or a singular value, relative to the largest


class FTest(NamedTuple):
    statistic: float
    pvalue: float
    explained: float  # the share of the variance, less what chance would: epsilon squared


def ranks(values: np.ndarray | pd.Series) -> np.ndarray:
    """Rows x columns of ranks with mean 0 and variance 1. A blank or a constant is 0."""
    ranked = pd.DataFrame(values).rank()
    return ((ranked - ranked.mean()) / ranked.std()).fillna(0).to_numpy()


def design_matrix(columns: Iterable[pd.Series], n_rows: int) -> np.ndarray:
    """An intercept, the ranks of each quantity, and indicators of each label's levels."""
    terms = [np.ones((n_rows, 1))]
    for column in columns:
        if column.dtype.kind == "O":
            codes, _ = pd.factorize(column, use_na_sentinel=False)
            terms.append(codes[:, None] == np.argsort(-np.bincount(codes))[:MAX_LEVELS])
        else:
            terms.append(ranks(column))
    return np.hstack(terms)


def residualize(values: np.ndarray, design: np.ndarray) -> tuple[np.ndarray, int]:
    """What least squares on the design leaves of the values, and its degrees of freedom."""
    basis, lengths, _ = np.linalg.svd(design, full_matrices=False)
    basis = basis[:, lengths > ROUNDING * len(design)]
    return values - basis @ (basis.T @ values), len(design) - basis.shape[1]


def f_test(before: tuple[np.ndarray, int], after: tuple[np.ndarray, int]) -> FTest:
    """Whether more terms explain more, from `residualize` without them and with them.

    Several columns are pooled, and count as fewer the more they correlate (Box, 1954).
    """
    (wide, wide_df), (narrow, narrow_df) = before, after
    total, within = float(np.sum(wide**2)), float(np.sum(narrow**2))
    if not 0 < narrow_df < wide_df or total < ROUNDING * wide.size:
        return FTest(1.0, 1.0, 0.0)
    within_variance = max(within, ROUNDING * total) / narrow_df
    statistic = max(total - within, 0) / (wide_df - narrow_df) / within_variance
    n_independent = total**2 / np.sum((wide.T @ wide) ** 2)
    pvalue = fdtrc(n_independent * (wide_df - narrow_df), n_independent * narrow_df, statistic)
    return FTest(statistic, float(pvalue), 1 - within_variance / (total / wide_df))


def means_by(values: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Levels x columns. The rows' `levels` count from 0, with none left out."""
    return pd.DataFrame(values).groupby(levels).mean().to_numpy()


def likeness(values: np.ndarray, labels: np.ndarray, design: np.ndarray) -> FTest:
    """Whether rows that share a label are alike in rows x columns of values, beyond the design."""
    levels, found = pd.factorize(labels)
    centred, terms = (matrix - means_by(matrix, levels)[levels] for matrix in (values, design))
    within, df = residualize(centred, terms)
    return f_test(residualize(values, design), (within, df - len(found)))
