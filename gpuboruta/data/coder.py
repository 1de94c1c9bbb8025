"""From columns in any container to a tile of codes."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from gpuboruta.backend.arrays import Array, chunks, code_sums, on_gpu, to_host, transposed
from gpuboruta.backend.device import Device
from gpuboruta.backend.workers import stop_if_interrupted, task_device
from gpuboruta.data.binning import MAX_CUTS, Binned, bin_columns
from gpuboruta.data.containers import Table, by_columns, frame_on_host, is_frame, select_columns
from gpuboruta.data.genotypes import Coding, allele_frequencies, dosage_steps, letter_calls
from gpuboruta.data.slices import raw_column
from gpuboruta.data.sparse_binning import bin_sparse
from gpuboruta.data.tiles import ColumnFlag, Tile
from gpuboruta.data.values import Values, column_values

CPU_BATCH_CELLS = 2**22  # The most that are held as floats at once, where a tile is taller.
MAX_GPU_TILE_CELLS = 2**26  # 256 MB of floats, which outlast the launches between them
GPU_BYTES_PER_CELL = 400  # Sorting takes about 50, in each of four threads; half is left free.
MAX_SPARSE_DENSITY = 0.25  # A stored cell costs about four dense ones.


class Calls(NamedTuple):
    counts: np.ndarray  # rows x columns, as `ColumnSource.read_calls` gives them


@dataclass(frozen=True)
class Coder:
    """Turns columns into codes. A column's codes do not depend on the columns beside it."""

    rows: np.ndarray | None  # the rows to keep, if not all
    has_calls: bool = False  # whether the columns from 0 to 2 are genotypes
    stays_sparse: bool = False  # whether a sparse piece gets sparse codes
    coding: Coding = field(default_factory=Coding)

    def __call__(self, piece: Table | Calls) -> Tile:
        device = task_device()
        if isinstance(piece, Calls):
            return self._code_calls(piece.counts, device)
        if self.has_calls and (calls := self._whole_calls(piece, device)) is not None:
            return self._code_calls(calls, device)
        if self.stays_sparse and sparse.issparse(piece) and not device.is_gpu:
            return self._code_sparse(piece)
        n_rows, width = piece.shape
        batches = chunks(width, tile_cells(device, CPU_BATCH_CELLS) // n_rows)
        if len(batches) == 1:
            return self._code(piece, device)
        piece, columns = by_columns(piece), np.arange(width)
        pieces = (select_columns(piece, columns[batch], view=True) for batch in batches)
        return Tile.join([self._code(part, device) for part in pieces])

    def values(self, piece: Table, device: Device) -> Values:
        numbers, is_category = column_values(piece, device)
        if self.coding.has_letters:
            piece = frame_on_host(piece) if is_frame(piece) else piece
            for k in np.flatnonzero(is_category).tolist():
                if (calls := letter_calls(raw_column(piece, k))) is not None:
                    numbers[k], is_category[k] = device.put(calls), False
        elif (recoded := self.coding.recoded(numbers)) is not numbers:
            numbers = device.xp.where(device.put(is_category[:, None]), numbers, recoded)
        if self.rows is not None:
            numbers = numbers.take(device.put(self.rows), axis=1)
        return Values(numbers, is_category)

    def nonzeros(self, piece: sparse.sparray) -> sparse.csc_array:
        """A sparse piece as floats, rows x columns, with each cell that is not 0 stored once."""
        matrix = sparse.csc_array(piece if self.rows is None else piece[self.rows])
        matrix = matrix.astype(np.promote_types(matrix.dtype, np.float32))
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        return matrix

    def _whole_calls(self, piece: Any, device: Device) -> Array | None:
        """The piece as int8 on the device, if it is an array that holds only 0, 1 and 2."""
        is_array = isinstance(piece, np.ndarray) or on_gpu(piece)
        if not is_array or piece.dtype.kind not in "iuf" or self.coding != Coding():
            return None
        if piece.dtype.kind == "f" and (to_host(piece[0]) % 1 != 0).any():  # dosages or blanks
            return None
        numbers = device.put(piece)
        with np.errstate(invalid="ignore"):
            calls = numbers.astype(np.uint8)
        is_exact = numbers.itemsize == 1 or (calls == numbers).all()
        return calls.view(np.int8) if is_exact and calls.max() <= 2 else None

    def _code_calls(self, counts: np.ndarray, device: Device) -> Tile:
        """The codes that binning would give."""
        calls = transposed(device.put(counts))
        if self.rows is not None:
            calls = calls.take(device.put(self.rows), axis=1)
        has_blanks = to_host(calls.min(axis=1)) < 0
        n_known = np.full(len(calls), calls.shape[1])
        if has_blanks.any():
            is_known = calls >= 0
            n_known = code_sums(is_known.view(np.uint8))
            calls = (calls + device.put(has_blanks.astype(np.int8)[:, None])) * is_known
        codes = calls.view(np.uint8)
        n_alleles = code_sums(codes) - n_known * has_blanks
        frequencies = n_alleles / np.where(n_known, 2 * n_known, np.nan)
        blank_flags = ColumnFlag.BLANKS | ColumnFlag.FAILED_CALLS
        flags = ColumnFlag.ALLELE_COUNT.value + blank_flags.value * has_blanks
        return Tile(codes, flags.astype(np.uint8), frequencies)

    def _code_sparse(self, piece: Table) -> Tile:
        stop_if_interrupted()
        matrix = self.nonzeros(piece)
        binned = bin_sparse(matrix)
        flags = _flags(binned, np.zeros(matrix.shape[1], bool))
        tile = Tile(binned.codes, flags)
        return tile if matrix.nnz <= MAX_SPARSE_DENSITY * np.prod(matrix.shape) else tile.dense()

    def _code(self, piece: Table, device: Device) -> Tile:
        stop_if_interrupted()
        numbers, is_category = self.values(piece, device)
        has_many_levels = np.zeros_like(is_category)
        if is_category.any():
            index = device.put(np.flatnonzero(is_category))
            levels = numbers[index]
            has_many_levels[is_category] = to_host(levels.max(axis=1)) > MAX_CUTS
            numbers[index] = levels % (MAX_CUTS + 1)
        frequencies, is_variant = None, np.zeros_like(is_category)
        if self.has_calls:
            frequencies = allele_frequencies(numbers, is_category)
            is_variant = ~np.isnan(frequencies)
            numbers = dosage_steps(numbers, is_variant)
        binned = bin_columns(numbers)
        flags = _flags(binned, is_category)
        flags[binned.has_blanks & is_variant] |= ColumnFlag.FAILED_CALLS.value
        flags[has_many_levels] |= ColumnFlag.REPEATS.value
        return Tile(binned.codes, flags, frequencies)


def _flags(binned: Binned, is_category: np.ndarray) -> np.ndarray:
    flags = ColumnFlag.BLANKS.value * binned.has_blanks
    flags += ColumnFlag.ALLELE_COUNT.value * (binned.is_allele_count & ~is_category)
    flags += ColumnFlag.REPEATS.value * binned.has_repeats
    return (flags + ColumnFlag.CATEGORY.value * is_category).astype(np.uint8)


def tile_cells(device: Device, on_cpu: int) -> int:
    if not device.is_gpu:
        return on_cpu
    # A power of two, so that it seldom changes with the free memory.
    return min(MAX_GPU_TILE_CELLS, 2 ** int(np.log2(device.free_bytes() / GPU_BYTES_PER_CELL)))
