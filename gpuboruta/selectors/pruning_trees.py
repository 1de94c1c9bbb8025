"""The default estimator of the pruning selectors, as scikit-learn estimators in their own right."""

from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from gpuboruta.backend.device import choose_device
from gpuboruta.backend.workers import Workers
from gpuboruta.data.containers import Table
from gpuboruta.data.outcomes import as_vector, as_weights
from gpuboruta.pruning.coding import code_splits
from gpuboruta.pruning.sample import Sample, read_sample
from gpuboruta.pruning.splits import whole
from gpuboruta.pruning.tree_model import TreeModel, train_trees
from gpuboruta.selectors.base import TableSelector, draw_seed


class BinnedTrees(BaseEstimator):
    """XGBoost `hist` trees for any table that GPUBoruta takes. They predict on the CPU."""

    _task: ClassVar[str]
    _fitting: Any = TableSelector._fitting
    _check_table: Any = TableSelector._check_table

    def __init__(self, *, device: str = "auto", random_state: Any = None) -> None:
        self.device = device
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        with self._fitting(X) as table:
            device = choose_device(self.device, table)
            sample = read_sample(table, y, sample_weight, None, self._task)
            with device.borrowed():
                model = _train(table, sample, Workers(device), draw_seed(self.random_state))
        return self._holding(model, table.shape[1])

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the gain beyond that of chance splits."""
        gains = np.zeros(self.n_features_in_)
        gains[self._model.columns] = self._model.importances
        return gains / (gains.sum() or 1)

    def _holding(self, model: TreeModel, n_columns: int) -> Self:
        self._model, self.n_features_in_ = model, n_columns
        if model.classes is not None:
            self.classes_ = model.classes
        return self

    def _output(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self._model.predict(self._check_table(X, reset=False))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


class BinnedTreesClassifier(ClassifierMixin, BinnedTrees):
    _task = "classification"

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._output(X)

    def predict(self, X: Any) -> np.ndarray:
        best = self._output(X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy, for labels of any type."""
        table = self._check_table(X, reset=False)
        weights = None if sample_weight is None else as_weights(table, sample_weight)
        return float(np.average(self.predict(table) == as_vector(table, y, "y"), weights=weights))


class BinnedTreesRegressor(RegressorMixin, BinnedTrees):
    _task = "regression"

    def predict(self, X: Any) -> np.ndarray:
        return self._output(X)


def _train(table: Table, sample: Sample, workers: Workers, seed: int) -> TreeModel:
    """A model of all rows and columns, which holds nothing on the device."""
    (coded,) = code_splits(table, sample, [whole(sample)], workers, seed)
    columns = np.arange(table.shape[1])
    train = partial(train_trees, coded, sample=sample, device=workers.device)
    ((model, _),) = workers.map(train, [columns])
    return model.within(columns)


def as_estimator(
    model: TreeModel, columns: np.ndarray, *, names: np.ndarray | None, device: str, seed: int
) -> BinnedTrees:
    """The estimator that `fit` would give on these columns of a table with these names."""
    kind = BinnedTreesRegressor if model.classes is None else BinnedTreesClassifier
    estimator = kind(device=device, random_state=seed)._holding(model, len(columns))
    if names is not None:
        estimator.feature_names_in_ = names[columns]
    return estimator
