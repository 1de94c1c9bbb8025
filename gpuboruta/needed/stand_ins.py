"""For each column that is left out, the kept one that is most like it."""

from math import ceil

import numpy as np

from gpuboruta.backend.arrays import Array, chunks, namespace, to_host
from gpuboruta.boruta.predictors import MOST_COMPARED_ROWS
from gpuboruta.data.contrasts import Shapes, centred
from gpuboruta.data.tiles import CodedTable, Tile, Trait
from gpuboruta.needed.curves import with_ordered_levels

DEGREE = 2  # so that a square finds its root
LEAST_CHI_SQUARE = 20  # on nine degrees of freedom at most; less is no likeness
BATCH_COLUMNS = 512


def find_stand_ins(
    table: CodedTable, left_out: np.ndarray, kept: np.ndarray, target: np.ndarray
) -> dict[int, int]:
    """By the summed squared correlations of their terms. One that is like none has no entry."""
    left_out, kept = np.sort(left_out), np.sort(kept)
    stride = ceil(table.n_rows / MOST_COMPARED_ROWS)

    def terms(columns: np.ndarray) -> Array:
        """(Terms x columns) x sampled rows: the polynomials, and being blank."""
        tile = table.take(columns)
        tile = with_ordered_levels(Tile(tile.codes[:, ::stride], tile.traits), target[:, ::stride])
        xp = namespace(tile.codes)
        is_blank = (tile.codes == 0) & xp.asarray(tile.has(Trait.BLANKS)[:, None])
        return xp.concatenate([*Shapes(tile).up_to(DEGREE), centred(is_blank.astype("float32"))])

    found: dict[int, int] = {}
    theirs = terms(kept)
    for part in chunks(len(left_out), min(BATCH_COLUMNS, table.width)):
        columns = left_out[part]
        squares = to_host(terms(columns) @ theirs.T) ** 2
        likeness = squares.reshape(-1, len(columns), DEGREE + 1, len(kept)).sum(axis=(0, 2))
        is_alike = likeness.max(axis=1) * theirs.shape[1] > LEAST_CHI_SQUARE
        closest = kept[likeness.argmax(axis=1)]
        found.update(zip(columns[is_alike].tolist(), closest[is_alike].tolist(), strict=True))
    return found
