"""Standardizing columns that have blanks, at any scale."""

import numpy as np

from gpuboruta.backend.arrays import TINY, Array, namespace, row_dot


def standardized(numbers: Array, is_known: Array) -> tuple[Array, Array]:
    """Columns x rows at mean 0 and variance 1, and their standard deviations.

    Cells that are not known count for nothing, and become 0.
    """
    xp, dtype = namespace(numbers), numbers.dtype
    numbers = xp.where(is_known, numbers, 0)
    n_known = xp.maximum(is_known.sum(axis=1), 1)
    # Scaled first, as the squares of the largest and the smallest floats are no floats.
    largest = xp.maximum(abs(numbers).max(axis=1), np.finfo(dtype).tiny)
    scaled = numbers / largest[:, None]
    means = scaled.sum(axis=1, dtype=float) / n_known
    centred = (scaled - means.astype(dtype)[:, None]) * is_known
    deviations = xp.sqrt(row_dot(centred, centred) / n_known + TINY)
    return centred / deviations.astype(dtype)[:, None], deviations * largest
