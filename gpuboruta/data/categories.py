"""Ordering the levels of a many-level category without leaking the target."""

from gpuboruta.backend.arrays import Array, namespace
from gpuboruta.backend.trees import N_CODES

N_FOLDS = 8


def encode_levels(levels: Array, residual: Array, weight: Array | None, folds: Array) -> Array:
    """Codes that order each fold's levels by their mean residual in the folds before it.

    No row sees its own target, nor that of a row which saw it. A useless category, however many
    levels it has, then does no better than a useless number, and an ID becomes a constant.
    """
    xp = namespace(levels)
    n_levels = int(levels.max()) + 1
    cell = folds * n_levels + levels

    def earlier(values: Array | None) -> Array:
        sums = xp.bincount(cell, values, minlength=N_FOLDS * n_levels).reshape(N_FOLDS, n_levels)
        return sums.cumsum(axis=0) - sums

    means = earlier(residual) / (earlier(weight) + 5.0)
    spread = xp.sqrt((means**2).mean(axis=1, keepdims=True)) + 1e-12
    table = xp.clip(3 * means / spread + N_CODES / 2 + 0.5, 0, N_CODES - 1)
    return table.astype(xp.uint8).ravel()[cell]
