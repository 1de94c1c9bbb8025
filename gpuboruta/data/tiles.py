"""X as binned codes, a tile of columns at a time, so that it never has to be held whole."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import IntFlag
from functools import partial
from math import ceil
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from gpuboruta.backend.arrays import Array, as_index, chunks, namespace, small_sums, to_host
from gpuboruta.backend.device import Device
from gpuboruta.backend.workers import Cluster, Workers, stop_if_interrupted, task_device
from gpuboruta.data.binning import MOST_CUTS, bin_columns
from gpuboruta.data.containers import Table, by_columns, frame_on_host, is_dask, select_columns
from gpuboruta.data.genotypes import allele_frequencies, dosage_steps
from gpuboruta.data.slices import load_columns, raw_column
from gpuboruta.data.sources import ColumnSource, declares
from gpuboruta.data.values import Values, column_values

CACHE_BYTES = 2**30  # Codes of a sparse or streamed X are kept only up to this size.
CPU_TILE_CELLS = 2**20  # Large enough that NumPy's calls outlast Python's own work between them.
CPU_BATCH_CELLS = 2**22  # The most that are held as floats at once, where a tile is taller.
MOST_GPU_TILE_CELLS = 2**26
GPU_BYTES_A_CELL = 400  # Sorting takes about 50, in each of four threads; half is left free.
# A product with few columns waits for memory, but a very tall tile as floats would fill it.
USUAL_FEWEST_COLUMNS, FEWEST_TILE_COLUMNS, TALL_TILE_CELLS = 32, 8, 2**22
MOST_TILE_COLUMNS = 2**15
FEWEST_CPU_TILES = 4  # So that a small table keeps a few cores busy.


class Trait(IntFlag):
    """What binning saw in a column."""

    BLANKS = 1  # which have code 0
    ALLELE_COUNT = 2  # only 0, 1 and 2
    REPEATS = 4  # common values that share their code with others
    CATEGORY = 8
    FAILED_CALLS = 16  # Its blanks are genotypes that could not be called, and are no evidence.


@dataclass(frozen=True)
class Tile:
    codes: Array  # uint8, columns x rows
    traits: np.ndarray  # of each column
    frequencies: np.ndarray | None = None  # of the alleles, in genotypes that were just coded

    def has(self, trait: Trait) -> np.ndarray:
        return self.traits & trait.value > 0

    def pick(self, positions: np.ndarray) -> Self:
        """The columns at ascending positions."""
        return type(self)(self.codes[as_index(positions, self.codes)], self.traits[positions])

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        codes = namespace(parts[0].codes).concatenate([part.codes for part in parts])
        known = [part.frequencies for part in parts if part.frequencies is not None]
        frequencies = np.concatenate(known) if len(known) == len(parts) else None
        return cls(codes, np.concatenate([part.traits for part in parts]), frequencies)


class Calls(NamedTuple):
    counts: np.ndarray  # rows x columns, as `ColumnSource.read_calls` gives them


TileTask = Callable[[Tile], tuple]


@dataclass(frozen=True)
class Coder:
    """Turns columns into codes. A column's codes do not depend on the columns beside it."""

    rows: np.ndarray | None  # the rows to keep, if not all
    has_calls: bool = False  # whether the columns from 0 to 2 are genotypes

    def __call__(self, piece: Table | Calls) -> Tile:
        device = task_device()
        if isinstance(piece, Calls):
            return self._code_calls(piece.counts, device)
        n_rows, width = piece.shape
        batches = chunks(width, _tile_cells(device, CPU_BATCH_CELLS) // n_rows)
        if len(batches) == 1:
            return self._code(piece, device)
        piece, columns = by_columns(piece), np.arange(width)
        pieces = (select_columns(piece, columns[batch], view=True) for batch in batches)
        return Tile.join([self._code(part, device) for part in pieces])

    def values(self, piece: Table, device: Device) -> Values:
        numbers, is_category = column_values(piece, device)
        if self.rows is not None:
            numbers = numbers.take(device.put(self.rows), axis=1)
        return Values(numbers, is_category)

    def _code_calls(self, counts: np.ndarray, device: Device) -> Tile:
        """The codes that binning would give."""
        calls = device.xp.ascontiguousarray(device.put(counts).T)
        if self.rows is not None:
            calls = calls.take(device.put(self.rows), axis=1)
        has_blanks = to_host(calls.min(axis=1)) < 0
        n_known = np.full(len(calls), calls.shape[1])
        if has_blanks.any():
            is_known = calls >= 0
            n_known = small_sums(is_known.view(np.uint8))
            calls = (calls + device.put(has_blanks.astype(np.int8)[:, None])) * is_known
        codes = calls.view(np.uint8)
        n_alleles = small_sums(codes) - n_known * has_blanks
        frequencies = n_alleles / np.where(n_known, 2 * n_known, np.nan)
        traits = Trait.ALLELE_COUNT.value + (Trait.BLANKS | Trait.FAILED_CALLS).value * has_blanks
        return Tile(codes, traits.astype(np.uint8), frequencies)

    def _code(self, piece: Table, device: Device) -> Tile:
        stop_if_interrupted()
        numbers, is_category = self.values(piece, device)
        has_many_levels = np.zeros_like(is_category)
        if is_category.any():
            index = device.put(np.flatnonzero(is_category))
            levels = numbers[index]
            has_many_levels[is_category] = to_host(levels.max(axis=1)) > MOST_CUTS
            numbers[index] = levels % (MOST_CUTS + 1)
        frequencies, is_variant = None, np.zeros_like(is_category)
        if self.has_calls:
            frequencies = allele_frequencies(numbers, is_category)
            is_variant = ~np.isnan(frequencies)
            numbers = dosage_steps(numbers, is_variant)
        binned = bin_columns(numbers)
        traits = Trait.BLANKS.value * binned.has_blanks
        traits += Trait.FAILED_CALLS.value * (binned.has_blanks & is_variant)
        traits += Trait.ALLELE_COUNT.value * (binned.is_allele_count & ~is_category)
        traits += Trait.REPEATS.value * (binned.has_repeats | has_many_levels)
        traits += Trait.CATEGORY.value * is_category
        return Tile(binned.codes, traits.astype(np.uint8), frequencies)


class CodedTable:
    """The codes of X: binned once and kept where memory allows, else binned at each pass."""

    def __init__(
        self, X: Table, rows: np.ndarray | None, workers: Workers, cluster: Cluster | None = None
    ) -> None:
        """With a `cluster`, its workers make the passes, and `workers` do the rest."""
        device = workers.device
        self.n_rows = X.shape[0] if rows is None else len(rows)
        self.n_columns = X.shape[1]
        self.workers, self.cluster = workers, cluster
        self.traits = np.zeros(self.n_columns, np.uint8)  # known after the first pass
        self.is_from_genotype_file = declares(X, "holds_genotypes")
        self.holds_counts = declares(X, "holds_counts")
        self._table, self._coder = by_columns(X), Coder(rows, self.is_from_genotype_file)
        self.cohort = X.cohort if isinstance(X, ColumnSource) else None
        if self.cohort is not None and rows is not None:
            self.cohort = self.cohort._replace(rows=self.cohort.rows[rows])
        self._frequencies: np.ndarray | None = None
        self._codes: Array | None = None
        self.is_sparse = sparse.issparse(X)

        width = _tile_cells(device, CPU_TILE_CELLS) // X.shape[0]
        if not device.is_gpu:
            width = min(width, ceil(self.n_columns / FEWEST_CPU_TILES))
        fewest = np.clip(TALL_TILE_CELLS // X.shape[0], FEWEST_TILE_COLUMNS, USUAL_FEWEST_COLUMNS)
        self.width = int(np.clip(width, fewest, MOST_TILE_COLUMNS))
        streamed = isinstance(X, ColumnSource | np.memmap) or self.is_sparse
        room = min(device.free_bytes() / 2, CACHE_BYTES if streamed else np.inf)
        self._keeps = self.n_rows * self.n_columns <= room and cluster is None

    def has(self, trait: Trait) -> np.ndarray:
        return self.traits & trait.value > 0

    def read_as_genotypes(self) -> None:
        """Before the first pass: take blanks for failed calls, and fractions for dosages."""
        self._coder = replace(self._coder, has_calls=True)

    def frequencies(self) -> np.ndarray | None:
        """Of the allele that each column counts; None unless the table holds genotypes."""
        if self._coder.has_calls and self._frequencies is None:
            self.map(_nothing, "Counting alleles")
        return self._frequencies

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
        parts = chunks(self.n_columns, self.width)
        if self._codes is not None:
            return self.workers.map(lambda part: task(self.take(columns[part])), parts, label)
        if self._keeps:
            results = self._map_and_keep(task, parts, label)
        else:
            results = self._read(partial(_with_traits, self._coder, task), columns, label)
        self.traits = np.concatenate([result[0] for result in results])
        if self._coder.has_calls:
            self._frequencies = np.concatenate([result[1] for result in results])
        return [result[2:] for result in results]

    def take(self, columns: np.ndarray) -> Tile:
        """One tile of the columns at these ascending positions."""
        if self._codes is not None:
            return Tile(self._codes, self.traits).pick(columns)
        put = self.workers.device.put
        results = self._read(partial(_with_traits, self._coder, _codes), columns, None)
        return Tile.join([Tile(put(codes), traits) for traits, _, codes in results])

    def values(self, columns: np.ndarray, device: Device) -> Values:
        """The numbers themselves, read again, of the columns at these ascending positions."""
        return self._coder.values(load_columns(self._table, columns), device)

    def _map_and_keep(self, task: TileTask, parts: list[slice], label: str) -> list[tuple]:
        columns = np.arange(self.n_columns)
        codes = self.workers.device.xp.empty((self.n_columns, self.n_rows), "uint8")

        def visit(part: slice) -> tuple:
            tile = self._coder(_load(self._table, columns[part]))
            codes[part] = tile.codes
            return tile.traits, tile.frequencies, *task(tile)

        results = self.workers.map(visit, parts, label)
        self._codes = codes
        return results

    def _read(
        self, task: Callable[[Table], tuple], columns: np.ndarray, label: str | None
    ) -> list[tuple]:
        X = self._table
        pieces = [columns[part] for part in chunks(len(columns), self.width)]
        if self.cluster is not None and is_dask(X):
            tiled = select_columns(X, columns, view=True).rechunk((-1, tuple(map(len, pieces))))
            pieces = list(tiled.to_delayed()[0])
        elif self.cluster is not None and not isinstance(X, ColumnSource):
            pieces = [to_host(select_columns(X, part)) for part in pieces]
        else:
            task = partial(_read_columns, X, task)
        return (self.cluster or self.workers).map(task, pieces, label)


def _tile_cells(device: Device, on_cpu: int) -> int:
    if not device.is_gpu:
        return on_cpu
    # A power of two, so that it seldom changes with the free memory.
    return min(MOST_GPU_TILE_CELLS, 2 ** int(np.log2(device.free_bytes() / GPU_BYTES_A_CELL)))


def _with_traits(coder: Coder, task: TileTask, piece: Table) -> tuple:
    tile = coder(piece)
    return tile.traits, tile.frequencies, *task(tile)


def _read_columns(X: Table, task: Callable[[Table], tuple], columns: np.ndarray) -> tuple:
    return task(_load(X, columns))


def _load(X: Table, columns: np.ndarray) -> Table | Calls:
    counts = X.read_calls(columns) if isinstance(X, ColumnSource) else None
    return load_columns(X, columns) if counts is None else Calls(counts)


def _nothing(tile: Tile) -> tuple:
    return ()


def _codes(tile: Tile) -> tuple[Array]:
    return (tile.codes,)
