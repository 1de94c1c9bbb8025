"""Everything about the rows: the outcome, weights, covariates and groups, checked and prepared."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gpuboruta.data.containers import Table
from gpuboruta.data.covariates import adjust_target, read_covariates
from gpuboruta.data.outcomes import (
    as_labels,
    as_outcome,
    as_vector,
    as_weights,
    check_indexes,
    is_labelled,
)
from gpuboruta.data.targets import Target, build_target, discount_groups

FEWEST_ROWS = 10
FEWEST_GROUPS = 4


@dataclass(frozen=True)
class Study:
    """Host arrays. Rows with weight 0 are left out of all of them."""

    task: str
    y: np.ndarray  # as given
    weights: np.ndarray | None  # as given
    rows: np.ndarray | None  # the rows of X that are left in, if not all
    target: Target
    groups: np.ndarray | None  # numbered from 0
    basis: np.ndarray | None  # of the covariates
    strata: np.ndarray | None  # rows alike in their covariates

    @property
    def n_rows(self) -> int:
        return len(self.y)


def prepare_study(
    X: Table, y: Any, sample_weight: Any, covariates: Any, groups: Any, *, task: str, seed: int
) -> Study:
    if y is None:
        raise ValueError("This selector requires y to be passed, but the target y is None.")
    check_indexes(X=X, y=y, sample_weight=sample_weight, covariates=covariates, groups=groups)
    weights = None if sample_weight is None else as_weights(X, sample_weight)
    rows = None if weights is None or weights.all() else np.flatnonzero(weights)
    kept = slice(None) if rows is None else rows
    labels = as_labels(X, y, task)[kept]
    if len(labels) < FEWEST_ROWS:
        raise ValueError(
            f"Too few rows: got {len(labels)} sample(s), and at least {FEWEST_ROWS} are needed. "
            "If features are in the rows, transpose X."
        )
    weights = None if weights is None else weights[kept]
    outcome = as_outcome(labels, task, labelled=is_labelled(y))
    if groups is not None:
        groups = _number_groups(as_vector(X, groups, "groups")[kept])
    if covariates is None:
        target, basis, strata = build_target(outcome, weights), None, None
    else:
        values, rng = read_covariates(X, covariates), np.random.default_rng([seed, 0, 1])
        values = values._replace(numbers=values.numbers[:, kept])
        target, basis, strata = adjust_target(outcome, weights, values, groups, rng)
    if groups is not None:
        target = discount_groups(target, groups)
    return Study(outcome.task, labels, weights, rows, target, groups, basis, strata)


def _number_groups(labels: np.ndarray) -> np.ndarray | None:
    groups, names = pd.factorize(labels)
    if len(names) < FEWEST_GROUPS:
        raise ValueError(
            f"groups has {len(names)} group(s), and at least {FEWEST_GROUPS} are needed to shuffle "
            "them. Pass a few batches or sites as covariates instead."
        )
    return groups if len(names) < len(groups) else None
