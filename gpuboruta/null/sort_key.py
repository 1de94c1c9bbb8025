"""The column by which a table's rows were sorted, if any."""

import numpy as np
import pandas as pd

from gpuboruta.backend.arrays import chunks
from gpuboruta.backend.device import CPU
from gpuboruta.data.binning import bin_columns
from gpuboruta.data.coded_table import CodedTable

# A wider table is sampled, so that the search costs less than a screen.
MOST_SCANNED_COLUMNS = 2**11
MOST_LEVELS = 32  # A category with more is likelier the subjects of a panel than a way of sorting.
N_KNOTS = 24  # They follow a curve of the key more finely than its 16 codes do.


def sort_key_terms(table: CodedTable) -> np.ndarray | None:
    """Terms x rows that span the functions of the finest column that the rows are sorted by."""
    scanned, key, n_values = table.spread_columns(MOST_SCANNED_COLUMNS), None, 1
    for part in chunks(len(scanned), table.width):
        numbers, is_category = table.values(scanned[part], CPU)
        with np.errstate(invalid="ignore"):
            steps = np.diff(numbers, axis=1)
        n_runs = 1 + (np.abs(steps) > 0).sum(axis=1)
        is_monotone = ~((steps > 0).any(axis=1) & (steps < 0).any(axis=1))
        for k in np.flatnonzero(is_monotone | (is_category & (n_runs <= MOST_LEVELS))):
            if n_runs[k] > n_values and _is_key(numbers[k], steps[k], n_runs[k]):
                key, n_values = numbers[k].copy(), n_runs[k]
    if key is None:
        return None
    levels = key if n_values <= MOST_LEVELS else bin_columns(key[None]).codes[0]
    levels = pd.factorize(levels, use_na_sentinel=False)[0]
    terms = [np.arange(levels.max())[:, None] == levels]
    if n_values > MOST_LEVELS:  # Broken lines along the rows, and the codes' steps.
        place = np.linspace(0, N_KNOTS - 1, len(key), dtype=np.float32)
        terms.append(np.maximum(1 - np.abs(place - np.arange(N_KNOTS)[:, None]), 0))
    return np.vstack(terms, dtype=np.float32)


def _is_key(column: np.ndarray, steps: np.ndarray, n_runs: int) -> bool:
    """Whether each value has one run, and the column is no counter or clock of even steps."""
    is_even = n_runs > len(column) / 2 and np.mean(steps == np.nanmedian(steps)) > 0.5
    return len(pd.unique(column[~np.isnan(column)])) == n_runs and not is_even
