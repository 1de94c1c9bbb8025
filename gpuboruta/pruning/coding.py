"""Binning X once for each fold, by cuts that only the fold's training rows have seen."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from gpuboruta.backend.arrays import Array, chunks, to_host
from gpuboruta.backend.device import Device
from gpuboruta.backend.workers import Workers, stop_if_interrupted
from gpuboruta.data.binning import apply_bins, learn_bins
from gpuboruta.data.codebook import Codebook  # Stored pruners look for it in this module.
from gpuboruta.data.containers import Table, by_columns
from gpuboruta.data.encoding import N_FOLDS, encode_category
from gpuboruta.data.reading import Levels, Reading, read_first
from gpuboruta.data.slices import load_columns
from gpuboruta.pruning.sample import Sample
from gpuboruta.pruning.splits import Split
from gpuboruta.stats.seeds import PruningStream, generator

MIN_BATCH_COLUMNS = 8  # Fewer would each pay for a pass over a row-major table.
CPU_BATCH_CELLS, GPU_BATCH_CELLS = 2**19, 2**23  # many tasks for threads; few launches
MIN_CODE_BITS, MAX_CODE_BITS = 4, 6  # Finer bins would cost time and add little.
RESERVED_CODES = 2  # k cuts make k + 1 bins, and blanks have a code of their own.
EXTRA_LEVELS = 2  # of a category: one for a blank, and one for a new label
BOOSTER_BYTES_PER_CELL = 3  # the codes that it is given, and XGBoost's two copies
BOOSTER_BYTES_PER_CUT = 500  # 16 bytes of histogram in each of a tree's 31 upper nodes


def code_count(n_rows: int) -> int:
    """A power of two near the square root of the rows, from 16 to 64."""
    n_bits = np.clip(np.log2(n_rows) // 2, MIN_CODE_BITS, MAX_CODE_BITS)
    return int(2**n_bits)


@dataclass(frozen=True)
class Coded:
    """One split's codes on the device, columns x rows."""

    split: Split
    book: Codebook
    train: Array
    test: Array


def code_splits(
    X: Table, sample: Sample, splits: list[Split], workers: Workers, seed: int
) -> list[Coded]:
    """X is read once, a few columns at a time, so a sparse or streamed X is never dense whole."""
    device = workers.device
    n_rows, n_columns = X.shape
    n_cuts = code_count(len(sample.kept)) - RESERVED_CODES
    device.require(
        n_columns * _bytes_per_column(n_rows, n_cuts, len(splits), workers.n_threads),
        "Screen the columns with GPUBoruta first, or use fewer folds.",
    )
    coded = [_allocate(split, n_columns, n_cuts, device) for split in splits]
    batch_cells = GPU_BATCH_CELLS if device.is_gpu else CPU_BATCH_CELLS
    batches = chunks(n_columns, max(MIN_BATCH_COLUMNS, batch_cells // n_rows))
    fill = partial(_fill, by_columns(X), sample, coded, device, seed)
    workers.map(fill, batches, "Binning")
    return coded


def _bytes_per_column(n_rows: int, n_cuts: int, n_splits: int, n_threads: int) -> int:
    """For each split's codes and cuts, and for the boosters that train at one time."""
    per_split = n_rows + np.dtype(float).itemsize * n_cuts
    per_booster = BOOSTER_BYTES_PER_CELL * n_rows + BOOSTER_BYTES_PER_CUT * n_cuts
    return n_splits * per_split + min(n_threads, n_splits) * per_booster


def _allocate(split: Split, n_columns: int, n_cuts: int, device: Device) -> Coded:
    book = Codebook(np.full((n_columns, n_cuts), np.inf), np.zeros(n_columns, np.uint8))
    train = device.xp.empty((n_columns, len(split.train)), np.uint8)
    test = device.xp.empty((n_columns, len(split.test)), np.uint8)
    return Coded(split, book, train, test)


def _fill(
    X: Table, sample: Sample, all_coded: list[Coded], device: Device, seed: int, batch: slice
) -> None:
    """Read a batch of columns, and write its codes and cuts into each split."""
    reading = read_first(load_columns(X, np.arange(batch.start, batch.stop)), device)
    for coded in all_coded:
        stop_if_interrupted()
        book = coded.book
        train, test, levels = _split_numbers(reading, sample, coded.split, device, seed)
        coded.train[batch], cuts, blank_codes = learn_bins(train, book.cuts.shape[1])
        if len(coded.split.test):
            coded.test[batch] = apply_bins(test, cuts, blank_codes)
        book.cuts[batch, : cuts.shape[1]] = to_host(cuts)
        book.blank_codes[batch] = to_host(blank_codes)
        book.origins.update({batch.start + j: origin for j, origin in reading.origins.items()})
        book.levels.update({batch.start + j: known for j, known in levels.items()})


def _split_numbers(
    reading: Reading, sample: Sample, split: Split, device: Device, seed: int
) -> tuple[Array, Array, dict[int, Levels]]:
    """Columns x training rows, columns x test rows, and the numbers that the levels got.

    Unordered categories get ordered target statistics (Prokhorenkova and others, 2018).
    """
    train = reading.numbers.take(device.put(split.train), axis=1)
    test = reading.numbers.take(device.put(split.test), axis=1)
    levels = dict(reading.ordered)
    if not reading.unordered:
        return train, test, levels
    outcome = sample.numbers[split.train]
    counts = sample.counts_at(split.train)
    folds = _encoding_folds(sample, split.train, seed)
    for j, (labels, row_levels) in reading.unordered.items():
        n_levels = len(labels) + EXTRA_LEVELS
        encoded, values = encode_category(row_levels[split.train], n_levels, outcome, folds, counts)
        train[j] = device.put(encoded)
        test[j] = device.put(values[row_levels[split.test]])
        levels[j] = Levels(labels, values)
    return train, test, levels


def _encoding_folds(sample: Sample, rows: np.ndarray, seed: int) -> np.ndarray:
    """The fold of each row, which is encoded from the earlier folds. A group lies in one fold.

    The first folds are small, as their rows have little to learn from.
    """
    units = sample.units_at(rows)
    draws = generator(seed, PruningStream.ENCODING).random(units.max() + 1)
    fold_of_unit = (N_FOLDS * np.sqrt(draws)).astype(np.intp)
    return fold_of_unit[units]
