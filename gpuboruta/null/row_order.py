"""Whether the order of the rows counts, and for which columns.

Most tables are sorted by something, and few are series. A needless column costs a model little, and
a dropped one can ruin it. So a column meets the null model of a series only where sorting cannot
explain its memory, or where the order is known to be time.
"""

from dataclasses import dataclass, replace
from math import log
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.stats import binom

from gpuboruta.backend.arrays import Array, to_host
from gpuboruta.backend.device import Device
from gpuboruta.data.coded_table import CodedTable
from gpuboruta.data.sparse_codes import dense
from gpuboruta.data.study import Study
from gpuboruta.null import sorting
from gpuboruta.null.adjustment import Adjustment
from gpuboruta.null.memory import HARMLESS_ALTERNATION, lag_one, memory_evidence
from gpuboruta.null.outputs import main_outputs
from gpuboruta.stats.factor import Factor
from gpuboruta.stats.polynomials import Polynomials, unit_length

# The p-values at which y and a column count as slow. A column needs more, as one that passes by
# chance loses power. Where slow columns are common, or the order is time, a hint is enough.
OUTPUT_ALPHA, COLUMN_ALPHA, HINT_ALPHA = 0.01, 0.002, 0.2
# Among few rows no test sees an autocorrelation of y that can still double a variance.
HARMFUL_AUTOCORRELATION = 0.15
# Slow columns are common if this share beyond chance's is slow, at this level or by a hint.
COMMON_SHARE, COMMON_ALPHA = 0.25, 0.02
MIN_SMOOTH_ROWS = 50  # In fewer, a series that rises cannot be told from a trend plus noise.
MAX_KEYS = 8  # with the calendar's columns
MIN_FLAG_SHARE = 0.1  # of the columns
MANY_ALPHA = 0.05  # for a count of slow columns
# They give the share of slow columns to 0.03, and take 16 MB.
MAX_SAMPLED_COLUMNS, MAX_SAMPLED_CELLS = 256, 2**22
MAX_Y_BINS, ROWS_PER_Y_BIN = 16, 20  # The bins' means take any function of y out of a column.


@dataclass(frozen=True)
class RowOrder:
    steps: Factor | None  # Neighbours of one group are one step, as the groups cover those.
    # What is taken out of a column first: the covariates, and the memory that sorting would give.
    taken_out: tuple[Adjustment, ...]
    alternates: bool = False  # y does, and then only columns that alternate too can follow it
    column_alpha: float = COLUMN_ALPHA
    spares_keys: bool = True  # columns that the rows may have been sorted by
    spares_labels: bool = True  # categories and flags, which sorting leaves in runs
    has_autocorrelated_y: bool = False
    is_series: bool = False  # so is y, and so are more columns than chance explains

    def to(self, device: Device) -> Self:
        steps = None if self.steps is None else self.steps.to(device)
        return replace(self, steps=steps, taken_out=tuple(one.to(device) for one in self.taken_out))

    def has_memory(self, outputs: np.ndarray) -> bool:
        """Whether any of the centred outputs x rows has."""
        evidence = memory_evidence(outputs, self.steps, self.alternates)
        return bool(evidence.max() > log(len(outputs) / OUTPUT_ALPHA))

    def are_autocorrelated(self, columns: Array | Polynomials) -> np.ndarray:
        """Which have a memory that sorting does not explain.

        They are real columns, or made-up columns x rows at unit length.
        """
        left = dense(columns.trend) if isinstance(columns, Polynomials) else columns
        for adjustment in self.taken_out:
            left = adjustment.apply(left)
        evidence = memory_evidence(unit_length(left), self.steps, self.alternates)
        is_slow = to_host(evidence) > -log(self.column_alpha)
        if isinstance(columns, Polynomials) and self.spares_keys and is_slow.any():
            slow = np.flatnonzero(is_slow)
            is_slow[slow] = ~sorting.may_be_keys(
                columns.tile.dense().pick(slow), self.spares_labels
            )
        return is_slow


class Examined(NamedTuple):
    order: RowOrder | None  # None where it does not count
    has_spared_drift: bool = False  # Some drift was put down to sorting, though it may be time's.


