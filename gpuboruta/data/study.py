"""Everything that the caller says about the rows: y, weights, covariates and groups, checked."""

from dataclasses import dataclass, replace
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse

from gpuboruta.backend.arrays import to_host
from gpuboruta.backend.device import CPU
from gpuboruta.data.containers import Table, as_table, collected, is_dask, is_frame
from gpuboruta.data.outcomes import (
    Outcome,
    as_labels,
    as_outcome,
    as_vector,
    as_weights,
    check_aligned,
    check_indexes,
    is_labelled,
    split_targets,
)
from gpuboruta.data.values import Values, column_values

MIN_ROWS = 10  # With fewer, no column can stand clear of its shadows.
MIN_GROUPS = 4  # Fewer have too few patterns of signs for a null distribution.


@dataclass(frozen=True)
class Study:
    """Host arrays. Rows with weight 0 are left out of all of them."""

    y: np.ndarray  # as given; rows x targets if there are several
    outcomes: list[Outcome]  # one for each target
    weights: np.ndarray | None = None  # as given
    rows: np.ndarray | None = None  # the rows of X that are left in, if not all
    groups: np.ndarray | None = None  # numbered from 0
    covariates: Values | None = None

    @property
    def n_rows(self) -> int:
        return len(self.y)

    @property
    def task(self) -> str:
        """Several targets are a regression unless all are classes."""
        tasks = {outcome.task for outcome in self.outcomes}
        return tasks.pop() if len(tasks) == 1 else "regression"

    @property
    def unequal_weights(self) -> np.ndarray | None:
        return self.weights if self.weights is not None and np.ptp(self.weights) else None

    def without_copies(self, originals: np.ndarray) -> Self:
        """The rows that are their own `originals`. Unequal weights pass to them from the copies."""
        kept = np.unique(originals)
        weights, covariates = self.unequal_weights, self.covariates
        return replace(
            self,
            y=self.y[kept],
            outcomes=[_outcome_at(outcome, kept) for outcome in self.outcomes],
            weights=None if weights is None else np.bincount(originals, weights)[kept],
            rows=kept if self.rows is None else self.rows[kept],
            groups=None if self.groups is None else _number_groups(self.groups[kept]),
            covariates=covariates and covariates._replace(numbers=covariates.numbers[:, kept]),
        )


def prepare_study(
    X: Table,
    y: Any,
    sample_weight: Any,
    covariates: Any,
    groups: Any,
    *,
    task: str,
    min_rows: int = MIN_ROWS,
) -> Study:
    if y is None:
        raise ValueError("This selector requires y to be passed, but the target y is None.")
    y, covariates = collected(y), collected(covariates)
    check_indexes(X=X, y=y, sample_weight=sample_weight, covariates=covariates, groups=groups)
    weights = None if sample_weight is None else as_weights(X, sample_weight)
    rows = None if weights is None or weights.all() else np.flatnonzero(weights)
    kept = slice(None) if rows is None else rows
    targets = split_targets(y, task)
    labels = [as_labels(X, target, task)[kept] for target in targets]
    if len(labels[0]) < min_rows:
        raise ValueError(
            f"Too few rows: got {len(labels[0])} sample(s), and at least {min_rows} are needed. "
            "For so few, use a method that shares variances between features, such as limma."
        )
    # A label that no row has, as in a fold of multi-label data, bears on no column.
    varying = [k for k, vector in enumerate(labels) if (vector != vector[0]).any()] or [0]
    outcomes = [as_outcome(labels[k], task, labelled=is_labelled(targets[k])) for k in varying]
    if groups is not None:
        groups = _number_groups(as_vector(X, groups, "groups")[kept])
    if covariates is not None:
        covariates = _read_covariates(X, covariates)
        covariates = covariates._replace(numbers=covariates.numbers[:, kept])
    given = labels[0] if len(labels) == 1 else np.column_stack(labels)
    weights = None if weights is None else weights[kept]
    return Study(given, outcomes, weights, rows, groups, covariates)


def _outcome_at(outcome: Outcome, rows: np.ndarray) -> Outcome:
    event = None if outcome.event is None else outcome.event[rows]
    alternative = outcome.alternative and _outcome_at(outcome.alternative, rows)
    return Outcome(outcome.task, outcome.values[rows], event, alternative)


def _number_groups(labels: np.ndarray) -> np.ndarray | None:
    groups, names = pd.factorize(labels)
    if len(names) < MIN_GROUPS:
        raise ValueError(
            f"groups has {len(names)} group(s), and at least {MIN_GROUPS} are needed to shuffle "
            "them. Pass a few batches or sites as covariates instead."
        )
    return groups if len(names) < len(groups) else None


def _read_covariates(X: Table, covariates: Any) -> Values:
    if isinstance(covariates, str | list) and len(covariates) != X.shape[0]:
        raise ValueError(
            f"covariates must hold values for each of X's {X.shape[0]} rows, not column names. "
            "Pass the columns themselves, such as frame[['age', 'batch']]."
        )
    check_aligned(X, covariates, "covariates")
    if 0 in getattr(covariates, "shape", ()):
        raise ValueError("covariates has no columns. Pass None for no adjustment.")
    if sparse.issparse(covariates):
        covariates = covariates.toarray()
    if nw.dependencies.is_into_series(covariates):
        covariates = nw.from_native(covariates, series_only=True).to_frame().to_native()
    elif not is_frame(covariates):
        covariates = to_host(covariates.compute() if is_dask(covariates) else covariates)
        covariates = pd.DataFrame(covariates if np.ndim(covariates) < 2 else as_table(covariates))
    return column_values(as_table(covariates), CPU)
