"""`--prune`: the confirmed features, cut to a small set that predicts as well."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from gpuboruta import best_iteration_selection
from gpuboruta.cli.arguments import CRITERIA
from gpuboruta.data.containers import Table, select_columns
from gpuboruta.data.sources import ColumnSource
from gpuboruta.pruning.scoring import mean_auc_scorer
from gpuboruta.report.run import Run
from gpuboruta.selectors.pruning import RecursiveEliminationCV


def prune(run: Run, criterion: str, **params: Any) -> RecursiveEliminationCV:
    """A pruner fitted on the confirmed columns. After them come the covariates, which all stay."""
    dataset, confirmed = run.dataset, np.flatnonzero(run.selector.support_)
    if run.selector.confirmed_[confirmed].sum() < 2:
        raise ValueError("Fewer than two features were selected.")
    X = select_columns(dataset.X, confirmed)
    if dataset.covariates is not None:
        X = _BesideCovariates(X, dataset.covariates)
    forced = np.flatnonzero(~run.selector.confirmed_[confirmed]).tolist()
    forced += range(len(confirmed), X.shape[1])
    function_name = CRITERIA[criterion]
    choose = getattr(best_iteration_selection, function_name) if function_name else "auto"
    classes = np.unique(np.asarray(dataset.y)[run.rows])
    pruner = RecursiveEliminationCV(
        best_iteration_selection_criteria=choose,
        scoring="r2" if run.selector.task_ == "regression" else mean_auc_scorer(classes),
        task=run.selector.task_,
        always_keep=forced or None,
        min_features_to_select=len(forced) + 1,
        **params,
    )
    return pruner.fit(X, dataset.y, dataset.sample_weight, groups=dataset.groups)


class _BesideCovariates(ColumnSource):
    """A source, so that sparse features are never dense all at once."""

    def __init__(self, features: Table, covariates: pd.DataFrame) -> None:
        self._features, self._covariates = features, covariates
        self.shape = (len(covariates), features.shape[1] + covariates.shape[1])

    def read(self, columns: np.ndarray) -> pd.DataFrame:
        n_features = self._features.shape[1]
        own = select_columns(self._features, columns[columns < n_features])
        own = pd.DataFrame(own.toarray() if sparse.issparse(own) else own)
        covariates = self._covariates.iloc[:, columns[columns >= n_features] - n_features]
        return pd.concat([own, covariates], axis=1, ignore_index=True)
