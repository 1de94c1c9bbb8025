"""One pass over X, in which every column meets some functions of y."""

from collections.abc import Callable, Sequence
from functools import partial
from math import ceil, log
from typing import NamedTuple

import numpy as np

from gpuboruta.backend.arrays import chunks
from gpuboruta.backend.device import PerDevice
from gpuboruta.data.tiles import Tile
from gpuboruta.null import outputs
from gpuboruta.null.model import NullModel, Response
from gpuboruta.screening.evidence import Test, Tested
from gpuboruta.screening.screen import NO_EVIDENCE, TREND_SHARE, Detail, Screened, screen
from gpuboruta.screening.state import State
from gpuboruta.stats.polynomials import Polynomials

SPREAD_SHARE = 0.1  # of a screen's share, where y is a quantity
MIN_POOL_TILES = 2

SideTask = Callable[[Polynomials], tuple]


class SharedTest(NamedTuple):
    test: Test
    share: float  # of the error rate


class _Job(NamedTuple):
    test: Test
    share: float
    response: Response
    is_for_shadows: bool = False  # The real columns have had this test already.


def mean_and_spread(
    state: State, fit: NullModel, share: float, detail: Detail, spread_detail: Detail | None
) -> list[SharedTest]:
    """The tests of what `fit` leaves of the main outputs, and of its size in the quantities."""
    null, mean = state.null, Test.of(fit, fit.response, len(fit.values), detail)
    quantities = fit.values[outputs.quantity_positions(state.study.outcomes)]
    if not len(quantities) or spread_detail is None:
        return [SharedTest(mean, share)]
    spreads = np.abs(fit.adjustment.residuals(quantities))
    # Over time or visits, unrelated columns spread out together, and a curve would see that.
    if null.groups is not None or null.has_autocorrelated_y:
        spread_detail = Detail.TREND
    response = partial(null.refined(spreads).response, spreads)
    spread = Test.of(null, response, len(spreads), spread_detail)
    return [SharedTest(mean, share * (1 - SPREAD_SHARE)), SharedTest(spread, share * SPREAD_SHARE)]


def screen_table(
    state: State, tests: Sequence[SharedTest], label: str, side_task: SideTask | None = None
) -> tuple[list[Tested], list[tuple]]:
    """The tests of each tile, and `side_task` of each.

    In a wide table only the pool's shadows get every test. That is enough for the p-values, and
    the first test's trend finds each round's best among the others.
    """
    table, pool = state.table, state.evidence.pool
    responses = table.workers.map(lambda shared: shared.test.response(), tests)
    jobs = [_Job(*shared, response) for shared, response in zip(tests, responses, strict=True)]
    of_all = jobs
    if pool is not None:
        of_all = [job._replace(response=job.response.real_only or job.response) for job in jobs]
        if jobs and not state.evidence.origins:
            of_all.append(_shadows_of_trend(jobs[0]))
    if table.cluster is None:
        _build_targets(state, [job.response for job in of_all])
    tiles = table.map(partial(_screen_tile, _to_send(of_all), side_task), label)
    found = _tested(of_all, np.arange(table.n_columns), [screened for screened, _ in tiles])
    if pool is not None and jobs:
        found += _screen_pool(state, [job._replace(is_for_shadows=True) for job in jobs], pool)
    return found, [other for _, other in tiles]


def _shadows_of_trend(job: _Job) -> _Job:
    test = Test(job.test.response, Detail.TREND)
    return _Job(test, job.share * TREND_SHARE, job.response, is_for_shadows=True)


def _screen_pool(state: State, jobs: Sequence[_Job], pool: np.ndarray) -> list[Tested]:
    table, tile = state.table, state.pool_tile
    width = min(table.width, ceil(len(pool) / MIN_POOL_TILES))
    parts = [tile.pick(np.arange(len(pool))[part]) for part in chunks(len(pool), width)]
    _build_targets(state, [job.response for job in jobs])
    tiles = table.workers.map(partial(_screen_tile, _to_send(jobs), None), parts)
    return _tested(jobs, pool, [screened for screened, _ in tiles])


def _to_send(jobs: Sequence[_Job]) -> list[tuple[Response, Detail]]:
    """What a cluster's worker needs of them."""
    return [(job.response, job.test.detail) for job in jobs]


def _tested(jobs: Sequence[_Job], columns: np.ndarray, tiles: list[list[Screened]]) -> list[Tested]:
    found = []
    for number, job in enumerate(jobs):
        start = 0
        for screened in (tile[number] for tile in tiles):
            if job.is_for_shadows:
                screened.evidence[0] = screened.if_independent[:] = NO_EVIDENCE
            parents = columns[start : start + len(screened.is_autocorrelated)]
            found.append(Tested(job.test, parents, screened, log(job.share)))
            start += len(parents)
    return found


def _build_targets(state: State, responses: Sequence[Response]) -> None:
    """Side by side, or all threads would wait for each in turn."""
    workers = state.table.workers
    wanted: list[PerDevice] = [response.targets for response in responses]
    if state.null.is_series:
        wanted += [response.serial for response in responses if response.serial]
    workers.map(lambda targets: targets.on(workers.device), wanted)


def _screen_tile(
    tests: Sequence[tuple[Response, Detail]], side_task: SideTask | None, tile: Tile
) -> tuple[list[Screened], tuple]:
    columns = Polynomials(tile)
    screened = [screen(response, columns, detail) for response, detail in tests]
    return screened, side_task(columns) if side_task else ()
