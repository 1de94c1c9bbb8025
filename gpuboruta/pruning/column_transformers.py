"""Fitting a ColumnTransformer that lists its columns to a table that has lost some of them."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from gpuboruta.data.containers import Table, column_names


def narrow_transformers(estimator: BaseEstimator, X: Table, columns: np.ndarray) -> None:
    """Make the lists of an unfitted estimator, written for X, refer to these columns of it."""
    parts = {"": estimator, **estimator.get_params()}
    for path, part in parts.items():
        if not isinstance(part, ColumnTransformer):
            continue
        if all(callable(listed) for _, _, listed in part.transformers):
            continue
        if not _reads_the_input(path, parts):
            raise ValueError(
                f"The ColumnTransformer {path!r} lists its columns, but it follows another step, "
                "so the list cannot follow the pruning. Make it the first step, or choose its "
                "columns with sklearn.compose.make_column_selector."
            )
        part.transformers = [
            (name, transformer, _narrowed(listed, X, columns))
            for name, transformer, listed in part.transformers
        ]
        if part.remainder == "drop" and all(listed == [] for _, _, listed in part.transformers):
            raise ValueError(
                f"The ColumnTransformer {path!r} lists none of a subset's columns, and drops the "
                "rest. Leave the columns that it does not list out of X, or cover them with "
                "remainder='passthrough' or sklearn.compose.make_column_selector."
            )


def _reads_the_input(path: str, parts: dict[str, object]) -> bool:
    """Whether no other transformer comes before the part at this path of `get_params`."""
    names = path.split("__")
    for depth, name in enumerate(names):
        owner = parts["__".join(names[:depth])]
        if isinstance(owner, ColumnTransformer):
            return False
        if isinstance(owner, Pipeline) and name != owner.steps[0][0]:
            return False
    return True


def _narrowed(listed: Any, X: Table, columns: np.ndarray) -> Any:
    """The positions among `columns` of those that were listed, in any of scikit-learn's ways."""
    if callable(listed):
        return listed
    positions = pd.Series(np.arange(X.shape[1]), index=column_names(X))
    keys = [listed.start, listed.stop] if isinstance(listed, slice) else np.ravel(listed).tolist()
    try:
        is_by_name = any(isinstance(key, str) for key in keys)
        wanted = positions.loc[listed] if is_by_name else positions.iloc[listed]
    except (KeyError, IndexError, TypeError) as error:
        raise ValueError(
            f"A ColumnTransformer lists {listed!r}, and X lacks some of those columns. If an "
            "earlier step drops columns, use sklearn.compose.make_column_selector."
        ) from error
    is_single_key = np.ndim(wanted) == 0
    wanted = np.atleast_1d(wanted)
    kept = wanted[np.isin(wanted, columns)]
    narrowed = np.searchsorted(columns, kept).tolist()
    # A single key hands the transformer a vector, as text vectorisers need.
    return narrowed[0] if narrowed and is_single_key else narrowed
