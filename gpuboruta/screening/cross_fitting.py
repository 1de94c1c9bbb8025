"""XGBoost models on two halves of the rows, each judged on the other half."""

from math import ceil
from typing import Any

import numpy as np

from gpuboruta.backend import trees
from gpuboruta.backend.arrays import Array, as_rows, to_host
from gpuboruta.backend.workers import Workers, stop_if_interrupted

MAX_MODEL_OUTPUTS = 4  # Each has two models of its own, and the screens cover the others.
# Trees find a shape in far fewer rows than a test needs to confirm it, and cost 100 times more.
MAX_TRAINING_ROWS, QUICK_ROWS = 2**14, 2**12


class CrossFitted:
    """For each leading output, a model for each half of the rows (Chernozhukov et al., 2018)."""

    def __init__(
        self,
        codes: Array,
        target: np.ndarray,
        halves: np.ndarray,
        params: trees.TreeParams,
        workers: Workers,
        rng: np.random.Generator,
        *,
        is_quick: bool = False,
    ) -> None:
        """`codes` are columns x rows, `target` outputs x rows, and `halves` 0 or 1 for each row.

        `is_quick` fits only what is plain: on fewer rows, with no split that chance could give.
        """
        self._rows, self._workers = as_rows(codes), workers
        self._halves = [rng.permutation(np.flatnonzero(halves == half)) for half in (0, 1)]
        self.n_outputs = min(len(target), MAX_MODEL_OUTPUTS)
        self._tasks = [(output, half) for output in range(self.n_outputs) for half in (0, 1)]
        n_trees, seed = ceil(params.n_trees / self.n_outputs**0.5), int(rng.integers(2**31))

        def train(task: tuple[int, int]) -> Any:
            stop_if_interrupted()
            output, half = task
            rows = np.sort(self._halves[half][: QUICK_ROWS if is_quick else MAX_TRAINING_ROWS])
            label = workers.device.put(target[output, rows])
            settings = params.over(trees.boosting_settings(len(rows), seed, is_quick))
            return trees.train(self._at(rows), label, n_trees, settings)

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

    def gains(self) -> np.ndarray:
        """Each column's total gain in all the models."""
        gains = [trees.column_importances(one, "total_gain") for one in self._boosters.values()]
        return np.sum(gains, axis=0)

    def _at(self, rows: np.ndarray) -> Array:
        return self._rows.take(self._workers.device.put(rows), axis=0)
