"""How alike columns are, so that a kept one can stand in for one that is left out."""

from math import ceil

import numpy as np

from gpuboruta.backend.arrays import Array, chunks, namespace, to_host
from gpuboruta.data.coded_table import CodedTable
from gpuboruta.data.tiles import ColumnFlag, Tile
from gpuboruta.needed.curves import with_ordered_levels
from gpuboruta.screening.predictors import MAX_COMPARED_ROWS
from gpuboruta.stats.polynomials import Polynomials, centred

DEGREE = 2  # so that a square finds its root
MIN_CHI_SQUARE = 20  # on nine degrees of freedom at most; less is no similarity
BATCH_COLUMNS = 512  # Their terms then take 25 MB.


def measure_similarity(
    table: CodedTable, columns: np.ndarray, others: np.ndarray, target: np.ndarray
) -> np.ndarray:
    """Columns x others: the summed squared correlations of their terms, or 0 if that is chance."""
    stride = ceil(table.n_rows / MAX_COMPARED_ROWS)

    def terms(columns: np.ndarray) -> Array:
        """(Terms x columns) x sampled rows: the polynomials, and being blank."""
        tile = table.take(columns)
        tile = with_ordered_levels(Tile(tile.codes[:, ::stride], tile.flags), target[:, ::stride])
        xp = namespace(tile.codes)
        is_blank = (tile.codes == 0) & xp.asarray(tile.has(ColumnFlag.BLANKS)[:, None])
        return xp.concatenate(
            [*Polynomials(tile).up_to(DEGREE), centred(is_blank.astype("float32"))]
        )

    similarity, theirs = np.empty((len(columns), len(others)), np.float32), terms(np.sort(others))
    ascending = np.argsort(columns)
    for part in chunks(len(columns), min(BATCH_COLUMNS, table.width)):
        squares = to_host(terms(columns[ascending[part]]) @ theirs.T) ** 2
        by_terms = squares.reshape(DEGREE + 1, -1, DEGREE + 1, len(others))
        similarity[ascending[part]] = by_terms.sum(axis=(0, 2))
    similarity *= similarity * theirs.shape[1] > MIN_CHI_SQUARE
    return similarity[:, np.argsort(np.argsort(others))]
