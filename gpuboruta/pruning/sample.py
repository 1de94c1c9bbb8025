"""What pruning knows about the rows: their outcome, weights and groups."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import DataConversionWarning

from gpuboruta.data.containers import Table
from gpuboruta.data.outcomes import as_outcome, as_vector, as_weights, check_indexes, is_labelled

MOST_MEAN_COUNT = 4


@dataclass(frozen=True)
class Sample:
    """Host arrays with an entry for every row of X. Only the rows in `kept` may be used."""

    y: np.ndarray  # class labels as given, or a quantity
    numbers: np.ndarray  # positions in `classes`, or the quantity as floats
    classes: np.ndarray | None
    weights: np.ndarray | None  # as given; None where all kept rows have the weight 1
    groups: np.ndarray | None  # as given
    kept: np.ndarray

    @property
    def task(self) -> str:
        return "regression" if self.classes is None else "classification"

    @cached_property
    def group_numbers(self) -> np.ndarray | None:
        return None if self.groups is None else pd.factorize(self.groups)[0]

    def weights_at(self, rows: np.ndarray) -> np.ndarray | None:
        return None if self.weights is None else self.weights[rows]

    def counts_at(self, rows: np.ndarray) -> np.ndarray | None:
        """How many rows each stands for, whatever the scale of the weights: the lightest, one."""
        return None if self.weights is None else self.weights[rows] / self._one_row

    @cached_property
    def _one_row(self) -> float:
        weights = np.asarray(self.weights)[self.kept]
        return float(max(weights.min(), weights.mean() / MOST_MEAN_COUNT))


def read_sample(X: Table, y: Any, sample_weight: Any, groups: Any, task: str) -> Sample:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    check_indexes(X=X, y=y, sample_weight=sample_weight, groups=groups)
    labels = as_vector(X, y, "y")
    if labels.dtype.names:
        raise ValueError(
            "Pruning predicts classes or a quantity, and y is a survival outcome. Use GPUBoruta "
            "and its top(k) for a short list."
        )
    if isinstance(y, np.ndarray) and y.ndim == 2:
        message = "A column-vector y was passed when a 1d array was expected. Pass y.ravel()."
        warnings.warn(message, DataConversionWarning, stacklevel=3)
    if labels.dtype.kind == "f":
        _check_floats(labels, task)
    weights = np.ones(len(labels)) if sample_weight is None else as_weights(X, sample_weight)
    kept = np.flatnonzero(weights)
    if len(kept) < 2:
        raise ValueError("Too few rows: got 1 sample. If features are in the rows, transpose X.")
    outcome = as_outcome(labels[kept], task, labelled=is_labelled(y))
    if outcome.task == "regression":
        classes, numbers = None, np.zeros(len(labels))
        numbers[kept] = outcome.values
        labels = labels if labels.dtype.kind in "iuf" else numbers
    else:
        numbers = np.zeros(len(labels), int)
        numbers[kept], classes = pd.factorize(labels[kept], sort=True)
    return Sample(
        labels,
        numbers,
        classes,
        None if (weights[kept] == 1).all() else weights,
        None if groups is None else as_vector(X, groups, "groups"),
        kept,
    )


def _check_floats(y: np.ndarray, task: str) -> None:
    if n_infinite := np.isinf(y).sum():
        raise ValueError(f"y has {n_infinite} value(s) at infinity. Drop those rows from X and y.")
    if task == "classification" and (y % 1).any() and len(np.unique(y)) > max(2, len(y) // 2):
        raise ValueError("y is continuous, so it has no classes. Use a regressor, or task='auto'.")
