"""From the columns that had a hit to what a table of results says of each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from math import log
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpuboruta.backend.arrays import Array, chunks, namespace, row_dot, row_products, to_host
from gpuboruta.backend.device import Device
from gpuboruta.backend.workers import stop_if_interrupted
from gpuboruta.data.coded_table import CodedTable
from gpuboruta.data.study import Study
from gpuboruta.effects.batches import PER_ALLELE, Batch, read_batch
from gpuboruta.effects.comparisons import Comparison, Comparisons
from gpuboruta.effects.regressions import Estimates, Regressions
from gpuboruta.effects.shapes import CodeSums, Shape, find_shapes
from gpuboruta.null.adjustment import Adjustment
from gpuboruta.null.model import NullModel
from gpuboruta.null.outputs import normal_scores
from gpuboruta.stats.factor import Factor
from gpuboruta.stats.scaling import standardized

# A batch's dozen arrays then stay in a CPU's cache, or outlast a GPU's launches.
CPU_BATCH_CELLS, GPU_BATCH_CELLS = 2**17, 2**22
MIN_ABSENT_SHARE = 0.25  # of the rows. With fewer zeros, 0 is a value like any other.


@dataclass(frozen=True)
class Effects:
    """One entry for each of `columns`. A blank is NaN or None."""

    columns: np.ndarray
    effects: np.ndarray
    errors: np.ndarray
    measures: np.ndarray  # what each effect is, in words
    marks: np.ndarray
    is_in_blanks: np.ndarray

    @classmethod
    def blank(cls, columns: np.ndarray) -> "Effects":
        count = len(columns)
        return cls(
            columns,
            effects=np.full(count, np.nan),
            errors=np.full(count, np.nan),
            measures=np.full(count, None),
            marks=np.full(count, None),
            is_in_blanks=np.zeros(count, bool),
        )


class _AdjustedTarget(NamedTuple):
    """A comparison as one model leaves it."""

    adjustment: Adjustment  # on the device, as the target is
    is_adjusted: bool
    target: Array  # rows

    @classmethod
    def of(cls, comparison: Comparison, null: NullModel, device: Device) -> "_AdjustedTarget":
        target = device.put(_target(comparison, null))
        return cls(null.adjustment.to(device), null.is_adjusted, target)

    def shape(self, batch: Batch, design_effects: np.ndarray) -> Shape:
        target, adjustment = self.target, self.adjustment
        if self.is_adjusted:
            target = _partial_residuals(batch, target, adjustment)
        weight = adjustment.root_weight**2 if adjustment.is_weighted else None
        return find_shapes(CodeSums.of(batch.codes, batch.is_blank, target, weight), design_effects)


def describe_effects(
    table: CodedTable,
    study: Study,
    null: NullModel,
    columns: np.ndarray,
    clusters: Factor | None,
    target_names: Sequence[str],
) -> Effects:
    """Of the columns at these ascending positions."""
    device = table.workers.device
    found, comparisons = Effects.blank(columns), Comparisons(study, target_names, device)
    adjustment = null.adjustment.to(device)
    weight = np.ones(study.n_rows) if study.weights is None else study.weights
    weight = (weight / weight.mean()).astype(np.float32)

    @cache
    def prepared(number: int) -> tuple[Regressions, list[_AdjustedTarget]]:
        comparison = comparisons.all[number]
        targets = [_AdjustedTarget.of(comparison, model, device) for model in _shape_models(null)]
        return Regressions(comparison, null, weight, clusters, device), targets

    def describe(part: slice) -> None:
        stop_if_interrupted()
        batch = read_batch(table, columns[part])
        chosen = np.zeros(len(batch.units), int)
        if len(comparisons.all) > 1:
            chosen = comparisons.strongest(_adjusted(_trends(batch), adjustment))
        for number in np.unique(chosen).tolist():
            at = np.arange(part.start, part.stop)[chosen == number]
            _fill(found, at, batch.pick(chosen == number), *prepared(number), table.holds_counts)

    cells = GPU_BATCH_CELLS if device.is_gpu else CPU_BATCH_CELLS
    table.workers.map(describe, chunks(len(columns), cells // table.n_rows))
    return found


def _fill(
    found: Effects,
    at: np.ndarray,
    batch: Batch,
    regressions: Regressions,
    targets: list[_AdjustedTarget],
    are_counts: bool,
) -> None:
    estimates, labels, shape = _fit(batch, regressions, targets, are_counts)
    effects, errors = estimates.effects, estimates.errors
    has_order, is_shown = pd.notna(batch.units), _agrees(estimates.effects, shape)
    is_monotone = shape.rises | shape.falls
    # A few extreme values can turn an effect against the test, which is on ranks. And a taxon
    # that blooms where it is seldom present has no one slope, but its presence has an effect.
    for is_suited, recode in ((is_monotone, _ranked), (_are_often_absent(batch), _presence)):
        if (is_open := is_suited & has_order & ~is_shown).any():
            recoded = recode(batch.pick(is_open))
            again, labels[is_open], new_shape = _fit(recoded, regressions, targets, False)
            effects[is_open], errors[is_open] = again.effects, again.errors
            is_shown[is_open] = _agrees(again.effects, new_shape)
    is_shown &= has_order & np.isfinite(errors)
    found.effects[at[is_shown]] = effects[is_shown]
    found.errors[at[is_shown]] = errors[is_shown]
    found.measures[at[is_shown]] = labels[is_shown]
    found.marks[at[has_order]] = regressions.comparison.mark
    found.is_in_blanks[at] = shape.is_in_blanks & (batch.units != PER_ALLELE)


def _fit(
    batch: Batch, regressions: Regressions, targets: list[_AdjustedTarget], are_counts: bool
) -> tuple[Estimates, np.ndarray, Shape]:
    """The effects, what each one is, and which way y goes with each column."""
    with np.errstate(all="ignore"):  # A hopeless column ends as a blank.
        estimates, measures = _estimate(batch, regressions, are_counts)
    shapes = [
        target.shape(batch, np.nan_to_num(estimates.design_effects, nan=1)) for target in targets
    ]
    return estimates, np.array(measures, object), Shape(*np.any(shapes, axis=0))


def _agrees(effects: np.ndarray, shape: Shape) -> np.ndarray:
    return (shape.rises & (effects > 0)) | (shape.falls & (effects < 0))


def _ranked(batch: Batch) -> Batch:
    units = np.full(len(batch.units), "per standard deviation of its ranks", object)
    return batch._replace(numbers=_trends(batch), units=units)


def _are_often_absent(batch: Batch) -> np.ndarray:
    """Amounts with many zeros, as against a genotype's three values or a signed quantity."""
    n_zeros = ((batch.numbers == 0) & batch.is_known).sum(axis=1)
    is_amount = (batch.numbers.min(axis=1) == 0) & (batch.codes.max(axis=1) > 2)
    is_often = n_zeros >= MIN_ABSENT_SHARE * batch.is_known.sum(axis=1)
    return to_host(is_amount & is_often) & (batch.units != PER_ALLELE)


