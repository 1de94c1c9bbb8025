"""The fast source of importances: screen every column, then grow trees on the survivors."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from math import ceil
from typing import Any

import numpy as np

from gpuboruta.backend.arrays import Array, namespace, to_host
from gpuboruta.backend.workers import Workers
from gpuboruta.boruta import passes
from gpuboruta.boruta.anchors import find_anchors
from gpuboruta.boruta.importances import Scores
from gpuboruta.boruta.passes import Entrants, Pass, Trees
from gpuboruta.boruta.screens import Interactions, MainEffects, Unshuffled
from gpuboruta.boruta.shadows import Shuffler
from gpuboruta.data.containers import Table
from gpuboruta.data.study import Study
from gpuboruta.data.targets import Target
from gpuboruta.data.tiles import CodedTable, Tile

SURVIVING_SHADOWS = 8
MOST_SEARCHED_COLUMNS = 48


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

        shuffler = Shuffler(study.n_rows, study.groups, study.strata, seed)
        table = CodedTable(X, study.rows, study.basis, workers)
        planned = _plan_passes(table, study, shuffler, n_rounds * copies)
        best = reduce(device.xp.maximum, [s for _, s in planned if s is not None])
        self.screen = Scores(best[0], best[1:].reshape(n_rounds, -1))

        self._members = [
            [_survivors(scores, r, copies, n_kept, width) for _, scores in planned]
            for r in range(n_rounds)
        ]
        used = np.zeros(width, bool)
        for members in [[step.anchors for step, _ in planned], *self._members]:
            used[np.concatenate(members) % width] = True
        used[0] |= not used.any()
        self._columns = np.flatnonzero(used)
        steps = [step._replace(anchors=self._in_tile(step.anchors)) for step, _ in planned]
        tile = table.take(self._columns)
        self._trees = Trees(tile, steps, shuffler, copies, options.effort, options.params)
        del table, planned
        device.release()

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
        gains = device.put(np.stack(self._workers.map(self._trees, entrants, label)))
        full = device.xp.zeros((len(rounds), 1 + self._copies, self._width), "float32")
        full[:, :, device.put(self._columns)] = gains
        return Scores(full[:, 0], full[:, 1:].reshape(len(rounds), -1))


def _plan_passes(
    table: CodedTable, study: Study, shuffler: Shuffler, n_shuffles: int
) -> list[tuple[Pass, Array | None]]:
    """Each pass with the scores that admit columns to it; None admits all."""
    device = table.workers.device
    xp, target, nobody = device.xp, study.target.to(device), np.empty(0, int)
    orders = xp.empty((1 + n_shuffles, study.n_rows), xp.int32)
    orders[0] = xp.arange(study.n_rows)
    for number in range(n_shuffles):
        orders[1 + number] = device.put(shuffler.shuffle(number).inverse)
    groups = None if study.groups is None else device.put(study.groups)
    repeats_rows = groups is not None

    def screen(screens: list[Callable[[Tile], Array]], label: str) -> list[Array]:
        tiles = table.map(partial(_apply_all, screens), label)
        return [xp.concatenate(scores, axis=1) for scores in zip(*tiles, strict=True)]

    def alone(goal: Target, scores: Array) -> Pass:
        n_standing_out = int((scores[0] > scores[1].max()).sum())
        return Pass(passes.style_for(passes.ALONE, study.n_rows, n_standing_out), goal, nobody)

    (main,) = screen([MainEffects.build(target, orders, repeats_rows)], "Screening")
    planned: list[tuple[Pass, Array | None]] = [(alone(target, main), main)]
    anchors = find_anchors(table, main, target, groups)
    if anchors.probes is not None:
        screens: list = [Interactions(Unshuffled.build(anchors.probes, orders, repeats_rows))]
        if anchors.unexplained < 0.5:  # The anchors explain most of y, and may hide weak columns.
            screens.append(MainEffects.build(anchors.residual, orders, repeats_rows))
        joint, *beyond = screen(screens, "Screening again")
        if study.n_rows > passes.TALL:
            together = Pass(passes.TOGETHER_TALL, target, anchors.columns, anchors.products)
        else:
            together = Pass(passes.TOGETHER, target, anchors.columns)
        planned += [(together, joint)] + [(alone(anchors.residual, s), s) for s in beyond]
    if 1 < table.n_columns <= MOST_SEARCHED_COLUMNS:
        style = replace(passes.SEARCH, block=max(passes.SEARCH.block, table.n_columns))
        planned.append((Pass(style, target, np.arange(table.n_columns)), None))
    return planned


def _apply_all(screens: list[Callable[[Tile], Array]], tile: Tile) -> list[Array]:
    return [screen(tile) for screen in screens]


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
    scores = 40 * (1 + n_shuffles) * width  # Screens, importances and the sorted pool of shadows.
    per_row = 4 * n_shuffles + n_survivors + 200 + 256 * min(workers.n_threads, -(-width // 32))
    workers.device.require(
        scores + per_row * study.n_rows,
        "Use fewer rows or columns, fewer rounds (a larger fdr), screen=True or perc=100.",
    )
