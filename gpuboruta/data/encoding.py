"""Target encoding: a number for each level of a category that leaks no row's own target."""

import numpy as np

from gpuboruta.backend.arrays import Array, count_by, namespace

N_FOLDS = 8  # The first has no fold to learn from, so its rows are lost.
PRIOR_ROWS = 5.0  # A level's mean is shrunk as if this many more rows had the overall mean.
MAX_PLAIN_LEVELS = 8  # Trees of depth 6 can sort out this many levels in any order.


class OrderedEncoder:
    """Gives each row the mean target of its level in the folds before its own.

    No row sees its own target, nor that of a row which saw it. A useless column then gives a
    useless encoding however many levels it has, and an ID a constant. These are the ordered target
    statistics of Prokhorenkova et al. (2018).
    """

    def __init__(
        self, levels: Array, n_levels: int, folds: Array, weights: Array | None = None
    ) -> None:
        """`levels` are columns x rows. `folds`, below N_FOLDS, and `weights` are for each row."""
        xp, n_columns = namespace(levels), len(levels)
        self._shape = (N_FOLDS, n_columns * n_levels)
        self._cells = levels + xp.arange(n_columns)[:, None] * n_levels
        self._cells += folds * self._shape[1]
        self._weights = weights
        self._counts = self._sums(None)
        self._counts_before = _before(self._counts) + PRIOR_ROWS

    def encode(self, target: Array) -> Array:
        """Columns x rows, for a centred `target` with an entry for each row."""
        return (_before(self._sums(target)) / self._counts_before).ravel().take(self._cells)

    def level_means(self, target: Array) -> Array:
        """Columns x levels, from all the folds: the encoding of new rows."""
        means = self._sums(target).sum(axis=0) / (self._counts.sum(axis=0) + PRIOR_ROWS)
        return means.reshape(len(self._cells), -1)

    def _sums(self, values: Array | None) -> Array:
        """Folds x the levels of all columns: the weighted sums of `values`, or of ones."""
        if self._weights is not None:
            values = self._weights if values is None else values * self._weights
        if values is not None:
            values = namespace(values).broadcast_to(values, self._cells.shape).ravel()
        sums = count_by(self._cells.ravel(), self._shape[0] * self._shape[1], values)
        return sums.astype("float32").reshape(self._shape)


def _before(sums: Array) -> Array:
    """For each fold, the total of the folds before it."""
    return namespace(sums).asarray(np.tri(N_FOLDS, k=-1, dtype=np.float32)) @ sums


def encode_category(
    levels: np.ndarray,
    n_levels: int,
    outcome: np.ndarray,
    folds: np.ndarray,
    weights: np.ndarray | None,
) -> tuple[np.ndarray, np.ndarray]:
    """One number for each training row, which trees can split on, and one for each level.

    `outcome` is floats for a quantity, and whole numbers from 0 for classes. Among several classes
    the number is the class most in excess in the level, plus that excess.
    """
    seen, first = np.unique(levels, return_index=True)
    if len(seen) <= MAX_PLAIN_LEVELS:
        table = np.full(n_levels, np.nan, np.float32)
        table[seen] = np.argsort(np.argsort(first))
        return table[levels], table
    encoder = OrderedEncoder(levels[None], n_levels, folds, weights)

    def excess(target: np.ndarray) -> np.ndarray:
        """The rows' encodings, followed by the levels'."""
        centred = target - np.average(target, weights=weights)
        centred /= np.abs(centred).max() or 1
        return np.r_[encoder.encode(centred)[0], encoder.level_means(centred)[0]]

    if outcome.dtype.kind == "f" or outcome.max() < 2:
        numbers = excess(outcome)
    else:
        numbers, largest = np.zeros((2, len(levels) + n_levels), np.float32)
        for label in range(outcome.max() + 1):
            found = excess(outcome == label)
            numbers = np.where(found > largest, label + found, numbers)
            largest = np.maximum(found, largest)
    return numbers[: len(levels)], numbers[len(levels) :].copy()
