"""Sums of vectors over the rows, for every column and every shadow, by matrix products.

Shuffling a column is the same as unshuffling the vectors, so no shadow is ever built here.
"""

from dataclasses import dataclass

import numpy as np

from gpuboruta.backend.arrays import Array, chunks, namespace, row_chunks, sum_by

# Vectors are rounded to this many steps a unit. Their float32 sums are then exact, and so the
# same in any tiling and on any device.
STEPS = 64


@dataclass(frozen=True)
class Orders:
    """The row orders in which the real columns, and then each shuffle's shadows, meet y."""

    rows: Array  # (1 + shuffles) x rows
    repeats_rows: bool


class Unshuffled:
    """Vectors (rows x vectors) in every order."""

    def __init__(self, vectors: Array, orders: Orders) -> None:
        xp = namespace(vectors)
        self._orders = orders.rows
        self._steps = xp.ascontiguousarray(vectors * STEPS, dtype=xp.float32)
        xp.rint(self._steps, self._steps)
        if orders.repeats_rows:
            totals = xp.stack([self._steps[rows].sum(axis=0, dtype=float) for rows in orders.rows])
        else:
            totals = xp.tile(self._steps.sum(axis=0, dtype=float), (len(orders.rows), 1))
        self.totals = (totals / STEPS).astype(xp.float32)  # orders x vectors

    def batches(self, codes: Array, cells: int) -> list[slice]:
        """Columns in batches with about this many results each, to stay in a CPU's cache."""
        cells *= 1 if namespace(codes) is np else 2**6
        return chunks(len(codes), max(64, cells // self.totals.size))

    def by_code(self, codes: Array) -> tuple[Array, Array]:
        """Each code's sums (codes x columns x orders x vectors), and its number of rows."""
        xp = namespace(codes)
        n_codes = int(codes.max()) + 1
        at_least = xp.zeros((n_codes + 1, len(codes), self.totals.size + 1))
        for rows in row_chunks(codes):
            right = self._at(rows)
            right = xp.concatenate([right, xp.full((len(right), 1), STEPS, xp.float32)], axis=1)
            block = xp.ascontiguousarray(codes[:, rows])
            at_least[0] += right.sum(axis=0)
            for code in range(1, n_codes):
                at_least[code] += (block >= code).astype(xp.float32) @ right
        sums = (at_least[:-1] - at_least[1:]).astype(xp.float32) / STEPS
        return sums[..., :-1].reshape(n_codes, len(codes), *self.totals.shape), sums[..., -1:]

    def by_level(self, levels: Array) -> tuple[Array, Array]:
        """The same for one column with any number of levels."""
        xp = namespace(levels)
        counts, sums = xp.bincount(levels), []
        for part in chunks(len(self._orders), 2**17 // len(levels)):
            rows = self._orders[part]
            cells = (levels + len(counts) * xp.arange(len(rows))[:, None]).ravel()
            sums.append(sum_by(cells, self._steps.take(rows.ravel(), axis=0)))
        by_order = xp.concatenate(sums).reshape(len(self._orders), len(counts), -1)
        return by_order.transpose(1, 0, 2) / STEPS, counts[:, None]

    def along(self, codes: Array) -> Array:
        """Products with the centred codes at unit length: columns x orders x vectors."""
        xp = namespace(codes)
        products = xp.zeros((len(codes), self.totals.size))
        first, second = xp.zeros((2, len(codes), 1, 1))
        for rows in row_chunks(codes):
            block = codes[:, rows].astype(xp.float32)
            products += block @ self._at(rows)
            first[:, 0, 0] += block.sum(axis=1)
            second[:, 0, 0] += xp.einsum("ij,ij->i", block, block)
        mean = first / codes.shape[1]
        centred = products.reshape(len(codes), *self.totals.shape) / STEPS - mean * self.totals
        return (centred / xp.sqrt(second - mean * first + 1)).astype(xp.float32)

    def _at(self, rows: slice) -> Array:
        gathered = self._steps.take(self._orders[:, rows].T, axis=0)
        return gathered.reshape(len(gathered), -1)
