"""One pass over X, in which every column meets some functions of y."""

from collections.abc import Callable, Sequence
from functools import partial
from math import log
from typing import NamedTuple

import numpy as np

from gpuboruta.backend.device import PerDevice
from gpuboruta.data.tiles import Tile
from gpuboruta.null import outputs
from gpuboruta.null.model import NullModel, Response
from gpuboruta.screening.evidence import Test, Tested
from gpuboruta.screening.screen import Detail, Screened, screen
from gpuboruta.screening.state import State
from gpuboruta.stats.polynomials import Polynomials

SPREAD_SHARE = 0.1  # of a screen's share, where y is a quantity

SideTask = Callable[[Polynomials], tuple]


class SharedTest(NamedTuple):
    test: Test
    share: float  # of the error rate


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
    """The tests of each tile, and `side_task` of each."""
    table = state.table
    responses = table.workers.map(lambda shared: shared.test.response(), tests)
    if table.cluster is None:
        _build_targets(state, responses)
    details = [shared.test.detail for shared in tests]
    tiles = table.map(partial(_screen_tile, responses, details, side_task), label)
    found = []
    for number, (test, share) in enumerate(tests):
        start = 0
        for screened in (of_tests[number] for of_tests, _ in tiles):
            stop = start + len(screened.is_autocorrelated)
            found.append(Tested(test, np.arange(start, stop), screened, log(share)))
            start = stop
    return found, [other for _, other in tiles]


def _build_targets(state: State, responses: Sequence[Response]) -> None:
    """Side by side, or all threads would wait for each in turn."""
    workers = state.table.workers
    wanted: list[PerDevice] = [response.targets for response in responses]
    if state.null.is_series:
        wanted += [response.serial for response in responses if response.serial]
    workers.map(lambda targets: targets.on(workers.device), wanted)


def _screen_tile(
    responses: Sequence[Response], details: Sequence[Detail], side_task: SideTask | None, tile: Tile
) -> tuple[list[Screened], tuple]:
    columns = Polynomials(tile)
    tests = zip(responses, details, strict=True)
    screened = [screen(response, columns, detail) for response, detail in tests]
    return screened, side_task(columns) if side_task else ()
