"""What the searches so far have learnt, which is all that the next one is given."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Protocol

import numpy as np

from gpuboruta.backend.trees import TreeParams
from gpuboruta.data.coded_table import CodedTable
from gpuboruta.data.study import Study
from gpuboruta.data.tiles import Tile
from gpuboruta.null.model import NullModel
from gpuboruta.screening.evidence import Evidence, Test, Tested
from gpuboruta.screening.near_copies import find_near_copies
from gpuboruta.screening.predictors import Predictors, regression_terms

DOMINATED_SHARE = 0.5  # Predictors that leave less of y's variance can hide fine effects.


@dataclass
class State:
    table: CodedTable
    study: Study
    null: NullModel
    null_given_predictors: NullModel
    evidence: Evidence
    predictors: Predictors
    trees: TreeParams
    rng: np.random.Generator
    _has_exact_terms: bool = field(default=False, init=False)

    @cached_property
    def near_copies(self) -> np.ndarray:
        """Pairs x 2."""
        return find_near_copies(self.table, self.null.has_autocorrelated_y)

    @cached_property
    def pool_tile(self) -> Tile:
        assert self.evidence.pool is not None
        return self.table.take(self.evidence.pool)

    def add_predictors(self) -> None:
        """Take the columns that have become significant out of y."""
        n_free_rows = self.table.n_rows + 1 - self.null.design.n_terms
        if count := self.predictors.add_significant(self.table, self.evidence, n_free_rows):
            model = self.null_given_predictors
            terms = regression_terms(
                self.predictors.newest(count), model.target(model.values), self.table.workers
            )
            self.null_given_predictors = model.given(terms)

    def is_dominated(self) -> bool:
        """Whether the predictors explain most of y. If so, their codes' rounding is taken out."""
        if not self._has_exact_terms:
            self.add_predictors()
            model = self.null_given_predictors
            if (model.unexplained() < DOMINATED_SHARE * self.null.unexplained()).any():
                self.null_given_predictors = model.given(self.predictors.exact_terms(self.table))
                self._has_exact_terms = True
        return self._has_exact_terms


class Search(Protocol):
    def run(self, state: State) -> Iterator[list[Tested]]:
        """Test some columns beside their shadows. Each list joins the evidence before the next."""


def test_of_made_up(null: NullModel) -> Test:
    """Of made-up columns against what `null` leaves of y."""
    return Test.of(null, partial(null.response, flipped=True), len(null.values))
