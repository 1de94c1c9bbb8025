"""The screen: the evidence that a column, and each of its shadows, follows the target.

Evidence is -log p. Where several tests are tried, each p is divided by that test's share, and the
best is taken: a weighted Bonferroni bound (Holm, 1979). Results are draws x columns, the real
columns first.
"""

from collections.abc import Callable
from enum import IntEnum
from functools import reduce
from math import log
from typing import NamedTuple

import numpy as np

from gpuboruta.backend.arrays import Array, chunks, namespace, on_gpu, to_host
from gpuboruta.backend.device import device_of
from gpuboruta.backend.workers import stop_if_interrupted
from gpuboruta.data.sparse_codes import dense
from gpuboruta.data.tiles import Tile
from gpuboruta.null.model import Response
from gpuboruta.null.targets import MIN_VARIANCE, Adjusted, Targets
from gpuboruta.screening.bins import Bins
from gpuboruta.stats.polynomials import Polynomials, centred
from gpuboruta.stats.tails import neg_log_p

# Most effects are monotone. The curve, the best split and all the codes share the rest alike.
TREND_SHARE = 0.7
OTHER_SHAPE_SHARE = (1 - TREND_SHARE) / 3
NO_EVIDENCE = -30.0  # below the log of any share, so that the first test replaces it
MIN_BATCH_COLUMNS = 32  # A product with fewer waits for memory.
CPU_BATCH_CELLS, GPU_BATCH_CELLS = 2**19, 2**24  # of results: a CPU's cache; few launches


class Detail(IntEnum):
    """How many shapes a screen tries. The last costs seven times the one before."""

    TREND = 1
    CURVE = 2
    CODES = 3  # also the best split, and all codes at once


class Screened(NamedTuple):
    evidence: Array  # draws x columns
    is_autocorrelated: np.ndarray  # columns: those that met the null targets of a series
    if_independent: np.ndarray  # columns: the real ones' evidence if the order did not count

    @classmethod
    def empty(cls) -> "Screened":
        return cls(np.empty(0), np.empty(0, bool), np.empty(0))

    def twice(self) -> "Screened":
        """For columns that each count for two parents."""
        return Screened(*(np.concatenate([to_host(part)] * 2, axis=-1) for part in self))


class _Shape(NamedTuple):
    """The score test (Rao, 1948) of one shape."""

    deviances: Array  # outputs x draws x columns
    degrees_of_freedom: Array | float
    log_share: Array | float
    is_additive: bool = True  # whether the outputs' sum is tested too


def screen(response: Response, columns: Polynomials, detail: Detail = Detail.CODES) -> Screened:
    """The evidence for each column's best shape."""
    tile = columns.tile

    def test(
        targets: Targets, take: Callable[[Array], Array] | None, some: np.ndarray | None
    ) -> Array:
        chosen = tile if some is None else tile.dense().pick(some)
        if take is not None:
            chosen = Tile(take(chosen.codes), chosen.flags)
        own = columns if chosen is tile else Polynomials(chosen)
        return _in_batches(_best_shape, own, detail, targets)

    return _under_null_model(response, columns, test)


def screen_derived(response: Response, columns: Array, output: int | None = None) -> Screened:
    """The trend of made-up columns x rows, which are centred and of unit length.

    With `output`, they are predictions of that output, and count only if they point its way.
    """
    xp = namespace(columns)

    def test(
        targets: Targets, take: Callable[[Array], Array] | None, some: np.ndarray | None
    ) -> Array:
        chosen = columns if some is None else columns.take(xp.asarray(some), axis=0)
        if take is not None:
            chosen = centred(take(chosen))
        products = targets.products(chosen)
        variances = targets.variances(chosen, products)
        if output is None:
            return _of_outputs(targets.deviance(products * products, variances), 1.0, targets)
        products = xp.maximum(products, 0.0)
        versions = targets.deviance(products * products, variances)[output :: len(response.target)]
        return neg_log_p(versions.max(axis=0), 1.0) - log(len(versions))

    return _under_null_model(response, columns, test)


def strongest_outputs(columns: Polynomials, detail: Detail, targets: Targets) -> Array:
    """Draws x columns: the output on which each has its best test."""

    def strongest(shapes: list[_Shape], targets: Targets) -> Array:
        each = (neg_log_p(s.deviances, s.degrees_of_freedom) + s.log_share for s in shapes)
        return reduce(namespace(shapes[0].deviances).maximum, each).argmax(axis=0)

    return _in_batches(strongest, columns, detail, targets)


def _under_null_model(
    response: Response, columns: Array | Polynomials, test: Callable[..., Array]
) -> Screened:
    """`test` of all columns, and again of the slow ones against the null targets of a series."""
    device = device_of(columns.tile.codes if isinstance(columns, Polynomials) else columns)
    targets = response.targets.on(device)
    evidence = test(targets, None, None)
    if response.sample is not None:
        rows = device.put(response.sample.rows)
        on_sample = response.sample.response.targets.on(device)
        shadows = test(on_sample, lambda whole: whole.take(rows, axis=1), None)[1:]
        evidence = device.xp.concatenate([evidence, shadows])
    if_independent = to_host(evidence[0]).copy()
    is_autocorrelated = response.are_autocorrelated(columns)
    if response.serial is not None and len(slow := np.flatnonzero(is_autocorrelated)):
        serial = test(response.serial.on(device), None, slow)
        if targets.is_clustered:  # Few groups limit the evidence in any order.
            serial[0] = device.xp.minimum(serial[0], device.put(if_independent[slow]))
        evidence[:, device.put(slow)] = serial
    return Screened(evidence, is_autocorrelated, if_independent)


