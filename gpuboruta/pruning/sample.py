"""What pruning knows about the rows: their outcome, weights and groups."""

import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from sklearn.exceptions import DataConversionWarning

from gpuboruta.data.containers import Table, collected
from gpuboruta.data.outcomes import as_vector, check_indexes
from gpuboruta.data.study import prepare_study

MIN_ROWS = 2  # one to train on and one to test on
MAX_MEAN_COUNT = 4  # One very light row must not make the others pass for thousands.


@dataclass(frozen=True)
class Sample:
    """Host arrays with an entry for every row of X. Only the rows in `kept` may be used."""

    y: np.ndarray  # class labels as given, or a quantity
    numbers: np.ndarray  # positions in `classes`, or the quantity as floats
    classes: np.ndarray | None
    weights: np.ndarray | None  # as given; None where all kept rows have the weight 1
    groups: np.ndarray | None  # as given
    kept: np.ndarray  # the positions of the rows whose weight is above 0

    @property
    def task(self) -> str:
        return "regression" if self.classes is None else "classification"

    @cached_property
    def group_numbers(self) -> np.ndarray | None:
        return None if self.groups is None else pd.factorize(self.groups)[0]

    def units_at(self, rows: np.ndarray) -> np.ndarray:
        """For each of `rows`, the number of its group; without groups, a number of its own."""
        return np.arange(len(rows)) if self.group_numbers is None else self.group_numbers[rows]

    def weights_at(self, rows: np.ndarray) -> np.ndarray | None:
        return None if self.weights is None else self.weights[rows]

    def counts_at(self, rows: np.ndarray) -> np.ndarray | None:
        """The weights as frequencies, whatever their scale: the lightest row counts once."""
        return None if self.weights is None else self.weights[rows] / self._weight_of_one_row

    @cached_property
    def _weight_of_one_row(self) -> float:
        weights = np.asarray(self.weights)[self.kept]
        return float(max(weights.min(), weights.mean() / MAX_MEAN_COUNT))


def read_sample(X: Table, y: object, sample_weight: object, groups: object, task: str) -> Sample:
    """The selectors' shared checks, with the result spread over all rows, which splitters count."""
    y = collected(y)  # It is read twice.
    check_indexes(y=y, sample_weight=sample_weight, groups=groups)
    study = prepare_study(X, y, sample_weight, None, None, task=task, min_rows=MIN_ROWS)
    if study.task == "survival":
        raise ValueError(
            "Pruning predicts classes or a quantity, and y is a survival outcome. Use GPUBoruta "
            "and its top(k) for a short list."
        )
    labels = as_vector(X, y, "y")  # This refuses several targets.
    if isinstance(y, np.ndarray) and y.ndim == 2:
        message = "A column-vector y was passed when a 1d array was expected. Pass y.ravel()."
        warnings.warn(message, DataConversionWarning, stacklevel=3)
    kept = np.arange(len(labels)) if study.rows is None else study.rows
    if study.task == "regression":
        classes, numbers = None, np.zeros(len(labels))
        numbers[kept] = study.outcomes[0].values
        labels = labels if labels.dtype.kind in "iuf" else numbers
    else:
        numbers = np.zeros(len(labels), int)
        numbers[kept], classes = pd.factorize(study.y, sort=True)
    weights = None
    if study.weights is not None and (study.weights != 1).any():
        weights = np.zeros(len(labels))
        weights[kept] = study.weights
    groups = None if groups is None else as_vector(X, groups, "groups")
    return Sample(labels, numbers, classes, weights, groups, kept)
