"""The differences of near-copies, such as a reading and its baseline, which their codes blur."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from gpuboruta.backend.arrays import TINY, Array, chunks, namespace, row_dot
from gpuboruta.data.coded_table import CodedTable
from gpuboruta.null.adjustment import Adjustment
from gpuboruta.screening.evidence import Tested
from gpuboruta.screening.screen import screen_derived
from gpuboruta.screening.state import State, test_of_made_up
from gpuboruta.stats.polynomials import centred, unit_length
from gpuboruta.stats.scaling import standardized

# Of the values in all rows, which ranks in a sample only estimate. Below it they are no pair.
MIN_FULL_CORRELATION = 0.4
ROUNDING = 1e-6  # Float32 numbers that differ by less of their spread are copies.
OUTLIER_DEVIATIONS = 4  # Normal data passes it in one row of 16,000.


@dataclass(frozen=True)
class Differences:
    """Tests the residual of each of a pair on the other. The evidence counts for both."""

    share: float
    is_beside_predictors: bool = False

    def run(self, state: State) -> Iterator[list[Tested]]:
        if self.is_beside_predictors and not state.is_dominated():
            return
        table, pairs = state.table, state.near_copies
        n_tries = 2 * np.bincount(pairs.ravel(), minlength=table.n_columns)
        pairs = pairs[~state.evidence.is_significant[pairs].all(axis=1)]
        if not len(pairs):
            return
        test = test_of_made_up(state.null_given_predictors)
        response, design = test.response(), state.null.adjustment.to(table.workers.device)

        def test_batch(part: slice) -> Tested:
            some = pairs[part]
            screened = screen_derived(response, _shapes(_gaps(table, design, some))).twice()
            each = np.r_[some, some, some[:, ::-1], some[:, ::-1]]
            parents, partners = each[:, 0], [(other,) for other in each[:, 1].tolist()]
            build, log_share = (
                partial(_build, table, design, some),
                np.log(self.share / n_tries[parents]),
            )
            return Tested(test, parents, screened, log_share, build, partners)

        yield table.workers.map(test_batch, chunks(len(pairs), table.width // 2))


def _shapes(gaps: Array) -> Array:
    """The differences, and then their sizes, as their signs may not matter."""
    return namespace(gaps).concatenate([gaps, centred(abs(gaps))])


def _build(
    table: CodedTable, design: Adjustment, pairs: np.ndarray, positions: np.ndarray
) -> Array:
    shape, pair = np.divmod(positions % (2 * len(pairs)), len(pairs))
    shapes = _shapes(_gaps(table, design, pairs[pair]))
    return shapes.take(table.workers.device.put(shape * len(pair) + np.arange(len(pair))), axis=0)


def _gaps(table: CodedTable, design: Adjustment, pairs: np.ndarray) -> Array:
    device = table.workers.device
    columns, position = np.unique(pairs, return_inverse=True)
    numbers = table.values(columns, device).numbers
    first, second = (numbers.take(device.put(side), axis=0) for side in position.reshape(-1, 2).T)
    return differences(first, second, design)


def differences(first: Array, second: Array, design: Adjustment) -> Array:
    """Pairs x rows: the residuals of `first` on `second`, winsorized and at unit length.

    A row with a blank or an infinity in either is 0, and so is a pair that is hardly correlated:
    its residual would be `first` itself, whose evidence must not pass to `second`. The design is
    taken out first, as two columns that share only a batch are no pair.
    """
    xp = namespace(first)
    is_known = xp.isfinite(first) & xp.isfinite(second)
    sides = [standardized(side, is_known)[0] for side in (first, second)]
    if not design.is_plain:
        sides = [design.without_covariates(side * design.root_weight) * is_known for side in sides]
    first, second = map(unit_length, sides)
    correlations = row_dot(first, second)
    gaps = first - second * correlations[:, None]
    if design.is_weighted:
        gaps /= design.root_weight
    lengths = xp.sqrt(row_dot(gaps, gaps))
    is_tested = (lengths > ROUNDING) & (abs(correlations) > MIN_FULL_CORRELATION)
    gaps = gaps * (is_tested / (lengths + TINY))[:, None]
    limit = OUTLIER_DEVIATIONS / gaps.shape[1] ** 0.5
    return centred(xp.clip(gaps.astype("float32"), -limit, limit))