def examine_order(study: Study, table: CodedTable, design: Adjustment, is_time: bool) -> Examined:
    """`design` takes out the covariates, and `is_time` is the user's word for the order."""
    steps = None
    if study.groups is not None:
        steps = Factor.of(np.cumsum(np.diff(study.groups, prepend=-1) != 0))
    plain = RowOrder(steps, (design,))
    if is_time:
        strict = replace(plain, column_alpha=HINT_ALPHA, spares_keys=False, spares_labels=False)
        return Examined(replace(strict, has_autocorrelated_y=True, is_series=True))
    raw = main_outputs(study.outcomes)
    outputs = design.apply(raw)
    is_slow = plain.has_memory(outputs)
    if not is_slow and lag_one(outputs, steps).max() < HARMFUL_AUTOCORRELATION:
        alternating = RowOrder(steps, (), alternates=True, has_autocorrelated_y=True)
        is_negative = lag_one(outputs, steps).min() < -HARMLESS_ALTERNATION
        return Examined(alternating if is_negative and alternating.has_memory(raw) else plain)

    count = int(np.clip(MAX_SAMPLED_CELLS // study.n_rows, 32, MAX_SAMPLED_COLUMNS))
    sample = table.take(table.spread_columns(count))
    columns = Polynomials(sample)

    def slow_columns(order: RowOrder, **changes: Any) -> np.ndarray:
        changed = replace(order, **changes).to(table.workers.device)
        return changed.are_autocorrelated(columns)

    is_key = sorting.may_be_keys(sample, with_labels=False) & (
        to_host(sample.codes.max(axis=1)) > 1
    )
    has_dates = sorting.has_dates_in_order(table, table.spread_columns(count)[is_key])
    order = replace(
        plain, taken_out=(design, _given_y(study, outputs)), spares_labels=not has_dates
    )
    # Nobody sorts by so many: those are series that rise.
    order = replace(
        order, spares_keys=bool(is_key.sum() <= MAX_KEYS or is_key.mean() < COMMON_SHARE)
    )
    drifting = slow_columns(order, spares_keys=False)
    # Nor does sorting leave so many flags going back and forth.
    is_flag = (to_host(sample.codes.max(axis=1)) == 1) & ~sorting.may_be_keys(sample, False)
    if (drifting & is_flag).sum() > max(MAX_KEYS, MIN_FLAG_SHARE * len(is_flag)):
        order = replace(order, spares_labels=False)
    if not has_dates and sorting.is_sorted_by_target(study):
        return Examined(None, _are_many(drifting, COLUMN_ALPHA))
    drift = sorting.drift_terms(sample)
    is_short = study.n_rows < MIN_SMOOTH_ROWS
    if not (has_dates or is_short or plain.has_memory(design.extended(drift).apply(outputs))):
        order = replace(order, taken_out=(design, order.taken_out[1].extended(drift)))

    counted = replace(order, taken_out=(design,)) if is_short else order
    if any(
        _are_common(slow_columns(counted, column_alpha=a), a) for a in (COMMON_ALPHA, HINT_ALPHA)
    ):
        order = replace(order, taken_out=(design,), column_alpha=HINT_ALPHA)
    elif not is_slow:
        return Examined(plain)
    slow = slow_columns(order)
    order = replace(order, has_autocorrelated_y=True, is_series=_are_many(slow, COLUMN_ALPHA))
    if not order.is_series:  # Then no column should count as slow by chance.
        order = replace(order, column_alpha=min(COLUMN_ALPHA, MANY_ALPHA / table.n_columns))
    return Examined(order, _are_many(drifting & ~slow, COLUMN_ALPHA))


def _are_common(is_slow: np.ndarray, alpha: float) -> bool:
    return bool(is_slow.mean() > alpha + COMMON_SHARE and _are_many(is_slow, alpha))


def _are_many(is_slow: np.ndarray, alpha: float) -> bool:
    """Whether more columns are slow at this level than chance explains."""
    return bool(binom.sf(is_slow.sum() - 1, len(is_slow), alpha) < MANY_ALPHA)


def _given_y(study: Study, outputs: np.ndarray) -> Adjustment:
    """Takes any function of y out of a column."""
    levels = study.outcomes[0].values
    if study.outcomes[0].task != "classification":
        n_bins = int(np.clip(study.n_rows // ROWS_PER_Y_BIN, 2, MAX_Y_BINS))
        edges = np.quantile(outputs[0], np.arange(1, n_bins) / n_bins)
        levels = np.searchsorted(edges, outputs[0])
    return Adjustment.of(study.n_rows, factor=Factor.of(levels)).extended(outputs)
