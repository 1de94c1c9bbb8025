"""GreedyBorutaPy, a drop-in for the greedyboruta package."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from gpuboruta.backend.trees import USUAL_TREES
from gpuboruta.data.containers import collected, is_frame
from gpuboruta.data.outcomes import is_reordered
from gpuboruta.selectors.base import ColumnSelector
from gpuboruta.selectors.boruta import GPUBoruta
from gpuboruta.selectors.notices import without_notices
from gpuboruta.selectors.parameters import (
    RandomState,
    is_count,
)

DEFAULT_TREES = 1000  # as in greedyboruta


class GreedyBorutaPy(ColumnSelector):
    """Greedy Boruta as published, with greedyboruta 1.0's interface: one hit confirms.

    That rule confirms a few columns even in pure noise. `GPUBoruta` guards against them.

    Parameters
    ----------
    estimator : estimator with `feature_importances_`, or None
        Cloned and fitted on all real and shadow columns in each round. None uses GPUBoruta's
        screens and trees, which are far faster.
    n_estimators : int or "auto", default=1000
        The estimator's trees; "auto" is int(100 * sqrt(2 * columns) / max_depth), with 10 for no
        depth. With `estimator=None`, 1000 and "auto" are the usual effort, and 2000 is twice that.
    perc, alpha, bonferroni, n_jobs, random_state, verbose
        As in `GPUBoruta`.

    Attributes
    ----------
    support_, support_weak_ : bool arrays
        The confirmed features, and the tentative ones, of which there are none.
    ranking_ : int array
        1 for confirmed and 2 for rejected.
    n_features_ : int
        The number confirmed.
    max_iter : int
        The number of rounds.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from gpuboruta import GreedyBorutaPy
    >>> X, y = make_friedman1(500, 20, random_state=0)  # Five columns matter.
    >>> selector = GreedyBorutaPy(None, random_state=0).fit(X, y)
    >>> selector.support_[:5].tolist()
    [True, True, True, True, True]
    """

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        n_estimators: int | str = DEFAULT_TREES,
        perc: float = 100,
        alpha: float = 0.05,
        bonferroni: bool = True,
        n_jobs: int | None = 1,
        random_state: RandomState = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.perc = perc
        self.alpha = alpha
        self.bonferroni = bonferroni
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any) -> Self:
        """Confirm each feature of X that beats the shadows in any round.

        Returns
        -------
        GreedyBorutaPy
            This selector, fitted.
        """
        params = self.get_params(deep=False)
        if self.estimator is None and is_count(self.n_estimators):
            share = int(self.n_estimators) / DEFAULT_TREES
            params["n_estimators"] = max(1, round(share * USUAL_TREES))
        # greedyboruta pairs rows by position, whatever their pandas indexes say.
        if isinstance(y, pd.Series | pd.DataFrame) and _can_pair_by_position(X, y):
            y = y.to_numpy()
        X = collected(X)  # It is checked here, and again by GPUBoruta.
        with self._fitting(X), without_notices():
            fitted = GPUBoruta(fdr=None, dependence="none", **params).fit(X, y)
        self.support_ = fitted.support_
        self.support_weak_ = fitted.support_weak_
        self.ranking_ = np.where(self.support_, 1, 2)
        self.n_features_ = fitted.n_features_
        self.n_iter_ = fitted.n_iter_
        return self

    @property
    def max_iter(self) -> int:
        return self.n_iter_

    def transform(self, X: Any, return_df: bool = False) -> Any:
        """The confirmed columns: as a frame with `return_df`, else as an array.

        Returns
        -------
        array or DataFrame
            Of shape (rows, `n_features_`).
        """
        with warnings.catch_warnings():  # Its users fit on arrays and transform frames.
            warnings.filterwarnings("ignore", "X (has|does not have valid) feature names")
            selected = collected(super().transform(X))
        if is_frame(selected):
            return selected if return_df else np.asarray(selected)
        if return_df:
            return pd.DataFrame(selected, columns=self.get_feature_names_out())
        return selected

    def fit_transform(self, X: Any, y: Any, return_df: bool = False) -> Any:
        """`fit`, and then `transform` of the same X.

        Returns
        -------
        array or DataFrame
            Of shape (rows, `n_features_`).
        """
        return self.fit(X, y).transform(X, return_df)


def _can_pair_by_position(X: object, y: pd.Series | pd.DataFrame) -> bool:
    """False where X has y's labels in another order: pairing those by position would be wrong."""
    return not (isinstance(X, pd.DataFrame) and is_reordered(X.index, y.index))
