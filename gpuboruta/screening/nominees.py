"""What the trees are given: a column or a shadow, and the target that its best test had."""

from typing import NamedTuple

import numpy as np

from gpuboruta.backend.arrays import Array, as_index, chunks, count_by, namespace, row_dot, to_host
from gpuboruta.backend.device import device_of
from gpuboruta.backend.trees import N_CODES
from gpuboruta.data.coded_table import CodedTable
from gpuboruta.data.tiles import ColumnFlag, Tile
from gpuboruta.null.model import Response
from gpuboruta.null.targets import Adjusted, Targets
from gpuboruta.screening.evidence import Evidence, Tested
from gpuboruta.screening.failed_calls import tree_codes
from gpuboruta.screening.screen import Detail, strongest_outputs
from gpuboruta.stats.polynomials import Polynomials, trends

MAX_BATCH_CELLS = 2**22  # Half a dozen arrays of them are held as floats.


class Nominee(NamedTuple):
    """On the device, with an entry for each row."""

    codes: Array
    target: Array  # on a scale at which a gain is a chi-square
    real_target: Array  # what a shadow's null target stands for
    rows: np.ndarray | None  # ascending, where they are not all


def nominees(
    table: CodedTable,
    evidence: Evidence,
    draws: np.ndarray,
    columns: np.ndarray,
    rng: np.random.Generator,
) -> list[Nominee]:
    """For these pairs of a draw and a column, of which either all or none are real."""
    put = table.workers.device.put
    found: dict[int, Nominee] = {}
    numbers = to_host(evidence.origin_numbers[put(draws), put(columns)])
    for number in np.unique(numbers).tolist():
        origin, alike = evidence.origins[number], np.flatnonzero(numbers == number)
        response, rows = origin.test.response(), None
        if draws.any() and response.sample is not None:
            rows, response = response.sample
        for part in chunks(len(alike), MAX_BATCH_CELLS // table.n_rows):
            some = alike[part]
            tile = _tile(table, origin, draws[some], columns[some])
            if rows is not None:
                tile = Tile(tile.codes.take(put(rows), axis=1), tile.flags)
            for targets, served in _targets_by_column(response, tile):
                own = some[served]
                made = _with_targets(
                    tile.pick(served), draws[own], targets, origin.test.detail, rng
                )
                for k, codes, target, real_target in zip(own.tolist(), *made, strict=True):
                    found[k] = Nominee(codes, target, real_target, rows)
    return [found[k] for k in range(len(columns))]


def design_effects(response: Response, tile: Tile) -> Array:
    """How many times shared noise multiplies each column's null variance, from 1."""
    effects = namespace(tile.codes).ones(len(tile.codes), "float32")
    for targets, served in _targets_by_column(response, tile):
        variances = targets.null_variances(trends(tile.pick(served))).max(axis=0)
        effects[as_index(served, effects)] = variances.clip(1, None)
    return effects


def _tile(table: CodedTable, origin: Tested, draws: np.ndarray, columns: np.ndarray) -> Tile:
    """The real columns' codes, or those of what a search made from them."""
    if origin.build is None:
        distinct, position = np.unique(columns, return_inverse=True)
        tile = table.take(distinct)
        codes = tile.codes.take(table.workers.device.put(position), axis=0)
        return Tile(codes, tile.flags[position])
    is_own = origin.parents == columns[:, None]
    best = np.where(is_own, origin.screened.evidence[draws], -np.inf).argmax(axis=1)
    return Tile(origin.codes(best), np.zeros(len(best), np.uint8))


def _targets_by_column(response: Response, tile: Tile) -> list[tuple[Targets, np.ndarray]]:
    """The usual targets and a series', each with the positions of the columns that meet them."""
    device = device_of(tile.codes)
    is_slow = response.are_autocorrelated(Polynomials(tile))
    kinds = ((response.targets, ~is_slow), (response.serial, is_slow))
    return [(kind.on(device), np.flatnonzero(mask)) for kind, mask in kinds if kind and mask.any()]


def _with_targets(
    tile: Tile, draws: np.ndarray, targets: Targets, detail: Detail, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Columns x rows: the codes, the draws of their strongest outputs, and those outputs."""
    columns, outputs = Polynomials(tile), np.zeros(len(draws), int)
    if targets.n_outputs > 1:
        if targets.n_outputs == targets.n_versions:
            # A series' level or its changes. Only a trend can hide in one of them.
            detail = Detail.TREND
        outputs = to_host(strongest_outputs(columns, detail, targets))[draws, np.arange(len(draws))]
    drawn = targets.pick(outputs, draws)
    real = targets.pick(outputs, 0 * draws) if draws.any() else drawn
    if isinstance(targets, Adjusted):
        drawn = _at_null_variance(drawn, columns.trend, targets, outputs, draws)
    codes = _in_order_of_target(tree_codes(tile, rng), tile.has(ColumnFlag.CATEGORY), drawn)
    return codes, drawn, real


def _at_null_variance(
    drawn: Array, trend: Array, targets: Targets, outputs: np.ndarray, draws: np.ndarray
) -> Array:
    """Each column's target, scaled so that its gain is divided by its own null variance.

    Shared noise inflates every shape of a column, so the whole target shrinks. A design takes
    away only the trend that the column shares with it, so only that part of the target is
    stretched, as in a partial residual plot (Larsen and McCleary, 1972).
    """
    output, draw, column = map(namespace(trend).asarray, (outputs, draws, np.arange(len(draws))))
    variances = of_trend = targets.null_variances(trend)[output, column]
    if targets.is_clustered:  # Among few clusters, an effect would count as its own noise.
        of_trend = targets.variances(trend, targets.products(trend))[output, draw, column]
    shrinkage = variances.clip(1, None) ** -0.5
    stretch = (of_trend**-0.5 - shrinkage) * row_dot(trend, drawn)
    return drawn * shrinkage[:, None] + trend * stretch[:, None]


def _in_order_of_target(codes: Array, is_category: np.ndarray, targets: Array) -> Array:
    """A category's codes by their mean target, as the best split has them (Fisher, 1958)."""
    xp = namespace(codes)
    for k in np.flatnonzero(is_category).tolist():
        levels = codes[k].astype(np.intp)
        means = count_by(levels, N_CODES, targets[k]) / count_by(levels, N_CODES).clip(1, None)
        codes[k] = xp.argsort(xp.argsort(means)).astype("uint8").take(levels)
    return codes
