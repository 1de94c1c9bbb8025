"""Numbers to small ordered codes. Arrays here have one row for each column of X."""

from typing import NamedTuple

import numpy as np

from gpuboruta.backend.arrays import Array, as_index, blocks, namespace, on_gpu, to_host
from gpuboruta.backend.trees import N_CODES
from gpuboruta.data.counts import joint_counts

MAX_CUTS = N_CODES - 2  # One code is kept for blanks.
PROBED_ROWS = 8  # Enough to see that most columns are not small whole numbers.
CPU_COMPARISONS, GPU_COMPARISONS = 2**20, 2**29  # at a time: a CPU's cache; few launches
MIN_REPEATS = 8  # A value in fewer rows can show little of its own.


def cut_shares(n_rows: int) -> np.ndarray:
    """The shares of rows below each cut: octiles, and finer steps into both tails."""
    thinnest = min(max(5, n_rows**0.5 / 4) / n_rows, 1 / 8)
    n_steps = min(3, round(np.log2(1 / 8 / thinnest)))
    tail = np.geomspace(1 / 8, thinnest, n_steps + 1)[1:]
    return np.sort(np.r_[tail, np.arange(1, 8) / 8, 1 - tail])


def learn_bins(numbers: Array, max_cuts: int) -> tuple[Array, Array, Array]:
    """Bins of equal counts that later rows can share: the codes, the cuts, and the blanks' codes.

    A blank gets code 0, or the middle code in a column that has none here to learn from.
    """
    xp, ordered = namespace(numbers), _Sorted(numbers)
    cuts = ordered.cuts(np.arange(1, max_cuts + 1) / (max_cuts + 1), max_cuts)
    codes = _codes(numbers, cuts, np.ones(len(numbers), bool))
    counts = joint_counts(codes, cuts.shape[1] + 2)[:, :, 0]
    n_below = counts[:, 1:].cumsum(axis=1).astype(np.intp)
    middle = 1 + (2 * n_below < n_below[:, -1:]).sum(axis=1)
    blank_codes = xp.where(counts[:, 0] > 0, 0, middle).astype(np.uint8)
    return codes, ordered.midway(cuts, n_below[:, :-1]), blank_codes


def apply_bins(numbers: Array, cuts: Array, blank_codes: Array) -> Array:
    """The codes of other rows, in the bins of `learn_bins`."""
    codes = _codes(numbers, cuts, np.ones(len(numbers), bool))
    return namespace(codes).where(codes == 0, blank_codes[:, None], codes)


