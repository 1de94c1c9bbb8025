"""Scoring every column and every shadow by matrix products.

Shuffling a column is the same as unshuffling the target, so no shadow is ever built here.
Scores have one row for the real columns, then one for each shuffle.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gpuboruta.backend.arrays import Array, chunks, namespace, row_chunks, sum_by
from gpuboruta.data.targets import Target
from gpuboruta.data.tiles import Tile

# Targets are rounded to this many steps a unit. Their float32 sums are then exact, and so the
# same in any tiling and on any device.
STEPS = 64
LEAST_SCORE = -30.0


def surprise(chi_square: Array, freedom: Array | float) -> Array:
    """About -2 log p, which puts statistics with different degrees of freedom on one scale."""
    xp = namespace(chi_square)
    ratio = xp.maximum(chi_square / freedom, 1e-20)
    return xp.maximum(xp.copysign(freedom * (ratio - 1 - xp.log(ratio)), ratio - 1), LEAST_SCORE)


@dataclass(frozen=True)
class Unshuffled:
    """Vectors over the rows, as the real columns and each shuffle's shadows meet them."""

    vectors: Array  # rows x vectors, in whole steps
    orders: Array  # (1 + shuffles) x rows
    totals: Array  # (1 + shuffles) x vectors

    @staticmethod
    def build(vectors: Array, orders: Array, repeats_rows: bool) -> "Unshuffled":
        xp = namespace(vectors)
        vectors = xp.ascontiguousarray(xp.rint(vectors * STEPS), dtype=xp.float32)
        if repeats_rows:
            totals = xp.stack([vectors[order].sum(axis=0, dtype=float) for order in orders])
        else:
            totals = xp.tile(vectors.sum(axis=0, dtype=float), (len(orders), 1))
        return Unshuffled(vectors, orders, (totals / STEPS).astype(xp.float32))

    def at(self, rows: slice) -> Array:
        gathered = self.vectors.take(self.orders[:, rows].T, axis=0)
        return gathered.reshape(len(gathered), -1)

    def batches(self, codes: Array) -> list[Array]:
        """The columns in batches whose results stay small."""
        cells = 2**14 if namespace(codes) is np else 2**21
        return [codes[part] for part in chunks(len(codes), max(64, cells // self.totals.size))]

    def sums_by_code(self, codes: Array) -> tuple[Array, Array]:
        """Sums (codes x columns x shuffles x vectors) and row counts of each code."""
        xp = namespace(codes)
        n_codes = int(codes.max()) + 1
        at_least = xp.zeros((n_codes + 1, len(codes), self.totals.size + 1))
        for rows in row_chunks(codes):
            right = self.at(rows)
            right = xp.concatenate([right, xp.full((len(right), 1), STEPS, xp.float32)], axis=1)
            block = xp.ascontiguousarray(codes[:, rows])
            at_least[0] += right.sum(axis=0)
            for code in range(1, n_codes):
                at_least[code] += (block >= code).astype(xp.float32) @ right
        sums = (at_least[:-1] - at_least[1:]).astype(xp.float32) / STEPS
        shape = (n_codes, len(codes), *self.totals.shape)
        return sums[..., :-1].reshape(shape), sums[..., -1:]


@dataclass(frozen=True)
class MainEffects:
    """Scores a column by the best of its trend, its curve, one split, and all its codes."""

    targets: Unshuffled  # the outputs, then the weights if there are any
    n_outputs: int
    freedom: float
    damping: float

    @staticmethod
    def build(target: Target, orders: Array, repeats_rows: bool) -> "MainEffects":
        xp, residual = namespace(orders), target.residual
        vectors = residual if target.weight is None else xp.hstack([residual, target.weight_column])
        targets = Unshuffled.build(vectors, orders, repeats_rows)
        return MainEffects(targets, residual.shape[1], target.freedom, target.damping)

    def __call__(self, tile: Tile) -> Array:
        xp = namespace(tile.codes)
        scores = xp.concatenate([self._by_code(part) for part in self.targets.batches(tile.codes)])
        for column, levels in tile.levels.items():
            scores[column] = xp.maximum(scores[column], self._by_level(levels))
        return scores.T

    def _centred(self, sums: Array, counts: Array) -> tuple[Array, Array]:
        """Residual sums about each shuffle's mean, and weights, of the bins on the first axis."""
        weighted = sums.shape[-1] > self.n_outputs
        weights = sums[..., -1] if weighted else counts
        totals = self.targets.totals
        means = totals[:, : self.n_outputs] / (
            totals[:, -1:] if weighted else len(self.targets.vectors)
        )
        return sums[..., : self.n_outputs] - weights[..., None] * means, weights

    def _by_code(self, codes: Array) -> Array:
        xp = namespace(codes)
        sums, weights = self._centred(*self.targets.sums_by_code(codes))
        total = weights.sum(axis=0)

        def along(shape: Array) -> Array:
            size = (shape**2 * weights).sum(axis=0) + self.damping
            return _squares((shape[..., None] * sums).sum(axis=0)) / size

        trend = xp.arange(len(sums), dtype=xp.float32)[:, None, None]
        trend = trend - (trend * weights).sum(axis=0) / total
        second, third = ((trend**power * weights).sum(axis=0) for power in (2, 3))
        curve = trend**2 - second / total - trend * third / (second + 1e-6)
        linear = along(trend)

        left, left_sums, split = 0, 0, xp.zeros_like(linear)
        for code in range(len(sums) - 1):
            left, left_sums = left + weights[code], left_sums + sums[code]
            sides = 1 / (left + self.damping) + 1 / (total - left + self.damping)
            split = xp.maximum(split, _squares(left_sums) * sides)
        # The best of several splits is high by chance, and neighbouring splits count as one.
        choice = 2 * xp.log(xp.maximum((weights > 0).sum(axis=0, dtype=xp.float32) / 2, 1))
        best = xp.maximum(surprise(linear, self.freedom), surprise(split, self.freedom) - choice)
        best = xp.maximum(best, surprise(linear + along(curve), 2 * self.freedom))
        return xp.maximum(best, bins_surprise(sums, weights, self.freedom, self.damping))

    def _by_level(self, levels: Array) -> Array:
        xp = namespace(levels)
        levels = levels.astype(xp.intp)
        counts = xp.bincount(levels)[:, None]
        sums = [sum_by(levels, self.targets.vectors.take(o, axis=0)) for o in self.targets.orders]
        sums, weights = self._centred(xp.stack(sums, axis=1) / STEPS, counts)
        return bins_surprise(sums, weights, self.freedom, self.damping)


def _squares(sums: Array) -> Array:
    return sums[..., 0] ** 2 if sums.shape[-1] == 1 else (sums**2).sum(axis=-1)


def bins_surprise(sums: Array, weights: Array, freedom: float, damping: float) -> Array:
    """The chi-square test that the bins along the first axis have one mean."""
    xp = namespace(sums)
    shrunk = 1 / (weights + damping)
    n_free = xp.maximum((weights * shrunk).sum(axis=0) - 1, 1)
    return surprise((_squares(sums) * shrunk).sum(axis=0), n_free * freedom)


@dataclass(frozen=True)
class Interactions:
    """Scores a column by its trend against probes: the target times a column known to matter."""

    probes: Unshuffled  # uncorrelated, with unit variance

    def __call__(self, tile: Tile) -> Array:
        xp = namespace(tile.codes)
        n_probes = self.probes.totals.shape[1]
        width = max(64, 2**18 // self.probes.totals.size) if xp is np else len(tile.codes)
        parts = [self._squares(tile.codes[part], xp) for part in chunks(len(tile.codes), width)]
        squares = xp.concatenate(parts)
        one = surprise(squares.max(axis=-1), 1) - 2 * float(np.log(n_probes))
        return xp.maximum(one, surprise(squares.sum(axis=-1), n_probes)).T

    def _squares(self, codes: Array, xp: Any) -> Array:
        products = xp.zeros((len(codes), self.probes.totals.size))
        first, second = xp.zeros((2, len(codes), 1, 1))
        for rows in row_chunks(codes):
            block = codes[:, rows].astype(xp.float32)
            products += block @ self.probes.at(rows)
            first[:, 0, 0] += block.sum(axis=1)
            second[:, 0, 0] += xp.einsum("ij,ij->i", block, block)
        mean = first / codes.shape[1]
        centred = products.reshape(len(codes), *self.probes.totals.shape) / STEPS
        centred -= mean * self.probes.totals
        return (centred**2 / (second - mean * first + 1)).astype(xp.float32)
