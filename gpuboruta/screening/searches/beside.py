"""Each column beside the predictors: what it adds to them, and its products with them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

import numpy as np

from gpuboruta.backend.arrays import chunks
from gpuboruta.data.coded_table import MIN_CPU_TILES
from gpuboruta.null.model import NullModel
from gpuboruta.screening.cross_fitting import QUICK_ROWS, CrossFitted
from gpuboruta.screening.evidence import Tested
from gpuboruta.screening.passes import SharedTest, mean_and_spread, screen_table
from gpuboruta.screening.screen import Detail
from gpuboruta.screening.searches.partners import PartnerSearch
from gpuboruta.screening.searches.products import ProductTester
from gpuboruta.screening.state import State
from gpuboruta.stats.polynomials import Polynomials, trends

MIN_TREE_SHARE = 0.05  # Trees that gain less of that variance are not worth their predictions.
MIN_SEARCHED_COLUMNS = 32
MIN_NEW_SHARE = 0.1  # of the residual's variance, for new predictors to earn another screen


class Pass(NamedTuple):
    share: float  # of the screen of what the predictors leave
    detail: Detail
    spread_detail: Detail | None
    partner_share: float
    effort: float  # of the search for partners; at 0 it tries only trends


@dataclass(frozen=True)
class BesidePredictors:
    """The passes go on while each finds new predictors."""

    passes: Sequence[Pass]

    def run(self, state: State) -> Iterator[list[Tested]]:
        predictors, n_searched = state.predictors, 0
        unexplained = np.full(len(state.null.values), np.inf)
        for step in self.passes:
            state.add_predictors()
            if len(predictors) == n_searched:
                return
            tester = ProductTester.of(state, step.partner_share)
            has_varying = trends(predictors.newest(len(predictors) - n_searched)).any()
            if not (has_varying and tester.target.any()):
                return
            tests = []
            now_unexplained = state.null_given_predictors.unexplained()
            if (now_unexplained < unexplained * (1 - MIN_NEW_SHARE)).any():
                fit = _with_trees(state)
                tests = mean_and_spread(state, fit, step.share, step.detail, step.spread_detail)
                unexplained = now_unexplained
            new, sources = predictors.newest(len(predictors) - n_searched), predictors.sources
            partners = PartnerSearch(
                new, sources[n_searched:], tester.target, state.table.n_columns, step.effort
            )
            n_searched = len(predictors)
            found, tiles = _screen_and_search(state, tests, partners)
            yield found
            yield partners.test(tester, tiles)


def _screen_and_search(
    state: State, tests: list[SharedTest], partners: PartnerSearch
) -> tuple[list[Tested], list[tuple]]:
    """In one pass over X, unless its tiles are so narrow that reading the probes costs most."""
    table, label = state.table, "Screening beside the predictors"
    if not table.is_kept or table.width >= MIN_SEARCHED_COLUMNS or table.workers.device.is_gpu:
        return screen_table(state, tests, label, partners)
    found = screen_table(state, tests, label)[0] if tests else []
    width = min(MIN_SEARCHED_COLUMNS, ceil(table.n_columns / MIN_CPU_TILES))
    parts = [np.arange(table.n_columns)[part] for part in chunks(table.n_columns, width)]
    return found, table.workers.map(lambda part: partners(Polynomials(table.take(part))), parts)


def _with_trees(state: State) -> NullModel:
    """The null model given the predictors, and given what trees add to their linear fit."""
    model, workers = state.null_given_predictors, state.table.workers
    # Trees would read the time off a slow predictor, and fit y's drift.
    if (state.evidence.is_autocorrelated & state.evidence.is_significant).any():
        return model
    codes, halves = workers.device.put(state.predictors.tile.codes), model.folds(2, state.rng)
    target = model.target(model.values)
    fitted = CrossFitted(codes, target, halves, state.trees, workers, state.rng, is_quick=True)
    if fitted.gains().sum() < MIN_TREE_SHARE * min(len(halves), 2 * QUICK_ROWS):
        return model
    return model.given(fitted.predictions())
