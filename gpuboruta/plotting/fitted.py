"""What the plots read from a fitted selector, whose classes are in a higher layer."""

from typing import Protocol

import numpy as np
import pandas as pd


class FittedBoruta(Protocol):
    """A fitted `GPUBoruta`. The arrays have one entry a feature, unless a shape is given."""

    confirmed_: np.ndarray
    support_weak_: np.ndarray
    pvalues_: np.ndarray
    shadow_pvalues_: np.ndarray
    feature_importances_: np.ndarray
    scores_: np.ndarray
    importance_history_: np.ndarray  # rounds x features
    shadow_threshold_history_: np.ndarray  # one a round

    def summary(self) -> pd.DataFrame: ...

    def _feature_names(self) -> np.ndarray: ...


class FittedPruner(Protocol):
    """A fitted `RecursiveEliminationCV` or `ForwardSelectorCV`."""

    @property
    def cv_results_(self) -> dict: ...

    @property
    def n_features_(self) -> int: ...
