"""A rectangle of text cells, held by Arrow."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from gpuboruta.io.tables.file_table import BLOCK_CELLS

MIN_BLOCK_COLUMNS = 256  # where each row must be sliced for each block


Positions: TypeAlias = Sequence[int] | np.ndarray


@contextmanager
def releasing_cells() -> Iterator[None]:
    """Arrow keeps the memory of cells that are gone, which the fit would then lack."""
    try:
        yield
    finally:
        pa.default_memory_pool().release_unused()


@dataclass(frozen=True)
class Grid:
    """Cells in strips, which are its columns or its rows. Selecting and transposing copy none."""

    strips: Sequence[pa.ChunkedArray]
    positions: np.ndarray  # ascending: the cells of each strip that are in the view
    by_columns: bool  # whether a strip is a column, or a row

    @classmethod
    def of(cls, strips: Sequence[pa.ChunkedArray], length: int, *, by_columns: bool) -> "Grid":
        return cls(strips, np.arange(length), by_columns)

    @property
    def shape(self) -> tuple[int, int]:
        n_strips, length = len(self.strips), len(self.positions)
        return (length, n_strips) if self.by_columns else (n_strips, length)

    def transposed(self) -> "Grid":
        return Grid(self.strips, self.positions, not self.by_columns)

    def select(self, rows: Positions | None = None, columns: Positions | None = None) -> "Grid":
        """These rows and columns, by ascending positions. None means all."""
        across, along = (columns, rows) if self.by_columns else (rows, columns)
        strips = self.strips if across is None else [self.strips[k] for k in across]
        positions = self.positions if along is None else self.positions[along]
        return Grid(strips, positions, self.by_columns)

    def blocks(self, columns: np.ndarray) -> Iterator[tuple[np.ndarray, "Grid"]]:
        """These columns a few at a time: which they are, and their grid."""
        fewest = 1 if self.by_columns else MIN_BLOCK_COLUMNS
        width = max(BLOCK_CELLS // max(self.shape[0], 1), fewest)
        for start in range(0, len(columns), width):
            part = columns[start : start + width]
            yield part, self.select(columns=part)

    def cells(self) -> pa.ChunkedArray:
        """Every cell, strip after strip. See `to_matrix` for the way back."""
        if not len(self.positions):
            return pa.chunked_array([], pa.string())
        start, stop = int(self.positions[0]), int(self.positions[-1]) + 1
        parts = [strip.slice(start, stop - start) for strip in self.strips]
        if stop - start > len(self.positions):
            picked = pa.array(self.positions - start)
            parts = [part.take(picked) for part in parts]
        return pa.chunked_array([chunk for part in parts for chunk in part.chunks], pa.string())

    def to_matrix(self, values: ArrayLike) -> np.ndarray:
        """Rows x columns, from a value for each of `cells()`."""
        return np.asarray(values).reshape(self.shape, order="F" if self.by_columns else "C")

    def words(self) -> tuple[np.ndarray, np.ndarray]:
        """A matrix of codes, and the distinct words that they stand for."""
        encoded = pc.dictionary_encode(self.cells()).combine_chunks()
        return self.to_matrix(encoded.indices), encoded.dictionary.to_numpy(zero_copy_only=False)

    def column(self, position: int) -> pa.ChunkedArray:
        return self.select(columns=[position]).cells()

    def row(self, position: int) -> list[str]:
        return self.select(rows=[position]).cells().to_pylist()

    def rows_like(self, words: Sequence[str]) -> np.ndarray:
        """The rows that hold just these words, but for padding. Most are ruled out by one cell."""
        n_rows, width = self.shape
        wanted = pa.array(words, pa.string())
        rows, start = np.arange(n_rows), 0
        while len(rows) and start < width:
            columns = np.arange(start, min(2 * start + 1, width))
            part = self.select(rows, columns)
            places = np.broadcast_to(columns, part.shape).ravel("F" if self.by_columns else "C")
            cells = pc.utf8_trim(part.cells(), " \t\xa0\ufeff")
            is_equal = part.to_matrix(pc.equal(cells, wanted.take(places)))
            rows = rows[is_equal.all(axis=1)]
            start += len(columns)
        return rows
