"""Rows that are copies of others, as after up-sampling a class or a join gone wide."""

from collections.abc import Callable, Iterator
from itertools import chain

import numpy as np
import pandas as pd
from scipy.stats import poisson

from gpuboruta.backend.arrays import chunks
from gpuboruta.data.values import Values

FIRST_COLUMNS = 4  # A few measurements tell all rows apart, which ends the search at once.
MOST_COLUMNS = 2**12
BATCH_CELLS = 2**22
# Rows are copies if independent columns would give the whole table fewer such ties than this.
MOST_CHANCE_TIES = 0.01
# Copies agree on y. Rows that share only some cause of their columns conflict nearly as others do.
MOST_CONFLICTS = 0.1
FEWEST_CHANCE_CONFLICTS = 3  # With fewer to expect, agreeing on y shows nothing.


def find_originals(
    read: Callable[[np.ndarray], Values], n_columns: int, labels: np.ndarray
) -> np.ndarray | None:
    """For each row, the first row that it is a copy of, or itself. None if there is no copy.

    `read` gives the values of some columns, and `labels` number the rows by their y.
    """
    n_rows = len(labels)
    keys, tied = np.zeros(n_rows, np.uint64), np.arange(n_rows)
    for numbers in _batches(read, n_columns, n_rows):
        keys[tied] = _rehash(keys[tied], numbers[:, tied])
        tied = tied[pd.Index(keys[tied]).duplicated(keep=False)]
        if not len(tied):
            return None
    patterns = pd.factorize(keys)[0]
    _, firsts, counts = np.unique(patterns, return_index=True, return_counts=True)
    tied = np.flatnonzero(counts > 1)
    expected = n_rows * np.exp(_log_chances(_batches(read, n_columns, n_rows), firsts[tied]))
    is_unlikely = n_rows * poisson.sf(counts[tied] - 2, expected) < MOST_CHANCE_TIES
    n_differing = np.bincount(patterns, labels != labels[firsts[patterns]])[tied]

    # The chance that as many unrelated rows would all have the first one's y.
    agreement = (np.bincount(labels) / n_rows)[labels[firsts[tied]]] ** (counts[tied] - 1)
    by_chance = (1 - agreement)[is_unlikely].sum()
    n_conflicts = (n_differing > 0)[is_unlikely].sum()
    if by_chance < FEWEST_CHANCE_CONFLICTS or n_conflicts > MOST_CONFLICTS * by_chance:
        return None
    # Once some rows are plainly copies, so are the other ties, unless chance expects them.
    is_copied = np.zeros(len(counts), bool)
    is_copied[tied] = (expected < 1) & (n_differing == 0)
    return np.where(is_copied[patterns], firsts[patterns], np.arange(n_rows))


def _log_chances(batches: Iterator[np.ndarray], rows: np.ndarray) -> np.ndarray:
    """That a row drawn from independent columns equals each of these."""
    total = np.zeros(len(rows))
    for column in chain.from_iterable(batches):
        levels = pd.factorize(column, use_na_sentinel=False)[0]
        total += np.log(np.bincount(levels) / len(levels))[levels[rows]]
    return total


def _batches(
    read: Callable[[np.ndarray], Values], n_columns: int, n_rows: int
) -> Iterator[np.ndarray]:
    """The numbers of ever more columns at a time, without row counters and names."""
    columns = np.random.default_rng(0).permutation(n_columns)[:MOST_COLUMNS]
    start, stop = 0, FIRST_COLUMNS
    while start < len(columns):
        batch = np.sort(columns[start:stop])
        for part in chunks(len(batch), BATCH_CELLS // n_rows):
            numbers = read(batch[part]).numbers
            yield numbers[[not _is_identifier(column) for column in numbers]]
        start, stop = stop, stop * 4


def _is_identifier(column: np.ndarray) -> bool:
    """Whether it is whole numbers that never repeat, as a row counter is, or a name's levels."""
    if not np.isfinite(column).all() or np.ptp(column) < len(column) - 1:
        return False
    return bool((column == np.floor(column)).all()) and len(pd.unique(column)) == len(column)


def _rehash(keys: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """Each row's key, with these columns x rows mixed in."""
    hashes = pd.util.hash_array(numbers.ravel() + 0.0)  # Adding 0 makes -0 equal to 0.
    odd = np.random.default_rng(0).integers(2**63, size=1 + len(numbers), dtype=np.uint64) * 2 + 1
    return pd.util.hash_array(odd @ np.vstack([keys, hashes.reshape(numbers.shape)]))
