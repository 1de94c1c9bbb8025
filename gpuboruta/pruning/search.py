"""Setting up the lanes of a path, for the default trees or for the user's estimator."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from sklearn.utils.parallel import Parallel, delayed

from gpuboruta.backend.workers import Workers
from gpuboruta.pruning import orders
from gpuboruta.pruning.coding import Coded, code_splits
from gpuboruta.pruning.estimator_fold import EstimatorFold
from gpuboruta.pruning.folds import Fold, Job
from gpuboruta.pruning.information import Information
from gpuboruta.pruning.path import BackwardLane, ForwardLane
from gpuboruta.pruning.splits import Split, inner_splits
from gpuboruta.pruning.tree_fold import Dress, TreeFold


@dataclass(frozen=True)
class Search:
    job: Job
    splits: list[Split]  # all rows, then each fold
    estimator: Any
    dress: Dress
    workers: Workers
    n_jobs: int | None

    def backward(self, getter: Any) -> list[BackwardLane]:
        inner: list[list[Split]] = [[] for _ in self.splits]
        if getter != "auto":
            inner = inner_splits(self.job.sample, self.splits, self.job.seed)
        folds = self._folds(self.splits + [split for some in inner for split in some])
        rest = iter(folds[len(inner) :])
        pairs = zip(folds, inner, strict=False)
        return [BackwardLane(fold, getter, [next(rest) for _ in some]) for fold, some in pairs]

    def forward(self, getter: Any, sizes: list[int]) -> list[ForwardLane]:
        if callable(getter):
            # One fold after another, since a getter may keep state from one call to the next.
            found = [orders.by_getter(getter, self.job, rows, sizes) for rows, _ in self.splits]
            return list(map(ForwardLane, self._folds(self.splits), found))
        rule = orders.by_mrmr if getter == "mrmr" else orders.by_information
        coded = self._code(self.splits)
        found = self.workers.map(
            lambda one: rule(
                Information(one.train, self.job.sample, one.split.train), sizes, self.job.forced
            ),
            coded,
            "Ranking",
        )
        return list(map(ForwardLane, self._folds(self.splits, coded), found))

    def run(self, task: Callable[[Any], Any], items: Sequence[Any]) -> list:
        """Threads for our trees. Processes for an estimator, which may share a global generator."""
        if self.estimator is None:
            return self.workers.map(task, items)
        return list(Parallel(self.n_jobs)(delayed(task)(item) for item in items))

    def _folds(self, splits: list[Split], coded: list[Coded] | None = None) -> list[Fold]:
        if self.estimator is not None:
            return [EstimatorFold(self.job, split, self.estimator) for split in splits]
        device = self.workers.device
        return [TreeFold(self.job, one, device, self.dress) for one in coded or self._code(splits)]

    def _code(self, splits: list[Split]) -> list[Coded]:
        return code_splits(self.job.X, self.job.sample, splits, self.workers, self.job.seed)
