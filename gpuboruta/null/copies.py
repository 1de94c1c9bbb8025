"""Rows that are copies of others, as after up-sampling a class or a join gone wide."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import poisson

from gpuboruta.backend.arrays import chunks
from gpuboruta.backend.device import CPU
from gpuboruta.data.coded_table import CodedTable

FIRST_COLUMNS = 4  # A few measurements tell all rows apart, which ends the search at once.
MAX_COLUMNS = 2**12  # Rows that agree in so many random columns all but agree in the rest.
BATCH_CELLS = 2**22  # 32 MB of doubles
# Rows are copies if independent columns would give the whole table fewer such ties than this.
MAX_CHANCE_TIES = 0.01
# Copies agree on y. Rows that share only some cause of their columns conflict nearly as others do.
MAX_CONFLICTS = 0.1
MIN_CHANCE_CONFLICTS = 3  # With fewer to expect, agreeing on y shows nothing.


class _Column(NamedTuple):
    """The values in some rows. All other rows hold 0."""

    rows: np.ndarray | slice
    values: np.ndarray


def find_originals(table: CodedTable, labels: np.ndarray) -> np.ndarray | None:
    """For each row, the first row that it is a copy of, or itself. None if there is no copy.

    `labels` number the rows by their y.
    """
    n_rows = len(labels)
    patterns = _row_patterns(table)
    if patterns is None:
        return None
    _, firsts, counts = np.unique(patterns, return_index=True, return_counts=True)
    tied = np.flatnonzero(counts > 1)
    expected = n_rows * np.exp(_log_probabilities(table)[firsts[tied]])
    is_unlikely = n_rows * poisson.sf(counts[tied] - 2, expected) < MAX_CHANCE_TIES
    n_differing = np.bincount(patterns, labels != labels[firsts[patterns]])[tied]

    # The chance that as many unrelated rows would all have the first one's y.
    agreement = (np.bincount(labels) / n_rows)[labels[firsts[tied]]] ** (counts[tied] - 1)
    by_chance = (1 - agreement)[is_unlikely].sum()
    n_conflicts = (n_differing > 0)[is_unlikely].sum()
    if by_chance < MIN_CHANCE_CONFLICTS or n_conflicts > MAX_CONFLICTS * by_chance:
        return None
    # Once some rows are plainly copies, so are the other ties, unless chance expects them.
    is_copied = np.zeros(len(counts), bool)
    is_copied[tied] = (expected < 1) & (n_differing == 0)
    return np.where(is_copied[patterns], firsts[patterns], np.arange(n_rows))


def _row_patterns(table: CodedTable) -> np.ndarray | None:
    """A number for each row, which equal rows share. None if all rows differ."""
    rng = np.random.default_rng(0)
    keys, tied = np.zeros(table.n_rows, np.uint64), np.arange(table.n_rows)
    for batch in _batches(table):
        for rows, values in batch:
            # The hash of 0 is 0, so rows that are not listed need no visit. -0 + 0 is 0.
            odd = rng.integers(2**63, dtype=np.uint64) * np.uint64(2) + np.uint64(1)
            keys[rows] += pd.util.hash_array(values + 0.0) * odd
        tied = tied[pd.Index(keys[tied]).duplicated(keep=False)]
        if not len(tied):
            return None
    return pd.factorize(keys)[0]


def _log_probabilities(table: CodedTable) -> np.ndarray:
    """For each row, that of drawing its values from independent columns."""
    total, of_zeros = np.zeros(table.n_rows), 0.0
    for rows, values in chain.from_iterable(_batches(table)):
        levels = pd.factorize(values, use_na_sentinel=False)[0]
        of_zero = np.log(max(table.n_rows - len(values), 1) / table.n_rows)
        total[rows] += np.log(np.bincount(levels) / table.n_rows)[levels] - of_zero
        of_zeros += of_zero
    return total + of_zeros


def _batches(table: CodedTable) -> Iterator[Iterator[_Column]]:
    """Ever more columns at a time, in a fixed random order, without row counters and names."""
    columns = np.random.default_rng(0).permutation(table.n_columns)[:MAX_COLUMNS]
    start, stop = 0, FIRST_COLUMNS
    while start < len(columns):
        batch = _read(table, np.sort(columns[start:stop]))
        yield (column for column in batch if not _is_identifier(column.values, table.n_rows))
        start, stop = stop, stop * 4


def _read(table: CodedTable, columns: np.ndarray) -> Iterator[_Column]:
    if (matrix := table.nonzeros(columns)) is not None:
        for start, stop in zip(matrix.indptr[:-1], matrix.indptr[1:], strict=True):
            yield _Column(matrix.indices[start:stop], matrix.data[start:stop])
        return
    for part in chunks(len(columns), BATCH_CELLS // table.n_rows):
        for values in table.values(columns[part], CPU).numbers:
            yield _Column(slice(None), values)


def _is_identifier(values: np.ndarray, n_rows: int) -> bool:
    """Whether it is whole numbers that never repeat, as a row counter is, or a name's levels."""
    is_full = len(values) >= n_rows - 1  # A sparse counter does not list its 0.
    if not is_full or not np.isfinite(values).all() or np.ptp(values) < len(values) - 1:
        return False
    return bool((values == np.floor(values)).all()) and len(pd.unique(values)) == len(values)
