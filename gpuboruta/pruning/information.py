"""Mutual information, in nats, from codes of columns x rows."""

import numpy as np

from gpuboruta.backend.arrays import Array, chunks, namespace, to_host
from gpuboruta.data.counts import column_batches, joint_counts
from gpuboruta.data.encoding import MAX_PLAIN_LEVELS
from gpuboruta.pruning.sample import Sample

# Bins grow with the cube root of the rows (Terrell and Scott, 1985), and are few enough that a
# table of two columns has rows in every cell. With one for blanks, they fit in 16 codes.
BINS_PER_CUBE_ROOT, MIN_BINS, MAX_BINS = 0.75, 3, 15
BATCH_CELLS = 2**22  # of contingency tables at a time: 32 MB
TIE_DECIMALS = 12  # Equal tables then tie, whatever the order of their sums.
TINY_COUNT = 1e-300  # in place of 0 under a logarithm
TINY_TOTAL = 1e-9  # keeps a share below 1, and a column of blanks from dividing by 0


class Information:
    """The mutual information of each column with y, or with another column, in some rows."""

    def __init__(self, codes: Array, sample: Sample, rows: np.ndarray) -> None:
        """`codes` are columns x `rows`."""
        xp = namespace(codes)
        counts = sample.counts_at(rows)
        self._counts = None if counts is None else xp.asarray(counts)
        self._total = len(rows) if counts is None else float(counts.sum())
        n_bins = round(BINS_PER_CUBE_ROOT * self._total ** (1 / 3))
        n_bins = int(np.clip(n_bins, MIN_BINS, MAX_BINS))
        self._codes = self._merge_bins(codes, n_bins)
        self._n_codes = int(self._codes.max()) + 1
        outcome = sample.numbers[rows]
        if sample.classes is None:
            _, ranks = np.unique(outcome, return_inverse=True)
            outcome = _quantile_bins(np.bincount(ranks, counts), n_bins)[ranks]
        self._outcome = xp.asarray(outcome)
        self.chance_level = (n_bins - 1) ** 2 / 2 / self._total  # of two independent columns

    def with_outcome(self) -> np.ndarray:
        return self._with(self._outcome)

    def with_column(self, column: int) -> np.ndarray:
        return self._with(self._codes[column])

    def is_constant(self) -> np.ndarray:
        return to_host(self._codes.min(axis=1) == self._codes.max(axis=1))

    def _with(self, other: Array) -> np.ndarray:
        """For each column, its mutual information with `other`, which has a code for each row.

        The estimate's bias is taken off (Miller, 1955), or many bins would beat few.
        """
        n_other = int(other.max()) + 1
        batches = []
        for batch in chunks(len(self._codes), BATCH_CELLS // (self._n_codes * n_other)):
            # columns x own codes x the other's codes
            joint = joint_counts(self._codes[batch], self._n_codes, other, n_other, self._counts)
            own_totals = joint.sum(axis=2)
            other_totals = joint[:1].sum(axis=1)
            cells = joint.reshape(len(joint), -1)
            nats = _sum_n_log_n(cells) - _sum_n_log_n(own_totals) - _sum_n_log_n(other_totals)
            n_own_codes = (own_totals > 0).sum(axis=1)
            n_other_codes = (other_totals > 0).sum()
            bias = (n_own_codes - 1) * (n_other_codes - 1) / 2
            batches.append((nats - bias) / self._total + float(np.log(self._total)))
        return to_host(namespace(other).concatenate(batches)).round(TIE_DECIMALS)

    def _merge_bins(self, codes: Array, n_bins: int) -> Array:
        """Merge neighbouring codes. Blanks stay apart, as do the values of a column with few."""
        xp = namespace(codes)
        n_codes = int(codes.max()) + 1
        counts = to_host(joint_counts(codes, n_codes, weights=self._counts)[:, :, 0])
        new_codes = np.zeros(counts.shape, np.uint8)  # columns x old codes
        new_codes[:, 1:] = 1 + _quantile_bins(counts[:, 1:], n_bins)
        has_few_values = ~counts[:, MAX_PLAIN_LEVELS + 1 :].any(axis=1)
        new_codes[has_few_values] = np.arange(n_codes)
        lookup = xp.asarray(new_codes)
        merged = xp.empty_like(codes)
        for batch in column_batches(codes):
            merged[batch] = xp.take_along_axis(lookup[batch], codes[batch].astype(np.intp), axis=1)
        return merged


def most_informative(codes: Array, sample: Sample, rows: np.ndarray, count: int) -> np.ndarray:
    """Of `codes`, columns x `rows`, the ascending positions of those that tell most about y."""
    relevance = Information(codes, sample, rows).with_outcome()
    return np.sort(np.argsort(-relevance, kind="stable")[:count])


def _quantile_bins(counts: np.ndarray, n_bins: int) -> np.ndarray:
    """For ordered values with these counts along the last axis, bins of about equal counts."""
    midranks = counts.cumsum(axis=-1) - counts / 2
    quantiles = midranks / (counts.sum(axis=-1, keepdims=True) + TINY_TOTAL)
    return (n_bins * quantiles).astype(np.intp)


def _sum_n_log_n(counts: Array) -> Array:
    """One sum for each row of a matrix."""
    xp = namespace(counts)
    return (counts * xp.log(xp.maximum(counts, TINY_COUNT))).sum(axis=1)
