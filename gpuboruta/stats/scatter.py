"""Sums of vectors by each column's codes on a CPU, as sparse products that add rows to bins."""

from functools import cache

import numpy as np
from scipy import sparse

from gpuboruta.backend.arrays import LONGEST_FLOAT32_SUM, chunks
from gpuboruta.backend.trees import N_CODES

# Two columns' codes fit in a byte, which halves the additions. Their 256 bins need the rows.
MIN_PAIRED_ROWS = 2**11
BLOCK_BINS = 2**14  # The bins of a block of columns then stay in the cache.
MAX_INTERLEAVED_ROWS = 2**15  # Taller columns go one by one, which spares a transposition.


class Scatter:
    """Built once for a tile, as it costs as much as a product with a few vectors."""

    def __init__(self, codes: np.ndarray) -> None:
        self._n_columns, n_rows = codes.shape
        self._are_paired = n_rows >= MIN_PAIRED_ROWS
        if self._are_paired:
            paired = codes[::2] * np.uint8(N_CODES)
            paired[: len(codes) // 2] += codes[1::2]
            codes = paired
        self._n_bins = N_CODES**2 if self._are_paired else N_CODES
        width = BLOCK_BINS // self._n_bins if n_rows <= MAX_INTERLEAVED_ROWS else 1
        # Each stretch of the rows has bins of its own, so that no float32 sum is long.
        stretches = np.arange(n_rows, dtype=np.int32) // LONGEST_FLOAT32_SUM
        n_stretches = int(stretches[-1]) + 1

        @cache
        def layout(width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            offsets = np.arange(width, dtype=np.int32) * n_stretches + stretches[:, None]
            starts = np.arange(n_rows + 1, dtype=np.int32) * np.int32(width)
            return offsets * self._n_bins, np.ones(n_rows * width, np.float32), starts

        self._blocks = []
        for block in (codes[part] for part in chunks(len(codes), width)):
            offsets, ones, starts = layout(len(block))
            bins = np.add(block.T, offsets, order="C").ravel()
            shape = (len(block) * n_stretches * self._n_bins, n_rows)
            self._blocks.append(sparse.csc_array((ones, bins, starts), shape))
        self._n_stretches = n_stretches

    def sums(self, by_rows: np.ndarray) -> np.ndarray:
        """Columns x codes x vectors, from rows x vectors."""
        n_vectors, found = by_rows.shape[1], []
        for block in self._blocks:
            sums = (block @ by_rows).reshape(-1, self._n_stretches, self._n_bins, n_vectors)
            sums = sums[:, 0] if self._n_stretches == 1 else sums.sum(axis=1)
            found.append(_MARGINS @ sums if self._are_paired else sums)
        return np.concatenate(found).reshape(-1, N_CODES, n_vectors)[: self._n_columns]


# From the bins of a pair to those of its first column, and then to those of its second.
_MARGINS = np.vstack(
    [np.eye(N_CODES).repeat(N_CODES, axis=1), np.tile(np.eye(N_CODES), N_CODES)], dtype=np.float32
)
