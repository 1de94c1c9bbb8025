"""Numbers to small ordered codes. Arrays here have one row for each column of X."""

from typing import NamedTuple

import numpy as np

from gpuboruta.backend.arrays import Array, as_index, blocks, namespace, on_gpu, to_host
from gpuboruta.backend.trees import N_CODES

MOST_CUTS = N_CODES - 2  # One code is kept for blanks.
GLANCED_ROWS = 16  # Enough to see that most columns are not small whole numbers.
FEWEST_REPEATS = 8  # A value in fewer rows can show little of its own.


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
    return _cuts_of_sorted(namespace(numbers).sort(numbers, axis=1), shares, most_cuts)


def _cuts_of_sorted(ordered: Array, shares: np.ndarray, most_cuts: int) -> Array:
    xp = namespace(ordered)
    n_known = xp.full((len(ordered), 1), ordered.shape[1])
    if xp.isnan(ordered[:, -1]).any():
        n_known -= xp.isnan(ordered).sum(axis=1, keepdims=True)
    last = xp.maximum(n_known - 1, 0)

    cuts = xp.full((len(ordered), most_cuts), np.inf, ordered.dtype)
    at_shares = xp.take_along_axis(ordered, (last * xp.asarray(shares)).astype(int), axis=1)
    # Upper cuts go below their value, lower cuts above, so a common value is cut off on both sides.
    upper = xp.asarray(shares > 0.5)
    below = xp.nextafter(at_shares, xp.full(1, -np.inf, ordered.dtype))
    least_step = float(np.finfo(ordered.dtype).tiny)  # GPUs flush less to 0.
    below = xp.minimum(below, at_shares - least_step)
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
    by_cut = xp.ascontiguousarray(cuts.T)[:, :, None]
    for block in blocks(numbers, (2**30 if on_gpu(numbers) else 2**21) // max(len(by_cut), 1)):
        is_above = numbers[block] > by_cut[:, block[0]]
        codes[block] = is_above.view(xp.uint8).sum(axis=0, dtype=xp.uint8)
    blank = xp.isnan(numbers)
    if blank.any():
        codes += (~blank & blank.any(axis=1, keepdims=True)).view(xp.uint8)
    return codes


class Binned(NamedTuple):
    codes: Array
    has_blanks: np.ndarray
    is_allele_count: np.ndarray  # holds only 0, 1 and 2
    has_repeats: np.ndarray  # has more values than codes, and one of the inner ones is common


def bin_columns(numbers: Array) -> Binned:
    """At most 16 codes for each column. Small whole numbers are their own codes, with no sort."""
    xp, n_columns = namespace(numbers), len(numbers)
    binned = Binned(xp.empty(numbers.shape, xp.uint8), *np.zeros((3, n_columns), bool))
    is_left = np.ones(n_columns, bool)
    if len(likely := np.flatnonzero(_as_own_codes(numbers[:, :GLANCED_ROWS])[1])):
        index = as_index(likely, numbers)
        binned.codes[index], is_own, binned.has_blanks[likely], top = _as_own_codes(numbers[index])
        binned.is_allele_count[likely] = is_own & (top <= 2)
        is_left[likely] = ~is_own
    if len(left := np.flatnonzero(is_left)):
        index = as_index(left, numbers)
        others = numbers[index]
        ordered = xp.sort(others, axis=1)
        cuts = _cuts_of_sorted(ordered, cut_shares(numbers.shape[1]), MOST_CUTS)
        binned.codes[index] = apply_cuts(others, cuts)
        binned.has_blanks[left] = to_host(xp.isnan(ordered[:, -1]))
        binned.has_repeats[left] = _has_repeats(ordered)
    return binned


def _as_own_codes(numbers: Array) -> tuple[Array, np.ndarray, np.ndarray, np.ndarray]:
    """Codes; and for each column whether they are right, whether it has blanks, and its top."""
    xp = namespace(numbers)
    with np.errstate(invalid="ignore"):
        codes = numbers.astype(xp.uint8)
    is_exact = codes == numbers
    is_own = to_host(is_exact.all(axis=1))
    has_blanks = np.zeros(len(numbers), bool)
    if not is_own.all():
        blank = xp.isnan(numbers)
        is_own, has_blanks = to_host((is_exact | blank).all(axis=1)), to_host(blank.any(axis=1))
        codes += xp.asarray(has_blanks.view(np.uint8))[:, None]
        codes *= is_exact.view(xp.uint8)
        is_own &= ~to_host(((codes == 0) & is_exact).any(axis=1)) | ~has_blanks  # 255 + 1 is 0.
    top = to_host(codes.max(axis=1)).astype(int) - has_blanks
    return codes, is_own & (top <= MOST_CUTS), has_blanks, top


def _has_repeats(ordered: Array) -> np.ndarray:
    """The lowest and the highest value do not count: the cuts set those apart if common."""
    xp = namespace(ordered)
    sampled = ordered[:, :: FEWEST_REPEATS // 2]
    is_run = (sampled[:, 2:] == sampled[:, :-2]) & (sampled[:, 2:] > ordered[:, :1])
    is_run &= sampled[:, 2:] != ordered[:, -1:]
    has_runs = to_host(is_run.any(axis=1))
    if not has_runs.any():
        return has_runs
    n_steps = (ordered[:, 1:] > ordered[:, :-1]).view(xp.uint8).sum(axis=1, dtype=xp.int32)
    return has_runs & (to_host(n_steps) > MOST_CUTS)
