"""Binomial thinning: keeping a share of each sample's reads, as a shallower run would have.

A thinned Poisson or negative binomial count is again one, with a lower mean (Gerard, 2020).
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np
import pandas as pd
from scipy import sparse

from gpuboruta.data.notes import Notes
from gpuboruta.io.tables.blocks import BLOCK_CELLS, number_columns
from gpuboruta.io.tables.by_columns import Matrix
from gpuboruta.io.tables.streams import Block, Features, FileColumns, as_frame


def thinned(X: Features, shares: np.ndarray, spared: Collection[str] = ()) -> Features:
    """A frame in memory, or a source that thins as it reads.

    `shares` has one entry a sample, and one above 1 scales counts up. The columns that are named
    in `spared` keep their values.
    """
    if isinstance(X, pd.DataFrame):
        return _thin_frame(X, list(X.columns), shares, spared)
    source = FileColumns(_Thinner(X, shares, spared), X.samples, X.features)
    source.notes = Notes(X.notes)
    return source


@dataclass(frozen=True, eq=False)
class _Thinner:
    source: FileColumns
    shares: np.ndarray
    spared: Collection[str] = ()

    def __call__(self, columns: np.ndarray) -> Block:
        genes = self.source.features["feature"].take(columns).tolist()
        block = self.source.read(columns)
        if isinstance(block, pd.DataFrame) or self.spared:
            return _thin_frame(as_frame(block), genes, self.shares, self.spared)
        return _thin(block, genes, self.shares)


def _thin(block: Matrix, genes: Sequence[str], shares: np.ndarray) -> Matrix:
    """A thinned copy of samples x genes, dense or sparse as `block` is."""
    dtype = np.result_type(block.dtype, np.float32)
    if sparse.issparse(block):
        csc = sparse.csc_matrix(block, dtype=dtype, copy=True)
        csc.sum_duplicates()  # which also sorts the rows, so that each gets the same draw
        _thin_columns(csc.data, shares[csc.indices], csc.indptr, genes)
        csc.eliminate_zeros()
        return csc
    by_gene = np.array(block.T, dtype, order="C")
    is_filled = by_gene != 0
    values = by_gene[is_filled]
    starts = np.cumsum([0, *is_filled.sum(axis=1)])
    value_shares = np.broadcast_to(shares, by_gene.shape)[is_filled]
    _thin_columns(values, value_shares, starts, genes)
    by_gene[is_filled] = values
    return by_gene.T


def _thin_frame(
    frame: pd.DataFrame, genes: Sequence[str], shares: np.ndarray, spared: Collection[str]
) -> pd.DataFrame:
    """A part at a time, as thinning holds several copies. Columns of labels stay as they are."""
    positions = [k for k in number_columns(frame).tolist() if genes[k] not in spared]
    numbers = frame.iloc[:, positions]
    fits_float32 = all(getattr(dtype, "itemsize", 8) <= 4 for dtype in set(numbers.dtypes))
    dtype = np.float32 if fits_float32 else np.float64
    matrix = np.array(numbers.to_numpy(dtype, na_value=np.nan), order="F")
    width = max(BLOCK_CELLS // len(frame), 1)
    for start in range(0, len(positions), width):
        part = slice(start, start + width)
        matrix[:, part] = _thin(matrix[:, part], [genes[k] for k in positions[part]], shares)
    counts = pd.DataFrame(matrix, frame.index, numbers.columns, copy=False)
    if len(positions) == frame.shape[1]:
        return counts
    return pd.concat([counts, frame.drop(columns=numbers.columns)], axis=1)[frame.columns]


def _thin_columns(
    values: np.ndarray, shares: np.ndarray, starts: np.ndarray, genes: Sequence[str]
) -> None:
    """In place. Gene k has the values from starts[k], and each value has its sample's share."""
    is_blank = np.isnan(values)
    counts = np.rint(np.where(is_blank, 0, values)).astype(np.int64)
    probabilities = np.minimum(shares, 1)
    for gene, start, stop in zip(genes, starts[:-1].tolist(), starts[1:].tolist(), strict=True):
        if stop > start:
            own = slice(start, stop)
            counts[own] = _generator(gene).binomial(counts[own], probabilities[own])
    values[:] = np.where(is_blank, np.nan, np.rint(counts * np.maximum(shares, 1)))


def _generator(gene: str) -> np.random.Generator:
    """Seeded by the name, so that no batch, thread or format changes a gene's values."""
    digest = blake2b(gene.encode(), digest_size=8).digest()
    return np.random.default_rng(int.from_bytes(digest))
