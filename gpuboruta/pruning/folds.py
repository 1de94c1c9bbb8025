"""One split of the rows, on which subsets of the columns are fitted, scored and ranked."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from gpuboruta.data.containers import Table
from gpuboruta.data.slices import load_columns, take_rows, with_shuffled
from gpuboruta.pruning.sample import Sample
from gpuboruta.pruning.scoring import Scoring, score_estimator
from gpuboruta.pruning.splits import Split
from gpuboruta.stats.seeds import PruningStream, generator

TARGET_SHUFFLED_ROWS = 2500  # A mean over these varies less than the hold-out itself does.
MAX_SHUFFLES = 5  # as in scikit-learn's permutation_importance


@dataclass(frozen=True)
class Problem:
    """What all the folds of a fit share."""

    X: Table
    sample: Sample
    forced: np.ndarray  # the columns of always_keep
    scoring: Scoring
    seed: int
    fit_params: Mapping[str, Any]  # for the user's estimator, over all rows

    def table(self, rows: np.ndarray, columns: np.ndarray) -> Table:
        return take_rows(load_columns(self.X, columns), rows)


class Fold(ABC):
    """Every `columns` is an array of ascending positions in X."""

    def __init__(self, problem: Problem, split: Split) -> None:
        self.problem, self.split = problem, split

    @abstractmethod
    def estimator(self, columns: np.ndarray) -> BaseEstimator:
        """An estimator fitted on these columns of the training rows."""

    @abstractmethod
    def own_importances(self, columns: np.ndarray) -> np.ndarray:
        """That estimator's built-in importance of each column."""

    @abstractmethod
    def shap_importances(self, columns: np.ndarray) -> np.ndarray:
        """Each column's mean absolute TreeSHAP value in that estimator, on the training rows."""

    @abstractmethod
    def best_first(self, columns: np.ndarray, importances: np.ndarray) -> np.ndarray:
        """The columns in order of their importances, with ties broken."""

    def scores(self, columns: np.ndarray) -> tuple[float, float]:
        """On the training rows, and on the test rows."""
        estimator = self.estimator(columns)
        train, test = self.split
        train_score = self._score(estimator, self.problem.table(train, columns), train)
        test_score = self._score(estimator, self.problem.table(test, columns), test)
        return train_score, test_score

    def permutation_importances(self, columns: np.ndarray) -> np.ndarray:
        """How far the test score falls when a column is shuffled (Breiman, 2001)."""
        estimator = self.estimator(columns)
        rows, order = self._shuffles()
        table = self.problem.table(rows, columns)
        shuffled = (with_shuffled(table, j, order) for j in range(len(columns)))
        scores = np.array([self._score(estimator, copy, rows) for copy in shuffled])
        return self._score(estimator, table, rows) - scores

    def importances_by(self, getter: Callable, columns: np.ndarray) -> np.ndarray:
        """What the user's `getter(estimator, X, y)` gives on the test rows."""
        rows = self.split.test
        table = self.problem.table(rows, columns)
        importances = getter(self.estimator(columns), table, self.problem.sample.y[rows])
        return checked_importances(importances, len(columns))

    def _shuffles(self) -> tuple[np.ndarray, np.ndarray]:
        """The test rows once for each shuffle, for one prediction to serve all; and their order."""
        rows = self.split.test
        count = min(MAX_SHUFFLES, ceil(TARGET_SHUFFLED_ROWS / len(rows)))
        positions = np.arange(count * len(rows)).reshape(count, -1)
        order = generator(self.problem.seed, PruningStream.SHUFFLES).permuted(positions, axis=1)
        return np.tile(rows, count), order.ravel()

    def _score(self, estimator: BaseEstimator, table: Table, rows: np.ndarray) -> float:
        sample = self.problem.sample
        y, weights = sample.y[rows], sample.weights_at(rows)
        return score_estimator(self.problem.scoring, estimator, table, y, weights)


def checked_importances(values: ArrayLike, n_columns: int) -> np.ndarray:
    """A getter's answer as floats, in which NaN is the worst."""
    importances = np.asarray(values, float)
    if importances.shape != (n_columns,):
        raise ValueError(
            f"importance_getter must return one number for each of the {n_columns} columns that "
            f"it is given; got shape {importances.shape}."
        )
    return np.where(np.isnan(importances), -np.inf, importances)
