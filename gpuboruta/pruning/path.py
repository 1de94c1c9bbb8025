"""Scoring nested subsets of the columns, which is the same work backwards and forwards.

Each fold ranks the columns on its own training rows, so no test row has a say in the subset that
it scores (Ambroise and McLachlan, 2002). One more ranker trains on every row, and gives the order
that the user gets.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from gpuboruta.pruning.folds import Fold
from gpuboruta.pruning.orders import Order, forced_first

# Calls a function on each item, in parallel, and gives the results in order.
Map = Callable[[Callable, Sequence], list]


class Evaluation(NamedTuple):
    """What a ranker found at one size."""

    order: np.ndarray  # positions in X, best first
    importances: np.ndarray  # one for each column of X
    scores: tuple[float, float] | None  # train and test, in a fold
    estimator: BaseEstimator | None  # from all rows


@dataclass(frozen=True)
class ForwardRanker:
    """Forward selection, whose order is known before any model is fitted."""

    fold: Fold
    order: Order

    def rank(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.order.columns, self.order.scores[len(columns)]

    def initial_order(self) -> np.ndarray:
        return self.order.columns


@dataclass(frozen=True)
class BackwardRanker:
    """Recursive feature elimination (Guyon, Weston, Barnhill and Vapnik, 2002)."""

    fold: Fold
    getter: str | Callable
    inner: list[Fold]  # splits of the training rows, unless the getter is "auto" or "shap"

    def rank(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """These columns best first, and an importance for each of X's: NaN for the others."""
        if callable(self.getter):
            by_fold = [fold.importances_by(self.getter, columns) for fold in self.inner]
        elif self.getter == "permutation":
            by_fold = [fold.permutation_importances(columns) for fold in self.inner]
        elif self.getter == "shap":
            by_fold = [self.fold.shap_importances(columns)]
        else:
            by_fold = [self.fold.own_importances(columns)]
        importances = np.full(self.fold.problem.X.shape[1], np.nan)
        importances[columns] = np.mean(by_fold, axis=0)
        order = self.fold.best_first(columns, importances[columns])
        return forced_first(order, self.fold.problem.forced), importances

    def initial_order(self) -> np.ndarray:
        return np.arange(self.fold.problem.X.shape[1])


Ranker = ForwardRanker | BackwardRanker


@dataclass
class Path:
    """The sizes tried so far."""

    order: np.ndarray  # from all rows: each subset is a prefix of it
    sizes: list[int] = field(default_factory=list)
    scores: list[list] = field(default_factory=list)  # sizes x folds x (train, test)
    estimators: dict[int, BaseEstimator] = field(default_factory=dict)

    def results(self) -> dict[str, np.ndarray]:
        return tabulate(self.sizes, np.array(self.scores))

    def test_scores(self) -> np.ndarray:
        """Sizes x folds."""
        return np.array(self.scores)[:, :, 1]

    def ranking(self, size: int) -> np.ndarray:
        """1 for the subset of this size, 2 for what the next larger size adds, and so on."""
        larger = np.sort([other for other in self.sizes if other >= size])
        places = np.argsort(self.order)  # of each column in the order
        return 1 + np.searchsorted(larger, places, side="right")


def tabulate(sizes: list[int], scores: np.ndarray) -> dict[str, np.ndarray]:
    """`cv_results_` from an array of sizes x folds x (train, test)."""
    results = {"n_features": np.array(sizes)}
    for part, table in (("test", scores[:, :, 1]), ("train", scores[:, :, 0])):
        results[f"mean_{part}_score"] = table.mean(axis=1)
        results[f"std_{part}_score"] = table.std(axis=1)
        results |= {f"split{k}_{part}_score": fold for k, fold in enumerate(table.T)}
    return results


def result_keys(n_folds: int) -> list[str]:
    """The keys that `cv_results_` will have."""
    return list(tabulate([1], np.zeros((1, n_folds, 2))))


def step_sizes(start: int, stop: int, step: float, n_forced: int = 0) -> list[int]:
    """From `start` to `stop`, by a count or by a fraction of the columns that are not forced."""
    sizes = [start]
    while (size := sizes[-1]) != stop:
        stride = int(step) if step >= 1 else max(1, int(step * (size - n_forced)))
        sizes.append(min(size + stride, stop) if size < stop else max(size - stride, stop))
    return sizes


def evaluate_path(
    rankers: Sequence[Ranker], sizes: list[int], run: Map
) -> Iterator[tuple[Path, np.ndarray]]:
    """After each size, the path and that step's importances. The ranker of all rows comes first."""
    orders = [ranker.initial_order().copy() for ranker in rankers]
    path = Path(orders[0])
    for size in sizes:
        subsets = [np.sort(order[:size]) for order in orders]
        evaluations = run(_evaluate, list(zip(rankers, subsets, strict=True)))
        for order, evaluation in zip(orders, evaluations, strict=True):
            order[: len(evaluation.order)] = evaluation.order
        of_all_rows, *of_folds = evaluations
        path.sizes.append(size)
        path.scores.append([evaluation.scores for evaluation in of_folds])
        path.estimators[size] = of_all_rows.estimator
        yield path, of_all_rows.importances


def _evaluate(task: tuple[Ranker, np.ndarray]) -> Evaluation:
    ranker, columns = task
    order, importances = ranker.rank(columns)
    if len(ranker.fold.split.test):
        return Evaluation(order, importances, ranker.fold.scores(columns), estimator=None)
    return Evaluation(order, importances, scores=None, estimator=ranker.fold.estimator(columns))