def _codes(numbers: Array, cuts: Array, has_blanks: np.ndarray) -> Array:
    """A code counts the cuts below a value: from 1 where a column `has_blanks`, which get 0."""
    xp = namespace(numbers)
    codes = xp.empty(numbers.shape, xp.uint8)
    by_cut = xp.ascontiguousarray(cuts.T)[:, :, None]
    cells = GPU_COMPARISONS if on_gpu(numbers) else CPU_COMPARISONS
    for block in blocks(numbers, cells // max(len(by_cut), 1)):
        is_above = numbers[block] > by_cut[:, block[0]]
        codes[block] = is_above.view(xp.uint8).sum(axis=0, dtype=xp.uint8)
    if has_blanks.any():
        codes += (~xp.isnan(numbers) & xp.asarray(has_blanks[:, None])).view(xp.uint8)
    return codes


class _Sorted:
    """Columns in ascending order, with blanks last. The few numbers read off go to the host."""

    def __init__(self, numbers: Array, n_hidden_zeros: int = 0) -> None:
        xp, self._n_hidden_zeros = namespace(numbers), n_hidden_zeros
        self._values = xp.sort(numbers, axis=1)
        self._steps = self._values[:, 1:] > self._values[:, :-1]
        self._n_steps = to_host(self._steps.view(xp.uint8).sum(axis=1, dtype=xp.int32))
        self._last = np.full((len(numbers), 1), numbers.shape[1] - 1)
        self.has_blanks = np.isnan(self._at(self._last))[:, 0]
        if self.has_blanks.any():
            n_blanks = to_host(xp.isnan(self._values).sum(axis=1, keepdims=True))
            self._last = np.maximum(self._last - n_blanks, 0)

    def cuts(self, shares: np.ndarray, max_cuts: int) -> Array:
        """Ascending cuts for each column, padded with infinity.

        A column with few values gets a cut after each, however rare. Others get one at each share.
        """
        xp, dtype = namespace(self._values), self._values.dtype
        positions = ((self._last + self._n_hidden_zeros) * np.r_[0, shares, 1]).astype(int)
        if self._n_hidden_zeros:
            n_negative = (self._values < 0).sum(axis=1, keepdims=True)
            positions -= np.clip(positions - n_negative, 0, self._n_hidden_zeros)
        found = self._at(positions)
        lowest, at_shares, highest = found[:, :1], found[:, 1:-1], found[:, -1:]
        # Upper cuts go below their value and lower ones above, to cut off a common one both ways.
        below = np.nextafter(at_shares, dtype.type(-np.inf))
        below = np.minimum(below, at_shares - np.finfo(dtype).tiny)  # GPUs flush less to 0.
        cuts = np.full((len(found), max_cuts), np.inf, dtype)
        cuts[:, : len(shares)] = np.where(shares > 0.5, below, at_shares)

        if len(few := np.flatnonzero(self._n_steps <= max_cuts)):
            steps = to_host(xp.flatnonzero(self._steps[xp.asarray(few)]))
            which, position = np.divmod(steps, self._steps.shape[1])
            slot = np.arange(len(which)) - np.searchsorted(which, which)
            cuts[few] = np.inf
            cuts[few[which], slot] = self._flat(few[which] * self._values.shape[1] + position)

        useful = (cuts >= lowest) & (cuts < highest)
        useful[:, 1:] &= cuts[:, 1:] != cuts[:, :-1]
        cuts[~useful] = np.inf
        return xp.asarray(np.sort(cuts, axis=1)[:, : useful.sum(axis=1).max()].copy())

    def midway(self, cuts: Array, n_below: Array) -> Array:
        """The cuts moved midway between their neighbours, so a rounded value keeps its code."""
        xp, last = namespace(cuts), self._values.shape[1] - 1
        low = xp.take_along_axis(self._values, xp.clip(n_below - 1, 0, last), axis=1)
        high = xp.take_along_axis(self._values, xp.clip(n_below, 0, last), axis=1)
        with np.errstate(invalid="ignore"):
            midway = low / 2 + high / 2
        return xp.where((low <= midway) & (midway < high), midway, cuts)

    def has_repeats(self) -> np.ndarray:
        """The lowest and the highest value do not count: the cuts set those apart if common."""
        last = self._last[:, 0] + self._n_hidden_zeros
        has_ties = (self._n_steps > MAX_CUTS) & (self._n_steps < last - MIN_REPEATS)
        if not has_ties.any():
            return has_ties
        values = self._values
        sampled = values[:, :: MIN_REPEATS // 2]
        is_run = sampled[:, 2:] == sampled[:, :-2]
        is_run &= (sampled[:, 2:] > values[:, :1]) & (sampled[:, 2:] != values[:, -1:])
        return has_ties & to_host(is_run.any(axis=1))

    def _at(self, positions: np.ndarray) -> np.ndarray:
        """The values at columns x `positions`."""
        return self._flat(positions + np.arange(len(positions))[:, None] * self._values.shape[1])

    def _flat(self, cells: np.ndarray) -> np.ndarray:
        return to_host(self._values.ravel().take(namespace(self._values).asarray(cells)))


class Binned(NamedTuple):
    codes: Array
    has_blanks: np.ndarray
    is_allele_count: np.ndarray  # holds only 0, 1 and 2
    has_repeats: np.ndarray  # has more values than codes, and one of the inner ones is common


def bin_columns(numbers: Array, n_hidden_zeros: int = 0) -> Binned:
    """At most 16 codes for each column. Small whole numbers are their own codes, with no sort.

    Each column counts as having `n_hidden_zeros` more rows of 0, and must then show some too.
    """
    xp, n_columns = namespace(numbers), len(numbers)
    binned = Binned(xp.empty(numbers.shape, xp.uint8), *np.zeros((3, n_columns), bool))
    is_left = np.ones(n_columns, bool)
    probed = to_host(numbers[:, :PROBED_ROWS])
    if len(likely := np.flatnonzero(_as_own_codes(probed)[1])):
        index = as_index(likely, numbers)
        binned.codes[index], is_own, binned.has_blanks[likely], top = _as_own_codes(numbers[index])
        binned.is_allele_count[likely] = is_own & (top <= 2)
        is_left[likely] = ~is_own
    if len(left := np.flatnonzero(is_left)):
        index = as_index(left, numbers)
        others = numbers[index]
        ordered = _Sorted(others, n_hidden_zeros)
        cuts = ordered.cuts(cut_shares(numbers.shape[1] + n_hidden_zeros), MAX_CUTS)
        binned.codes[index] = _codes(others, cuts, ordered.has_blanks)
        binned.has_blanks[left] = ordered.has_blanks
        binned.has_repeats[left] = ordered.has_repeats()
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
    return codes, is_own & (top <= MAX_CUTS), has_blanks, top
