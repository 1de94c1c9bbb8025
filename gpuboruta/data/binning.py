"""Numbers to small ordered codes. Arrays here have one row for each column of X."""

import numpy as np

from gpuboruta.backend.arrays import Array, namespace, row_chunks
from gpuboruta.backend.trees import N_CODES

MOST_CUTS = N_CODES - 2  # One code is kept for blanks.


def cut_shares(n_rows: int) -> np.ndarray:
    """The shares of rows below each cut: octiles, and finer steps into both tails."""
    thinnest = min(max(5, n_rows**0.5 / 4) / n_rows, 1 / 8)
    n_steps = min(3, round(np.log2(1 / 8 / thinnest)))
    tail = np.geomspace(1 / 8, thinnest, n_steps + 1)[1:]
    return np.sort(np.r_[tail, np.arange(1, 8) / 8, 1 - tail])


def find_cuts(numbers: Array, shares: np.ndarray, most_cuts: int = MOST_CUTS) -> Array:
    """Ascending cuts for each column, padded with infinity. A code counts the cuts below a value.

    A column with few values gets a cut after each, however rare. Others get one at each share.
    """
    xp = namespace(numbers)
    ordered = xp.sort(numbers, axis=1)
    n_known = xp.full((len(numbers), 1), numbers.shape[1])
    if xp.isnan(ordered[:, -1]).any():
        n_known -= xp.isnan(ordered).sum(axis=1, keepdims=True)
    last = xp.maximum(n_known - 1, 0)

    cuts = xp.full((len(numbers), most_cuts), np.inf, numbers.dtype)
    at_shares = xp.take_along_axis(ordered, (last * xp.asarray(shares)).astype(int), axis=1)
    # Upper cuts go below their value, lower cuts above, so a common value is cut off on both sides.
    upper = xp.asarray(shares > 0.5)
    below = xp.nextafter(at_shares, xp.full(1, -np.inf, numbers.dtype))
    below = xp.minimum(
        below, at_shares - float(np.finfo(numbers.dtype).tiny)
    )  # GPUs flush less to 0.
    cuts[:, : len(shares)] = xp.where(upper, below, at_shares)

    steps = ordered[:, 1:] > ordered[:, :-1]
    few = xp.flatnonzero(steps.view(xp.uint8).sum(axis=1, dtype=xp.int32) <= most_cuts)
    if len(few):
        flat = xp.flatnonzero(steps[few])
        which, position = flat // steps.shape[1], flat % steps.shape[1]
        cuts[few] = np.inf
        slot = xp.arange(len(which)) - xp.searchsorted(which, which)
        cuts[few[which], slot] = ordered[few[which], position]

    useful = (cuts >= ordered[:, :1]) & (cuts < xp.take_along_axis(ordered, last, axis=1))
    useful[:, 1:] &= cuts[:, 1:] != cuts[:, :-1]
    cuts[~useful] = np.inf
    return xp.sort(cuts, axis=1)[:, : int(useful.sum(axis=1).max())]


def apply_cuts(numbers: Array, cuts: Array) -> Array:
    """uint8 codes. In a column with blanks they get code 0, and the values start at 1."""
    xp = namespace(numbers)
    codes = xp.zeros(numbers.shape, xp.uint8)
    for rows in row_chunks(numbers):
        for k in range(cuts.shape[1]):
            codes[:, rows] += (numbers[:, rows] > cuts[:, k : k + 1]).view(xp.uint8)
    blank = xp.isnan(numbers)
    if blank.any():
        codes += (~blank & blank.any(axis=1, keepdims=True)).view(xp.uint8)
    return codes


def bin_columns(numbers: Array) -> Array:
    return apply_cuts(numbers, find_cuts(numbers, cut_shares(numbers.shape[1])))
