"""The row shuffles that turn columns into shadows."""

from typing import NamedTuple

import numpy as np

from gpuboruta.backend.arrays import chunks, sum_by
from gpuboruta.data.study import Study

FEWEST_IN_BAND = 8
MOST_BANDS = 8


class Shuffle(NamedTuple):
    sources: np.ndarray  # a shadow is column[sources]
    inverse: np.ndarray  # and is to y as the column itself is to y[inverse]


class Shuffler:
    """Shuffles rows freely, inside strata, or as whole groups."""

    def __init__(self, study: Study, seed: int) -> None:
        self.n_rows, self.seed, self._strata = study.n_rows, seed, study.strata
        self.groups = (
            None if study.groups is None else _Groups(study.groups, study.y, study.target.residual)
        )

    def shuffle(self, number: int) -> Shuffle:
        """The same shuffle for the same number, on any worker."""
        return self.draw(np.random.default_rng([self.seed, 1, number]))

    def draw(self, rng: np.random.Generator) -> Shuffle:
        if self.groups is not None:
            return self.groups.swap(rng)
        if self._strata is None:
            sources = rng.permutation(self.n_rows)
        else:
            sources = np.empty(self.n_rows, int)
            sources[_line_up(self._strata, rng)] = _line_up(self._strata, rng)
        return Shuffle(sources, _inverted(sources))

    def folds(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """A random fold for each row, with each group in one fold."""
        if self.groups is None:
            return rng.integers(count, size=self.n_rows)
        return (rng.permutation(len(self.groups.sizes)) % count)[self.groups.of_row]


class _Groups:
    def __init__(self, of_row: np.ndarray, y: np.ndarray, residual: np.ndarray) -> None:
        self.of_row, self.sizes = of_row, np.bincount(of_row)
        self._rows = np.argsort(of_row, kind="stable")
        self._starts = self.sizes.cumsum() - self.sizes
        self._place = _inverted(self._rows) - self._starts[of_row]
        begins_run = np.append(True, y[self._rows[1:]] != y[self._rows[:-1]])
        begins_run &= self._share_a_course(residual)
        begins_run[self._starts] = True
        self._run_places = self._place[self._rows[begins_run]]
        self._n_runs = np.bincount(of_row[self._rows[begins_run]])

    def swap(self, rng: np.random.Generator) -> Shuffle:
        """Each group takes the rows of one other of about its size, stretched to fit.

        They keep their sequence, and with it any drift over visits or likeness within a sample.
        Where y takes one course in all groups, as with a control and then a case, that would keep
        true effects too, so each group then starts at a random run of equal y.
        Where sizes differ, `inverse` is the opposite swap rather than an exact inverse.
        """
        sizes, own, donor = self.sizes, self.of_row, self._donors(rng)
        first_run = self._n_runs.cumsum() - self._n_runs
        turn = self._run_places[first_run + rng.integers(self._n_runs)]
        offset = rng.random(len(sizes))[own]

        def stretched(place: np.ndarray, other: np.ndarray) -> np.ndarray:
            return ((place + offset) * sizes[other] / sizes[own]).astype(int) % sizes[other]

        giver, taker = donor[own], _inverted(donor)[own]
        given = stretched((self._place - turn[own]) % sizes[own], giver)
        taken = (stretched(self._place, taker) + turn[taker]) % sizes[taker]
        return Shuffle(
            self._rows[self._starts[giver] + given], self._rows[self._starts[taker] + taken]
        )

    def _share_a_course(self, residual: np.ndarray) -> bool:
        """Whether the groups' targets agree at each stage three times as well as by chance."""
        own, n_stages = self.of_row, int(np.median(self.sizes[self.of_row]))
        within = residual - (sum_by(own, residual) / self.sizes[:, None])[own]
        stage = self._place * n_stages // self.sizes[own]
        in_each_group = sum_by(np.unique(own * n_stages + stage, return_inverse=True)[1], within)
        return bool((sum_by(stage, within) ** 2).sum() > 3 * (in_each_group**2).sum())

    def _donors(self, rng: np.random.Generator) -> np.ndarray:
        count, by_size = len(self.sizes), _line_up(self.sizes, rng)
        n_bands = int(np.clip(count // FEWEST_IN_BAND, 1, MOST_BANDS))
        donor = np.empty(count, int)
        for band in chunks(count, -(-count // n_bands)):
            donor[by_size[band]] = rng.permutation(by_size[band])
        return donor


def _inverted(order: np.ndarray) -> np.ndarray:
    inverse = np.empty(len(order), np.int32)
    inverse[order] = np.arange(len(order), dtype=np.int32)
    return inverse


def _line_up(labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The rows in order of their labels, and at random within a label."""
    rows = rng.permutation(len(labels))
    compact = labels.astype(np.min_scalar_type(labels.max()))  # Small integers sort in linear time.
    return rows[np.argsort(compact[rows], kind="stable")]
