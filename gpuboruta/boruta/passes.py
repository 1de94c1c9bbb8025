"""One round's trees: passes over small blocks of real and shadow columns, shuffled together."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from gpuboruta.backend import trees
from gpuboruta.backend.arrays import Array, chunks, namespace, to_host
from gpuboruta.backend.workers import stop_if_interrupted
from gpuboruta.boruta.blocks import TALL_BLOCK, RoundColumns, training_rows
from gpuboruta.boruta.shadows import Shuffler
from gpuboruta.data.targets import Target
from gpuboruta.data.tiles import Tile

USUAL_TREES = 24  # What n_estimators="auto" stands for: one for each column of a full block.
FEWEST_BOOSTED = 40  # A boosted block gets the trees of this many columns, however few it has.


@dataclass(frozen=True)
class Style:
    """How a pass grows its trees."""

    block: int  # columns that share a model
    turns: float  # trees for each of them
    depth: int
    rivals: float  # the share of them that compete for each split; never fewer than one
    worth: float = 1.0  # the pass's weight in the importances
    rate: float = 0.0  # 0 for a forest, in which no tree uses up a column's signal


# With no rival and no boosting, every member of a correlated group earns its own credit.
ALONE = Style(block=24, turns=1, depth=2, rivals=0)
# Deeper trees, with anchors in every block, show what matters only together with them.
TOGETHER = Style(block=48, turns=0.3, depth=4, rivals=0.25, worth=0.3)
TOGETHER_TALL = Style(block=1, turns=2, depth=3, rivals=0, worth=0.4)
# Where columns are few, boosted trees look for what no screen is shaped to see.
SEARCH = Style(block=8, turns=0.25, depth=5, rivals=0.5, worth=0.3, rate=0.3)


class Pass(NamedTuple):
    style: Style
    target: Target
    anchors: np.ndarray  # real columns that join the blocks
    # With tall data, the target times each anchor: a column joins the two that it follows best.
    products: Array | None = None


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
        """Importances, (1 + copies) x the tile's width."""
        rng = np.random.default_rng([self.shuffler.seed, 2, entrants.round])
        columns = RoundColumns(self.tile, self.shuffler, entrants.round * self.copies, rng)
        gains = np.zeros((1 + self.copies) * len(self.tile.codes), np.float32)
        with trees.one_thread():
            for step, members in zip(self.passes, entrants.members, strict=True):
                deal = _in_blocks if step.products is None else _with_partners
                for block, codes, shares in deal(step, members, columns, rng):
                    stop_if_interrupted()
                    gains[block] += shares * self._gains(codes, step.style, step.target, rng)
        return gains.reshape(1 + self.copies, -1)

    def _gains(
        self, codes: Array, style: Style, target: Target, rng: np.random.Generator
    ) -> np.ndarray:
        width, (n_rows, n_outputs) = len(codes), target.residual.shape
        counted = max(width, FEWEST_BOOSTED) if style.rate else width
        # Each output gets trees of its own, so fewer each.
        n_trees = ceil(self.effort * style.turns * counted / n_outputs**0.5)
        params = {
            "max_depth": style.depth,
            "colsample_bynode": max(style.rivals, min(1.5 / width, 1)),
            "eta": style.rate or 1,
            "num_parallel_tree": 1 if style.rate else n_trees,
            "reg_lambda": target.damping,
            "min_child_weight": min(5, n_rows // 8),
            "seed": int(rng.integers(2**31)),
        }
        steps = n_trees if style.rate else 1
        data = training_rows(codes, target, rng)
        gains, covers = trees.gains_and_covers(*data, steps, params | dict(self.params))
        # Gains are put per turn, so that blocks and passes of any size compare.
        if not style.rivals:  # Here the turns that a column drew are known, and are only luck.
            drawn = np.maximum(covers / n_rows, 1) / n_outputs
            return gains / drawn * (style.worth * style.depth)
        if style.rate:  # Deep boosted trees pay every column for fitting noise.
            gains = np.maximum(gains - np.median(gains), 0)
        return gains * (style.worth * width / n_trees)


Block = tuple[np.ndarray, Array, np.ndarray]  # its columns, their codes, and their shares of credit


def _in_blocks(
    step: Pass, members: np.ndarray, columns: RoundColumns, rng: np.random.Generator
) -> Iterator[Block]:
    members = rng.permutation(np.setdiff1d(members, step.anchors))
    parts = chunks(len(members), step.style.block) or [slice(0)] * bool(len(step.anchors))
    for part in parts:
        # Equal gains go to the first column, so the order must be random.
        block = rng.permutation(np.concatenate([members[part], step.anchors]))
        shares = np.where(block[:, None] == step.anchors, 1 / len(parts), 1).min(axis=1, initial=1)
        yield block, columns.codes(block, step.target), shares


def _with_partners(
    step: Pass, members: np.ndarray, columns: RoundColumns, rng: np.random.Generator
) -> Iterator[Block]:
    anchor_codes = columns.codes(step.anchors, step.target)
    xp = namespace(anchor_codes)
    for member in np.union1d(members, step.anchors):
        own = columns.codes(member[None], step.target)
        strength = to_host(xp.abs(step.products @ own[0].astype(xp.float32)))
        best = np.argsort(-strength, kind="stable")
        partners = best[step.anchors[best] != member][: TALL_BLOCK - 1]
        order = rng.permutation(1 + len(partners))
        codes = xp.concatenate([own, anchor_codes[xp.asarray(partners)]])[xp.asarray(order)]
        yield np.append(member, step.anchors[partners])[order], codes, order == 0
