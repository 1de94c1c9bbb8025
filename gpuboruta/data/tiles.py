"""X as binned codes, a tile of columns at a time, so that it never has to be held whole."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import TypeVar

import numpy as np
from scipy import sparse

from gpuboruta.backend.arrays import Array, as_index, chunks, namespace
from gpuboruta.backend.device import Device
from gpuboruta.backend.workers import Cluster, Workers, stop_if_interrupted
from gpuboruta.data.binning import MOST_CUTS, bin_columns
from gpuboruta.data.containers import Table, by_columns, is_dask, select_columns
from gpuboruta.data.covariates import adjust_codes
from gpuboruta.data.sources import ColumnSource
from gpuboruta.data.values import column_values

Result = TypeVar("Result")
MOST_PLAIN_LEVELS = 4  # Even trees of depth 2 can sort out this many levels in any order.
CACHE_BYTES = 2**30  # Codes of a sparse or streamed X are kept only up to this size.


@dataclass(frozen=True)
class Tile:
    codes: Array  # uint8, one row a column
    levels: dict[int, Array]  # for each many-level category among them, its level in each row

    def pick(self, positions: np.ndarray) -> "Tile":
        levels = {k: self.levels[j] for k, j in enumerate(positions.tolist()) if j in self.levels}
        return Tile(self.codes[as_index(positions, self.codes)], levels)

    def place(self, start: int, part: "Tile") -> None:
        self.codes[start : start + len(part.codes)] = part.codes
        self.levels.update({start + j: levels for j, levels in part.levels.items()})

    @staticmethod
    def join(parts: Sequence["Tile"]) -> "Tile":
        xp, widths = namespace(parts[0].codes), [len(part.codes) for part in parts]
        whole = Tile(xp.empty((sum(widths), parts[0].codes.shape[1]), xp.uint8), {})
        for start, part in zip(accumulate(widths, initial=0), parts, strict=False):
            whole.place(start, part)
        return whole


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
        self._n_rows = n_rows if rows is None else len(rows)
        self._whole: Tile | None = None

    def map(self, task: Callable[[Tile], Result], label: str) -> list[Result]:
        """`task` of each tile, in the order of the columns."""
        columns = np.arange(self.n_columns)
        if not self._keeps:
            return self._read(task, columns, label)
        is_new = self._whole is None
        xp = self.workers.device.xp
        whole = self._whole or Tile(xp.empty((self.n_columns, self._n_rows), xp.uint8), {})

        def visit(part: slice) -> Result:
            if is_new:
                piece = select_columns(self._table, columns[part], view=True)
                whole.place(part.start, self._coder(piece))
            return task(whole.pick(columns[part]))

        results = self.workers.map(visit, chunks(self.n_columns, self._width), label)
        self._whole = whole
        return results

    def take(self, columns: np.ndarray) -> Tile:
        """One tile of the columns at these ascending positions."""
        if self._whole is None:
            return Tile.join(self._read(_itself, columns, None))
        return self._whole.pick(columns)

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
