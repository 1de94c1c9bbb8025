"""XGBoost models on two halves of the rows, each judged on the other half."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np

from gpuboruta.backend import trees
from gpuboruta.backend.arrays import Array, as_rows, namespace, to_host
from gpuboruta.backend.workers import Workers, stop_if_interrupted
from gpuboruta.boruta.failed_calls import with_calls_drawn
from gpuboruta.data.tiles import ColumnFlag, Tile

USUAL_TREES = 24  # in one model. At the rate below they fit all but a hundredth of a main effect.
LEARNING_RATE = 0.3  # XGBoost's default
MAX_DEPTH = 6  # XGBoost's default
MIN_LEAF_ROWS, MAX_LEAF_ROWS = 2, 20  # The larger is LightGBM's default.
MAX_MODEL_OUTPUTS = 4  # Each has two models of its own, and the screens cover the others.
# Trees find a shape in far fewer rows than a test needs to confirm it, and cost 100 times more.
MAX_TRAINING_ROWS = 2**14
MAX_SWAPPED_ROWS = 2**13  # Each swapped column costs a prediction of these rows.
MAX_SWAPPED_COLUMNS = 24  # Those that gain less keep the importance of their best screen.


@dataclass(frozen=True)
class TreeParams:
    n_trees: int = USUAL_TREES
    overrides: Mapping[str, Any] | None = None

    def for_rows(self, n_rows: int, seed: int) -> dict[str, Any]:
        """Leaves and depth grow with the rows, so that a small sample is not memorized."""
        leaf_rows = int(np.clip(n_rows**0.5 / 4, MIN_LEAF_ROWS, MAX_LEAF_ROWS))
        depth = int(np.clip(np.log2(n_rows / leaf_rows), 2, MAX_DEPTH))
        ours = {"max_depth": depth, "eta": LEARNING_RATE, "seed": seed}
        ours |= {"min_child_weight": leaf_rows, "reg_lambda": leaf_rows}
        return ours | dict(self.overrides or {})


def tree_codes(tile: Tile, rng: np.random.Generator) -> Array:
    """The tile's codes, with no failed call for a tree to split on."""
    has_failed_calls = tile.has(ColumnFlag.FAILED_CALLS)
    if not has_failed_calls.any():
        return tile.codes
    codes = to_host(tile.codes)
    filled = with_calls_drawn(codes, (codes == 0) & has_failed_calls[:, None], rng)
    return namespace(tile.codes).asarray(filled)


class CrossFitted:
    """For each leading output, a model for each half of the rows (Chernozhukov et al., 2018)."""

    def __init__(
        self,
        codes: Array,
        target: np.ndarray,
        halves: np.ndarray,
        params: TreeParams,
        workers: Workers,
        rng: np.random.Generator,
    ) -> None:
        """`codes` are columns x rows, `target` outputs x rows, and `halves` 0 or 1 for each row."""
        self._rows, self._workers = as_rows(codes), workers
        self._halves = [rng.permutation(np.flatnonzero(halves == half)) for half in (0, 1)]
        self.n_outputs = min(len(target), MAX_MODEL_OUTPUTS)
        self._tasks = [(output, half) for output in range(self.n_outputs) for half in (0, 1)]
        n_trees, seed = ceil(params.n_trees / self.n_outputs**0.5), int(rng.integers(2**31))

        def train(task: tuple[int, int]) -> Any:
            stop_if_interrupted()
            output, half = task
            rows = np.sort(self._halves[half][:MAX_TRAINING_ROWS])
            label = workers.device.put(target[output, rows])
            return trees.train(self._at(rows), label, n_trees, params.for_rows(len(rows), seed))

        workers.device.release()
        self._boosters = dict(zip(self._tasks, workers.map(train, self._tasks), strict=True))

    def predictions(self) -> np.ndarray:
        """Outputs x rows, each row's from the model that did not see it."""
        found = np.empty((self.n_outputs, len(self._rows)), np.float32)

        def predict(task: tuple[int, int]) -> None:
            output, half = task
            rows = np.sort(self._halves[1 - half])
            found[output, rows] = to_host(trees.predict(self._boosters[task], self._at(rows)))

        self._workers.map(predict, self._tasks)
        return found

    def gains(self, output: int | None = None) -> np.ndarray:
        """Each column's total gain in the models of one output, or of all."""
        boosters = [one for (own, _), one in self._boosters.items() if output in (own, None)]
        return np.sum(
            [trees.column_importances(booster, "total_gain") for booster in boosters], axis=0
        )

    def most_used(self, output: int, is_eligible: np.ndarray) -> np.ndarray:
        """The eligible ones of the first columns that gain most in an output's models."""
        gains = self.gains(output)[: len(is_eligible)] * is_eligible
        best = np.argsort(-gains, kind="stable")[: ceil(MAX_SWAPPED_COLUMNS / self.n_outputs**0.5)]
        return best[gains[best] > 0]

    def contributions(self, output: int, columns: np.ndarray) -> Array:
        """What the held-out predictions lose when each column is swapped for its shadow.

        It is columns x rows, with 0 in the rows past the limit.
        """
        xp = namespace(self._rows)
        found = xp.zeros((len(columns), len(self._rows)), "float32")

        def swap(half: int) -> None:
            held_out = self._halves[1 - half][:MAX_SWAPPED_ROWS]
            # These rows are in random order, so each one's neighbour gives it a shadow.
            real, shadows = self._at(held_out), self._at(np.roll(held_out, 1))
            versions = xp.empty((1 + len(columns), *real.shape), "uint8")
            versions[...] = real
            for version, column in enumerate(columns.tolist(), start=1):
                versions[version, :, column] = shadows[:, column]
            booster = self._boosters[output, half]
            predicted = trees.predict(booster, versions.reshape(-1, real.shape[1]))
            predicted = predicted.reshape(len(versions), -1)
            found[:, self._workers.device.put(held_out)] = predicted[:1] - predicted[1:]

        self._workers.map(swap, (0, 1))
        return found

    def _at(self, rows: np.ndarray) -> Array:
        return self._rows.take(self._workers.device.put(rows), axis=0)
