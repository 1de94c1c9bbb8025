"""Scoring nested subsets of the columns, which is the same work backwards and forwards.

Each fold ranks the columns on its own training rows, so no test row has a say in the subset that
it scores. One more ranker trains on every row, and gives the order that the user gets.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from gpuboruta.pruning.folds import Fold
from gpuboruta.pruning.orders import Order, forced_first

# Calls a function on each item, in parallel, and gives the results in order.
Map = Callable[[Callable[[Any], Any], Sequence[Any]], list]


class Evaluation(NamedTuple):
    """What a ranker found at one size."""

    order: np.ndarray
    importances: np.ndarray  # one for each column of X
    scores: tuple[float, float] | None  # train and test, in a fold
    estimator: Any  # from all rows


@dataclass(frozen=True)
class ForwardRanker:
    fold: Fold
    order: Order

    def rank(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.order.columns, self.order.scores[len(columns)]

    def start(self) -> np.ndarray:
        return self.order.columns


@dataclass(frozen=True)
class BackwardRanker:
    fold: Fold
    getter: Any
    inner: list[Fold]  # splits of the training rows, unless the getter is "auto"

    def rank(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if callable(self.getter):
            found = [fold.importances_by(self.getter, columns) for fold in self.inner]
        elif self.getter == "permutation":
            found = [fold.permutation_importances(columns) for fold in self.inner]
        else:
            found = [self.fold.own_importances(columns)]
        importances = np.full(self.fold.problem.X.shape[1], np.nan)
        importances[columns] = np.mean(found, axis=0)
        order = self.fold.best_first(columns, importances[columns])
        return forced_first(order, self.fold.problem.forced), importances

    def start(self) -> np.ndarray:
        return np.arange(self.fold.problem.X.shape[1])


Ranker = ForwardRanker | BackwardRanker


@dataclass
class Path:
    """The sizes tried so far."""

    order: np.ndarray  # from all rows: each subset is a head of it
    sizes: list[int] = field(default_factory=list)
    scores: list[list] = field(default_factory=list)  # sizes x folds x (train, test)
    estimators: dict[int, Any] = field(default_factory=dict)

    def results(self) -> dict[str, np.ndarray]:
        return tabulate(self.sizes, np.array(self.scores))

    def test_scores(self) -> np.ndarray:
        """Sizes x folds."""
        return np.array(self.scores)[:, :, 1]

    def ranking(self, size: int) -> np.ndarray:
        """1 for the subset of this size, 2 for what the next larger size adds, and so on."""
        larger = np.sort([other for other in self.sizes if other >= size])
        return 1 + np.searchsorted(larger, np.argsort(self.order), side="right")


def tabulate(sizes: list[int], scores: np.ndarray) -> dict[str, np.ndarray]:
    """`cv_results_` from an array of sizes x folds x (train, test)."""
    results = {"n_features": np.array(sizes)}
    for part, table in (("test", scores[:, :, 1]), ("train", scores[:, :, 0])):
        results[f"mean_{part}_score"] = table.mean(axis=1)
        results[f"std_{part}_score"] = table.std(axis=1)
        results |= {f"split{k}_{part}_score": fold for k, fold in enumerate(table.T)}
    return results


def step_sizes(start: int, stop: int, step: float, n_forced: int = 0) -> list[int]:
    """From `start` to `stop`, by a count or by a fraction of the columns that are not forced."""
    sizes = [start]
    while left := stop - sizes[-1]:
        stride = int(step) if step >= 1 else max(1, int(step * (sizes[-1] - n_forced)))
        sizes.append(sizes[-1] + int(np.sign(left)) * min(stride, abs(left)))
    return sizes


def evaluate_path(
    rankers: Sequence[Ranker], sizes: list[int], run: Map
) -> Iterator[tuple[Path, np.ndarray]]:
    """After each size, the path and that step's importances. The ranker of all rows comes first."""
    orders = [ranker.start().copy() for ranker in rankers]
    path = Path(orders[0])
    for size in sizes:
        subsets = [np.sort(order[:size]) for order in orders]
        evaluations = run(_evaluate, list(zip(rankers, subsets, strict=True)))
        for order, evaluation in zip(orders, evaluations, strict=True):
            order[: len(evaluation.order)] = evaluation.order
        path.sizes.append(size)
        path.scores.append([evaluation.scores for evaluation in evaluations[1:]])
        path.estimators[size] = evaluations[0].estimator
        yield path, evaluations[0].importances


def _evaluate(task: tuple[Ranker, np.ndarray]) -> Evaluation:
    ranker, columns = task
    if len(ranker.fold.split.test):
        return Evaluation(*ranker.rank(columns), ranker.fold.scores(columns), None)
    return Evaluation(*ranker.rank(columns), None, ranker.fold.estimator(columns))
