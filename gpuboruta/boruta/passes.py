"""One round's trees: passes over small blocks of real and shadow columns, shuffled together."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from gpuboruta.backend import trees
from gpuboruta.backend.arrays import Array, chunks, namespace
from gpuboruta.backend.workers import stop_if_interrupted
from gpuboruta.boruta.shadows import Shuffler
from gpuboruta.data.categories import N_FOLDS, encode_levels
from gpuboruta.data.targets import Target
from gpuboruta.data.tiles import Tile


@dataclass(frozen=True)
class Style:
    """How a pass grows its trees."""

    block: int  # columns that share a model
    n_trees: int
    depth: int
    rivals: float  # the share of the block's columns that compete for each split
    rate: float = 0.0  # 0 for a forest, in which no tree uses up a column's signal
    most_rows: int | None = None


# Few rivals and no boosting let every member of a correlated group earn credit.
ALONE = Style(block=32, n_trees=16, depth=2, rivals=0.125)
# Deeper trees, with the anchors in every block, show what matters only together.
TOGETHER = Style(block=48, n_trees=10, depth=4, rivals=0.3, most_rows=2**16)
# Where columns are few, boosted trees look for what no screen is shaped to see.
SEARCH = Style(block=128, n_trees=10, depth=6, rivals=0.5, rate=0.3, most_rows=2**13)


class Pass(NamedTuple):
    style: Style
    target: Target
    anchors: np.ndarray  # real columns that join every block


class Entrants(NamedTuple):
    """The columns of one round: for each pass, copy * width + column, with copy 0 the real one."""

    round: int
    members: list[np.ndarray]


@dataclass(frozen=True)
class Trees:
    """Everything that a worker needs to run any round."""

    tile: Tile
    passes: list[Pass]
    shuffler: Shuffler
    copies: int
    effort: float  # multiplies the number of trees
    params: Mapping[str, Any]

    def __call__(self, entrants: Entrants) -> np.ndarray:
        """Total gains, (1 + copies) x the tile's width."""
        xp, width = namespace(self.tile.codes), len(self.tile.codes)
        rng = np.random.default_rng([self.shuffler.seed, 2, entrants.round])

        @cache
        def sources(copy: int) -> Array:
            number = entrants.round * self.copies + copy - 1
            return xp.asarray(self.shuffler.shuffle(number).sources)

        gains = np.zeros((1 + self.copies) * width, np.float32)
        for (style, target, anchors), members in zip(self.passes, entrants.members, strict=True):
            members = rng.permutation(np.setdiff1d(members, anchors))
            blocks = chunks(len(members), style.block) or [slice(0)] * bool(len(anchors))
            for part in blocks:
                stop_if_interrupted()
                # Equal gains go to the first column, so the order must be random.
                block = rng.permutation(np.r_[members[part], anchors])
                codes = self._codes(block, target, sources, rng)
                shares = np.where(np.isin(block, anchors), 1 / len(blocks), 1)
                gains[block] += shares * self._gains(codes, style, target, rng)
        return gains.reshape(-1, width)

    def _codes(
        self, block: np.ndarray, target: Target, sources: Any, rng: np.random.Generator
    ) -> Array:
        xp = namespace(self.tile.codes)
        copies, columns = np.divmod(block, len(self.tile.codes))
        codes = self.tile.codes[xp.asarray(columns)]
        for copy in np.unique(copies[copies > 0]).tolist():
            shadows = xp.asarray(np.flatnonzero(copies == copy))
            codes[shadows] = codes[shadows].take(sources(copy), axis=1)
        categories = np.flatnonzero(np.isin(columns, list(self.tile.levels))).tolist()
        folds = xp.asarray(self.shuffler.folds(N_FOLDS, rng)) if categories else None
        for k in categories:
            levels = self.tile.levels[int(columns[k])]
            levels = levels[sources(int(copies[k]))] if copies[k] else levels
            residual = target.residual[:, int(rng.integers(target.residual.shape[1]))]
            codes[k] = encode_levels(levels, residual, target.weight, folds)
        return codes

    def _gains(
        self, codes: Array, style: Style, target: Target, rng: np.random.Generator
    ) -> np.ndarray:
        xp, (n_rows, n_outputs) = namespace(codes), target.residual.shape
        label, weight = target.residual / target.weight_column, target.weight
        if style.most_rows and n_rows > style.most_rows * max(self.effort, 1):
            size = int(style.most_rows * max(self.effort, 1))
            rows = xp.asarray(np.sort(rng.choice(n_rows, size, replace=False)))
            codes, label = codes.take(rows, axis=1), label[rows]
            weight = None if weight is None else weight[rows]
        # Each output gets trees of its own, in which fewer columns are true rivals.
        n_trees = max(1, round(self.effort * style.n_trees / n_outputs**0.5))
        params = {
            "max_depth": style.depth,
            "colsample_bynode": min(style.rivals * n_outputs**0.25, 1),
            "eta": style.rate or 1,
            "num_parallel_tree": 1 if style.rate else n_trees,
            "reg_lambda": target.damping(),
            "min_child_weight": min(5, n_rows // 8),
            "seed": int(rng.integers(2**31)),
        }
        steps = n_trees if style.rate else 1
        return trees.total_gains(codes, label, weight, steps, params | dict(self.params))
