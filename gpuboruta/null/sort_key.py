"""The columns by which a table's rows were sorted, if any: one, or several in turn."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from gpuboruta.backend.arrays import chunks
from gpuboruta.backend.device import CPU
from gpuboruta.data.binning import bin_columns
from gpuboruta.data.coded_table import CodedTable

# A wider table is sampled, so that the search costs less than a screen.
MAX_SCANNED_COLUMNS = 2**11
MAX_KEYS = 4  # Each costs a pass, and people seldom sort by more.
MAX_LEVELS = 32  # A category with more is likelier the subjects of a panel than a way of sorting.
MAX_STRATA = 64  # Each is a term, and the last key's curve adds as many again.
N_KNOTS = 24  # They follow a curve of the key more finely than its 16 codes do.


def sort_key_terms(table: CodedTable) -> Iterator[np.ndarray]:
    """Terms x rows that span the functions of the first key, then of the first two, and so on.

    A *stratum* is a run of rows that agree in the keys so far.
    """
    strata = np.zeros(table.n_rows, int)
    for _ in range(MAX_KEYS):
        key = _finest_key(table, strata)
        if key is None:
            return
        finer = np.r_[0, np.cumsum(_changes(key) | (np.diff(strata) > 0))]
        if len(pd.unique(key)) > MAX_LEVELS or finer[-1] >= MAX_STRATA:
            steps = _indicators(bin_columns(key[None]).codes[0])
            yield np.vstack([steps, *_broken_lines(strata)])
            return
        strata = finer
        yield _indicators(strata)


def _finest_key(table: CodedTable, strata: np.ndarray) -> np.ndarray | None:
    """Of the columns that are sorted within each stratum, the one with the most runs."""
    is_within = np.diff(strata) == 0
    n_strata = int(strata[-1]) + 1
    key, max_runs = None, n_strata
    scanned = table.spread_columns(MAX_SCANNED_COLUMNS)
    for part in chunks(len(scanned), table.width):
        numbers, is_category = table.values(scanned[part], CPU)
        with np.errstate(invalid="ignore"):
            steps = np.diff(numbers, axis=1)
        rises, falls = (steps > 0) & is_within, (steps < 0) & is_within
        is_monotone = ~(rises.any(axis=1) & falls.any(axis=1))
        for k in np.flatnonzero(is_monotone | is_category):
            n_runs = n_strata + int((_changes(numbers[k]) & is_within).sum())
            is_possible = is_monotone[k] or n_runs <= MAX_LEVELS * n_strata
            if is_possible and n_runs > max_runs and _is_key(numbers[k], steps[k], n_runs, strata):
                key, max_runs = numbers[k].copy(), n_runs
    return key


def _is_key(column: np.ndarray, steps: np.ndarray, n_runs: int, strata: np.ndarray) -> bool:
    """Whether each value has one run in a stratum, and it is no counter or date in even steps."""
    if n_runs > len(column) / 2 and np.mean(steps == np.nanmedian(steps)) > 0.5:
        return False
    levels = pd.factorize(column, use_na_sentinel=False)[0]
    return len(pd.unique(strata * len(column) + levels)) == n_runs


def _changes(column: np.ndarray) -> np.ndarray:
    """Whether each row differs from the next. Blanks equal each other."""
    is_blank = np.isnan(column)
    return (column[1:] != column[:-1]) & ~(is_blank[1:] & is_blank[:-1])


def _indicators(labels: np.ndarray) -> np.ndarray:
    return (np.unique(labels)[:, None] == labels).astype(np.float32)


def _broken_lines(strata: np.ndarray) -> Iterator[np.ndarray]:
    """For each stratum, knots x rows: a linear spline along its rows, and 0 outside them."""
    sizes = np.bincount(strata)
    n_knots = int(np.clip(MAX_STRATA // len(sizes), 2, N_KNOTS))
    for stratum, size in enumerate(sizes):
        place = np.linspace(0, n_knots - 1, size)
        hats = np.zeros((n_knots, len(strata)), np.float32)
        hats[:, strata == stratum] = np.maximum(1 - np.abs(place - np.arange(n_knots)[:, None]), 0)
        yield hats
