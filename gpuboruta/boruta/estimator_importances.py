"""Importances from the user's own estimator, fitted on all real and shadow columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
from sklearn.base import clone

from gpuboruta.backend.device import CPU
from gpuboruta.backend.workers import Workers
from gpuboruta.boruta.importances import Scores
from gpuboruta.boruta.shadows import Shuffler
from gpuboruta.data.containers import Table
from gpuboruta.data.slices import load_columns
from gpuboruta.data.study import Study
from gpuboruta.data.values import column_values

FEWEST_SHADOWS = 5


def estimator_copies(n_columns: int) -> int:
    return ceil(FEWEST_SHADOWS / n_columns)


def auto_tree_count(estimator: Any, n_columns: int) -> int:
    """BorutaPy's rule: enough trees for each column to be tried about a hundred times."""
    depth = estimator.get_params().get("max_depth")
    return max(1, int(100 * np.sqrt(2 * n_columns) / (depth if depth and depth > 0 else 10)))


@dataclass(frozen=True)
class _Round:
    columns: np.ndarray  # one row a column
    study: Study
    estimator: Any
    n_estimators: int | str
    seed: int

    def __call__(self, task: tuple[int, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        number, active = task
        rng = np.random.default_rng([self.seed, 3, number])
        width = len(self.columns)
        both = np.concatenate([self.columns[active], *self._shadows(rng)])
        # Many estimators give equal gains to the first column, which must not always be real.
        order = rng.permutation(len(both))
        model = self._model(int(rng.integers(2**31 - 1)))
        weights = {} if self.study.weights is None else {"sample_weight": self.study.weights}
        model.fit(both[order].T, self.study.y, **weights)
        if not hasattr(model, "feature_importances_"):
            raise ValueError(
                f"estimator must have feature_importances_ after fit, and {type(model).__name__} "
                "has none. Use a tree ensemble, or estimator=None for the built-in trees."
            )
        importances = np.asarray(model.feature_importances_, np.float32)[np.argsort(order)]
        real = np.zeros(width, np.float32)
        real[active] = importances[: active.sum()]
        return real, importances[active.sum() :]

    def _shadows(self, rng: np.random.Generator) -> list[np.ndarray]:
        copies = range(estimator_copies(len(self.columns)))
        if self.study.groups is None:
            return [rng.permuted(self.columns, axis=1) for _ in copies]
        shuffler = Shuffler(self.study, self.seed)
        return [column[None, shuffler.draw(rng).sources] for _ in copies for column in self.columns]

    def _model(self, seed: int) -> Any:
        model = clone(self.estimator)
        auto = self.n_estimators == "auto"
        n_trees = auto_tree_count(model, len(self.columns)) if auto else self.n_estimators
        wanted, known = {"n_estimators": n_trees, "random_state": seed}, model.get_params()
        return model.set_params(**{name: wanted[name] for name in wanted.keys() & known.keys()})


class EstimatorImportances:
    screen: Scores | None = None

    def __init__(
        self,
        X: Table,
        study: Study,
        estimator: Any,
        n_estimators: int | str,
        workers: Workers,
        seed: int,
    ) -> None:
        CPU.require(
            X.shape[0] * X.shape[1] * (8 + 24 * workers.n_threads),
            "An estimator needs X and its shadows as dense arrays. Use estimator=None.",
        )
        columns = column_values(load_columns(X, np.arange(X.shape[1])), CPU).numbers
        columns = columns if study.rows is None else columns[:, study.rows]
        self._round = _Round(columns, study, estimator, n_estimators, seed)
        self._workers = workers

    def importances(self, rounds: Sequence[int], active: np.ndarray, label: str | None) -> Scores:
        results = self._workers.map(self._round, [(r, active) for r in rounds], label)
        real, shadow = (
            self._workers.device.put(np.stack(part)) for part in zip(*results, strict=True)
        )
        return Scores(real, shadow)
