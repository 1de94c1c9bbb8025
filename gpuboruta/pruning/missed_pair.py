"""Finding two columns whose joint effect the trees would miss.

A greedy tree needs a first split that gains. A pattern such as sin(a) * sin(b) offers none, so its
columns rank with the noise. It still shows in the residuals, on a grid over the two columns.
"""

from collections.abc import Callable
from math import ceil

import numpy as np
from scipy.stats import median_abs_deviation

from gpuboruta.backend.arrays import Array, count_by, namespace, to_host
from gpuboruta.pruning.coding import Coded
from gpuboruta.pruning.information import most_informative
from gpuboruta.pruning.sample import Sample

GRID_BINS = 16  # on each axis: enough for about five waves
MIN_ROWS = 2 * GRID_BINS**2  # The test compares the rows within a cell.
MAX_ROWS, MAX_COLUMNS = 2048, 64  # The search then costs about as much as one small model.
MIN_COLUMNS = 3  # A pair must stand out from other pairs.
MIN_Z = 6  # Chance does not reach this among the 2,016 pairs of 64 columns.

# From codes of `columns` x some `positions` among the rows, the residuals of a model of them.
FitResiduals = Callable[[Array, np.ndarray, slice], np.ndarray]


def missed_pair(coded: Coded, sample: Sample, fit_residuals: FitResiduals) -> np.ndarray:
    """The positions in X of such a pair in a split's training rows; empty if there is none.

    Among too many columns it tries those that tell most about y alone, as a product changes the
    spread of y along each of its columns.
    """
    n_columns, n_rows = coded.train.shape
    if n_rows < MIN_ROWS or n_columns < MIN_COLUMNS:
        return np.empty(0, int)
    xp = namespace(coded.train)
    positions = slice(None, None, ceil(n_rows / MAX_ROWS))
    codes = xp.ascontiguousarray(coded.train[:, positions])
    columns = np.arange(n_columns)
    if n_columns > MAX_COLUMNS:
        columns = most_informative(codes, sample, coded.split.train[positions], MAX_COLUMNS)
        codes = codes[xp.asarray(columns)]
    residuals = xp.asarray(fit_residuals(codes, columns, positions))
    n_codes = codes.max(axis=1).astype(np.intp) + 1
    bins = codes.astype(np.intp) * GRID_BINS // n_codes[:, None]
    return columns[_outstanding_pair(bins, residuals)]


def _outstanding_pair(bins: Array, residuals: Array) -> np.ndarray:
    """Of `bins`, columns x rows, the two that best explain the residuals; empty if none do."""
    by_first = [_z_scores(bins[j], bins[j + 1 :], residuals) for j in range(len(bins) - 1)]
    z = to_host(namespace(bins).concatenate(by_first))
    # Copied or clustered rows raise and spread the scores of all pairs alike.
    spread = max(median_abs_deviation(z, scale="normal"), 1.0)
    if z.max() - max(np.median(z), 0) < MIN_Z * spread:
        return np.empty(0, int)
    pairs = np.column_stack(np.triu_indices(len(bins), k=1))
    return pairs[z.argmax()]


def _z_scores(first: Array, others: Array, residuals: Array) -> Array:
    """Zheng's (1996) lack-of-fit test on the grid of `first` with each of `others` x rows.

    It sums the products of residuals that share a cell, over an upper bound on that sum's standard
    error. A few outliers therefore cannot make it large.
    """
    xp, n_pairs, n_cells = namespace(first), len(others), GRID_BINS**2
    offsets = n_cells * xp.arange(n_pairs)[:, None]
    cells = (others + first * GRID_BINS + offsets).ravel()
    values = xp.tile(residuals, n_pairs)
    sums = count_by(cells, n_pairs * n_cells, values).reshape(n_pairs, n_cells)
    squares = count_by(cells, n_pairs * n_cells, values * values).reshape(n_pairs, n_cells)
    cross_products = (sums * sums - squares).sum(axis=1)
    variances = 2 * (squares * squares).sum(axis=1)
    return cross_products / xp.sqrt(xp.maximum(variances, np.finfo(float).tiny))
