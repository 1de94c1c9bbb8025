"""Running a plan of searches, for the real columns and for the shadows of all rounds."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log

import numpy as np

from gpuboruta.backend.arrays import TINY
from gpuboruta.backend.trees import TreeParams
from gpuboruta.data.coded_table import CodedTable
from gpuboruta.data.study import Study
from gpuboruta.data.tiles import ColumnFlag
from gpuboruta.null.model import NullModel
from gpuboruta.screening.evidence import Evidence
from gpuboruta.screening.failed_calls import judge_uneven_failures
from gpuboruta.screening.plan import ALONE_SHARE
from gpuboruta.screening.predictors import Predictors
from gpuboruta.screening.screen import TREND_SHARE
from gpuboruta.screening.state import Search, State
from gpuboruta.stats.seeds import BorutaStream, generator

# Their shadows, some 20,000, reach far enough into the tail to check the p-values.
POOL_COLUMNS, MIN_POOLED_COLUMNS = 2**10, 2**11
MIN_RECHECKED_EVIDENCE = 2.3  # A p-value above 0.1 is not confirmed at any usual rate.


@dataclass(frozen=True)
class Screening:
    """What the searches found."""

    table: CodedTable
    null: NullModel
    evidence: Evidence
    evidence_alone: np.ndarray  # of the real columns, after the first search
    predictors: Predictors
    unexplained: float  # the share of y's variance that the predictors leave
    uneven: np.ndarray  # the variants whose failed calls follow y


def run_searches(
    plan: Sequence[Search],
    table: CodedTable,
    study: Study,
    null: NullModel,
    forced: np.ndarray,
    n_rounds: int,
    trees: TreeParams,
) -> Screening:
    """The null model has taken out the `forced` columns, but others may interact with them."""
    # A pass over a sparse table is cheaper than one over a dense pool.
    is_wide = table.n_columns > MIN_POOLED_COLUMNS and not table.stays_sparse
    pool = table.spread_columns(POOL_COLUMNS) if is_wide else None
    evidence = Evidence(null.n_draws, table.n_columns, n_rounds, pool, table.workers.device)
    predictors = Predictors.of(table, forced)
    rng = generator(null.seed, BorutaStream.MODELS)
    state = State(table, study, null, null, evidence, predictors, trees, rng)
    after_each = []
    for search in plan:
        for batches in search.run(state):
            evidence.add(batches)
        after_each.append(evidence.real)
    uneven = _recheck_failed_calls(state, after_each[0])
    left = state.null_given_predictors.unexplained().sum() / (null.unexplained().sum() + TINY)
    return Screening(table, null, evidence, after_each[0], predictors, min(float(left), 1), uneven)


def _recheck_failed_calls(state: State, evidence_alone: np.ndarray) -> np.ndarray:
    """Judge anew the leading variants whose failures follow y, and return them."""
    evidence = state.evidence
    is_leading = evidence.real > MIN_RECHECKED_EVIDENCE
    pairs = [(j, others) for j, (_, others) in evidence.partners.items() if is_leading[j]]
    is_leading[[other for _, others in pairs for other in others]] = True
    columns = np.flatnonzero(is_leading & state.table.has(ColumnFlag.FAILED_CALLS))
    if not len(columns):
        return columns
    uneven, found = judge_uneven_failures(state.table, columns, state.null)
    evidence_alone[uneven] = found + log(ALONE_SHARE * TREND_SHARE)
    their_partners = [j for j, others in pairs if np.isin(others, uneven).any()]
    misled = np.union1d(uneven, their_partners).astype(int)
    evidence.replace_real(misled, evidence_alone[misled])
    return uneven
