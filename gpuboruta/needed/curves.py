"""Each candidate as a few orthonormal terms, which can follow most curves."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from gpuboruta.backend.arrays import Array, chunks, namespace, to_host
from gpuboruta.backend.trees import N_CODES
from gpuboruta.backend.workers import Workers
from gpuboruta.data.contrasts import Shapes, centred
from gpuboruta.data.tiles import Tile, Trait
from gpuboruta.null.adjustment import Adjustment

MOST_DEGREE = 4
FEWEST_CURVED_ROWS = 100  # Each degree needs twice the rows of the one before.
BATCH_CELLS = 2**20


def degree_for(n_rows: int) -> int:
    return int(np.clip(2 + np.log2(n_rows / FEWEST_CURVED_ROWS), 1, MOST_DEGREE))


def with_ordered_levels(tile: Tile, target: np.ndarray) -> Tile:
    """Each category's codes in the order of their mean target, so that a curve can follow them."""
    categories = np.flatnonzero(tile.has(Trait.CATEGORY))
    if not len(categories):
        return tile
    codes = to_host(tile.codes).copy()
    for k in categories:
        counts = np.bincount(codes[k], minlength=N_CODES)
        sums = np.array([np.bincount(codes[k], output, N_CODES) for output in target])
        clearest = sums[(sums**2 / np.maximum(counts, 1)).sum(axis=1).argmax()]
        means = np.where(counts > 0, clearest / np.maximum(counts, 1), np.inf)
        codes[k] = np.argsort(np.argsort(means)).astype(np.uint8)[codes[k]]
    return Tile(namespace(tile.codes).asarray(codes), tile.traits)


@dataclass(frozen=True)
class CurveMaker:
    adjustment: Adjustment | None  # on the device; None where it only takes out the mean
    rows: np.ndarray  # those to keep, ascending
    degree: int
    workers: Workers

    def terms(self, tile: Tile) -> Array:
        """Columns x degree x kept rows: the polynomials, each about of length 1."""
        n_columns, n_rows = tile.codes.shape
        terms = self.workers.device.xp.empty((n_columns, self.degree, len(self.rows)), "float32")
        cells = BATCH_CELLS * (64 if self.workers.device.is_gpu else 1)
        self.workers.map(partial(self._fill, terms, tile), chunks(n_columns, cells // n_rows))
        return terms

    def _fill(self, terms: Array, tile: Tile, part: slice) -> None:
        xp, tile = namespace(terms), Tile(tile.codes[part], tile.traits[part])
        n_rows = tile.codes.shape[1]
        shapes: Sequence[Array] = list(Shapes(tile).up_to(self.degree))
        has_blanks = tile.has(Trait.BLANKS) & ~tile.has(Trait.FAILED_CALLS)
        if has_blanks.any():  # Being blank takes the place of the last degree.
            blanks = centred((tile.codes == 0).astype("float32"))
            is_replaced = has_blanks & ((self.degree > 1) | ~to_host(shapes[0].any(axis=1)))
            shapes = [*shapes[:-1], xp.where(xp.asarray(is_replaced[:, None]), blanks, shapes[-1])]
        for degree, shape in enumerate(shapes):
            shape = shape if self.adjustment is None else self.adjustment.apply(shape)
            if len(self.rows) < n_rows:
                shape = shape.take(xp.asarray(self.rows), axis=1)
                shape = (shape - shape.mean(axis=1, keepdims=True)) * (n_rows / len(self.rows)) ** 0.5
            terms[part, degree] = shape
