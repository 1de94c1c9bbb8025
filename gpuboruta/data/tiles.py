"""X as binned codes, a tile of columns at a time, so that it never has to be held whole."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np
from scipy import sparse

from gpuboruta.backend.arrays import Array, chunks, namespace
from gpuboruta.backend.device import Device
from gpuboruta.backend.workers import Cluster, Workers, stop_if_interrupted
from gpuboruta.data.binning import MOST_CUTS, bin_columns
from gpuboruta.data.containers import Table, by_columns, is_dask, select_columns
from gpuboruta.data.covariates import adjust_codes
from gpuboruta.data.sources import ColumnSource
from gpuboruta.data.values import column_values

Result = TypeVar("Result")
MOST_PLAIN_LEVELS = 4  # Trees can sort out this many levels in any order.
CACHE_BYTES = 2**30  # Codes of a sparse or streamed X are kept only up to this size.


@dataclass(frozen=True)
class Tile:
    codes: Array  # uint8, one row a column
    levels: dict[int, Array]  # for each many-level category among them, its level in each row

    def pick(self, positions: np.ndarray) -> "Tile":
        levels = {k: self.levels[j] for k, j in enumerate(positions.tolist()) if j in self.levels}
        return Tile(self.codes[namespace(self.codes).asarray(positions)], levels)

    @staticmethod
    def join(tiles: Sequence["Tile"]) -> "Tile":
        if len(tiles) == 1:
            return tiles[0]
        starts = np.cumsum([0] + [len(tile.codes) for tile in tiles]).tolist()
        levels = {starts[k] + j: row for k, t in enumerate(tiles) for j, row in t.levels.items()}
        return Tile(namespace(tiles[0].codes).concatenate([t.codes for t in tiles]), levels)


@dataclass(frozen=True)
class Coder:
    """Turns columns into codes. A column's codes do not depend on the columns beside it."""

    device: Device
    rows: Array | None  # the rows to keep, if not all
    basis: Array | None  # of the covariates
    batch_cells: int

    def __call__(self, piece: Table) -> Tile:
        n_rows, width = piece.shape
        batches = chunks(width, self.batch_cells // n_rows)
        if len(batches) == 1:
            return self._code(piece)
        piece, columns = by_columns(piece), np.arange(width)
        return Tile.join(
            [self._code(select_columns(piece, columns[b], view=True)) for b in batches]
        )

    def _code(self, piece: Table) -> Tile:
        stop_if_interrupted()
        numbers, is_category = column_values(piece, self.device)
        if self.rows is not None:
            numbers = numbers.take(self.rows, axis=1)
        levels = {}
        for j in np.flatnonzero(is_category).tolist():
            if (top := int(numbers[j].max())) >= MOST_PLAIN_LEVELS:
                levels[j] = numbers[j].astype(np.min_scalar_type(top))
                numbers[j] = levels[j] % (MOST_CUTS + 1)
        codes = bin_columns(numbers)
        return Tile(codes if self.basis is None else adjust_codes(codes, self.basis), levels)


def _code_piece(coder: Coder, task: Callable[[Tile], Result], piece: Table) -> Result:
    return task(coder(piece))


def _read_columns(X: Table, task: Callable[[Table], Result], columns: np.ndarray) -> Result:
    return task(select_columns(X, columns, view=True))


def _itself(tile: Tile) -> Tile:
    return tile


class CodedTable:
    """The codes of X: binned once and kept where memory allows, else binned at each pass."""

    def __init__(
        self, X: Table, rows: np.ndarray | None, basis: np.ndarray | None, workers: Workers
    ) -> None:
        device = workers.device
        n_rows, self.n_columns = X.shape
        self.workers = workers
        self._table = by_columns(X)
        if device.is_gpu:
            # Sorting takes about 50 bytes a cell, in each thread. A power of two changes seldom.
            tile_cells = batch_cells = min(2**26, 2 ** int(np.log2(device.free_bytes() / 800)))
        else:
            tile_cells, batch_cells = 2**19, 2**22
        self._width = int(np.clip(tile_cells // n_rows, 32, 2**15))
        self._coder = Coder(device, device.put(rows), device.put(basis), batch_cells)

        n_bytes = n_rows * self.n_columns
        streamed = isinstance(X, ColumnSource | np.memmap) or sparse.issparse(X)
        room = min(device.free_bytes() / 2, CACHE_BYTES if streamed else np.inf)
        self._keeps = n_bytes <= room and not isinstance(workers, Cluster)
        self._tiles: list[Tile] = []

    def map(self, task: Callable[[Tile], Result], label: str) -> list[Result]:
        """`task` of each tile, in the order of the columns."""
        if self._tiles:
            return self.workers.map(task, self._tiles, label)
        columns = np.arange(self.n_columns)
        if not self._keeps:
            return self._read(task, columns, label)
        pairs = self._read(lambda tile: (tile, task(tile)), columns, label)
        self._tiles = [tile for tile, _ in pairs]
        return [result for _, result in pairs]

    def take(self, columns: np.ndarray) -> Tile:
        """One tile of the columns at these ascending positions."""
        if not self._tiles:
            return Tile.join(self._read(_itself, columns, None))
        starts = np.cumsum([0] + [len(tile.codes) for tile in self._tiles])
        shares = np.split(columns, np.searchsorted(columns, starts[1:-1]))
        picks = zip(self._tiles, shares, starts, strict=False)
        return Tile.join([tile.pick(share - start) for tile, share, start in picks if len(share)])

    def _read(
        self, task: Callable[[Tile], Result], columns: np.ndarray, label: str | None
    ) -> list[Result]:
        X, work = self._table, partial(_code_piece, self._coder, task)
        pieces = [columns[part] for part in chunks(len(columns), self._width)]
        if is_dask(X):
            tiled = select_columns(X, columns, view=True).rechunk((-1, tuple(map(len, pieces))))
            pieces = list(tiled.to_delayed()[0])
        elif isinstance(self.workers, Cluster) and not isinstance(X, ColumnSource):
            pieces = [select_columns(X, part) for part in pieces]
        else:
            work = partial(_read_columns, X, work)
        return self.workers.map(work, pieces, label)
