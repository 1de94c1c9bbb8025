"""Each candidate as a few orthonormal terms, which can follow most curves."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from gpuboruta.backend.arrays import Array, chunks, namespace, to_host
from gpuboruta.backend.device import CPU
from gpuboruta.backend.trees import N_CODES
from gpuboruta.data.coded_table import CodedTable
from gpuboruta.data.tiles import ColumnFlag, Tile
from gpuboruta.null.adjustment import Adjustment
from gpuboruta.stats.polynomials import centred, weighted_polynomials

MAX_DEGREE = 4  # It follows three bends. Trees add the rest.
MIN_CURVED_ROWS = 100  # Each degree needs twice the rows of the one before.
BATCH_CELLS = 2**18  # A batch's arrays then stay in a CPU's cache.


def degree_for(n_rows: int) -> int:
    return int(np.clip(2 + np.log2(n_rows / MIN_CURVED_ROWS), 1, MAX_DEGREE))


def with_ordered_levels(tile: Tile, target: np.ndarray) -> Tile:
    """Each category's codes in the order of their mean target, so that a curve can follow them."""
    categories = np.flatnonzero(tile.has(ColumnFlag.CATEGORY))
    if not len(categories):
        return tile
    codes = to_host(tile.codes).copy()
    for k in categories:
        counts = np.bincount(codes[k], minlength=N_CODES)
        sums = np.array([np.bincount(codes[k], output, N_CODES) for output in target])
        clearest = sums[(sums**2 / np.maximum(counts, 1)).sum(axis=1).argmax()]
        means = np.where(counts > 0, clearest / np.maximum(counts, 1), np.inf)
        codes[k] = np.argsort(np.argsort(means)).astype(np.uint8)[codes[k]]
    return Tile(namespace(tile.codes).asarray(codes), tile.flags)


@dataclass(frozen=True)
class CurveMaker:
    table: CodedTable
    adjustment: Adjustment | None  # None where it only takes out the mean
    rows: np.ndarray  # those to keep, ascending

    def terms(self, tile: Tile, real: np.ndarray) -> Array:
        """Columns x degree x kept rows, on the device: polynomials, each about of length 1.

        The tile's first columns are the table's `real` ones.
        """
        workers, degree = self.table.workers, degree_for(len(self.rows))
        terms = workers.device.xp.empty((len(tile.codes), degree, len(self.rows)), "float32")
        adjustment = self.adjustment and self.adjustment.to(workers.device)

        def fill(part: slice) -> None:
            scores = self._scores(Tile(to_host(tile.codes[part]), tile.flags[part]), real[part])
            normal, is_known, is_blank = map(workers.device.put, scores)
            for number, shape in enumerate(_shapes(normal, is_known, is_blank, degree)):
                terms[part, number] = (
                    shape if adjustment is None else self._kept(adjustment.apply(shape))
                )

        workers.map(fill, chunks(len(terms), BATCH_CELLS // self.table.n_rows))
        return terms

    def _scores(self, tile: Tile, real: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Columns x rows: normal scores, 1 where those are known, and 1 for a telling blank."""
        rows = self.rows if self.adjustment is None else slice(None)
        codes = tile.codes[:, rows]
        is_known = codes >= tile.has(ColumnFlag.BLANKS)[:, None]
        numbers = codes.astype(float)
        if len(real):
            values, is_category = self.table.values(real, CPU)
            numbers[: len(real)][~is_category] = values[~is_category][:, rows]
        scores = np.zeros(codes.shape, np.float32)
        for k, known in enumerate(is_known):
            scores[k, known] = _interpolated_scores(numbers[k, known], codes[k, known])
        is_blank = ~is_known & ~tile.has(ColumnFlag.FAILED_CALLS)[:, None]
        return scores, is_known.astype(np.float32), is_blank.astype(np.float32)

    def _kept(self, shapes: Array) -> Array:
        if len(self.rows) == shapes.shape[1]:
            return shapes
        kept = shapes.take(namespace(shapes).asarray(self.rows), axis=1)
        return (kept - kept.mean(axis=1, keepdims=True)) * (shapes.shape[1] / len(self.rows)) ** 0.5


def _interpolated_scores(numbers: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Normal scores without a sort: straight lines between those of the codes' means.

    The codes alone would round off part of an effect, which any noisy copy could then claim.
    """
    counts = np.bincount(codes)
    is_used = counts > 0
    of_codes = ndtri((counts.cumsum() - counts / 2) / max(len(codes), 1))
    means = np.bincount(codes, numbers)[is_used] / counts[is_used]
    if len(means) < 3 or not np.isfinite(means).all():
        return of_codes[codes]
    return np.interp(numbers, means, of_codes[is_used])


def _shapes(scores: Array, is_known: Array, is_blank: Array, degree: int) -> list[Array]:
    """Being blank takes the place of the last degree, where a column has blanks."""
    xp, shapes = namespace(scores), list(weighted_polynomials(scores, is_known, degree))
    is_replaced = is_blank.any(axis=1) & ((degree > 1) | ~shapes[0].any(axis=1))
    return [*shapes[:-1], xp.where(is_replaced.reshape(-1, 1), centred(is_blank), shapes[-1])]
