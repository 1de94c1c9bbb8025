"""X as binned codes, a tile of columns at a time, so that it never has to be held whole."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import ceil

import numpy as np
import pandas as pd
from scipy import sparse

from gpuboruta.backend.arrays import Array, chunks, namespace, to_host
from gpuboruta.backend.device import Device
from gpuboruta.backend.workers import Cluster, Workers
from gpuboruta.data.coder import MAX_SPARSE_DENSITY, Calls, Coder, tile_cells
from gpuboruta.data.containers import (
    Container,
    Table,
    by_columns,
    frame_on_host,
    is_dask,
    is_frame,
    select_columns,
)
from gpuboruta.data.genotypes import Coding
from gpuboruta.data.slices import load_columns, raw_column
from gpuboruta.data.sources import ColumnSource, declares
from gpuboruta.data.sparse_codes import dense
from gpuboruta.data.tiles import ColumnFlag, Tile
from gpuboruta.data.values import Values

CACHE_BYTES = 2**30  # Codes of a sparse or streamed X are kept only up to this size.
CPU_TILE_CELLS = 2**20  # Large enough that NumPy's calls outlast Python's own work between them.
# A product with few columns waits for memory, but a very tall tile as floats would fill it.
USUAL_MIN_COLUMNS, MIN_TILE_COLUMNS, TALL_TILE_CELLS = 32, 8, 2**22
MAX_TILE_COLUMNS = 2**15  # With few rows, the results for each column outweigh its codes.
MIN_CPU_TILES = 4  # So that a small table keeps a few cores busy.
# A smaller table is quick either way, and equals its dense form exactly.
MIN_SPARSE_CELLS = 2**22
# A sparse tile holds enough values to outweigh its pass over the targets. It must also fit in
# memory as floats, as some designs need it dense, and its sums by code must too.
SPARSE_TILE_VALUES, MAX_SPARSE_TILE_CELLS, MAX_SPARSE_TILE_COLUMNS = 2**21, 2**25, 2**12
SPARSE_CODE_BYTES = 4  # a row's number
# 128 rows tell a correlation of 0.7 from chance among a million columns.
SAMPLE_CELLS, MIN_SAMPLED_ROWS, MAX_SAMPLED_ROWS = 2**18, 128, 2**12


TileTask = Callable[[Tile], tuple]


class CodedTable:
    """The codes of X: binned once and kept where memory allows, else binned at each pass."""

    def __init__(
        self, X: Table, rows: np.ndarray | None, workers: Workers, cluster: Cluster | None = None
    ) -> None:
        """With a `cluster`, its workers make the passes, and `workers` do the rest."""
        self.n_rows = X.shape[0] if rows is None else len(rows)
        self.n_columns = X.shape[1]
        self.workers, self.cluster = workers, cluster
        self.flags = np.zeros(self.n_columns, np.uint8)  # known after the first pass
        self.is_sparse = sparse.issparse(X)
        self.is_from_genotype_file = declares(X, "holds_genotypes")
        self.holds_counts = declares(X, "holds_counts")
        self.cohort = X.cohort if isinstance(X, ColumnSource) else None
        if self.cohort is not None and rows is not None:
            self.cohort = self.cohort._replace(rows=self.cohort.rows[rows])

        self._table = by_columns(X)
        self._codes: Array | None = None
        self._tiles: list[Tile] = []  # of a sparse table, in place of `_codes`
        self._frequencies: np.ndarray | None = None
        self._sampled_codes: np.ndarray | None = None
        density = self._density()
        stays_sparse = density <= MAX_SPARSE_DENSITY
        self._coder = Coder(rows, self.is_from_genotype_file, stays_sparse)
        self.width = _dense_width(X.shape, workers.device)  # columns to take or read at a time
        self._pass_width = self.width
        if stays_sparse:
            self._pass_width = max(_sparse_width(X.shape, density), self.width)

        is_streamed = isinstance(X, ColumnSource | np.memmap) or self.is_sparse
        capacity = min(workers.device.free_bytes() / 2, CACHE_BYTES if is_streamed else np.inf)
        bytes_per_cell = SPARSE_CODE_BYTES * density if stays_sparse else 1
        self._keeps = self.n_rows * self.n_columns * bytes_per_cell <= capacity and cluster is None

    @property
    def frame(self) -> Container | None:
        """X as it was given, if that is a frame."""
        return self._table if is_frame(self._table) else None

    @property
    def stays_sparse(self) -> bool:
        """Whether a pass visits only the cells that are not 0."""
        return self._coder.stays_sparse

    def has(self, flag: ColumnFlag) -> np.ndarray:
        return self.flags & flag.value > 0

    def read_as_genotypes(self, coding: Coding) -> None:
        """Before the first pass: take blanks for failed calls, and fractions for dosages."""
        self._coder = replace(self._coder, has_calls=True, coding=coding)
        is_bytes = isinstance(self._table, np.ndarray) and self._table.itemsize == 1
        # Such calls are their own codes, and reading them again is quicker than keeping a copy.
        self._keeps &= not is_bytes or self.workers.device.is_gpu

    def frequencies(self) -> np.ndarray | None:
        """Of the allele that each column counts; None unless the table holds genotypes."""
        if self._coder.has_calls and self._frequencies is None:
            self.map(_nothing, "Counting alleles")
        return self._frequencies

    def sampled_codes(self) -> np.ndarray:
        """Columns x evenly spread rows, on the host."""
        if self._sampled_codes is None:
            tiles = self.map(partial(_with_sample, self._sampled_rows, _nothing), "Sampling")
            self._sampled_codes = np.vstack([tile[0] for tile in tiles])
        return self._sampled_codes

    @property
    def _sampled_rows(self) -> np.ndarray:
        count = np.clip(SAMPLE_CELLS // self.n_columns, MIN_SAMPLED_ROWS, MAX_SAMPLED_ROWS)
        return np.linspace(0, self.n_rows - 1, min(count, self.n_rows)).astype(int)

    def cells(self, column: int) -> pd.Series:
        """One column's labels as they were given."""
        cells = raw_column(frame_on_host(load_columns(self._table, np.array([column]))), 0)
        return pd.Series(cells).iloc[slice(None) if self._coder.rows is None else self._coder.rows]

    def spread_columns(self, count: int, shift: int = 0) -> np.ndarray:
        """At most `count` positions, evenly spread. A `shift` gives others, if there are any."""
        count = min(count, self.n_columns)
        return np.sort((np.arange(count) * self.n_columns // count + shift) % self.n_columns)

    def map(self, task: TileTask, label: str) -> list[tuple]:
        """`task` of each tile, in the order of the columns. It returns a tuple of arrays."""
        columns = np.arange(self.n_columns)
        parts = chunks(self.n_columns, self._pass_width)
        if self._tiles:
            return self.workers.map(lambda tile: task(_fresh(tile)), self._tiles, label)
        if self._codes is not None:
            return self.workers.map(lambda part: task(self.take(columns[part])), parts, label)
        if self._keeps:
            results = self._map_and_keep(task, parts, label)
        else:
            results = self._map_and_sample(task, label)
        self.flags = np.concatenate([result[0] for result in results])
        if self._coder.has_calls:
            self._frequencies = np.concatenate([result[1] for result in results])
        return [result[2:] for result in results]

    @property
    def is_kept(self) -> bool:
        """Whether all the codes are in memory, as one array."""
        return self._codes is not None

    def take(self, columns: np.ndarray) -> Tile:
        """One tile of the columns at these ascending positions."""
        if self._codes is not None:
            return Tile(self._codes, self.flags).pick(columns)
        put = self.workers.device.put
        results = self._read(partial(_with_flags, self._coder, _codes), columns, self.width, None)
        return Tile.join([Tile(put(codes), flags) for flags, _, codes in results])

    def values(self, columns: np.ndarray, device: Device, coding: Coding | None = None) -> Values:
        """The numbers themselves, read again, of the columns at these ascending positions."""
        coder = self._coder if coding is None else replace(self._coder, coding=coding)
        return coder.values(load_columns(self._table, columns), device)

    def nonzeros(self, columns: np.ndarray) -> sparse.csc_array | None:
        """The same as a matrix of rows x columns, if the table is screened as a sparse one."""
        if not self._coder.stays_sparse:
            return None
        piece = load_columns(self._table, columns)
        return self._coder.nonzeros(piece) if sparse.issparse(piece) else None

    def _density(self) -> float:
        """The share of the cells that a pass must visit. A source shows it in a few columns."""
        X, is_small = self._table, self.n_rows * self.n_columns < MIN_SPARSE_CELLS
        if is_small or self.workers.device.is_gpu or self.is_from_genotype_file:
            return 1.0
        if isinstance(X, ColumnSource):
            X = X.read(self.spread_columns(USUAL_MIN_COLUMNS))
        return X.nnz / np.prod(X.shape, dtype=float) if sparse.issparse(X) else 1.0

    def _map_and_keep(self, task: TileTask, parts: list[slice], label: str) -> list[tuple]:
        columns = np.arange(self.n_columns)
        shape = (0 if self._coder.stays_sparse else self.n_columns, self.n_rows)
        codes, tiles = self.workers.device.xp.empty(shape, "uint8"), {}

        def visit(part: slice) -> tuple:
            tile = self._coder(_load(self._table, columns[part]))
            if self._coder.stays_sparse:
                tiles[part.start] = tile
            else:
                codes[part] = dense(tile.codes)
            return tile.flags, tile.frequencies, *task(_fresh(tile))

        results = self.workers.map(visit, parts, label)
        self._tiles = [tiles[start] for start in sorted(tiles)]
        self._codes = None if self._coder.stays_sparse else codes
        return results

    def _map_and_sample(self, task: TileTask, label: str) -> list[tuple]:
        """Where no codes are kept, the first pass takes the sample too, which spares another."""
        columns, width = np.arange(self.n_columns), self._pass_width
        if self._sampled_codes is not None or self._coder.has_calls:
            return self._read(partial(_with_flags, self._coder, task), columns, width, label)
        task = partial(_with_sample, self._sampled_rows, task)
        results = self._read(partial(_with_flags, self._coder, task), columns, width, label)
        self._sampled_codes = np.vstack([result[2] for result in results])
        return [result[:2] + result[3:] for result in results]

    def _read(
        self, task: Callable[[Container], tuple], columns: np.ndarray, width: int, label: str | None
    ) -> list[tuple]:
        X = self._table
        pieces = [columns[part] for part in chunks(len(columns), width)]
        if self.cluster is not None and is_dask(X):
            tiled = select_columns(X, columns, view=True).rechunk((-1, tuple(map(len, pieces))))
            pieces = list(tiled.to_delayed()[0])
        elif self.cluster is not None and not isinstance(X, ColumnSource):
            pieces = [to_host(select_columns(X, part)) for part in pieces]
        else:
            task = partial(_read_columns, X, task)
        return (self.cluster or self.workers).map(task, pieces, label)


def _dense_width(shape: tuple[int, int], device: Device) -> int:
    n_rows, n_columns = shape
    width = tile_cells(device, CPU_TILE_CELLS) // n_rows
    if not device.is_gpu:
        width = min(width, ceil(n_columns / MIN_CPU_TILES))
    fewest = np.clip(TALL_TILE_CELLS // n_rows, MIN_TILE_COLUMNS, USUAL_MIN_COLUMNS)
    return int(np.clip(width, fewest, MAX_TILE_COLUMNS))


def _sparse_width(shape: tuple[int, int], density: float) -> int:
    """Wide, as each tile also passes over the targets' rows; but some designs need it dense."""
    n_rows, n_columns = shape
    n_cells = min(SPARSE_TILE_VALUES / (density + 1e-9), MAX_SPARSE_TILE_CELLS)
    return min(int(n_cells / n_rows), ceil(n_columns / MIN_CPU_TILES), MAX_SPARSE_TILE_COLUMNS)


def _with_flags(coder: Coder, task: TileTask, piece: Table) -> tuple:
    tile = coder(piece)
    return tile.flags, tile.frequencies, *task(tile)


def _with_sample(rows: np.ndarray, task: TileTask, tile: Tile) -> tuple:
    return to_host(tile.codes.take(namespace(tile.codes).asarray(rows), axis=1)), *task(tile)


def _read_columns(X: Table, task: Callable[[Container], tuple], columns: np.ndarray) -> tuple:
    return task(_load(X, columns))


def _load(X: Table, columns: np.ndarray) -> Container | Calls:
    counts = X.read_calls(columns) if isinstance(X, ColumnSource) else None
    return load_columns(X, columns) if counts is None else Calls(counts)


def _nothing(tile: Tile) -> tuple:
    return ()


def _codes(tile: Tile) -> tuple[Array]:
    return (dense(tile.codes),)


def _fresh(tile: Tile) -> Tile:
    """A view for one task, so that the sums which sparse codes remember go when it ends."""
    return replace(tile, codes=tile.codes[:])
