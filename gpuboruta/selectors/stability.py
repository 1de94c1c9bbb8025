"""How much a selection depends on the rows that happened to be sampled."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from gpuboruta.backend.progress import progress_bar
from gpuboruta.data.containers import Table, as_table, collected, column_names
from gpuboruta.data.outcomes import Outcome, as_vector, as_weights, check_indexes
from gpuboruta.data.slices import take_rows
from gpuboruta.data.sources import ColumnSource
from gpuboruta.data.study import prepare_study
from gpuboruta.null.dependence import dependent_units
from gpuboruta.selectors.base import draw_seed, is_between, is_count, require
from gpuboruta.selectors.boruta import GPUBoruta
from gpuboruta.selectors.notices import without_notices


def selection_stability(
    selector: Any,
    X: Any,
    y: Any,
    *,
    n_subsamples: int = 20,
    fraction: float = 0.8,
    groups: Any = None,
    covariates: Any = None,
    sample_weight: Any = None,
    random_state: Any = None,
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
    require("n_subsamples", n_subsamples, is_count(n_subsamples), "a whole number of 1 or more")
    require("fraction", fraction, is_between(fraction, 0, 1), "in (0, 1]")
    for name, value in (("covariates", covariates), ("sample_weight", sample_weight)):
        if value is not None and not has_fit_parameter(selector, name):
            raise ValueError(
                f"{type(selector).__name__} takes no {name}. Use GPUBoruta, or omit it."
            )
    # Or each subsample would run the queries again.
    X, y, groups, covariates, sample_weight = map(
        collected, (X, y, groups, covariates, sample_weight)
    )
    table, params = as_table(X), selector.get_params(deep=False)
    task = params.get("task", "auto")
    study = prepare_study(table, y, sample_weight, None, None, task=task)
    check_indexes(X=table, y=y, sample_weight=sample_weight, covariates=covariates, groups=groups)
    kept = np.arange(study.n_rows) if study.rows is None else study.rows
    weights = np.ones(table.shape[0]) if sample_weight is None else as_weights(table, sample_weight)
    units = None
    if groups is not None:
        units = pd.factorize(as_vector(table, groups, "groups")[kept])[0]
    elif params.get("dependence", "auto") == "auto":
        units = dependent_units(table, study)
    units = np.arange(len(kept)) if units is None else units
    outcome = study.outcomes[0]
    # A copy that can read whole numbers both ways should go on doing so.
    task = task if isinstance(selector, GPUBoruta) else study.task
    rng = np.random.default_rng(
        draw_seed(params.get("random_state") if random_state is None else random_state)
    )
    given = {"groups": groups, "covariates": covariates}
    extra = {k: v for k, v in given.items() if v is not None and has_fit_parameter(selector, k)}

    counts = np.zeros(table.shape[1])
    for _ in progress_bar(range(n_subsamples), "Stability", is_shown=bool(verbose), unit="fit"):
        copy, is_drawn = _fresh(selector, task, rng), _draw(units, outcome, fraction, rng)
        rows = kept[is_drawn]
        with without_notices():
            if has_fit_parameter(copy, "sample_weight"):  # A weight of 0 spares a copy of X.
                drawn = np.isin(np.arange(len(weights)), rows)
                copy.fit(X, y, sample_weight=weights * drawn, **extra)
            else:
                copy.fit(_some_rows(table, rows), study.y[is_drawn])
        counts += copy.get_support()
    names = column_names(table)
    names = [f"x{j}" for j in range(len(counts))] if names is None else names
    return pd.Series(counts / n_subsamples, pd.Index(names, name="feature"), name="frequency")


def _fresh(selector: Any, task: str, rng: np.random.Generator) -> Any:
    """A quiet copy. The task is read from all of y, so that no subsample takes it for another."""
    params = selector.get_params(deep=False)
    wanted: dict[str, Any] = {"random_state": int(rng.integers(2**31)), "verbose": 0}
    if params.get("estimator") is None:
        wanted["task"] = task
    return clone(selector).set_params(**{name: wanted[name] for name in wanted.keys() & params})


def _draw(
    units: np.ndarray, outcome: Outcome, fraction: float, rng: np.random.Generator
) -> np.ndarray:
    """A mask of the rows of some units. A unit of several classes counts under its rarest."""
    classes = outcome.values if outcome.task == "classification" else outcome.event
    strata = np.zeros(units.max() + 1, int)
    if classes is not None:
        rarity = np.argsort(np.argsort(-np.bincount(classes), kind="stable"))
        np.maximum.at(strata, units, rarity[classes.astype(int)])
    drawn = np.zeros(len(strata), bool)
    for stratum in np.unique(strata):
        members = np.flatnonzero(strata == stratum)
        drawn[rng.choice(members, max(1, round(fraction * len(members))), replace=False)] = True
    if fraction < 1 and drawn.all():  # Any selection would then look stable.
        raise ValueError(
            f"With so few rows or groups, fraction={fraction} leaves none of the {len(drawn)} out, "
            "so every subsample would be the same. Lower fraction."
        )
    return drawn[units]


def _some_rows(table: Table, rows: np.ndarray) -> Table:
    return _SomeRows(table, rows) if isinstance(table, ColumnSource) else take_rows(table, rows)


class _SomeRows(ColumnSource):
    def __init__(self, source: ColumnSource, rows: np.ndarray) -> None:
        self.source, self.rows = source, rows
        self.shape, self.names = (len(rows), source.shape[1]), source.names

    def read(self, columns: np.ndarray) -> Any:
        return take_rows(self.source.read(columns), self.rows)
