"""Fitting copies of a selector on some of the rows."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import has_fit_parameter

from gpuboruta.backend.estimators import SEED_LIMIT
from gpuboruta.data.containers import Table, as_table, collected, column_names
from gpuboruta.data.outcomes import as_vector, as_weights, check_indexes
from gpuboruta.data.slices import take_rows
from gpuboruta.data.sources import ColumnSource
from gpuboruta.data.study import prepare_study
from gpuboruta.null.dependence import dependent_units
from gpuboruta.selectors.base import draw_seed
from gpuboruta.selectors.boruta import GPUBoruta
from gpuboruta.selectors.notices import without_notices
from gpuboruta.selectors.parameters import RandomState, require


class Refitter:
    """A selector with the arguments of its `fit`, which are checked once."""

    def __init__(
        self,
        selector: BaseEstimator,
        X: Any,
        y: Any,
        groups: Any,
        covariates: Any,
        sample_weight: Any,
        random_state: RandomState,
    ) -> None:
        holds = hasattr(selector, "get_support") and hasattr(selector, "get_params")
        require("selector", selector, holds, "a feature selector, such as GPUBoruta()")
        for name, value in (("covariates", covariates), ("sample_weight", sample_weight)):
            if value is not None and not has_fit_parameter(selector, name):
                raise ValueError(
                    f"{type(selector).__name__} takes no {name}. Use GPUBoruta, or omit it."
                )
        # Otherwise each fit would run a lazy frame's query again.
        X, y, groups, covariates, weights = map(
            collected, (X, y, groups, covariates, sample_weight)
        )
        self.selector, self.params = selector, selector.get_params(deep=False)
        self.table, self._X, self._y, self._groups = as_table(X), X, y, groups
        task = self.params.get("task", "auto")
        self.study = prepare_study(self.table, y, weights, covariates, None, task=task)
        check_indexes(X=self.table, y=y, sample_weight=weights, groups=groups)
        n_rows = self.table.shape[0]
        self.kept = np.arange(n_rows) if self.study.rows is None else self.study.rows
        self.weights = np.ones(n_rows) if weights is None else as_weights(self.table, weights)
        # The task is read from all of y, so that no subset takes it for another. But a copy that
        # can read whole numbers both ways should go on doing so.
        self._task = task if isinstance(selector, GPUBoruta) else self.study.task
        seed = self.params.get("random_state") if random_state is None else random_state
        self.rng = np.random.default_rng(draw_seed(seed))
        self._fit_params = {
            name: value
            for name, value in {"groups": groups, "covariates": covariates}.items()
            if value is not None and has_fit_parameter(selector, name)
        }

    @cached_property
    def units(self) -> np.ndarray:
        """For each kept row, a number for its group, its set of copies or its block of time."""
        if self._groups is not None:
            return pd.factorize(as_vector(self.table, self._groups, "groups")[self.kept])[0]
        dependence = self.params.get("dependence", "auto")
        units = (
            None if dependence == "none" else dependent_units(self.table, self.study, dependence)
        )
        return np.arange(len(self.kept)) if units is None else units

    @property
    def features(self) -> pd.Index:
        names = column_names(self.table)
        names = [f"x{j}" for j in range(self.table.shape[1])] if names is None else names
        return pd.Index(names, name="feature")

    def copy(self) -> BaseEstimator:
        """Quiet and unfitted, with the next seed."""
        wanted: dict[str, object] = {"random_state": int(self.rng.integers(SEED_LIMIT))}
        wanted["verbose"] = 0
        if self.params.get("estimator") is None:
            wanted["task"] = self._task
        changes = {name: wanted[name] for name in wanted.keys() & self.params}
        return clone(self.selector).set_params(**changes)

    def fit(self, copy: BaseEstimator, rows: np.ndarray) -> BaseEstimator:
        """On these ascending rows of X, which are among the kept."""
        with without_notices():
            if not has_fit_parameter(copy, "sample_weight"):
                y = self.study.y[np.searchsorted(self.kept, rows)]
                copy.fit(_row_subset(self.table, rows), y)
            else:  # A weight of 0 spares a copy of X.
                weights = np.zeros(len(self.weights))
                weights[rows] = self.weights[rows]
                copy.fit(self._X, self._y, sample_weight=weights, **self._fit_params)
        return copy


def _row_subset(table: Table, rows: np.ndarray) -> Table:
    return _RowSubset(table, rows) if isinstance(table, ColumnSource) else take_rows(table, rows)


class _RowSubset(ColumnSource):
    """Some rows of a source, which still streams."""

    def __init__(self, source: ColumnSource, rows: np.ndarray) -> None:
        self.source = source
        self.rows = rows
        self.shape = (len(rows), source.shape[1])
        self.names = source.names

    def read(self, columns: np.ndarray) -> Table:
        return take_rows(self.source.read(columns), self.rows)
