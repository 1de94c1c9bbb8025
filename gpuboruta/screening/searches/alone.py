"""Each column alone, against y: whatever matters by itself, redundant or not."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from gpuboruta.null import outputs
from gpuboruta.null.model import NullModel, Response
from gpuboruta.screening.evidence import Test, Tested
from gpuboruta.screening.passes import SharedTest, mean_and_spread, screen_table
from gpuboruta.screening.screen import Detail
from gpuboruta.screening.state import State

FURTHER_SHARE = 0.25  # of the search's, where y has outputs beside the main ones
MAX_TARGET_CELLS = 2**26  # outputs x draws x rows in one pass: 256 MB
MAX_FAMILY_OUTPUTS = 512  # bounds the results of one batch of columns
MAX_DETAILED_OUTPUTS = 8  # A larger family meets only trends and curves, at a seventh of the cost.


@dataclass(frozen=True)
class Alone:
    share: float
    spread_detail: Detail

    def run(self, state: State) -> Iterator[list[Tested]]:
        for tests in self._passes(state):
            yield screen_table(state, tests, "Screening")[0]

    def _passes(self, state: State) -> Iterator[list[SharedTest]]:
        """As many outputs to a pass over X as fit in memory: classes can be thousands."""
        null = state.null
        capacity = int(np.clip(MAX_TARGET_CELLS // null.n_target_cells, 1, MAX_FAMILY_OUTPUTS))
        families = outputs.further_families(state.study.outcomes, capacity)
        further_share = self.share * FURTHER_SHARE * bool(families)
        main_share = self.share - further_share
        tests = mean_and_spread(state, null, main_share, Detail.CODES, self.spread_detail)
        n_outputs = len(null.values) * len(tests)
        for family in families:
            if n_outputs + family.n_outputs > capacity:
                yield tests
                tests, n_outputs = [], 0
            is_large = family.by_class or family.n_outputs > MAX_DETAILED_OUTPUTS
            detail = Detail.CURVE if is_large else Detail.CODES
            test = Test.of(null, partial(_response, null, family), family.n_outputs, detail)
            tests.append(SharedTest(test, further_share * family.share))
            n_outputs += family.n_outputs
        yield tests


def _response(null: NullModel, family: outputs.Family) -> Response:
    return null.response(family.build(), by_class=family.by_class)
