"""The order in which forward selection takes the columns, from one fold's training rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gpuboruta.backend.workers import stop_if_interrupted
from gpuboruta.pruning.folds import Job, checked_importances
from gpuboruta.pruning.information import Information

# Scores every column, given those that are taken already.
Merits = Callable[[list[int]], np.ndarray]


class Order(NamedTuple):
    columns: np.ndarray  # all of them, best first
    merits: dict[int, np.ndarray]  # for each size, the scores by which its last column was taken


def forced_first(order: np.ndarray, forced: np.ndarray) -> np.ndarray:
    return np.r_[forced, order[~np.isin(order, forced)]]


def by_information(information: Information, sizes: list[int], forced: np.ndarray) -> Order:
    relevance = information.with_outcome()
    order = forced_first(np.argsort(-relevance, kind="stable"), forced)
    return Order(order, dict.fromkeys(sizes, relevance))


def by_mrmr(information: Information, sizes: list[int], forced: np.ndarray) -> Order:
    """Relevance less the mean redundancy with the columns taken (Peng, Long and Ding, 2005)."""
    relevance = information.with_outcome()
    redundancy = np.zeros_like(relevance)
    # A constant is redundant with nothing, and would otherwise beat useful, correlated columns.
    relevance[information.constant()] = -np.inf

    def merits(taken: list[int]) -> np.ndarray:
        if taken:
            redundancy[:] += np.maximum(information.with_column(taken[-1]), 0)
        return relevance - redundancy / max(len(taken), 1)

    return _greedy(merits, len(relevance), sizes, forced)


def by_getter(getter: Callable, job: Job, rows: np.ndarray, sizes: list[int]) -> Order:
    width = job.X.shape[1]
    table, y = job.table(rows, np.arange(width)), job.sample.y[rows]

    def merits(taken: list[int]) -> np.ndarray:
        return checked_importances(getter(table, y, taken), width)

    return _greedy(merits, width, sizes, job.forced)


def _greedy(merits: Merits, width: int, sizes: list[int], forced: np.ndarray) -> Order:
    taken: list[int] = []
    left, kept, wanted = np.arange(width), {}, set(sizes)
    for size in range(1, max(sizes) + 1):
        stop_if_interrupted()
        scores = merits(list(taken))
        is_forced = size <= len(forced)
        best = np.searchsorted(left, forced[size - 1]) if is_forced else scores[left].argmax()
        taken.append(int(left[best]))
        left = np.delete(left, best)
        if size in wanted:
            kept[size] = scores
    return Order(np.r_[taken, left[np.argsort(-scores[left], kind="stable")]], kept)
