"""The fast source of importances: screen every column, then grow trees on the survivors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from math import ceil
from typing import Any

import numpy as np

from gpuboruta.backend.arrays import Array, namespace, to_host
from gpuboruta.backend.workers import Workers
from gpuboruta.boruta.importances import Scores
from gpuboruta.boruta.passes import Entrants, Trees
from gpuboruta.boruta.plan import plan_passes
from gpuboruta.boruta.shadows import Shuffler
from gpuboruta.data.containers import Table
from gpuboruta.data.study import Study
from gpuboruta.data.tiles import CodedTable

SURVIVING_SHADOWS = 8


@dataclass(frozen=True)
class TreeOptions:
    screen: bool
    perc: float
    effort: float
    params: Mapping[str, Any]


def shadow_copies(n_rows: int, n_columns: int) -> int:
    """Few columns get several shadows each. Very tall data gets fewer, as each costs a shuffle."""
    return ceil(np.clip(2**19 / n_rows, 8, 32) / n_columns)


class ScreenedTrees:
    screen: Scores | None

    def __init__(
        self,
        X: Table,
        study: Study,
        n_rounds: int,
        options: TreeOptions,
        workers: Workers,
        seed: int,
    ) -> None:
        device, width = workers.device, X.shape[1]
        self._workers, self._width = workers, width
        self._copies = copies = shadow_copies(study.n_rows, width)
        # Enough survivors that the `perc` percentile is of shadows which the trees have seen.
        n_kept = SURVIVING_SHADOWS + ceil(3 * width * copies * (1 - options.perc / 100))
        n_kept = n_kept if options.screen else width * copies
        _require_memory(workers, study, width, n_rounds * copies, min(width, n_rounds * n_kept))

        shuffler = Shuffler(study, seed)
        table = CodedTable(X, study.rows, study.basis, workers)
        plan = plan_passes(table, study, shuffler, n_rounds * copies)
        best = reduce(device.xp.maximum, [scores for scores in plan.scores if scores is not None])
        self.screen = Scores(best[0], best[1:].reshape(n_rounds, -1))
        self._members = [
            [_survivors(scores, r, copies, n_kept, width) for scores in plan.scores]
            for r in range(n_rounds)
        ]

        used = np.arange(width) == 0  # Never an empty tile, though nothing may survive.
        for members in [[step.anchors for step in plan.passes], *self._members]:
            used[np.concatenate(members) % width] = True
        # Most of the columns are cheaper to keep where they lie than to copy.
        self._columns = np.flatnonzero(used | (used.mean() > 0.5))
        self._inflation = to_host(plan.inflation[:, device.put(self._columns)])
        steps = [step._replace(anchors=self._in_tile(step.anchors)) for step in plan.passes]
        tile = table.take(self._columns)
        self._trees = Trees(tile, steps, shuffler, copies, options.effort, options.params)

    def _in_tile(self, members: np.ndarray) -> np.ndarray:
        copy, column = np.divmod(members, self._width)
        return copy * len(self._columns) + np.searchsorted(self._columns, column)

    def importances(self, rounds: Sequence[int], active: np.ndarray, label: str | None) -> Scores:
        device = self._workers.device
        allowed = np.r_[active, np.ones(self._copies * self._width, bool)]
        entrants = [
            Entrants(r, [self._in_tile(members[allowed[members]]) for members in self._members[r]])
            for r in rounds
        ]
        device.release()
        gains = np.stack(self._workers.map(self._trees, entrants, label))
        gains[:, 0] /= self._inflation[0]
        gains[:, 1:] /= self._inflation[1:].reshape(-1, *gains[0, 1:].shape)[list(rounds)]
        full = device.xp.zeros((len(rounds), 1 + self._copies, self._width), "float32")
        full[:, :, device.put(self._columns)] = device.put(gains)
        return Scores(full[:, 0], full[:, 1:].reshape(len(rounds), -1))


def _survivors(
    scores: Array | None, round: int, copies: int, n_kept: int, width: int
) -> np.ndarray:
    """The round's best `n_kept` shadows and the real columns that score as well."""
    if scores is None or n_kept >= copies * width:
        return np.arange((1 + copies) * width)
    xp = namespace(scores)
    shadows = scores[1 + round * copies : 1 + (round + 1) * copies].ravel()
    bar = xp.partition(shadows, len(shadows) - n_kept - 1)[len(shadows) - n_kept - 1]
    return to_host(xp.flatnonzero(xp.concatenate([scores[0], shadows]) > bar))


def _require_memory(
    workers: Workers, study: Study, width: int, n_shuffles: int, n_survivors: int
) -> None:
    scores = 48 * (1 + n_shuffles) * width  # Screens, importances and the sorted pool of shadows.
    per_row = 4 * n_shuffles + n_survivors + 200 + 256 * min(workers.n_threads, -(-width // 32))
    workers.device.require(
        scores + per_row * study.n_rows,
        "Use fewer rows or columns, fewer rounds (a larger fdr), screen=True or perc=100.",
    )
