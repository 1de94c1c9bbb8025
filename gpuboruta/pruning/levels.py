"""A number for each level of a category, learnt from training rows without leaking their y."""

import numpy as np

from gpuboruta.pruning.sample import Sample

MOST_PLAIN_LEVELS = 8  # Trees of depth 6 can sort out this many levels in any order.
N_BLOCKS = 32
PRIOR_ROWS = 5.0


def encode_category(
    levels: np.ndarray, n_levels: int, sample: Sample, rows: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Numbers for the training `rows`, which have these `levels`, and each level's number after.

    A training row gets its level's mean outcome in the blocks of rows before its own, and a group
    lies in one block. So no row sees its own y or its group's, and an ID becomes a constant.
    """
    seen, first = np.unique(levels, return_index=True)
    if len(seen) <= MOST_PLAIN_LEVELS:
        table = np.full(n_levels, np.nan, np.float32)
        table[seen] = np.argsort(np.argsort(first))
        return table[levels], table
    outcome, counts = sample.numbers[rows], sample.counts_at(rows)
    counts = np.ones(len(rows)) if counts is None else counts
    if sample.classes is None or len(sample.classes) == 2:
        centred = outcome - np.average(outcome, weights=counts)
        scaled = centred / (np.abs(centred).max() or 1)
        outputs, amounts, usual = np.zeros(len(rows), int), counts * scaled, np.zeros(1)
    else:
        outputs, amounts, usual = outcome, counts, np.bincount(outcome, counts) / counts.sum()

    # Levels are renumbered, so that the tables grow with the levels seen here.
    compact = np.searchsorted(seen, levels)
    sums, totals = np.zeros((len(seen), len(usual)), np.float32), np.zeros(len(seen), np.float32)
    encoded, blocks = np.empty(len(rows), np.float32), _blocks(sample, rows, seed)
    for block in range(N_BLOCKS):
        members = np.flatnonzero(blocks == block)
        at = compact[members]
        encoded[members] = _summary(sums[at], totals[at], usual)
        np.add.at(sums, (at, outputs[members]), amounts[members].astype(np.float32))
        np.add.at(totals, at, counts[members].astype(np.float32))
    table = np.zeros(n_levels, np.float32)
    table[seen] = _summary(sums, totals, usual)
    return encoded, table


def _blocks(sample: Sample, rows: np.ndarray, seed: int) -> np.ndarray:
    """The first blocks are small, since their rows have little before them to learn from."""
    groups = sample.group_numbers
    units = np.arange(len(rows)) if groups is None else groups[rows]
    draws = np.random.default_rng([seed, 2]).random(units.max() + 1)
    return (N_BLOCKS * np.sqrt(draws)).astype(np.uint8)[units]


def _summary(sums: np.ndarray, totals: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """The shrunk mean; among several classes, the one most in excess, and then that excess."""
    excess = (sums - totals[:, None] * usual) / (totals[:, None] + PRIOR_ROWS)
    return excess.argmax(axis=1) + excess.max(axis=1)
