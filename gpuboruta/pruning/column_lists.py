"""Parameters of an estimator, or of its `fit`, that list columns of X and so follow the pruning."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gpuboruta.data.containers import Table, column_names

# As LightGBM, scikit-learn's histogram boosting and CatBoost call them.
CATEGORY_LISTS = ("categorical_feature", "categorical_features", "cat_features")
NAME_LIST = "feature_name"  # LightGBM's, with an entry for each column


def narrowed_lists(params: Mapping[str, Any], X: Table, columns: np.ndarray) -> dict[str, list]:
    """Those of the `params` that list columns of X, rewritten for a table of just `columns`."""
    narrowed = {}
    for path, value in params.items():
        step, _, name = path.rpartition("__")
        if name not in (*CATEGORY_LISTS, NAME_LIST) or np.ndim(value) != 1:
            continue
        listed = np.asarray(value).tolist()
        is_by_name = all(isinstance(key, str) for key in listed)
        if is_by_name and name != NAME_LIST:
            narrowed[path] = _without_dropped(listed, params.get(NAME_LIST), X, columns)
        elif step:  # Positions inside a pipeline are those of the step before it, not X's.
            continue
        elif name == NAME_LIST or all(isinstance(key, bool) for key in listed):
            narrowed[path] = [listed[column] for column in columns]
        else:
            narrowed[path] = np.flatnonzero(np.isin(columns, listed)).tolist()
    return narrowed


def _without_dropped(
    listed: list[str], given_names: Sequence[str] | None, X: Table, columns: np.ndarray
) -> list:
    """A name that X never had stays, for the estimator to judge."""
    names = given_names
    if names is None or isinstance(names, str):  # LightGBM's default is "auto".
        names = column_names(X)
    if names is None:
        return listed
    dropped = set(np.delete(np.array(names, object), columns))
    return [name for name in listed if name not in dropped]
