"""What all our selectors share: any table in, and the same kind of table out."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import compress
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from gpuboruta.backend.estimators import SEED_LIMIT
from gpuboruta.data.containers import (
    Table,
    as_table,
    collected,
    column_names,
    header_if_lazy,
    is_lazy_frame,
    select_columns,
)
from gpuboruta.selectors.parameters import RandomState, is_count, require


class TableInputMixin:
    """For an estimator that takes any table, and holds later ones to the columns of its fit."""

    _labels: list | None = None  # the columns' names, where they are not text

    @contextmanager
    def _fitting(self, X: Any) -> Iterator[Table]:
        """Yields X as a table. If the fit fails or is interrupted, an earlier fit stays whole."""
        before = vars(self).copy()
        try:
            yield self._check_table(X, reset=True)
        except BaseException:
            self.__dict__ = before
            raise

    def _check_table(self, X: Any, *, reset: bool) -> Table:
        """Record X's columns, or hold X to those recorded, without converting its cells."""
        table = as_table(X)
        names = column_names(table)
        header = np.empty((0, table.shape[1]))
        if names is not None:
            header = pd.DataFrame(header, columns=names)
        validate_data(self, header, reset=reset, skip_check_array=True)
        # scikit-learn compares names only where they are text.
        labels = None if names is None or hasattr(self, "feature_names_in_") else list(names)
        if reset:
            self._labels = labels
        elif labels and self._labels and labels != self._labels:
            raise ValueError(
                "X's columns are not those seen in fit, in the same order. Reorder them."
            )
        return table


class ColumnSelector(TableInputMixin, SelectorMixin, BaseEstimator):
    """A selector whose fitted mask is `support_`."""

    support_: np.ndarray

    def transform(self, X: Any) -> Any:
        """The selected columns of X, untouched and in the same kind of container.

        Returns
        -------
        array, frame or sparse matrix
            Of shape (rows, `n_features_`), with the columns in X's order.
        """
        check_is_fitted(self)
        if is_lazy_frame(X):  # Its query runs only when the caller collects it.
            self._check_table(header_if_lazy(X), reset=False)
            selected = X.drop(list(compress(X.collect_schema(), ~self.support_)))
            return selected if self._output_container() == "default" else collected(selected)
        return select_columns(self._check_table(X, reset=False), np.flatnonzero(self.support_))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The selected columns' names. The levels of a MultiIndex are joined by underscores.

        Returns
        -------
        array of str
            x0, x1 and so on, where the columns had no names of text.
        """
        if input_features is None and self._labels and isinstance(self._labels[0], tuple):
            input_features = ["_".join(filter(None, map(str, levels))) for levels in self._labels]
        return super().get_feature_names_out(input_features)

    def _output_container(self) -> str:
        """What `set_output` or the global setting asks for. scikit-learn has no public getter."""
        own = getattr(self, "_sklearn_output_config", {})
        return str(own.get("transform", get_config()["transform_output"]))

    def _feature_names(self) -> np.ndarray:
        if hasattr(self, "feature_names_in_"):
            return self.feature_names_in_
        if self._labels:
            return np.fromiter(self._labels, object)
        return np.array([f"x{k}" for k in range(self.n_features_in_)], dtype=object)

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "support_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class TableSelector(ColumnSelector):
    """A selector whose `fit` takes `groups`. Metadata routing brings them with no request."""

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}


def draw_seed(random_state: RandomState) -> int:
    """One integer from which all of a fit's randomness follows. Global state is left alone."""
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(SEED_LIMIT))
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(SEED_LIMIT - 1))
    rule = "None, an integer of 0 or more, or a generator"
    require("random_state", random_state, is_count(random_state, 0), rule)
    return int(random_state)
