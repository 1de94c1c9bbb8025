"""Folds on which the user's own estimator gets the columns in the user's own container."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from gpuboruta.backend.estimators import ranking_copy
from gpuboruta.backend.importances import shap_of_estimator, shap_rows
from gpuboruta.data.slices import take_rows
from gpuboruta.pruning.column_lists import narrowed_lists
from gpuboruta.pruning.column_transformers import narrow_transformers
from gpuboruta.pruning.estimator_importances import fitted_importances
from gpuboruta.pruning.folds import Fold, Problem, checked_importances
from gpuboruta.pruning.scoring import takes_weights
from gpuboruta.pruning.splits import Split
from gpuboruta.stats.seeds import PruningStream, generator


class EstimatorFold(Fold):
    def __init__(self, problem: Problem, split: Split, template: BaseEstimator) -> None:
        super().__init__(problem, split)
        self._template = template
        self._fitted_columns = np.empty(0, int)
        self._fitted: BaseEstimator | None = None  # the last fit, which ranks and is then scored

    def estimator(self, columns: np.ndarray) -> BaseEstimator:
        if not np.array_equal(self._fitted_columns, columns):
            self._fitted = self._fit(columns)
            self._fitted_columns = columns
        return self._fitted

    def own_importances(self, columns: np.ndarray) -> np.ndarray:
        rows = self.split.train
        inputs = partial(self.problem.table, rows, columns)
        weights = self.problem.sample.weights_at(rows)
        importances = fitted_importances(self.estimator(columns), inputs, weights)
        return checked_importances(importances, len(columns))

    def shap_importances(self, columns: np.ndarray) -> np.ndarray:
        rows = self.split.train[shap_rows(len(self.split.train))]
        totals = shap_of_estimator(self.estimator(columns), self.problem.table(rows, columns))
        return totals / len(rows)

    def best_first(self, columns: np.ndarray, importances: np.ndarray) -> np.ndarray:
        """Ties are broken at random, so that the order of X's columns does not decide them."""
        tie_breaks = generator(self.problem.seed, PruningStream.TIES).random(
            self.problem.X.shape[1]
        )
        return columns[np.lexsort((tie_breaks[columns], -importances))]

    def _fit(self, columns: np.ndarray) -> BaseEstimator:
        problem, sample = self.problem, self.problem.sample
        rows = self.split.train
        estimator = ranking_copy(self._template, problem.seed, replaces_seeds=False)
        narrow_transformers(estimator, problem.X, columns)
        estimator.set_params(**narrowed_lists(estimator.get_params(), problem.X, columns))
        fit_params = {
            name: _at_rows(value, rows, len(sample.y)) for name, value in problem.fit_params.items()
        }
        fit_params |= narrowed_lists(problem.fit_params, problem.X, columns)
        if sample.weights is not None:
            fit_params[_weight_argument(estimator)] = sample.weights_at(rows)
        estimator.fit(problem.table(rows, columns), sample.y[rows], **fit_params)
        return estimator


def _at_rows(value: Any, rows: np.ndarray, n_rows: int) -> object:
    """A fit parameter with an entry for each row of X is cut to `rows`. Any other stays whole."""
    if isinstance(value, list | tuple):
        return [value[row] for row in rows] if len(value) == n_rows else value
    if getattr(value, "shape", ())[:1] != (n_rows,):
        return value
    return value.iloc[rows] if isinstance(value, pd.Series) else take_rows(value, rows)


def _weight_argument(estimator: BaseEstimator) -> str:
    """The name under which this estimator's `fit` takes weights."""
    if isinstance(estimator, Pipeline) and not get_config()["enable_metadata_routing"]:
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_argument(last)}"
    if not takes_weights(estimator.fit):
        raise ValueError(
            f"{type(estimator).__name__}.fit takes no sample_weight. Leave the weights out, or use "
            "an estimator that takes them."
        )
    return "sample_weight"
