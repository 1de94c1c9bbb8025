"""Binning X once for each fold, by cuts that only the fold's training rows have seen."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from gpuboruta.backend.arrays import Array, chunks, namespace, to_host
from gpuboruta.backend.device import Device
from gpuboruta.backend.workers import Workers, stop_if_interrupted
from gpuboruta.data.binning import apply_cuts, find_cuts
from gpuboruta.data.containers import Table, by_columns
from gpuboruta.data.slices import load_columns
from gpuboruta.pruning.information import joint_counts
from gpuboruta.pruning.levels import encode_category
from gpuboruta.pruning.reading import Levels, Reading, read_again, read_first
from gpuboruta.pruning.sample import Sample
from gpuboruta.pruning.splits import Split

FEWEST_BATCH_COLUMNS = 8


def code_count(n_rows: int) -> int:
    """About the root of the rows, from 16 to 64: finer bins would cost time and add little."""
    return int(2 ** np.clip(np.log2(n_rows) // 2, 4, 6))


@dataclass(frozen=True)
class Codebook:
    """How to turn columns into codes. It lives on the host, and the keys are positions."""

    cuts: np.ndarray
    blank_codes: np.ndarray  # 0, or the middle code of a column that had no blank to learn from
    origins: dict[int, int] = field(default_factory=dict)
    levels: dict[int, Levels] = field(default_factory=dict)

    def pick(self, columns: np.ndarray) -> "Codebook":
        old = list(enumerate(columns.tolist()))
        origins = {k: self.origins[j] for k, j in old if j in self.origins}
        levels = {k: self.levels[j] for k, j in old if j in self.levels}
        return Codebook(self.cuts[columns], self.blank_codes[columns], origins, levels)

    def codes(self, piece: Table) -> np.ndarray:
        return _codes(read_again(piece, self.origins, self.levels), self.cuts, self.blank_codes)


@dataclass(frozen=True)
class Coded:
    """One split's codes on the device, one row a column."""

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
    cells = 2**23 if device.is_gpu else 2**19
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
        one.train[part], cuts, blank_codes = _learn_cuts(train, one.book.cuts.shape[1])
        if len(one.split.test):
            one.test[part] = _codes(test, cuts, blank_codes)
        one.book.cuts[part, : cuts.shape[1]] = to_host(cuts)
        one.book.blank_codes[part] = to_host(blank_codes)
        one.book.origins.update({part.start + j: at for j, at in reading.origins.items()})
        one.book.levels.update({part.start + j: known for j, known in levels.items()})


def _split_numbers(
    reading: Reading, sample: Sample, split: Split, device: Device, seed: int
) -> tuple[Array, Array, dict[int, Levels]]:
    train, test = (reading.numbers.take(device.put(rows), axis=1) for rows in split)
    levels = dict(reading.ordered)
    for j, (labels, found) in reading.unordered.items():
        encoded, table = encode_category(
            found[split.train], len(labels) + 2, sample, split.train, seed
        )
        train[j], test[j] = device.put(encoded), device.put(table[found[split.test]])
        levels[j] = Levels(labels, table)
    return train, test, levels


def _learn_cuts(numbers: Array, most_cuts: int) -> tuple[Array, Array, Array]:
    """The codes of training rows, the cuts, and the code that a blank will get."""
    xp = namespace(numbers)
    ordered = xp.sort(numbers, axis=1)
    cuts = find_cuts(ordered, np.arange(1, most_cuts + 1) / (most_cuts + 1), most_cuts)
    codes = _codes(numbers, cuts, xp.zeros(len(numbers), np.uint8))
    counts = joint_counts(codes, cuts.shape[1] + 2)[:, :, 0]
    below = counts[:, 1:].cumsum(axis=1).astype(np.intp)
    middle = 1 + (2 * below < below[:, -1:]).sum(axis=1)
    blank_codes = xp.where(counts[:, 0] > 0, 0, middle).astype(np.uint8)

    # Cuts move midway between their neighbours, so that a rounded value keeps its code.
    last = numbers.shape[1] - 1
    low, high = (
        xp.take_along_axis(ordered, xp.clip(below[:, :-1] + k, 0, last), axis=1) for k in (-1, 0)
    )
    with np.errstate(invalid="ignore"):
        midway = low / 2 + high / 2
    return codes, xp.where((low <= midway) & (midway < high), midway, cuts), blank_codes


def _codes(numbers: Array, cuts: Array, blank_codes: Array) -> Array:
    """Values start at code 1, whether or not these rows have a blank."""
    xp = namespace(numbers)
    blank = xp.isnan(numbers)
    if not blank.any():
        return apply_cuts(numbers, cuts) + np.uint8(1)
    codes = apply_cuts(xp.where(blank, -np.inf, numbers), cuts) + np.uint8(1)
    return xp.where(blank, blank_codes[:, None], codes)
