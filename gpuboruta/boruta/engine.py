"""The built-in source of importances: screens, searches and XGBoost, in order.

Each step is a test, and gets a fixed share of the error rate. The shares add up to 1.
docs/method.md describes the steps.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from math import log

import numpy as np

from gpuboruta.backend.arrays import Array, chunks
from gpuboruta.backend.device import PerDevice
from gpuboruta.boruta import clocks
from gpuboruta.boruta.boosted import CrossFitted, TreeParams, tree_codes
from gpuboruta.boruta.evidence import Evidence
from gpuboruta.boruta.exact_values import columns_to_test, search_exact_values
from gpuboruta.boruta.failed_calls import judge_uneven_failures
from gpuboruta.boruta.model_importance import ModelImportance, model_importances
from gpuboruta.boruta.near_copies import find_near_copies, sample_rows, search_differences
from gpuboruta.boruta.pairs import can_afford_pairs, search_pairs
from gpuboruta.boruta.partners import PartnerSearch
from gpuboruta.boruta.predictors import Predictors, regression_terms
from gpuboruta.boruta.products import ProductTester
from gpuboruta.boruta.screen import TREND_SHARE, Detail, Screened, screen
from gpuboruta.data.binning import bin_columns
from gpuboruta.data.coded_table import CodedTable
from gpuboruta.data.encoding import N_FOLDS
from gpuboruta.data.study import Study
from gpuboruta.data.tiles import ColumnFlag, Tile
from gpuboruta.null import outputs
from gpuboruta.null.model import NullModel, Response
from gpuboruta.stats.polynomials import Polynomials
from gpuboruta.stats.seeds import BorutaStream, generator

ALONE_SHARE = 0.5  # Most columns that matter show it alone.
# With each set of predictors in turn: the screen of what they leave, and that for partners.
RESIDUAL_SHARES, PARTNER_SHARES = (0.2, 0.03, 0.01), (0.08, 0.015, 0.005)
# Exact values and differences each get these: against y, and against what the predictors leave.
DERIVED_SHARES = (0.03, 0.01)
# Small, as what only these find is rare. A share of 0.04 costs 3.2 of evidence.
PAIR_SHARE = MODEL_SHARE = 0.04
# Of a screen's share, where y has such outputs. The main ones have the rest.
SPREAD_SHARE, FURTHER_SHARE = 0.1, 0.25

MAX_TARGET_CELLS = 2**26  # outputs x draws x rows in one pass: 256 MB
MAX_FAMILY_OUTPUTS = 512  # bounds the results of one batch of columns
MAX_DETAILED_OUTPUTS = 8  # A larger family meets only trends and curves, at a seventh of the cost.
DOMINATED_SHARE = 0.5  # Predictors that leave less of y's variance can hide fine effects.
MIN_NEW_SHARE = 0.1  # of the residual's variance, for new predictors to earn another screen
# The leaders that the trees get, and with screen=False, the others at a time.
MODEL_COLUMNS, UNSCREENED_MODEL_COLUMNS = 64, 2**11
MIN_RECHECKED_EVIDENCE = 2.3  # A p-value above 0.1 is not confirmed at any usual rate.

SideTask = Callable[[Polynomials], tuple]


@dataclass(frozen=True)
class Options:
    screen: bool
    pairs: str
    # Variants act by the allele, and linkage gives each near-copies, so fewer shapes are tried.
    has_genotypes: bool
    trees: TreeParams


@dataclass(frozen=True)
class Test:
    response: Response
    share: float
    detail: Detail


class Engine:
    """Runs every step once, for the real columns and for the shadows of all rounds."""

    def __init__(
        self, table: CodedTable, study: Study, null: NullModel, n_rounds: int, options: Options
    ) -> None:
        self._table, self._study, self._options = table, study, options
        self._n_rounds = n_rounds
        self._rng = generator(null.seed, BorutaStream.MODELS)
        self.predictors = Predictors.none(table.n_rows)
        self.searched_pairs = False
        self.null = null
        self._linear = null  # given the predictors too
        self.model_importances: list[ModelImportance] = []

    def run(self, forced: np.ndarray) -> None:
        """The null model has taken out the `forced` columns, but others may interact with them."""
        sample, is_clock = self._screen_alone()
        self.predictors.include(self._table, forced)
        near_copies = np.empty((0, 2), int)
        if not self._options.has_genotypes:
            near_copies = find_near_copies(self._table, sample, self.null.has_autocorrelated_y)
        response = self.null.response(flipped=True)
        self._search_derived(response, near_copies, DERIVED_SHARES[0])
        self._add_predictors()
        if (self._linear.unexplained() < DOMINATED_SHARE * self.null.unexplained()).any():
            self._linear = self._linear.given(self.predictors.exact_terms(self._table))
            self._search_derived(
                self._linear.response(flipped=True), near_copies, DERIVED_SHARES[1]
            )
        self._search_pairs()
        self._screen_beside_predictors()
        self._boost(response, self._recheck_failed_calls(response))
        if is_clock.any():
            self.evidence.best += self._table.workers.device.put(clocks.log_weights(is_clock))

    def _screen_alone(self) -> tuple[np.ndarray, np.ndarray]:
        """Screen each column against y. Returns some rows' codes, and which columns are clocks."""
        table = self._table
        device = table.workers.device
        self.evidence = Evidence(self.null.n_draws, table.n_columns, self._n_rounds, device)
        describe = partial(_sample_and_clocks, table.n_columns, self.null.has_autocorrelated_y)
        passes = self._passes_alone()
        samples, are_clocks = zip(*self._screen(next(passes), describe, "Screening"), strict=True)
        for tests in passes:
            self._screen(tests, _nothing, "Screening")
        self.evidence_alone = self.evidence.real
        return np.vstack(samples), np.concatenate(are_clocks)

    def _passes_alone(self) -> Iterator[list[Test]]:
        """The tests against y, as many to a pass over X as fit in memory."""
        capacity = MAX_TARGET_CELLS // (self._table.n_rows * (1 + self.null.n_draws))
        capacity = int(np.clip(capacity, 1, MAX_FAMILY_OUTPUTS))
        families = outputs.further_families(self._study.outcomes, capacity)
        further_share = ALONE_SHARE * FURTHER_SHARE * bool(families)
        tests = self._mean_and_spread(self.null, ALONE_SHARE - further_share, Detail.CODES)
        for family, response in zip(families, self._responses(families), strict=True):
            if family.n_outputs + sum(len(test.response.target) for test in tests) > capacity:
                yield tests
                tests = []
            is_large = family.by_class or family.n_outputs > MAX_DETAILED_OUTPUTS
            detail = Detail.CURVE if is_large else Detail.CODES
            tests.append(Test(response, further_share * family.share, detail))
        yield tests

    def _responses(self, families: list[outputs.Family]) -> Iterator[Response]:
        """A few at a time, as classes can be thousands."""
        workers = self._table.workers

        def response(family: outputs.Family) -> Response:
            return self.null.response(family.build(), by_class=family.by_class)

        for batch in chunks(len(families), workers.n_threads):
            ready = workers.map(response, families[batch])
            while ready:  # Its null targets, once built, must go when its pass ends.
                yield ready.pop(0)

    def _mean_and_spread(self, fit: NullModel, share: float, detail: Detail) -> list[Test]:
        """The tests of what `fit` leaves of the main outputs, and of its size in the quantities."""
        quantities = fit.values[outputs.quantity_positions(self._study.outcomes)]
        if not len(quantities) or (self._options.has_genotypes and fit is not self.null):
            return [Test(fit.response(), share, detail)]
        spreads = np.abs(fit.adjustment.residuals(quantities))
        # Over time or visits, unrelated columns spread out together, and a curve would see that.
        is_in_time = self.null.groups is not None or self.null.has_autocorrelated_y
        spread_detail = Detail.TREND if is_in_time or self._options.has_genotypes else detail
        return [
            Test(fit.response(), share * (1 - SPREAD_SHARE), detail),
            Test(self.null.refined(spreads).response(spreads), share * SPREAD_SHARE, spread_detail),
        ]

    def _screen(self, tests: Sequence[Test], side_task: SideTask, label: str) -> list[tuple]:
        """One pass over X that adds the tests' evidence. Returns `side_task` of each tile."""
        if self._table.cluster is None:
            self._build_targets(tests)
        tiles = self._table.map(partial(_screen_tile, tests, side_task), label)
        for number, test in enumerate(tests):
            self.evidence.add([screened[number] for screened, _ in tiles], test.share)
        return [other for _, other in tiles]

    def _build_targets(self, tests: Sequence[Test]) -> None:
        """Side by side, or all threads would wait for each in turn."""
        workers = self._table.workers
        wanted: list[PerDevice] = [test.response.targets for test in tests]
        if self.null.is_series:
            wanted += [test.response.serial for test in tests if test.response.serial]
        workers.map(lambda targets: targets.on(workers.device), wanted)

    def _search_derived(self, response: Response, near_copies: np.ndarray, share: float) -> None:
        """Test what the codes blur: exact values, and the differences of near-copies."""
        table, evidence = self._table, self.evidence
        threshold, is_undecided = (
            evidence.significance_threshold - log(share),
            ~evidence.is_significant,
        )
        # A significant category is encoded too at first, to make a better predictor than its codes.
        is_undecided |= table.has(ColumnFlag.CATEGORY) & (not len(self.predictors))
        # In random folds, a slow column's values would only tell the time, and so a slow y.
        for is_included, rng in (
            (~evidence.is_autocorrelated, self._rng),
            (evidence.is_autocorrelated, None),
        ):
            if len(columns := columns_to_test(table, is_undecided & is_included)):
                folds = self.null.folds(N_FOLDS, rng)
                evidence.add_derived(
                    search_exact_values(table, columns, response, folds, threshold), share
                )
        found = search_differences(table, near_copies, response, evidence.is_significant, threshold)
        evidence.add_derived(found, share)

    def _search_pairs(self) -> None:
        table, n_outputs = self._table, len(self.null.values)
        is_affordable = can_afford_pairs(table, n_outputs, table.workers.device)
        self.searched_pairs = is_affordable or self._options.pairs == "all"
        if self.searched_pairs:
            tester = ProductTester.of(table, self.null, self._linear, self.evidence, PAIR_SHARE)
            self.evidence.add_derived(search_pairs(tester), PAIR_SHARE)

    def _screen_beside_predictors(self) -> None:
        """Screen for what a column adds to them, and with them, while that finds new ones."""
        table, predictors = self._table, self.predictors
        n_searched = 0
        unexplained = np.full(len(self.null.values), np.inf)
        for residual_share, partner_share in zip(RESIDUAL_SHARES, PARTNER_SHARES, strict=True):
            self._add_predictors()
            if len(predictors) == n_searched:
                return
            tester = ProductTester.of(table, self.null, self._linear, self.evidence, partner_share)
            if not tester.target.any():
                return
            tests = []
            now_unexplained = self._linear.unexplained()
            if (now_unexplained < unexplained * (1 - MIN_NEW_SHARE)).any():
                detail = Detail.CURVE if n_searched else Detail.CODES
                detail = Detail.TREND if self._options.has_genotypes else detail
                tests = self._mean_and_spread(self._with_trees(), residual_share, detail)
                unexplained = now_unexplained
            new = predictors.newest(len(predictors) - n_searched)
            effort = 0 if self._options.has_genotypes else partner_share / PARTNER_SHARES[0]
            sources = predictors.sources[n_searched:]
            partners = PartnerSearch(new, sources, tester.target, table.n_columns, effort)
            n_searched = len(predictors)
            tiles = self._screen(tests, partners, "Screening beside the predictors")
            self.evidence.add_derived(partners.test(tester, tiles), partner_share)

    def _add_predictors(self) -> None:
        if count := self.predictors.add_significant(self._table, self.evidence):
            target = self._linear.target(self._linear.values)
            self._linear = self._linear.given(
                regression_terms(self.predictors.newest(count), target)
            )

    def _with_trees(self) -> NullModel:
        """The null model given the predictors, and given what trees add to their linear fit."""
        # Trees would read the time off a slow predictor, and fit y's drift.
        if (self.evidence.is_autocorrelated & self.evidence.is_significant).any():
            return self._linear
        codes = self._table.workers.device.put(self.predictors.tile.codes)
        return self._linear.given(self._cross_fitted(codes, self._linear.response()).predictions())

    def _cross_fitted(self, codes: Array, response: Response) -> CrossFitted:
        halves, workers = self.null.folds(2, self._rng), self._table.workers
        return CrossFitted(codes, response.target, halves, self._options.trees, workers, self._rng)

    def _recheck_failed_calls(self, response: Response) -> np.ndarray:
        """Judge anew the leading variants whose failures follow y, and return them."""
        evidence = self.evidence
        is_leading = evidence.real > MIN_RECHECKED_EVIDENCE
        pairs = [(j, others) for j, (_, others) in evidence.partners.items() if is_leading[j]]
        is_leading[[other for _, others in pairs for other in others]] = True
        columns = np.flatnonzero(is_leading & self._table.has(ColumnFlag.FAILED_CALLS))
        if not len(columns):
            return columns
        uneven, found = judge_uneven_failures(self._table, columns, self.null, response)
        self.evidence_alone[uneven] = found + log(ALONE_SHARE * TREND_SHARE)
        their_partners = [j for j, others in pairs if np.isin(others, uneven).any()]
        misled = np.union1d(uneven, their_partners).astype(int)
        evidence.replace_real(misled, self.evidence_alone[misled])
        return uneven

    def _boost(self, response: Response, left_out: np.ndarray) -> None:
        """XGBoost's importances for the most promising columns, or for all."""
        table, device = self._table, self._table.workers.device
        best_first = np.argsort(-self.evidence.real, kind="stable")
        best_first = best_first[~np.isin(best_first, left_out)]
        if not len(best_first):
            return
        leaders, others = best_first[:MODEL_COLUMNS], best_first[MODEL_COLUMNS:]
        parts = chunks(len(others), UNSCREENED_MODEL_COLUMNS) if not self._options.screen else []
        # Held-out rows cannot judge a column that tells the time.
        is_judged = ~self.evidence.is_autocorrelated
        for part in parts or [slice(0)]:
            columns = np.sort(np.r_[leaders, others[part]])
            codes = [tree_codes(table.take(columns), self._rng)]
            if self.null.covariates is not None:  # Or the trees would use their stand-ins.
                fitted = self.null.values - self.null.adjustment.residuals(self.null.values)
                codes.append(device.put(bin_columns(fitted).codes))
            models = self._cross_fitted(device.xp.concatenate(codes), response)
            self.model_importances += model_importances(
                models, columns, is_judged[columns], response
            )
        tests = [importance.tests for importance in self.model_importances]
        self.evidence.add_derived(tests, MODEL_SHARE)


def _screen_tile(
    tests: Sequence[Test], side_task: SideTask, tile: Tile
) -> tuple[list[Screened], tuple]:
    columns = Polynomials(tile)
    return [screen(test.response, columns, test.detail) for test in tests], side_task(columns)


def _nothing(columns: Polynomials) -> tuple:
    return ()


def _sample_and_clocks(
    n_columns: int, has_autocorrelated_y: bool, columns: Polynomials
) -> tuple[np.ndarray, np.ndarray]:
    tile = columns.tile
    is_clock = np.zeros(len(tile.codes), bool)
    if has_autocorrelated_y:
        is_clock = clocks.find_clocks(tile.dense())
    return sample_rows(tile, n_columns), is_clock
