"""Folds on which the user's own estimator gets the columns in the user's own container."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.pipeline import Pipeline

from gpuboruta.backend.estimators import ranking_copy
from gpuboruta.data.slices import take_rows
from gpuboruta.pruning.column_lists import narrowed_lists
from gpuboruta.pruning.column_transformers import narrow_transformers
from gpuboruta.pruning.estimator_importances import fitted_importances
from gpuboruta.pruning.folds import Fold, Problem, checked_importances
from gpuboruta.pruning.scoring import takes_weights
from gpuboruta.pruning.splits import Split


class EstimatorFold(Fold):
    def __init__(self, problem: Problem, split: Split, template: Any) -> None:
        super().__init__(problem, split)
        self._template = template
        self._last: tuple[np.ndarray, Any] | None = None

    def estimator(self, columns: np.ndarray) -> Any:
        if self._last is None or not np.array_equal(self._last[0], columns):
            self._last = columns, self._fit(columns)
        return self._last[1]

    def own_importances(self, columns: np.ndarray) -> np.ndarray:
        problem, rows = self.problem, self.split.train
        inputs, weights = partial(problem.table, rows, columns), problem.sample.weights_at(rows)
        importances = fitted_importances(self.estimator(columns), inputs, weights)
        return checked_importances(importances, len(columns))

    def best_first(self, columns: np.ndarray, importances: np.ndarray) -> np.ndarray:
        tie_breaks = np.random.default_rng([self.problem.seed, 4]).random(self.problem.X.shape[1])
        return columns[np.lexsort((tie_breaks[columns], -importances))]

    def _fit(self, columns: np.ndarray) -> Any:
        problem, rows, sample = self.problem, self.split.train, self.problem.sample
        estimator = ranking_copy(self._template, problem.seed, replaces_seeds=False)
        narrow_transformers(estimator, problem.X, columns)
        estimator.set_params(**narrowed_lists(estimator.get_params(), problem.X, columns))
        params = {k: _at_rows(v, rows, len(sample.y)) for k, v in problem.fit_params.items()}
        params |= narrowed_lists(problem.fit_params, problem.X, columns)
        if sample.weights is not None:
            params[_weight_argument(estimator)] = sample.weights_at(rows)
        estimator.fit(problem.table(rows, columns), sample.y[rows], **params)
        return estimator


def _at_rows(value: Any, rows: np.ndarray, n_rows: int) -> Any:
    """A fit parameter with an entry for each row of X is cut to `rows`. Any other stays whole."""
    if isinstance(value, list | tuple):
        return [value[row] for row in rows] if len(value) == n_rows else value
    if getattr(value, "shape", ())[:1] != (n_rows,):
        return value
    return value.iloc[rows] if isinstance(value, pd.Series) else take_rows(value, rows)


def _weight_argument(estimator: Any) -> str:
    if isinstance(estimator, Pipeline) and not get_config()["enable_metadata_routing"]:
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_argument(last)}"
    if not takes_weights(estimator.fit):
        raise ValueError(
            f"{type(estimator).__name__}.fit takes no sample_weight. Leave the weights out, or use "
            "an estimator that takes them."
        )
    return "sample_weight"
