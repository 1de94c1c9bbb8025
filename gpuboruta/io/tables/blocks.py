"""A table's numbers, a few columns at a time."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from gpuboruta.io.tables.streams import Features

Counts: TypeAlias = np.ndarray | sparse.csc_matrix  # samples x genes
BLOCK_CELLS = 2**22  # 32 MB as floats, and few enough reads that their own cost is small


def number_blocks(X: Features) -> Iterator[Counts]:
    """The columns of numbers of a frame or a `FileColumns`, as float64 arrays or CSC matrices."""
    return (block for _, block in named_number_blocks(X))


def named_number_blocks(X: Features) -> Iterator[tuple[list[str], Counts]]:
    n_rows, n_columns = X.shape
    all_names = column_names(X)
    width = max(BLOCK_CELLS // n_rows, 1)
    for start in range(0, n_columns, width):
        if isinstance(X, pd.DataFrame):
            block = X.iloc[:, start : start + width]
        else:
            block = X.read(np.arange(start, min(start + width, n_columns)))
        names = all_names[start : start + width]
        if isinstance(block, pd.DataFrame):
            block = block.iloc[:, number_columns(block)]
            names, block = list(block.columns), block.to_numpy(float, na_value=np.nan)
        if sparse.issparse(block):
            yield names, sparse.csc_matrix(block, dtype=float)
        elif names:
            yield names, block.astype(float)


def probe(X: Features, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """These rows of the columns of numbers among these, by ascending positions, as one array."""
    if isinstance(X, pd.DataFrame):
        blocks = list(number_blocks(X.iloc[rows, columns]))
    else:
        blocks = [block[rows] for block in number_blocks(X.subset(columns=columns))]
    return np.hstack([np.empty((len(rows), 0)), *map(dense, blocks)])


def dense(block: Counts) -> np.ndarray:
    return block if isinstance(block, np.ndarray) else block.toarray()


def number_columns(frame: pd.DataFrame) -> np.ndarray:
    return np.flatnonzero([dtype.kind in "iuf" for dtype in frame.dtypes])


def stored(block: Counts) -> np.ndarray:
    """The values that a block holds, to read or to change in place."""
    return block if isinstance(block, np.ndarray) else block.data


def column_sums(block: Counts) -> np.ndarray:
    return np.asarray(block.sum(axis=0)).ravel()


def column_names(X: Features) -> list[str]:
    return list(X.columns if isinstance(X, pd.DataFrame) else X.features["feature"])
