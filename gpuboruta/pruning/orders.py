"""The order in which forward selection takes the columns, from one fold's training rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gpuboruta.backend.workers import stop_if_interrupted
from gpuboruta.pruning.folds import Problem, checked_importances
from gpuboruta.pruning.information import Information

# Scores every column, given those that are taken already.
ColumnScores = Callable[[list[int]], np.ndarray]


class Order(NamedTuple):
    columns: np.ndarray  # all of them, best first
    scores: dict[int, np.ndarray]  # for each size, those by which its last column was taken


def forced_first(order: np.ndarray, forced: np.ndarray) -> np.ndarray:
    others = order[~np.isin(order, forced)]
    return np.concatenate([forced, others])


def by_information(information: Information, sizes: list[int], forced: np.ndarray) -> Order:
    """By mutual information with y, each column alone."""
    relevance = information.with_outcome()
    order = forced_first(np.argsort(-relevance, kind="stable"), forced)
    return Order(order, dict.fromkeys(sizes, relevance))


def by_mrmr(
    information: Information, sizes: list[int], forced: np.ndarray, *, scheme: str, redundancy: str
) -> Order:
    """Minimum redundancy, maximum relevance (Peng, Long and Ding, 2005)."""
    relevance = information.with_outcome()
    # Each column's mutual information with the columns taken: its sum, and its maximum.
    total = np.zeros(len(relevance))
    largest = np.zeros(len(relevance))
    # A constant is redundant with nothing, and would otherwise beat useful, correlated columns.
    relevance[information.is_constant()] = -np.inf

    def score(taken: list[int]) -> np.ndarray:
        if taken:
            shared = np.maximum(information.with_column(taken[-1]), 0)
            np.add(total, shared, out=total)
            np.maximum(largest, shared, out=largest)
        penalty = largest if redundancy == "max" else total / max(len(taken), 1)
        if scheme == "difference":
            return relevance - penalty
        # Noise shares nothing with the columns taken, and would win by a division by 0.
        return relevance / np.maximum(penalty, information.chance_level)

    return _greedy(score, len(relevance), sizes, forced)


def by_getter(getter: Callable, problem: Problem, rows: np.ndarray, sizes: list[int]) -> Order:
    """By the user's `getter(X, y, taken)`, on these training rows."""
    width = problem.X.shape[1]
    table = problem.table(rows, np.arange(width))
    y = problem.sample.y[rows]

    def score(taken: list[int]) -> np.ndarray:
        return checked_importances(getter(table, y, taken), width)

    return _greedy(score, width, sizes, problem.forced)


def _greedy(score: ColumnScores, width: int, sizes: list[int], forced: np.ndarray) -> Order:
    """Take the best column, score the rest again, and so on up to the largest size."""
    taken: list[int] = []
    left = np.arange(width)
    scores_by_size = {}
    wanted = set(sizes)
    for size in range(1, max(sizes) + 1):
        stop_if_interrupted()
        scores = score(list(taken))
        is_forced = size <= len(forced)
        best = np.searchsorted(left, forced[size - 1]) if is_forced else scores[left].argmax()
        taken.append(int(left[best]))
        left = np.delete(left, best)
        if size in wanted:
            scores_by_size[size] = scores
    rest = left[np.argsort(-scores[left], kind="stable")]
    return Order(np.concatenate([taken, rest]), scores_by_size)
