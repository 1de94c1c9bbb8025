"""Which confirmed features carry much the same information."""

import numpy as np
import pandas as pd

from gpuboruta.backend.arrays import chunks
from gpuboruta.backend.device import CPU
from gpuboruta.data.containers import Table, select_columns
from gpuboruta.data.values import column_values

STRONG = 0.7  # Such features share half of their variance.
MAX_FEATURES = 10_000  # Their ranks take 200 MB, and all pairs of them some seconds.
MAX_ROWS = 5_000  # A correlation of 0.7 is then known to about 0.01.
BATCH_CELLS = 2**23  # read at a time: 64 MB as floats
BLOCK = 256  # features whose correlations come from one matrix product


def correlated_groups(X: Table, best_first: np.ndarray, rows: np.ndarray) -> pd.DataFrame:
    """Group the columns `best_first`, as PLINK clumps linked variants (Purcell et al., 2007).

    The best free column leads a group, and takes every free column whose rank correlation with it
    on `rows` is STRONG. The result is indexed by column, and leaves out those that stand alone.
    """
    columns = best_first[:MAX_FEATURES]
    leader, correlation = _clump(unit_ranks(X, columns, rows))
    grouped = np.bincount(leader, minlength=len(leader))[leader] > 1
    table = {
        "correlated_group": pd.array(pd.factorize(leader[grouped])[0] + 1, "Int64"),
        "correlation": correlation[grouped].round(3),
    }
    return pd.DataFrame(table, index=columns[grouped])


def unit_ranks(X: Table, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Columns x rows: ranks, scaled so that a dot product is Spearman's (1904) correlation."""
    if len(rows) > MAX_ROWS:
        rows = np.sort(np.random.default_rng(0).choice(rows, MAX_ROWS, replace=False))
    ranks = np.zeros((len(columns), len(rows)), np.float32)
    ascending = np.argsort(columns)
    for batch in chunks(len(columns), BATCH_CELLS // X.shape[0]):
        piece = select_columns(X, columns[ascending[batch]])
        numbers, is_category = column_values(piece, CPU)
        ranked = pd.DataFrame(numbers[:, rows].T).rank()
        centred = (ranked - ranked.mean()).fillna(0).to_numpy().T
        # Three or more unordered levels have no ranks to correlate.
        ordered = ~(is_category & (numbers > 1).any(axis=1))
        length = np.maximum(np.linalg.norm(centred, axis=1), 1e-9)
        ranks[ascending[batch]] = centred * (ordered / length)[:, None]
    return ranks


def _clump(ranks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each feature of `ranks` (features x samples), its leader and its correlation with it."""
    leader, correlation = np.full(len(ranks), -1), np.ones(len(ranks))
    while len(block := np.flatnonzero(leader < 0)[:BLOCK]):
        start = block[0]
        for candidate, products in zip(block, ranks[block] @ ranks[start:].T, strict=True):
            if leader[candidate] < 0:
                leader[candidate] = candidate
                joining = np.flatnonzero((np.abs(products) >= STRONG) & (leader[start:] < 0))
                leader[start + joining] = candidate
                correlation[start + joining] = products[joining]
    return leader, correlation
