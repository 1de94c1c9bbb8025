"""Folds on which the user's own estimator gets the columns in the user's own container."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from gpuboruta.backend.arrays import to_host
from gpuboruta.backend.device import CPU
from gpuboruta.data.containers import Table
from gpuboruta.data.values import column_values
from gpuboruta.pruning.folds import Fold, Job, checked_importances
from gpuboruta.pruning.scoring import takes_weights
from gpuboruta.pruning.splits import Split

_REMEDY = "Use importance_getter='permutation', which suits any estimator, or a callable."


class EstimatorFold(Fold):
    def __init__(self, job: Job, split: Split, template: Any) -> None:
        super().__init__(job, split)
        self._template = template
        self._last: tuple[np.ndarray, Any] | None = None

    def estimator(self, columns: np.ndarray) -> Any:
        if self._last is None or not np.array_equal(self._last[0], columns):
            rows, sample = self.split.train, self.job.sample
            estimator = _seeded(self._template, self.job.seed)
            weights = sample.weights_at(rows)
            extra = {} if weights is None else {_weight_argument(estimator): weights}
            estimator.fit(self.job.table(rows, columns), sample.y[rows], **extra)
            self._last = columns, estimator
        return self._last[1]

    def own_importances(self, columns: np.ndarray) -> np.ndarray:
        rows = self.split.train
        inputs, weights = partial(self.job.table, rows, columns), self.job.sample.weights_at(rows)
        importances = _importances(self.estimator(columns), inputs, weights)
        return checked_importances(importances, len(columns))

    def best_first(self, columns: np.ndarray, importances: np.ndarray) -> np.ndarray:
        luck = np.random.default_rng([self.job.seed, 4]).random(self.job.X.shape[1])
        return columns[np.lexsort((luck[columns], -importances))]


def _seeded(template: Any, seed: int) -> Any:
    """A fresh copy. Where the user left a seed open, ours fills it."""
    estimator = clone(template)
    open_seeds = [
        name
        for name, value in estimator.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    return estimator.set_params(**dict.fromkeys(open_seeds, seed % 2**31))


def _weight_argument(estimator: Any) -> str:
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_argument(last)}"
    if not takes_weights(estimator.fit):
        raise ValueError(
            f"{type(estimator).__name__}.fit takes no sample_weight. Leave the weights out, or use "
            "an estimator that takes them."
        )
    return "sample_weight"


def _importances(estimator: Any, inputs: Callable[[], Table], weights: Any) -> np.ndarray:
    """`inputs` gives the estimator's training rows, which only coefficients need."""
    if isinstance(estimator, Pipeline):
        importances = _importances(
            estimator[-1], lambda: _at_last_step(estimator, inputs()), weights
        )
        return importances[_outputs_of_inputs(estimator, len(importances))]
    if hasattr(estimator, "feature_importances_"):
        return np.asarray(to_host(estimator.feature_importances_))
    if hasattr(estimator, "coef_"):
        coef = estimator.coef_
        coef = coef.toarray() if sparse.issparse(coef) else to_host(coef)
        # A bare coefficient would rank a column in grams below the same one in kilograms.
        return np.linalg.norm(np.atleast_2d(coef), axis=0) * _deviations(inputs(), weights)
    raise ValueError(
        "importance_getter='auto' needs feature_importances_ or coef_, and a fitted "
        f"{type(estimator).__name__} has neither. {_REMEDY}"
    )


def _at_last_step(pipeline: Pipeline, X: Table) -> Table:
    for _, step in pipeline.steps[:-1]:
        if hasattr(step, "transform"):  # "passthrough" and resamplers have none.
            X = step.transform(X)
    return X


def _deviations(X: Table, weights: Any) -> np.ndarray:
    numbers = X if sparse.issparse(X) else column_values(X, CPU).numbers.T
    return np.sqrt(StandardScaler(with_mean=False).fit(numbers, sample_weight=weights).var_)


def _outputs_of_inputs(pipeline: Pipeline, n_outputs: int) -> np.ndarray:
    """Where each column is when it reaches the last step, since earlier steps may reorder them."""
    n_inputs = getattr(pipeline, "n_features_in_", n_outputs)
    inputs = list(getattr(pipeline, "feature_names_in_", [f"x{j}" for j in range(n_inputs)]))
    try:
        outputs = pipeline[:-1].get_feature_names_out(inputs)
    except AttributeError:  # A step that does not name its outputs is taken to keep their order.
        outputs = inputs if n_inputs == n_outputs else []
    positions = {}
    for position, name in enumerate(outputs):
        while name not in inputs and "__" in name:
            name = name.partition("__")[2]
        positions[name] = position
    if n_outputs != len(inputs) or positions.keys() != set(inputs):
        raise ValueError(
            "importance_getter='auto' cannot trace the last step's importances back to the "
            f"columns, as the pipeline makes new ones. {_REMEDY}"
        )
    return np.array([positions[name] for name in inputs])
