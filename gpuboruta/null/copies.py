"""Rows that are copies of others, as after up-sampling a class or a join gone wide."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from gpuboruta.backend.arrays import chunks
from gpuboruta.data.values import Values

FIRST_COLUMNS = 4  # A few measurements tell all rows apart, which ends the search at once.
MOST_COLUMNS = 2**12
BATCH_CELLS = 2**22
# Rows are copies if independent columns would give the whole table fewer such ties than this.
MOST_CHANCE_TIES = 0.01
# Copies agree on y. Rows that share only some cause of their columns differ nearly as others do.
MOST_DISAGREEMENT = 0.1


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
    pattern = pd.factorize(keys)[0]
    firsts = np.unique(pattern, return_index=True)[1]
    originals = firsts[pattern]
    repeats = np.flatnonzero(originals != np.arange(n_rows))
    by_chance = 1 - ((np.bincount(labels) / n_rows) ** 2).sum()

    log_chance = np.zeros(len(repeats))
    for numbers in _batches(read, n_columns, n_rows):
        for column in numbers:
            levels = pd.factorize(column, use_na_sentinel=False)[0]
            log_chance += np.log(np.bincount(levels) / n_rows)[levels[repeats]]
    copies = repeats[log_chance + 2 * np.log(n_rows) < np.log(MOST_CHANCE_TIES)]
    if not len(copies):
        return None
    disagreement = np.mean(labels[copies] != labels[originals[copies]])
    if disagreement > MOST_DISAGREEMENT * by_chance:
        return None
    # Once some rows are plainly copies, so are the other ties, unless chance expects them.
    copies = repeats[log_chance + np.log(n_rows) < 0]
    found = np.arange(n_rows)
    found[copies] = originals[copies]
    return found


def _batches(
    read: Callable[[np.ndarray], Values], n_columns: int, n_rows: int
) -> Iterator[np.ndarray]:
    """The numbers of ever more columns at a time, without row counters and names."""
    columns = np.random.default_rng(0).permutation(n_columns)[:MOST_COLUMNS]
    start, stop = 0, FIRST_COLUMNS
    while start < len(columns):
        batch = np.sort(columns[start:stop])
        for part in chunks(len(batch), BATCH_CELLS // n_rows):
            numbers, is_category = read(batch[part])
            is_name = is_category & (numbers.max(axis=1) == n_rows - 1)
            with np.errstate(invalid="ignore"):
                is_counter = (np.diff(numbers, axis=1) == 1).all(axis=1)
            yield numbers[~(is_name | is_counter)]
        start, stop = stop, stop * 4


def _rehash(keys: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """Each row's key, with these columns x rows mixed in."""
    hashes = pd.util.hash_array(numbers.ravel() + 0.0)  # Adding 0 makes -0 equal to 0.
    odd = np.random.default_rng(0).integers(2**63, size=1 + len(numbers), dtype=np.uint64) * 2 + 1
    return pd.util.hash_array(odd @ np.vstack([keys, hashes.reshape(numbers.shape)]))
