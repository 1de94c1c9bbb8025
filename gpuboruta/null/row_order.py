"""Whether the order of the rows counts: the memory of y, and of each column beyond y."""

from dataclasses import dataclass, replace
from math import log
from typing import Self

import numpy as np

from gpuboruta.backend.arrays import TINY, Array, cosine_transform, namespace, row_products, to_host
from gpuboruta.backend.device import Device
from gpuboruta.data.coded_table import CodedTable
from gpuboruta.data.study import Study
from gpuboruta.null.adjustment import Adjustment
from gpuboruta.null.outputs import main_outputs
from gpuboruta.null.sort_key import sort_key_terms
from gpuboruta.stats.factor import Factor
from gpuboruta.stats.polynomials import trends, unit_length
from gpuboruta.stats.tails import neg_log_p

SHORTEST_SERIES = 12  # Fewer steps cannot show an autocorrelation at OUTPUT_ALPHA.
OUTPUT_ALPHA = 0.01  # The p-value at which an output counts as slow.
# A column needs more, as sorted rows would lose every column that passed by chance. Where slow
# columns are common, though, a hint is enough.
COLUMN_ALPHA, LENIENT_COLUMN_ALPHA = 0.002, 0.2
# A negative autocorrelation this weak adds an eighth to a variance, and a fit can leave one behind.
HARMLESS_ALTERNATION = 0.25
COMMON_SHARE = 0.25  # of the columns: over a hundred times what chance gives
# They give the share of slow columns to 0.03, and take 16 MB.
MAX_SAMPLED_COLUMNS, MAX_SAMPLED_CELLS = 256, 2**22
MAX_Y_BINS, ROWS_PER_Y_BIN = 16, 20  # The bins' means take any function of y out of a column.


@dataclass(frozen=True)
class RowOrder:
    steps: Factor | None  # Neighbours of one group are one step, as the groups cover those.
    given_y: Adjustment  # takes y out of a column, and the columns that the rows are sorted by
    column_alpha: float = COLUMN_ALPHA
    has_autocorrelated_y: bool = False
    is_series: bool = False  # the target is slow, and so are more columns than chance explains

    @classmethod
    def of(cls, study: Study, table: CodedTable) -> Self:
        steps = None
        if study.groups is not None:
            steps = Factor.of(np.cumsum(np.diff(study.groups, prepend=-1) != 0))
        outputs = main_outputs(study.outcomes)
        levels = study.outcomes[0].values
        if study.outcomes[0].task != "classification":
            n_bins = int(np.clip(study.n_rows // ROWS_PER_Y_BIN, 2, MAX_Y_BINS))
            edges = np.quantile(outputs[0], np.arange(1, n_bins) / n_bins)
            levels = np.searchsorted(edges, outputs[0])
        order = cls(steps, Adjustment.of(study.n_rows, factor=Factor.of(levels)).extended(outputs))
        if not order.is_autocorrelated(outputs - outputs.mean(axis=1, keepdims=True)):
            return order
        # Rows that were sorted by columns are independent given those. A series' rows are not.
        for terms in reversed(list(sort_key_terms(table))):
            residuals = Adjustment.of(study.n_rows).extended(terms).apply(outputs)
            if not order.is_autocorrelated(residuals):
                order = cls(steps, order.given_y.extended(terms))
                break
        count = int(np.clip(MAX_SAMPLED_CELLS // study.n_rows, 32, MAX_SAMPLED_COLUMNS))
        sample = trends(table.take(table.spread_columns(count)))
        is_autocorrelated = to_host(order.to(table.workers.device).are_autocorrelated(sample))
        column_alpha = (
            LENIENT_COLUMN_ALPHA if is_autocorrelated.mean() > COMMON_SHARE else COLUMN_ALPHA
        )
        is_series = bool(
            is_autocorrelated.mean() > 10 * COLUMN_ALPHA
        )  # well past what chance gives
        return cls(order.steps, order.given_y, column_alpha, True, is_series)

    def to(self, device: Device) -> Self:
        steps = None if self.steps is None else self.steps.to(device)
        return replace(self, steps=steps, given_y=self.given_y.to(device))

    def is_autocorrelated(self, outputs: np.ndarray) -> bool:
        """Whether any of the centred outputs x rows has a memory."""
        return bool(
            self._autocorrelation_evidence(outputs).max() > log(len(outputs) / OUTPUT_ALPHA)
        )

    def are_autocorrelated(self, columns: Array) -> Array:
        """Which of columns x rows, at unit length, have a memory that y does not account for.

        The others are as good as shuffled given y, as when independent rows are sorted by y.
        """
        left = unit_length(self.given_y.apply(columns))
        return self._autocorrelation_evidence(left) > -log(self.column_alpha)

    def _autocorrelation_evidence(self, vectors: Array) -> Array:
        """-log p that each of vectors x rows is in random order.

        It is the best of the lag-one autocorrelation, and of the share of the variance in the
        slowest 1, 4, 16, ... cosines, which shows a slow drift under much noise.
        """
        xp = namespace(vectors)
        if self.steps is not None:
            vectors = self.steps.sums(vectors) / self.steps.sums(xp.ones_like(vectors[:1]))
        n_steps = vectors.shape[1]
        if n_steps < SHORTEST_SERIES:
            return xp.zeros(len(vectors), "float32")
        power = cosine_transform(vectors)[:, 1:] ** 2
        power *= (n_steps - 1) / (power.sum(axis=1, keepdims=True) + TINY)
        cosines = np.cos(np.pi * np.arange(1, n_steps) / n_steps).astype(np.float32)
        correlation = row_products(xp.asarray(cosines), power) / n_steps
        beyond = xp.maximum(xp.maximum(correlation, -correlation - HARMLESS_ALTERNATION), 0.0)
        lag_one = beyond * beyond * n_steps
        counts = (4 ** np.arange(int(log(n_steps, 4)))).tolist()
        slowest = xp.stack([power[:, :count].sum(axis=1) for count in counts])
        drift = neg_log_p(slowest, xp.asarray(np.array(counts, np.float32))[:, None]).max(axis=0)
        # Each test gets half of the level, and the first is in effect one-sided.
        return xp.maximum(neg_log_p(lag_one, 1.0), drift - log(2 * len(counts)))
