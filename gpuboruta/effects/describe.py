"""From the columns that had a hit to what a table of results says of each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpuboruta.backend.arrays import Array, chunks, row_dot, row_products, to_host
from gpuboruta.backend.device import Device
from gpuboruta.backend.workers import stop_if_interrupted
from gpuboruta.data.coded_table import CodedTable
from gpuboruta.data.study import Study
from gpuboruta.effects import scales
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
MIN_STANDARD_ERRORS = 2  # from zero. A smaller effect is not what its test found.
UNORDERED, TURNS, NO_TREND = "its levels have no order", "the link turns", "no clear trend alone"


@dataclass(frozen=True)
class Effects:
    """One entry for each of `columns`. A blank is NaN or None."""

    columns: np.ndarray
    effects: np.ndarray
    errors: np.ndarray
    measures: np.ndarray  # what each effect is, in words
    marks: np.ndarray
    is_in_blanks: np.ndarray
    signs: np.ndarray  # 1 or -1, and 0 with no direction. A class may have one with no effect.
    levels: np.ndarray  # the one that is counted, of a category that has two, or "above 0"
    reasons: np.ndarray  # why each blank effect is blank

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
            signs=np.zeros(count),
            levels=np.full(count, None),
            reasons=np.full(count, None),
        )

    def __setstate__(self, state: dict[str, np.ndarray]) -> None:
        """An older fit has only its effects' signs, and neither levels nor reasons."""
        signs = np.sign(np.nan_to_num(state["effects"]))
        vars(self).update(vars(self.blank(state["columns"])) | {"signs": signs} | state)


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
            chosen = comparisons.strongest(_adjusted(scales.rank_scores(batch), adjustment))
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
    has_order, is_shown = pd.notna(batch.units), _agrees(estimates, shape)
    is_monotone, levels = shape.rises | shape.falls, batch.levels.copy()
    # A few extreme values can turn an effect against the test, which is on ranks. And a taxon
    # that blooms where it is seldom present has no one slope, but its presence has an effect.
    for is_suited, recode in (
        (is_monotone, scales.in_ranks),
        (scales.are_often_absent(batch), scales.as_presence),
    ):
        if (is_open := is_suited & has_order & ~is_shown).any():
            recoded = recode(batch.pick(is_open))
            again, labels[is_open], new_shape = _fit(recoded, regressions, targets, False)
            effects[is_open], errors[is_open] = again.effects, again.errors
            is_shown[is_open] = _agrees(again, new_shape)
            levels[is_open] = np.where(is_shown[is_open], recoded.levels, levels[is_open])
    is_shown &= has_order
    found.effects[at[is_shown]] = effects[is_shown]
    found.errors[at[is_shown]] = errors[is_shown]
    found.measures[at[is_shown]] = labels[is_shown]
    found.reasons[at[~is_shown]] = _why_blank(has_order, shape)[~is_shown]
    # A column is higher or lower in a class on the whole, even where its link turns.
    has_side = has_order & shape.turns & (regressions.comparison.level is not None)
    found.signs[at] = np.where(is_shown, np.sign(effects), shape.trend_signs * has_side)
    found.levels[at] = levels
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
    shape = Shape(*np.any(shapes, axis=0))._replace(trend_signs=shapes[0].trend_signs)
    return estimates, np.array(measures, object), shape


def _agrees(estimates: Estimates, shape: Shape) -> np.ndarray:
    """Whether each effect is clear of zero, and on the side to which y goes with the ranks."""
    effects, margins = estimates.effects, MIN_STANDARD_ERRORS * estimates.errors
    return (shape.rises & (effects > margins)) | (shape.falls & (effects < -margins))


def _why_blank(has_order: np.ndarray, shape: Shape) -> np.ndarray:
    return np.select([~has_order, shape.turns], [UNORDERED, TURNS], NO_TREND).astype(object)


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
    batch = scales.in_doublings(batch, scales.are_skewed_amounts(batch) | are_counts)
    columns, deviations = standardized(batch.numbers, batch.is_known)
    columns, deviations = columns.astype(np.float32, copy=False), to_host(deviations)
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
        effects=estimates.effects / deviations, errors=estimates.errors / deviations
    )
    return estimates, [f"{measure} {unit}" for unit in batch.units]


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


def _adjusted(columns: Array, adjustment: Adjustment) -> Array:
    """Columns x rows whose plain products with any output are its adjusted scores."""
    return adjustment.transpose(adjustment.apply(columns))


def _partial_residuals(batch: Batch, target: Array, adjustment: Adjustment) -> Array:
    """The target with the part of each column's trend put back that the design took out.

    Otherwise a hinge, for one, would seem to fall and then rise.
    """
    trends = adjustment.completed(scales.rank_scores(batch), batch.is_known)
    adjusted = _adjusted(trends, adjustment)
    slopes = row_products(target, trends) / (row_dot(trends, adjusted) + 1e-6)
    return target + slopes[:, None] * (trends * adjustment.root_weight**2 - adjusted)
