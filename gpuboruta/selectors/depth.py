"""The warning that a selection may be of sequencing depth, which `fit` does not correct."""

import warnings

import numpy as np
import pandas as pd

from gpuboruta.backend.arrays import chunks
from gpuboruta.backend.device import CPU
from gpuboruta.data import depth
from gpuboruta.data.containers import Table, is_dask
from gpuboruta.data.slices import load_columns, take_rows
from gpuboruta.data.sources import ColumnSource, declares
from gpuboruta.data.study import Study
from gpuboruta.data.values import column_values
from gpuboruta.selectors.notices import DependenceWarning

# Depth gets many confirmed, so a smaller selection needs no look at X.
MIN_CONFIRMED, MIN_SHARE = 10, 0.05
BLOCK_CELLS = 2**24  # that are read from disk at once


def warn_of_depth(X: Table, study: Study, n_confirmed: int) -> None:
    if n_confirmed < max(MIN_CONFIRMED, MIN_SHARE * X.shape[1]) or X.shape[1] < depth.MIN_COLUMNS:
        return
    sampled = depth.probed(study.n_rows, depth.PROBED_ROWS)
    rows = sampled if study.rows is None else study.rows[sampled]
    counts = None if declares(X, "holds_genotypes") else depth.possible_counts(_probe(X, rows))
    if counts is None:
        return
    outcome = [_series(o.values[sampled], o.task == "classification") for o in study.outcomes]
    numbers, is_category = study.covariates or ((), ())
    covariates = [_series(v[sampled], c) for v, c in zip(numbers, is_category, strict=True)]
    if depth.depth_follows_outcome(counts, outcome, covariates):
        warnings.warn(
            "Most columns rise and fall together, and their total follows y. If they count reads, "
            "raw or normalised, sequencing depth alone may have got them confirmed. Read them with "
            "gpuboruta.io.load_dataset, or pass the rows' totals and counts of non-zeros as "
            "covariates.",
            DependenceWarning,
            stacklevel=3,
        )


def _series(values: np.ndarray, is_category: bool) -> pd.Series:
    return pd.Series(values, dtype="category" if is_category else None)


def _probe(X: Table, rows: np.ndarray) -> np.ndarray:
    """These rows of some columns of numbers, on the host."""
    n_rows, n_columns = X.shape
    columns = depth.probed(n_columns, depth.PROBED_COLUMNS)
    is_in_memory = not (isinstance(X, ColumnSource) or is_dask(X))
    if is_in_memory and n_rows > n_columns:
        pieces = [load_columns(take_rows(X, rows), columns)]
    else:
        parts = chunks(len(columns), BLOCK_CELLS // n_rows)
        pieces = [take_rows(load_columns(X, columns[part]), rows) for part in parts]
    values = (column_values(piece, CPU, strays_are_blank=True) for piece in pieces)
    return np.vstack([numbers[~is_category] for numbers, is_category in values]).T.astype(float)
