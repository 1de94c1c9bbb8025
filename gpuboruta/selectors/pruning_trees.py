"""The default estimator of the pruning selectors, as scikit-learn estimators in their own right."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from gpuboruta.backend.device import choose_device
from gpuboruta.backend.workers import Workers
from gpuboruta.data.containers import Table
from gpuboruta.data.outcomes import as_vector, as_weights
from gpuboruta.pruning.coding import Coded, code_splits
from gpuboruta.pruning.early_stopping import EarlyStopping
from gpuboruta.pruning.sample import Sample, read_sample
from gpuboruta.pruning.splits import holdout_splits, whole
from gpuboruta.pruning.tree_model import TreeModel
from gpuboruta.pruning.tree_training import TreeTrainer
from gpuboruta.selectors.base import TableInputMixin, draw_seed
from gpuboruta.selectors.parameters import (
    RandomState,
    is_between,
    require,
)


class BinnedTrees(TableInputMixin, BaseEstimator):
    """XGBoost `hist` trees for any table that GPUBoruta takes. They predict on the CPU.

    Boosting stops once no split gains `min_gain`. "auto" chooses it on held-out training rows.
    """

    _task: ClassVar[str]

    def __init__(
        self,
        *,
        min_gain: float | str = "auto",
        device: str = "auto",
        random_state: RandomState = None,
    ) -> None:
        self.min_gain = min_gain
        self.device = device
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        holds = self.min_gain in ("auto", 0) or is_between(self.min_gain, 0, np.inf)
        require("min_gain", self.min_gain, holds, "'auto' or a number of 0 or more")
        with self._fitting(X) as table:
            device = choose_device(self.device, table)
            sample = read_sample(table, y, sample_weight, None, self._task)
            with device.active_for_fit():
                seed = draw_seed(self.random_state)
                model, min_gain = _train(table, sample, Workers(device), seed, self.min_gain)
        return self._store(model, min_gain, table.shape[1])

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the gain beyond that of chance splits."""
        gains = np.zeros(self.n_features_in_)
        gains[self._model.columns] = self._model.importances
        return gains / (gains.sum() or 1)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Trees that an earlier version stored have no `min_gain`."""
        super().__setstate__({"min_gain": "auto"} | state)

    def _store(self, model: TreeModel, min_gain: float, n_columns: int) -> Self:
        self._model = model
        self.min_gain_ = min_gain
        self.n_features_in_ = n_columns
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

    def predict_log_proba(self, X: Any) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.log(self._output(X))

    def predict(self, X: Any) -> np.ndarray:
        best = self._output(X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy, for labels of any type."""
        table = self._check_table(X, reset=False)
        weights = None if sample_weight is None else as_weights(table, sample_weight)
        is_right = self.predict(table) == as_vector(table, y, "y")
        return float(np.average(is_right, weights=weights))


class BinnedTreesRegressor(RegressorMixin, BinnedTrees):
    _task = "regression"

    def predict(self, X: Any) -> np.ndarray:
        return self._output(X)


def _train(
    table: Table, sample: Sample, workers: Workers, seed: int, min_gain: float | str
) -> tuple[TreeModel, float]:
    """A model of all rows and columns, which holds nothing on the device, and its `min_gain`."""
    splits = [whole(sample)]
    columns = np.arange(table.shape[1])

    def train(coded: Coded) -> tuple[TreeModel, float]:
        trainer = TreeTrainer(coded, sample)
        if min_gain == "auto":
            (holdouts,) = holdout_splits(sample, splits, seed)
            gain = EarlyStopping(trainer, holdouts).min_gain(columns)
        else:
            gain = float(min_gain)
        model, _ = trainer.train(columns, gain)
        return model.within(columns), gain

    return workers.map(train, code_splits(table, sample, splits, workers, seed))[0]


def as_estimator(
    model: TreeModel,
    columns: np.ndarray,
    min_gain: float,
    *,
    names: np.ndarray | None,
    device: str,
    seed: int,
) -> BinnedTrees:
    """A fitted estimator for these columns of a table with these names."""
    kind = BinnedTreesRegressor if model.classes is None else BinnedTreesClassifier
    estimator = kind(min_gain=min_gain, device=device, random_state=seed)
    if names is not None:
        estimator.feature_names_in_ = names[columns]
    return estimator._store(model, min_gain, len(columns))
