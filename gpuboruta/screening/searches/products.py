"""The test of an interaction that a search has proposed.

A search picks one product for each column, from the real columns alone. That product is then tested
with shadows like any column, and pays for the number of products that it was picked from.
"""

from dataclasses import dataclass, replace
from functools import partial
from math import log
from typing import NamedTuple, TypeVar

import numpy as np

from gpuboruta.backend.arrays import Array
from gpuboruta.data.coded_table import CodedTable
from gpuboruta.null.model import NullModel
from gpuboruta.null.series import innovations
from gpuboruta.screening.evidence import Test, Tested
from gpuboruta.screening.screen import screen_derived
from gpuboruta.screening.state import State, test_of_made_up
from gpuboruta.stats.polynomials import Polynomials, centred

MAX_SEARCHED_OUTPUTS = 8  # as many as one target has main outputs
TAIL_FACTOR = 2.0  # A search takes z squared over 2 for -log p, which is larger by about this.
MAX_TESTED, MAX_KINDS_IN_SERIES = 256, 2  # in one search

Kind = TypeVar("Kind")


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
        if state.null.is_series:  # Or nearly every product of slow columns would look promising.
            target = innovations(target)
        # Probes are many and follow no kinship, so they are spared genomic control.
        null = replace(state.null, kinship=None, is_cautious=True)
        test = test_of_made_up(given)
        return cls(state.table, null, residuals, target, test, share, is_significant, least)

    def promising(self, search_score: np.ndarray) -> np.ndarray:
        """The columns worth a test, given the -log p that the search expects of each."""
        columns = np.flatnonzero((search_score > self.min_search_score) & ~self.is_significant)
        return np.sort(columns[np.argsort(-search_score[columns], kind="stable")][:MAX_TESTED])

    def affordable(self, kinds: list[Kind], scores: list[float]) -> list[Kind]:
        """Each kind of product is a target of its own, which in a series costs ten screens."""
        if not self.null.is_series:
            return kinds
        return [kinds[k] for k in np.argsort(scores)[::-1][:MAX_KINDS_IN_SERIES]]

    def test(self, columns: np.ndarray, degree: int, partner: Partner, log_tries: float) -> Tested:
        """These columns' polynomials of one degree against the residuals times `partner`.

        That product is a target like any other, so the null model covers a slope that changes with
        time or between groups.
        """
        *_, shapes = Polynomials(self.table.take(columns)).up_to(degree)
        response = self.null.response(self.residuals * partner.shape, flipped=True)
        screened = screen_derived(response, shapes)
        build = partial(_products, self.table, columns, degree, partner.shape)
        log_share, partners = log(self.share) - log_tries, [partner.sources] * len(columns)
        return Tested(self.test_for_trees, columns, screened, log_share, build, partners)


def _products(
    table: CodedTable, columns: np.ndarray, degree: int, partner: np.ndarray, positions: np.ndarray
) -> Array:
    *_, shapes = Polynomials(table.take(columns[positions])).up_to(degree)
    return centred(shapes * table.workers.device.put(partner))
