"""The columns' own numbers, where a design leaves so little of them that 16 codes blur it.

So it is with a patient's level before and after, or with a batch that moves every column far.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from math import log

import numpy as np

from gpuboruta.backend.arrays import Array, chunks, to_host
from gpuboruta.data.coded_table import CodedTable
from gpuboruta.data.tiles import ColumnFlag
from gpuboruta.screening.evidence import Tested
from gpuboruta.screening.screen import screen_derived
from gpuboruta.screening.searches.differences import OUTLIER_DEVIATIONS
from gpuboruta.screening.state import State, test_of_made_up
from gpuboruta.stats.polynomials import centred, trends
from gpuboruta.stats.scaling import standardized

# Rounding to codes adds a twentieth of a column's variance, which is much beside so little.
MAX_LEFT_SHARE = 0.3
N_SAMPLED_COLUMNS, MIN_BLURRED_SHARE = 32, 0.25  # It costs a pass, so many columns must gain.


@dataclass(frozen=True)
class Unbinned:
    share: float

    def run(self, state: State) -> Iterator[list[Tested]]:
        table, null = state.table, state.null
        if (null.covariates is None and null.groups is None) or table.stays_sparse:
            return
        test = test_of_made_up(null)
        response = test.response()
        sample = trends(table.take(table.spread_columns(N_SAMPLED_COLUMNS)))
        left = to_host(response.targets.on(table.workers.device).null_variances(sample))
        if np.mean(left < MAX_LEFT_SHARE) < MIN_BLURRED_SHARE:
            return
        has_exact_codes = table.has(ColumnFlag.CATEGORY) | table.has(ColumnFlag.ALLELE_COUNT)
        columns = np.flatnonzero(~has_exact_codes & ~state.evidence.is_significant)

        def test_batch(part: slice) -> Tested:
            build = partial(_numbers, table, columns[part])
            screened = screen_derived(response, build(np.arange(len(columns[part]))))
            return Tested(test, columns[part], screened, log(self.share), build)

        yield table.workers.map(test_batch, chunks(len(columns), table.width))


def _numbers(table: CodedTable, columns: np.ndarray, positions: np.ndarray) -> Array:
    device = table.workers.device
    numbers = table.values(columns[positions], device).numbers
    deviations = standardized(numbers, device.xp.isfinite(numbers))[0].astype("float32")
    return centred(deviations.clip(-OUTLIER_DEVIATIONS, OUTLIER_DEVIATIONS))
