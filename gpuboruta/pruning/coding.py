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

FEWEST_BATCH_COLUMNS = 8  # Fewer would each pay for a pass over a row-major table.
CPU_BATCH_CELLS, GPU_BATCH_CELLS = 2**19, 2**23  # many tasks for threads; few launches


def code_count(n_rows: int) -> int:
    """About the root of the rows, from 16 to 64: finer bins would cost time and add little."""
    return int(2 ** np.clip(np.log2(n_rows) // 2, 4, 6))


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
    device, (n_rows, width) = workers.device, X.shape
    most_cuts = code_count(len(sample.kept)) - 2
    # Beside the codes, each running booster holds two copies of its own and its histograms.
    busy = min(workers.n_threads, len(splits))
    device.require(
        width * (len(splits) * (n_rows + 8 * most_cuts) + busy * (3 * n_rows + 500 * most_cuts)),
        "Screen the columns with GPUBoruta first, or use fewer folds.",
    )
    coded = [_empty(split, width, most_cuts, device) for split in splits]
    cells = GPU_BATCH_CELLS if device.is_gpu else CPU_BATCH_CELLS
    parts = chunks(width, max(FEWEST_BATCH_COLUMNS, cells // n_rows))
    workers.map(partial(_fill, by_columns(X), sample, coded, device, seed), parts, "Binning")
    return coded


def _empty(split: Split, width: int, most_cuts: int, device: Device) -> Coded:
    book = Codebook(np.full((width, most_cuts), np.inf), np.zeros(width, np.uint8))
    train, test = (device.xp.empty((width, len(rows)), np.uint8) for rows in split)
    return Coded(split, book, train, test)


def _fill(
    X: Table, sample: Sample, coded: list[Coded], device: Device, seed: int, part: slice
) -> None:
    reading = read_first(load_columns(X, np.arange(part.start, part.stop)), device)
    for one in coded:
        stop_if_interrupted()
        train, test, levels = _split_numbers(reading, sample, one.split, device, seed)
        one.train[part], cuts, blank_codes = learn_bins(train, one.book.cuts.shape[1])
        if len(one.split.test):
            one.test[part] = apply_bins(test, cuts, blank_codes)
        one.book.cuts[part, : cuts.shape[1]] = to_host(cuts)
        one.book.blank_codes[part] = to_host(blank_codes)
        one.book.origins.update({part.start + j: at for j, at in reading.origins.items()})
        one.book.levels.update({part.start + j: known for j, known in levels.items()})


def _split_numbers(
    reading: Reading, sample: Sample, split: Split, device: Device, seed: int
) -> tuple[Array, Array, dict[int, Levels]]:
    """Columns x training rows, columns x test rows, and the numbers that the levels got."""
    train, test = (reading.numbers.take(device.put(rows), axis=1) for rows in split)
    levels = dict(reading.ordered)
    if not reading.unordered:
        return train, test, levels
    outcome, counts = sample.numbers[split.train], sample.counts_at(split.train)
    folds = _encoding_folds(sample, split.train, seed)
    for j, (labels, found) in reading.unordered.items():
        n_levels = len(labels) + 2  # with one for a blank, and one for a new label
        encoded, table = encode_category(found[split.train], n_levels, outcome, folds, counts)
        train[j], test[j] = device.put(encoded), device.put(table[found[split.test]])
        levels[j] = Levels(labels, table)
    return train, test, levels


def _encoding_folds(sample: Sample, rows: np.ndarray, seed: int) -> np.ndarray:
    """A group lies in one fold. The first are small, as their rows have little to learn from."""
    groups = sample.group_numbers
    units = np.arange(len(rows)) if groups is None else groups[rows]
    draws = np.random.default_rng([seed, 2]).random(units.max() + 1)
    return (N_FOLDS * np.sqrt(draws)).astype(np.intp)[units]
