"""A column's codes as bins: the targets' sums in each, by matrix products, and tests on those."""

import numpy as np

from gpuboruta.backend.arrays import (
    Array,
    blocks,
    namespace,
    on_gpu,
    row_products,
)
from gpuboruta.data.sparse_codes import is_sparse
from gpuboruta.data.tiles import ColumnFlag
from gpuboruta.null.targets import MIN_VARIANCE, Targets
from gpuboruta.stats.polynomials import Polynomials, weighted_polynomials

EMPTY_VARIANCE = 0.01  # in rows; keeps the rounding in an empty bin from counting
CPU_INDICATOR_CELLS, GPU_INDICATOR_CELLS = 2**19, 2**26  # a CPU's cache; few launches
MAX_MULTIPLIED_CODES = 4  # With more, a CPU adds rows to bins faster than it multiplies.


class Bins:
    """The targets' sums by code, as outputs x draws x codes x columns, and the tests on them."""

    def __init__(self, columns: Polynomials, n_codes: int, targets: Targets) -> None:
        tile = columns.tile
        xp = namespace(tile.codes)
        self.n_codes, self._targets = n_codes, targets
        self._has_blanks = tile.has(ColumnFlag.BLANKS)
        n_outputs, n_draws = targets.n_outputs, targets.n_draws
        n_vectors = n_outputs * n_draws
        cumulative = _cumulative_sums(columns, n_codes, targets)
        if (has_failed_calls := tile.has(ColumnFlag.FAILED_CALLS)).any():
            _leave_out_blanks(cumulative, xp.asarray(has_failed_calls.astype(np.float32)), targets)
        by_code = cumulative.copy()
        by_code[:, 1:] -= cumulative[:, :-1]
        shape = (n_outputs, n_draws, n_codes, len(tile.codes))
        self._cumulative = cumulative[:n_vectors].reshape(shape)
        self._sums = by_code[:n_vectors].reshape(shape)
        self._counts = by_code[n_vectors]
        self._weights = self._variances = self._counts
        if targets.weight is not None:
            self._weights = xp.maximum(by_code[n_vectors + 1], 0.0)
            squares = by_code[n_vectors + 2 :, None]
            # The largest of the model's variance, an average row's, and that about the code's mean.
            scatter = squares - self._sums * self._sums / xp.maximum(self._counts, 1.0)
            self._variances = xp.maximum(scatter, xp.maximum(self._weights, self._counts))

    def polynomial_tests(self, n_skipped: int) -> list[tuple[Array, Array]]:
        """Squared products and variances of the trend and the curve, but the first `n_skipped`."""
        if n_skipped == 2:
            return []
        xp = namespace(self._counts)
        is_value = np.ones((len(self._has_blanks), self.n_codes), np.float32)
        is_value[:, 0] = ~self._has_blanks
        counts = xp.ascontiguousarray(self._counts.T)
        root_counts = xp.sqrt(counts * xp.asarray(is_value))
        codes = xp.asarray(np.arange(self.n_codes, dtype=np.float32))
        tests = []
        for polynomial in list(weighted_polynomials(codes, root_counts, 2))[n_skipped:]:
            contrast = xp.ascontiguousarray((polynomial / xp.maximum(root_counts, 1.0)).T)
            products = (self._sums * contrast).sum(axis=2)
            squares = contrast * contrast
            third = (squares * contrast * self._counts).sum(axis=0)
            fourth = (squares * squares * self._counts).sum(axis=0)
            variances = (squares * self._variances).sum(axis=-2) + MIN_VARIANCE
            allowance = self._targets.tail_allowance(products, third, fourth)
            tests.append((products * products, variances + allowance))
        return tests

    def best_split(self) -> tuple[Array, Array]:
        """The chi-square of a stump, and the number of separate tries that its cuts amount to."""
        xp = namespace(self._counts)
        weights, variances = self._weights.cumsum(axis=0), self._variances.cumsum(axis=-2)
        share = weights[:-1] / xp.maximum(weights[-1], MIN_VARIANCE)
        # Over a million rows, rounding leaves a centred target a total as large as several rows.
        left = self._cumulative[:, :, :-1] - self._cumulative[:, :, -1:] * share
        balance = 1 - 2 * share
        variance = variances[..., :-1, :] * balance + variances[..., -1:, :] * (share * share)
        variance = variance + EMPTY_VARIANCE
        variance = variance + self._targets.tail_allowance(left, balance, 1.0, variance)
        # Neighbouring cuts are so alike that two count as one.
        n_splits = xp.maximum(xp.minimum(self._counts, 1.0).sum(axis=0) * 0.5, 1.0)
        return (left * left / variance).max(axis=2), n_splits

    def all_codes(self) -> tuple[Array, Array]:
        """The chi-square that all codes have one mean, and its degrees of freedom."""
        xp = namespace(self._counts)
        variances = self._variances + EMPTY_VARIANCE
        variances = variances + self._targets.tail_allowance(self._sums, 1.0, 1.0, variances)
        degrees_of_freedom = xp.maximum(xp.minimum(self._counts, 1.0).sum(axis=0) - 1, 1.0)
        return (self._sums * self._sums / variances).sum(axis=2), degrees_of_freedom


def _leave_out_blanks(cumulative: Array, is_chosen: Array, targets: Targets) -> None:
    """In the chosen columns of vectors x codes x columns, empty code 0 and centre on the rest."""
    n_vectors = targets.n_outputs * targets.n_draws
    cumulative -= cumulative[:, :1] * is_chosen
    weights = cumulative[n_vectors if targets.weight is None else n_vectors + 1]
    shares = weights * (is_chosen / namespace(weights).maximum(weights[-1], MIN_VARIANCE))
    cumulative[:n_vectors] -= cumulative[:n_vectors, -1:] * shares


def _cumulative_sums(columns: Polynomials, n_codes: int, targets: Targets) -> Array:
    """Each stacked vector, summed over the rows up to each code: vectors x codes x columns."""
    codes = columns.tile.codes
    if is_sparse(codes):
        by_code = codes.sums_by_code(targets.by_rows, targets.totals)[:, :n_codes]
    elif on_gpu(codes) or n_codes <= MAX_MULTIPLIED_CODES:
        return _sums_by_indicators(codes, n_codes, targets.stacked, targets.totals)
    else:
        by_code = columns.scatter.sums(targets.by_rows)[:, :n_codes]
    sums = np.ascontiguousarray(by_code.T)
    for code in range(1, n_codes):  # NumPy's cumsum is several times slower along this axis.
        sums[:, code] += sums[:, code - 1]
    return sums


def _sums_by_indicators(codes: Array, n_codes: int, vectors: Array, totals: Array) -> Array:
    """The cumulative sums as one matrix product with an indicator for each cut."""
    xp = namespace(codes)
    cuts = xp.asarray(np.arange(n_codes - 1, dtype=np.uint8)[:, None, None])
    cells = GPU_INDICATOR_CELLS if on_gpu(codes) else CPU_INDICATOR_CELLS
    sums = xp.zeros((len(vectors), n_codes, len(codes)), "float32")
    sums[:, -1] = totals[:, None]
    for columns, rows in blocks(codes, cells // len(cuts)):
        is_below = (codes[columns, rows] <= cuts).astype("float32")
        products = row_products(vectors[:, rows], is_below.reshape(-1, is_below.shape[2]))
        sums[:, :-1, columns] += products.reshape(len(vectors), len(cuts), -1)
    return sums