def _presence(batch: Batch) -> Batch:
    is_present = batch.numbers > 0
    units = np.full(len(batch.units), "where it is above 0", object)
    numbers, codes = is_present.astype(batch.numbers.dtype), is_present.astype(np.uint8)
    return batch._replace(numbers=numbers, codes=codes, units=units)


def _estimate(
    batch: Batch, regressions: Regressions, are_counts: bool
) -> tuple[Estimates, list[str]]:
    """The effects that suit y and the columns, and what each one is."""
    comparison = regressions.comparison
    task, subject = comparison.outcome.task, _subject(comparison)
    if are_counts and task != "survival" and batch.is_known.all():
        per = "per unit of" if task == "regression" else "in"
        measure = f"log2 fold change {per} {subject}"
        estimates = regressions.log2_fold_changes(batch.numbers.astype(np.float32))
        return estimates, [measure] * len(batch.units)
    numbers, units = batch.numbers, list(batch.units)
    if are_counts:
        numbers, units = namespace(numbers).log1p(numbers) / log(2), ["per doubling"] * len(units)
    columns, scales = standardized(numbers, batch.is_known)
    columns, scales = columns.astype(np.float32, copy=False), to_host(scales)
    if task == "regression":
        measure = f"change in {subject}"
        estimates = regressions.slopes(columns, batch.is_known)
    elif task == "survival":
        measure = "log hazard ratio"
        estimates = regressions.log_hazard_ratios(columns, batch.is_known)
    else:
        measure = f"log odds ratio of {subject}"
        estimates = regressions.log_odds_ratios(columns, batch.is_known)
    estimates = estimates._replace(
        effects=estimates.effects / scales, errors=estimates.errors / scales
    )
    return estimates, [f"{measure} {unit}" for unit in units]


def _shape_models(null: NullModel) -> list[NullModel]:
    """Kinship absorbs part of a strong locus, and so bends it. A trend may show without it too."""
    if null.kinship is None:
        return [null]
    return [null, replace(null, adjustment=replace(null.adjustment, components=None), kinship=None)]


def _subject(comparison: Comparison) -> str:
    if comparison.level is None:
        return comparison.target or "the target"
    return " ".join(filter(None, (comparison.target, f"class {comparison.label}")))


def _target(comparison: Comparison, null: NullModel) -> np.ndarray:
    """What the design leaves of the comparison, at variance 1 in a row of weight 1."""
    output = comparison.values
    if comparison.outcome.task == "survival":
        output = null.values[0]
    elif comparison.outcome.task == "regression":
        output = normal_scores(output)
    return null.target(output[None].astype(np.float32))[0]


def _trends(batch: Batch) -> Array:
    """The standardized codes, in which no outlier counts for much."""
    return standardized(batch.codes * batch.is_known.astype(np.float32), batch.is_known)[0]


def _adjusted(columns: Array, adjustment: Adjustment) -> Array:
    """Columns x rows whose plain products with any output are its adjusted scores."""
    return adjustment.transpose(adjustment.apply(columns))


def _partial_residuals(batch: Batch, target: Array, adjustment: Adjustment) -> Array:
    """The target with the part of each column's trend put back that the design took out.

    Otherwise a hinge, for one, would seem to fall and then rise.
    """
    trends = adjustment.completed(_trends(batch), batch.is_known)
    adjusted = _adjusted(trends, adjustment)
    slopes = row_products(target, trends) / (row_dot(trends, adjusted) + 1e-6)
    return target + slopes[:, None] * (trends * adjustment.root_weight**2 - adjusted)
