"""Each round's best shadow, built by permuting a column's rows on the device."""

from collections.abc import Sequence
from itertools import groupby
from math import ceil
from typing import NamedTuple

import numpy as np

from gpuboruta.backend.arrays import MAX_SORTED_CELLS, Array, chunks, namespace, to_host
from gpuboruta.screening.nominees import Nominee, nominees
from gpuboruta.screening.run import Screening

# Shadows in a round. The best of only a few would be a low bar, but each costs a shuffle of y.
USUAL_SHADOWS, MIN_SHADOWS, MAX_SHUFFLED_CELLS = 32, 8, 2**19
BEST_SHADOWS = 2  # of a round by the screens, as the best by those is not always the best by gain
# Below perc=100, a few shadows stand for the best by the screens, which are thrice as many as may
# pass. Others seldom gain enough, and the threshold is a percentile of the gains of these.
SHADOWS_AT_PERCENTILE, NOMINATED_PER_PASSING = 9, 3


class Shadows(NamedTuple):
    built: list[Nominee]  # round by round
    evidence: Array  # rounds x the shadows that were built for each
    perc: float  # among those, that stands for the percentile of all

    def matrix(self, rows: np.ndarray, n_rounds: int) -> Array:
        """The first rounds' best shadows x these rows of X, which all of them have."""
        xp, columns = namespace(self.evidence), []
        for number, best in enumerate(to_host(self.evidence[:n_rounds].argmax(axis=1)).tolist()):
            shadow = self.built[number * self.evidence.shape[1] + best]
            places = rows if shadow.rows is None else np.searchsorted(shadow.rows, rows)
            columns.append(shadow.codes.take(xp.asarray(places)))
        return xp.stack(columns)


def shadow_copies(n_rows: int, n_columns: int) -> int:
    """How many shadows each column gets in a round: several, where columns are few."""
    n_shadows = np.clip(MAX_SHUFFLED_CELLS / n_rows, MIN_SHADOWS, USUAL_SHADOWS)
    return ceil(n_shadows / n_columns)


def build_shadows(screening: Screening, perc: float, rng: np.random.Generator) -> Shadows:
    """All of a round's shadows have passed the screens. The best are built."""
    table, by_round = screening.table, screening.evidence.by_round
    xp, (n_rounds, n_shadows) = namespace(by_round), by_round.shape
    places, among_built = leading(by_round, perc)
    places = places + xp.arange(n_rounds)[:, None] * n_shadows
    draws, columns = np.divmod(to_host(places).ravel(), table.n_columns)
    chosen = nominees(table, screening.evidence, 1 + draws, columns, rng)
    built: list[Nominee] = []
    for n_rows, run in groupby(chosen, lambda one: len(one.codes)):
        alike = list(run)
        for part in chunks(len(alike), MAX_SORTED_CELLS // n_rows):
            built += permuted(alike[part], rng)
    return Shadows(built, by_round.ravel().take(places), among_built)


def permuted(nominees: Sequence[Nominee], rng: np.random.Generator) -> list[Nominee]:
    """Columns that met null targets, on as many rows each, as shadows that meet the real ones.

    A column's rows move as its null target's must, to stand in the order of the real target's.
    Where the null target is a shuffle of that, this undoes the shuffle.
    """
    xp = namespace(nominees[0].codes)
    codes, targets, real = (xp.stack([one[field] for one in nominees]) for field in range(3))
    among_ties = xp.asarray(rng.permutation(codes.shape[1]))
    sources = among_ties.take(xp.argsort(targets.take(among_ties, axis=1), axis=1))
    each, permutations = xp.arange(len(codes))[:, None], xp.empty_like(sources)
    permutations[each, xp.argsort(real, axis=1)] = sources
    moved = zip(nominees, codes[each, permutations], targets[each, permutations], strict=True)
    return [one._replace(codes=own, target=target) for one, own, target in moved]


def leading(by_round: Array, perc: float) -> tuple[Array, float]:
    """Rounds x the positions of the shadows to build, and the percentile to take among them."""
    xp, n_shadows, passing = namespace(by_round), by_round.shape[1], 1 - perc / 100
    if passing * n_shadows < 1 / NOMINATED_PER_PASSING:
        n_best = min(BEST_SHADOWS, n_shadows)
        return xp.argpartition(by_round, n_shadows - n_best, axis=1)[:, -n_best:], 100.0
    nominated = min(NOMINATED_PER_PASSING * passing, 1)
    ranks = np.unique(np.linspace(0, nominated * (n_shadows - 1), SHADOWS_AT_PERCENTILE).round())
    best_first = xp.argsort(-by_round, axis=1)
    return best_first.take(xp.asarray(ranks.astype(int)), axis=1), 100 * (1 - passing / nominated)
