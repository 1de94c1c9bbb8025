"""How much a selection depends on the rows sampled (Meinshausen and Buehlmann, 2010)."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import has_fit_parameter

from gpuboruta.backend.estimators import SEED_LIMIT
from gpuboruta.backend.progress import progress_bar
from gpuboruta.data.containers import Table, as_table, collected, column_names
from gpuboruta.data.outcomes import Outcome, as_vector, as_weights, check_indexes
from gpuboruta.data.slices import take_rows
from gpuboruta.data.sources import ColumnSource
from gpuboruta.data.study import Study, prepare_study
from gpuboruta.null.dependence import dependent_units
from gpuboruta.selectors.base import draw_seed
from gpuboruta.selectors.boruta import GPUBoruta
from gpuboruta.selectors.notices import without_notices
from gpuboruta.selectors.parameters import (
    RandomState,
    is_between,
    require,
    require_count,
)


def selection_stability(
    selector: BaseEstimator,
    X: Any,
    y: Any,
    *,
    n_subsamples: int = 20,
    fraction: float = 0.8,
    groups: Any = None,
    covariates: Any = None,
    sample_weight: Any = None,
    random_state: RandomState = None,
    verbose: int = 0,
) -> pd.Series:
    """The share of subsamples in which each feature is selected, by name and in column order.

    Parameters
    ----------
    selector : any of our selectors
        Copies are fitted, each with a seed of its own; it is left as it is.
    X, y, groups, covariates, sample_weight
        As in the selector's `fit`. With `groups`, subsamples are made of whole groups. Without,
        copied rows stay together, and a series is drawn in blocks.
    n_subsamples : int, default=20
        The number of fits.
    fraction : float, default=0.8
        The share of the rows or groups in a subsample, drawn without replacement within each class
        (for survival, among the events and among the censored).
    random_state : int, RandomState or Generator, optional
        By default, the selector's.
    verbose : int or bool, default=0
        Show a progress bar.

    Returns
    -------
    Series
        A share from 0 to 1 for each feature.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from gpuboruta import GPUBoruta, selection_stability
    >>> X, y = make_friedman1(500, 20, random_state=0)  # Five columns matter.
    >>> shares = selection_stability(GPUBoruta(random_state=0), X, y, n_subsamples=4)
    >>> float(shares["x3"])
    1.0
    """
    holds = hasattr(selector, "get_support") and hasattr(selector, "get_params")
    require("selector", selector, holds, "a feature selector, such as GPUBoruta()")
    require_count("n_subsamples", n_subsamples)
    require("fraction", fraction, is_between(fraction, 0, 1), "in (0, 1]")
    for name, value in (("covariates", covariates), ("sample_weight", sample_weight)):
        if value is not None and not has_fit_parameter(selector, name):
            raise ValueError(
                f"{type(selector).__name__} takes no {name}. Use GPUBoruta, or omit it."
            )
    # Otherwise each subsample would run a lazy frame's query again.
    X, y, groups, covariates, sample_weight = map(
        collected, (X, y, groups, covariates, sample_weight)
    )
    table = as_table(X)
    params = selector.get_params(deep=False)
    task = params.get("task", "auto")
    study = prepare_study(table, y, sample_weight, None, None, task=task)
    check_indexes(X=table, y=y, sample_weight=sample_weight, covariates=covariates, groups=groups)
    kept = np.arange(study.n_rows) if study.rows is None else study.rows
    weights = np.ones(table.shape[0]) if sample_weight is None else as_weights(table, sample_weight)
    units = _sampling_units(table, study, kept, groups, params.get("dependence", "auto"))
    outcome = study.outcomes[0]
    # A copy that can read whole numbers both ways should go on doing so.
    task = task if isinstance(selector, GPUBoruta) else study.task
    if random_state is None:
        random_state = params.get("random_state")
    rng = np.random.default_rng(draw_seed(random_state))
    given = {"groups": groups, "covariates": covariates}
    fit_params = {
        name: value
        for name, value in given.items()
        if value is not None and has_fit_parameter(selector, name)
    }

    counts = np.zeros(table.shape[1])
    for _ in progress_bar(range(n_subsamples), "Stability", is_shown=bool(verbose), unit="fit"):
        copy = _seeded_copy(selector, task, rng)
        is_drawn = _draw_subsample(units, outcome, fraction, rng)
        rows = kept[is_drawn]
        with without_notices():
            if has_fit_parameter(copy, "sample_weight"):  # A weight of 0 spares a copy of X.
                drawn = np.isin(np.arange(len(weights)), rows)
                copy.fit(X, y, sample_weight=weights * drawn, **fit_params)
            else:
                copy.fit(_row_subset(table, rows), study.y[is_drawn])
        counts += copy.get_support()
    names = column_names(table)
    names = [f"x{j}" for j in range(len(counts))] if names is None else names
    return pd.Series(counts / n_subsamples, pd.Index(names, name="feature"), name="frequency")


def _sampling_units(
    table: Table, study: Study, kept: np.ndarray, groups: object, dependence: str
) -> np.ndarray:
    """For each kept row, the number of its group, its set of copies or its block of a series."""
    if groups is not None:
        return pd.factorize(as_vector(table, groups, "groups")[kept])[0]
    units = None if dependence == "none" else dependent_units(table, study, dependence)
    return np.arange(len(kept)) if units is None else units


def _seeded_copy(selector: BaseEstimator, task: str, rng: np.random.Generator) -> BaseEstimator:
    """A quiet copy. The task is read from all of y, so that no subsample takes it for another."""
    params = selector.get_params(deep=False)
    wanted: dict[str, object] = {"random_state": int(rng.integers(SEED_LIMIT)), "verbose": 0}
    if params.get("estimator") is None:
        wanted["task"] = task
    return clone(selector).set_params(**{name: wanted[name] for name in wanted.keys() & params})


def _draw_subsample(
    units: np.ndarray, outcome: Outcome, fraction: float, rng: np.random.Generator
) -> np.ndarray:
    """A mask of the rows of some units. A unit of several classes counts under its rarest."""
    classes = outcome.values if outcome.task == "classification" else outcome.event
    strata = np.zeros(units.max() + 1, int)
    if classes is not None:
        commonest_first = np.argsort(-np.bincount(classes), kind="stable")
        rarity = np.argsort(commonest_first)
        np.maximum.at(strata, units, rarity[classes.astype(int)])
    drawn = np.zeros(len(strata), bool)
    for stratum in np.unique(strata):
        members = np.flatnonzero(strata == stratum)
        n_drawn = max(1, round(fraction * len(members)))
        drawn[rng.choice(members, n_drawn, replace=False)] = True
    if fraction < 1 and drawn.all():  # Any selection would then look stable.
        raise ValueError(
            f"With so few rows or groups, fraction={fraction} leaves none of the {len(drawn)} out, "
            "so every subsample would be the same. Lower fraction."
        )
    return drawn[units]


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
