"""The test of an interaction that a search has proposed.

A search picks one product for each column, from the real columns alone. That product is then tested
with shadows like any column, and pays for the number of products that it was picked from.
"""

from dataclasses import dataclass, replace
from functools import partial
from math import log
from typing import NamedTuple

import numpy as np

from gpuboruta.backend.arrays import Array, to_host
from gpuboruta.data.coded_table import CodedTable
from gpuboruta.null.model import NullModel
from gpuboruta.screening.evidence import Test, Tested
from gpuboruta.screening.screen import NO_EVIDENCE, Screened, screen_derived
from gpuboruta.screening.state import State, test_of_made_up
from gpuboruta.stats.polynomials import Polynomials, centred

MAX_SEARCHED_OUTPUTS = 8  # as many as one target has main outputs
TAIL_FACTOR = 2.0  # A search takes z squared over 2 for -log p, which is larger by about this.
MAX_TESTED = 256  # in one search


class Partner(NamedTuple):
    """What a column is multiplied by."""

    shape: np.ndarray  # rows
    sources: tuple[int, ...]  # the real columns that it was made from


@dataclass(frozen=True)
class ProductTester:
    table: CodedTable
    null: NullModel
    residuals: np.ndarray  # outputs x rows: what the predictors' main effects leave
    target: np.ndarray  # the same, weighted for products with the columns
    test_for_trees: Test  # of the products themselves, against those residuals
    share: float
    is_significant: np.ndarray
    min_search_score: float  # evidence, before the search's share

    @classmethod
    def of(cls, state: State, share: float) -> "ProductTester":
        given, is_significant = state.null_given_predictors, state.evidence.is_significant
        values = given.values[:MAX_SEARCHED_OUTPUTS]
        # With less, a column would fail even at a false discovery rate of 1.
        n_tests = state.table.n_columns * len(values)
        least = log(n_tests / (2 + is_significant.sum()) / share) - TAIL_FACTOR
        residuals, target = given.adjustment.residuals(values), given.target(values)
        # Probes are many and follow no kinship, so they are spared genomic control.
        null = replace(state.null, kinship=None, is_cautious=True)
        test = test_of_made_up(given)
        return cls(state.table, null, residuals, target, test, share, is_significant, least)

    def promising(self, search_score: np.ndarray) -> np.ndarray:
        """The columns worth a test, given the -log p that the search expects of each."""
        columns = np.flatnonzero((search_score > self.min_search_score) & ~self.is_significant)
        return np.sort(columns[np.argsort(-search_score[columns], kind="stable")][:MAX_TESTED])

    def test(self, columns: np.ndarray, degree: int, partner: Partner, log_tries: float) -> Tested:
        """These columns' polynomials of one degree against the residuals times `partner`.

        That product is a target like any other, so the null model covers a slope that changes with
        time or between groups.
        """
        *_, shapes = Polynomials(self.table.take(columns)).up_to(degree)
        screened = self._screen(self.residuals * partner.shape, shapes, log_tries)
        build = partial(_products, self.table, columns, degree, partner.shape)
        log_share, partners = log(self.share) - log_tries, [partner.sources] * len(columns)
        return Tested(self.test_for_trees, columns, screened, log_share, build, partners)

    def _screen(self, values: np.ndarray, shapes: Array, log_tries: float) -> Screened:
        """Of `shapes`, columns x rows, against `values`, outputs x rows.

        Among series, most products that a search proposes only drift with y. A test with one null
        target shows that, and those get no further shadows, like any that was not proposed.
        """
        null = self.null
        if null.is_series:
            trial = screen_derived(replace(null, n_draws=1).response(values, flipped=True), shapes)
            real = to_host(trial.evidence[0])
            if real.max() - log_tries < self.min_search_score:
                shadows = np.full((null.n_draws, len(real)), NO_EVIDENCE, real.dtype)
                return trial._replace(evidence=np.vstack([real, shadows]))
        return screen_derived(null.response(values, flipped=True), shapes)


def _products(
    table: CodedTable, columns: np.ndarray, degree: int, partner: np.ndarray, positions: np.ndarray
) -> Array:
    *_, shapes = Polynomials(table.take(columns[positions])).up_to(degree)
    return centred(shapes * table.workers.device.put(partner))
