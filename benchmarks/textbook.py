"""The test that a statistician would run on a study, as a yardstick for power."""

import numpy as np
import pandas as pd
from scipy import stats

BLOCK_ROWS = 100  # A series' rows are clustered in blocks that outlast its memory.


def martingale_residuals(event, time):
    order = np.argsort(time)
    hazard = np.empty(len(time))
    hazard[order] = np.cumsum(event[order] / np.arange(len(time), 0, -1))
    return event - hazard


def discoveries(X, y, covariates=None, groups=None, sample_weight=None, is_series=False, fdr=0.1):
    """Weighted least squares on each column, with a cluster-robust t, and Benjamini-Hochberg."""
    n_rows = len(X)
    if y.dtype.names:
        y = martingale_residuals(*(y[name] for name in y.dtype.names))
    terms = pd.DataFrame({"constant": np.ones(n_rows)})
    if covariates is not None:
        squares = covariates.select_dtypes("number") ** 2
        terms = pd.concat([terms, pd.get_dummies(covariates), squares], axis=1)
    root = np.ones((n_rows, 1)) if sample_weight is None else np.sqrt(sample_weight)[:, None]
    design, both = terms.to_numpy(float) * root, np.c_[X, y] * root
    both -= design @ np.linalg.lstsq(design, both)[0]
    columns, target = both[:, :-1], both[:, -1:]
    sizes = (columns**2).sum(axis=0) + 1e-12
    slopes = (columns * target).sum(axis=0) / sizes
    if groups is None:
        groups = np.arange(n_rows) // (BLOCK_ROWS if is_series else 1)
    scores = pd.DataFrame(columns * (target - columns * slopes)).groupby(groups).sum().to_numpy()
    errors = np.sqrt((scores**2).sum(axis=0) * len(scores) / (len(scores) - 1) + 1e-24) / sizes
    pvalues = 2 * stats.t.sf(np.abs(slopes) / errors, len(scores) - 1)
    return stats.false_discovery_control(pvalues) <= fdr
