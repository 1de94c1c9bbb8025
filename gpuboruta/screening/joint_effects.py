"""Which columns matter only beside others, and beside which."""

from math import ceil, log

import numpy as np

from gpuboruta.backend.arrays import chunks, to_host
from gpuboruta.data.coded_table import CodedTable
from gpuboruta.data.tiles import Tile
from gpuboruta.screening.predictors import MAX_COMPARED_ROWS, Predictors
from gpuboruta.screening.run import Screening
from gpuboruta.stats.polynomials import trends

# A column that is known to matter needs little evidence to show that it does so alone.
MIN_EVIDENCE_ALONE = -log(0.02)
SAME_EVIDENCE = 1.0  # Two tests that differ by less tell the same story.
# A predictor with less of a correlation can neither hide a column's effect nor reverse it much.
MIN_MASKING_CORRELATION = 0.3
MAX_MASKING_PREDICTORS = 3  # to name for one column


def find_partners(screening: Screening, columns: np.ndarray) -> dict[int, tuple[int, ...]]:
    """For those of the ascending `columns` that show nothing alone, the columns that they need."""
    best, alone = screening.evidence.real[columns], screening.evidence_alone[columns]
    is_hidden = alone < np.minimum(best - SAME_EVIDENCE, MIN_EVIDENCE_ALONE)
    partners, masked = {}, []
    for column, own in zip(columns[is_hidden].tolist(), best[is_hidden], strict=True):
        joint, others = screening.evidence.partners.get(column, (-np.inf, ()))
        if joint > own - SAME_EVIDENCE:
            partners[column] = tuple(other for other in others if other != column)
        else:
            masked.append(column)
    partners |= _masking_predictors(screening.predictors, screening.table, np.array(masked, int))
    return {column: tuple(dict.fromkeys(others)) for column, others in partners.items() if others}


def _masking_predictors(
    predictors: Predictors, table: CodedTable, columns: np.ndarray
) -> dict[int, tuple[int, ...]]:
    """The predictors that each column is correlated with, as a reading is with its baseline.

    A column that has none merely adds to them, and was too weak to see in their noise.
    """
    stride = ceil(table.n_rows / MAX_COMPARED_ROWS)

    def sampled(tile: Tile) -> np.ndarray:
        return trends(Tile(to_host(tile.codes[:, ::stride]), tile.flags))

    found = {}
    for part in chunks(len(columns) if len(predictors) else 0, table.width):
        correlations = np.abs(sampled(table.take(columns[part])) @ sampled(predictors.tile).T)
        for column, own in zip(columns[part].tolist(), correlations, strict=True):
            own[[column in sources for sources in predictors.sources]] = 0
            closest = np.argsort(-own)[:MAX_MASKING_PREDICTORS]
            closest = closest[own[closest] > MIN_MASKING_CORRELATION]
            found[column] = tuple(j for k in closest for j in predictors.sources[k])
    return found
