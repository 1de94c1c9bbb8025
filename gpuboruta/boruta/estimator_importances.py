"""Importances from the user's own estimator, fitted on all real and shadow columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np

from gpuboruta.backend.arrays import to_host
from gpuboruta.backend.device import CPU
from gpuboruta.backend.estimators import ranking_copy
from gpuboruta.boruta.estimator_shadows import shadows
from gpuboruta.boruta.failed_calls import with_calls_drawn
from gpuboruta.boruta.importances import Scores
from gpuboruta.data.coded_table import CodedTable
from gpuboruta.data.study import Study
from gpuboruta.null.row_order import RowOrder
from gpuboruta.stats.factor import Factor
from gpuboruta.stats.polynomials import trends
from gpuboruta.stats.seeds import BorutaStream, generator

MIN_SHADOWS = 5  # in a round, as in Kursa and Rudnicki (2010)


def estimator_copies(n_columns: int) -> int:
    return ceil(MIN_SHADOWS / n_columns)


def auto_tree_count(estimator: Any, n_columns: int) -> int:
    """BorutaPy's rule: enough trees for each column to be tried about a hundred times."""
    depth = estimator.get_params().get("max_depth")
    return max(1, int(100 * np.sqrt(2 * n_columns) / (depth if depth and depth > 0 else 10)))


@dataclass(frozen=True)
class _Round:
    columns: np.ndarray  # one row a column
    study: Study
    groups: Factor | None
    is_autocorrelated: np.ndarray
    estimator: Any
    n_estimators: int | str
    seed: int

    def __call__(self, task: tuple[int, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        number, active = task
        rng = generator(self.seed, BorutaStream.MODELS, number)
        width = len(self.columns)
        copies = range(estimator_copies(width))
        shuffled = [shadows(self.columns, self.groups, self.is_autocorrelated, rng) for _ in copies]
        both = np.concatenate([self.columns[active], *shuffled])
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

    def _model(self, seed: int) -> Any:
        model = ranking_copy(self.estimator, seed, replaces_seeds=True)
        if "n_estimators" not in model.get_params():
            return model
        auto = self.n_estimators == "auto"
        n_trees = auto_tree_count(model, len(self.columns)) if auto else self.n_estimators
        return model.set_params(n_estimators=n_trees)


class EstimatorImportances:
    evidence: Scores | None = None

    def __init__(
        self,
        table: CodedTable,
        study: Study,
        row_order: RowOrder | None,
        estimator: Any,
        n_estimators: int | str,
        seed: int,
    ) -> None:
        self._device, self._workers = table.workers.device, table.cluster or table.workers
        CPU.require(
            table.n_rows * table.n_columns * (8 + 24 * self._workers.n_threads),
            "An estimator needs X and its shadows as dense arrays. Use estimator=None.",
        )
        everything = np.arange(table.n_columns)
        columns = table.values(everything, CPU).numbers
        if (frequencies := table.frequencies()) is not None:
            is_failed = np.isnan(columns) & ~np.isnan(frequencies)[:, None]
            columns = with_calls_drawn(
                columns, is_failed, generator(seed, BorutaStream.FAILED_CALLS)
            )
        self.is_autocorrelated = np.zeros(table.n_columns, bool)
        if row_order is not None and row_order.has_autocorrelated_y:
            are_autocorrelated = row_order.to(self._device).are_autocorrelated(
                trends(table.take(everything))
            )
            self.is_autocorrelated = to_host(are_autocorrelated)
        groups = None if study.groups is None else Factor.of(study.groups)
        self._round = _Round(
            columns, study, groups, self.is_autocorrelated, estimator, n_estimators, seed
        )

    def importances(self, rounds: Sequence[int], active: np.ndarray, label: str | None) -> Scores:
        results = self._workers.map(self._round, [(r, active) for r in rounds], label)
        real, shadow = (self._device.put(np.stack(part)) for part in zip(*results, strict=True))
        return Scores(real, shadow)
