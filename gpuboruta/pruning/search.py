"""Setting up each fold's ranker, for the default trees or for the user's estimator."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.parallel import Parallel, delayed

from gpuboruta.backend.workers import Workers
from gpuboruta.pruning.coding import Coded, code_splits
from gpuboruta.pruning.early_stopping import EarlyStopping
from gpuboruta.pruning.estimator_fold import EstimatorFold
from gpuboruta.pruning.folds import Fold, Problem
from gpuboruta.pruning.information import Information
from gpuboruta.pruning.orders import Order, by_getter
from gpuboruta.pruning.path import BackwardRanker, ForwardRanker
from gpuboruta.pruning.splits import Split, holdout_splits
from gpuboruta.pruning.tree_fold import AsEstimator, TreeFold
from gpuboruta.pruning.tree_training import TreeTrainer

# Orders the columns from their information, the sizes to score and the forced columns.
InformationRule = Callable[[Information, list[int], np.ndarray], Order]


@dataclass(frozen=True)
class Search:
    """Makes a ranker for each split. Codes and hold-outs are made only if a ranker needs them."""

    problem: Problem
    splits: list[Split]  # all rows, then each fold
    estimator: BaseEstimator | None  # None for the default trees
    as_estimator: AsEstimator
    workers: Workers
    n_jobs: int | None

    def backward(self, getter: str | Callable) -> list[BackwardRanker]:
        if getter in ("auto", "shap"):
            return [BackwardRanker(fold, getter, []) for fold in self._folds()]
        holdouts = chain.from_iterable(self._holdouts)
        if any(split.has_empty_side for split in holdouts):
            raise ValueError(
                "A training fold has too few rows or groups to hold some out for "
                "importance_getter. Use importance_getter='auto', or larger training folds."
            )
        pairs = zip(self._folds(), self._holdout_folds(), strict=True)
        return [BackwardRanker(fold, getter, inner) for fold, inner in pairs]

    def forward_by_getter(self, getter: Callable, sizes: list[int]) -> list[ForwardRanker]:
        # One fold after another, since a getter may keep state from one call to the next.
        orders = [by_getter(getter, self.problem, rows, sizes) for rows, _ in self.splits]
        return list(map(ForwardRanker, self._folds(), orders))

    def forward_by_shap(self, sizes: list[int]) -> list[ForwardRanker]:
        """In the order of one model of all the columns."""
        rankers = self.backward("shap")
        ranked = self.run(_rank_all, rankers)
        orders = [Order(order, dict.fromkeys(sizes, values)) for order, values in ranked]
        return list(map(ForwardRanker, (ranker.fold for ranker in rankers), orders))

    def forward(self, rule: InformationRule, sizes: list[int]) -> list[ForwardRanker]:
        def order(coded: Coded) -> Order:
            information = Information(coded.train, self.problem.sample, coded.split.train)
            return rule(information, sizes, self.problem.forced)

        orders = self.workers.map(order, self._coded, "Ranking")
        return list(map(ForwardRanker, self._folds(), orders))

    def run(self, task: Callable, items: Sequence) -> list:
        """Threads for our trees. Processes for an estimator, which may share a global generator."""
        if self.estimator is None:
            return self.workers.map(task, items)
        return list(Parallel(self.n_jobs)(delayed(task)(item) for item in items))

    def _folds(self) -> list[Fold]:
        if self.estimator is not None:
            return [EstimatorFold(self.problem, split, self.estimator) for split in self.splits]
        return [self._tree_fold(k, trainer) for k, trainer in enumerate(self._trainers)]

    def _holdout_folds(self) -> list[list[Fold]]:
        """For each of the splits, the folds that lie inside its training rows."""
        if self.estimator is not None:
            make = partial(EstimatorFold, self.problem, template=self.estimator)
            return [list(map(make, holdouts)) for holdouts in self._holdouts]
        coded = iter(self._code(list(chain.from_iterable(self._holdouts))))
        return [
            [self._tree_fold(k, self._trainer(k, next(coded))) for _ in holdouts]
            for k, holdouts in enumerate(self._holdouts)
        ]

    def _tree_fold(self, k: int, trainer: TreeTrainer) -> TreeFold:
        """A fold for split number `k`, or one inside it."""
        return TreeFold(self.problem, trainer, self._stoppings[k], self.as_estimator)

    def _trainer(self, k: int, coded: Coded) -> TreeTrainer:
        """Each split has a thread, and the threads beyond those are shared out among them."""
        n_threads, n_spare = divmod(self.workers.n_threads, len(self.splits))
        if k < n_spare:
            n_threads += 1
        return TreeTrainer(coded, self.problem.sample, self.problem.forced, n_threads)

    @cached_property
    def _trainers(self) -> list[TreeTrainer]:
        return [self._trainer(k, coded) for k, coded in enumerate(self._coded)]

    @cached_property
    def _stoppings(self) -> list[EarlyStopping]:
        return list(map(EarlyStopping, self._trainers, self._holdouts))

    @cached_property
    def _holdouts(self) -> list[list[Split]]:
        return holdout_splits(self.problem.sample, self.splits, self.problem.seed)

    @cached_property
    def _coded(self) -> list[Coded]:
        return self._code(self.splits)

    def _code(self, splits: list[Split]) -> list[Coded]:
        problem = self.problem
        return code_splits(problem.X, problem.sample, splits, self.workers, problem.seed)


def _rank_all(ranker: BackwardRanker) -> tuple[np.ndarray, np.ndarray]:
    return ranker.rank(ranker.initial_order())
