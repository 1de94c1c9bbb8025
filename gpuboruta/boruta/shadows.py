"""The row shuffles that turn columns into shadows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpuboruta.backend.arrays import chunks

FEWEST_IN_BAND = 8
MOST_BANDS = 8


class Shuffle(NamedTuple):
    sources: np.ndarray  # a shadow is column[sources]
    inverse: np.ndarray  # and is to y as the column itself is to y[inverse]


@dataclass(frozen=True)
class Shuffler:
    """Shuffles rows freely, inside strata, or as whole groups."""

    n_rows: int
    groups: np.ndarray | None
    strata: np.ndarray | None
    seed: int

    def shuffle(self, number: int) -> Shuffle:
        """The same shuffle for the same number, on any worker."""
        return self.draw(np.random.default_rng([self.seed, 1, number]))

    def draw(self, rng: np.random.Generator) -> Shuffle:
        if self.groups is not None:
            return _swap_groups(self.groups, rng)
        if self.strata is None:
            sources = rng.permutation(self.n_rows)
        else:
            sources = np.empty(self.n_rows, int)
            sources[_line_up(self.strata, rng)] = _line_up(self.strata, rng)
        return Shuffle(sources, _inverted(sources))

    def folds(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """A random fold for each row, with each group in one fold."""
        if self.groups is None:
            return rng.integers(count, size=self.n_rows)
        return (rng.permutation(self.groups.max() + 1) % count)[self.groups]


def _inverted(order: np.ndarray) -> np.ndarray:
    inverse = np.empty(len(order), np.int32)
    inverse[order] = np.arange(len(order), dtype=np.int32)
    return inverse


def _line_up(labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The rows in order of their labels, and at random within a label."""
    rows = rng.permutation(len(labels))
    compact = labels.astype(np.min_scalar_type(labels.max()))  # Small integers sort in linear time.
    return rows[np.argsort(compact[rows], kind="stable")]


def _swap_groups(groups: np.ndarray, rng: np.random.Generator) -> Shuffle:
    """Each group takes its rows from one other of about its size, reusing some if that is smaller.

    Where sizes differ, `inverse` is the opposite swap rather than an exact inverse.
    """
    sizes = np.bincount(groups)
    starts = sizes.cumsum() - sizes
    by_size = _line_up(sizes, rng)
    n_bands = int(np.clip(len(sizes) // FEWEST_IN_BAND, 1, MOST_BANDS))
    donor = np.empty(len(sizes), int)
    for band in chunks(len(sizes), -(-len(sizes) // n_bands)):
        donor[by_size[band]] = rng.permutation(by_size[band])

    def match(takers: np.ndarray, givers: np.ndarray, partner: np.ndarray) -> np.ndarray:
        place, other = _inverted(takers) - starts[groups], partner[groups]
        return givers[starts[other] + place % sizes[other]].astype(np.int32)

    first, second = _line_up(groups, rng), _line_up(groups, rng)
    return Shuffle(match(first, second, donor), match(second, first, _inverted(donor)))
