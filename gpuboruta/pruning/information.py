"""Mutual information, in nats, from codes that have one row for each column of X."""

import numpy as np

from gpuboruta.backend.arrays import Array, chunks, namespace, to_host
from gpuboruta.data.counts import column_batches, joint_counts
from gpuboruta.data.encoding import MOST_PLAIN_LEVELS
from gpuboruta.pruning.sample import Sample


class Information:
    """What each column tells about y, or about another column, in some training rows."""

    def __init__(self, codes: Array, sample: Sample, rows: np.ndarray) -> None:
        xp, counts = namespace(codes), sample.counts_at(rows)
        self._counts = None if counts is None else xp.asarray(counts)
        self._total = len(rows) if counts is None else float(counts.sum())
        # Few enough bins that a table of two columns has rows in every cell.
        n_bins = int(np.clip(round(0.75 * self._total ** (1 / 3)), 3, 15))
        self._codes = self._coarse(codes, n_bins)
        self._n_codes = int(self._codes.max()) + 1
        outcome = sample.numbers[rows]
        if sample.classes is None:
            values = np.unique(outcome, return_inverse=True)[1]
            outcome = _quantile_bins(np.bincount(values, counts), n_bins)[values]
        self._outcome = xp.asarray(outcome)
        self.chance_level = (n_bins - 1) ** 2 / 2 / self._total  # of two independent columns

    def with_outcome(self) -> np.ndarray:
        return self._with(self._outcome)

    def with_column(self, column: int) -> np.ndarray:
        return self._with(self._codes[column])

    def constant(self) -> np.ndarray:
        return to_host(self._codes.min(axis=1) == self._codes.max(axis=1))

    def _with(self, other: Array) -> np.ndarray:
        xp, n_other = namespace(other), int(other.max()) + 1
        parts = []
        for part in chunks(len(self._codes), 2**22 // (self._n_codes * n_other)):
            joint = joint_counts(self._codes[part], self._n_codes, other, n_other, self._counts)
            ours, theirs = joint.sum(axis=2), joint[:1].sum(axis=1)
            nats = _n_log_n(joint.reshape(len(joint), -1)) - _n_log_n(ours) - _n_log_n(theirs)
            # Less what chance gives a table of this size, or many bins would beat few.
            chance = ((ours > 0).sum(axis=1) - 1) * ((theirs > 0).sum() - 1) / 2
            parts.append((nats - chance) / self._total + float(np.log(self._total)))
        # Rounded, so that equal tables tie whatever the order of their sums.
        return to_host(xp.concatenate(parts)).round(12)

    def _coarse(self, codes: Array, n_bins: int) -> Array:
        """Merges neighbouring codes. Blanks stay apart, as do the values of a column with few."""
        xp, n_codes = namespace(codes), int(codes.max()) + 1
        counts = to_host(joint_counts(codes, n_codes, weights=self._counts)[:, :, 0])
        table = np.zeros(counts.shape, np.uint8)
        table[:, 1:] = 1 + _quantile_bins(counts[:, 1:], n_bins)
        table[~counts[:, MOST_PLAIN_LEVELS + 1 :].any(axis=1)] = np.arange(n_codes)
        table, coarse = xp.asarray(table), xp.empty_like(codes)
        for part in column_batches(codes):
            coarse[part] = xp.take_along_axis(table[part], codes[part].astype(np.intp), axis=1)
        return coarse


def _quantile_bins(counts: np.ndarray, n_bins: int) -> np.ndarray:
    """For ordered values with these counts along the last axis, bins of about equal counts."""
    middles = (counts.cumsum(axis=-1) - counts / 2) / (counts.sum(axis=-1, keepdims=True) + 1e-9)
    return (n_bins * middles).astype(np.intp)


def _n_log_n(counts: Array) -> Array:
    xp = namespace(counts)
    return (counts * xp.log(xp.maximum(counts, 1e-300))).sum(axis=1)
