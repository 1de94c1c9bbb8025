"""The screens, which score every column and every shadow alike: columns x (1 + shuffles)."""

import numpy as np

from gpuboruta.backend.arrays import Array, namespace
from gpuboruta.boruta.products import Orders, Unshuffled
from gpuboruta.data.targets import Target
from gpuboruta.data.tiles import Tile

LEAST_SCORE = -30.0


def surprise(chi_square: Array, freedom: Array | float) -> Array:
    """About -2 log p, which puts statistics with different degrees of freedom on one scale."""
    xp = namespace(chi_square)
    ratio = xp.maximum(chi_square / freedom, 1e-20)
    return xp.maximum(xp.copysign(freedom * (ratio - 1 - xp.log(ratio)), ratio - 1), LEAST_SCORE)


def bins_surprise(sums: Array, weights: Array, target: Target) -> Array:
    """The chi-square test that the bins along the first axis have one mean."""
    xp = namespace(sums)
    shrunk = 1 / (weights + target.damping)
    n_free = xp.maximum((weights * shrunk).sum(axis=0) - 1, 1)
    return surprise((_squares(sums) * shrunk).sum(axis=0), n_free * target.freedom)


def _squares(sums: Array) -> Array:
    return sums[..., 0] ** 2 if sums.shape[-1] == 1 else (sums**2).sum(axis=-1)


class MainEffects:
    """Scores a column by the best of its trend, its curve, one split, and all its codes."""

    def __init__(self, target: Target, orders: Orders) -> None:
        self._target, vectors = target, target.residual
        if target.weight is not None:
            vectors = namespace(vectors).hstack([vectors, target.weight_column])
        self._vectors = Unshuffled(vectors, orders)

    def __call__(self, tile: Tile, inflation: Array) -> Array:
        xp, vectors = namespace(tile.codes), self._vectors
        scores = xp.empty(inflation.shape, xp.float32)
        for part in vectors.batches(tile.codes, 2**14):
            sums = self._centred(*vectors.by_code(tile.codes[part]), inflation[part])
            scores[part] = self._best_shape(*sums)
        for column, levels in tile.levels.items():
            sums = self._centred(*vectors.by_level(levels), inflation[column])
            scores[column] = xp.maximum(scores[column], bins_surprise(*sums, self._target))
        return scores

    def _centred(self, sums: Array, counts: Array, inflation: Array) -> tuple[Array, Array]:
        """Residual sums about each order's mean, and weights, of the bins on the first axis."""
        totals, (n_rows, n_outputs) = self._vectors.totals, self._target.residual.shape
        weights, total = (counts, n_rows)
        if self._target.weight is not None:
            weights, total = sums[..., -1], totals[:, -1:]
        centred = sums[..., :n_outputs] - weights[..., None] * (totals[:, :n_outputs] / total)
        return centred * inflation[..., None] ** -0.5, weights

    def _best_shape(self, sums: Array, weights: Array) -> Array:
        xp, damping, freedom = namespace(sums), self._target.damping, self._target.freedom
        total = weights.sum(axis=0)

        def along(shape: Array) -> Array:
            size = (shape**2 * weights).sum(axis=0) + damping
            return _squares((shape[..., None] * sums).sum(axis=0)) / size

        trend = xp.arange(len(sums), dtype=xp.float32)[:, None, None]
        trend = trend - (trend * weights).sum(axis=0) / total
        second, third = ((trend**power * weights).sum(axis=0) for power in (2, 3))
        curve = trend**2 - second / total - trend * third / (second + 1e-6)
        linear = along(trend)

        left, left_sums, split = 0, 0, xp.zeros_like(linear)
        for code in range(len(sums) - 1):
            left, left_sums = left + weights[code], left_sums + sums[code]
            sides = 1 / (left + damping) + 1 / (total - left + damping)
            split = xp.maximum(split, _squares(left_sums) * sides * (left < total))
        # The best of several splits is high by chance, and neighbouring splits count as one.
        choice = 2 * xp.log(xp.maximum((weights > 0).sum(axis=0, dtype=xp.float32) / 2, 1))
        best = xp.maximum(surprise(linear, freedom), surprise(split, freedom) - choice)
        best = xp.maximum(best, surprise(linear + along(curve), 2 * freedom))
        return xp.maximum(best, bins_surprise(sums, weights, self._target))


class Interactions:
    """Scores a column by its trend against probes: the target times columns known to matter."""

    def __init__(self, probes: Array, target: Target, orders: Orders) -> None:
        self._probes = Unshuffled(probes, orders)
        variance = target.weight if target.variance is None else target.variance
        self._variance = None if variance is None else Unshuffled(variance[:, None], orders)

    def __call__(self, tile: Tile, inflation: Array) -> Array:
        xp, n_probes = namespace(tile.codes), self._probes.totals.shape[1]
        scores = xp.empty(inflation.shape, xp.float32)
        for part in self._probes.batches(tile.codes, 2**18):
            squares = self._probes.along(tile.codes[part]) ** 2 / self._noise(tile.codes[part])
            one = surprise(squares.max(axis=-1), 1) - 2 * float(np.log(n_probes))
            scores[part] = xp.maximum(one, surprise(squares.sum(axis=-1), n_probes))
        return scores

    def _noise(self, codes: Array) -> Array | float:
        """The variance of the probes in the rows that drive each column's trend."""
        if self._variance is None:
            return 1.0
        xp = namespace(codes)
        variances, counts = self._variance.by_code(codes)
        trend = xp.arange(len(counts), dtype=xp.float32)[:, None, None]
        leverage = (trend - (trend * counts).sum(axis=0) / codes.shape[1]) ** 2
        met, even = ((leverage * v).sum(axis=0) + 1 for v in (variances[..., 0], counts))
        return xp.maximum(met / even, 1)[..., None]


class Inflation:
    """How far sample weights raise a column's gains by chance: its design effect, at least 1.

    A column that sets the heavy rows apart gains more from noise than its shadows do.
    """

    def __init__(self, target: Target, orders: Orders) -> None:
        self._n_orders, self._damping, self._vectors = len(orders.rows), target.damping, None
        if target.variance is not None:
            vectors = namespace(orders.rows).stack([target.weight, target.variance], axis=1)
            self._vectors = Unshuffled(vectors, orders)

    def __call__(self, tile: Tile) -> Array:
        xp = namespace(tile.codes)
        inflation = xp.ones((len(tile.codes), self._n_orders), xp.float32)
        if self._vectors is None:
            return inflation
        total_weight, total_variance = self._vectors.totals.T
        for part in self._vectors.batches(tile.codes, 2**14):
            left = self._vectors.by_code(tile.codes[part])[0].cumsum(axis=0)
            weight, variance, share = left[..., 0], left[..., 1], left[..., 0] / total_weight
            spread = variance * (1 - share) ** 2 + (total_variance - variance) * share**2
            sides = 1 / (weight + self._damping) + 1 / (total_weight - weight + self._damping)
            inflation[part] = xp.maximum((spread * sides).max(axis=0), 1)
        return inflation
