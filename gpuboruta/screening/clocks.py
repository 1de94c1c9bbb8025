"""Clocks: columns such as the hour, the month or the year, which count the time of a series.

The calendar is the likeliest cause of a drift in y, so clocks get a larger share of the error rate.
Weights that do not depend on y keep the false discovery rate (Genovese et al., 2006).
"""

import numpy as np

from gpuboruta.backend.arrays import count_by, namespace, to_host
from gpuboruta.backend.trees import N_CODES
from gpuboruta.data.tiles import Tile

CLOCK_SHARE = 1 / 3  # The other columns then lose little: 0.4 of evidence.


def find_clocks(tile: Tile) -> np.ndarray:
    """Which columns go through their codes in one fixed order, once or in cycles."""
    xp, n_columns = namespace(tile.codes), len(tile.codes)
    steps = (tile.codes[:, :-1] * N_CODES + tile.codes[:, 1:]).astype(xp.intp)
    steps += xp.arange(n_columns)[:, None] * N_CODES**2
    counts = to_host(count_by(steps.ravel(), n_columns * N_CODES**2))
    changes = counts.reshape(n_columns, N_CODES, N_CODES) * ~np.eye(N_CODES, dtype=bool)
    n_successors = (changes > 0).sum(axis=2)
    # Any flag goes back and forth between its two values.
    is_flag = (n_successors.sum(axis=1) == 2) & (changes.sum(axis=(1, 2)) > 2)
    return (n_successors.max(axis=1) == 1) & ~is_flag


def log_weights(is_clock: np.ndarray) -> np.ndarray:
    """Of each column. The weights have mean 1."""
    share = is_clock.mean()
    if not 0 < share < CLOCK_SHARE:
        return np.zeros(len(is_clock), np.float32)
    weights = np.where(is_clock, CLOCK_SHARE / share, (1 - CLOCK_SHARE) / (1 - share))
    return np.log(weights, dtype=np.float32)
