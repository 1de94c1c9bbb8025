"""A selector that also predicts, through the estimator that it fitted on the selected columns."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from gpuboruta.backend.estimators import task_of
from gpuboruta.data.containers import Table
from gpuboruta.data.outcomes import as_vector, as_weights
from gpuboruta.data.slices import load_columns
from gpuboruta.pruning.scoring import Scoring, score_estimator
from gpuboruta.selectors.base import TableSelector
from gpuboruta.selectors.pruning_trees import BinnedTreesClassifier
from gpuboruta.selectors.stratification import refuse_unseen_classes


def _estimator_has(method: str) -> Callable[[BaseEstimator], bool]:
    def check(selector: BaseEstimator) -> bool:
        estimator = getattr(selector, "estimator_", selector.estimator)
        if estimator is None and selector.task != "regression":
            estimator = BinnedTreesClassifier
        return hasattr(estimator, method)

    return check


class PredictingSelector(MetaEstimatorMixin, TableSelector):
    estimator: BaseEstimator | None
    scoring: Scoring
    task: str
    estimator_: BaseEstimator
    task_: str

    def predict(self, X: Any) -> np.ndarray:
        """Predict from all the columns seen in `fit`; only the selected ones are read.

        Returns
        -------
        array
            A label or a quantity for each row.
        """
        selected = self._selected(X)
        return self.estimator_.predict(selected)

    @available_if(_estimator_has("predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's probability, where `estimator_` gives them.

        Returns
        -------
        array
            Of shape (rows, classes), in the order of `classes_`.
        """
        selected = self._selected(X)
        return self.estimator_.predict_proba(selected)

    @available_if(_estimator_has("predict_log_proba"))
    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The logarithm of `predict_proba`, where `estimator_` gives it.

        Returns
        -------
        array
            Of shape (rows, classes), in the order of `classes_`.
        """
        selected = self._selected(X)
        return self.estimator_.predict_log_proba(selected)

    @available_if(_estimator_has("decision_function"))
    def decision_function(self, X: Any) -> np.ndarray:
        """The margins of `estimator_`, where it gives them.

        Returns
        -------
        array
            One entry a row for two classes, and otherwise one for each class.
        """
        selected = self._selected(X)
        return self.estimator_.decision_function(selected)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The score of `estimator_` under `scoring`.

        Returns
        -------
        float
            Without `scoring`, the estimator's own score: accuracy or R2 for the trees.
        """
        selected = self._selected(X)
        weights = None if sample_weight is None else as_weights(selected, sample_weight)
        labels = as_vector(selected, y, "y")
        if self.task_ == "classification" and self._task() == "auto":
            refuse_unseen_classes(labels, self.classes_)
        return score_estimator(self.scoring, self.estimator_, selected, labels, weights)

    @property
    def classes_(self) -> np.ndarray:
        return self.estimator_.classes_

    def _selected(self, X: Any) -> Table:
        check_is_fitted(self)
        table = self._check_table(X, reset=False)
        return load_columns(table, np.flatnonzero(self.support_))

    def _task(self) -> str:
        """The task as far as the parameters tell."""
        return task_of(self.estimator) or self.task
