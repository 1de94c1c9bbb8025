"""The codes that one model trains on."""

from functools import cached_property

import numpy as np

from gpuboruta.backend.arrays import Array, namespace, sum_by
from gpuboruta.backend.trees import N_CODES
from gpuboruta.boruta.shadows import Shuffler
from gpuboruta.data.categories import N_FOLDS, encode_levels
from gpuboruta.data.targets import Target
from gpuboruta.data.tiles import Tile

# Past this many rows, blocks hold three columns. Their rows then merge into a few thousand
# distinct ones, and the trees cost the same however tall the data.
TALL = 2**13
TALL_BLOCK = 3


class RoundColumns:
    """Real and shadow columns of one round, built when a block asks for them."""

    def __init__(
        self, tile: Tile, shuffler: Shuffler, first_shuffle: int, rng: np.random.Generator
    ) -> None:
        self._tile, self._shuffler, self._first_shuffle, self._rng = (
            tile,
            shuffler,
            first_shuffle,
            rng,
        )
        self._xp = namespace(tile.codes)
        self._sources: dict[int, Array] = {}

    def codes(self, block: np.ndarray, target: Target) -> Array:
        """One row for each entry of `block`: copy * width + column, with copy 0 the real one."""
        copies, columns = np.divmod(block, len(self._tile.codes))
        codes = self._tile.codes[self._xp.asarray(columns)]
        for copy in set(copies.tolist()) - {0}:
            shadows = self._xp.asarray(np.flatnonzero(copies == copy))
            codes[shadows] = self._shuffled(codes[shadows], copy)
        for k, column in enumerate(columns.tolist()):
            if column in self._tile.levels:
                levels = self._shuffled(self._tile.levels[column], int(copies[k]))
                residual = target.residual[:, int(self._rng.integers(target.residual.shape[1]))]
                codes[k] = encode_levels(levels, residual, target.weight, self._folds)
        return codes

    def _shuffled(self, values: Array, copy: int) -> Array:
        if copy and copy not in self._sources:
            shuffle = self._shuffler.shuffle(self._first_shuffle + copy - 1)
            self._sources[copy] = self._xp.asarray(shuffle.sources)
        return values.take(self._sources[copy], axis=-1) if copy else values

    @cached_property
    def _folds(self) -> Array:
        return self._xp.asarray(self._shuffler.folds(N_FOLDS, self._rng))


def training_rows(
    codes: Array, target: Target, rng: np.random.Generator
) -> tuple[Array, Array, Array | None]:
    """Codes, labels and weights for XGBoost. Tall blocks are merged, or sampled if wide."""
    residual, weight, n_rows = target.residual, target.weight, len(target.residual)
    if n_rows > TALL and len(codes) <= TALL_BLOCK:
        codes, residual, weight = _merge_equal_rows(codes, residual, weight)
    elif n_rows > TALL:
        rows = namespace(codes).asarray(np.sort(rng.choice(n_rows, TALL, replace=False)))
        codes, residual = codes.take(rows, axis=1), residual[rows]
        weight = None if weight is None else weight[rows]
    return codes, residual if weight is None else residual / weight[:, None], weight


def _merge_equal_rows(
    codes: Array, residual: Array, weight: Array | None
) -> tuple[Array, Array, Array]:
    """One weighted row for each combination of a few columns' codes, which gives the same trees."""
    xp = namespace(codes)
    cell = codes[0].astype(xp.uint16)
    for column in codes[1:]:
        cell = cell * N_CODES + column
    cell = cell.astype(xp.intp)
    weights = xp.bincount(cell, weight)
    seen = xp.flatnonzero(weights)
    places = xp.asarray(N_CODES ** np.arange(len(codes))[::-1, None])
    return (seen // places % N_CODES).astype(xp.uint8), sum_by(cell, residual)[seen], weights[seen]
