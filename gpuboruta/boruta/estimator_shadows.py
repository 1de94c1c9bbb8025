"""Shadows that are really built, for an estimator that must be given columns."""

from math import ceil

import numpy as np

from gpuboruta.backend.arrays import chunks
from gpuboruta.stats.factor import Factor

MIN_IN_BAND = 8  # Groups swap rows within bands of like size.
MAX_BANDS = 8  # More would leave each group few others to swap with.


def shadows(
    columns: np.ndarray,
    groups: Factor | None,
    is_autocorrelated: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Each of columns x rows shuffled on its own: freely, by whole groups, or turned if slow."""
    if groups is None:
        found = rng.permuted(columns, axis=1)
    else:
        found = np.stack([column[_swap_groups(groups, rng)] for column in columns])
    for k in np.flatnonzero(is_autocorrelated):
        found[k] = _shifted(columns[k], rng)
    return found


def _shifted(column: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A stretch of the series and its mirror image, which keeps its memory and has no jump."""
    return np.roll(np.r_[column, column[::-1]], rng.integers(2 * len(column)))[: len(column)]


def _swap_groups(groups: Factor, rng: np.random.Generator) -> np.ndarray:
    """For each row, a row of one other group of about its group's size.

    They keep their sequence, stretched to fit, and with it any drift over visits. Half the groups
    take it backwards, or a control that always precedes its case would keep true effects too.
    """
    sizes, own = np.bincount(groups.levels), groups.levels
    by_size = np.lexsort((rng.random(len(sizes)), sizes))
    n_bands = int(np.clip(len(sizes) // MIN_IN_BAND, 1, MAX_BANDS))
    donors = np.empty(len(sizes), int)
    for band in chunks(len(sizes), ceil(len(sizes) / n_bands)):
        donors[by_size[band]] = rng.permutation(by_size[band])
    place = np.argsort(groups.order) - groups.starts[own]
    share = (place + rng.random(len(sizes))[own]) / sizes[own]
    share = np.where((rng.random(len(sizes)) < 0.5)[own], 1 - share, share)
    donor = donors[own]
    stretched = np.minimum((share * sizes[donor]).astype(int), sizes[donor] - 1)
    return groups.order[groups.starts[donor] + stretched]
