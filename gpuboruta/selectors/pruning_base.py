"""What the two pruning selectors share: one fit along a path of subsets."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.utils import ClassifierTags, RegressorTags, Tags, get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.validation import check_is_fitted

from gpuboruta import plotting
from gpuboruta.backend.device import choose_device
from gpuboruta.backend.progress import progress_bar
from gpuboruta.backend.workers import Workers, thread_count
from gpuboruta.backend.workload import Workload, models_workload, table_workload
from gpuboruta.data.containers import Table
from gpuboruta.data.positions import column_positions
from gpuboruta.data.slices import load_columns
from gpuboruta.errors import examples
from gpuboruta.pruning.folds import Problem
from gpuboruta.pruning.path import Path, Ranker, evaluate_path
from gpuboruta.pruning.sample import Sample, read_sample
from gpuboruta.pruning.scoring import check_positive_class, default_scoring
from gpuboruta.pruning.search import Search
from gpuboruta.pruning.splits import CV, make_splits, whole, with_dependent_units
from gpuboruta.selectors.base import draw_seed
from gpuboruta.selectors.criterion import check_criterion, check_size, choose_size
from gpuboruta.selectors.parameters import RandomState, check_pruner_params
from gpuboruta.selectors.predicting import PredictingSelector
from gpuboruta.selectors.pruning_trees import as_estimator

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class PathSelector(PredictingSelector):
    """A subclass says which sizes to score, and how to rank the columns."""

    _getters: ClassVar[tuple[str, ...]]  # the names that importance_getter may take

    step: float
    min_features_to_select: int
    always_keep: Sequence[str | int] | None
    cv: CV
    importance_getter: str | Callable
    best_iteration_selection_criteria: str | Callable
    callbacks: Sequence[Callable] | None
    device: str
    n_jobs: int | None
    random_state: RandomState
    verbose: int

    @abstractmethod
    def _sizes(self, n_columns: int, n_forced: int) -> list[int]: ...

    @abstractmethod
    def _rankers(self, search: Search, sizes: list[int]) -> Sequence[Ranker]: ...

    @abstractmethod
    def _ranks_from_codes(self) -> bool:
        """Whether the ranking itself bins X on the device, whatever the estimator."""

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, **fit_params: Any
    ) -> Self:
        """Score subsets of the columns, keep the best, and fit `estimator_` on it.

        Parameters
        ----------
        X : array, frame, sparse matrix, CuPy or Dask array, or ColumnSource
            Rows by features.
        y : array
            Class labels or a quantity.
        sample_weight : array, optional
            Weighs the fits, the rankings and the scores; 0 leaves a row out.
        groups : array, optional
            The subject of each row. Folds that we make keep each group whole. Without groups, they
            keep copied rows together, and a series in blocks.
        **fit_params
            For the estimator's `fit`. Those with an entry for each row are cut to each fold.

        Returns
        -------
        self
            This selector, fitted.
        """
        self._check_params()
        fit_params = self._estimator_fit_params(fit_params)
        _refuse_no_columns(X)
        n_threads = thread_count(self.n_jobs)
        verbose = bool(self.verbose)
        with self._fitting(X) as table:
            forced = column_positions(table, self.always_keep, "always_keep")
            sizes = self._sizes(table.shape[1], len(forced))
            workload = self._workload(table.shape, sizes)
            device = choose_device(self.device, table, workload, verbose=verbose)
            sample = read_sample(table, y, sample_weight, groups, self._task())
            self.task_, self.device_ = sample.task, device.name
            workers = Workers(device, n_threads, verbose)
            with device.active_for_fit():
                search = self._search(table, sample, forced, fit_params, workers)
                self._evaluate_sizes(search, sizes)
            criterion = self.best_iteration_selection_criteria
            self._select_size(choose_size(criterion, self.cv_results_, self._path, search))
        return self

    def set_n_features_to_select(self, n: int) -> Self:
        """Switch to another size in `cv_results_["n_features"]`; `estimator_` follows.

        Returns
        -------
        self
            This selector, changed in place.
        """
        check_is_fitted(self)
        self._select_size(check_size("n", n, self._path))
        return self

    def summary(self) -> pd.DataFrame:
        """One row a feature, best first, with the smallest scored size that holds it.

        Returns
        -------
        DataFrame
            `feature`, `selected` and `rank`, and that size's `n_features`, `mean_test_score` and
            `std_test_score`.
        """
        check_is_fitted(self)
        order = self.feature_order_
        features = {
            "feature": self._feature_names()[order],
            "selected": self.support_[order],
            "rank": self.ranking_[order],
        }
        curve = pd.DataFrame(self.cv_results_).sort_values("n_features", ignore_index=True)
        curve = curve[["n_features", "mean_test_score", "std_test_score"]]
        first_holding = np.searchsorted(curve["n_features"], np.arange(len(order)), side="right")
        curve = curve.astype({"n_features": "Int64"})  # A feature may be in no scored size.
        scores = curve.reindex(first_holding).set_axis(order)
        return pd.DataFrame(features, index=order).join(scores)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Train and test scores against the number of features, as `plot_pruning_curve`.

        Returns
        -------
        matplotlib.axes.Axes
            `ax`, or those of a new figure.
        """
        return plotting.plot_pruning_curve(self, ax=ax)

    def get_metadata_routing(self) -> MetadataRouter:
        """The pruner takes weights and groups itself, and hands on what the estimator asks for.

        Returns
        -------
        MetadataRouter
            For scikit-learn's metadata routing.
        """
        router = MetadataRouter(type(self).__name__).add_self_request(self)
        if self.estimator is None:
            return router
        mapping = MethodMapping().add(caller="fit", callee="fit")
        return router.add(estimator=self.estimator, method_mapping=mapping)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pruner that an earlier version stored lacks the newer parameters."""
        super().__setstate__({"always_keep": None} | state)

    def _estimator_fit_params(self, fit_params: dict[str, Any]) -> dict[str, Any]:
        if fit_params and self.estimator is None:
            raise TypeError(
                f"fit got {examples(fit_params)}, and the default trees take no fit parameters. "
                "Pass an estimator that does. To prune beside covariates, use always_keep."
            )
        if fit_params and get_config()["enable_metadata_routing"]:
            return dict(process_routing(self, "fit", **fit_params).estimator.fit)
        return fit_params

    def _smallest_size(self, n_columns: int, n_forced: int) -> int:
        return min(max(int(self.min_features_to_select), n_forced), n_columns)

    def _workload(self, shape: tuple[int, int], sizes: list[int]) -> Workload:
        """What the device would do: bin X for each fold, and train our trees at each size."""
        binning = table_workload(shape)
        if self.estimator is None:
            return binning if binning.suits_gpu else models_workload(shape[0], sizes)
        if self._ranks_from_codes():
            return binning
        return Workload(suits_gpu=False, reason="the estimator does the work")

    def _search(
        self,
        table: Table,
        sample: Sample,
        forced: np.ndarray,
        fit_params: dict[str, Any],
        workers: Workers,
    ) -> Search:
        seed = draw_seed(self.random_state)
        try:
            sample = with_dependent_units(self.cv, table, sample)
        except (TypeError, ValueError):
            if self.estimator is None:  # The user's may take cells that we cannot, such as lists.
                raise
        folds = make_splits(self.cv, table, sample, seed)
        check_criterion(self.best_iteration_selection_criteria, len(folds))
        check_positive_class(self.scoring, sample.classes)
        self.scoring_ = self.scoring
        if self.scoring is None:
            self.scoring_ = default_scoring(sample, self.estimator)
        if self.estimator is not None:
            table = load_columns(table, np.arange(table.shape[1]))
        problem = Problem(table, sample, forced, self.scoring_, seed, fit_params)
        names = getattr(self, "feature_names_in_", None)
        wrap = partial(as_estimator, names=names, device=self.device, seed=seed)
        return Search(problem, [whole(sample), *folds], self.estimator, wrap, workers, self.n_jobs)

    def _evaluate_sizes(self, search: Search, sizes: list[int]) -> None:
        steps = evaluate_path(self._rankers(search, sizes), sizes, search.run)
        path: Path
        shown = progress_bar(steps, "Pruning", is_shown=bool(self.verbose), total=len(sizes))
        for path, importances in shown:
            # A callback sees the selector as fitted up to this size.
            if self.callbacks or len(path.sizes) == len(sizes):
                self._path = path
                self.cv_results_ = path.results()
                self.feature_order_ = path.order.copy()
                self._select_size(path.sizes[-1])
            for callback in self.callbacks or ():
                callback(self, importances)

    def _select_size(self, size: int) -> None:
        self.ranking_ = self._path.ranking(size)
        self.support_ = self.ranking_ == 1
        self.n_features_ = size
        self.estimator_ = self._path.estimators[size]

    def _check_params(self) -> None:
        check_pruner_params(self, self._task(), self._getters)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        task = getattr(self, "task_", None) or self._task()
        tags.estimator_type = {"classification": "classifier", "regression": "regressor"}.get(task)
        # Few rows may well be pruned to a poor score.
        if task != "regression":
            tags.classifier_tags = ClassifierTags(poor_score=True)
        if task != "classification":
            tags.regressor_tags = RegressorTags(poor_score=True)
        if hasattr(self.estimator, "__sklearn_tags__"):
            input_tags = get_tags(self.estimator).input_tags
            tags.input_tags.allow_nan = input_tags.allow_nan
            tags.input_tags.sparse = input_tags.sparse
            tags.no_validation = True  # The cells are for the estimator to judge.
        return tags


def _refuse_no_columns(X: object) -> None:
    shape = tuple(getattr(X, "shape", ()))
    if shape[1:] == (0,):
        raise ValueError(
            f"X has 0 feature(s) (shape={shape}) while a minimum of 1 is required. If it comes "
            "from GPUBoruta, nothing was confirmed, so there is nothing to prune."
        )