def _in_batches(
    summarize: Callable[[list[_Shape], Targets], Array],
    columns: Polynomials,
    detail: Detail,
    targets: Targets,
) -> Array:
    """Draws x columns, from batches of columns whose intermediate results suit the device."""
    tile = columns.tile
    n_codes = max(int(tile.codes.max()) + 1, 2) if detail == Detail.CODES else 1
    cells = GPU_BATCH_CELLS if on_gpu(tile.codes) else CPU_BATCH_CELLS
    cells //= targets.n_versions**2  # A series' variances are also taken band by band.
    cells_per_column = targets.n_outputs * targets.n_draws * n_codes
    parts = chunks(len(tile.codes), max(cells // cells_per_column, MIN_BATCH_COLUMNS))
    results = []
    for part in parts:
        stop_if_interrupted()
        batch = (
            columns if len(parts) == 1 else Polynomials(Tile(tile.codes[part], tile.flags[part]))
        )
        bins = Bins(batch, n_codes, targets) if detail == Detail.CODES else None
        results.append(summarize(_shapes(batch, bins, detail, targets), targets))
    return results[0] if len(results) == 1 else namespace(tile.codes).concatenate(results, axis=1)


def _best_shape(shapes: list[_Shape], targets: Targets) -> Array:
    each = (
        _of_outputs(deviances, degrees_of_freedom, targets, is_additive) + log_share
        for deviances, degrees_of_freedom, log_share, is_additive in shapes
    )
    return reduce(namespace(shapes[0].deviances).maximum, each)


def _shapes(
    columns: Polynomials, bins: Bins | None, detail: Detail, targets: Targets
) -> list[_Shape]:
    xp, n_rows = namespace(columns.tile.codes), columns.tile.codes.shape[1]
    is_adjusted = isinstance(targets, Adjusted)
    # The rows themselves are needed for a variance of the column's own; else the bins are quicker.
    n_by_row = min(detail, 2) if bins is None or targets.is_clustered else int(is_adjusted)
    tests = _row_tests(list(columns.up_to(n_by_row)), targets)
    if bins is not None:
        tests += bins.polynomial_tests(len(tests))
    (trend, trend_variance), (curve, curve_variance) = tests[0], tests[-1]
    design_effect: Array | float = 1.0
    if targets.is_clustered:
        design_effect = xp.maximum(xp.maximum(trend_variance, curve_variance), 1.0)

    def deviance(squares: Array, variances: Array | float) -> Array:
        if not is_adjusted:  # What the test explains is no part of the noise.
            variances = xp.maximum(variances - squares / n_rows, MIN_VARIANCE)
        return targets.deviance(squares, variances)

    def of_bins(squares: Array, variances: Array | float) -> Array:
        """Against classes these are tables of counts, which a regression's tail would flatter."""
        return targets.deviance(squares, variances) if is_adjusted else squares

    linear = deviance(trend, trend_variance)
    if detail == Detail.TREND:
        return [_Shape(linear, 1.0, 0.0)]
    log_share = log(OTHER_SHAPE_SHARE)
    shapes = [
        _Shape(linear, 1.0, log(TREND_SHARE)),
        _Shape(linear + deviance(curve, curve_variance), 2.0, log_share),
    ]
    # A split can set a few clusters apart, and no design effect covers that.
    if bins is not None and not targets.is_clustered:
        splits, n_splits = bins.best_split()
        shapes.append(_Shape(of_bins(splits, 1.0), 1.0, log_share - xp.log(n_splits), False))
    if bins is not None and bins.n_codes > 3:
        squares, degrees_of_freedom = bins.all_codes()
        shapes.append(_Shape(of_bins(squares, design_effect), degrees_of_freedom, log_share))
    return shapes


def _row_tests(shapes: list[Array], targets: Targets) -> list[tuple[Array, Array]]:
    """For each of columns x rows: squared products, outputs x draws x columns, and variances."""
    if targets.is_clustered and len(shapes) == 2:  # Their variances take many calls, so share them.
        both = namespace(targets.vectors).concatenate([dense(shape) for shape in shapes])
        ((squares, variances),), count = _row_tests([both], targets), len(shapes[0])
        halves = (slice(count), slice(count, None))
        return [(squares[..., half], variances[..., half]) for half in halves]
    products = map(targets.products, shapes)
    return [
        (own * own, targets.variances(shape, own))
        for shape, own in zip(shapes, products, strict=True)
    ]


def _of_outputs(
    deviances: Array, degrees_of_freedom: Array | float, targets: Targets, is_additive: bool = True
) -> Array:
    """From outputs x draws x columns: the best output, or their sum (Satterthwaite, 1946)."""
    count = len(deviances) // targets.n_versions
    best = neg_log_p(deviances.max(axis=0), degrees_of_freedom) - log(len(deviances))
    if count == 1 or not is_additive:
        return best
    scale = 1 / targets.redundancy
    sums = deviances.reshape(targets.n_versions, count, *deviances.shape[1:]).sum(axis=1)
    total = neg_log_p(sums.max(axis=0) * scale, degrees_of_freedom * (count * scale))
    return namespace(deviances).maximum(best, total - log(targets.n_versions)) - log(2)
