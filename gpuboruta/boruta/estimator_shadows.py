"""A shadow of every column, for an estimator that is fitted on them all."""

from math import ceil
from typing import NamedTuple

import numpy as np

from gpuboruta.backend.arrays import Array, chunks, namespace, permuted_rows
from gpuboruta.stats.factor import Factor

MIN_IN_BAND = 8  # Groups swap rows within bands of like size.
MAX_BANDS = 8  # More would leave each group few others to swap with.


class Shuffle(NamedTuple):
    """How one round's shadows are made."""

    number: int
    groups: Factor | None
    is_autocorrelated: np.ndarray

    def __call__(self, columns: Array, rng: np.random.Generator) -> Array:
        """Each of columns x rows permuted on its device: freely, by whole groups, or turned."""
        xp = namespace(columns)
        if self.groups is None:
            found = permuted_rows(columns, rng)
        else:
            swaps = (xp.asarray(_swap_groups(self.groups, rng)) for _ in range(len(columns)))
            found = xp.stack([x.take(rows) for x, rows in zip(columns, swaps, strict=True)])
        for k in np.flatnonzero(self.is_autocorrelated).tolist():
            found[k] = columns[k].take(xp.asarray(_turned(columns.shape[1], rng)))
        return found


def _turned(n_rows: int, rng: np.random.Generator) -> np.ndarray:
    """A stretch of a series and its mirror image, which keeps its memory and has no jump."""
    rows = np.arange(n_rows)
    return np.roll(np.r_[rows, rows[::-1]], rng.integers(2 * n_rows))[:n_rows]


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
