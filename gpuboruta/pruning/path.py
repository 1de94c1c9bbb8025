"""Scoring nested subsets of the columns, which is the same work backwards and forwards.

Each fold is a lane with its own order of the columns, so no test row has a say in the subset that
it scores. One more lane trains on every row, and gives the order that the user gets.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from gpuboruta.pruning.folds import Fold
from gpuboruta.pruning.orders import Order, forced_first

# Calls a function on each item, in parallel, and gives the results in order.
Map = Callable[[Callable[[Any], Any], Sequence[Any]], list]


class Trial(NamedTuple):
    """What a lane found at one size."""

    order: np.ndarray
    importances: np.ndarray  # one for each column of X
    scores: tuple[float, float] | None  # train and test, in a fold
    estimator: Any  # in the lane of all rows


@dataclass(frozen=True)
class ForwardLane:
    fold: Fold
    order: Order

    def rank(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.order.columns, self.order.merits[len(columns)]

    def start(self) -> np.ndarray:
        return self.order.columns


@dataclass(frozen=True)
class BackwardLane:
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
        importances = np.full(self.fold.job.X.shape[1], np.nan)
        importances[columns] = np.mean(found, axis=0)
        order = self.fold.best_first(columns, importances[columns])
        return forced_first(order, self.fold.job.forced), importances

    def start(self) -> np.ndarray:
        return np.arange(self.fold.job.X.shape[1])


Lane = ForwardLane | BackwardLane


@dataclass
class Path:
    """The sizes tried so far."""

    order: np.ndarray  # from all rows: each subset is a head of it
    sizes: list[int] = field(default_factory=list)
    scores: list[list] = field(default_factory=list)  # sizes x folds x (train, test)
    estimators: dict[int, Any] = field(default_factory=dict)

    def results(self) -> dict[str, np.ndarray]:
        return tabulate(self.sizes, np.array(self.scores))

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


def walk(lanes: Sequence[Lane], sizes: list[int], run: Map) -> Iterator[tuple[Path, np.ndarray]]:
    """After each size, the path and that step's importances. The lane of all rows comes first."""
    orders = [lane.start().copy() for lane in lanes]
    path = Path(orders[0])
    for size in sizes:
        subsets = [np.sort(order[:size]) for order in orders]
        trials = run(_try, list(zip(lanes, subsets, strict=True)))
        for order, trial in zip(orders, trials, strict=True):
            order[: len(trial.order)] = trial.order
        path.sizes.append(size)
        path.scores.append([trial.scores for trial in trials[1:]])
        path.estimators[size] = trials[0].estimator
        yield path, trials[0].importances


def _try(task: tuple[Lane, np.ndarray]) -> Trial:
    lane, columns = task
    if len(lane.fold.split.test):
        return Trial(*lane.rank(columns), lane.fold.scores(columns), None)
    return Trial(*lane.rank(columns), None, lane.fold.estimator(columns))
