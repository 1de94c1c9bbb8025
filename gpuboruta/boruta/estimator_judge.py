"""Importances from the user's own estimator, fitted on all real and shadow columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np

from gpuboruta.backend.arrays import Array, as_index, namespace, to_host
from gpuboruta.backend.device import CPU, Device
from gpuboruta.backend.estimators import gpu_request, ranking_copy, task_of
from gpuboruta.backend.workers import task_device
from gpuboruta.boruta.decisions import shadow_thresholds
from gpuboruta.boruta.estimator_shadows import Shuffle
from gpuboruta.boruta.judge import Gains, Scores
from gpuboruta.data.coded_table import CodedTable
from gpuboruta.data.study import Study
from gpuboruta.null.row_order import RowOrder
from gpuboruta.screening.failed_calls import with_calls_drawn
from gpuboruta.stats.factor import Factor
from gpuboruta.stats.polynomials import Polynomials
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
    """Fits the estimator to the real columns beside one round's shadows."""

    columns: Array  # one row a column; on a GPU if the estimator trains there
    study: Study
    estimator: Any
    n_estimators: int | str
    seed: int

    def __call__(self, task: tuple[Shuffle, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        shuffle, active = task
        columns = self.columns
        if gpu_request(self.estimator) is not None:
            columns = task_device().put(columns)
        xp, width = namespace(columns), len(columns)
        rng = generator(self.seed, BorutaStream.MODELS, shuffle.number)
        shadows = [shuffle(columns, rng) for _ in range(estimator_copies(width))]
        both = xp.concatenate([columns[as_index(np.flatnonzero(active), columns)], *shadows])
        # Many estimators give equal gains to the first column, which must not always be real.
        order = rng.permutation(len(both))
        model = self._model(int(rng.integers(2**31 - 1)))
        weights = {} if self.study.weights is None else {"sample_weight": self.study.weights}
        model.fit(both.take(xp.asarray(order), axis=0).T, self.study.y, **weights)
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


class EstimatorJudge:
    rounds_at_once: int | None = 8  # Fixed, so that the result does not depend on the workers.

    def __init__(
        self,
        table: CodedTable,
        study: Study,
        row_order: RowOrder | None,
        estimator: Any,
        n_estimators: int | str,
        perc: float,
        seed: int,
    ) -> None:
        self._device, self._workers = table.workers.device, table.cluster or table.workers
        self._perc = perc
        stays_on_gpu = gpu_request(estimator) is not None and table.cluster is None
        columns = _dense_columns(table, self._device if stays_on_gpu else CPU, seed)
        self.is_autocorrelated = np.zeros(table.n_columns, bool)
        if row_order is not None and row_order.has_autocorrelated_y:
            everything = Polynomials(table.take(np.arange(table.n_columns)))
            self.is_autocorrelated = row_order.to(self._device).are_autocorrelated(everything)
        self._groups = None if study.groups is None else Factor.of(study.groups)
        self._round = _Round(columns, study, estimator, n_estimators, seed)

    def shadows(self, rounds: Sequence[int]) -> list[Shuffle]:
        """They are as large as X, so each round builds its own when its turn comes."""
        return [Shuffle(number, self._groups, self.is_autocorrelated) for number in rounds]

    def gains(self, shadows: list[Shuffle], active: np.ndarray, label: str | None) -> Gains:
        results = self._workers.map(self._round, [(one, active) for one in shadows], label)
        real, shadow = (self._device.put(np.stack(part)) for part in zip(*results, strict=True))
        scores = Scores(self._device.xp.median(real, axis=0), shadow)
        return Gains(real, shadow_thresholds(shadow, self._perc), scores)


def check_target(estimator: Any, study: Study) -> None:
    """Refuse a y that a classifier or a regressor cannot take."""
    tasks = {outcome.task for outcome in study.outcomes}
    if task_of(estimator) is not None and (len(tasks) > 1 or "survival" in tasks):
        kind = "mixes classes and quantities" if len(tasks) > 1 else "is a survival time"
        raise ValueError(
            f"y {kind}, which {type(estimator).__name__} cannot fit. Pass estimator=None."
        )


def _dense_columns(table: CodedTable, device: Device, seed: int) -> Array:
    """Columns x rows, with nothing infinite and no failed call."""
    device.require(
        table.n_rows * table.n_columns * (8 + 24 * table.workers.n_threads),
        "An estimator needs X and its shadows as dense arrays. Use estimator=None.",
    )
    xp, columns = device.xp, table.values(np.arange(table.n_columns), device).numbers
    if (frequencies := table.frequencies()) is not None:
        calls, rng = to_host(columns), generator(seed, BorutaStream.FAILED_CALLS)
        is_failed = np.isnan(calls) & ~np.isnan(frequencies)[:, None]
        columns = device.put(with_calls_drawn(calls, is_failed, rng))
    if xp.isinf(columns).any():  # Trees go by the order alone, which this keeps.
        beyond = 2 * abs(xp.where(xp.isfinite(columns), columns, 0)).max(axis=1, keepdims=True) + 1
        columns = xp.clip(columns, -beyond, beyond)
    return columns
