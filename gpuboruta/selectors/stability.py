"""How much a selection depends on the rows sampled (Meinshausen and Buehlmann, 2010)."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from gpuboruta.backend.progress import progress_bar
from gpuboruta.data.outcomes import Outcome
from gpuboruta.selectors.parameters import (
    RandomState,
    is_between,
    require,
    require_count,
)
from gpuboruta.selectors.refitting import Refitter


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
    require_count("n_subsamples", n_subsamples)
    require("fraction", fraction, is_between(fraction, 0, 1), "in (0, 1]")
    refitter = Refitter(selector, X, y, groups, covariates, sample_weight, random_state)
    outcome, counts = refitter.study.outcomes[0], np.zeros(refitter.table.shape[1])
    for _ in progress_bar(range(n_subsamples), "Stability", is_shown=bool(verbose), unit="fit"):
        copy = refitter.copy()
        is_drawn = _draw_subsample(refitter.units, outcome, fraction, refitter.rng)
        counts += refitter.fit(copy, refitter.kept[is_drawn]).get_support()
    return pd.Series(counts / n_subsamples, refitter.features, name="frequency")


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
