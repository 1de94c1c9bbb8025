"""What the two pruning selectors share: one fit along a path of subsets, and its final model."""

import traceback
import warnings
from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import deepcopy
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import MetaEstimatorMixin, is_classifier, is_regressor
from sklearn.metrics import get_scorer_names
from sklearn.utils import ClassifierTags, RegressorTags, Tags, get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from gpuboruta import plotting
from gpuboruta.backend.device import choose_device
from gpuboruta.backend.progress import progress_bar
from gpuboruta.backend.workers import Workers, thread_count
from gpuboruta.backend.workload import Workload, models_workload, table_workload
from gpuboruta.best_iteration_selection import select_best_by_key, select_best_within_tolerance
from gpuboruta.data.containers import Table
from gpuboruta.data.outcomes import as_vector, as_weights
from gpuboruta.data.positions import column_positions
from gpuboruta.data.slices import load_columns
from gpuboruta.errors import examples
from gpuboruta.pruning.baseline import no_size_beats_a_constant
from gpuboruta.pruning.folds import Problem
from gpuboruta.pruning.path import Path, Ranker, evaluate_path, tabulate
from gpuboruta.pruning.sample import Sample, read_sample
from gpuboruta.pruning.scoring import check_positive_class, default_scoring, score_estimator
from gpuboruta.pruning.search import Search
from gpuboruta.pruning.splits import make_splits, whole, with_dependent_units
from gpuboruta.selectors.base import TableSelector, draw_seed, is_between, is_count, require
from gpuboruta.selectors.pruning_trees import BinnedTreesClassifier, as_estimator

TASKS = ("auto", "classification", "regression")


def _estimator_has(method: str) -> Callable[[Any], bool]:
    def check(selector: Any) -> bool:
        estimator = getattr(selector, "estimator_", selector.estimator)
        if estimator is None and selector.task != "regression":
            estimator = BinnedTreesClassifier
        return hasattr(estimator, method)

    return check


class PathSelector(MetaEstimatorMixin, TableSelector):
    _getters: ClassVar[tuple[str, ...]]

    estimator: Any
    step: float
    min_features_to_select: int
    always_keep: Sequence[str | int] | None
    cv: Any
    scoring: Any
    importance_getter: Any
    best_iteration_selection_criteria: Any
    callbacks: Sequence[Callable] | None
    task: str
    device: str
    n_jobs: int | None
    random_state: Any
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
        fit_params = self._for_the_estimator(fit_params)
        _refuse_no_columns(X)
        n_threads, verbose = thread_count(self.n_jobs), bool(self.verbose)
        with self._fitting(X) as table:
            forced = column_positions(table, self.always_keep, "always_keep")
            sizes = self._sizes(table.shape[1], len(forced))
            workload = self._workload(table.shape, sizes)
            device = choose_device(self.device, table, workload, verbose=verbose)
            sample = read_sample(table, y, sample_weight, groups, self._task())
            self.task_, self.device_ = sample.task, device.name
            if self._task() == "auto":
                _warn_of_unstratified_folds(sample)
            workers = Workers(device, n_threads, verbose)
            with device.active_for_fit():
                search = self._search(table, sample, forced, fit_params, workers)
                self._evaluate_sizes(search, sizes)
            self._select_size(self._best_size(search))
        return self

    def set_n_features_to_select(self, n: int) -> Self:
        """Switch to another size in `cv_results_["n_features"]`; `estimator_` follows.

        Returns
        -------
        self
            This selector, changed in place.
        """
        check_is_fitted(self)
        self._select_size(self._scored_size("n", n))
        return self

    def predict(self, X: Any) -> Any:
        """Predict from all the columns seen in `fit`; only the selected ones are read.

        Returns
        -------
        array
            A label or a quantity for each row.
        """
        selected = self._selected(X)
        return self.estimator_.predict(selected)

    @available_if(_estimator_has("predict_proba"))
    def predict_proba(self, X: Any) -> Any:
        """Each class's probability, where `estimator_` gives them.

        Returns
        -------
        array
            Of shape (rows, classes), in the order of `classes_`.
        """
        selected = self._selected(X)
        return self.estimator_.predict_proba(selected)

    @available_if(_estimator_has("predict_log_proba"))
    def predict_log_proba(self, X: Any) -> Any:
        """The logarithm of `predict_proba`, where `estimator_` gives it.

        Returns
        -------
        array
            Of shape (rows, classes), in the order of `classes_`.
        """
        selected = self._selected(X)
        return self.estimator_.predict_log_proba(selected)

    @available_if(_estimator_has("decision_function"))
    def decision_function(self, X: Any) -> Any:
        """The margins of `estimator_`, where it gives them.

        Returns
        -------
        array
            One entry a row for two classes, and otherwise one for each class.
        """
        selected = self._selected(X)
        return self.estimator_.decision_function(selected)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The score of `estimator_` under `scoring`.

        Returns
        -------
        float
            Without `scoring`, the estimator's own score: accuracy or R2 for the trees.
        """
        selected = self._selected(X)
        weights = None if sample_weight is None else as_weights(selected, sample_weight)
        labels = as_vector(selected, y, "y")
        self._refuse_other_classes(labels)
        return score_estimator(self.scoring, self.estimator_, selected, labels, weights)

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
        scores = curve.astype({"n_features": "Int64"}).reindex(first_holding).set_axis(order)
        return pd.DataFrame(features, index=order).join(scores)

    def plot(self, ax: Any = None) -> Any:
        """Train and test scores against the number of features, as `plot_pruning_curve`.

        Returns
        -------
        matplotlib.axes.Axes
            `ax`, or those of a new figure.
        """
        return plotting.plot_pruning_curve(self, ax=ax)

    @property
    def classes_(self) -> np.ndarray:
        return self.estimator_.classes_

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

    def _for_the_estimator(self, fit_params: dict[str, Any]) -> dict[str, Any]:
        if fit_params and self.estimator is None:
            raise TypeError(
                f"fit got {examples(fit_params)}, and the default trees take no fit parameters. "
                "Pass an estimator that does. To prune beside covariates, use always_keep."
            )
        if fit_params and get_config()["enable_metadata_routing"]:
            return dict(process_routing(self, "fit", **fit_params).estimator.fit)
        return fit_params

    def _refuse_other_classes(self, labels: np.ndarray) -> None:
        """Before a fit, scikit-learn cannot know that "auto" means classes, and stratify."""
        if self.task_ != "classification" or self._task() != "auto":
            return
        is_new = ~pd.Series(labels).isin(self.classes_.tolist()).to_numpy()
        if is_new.mean() > 0.5:
            raise ValueError(
                f"Most of y is in classes that fit never saw: {examples(pd.unique(labels[is_new]))}"
                ". Pass task='classification', so that scikit-learn stratifies its folds, or "
                "task='regression' if y is a quantity."
            )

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
        # The user's estimator may take cells that we cannot read, such as lists.
        with suppress(*(() if self.estimator is None else (TypeError, ValueError))):
            sample = with_dependent_units(self.cv, table, sample)
        splits = make_splits(self.cv, table, sample, seed)
        name, key = "best_iteration_selection_criteria", self.best_iteration_selection_criteria
        keys = ["auto", *tabulate([1], np.zeros((1, len(splits), 2)))]
        require(name, key, callable(key) or key in keys, f"a callable or one of {keys}")
        if self.estimator is not None:
            table = load_columns(table, np.arange(table.shape[1]))
        names = getattr(self, "feature_names_in_", None)
        wrap = partial(as_estimator, names=names, device=self.device, seed=seed)
        check_positive_class(self.scoring, sample.classes)
        scoring = self.scoring
        self.scoring_ = default_scoring(sample, self.estimator) if scoring is None else scoring
        problem = Problem(table, sample, forced, self.scoring_, seed, fit_params)
        return Search(problem, [whole(sample), *splits], self.estimator, wrap, workers, self.n_jobs)

    def _evaluate_sizes(self, search: Search, sizes: list[int]) -> None:
        steps = evaluate_path(self._rankers(search, sizes), sizes, search.run)
        path: Path
        shown = progress_bar(steps, "Pruning", is_shown=bool(self.verbose), total=len(sizes))
        for path, importances in shown:
            if self.callbacks or len(path.sizes) == len(sizes):
                self._path, self.cv_results_ = path, path.results()
                self.feature_order_ = path.order.copy()
                self._select_size(path.sizes[-1])
            for callback in self.callbacks or ():
                callback(self, importances)

    def _best_size(self, search: Search) -> int:
        criterion = self.best_iteration_selection_criteria
        if criterion == "auto":
            return self._auto_size(search)
        if not callable(criterion):
            return select_best_by_key(self.cv_results_, criterion)
        size = criterion(deepcopy(self.cv_results_))
        return self._scored_size("The answer of best_iteration_selection_criteria", size)

    def _auto_size(self, search: Search) -> int:
        sizes, folds = self._path.sizes, search.splits[1:]
        # The `score` of any other kind of estimator may mean anything.
        is_known = self.estimator is None or self.scoring_ is not None or self._task() != "auto"
        if len(sizes) == 1 or not is_known:
            return select_best_within_tolerance(self.cv_results_)
        if no_size_beats_a_constant(self._path.test_scores(), search.problem, folds):
            warnings.warn(
                "No number of features predicts clearly better than a constant, so the largest "
                f"that was scored, {max(sizes)}, is kept. Try more rows, another scoring or "
                "estimator, or the logarithm of a skewed y; or call set_n_features_to_select.",
                stacklevel=4,
            )
            return max(sizes)
        return select_best_within_tolerance(self.cv_results_)

    def _scored_size(self, name: str, size: Any) -> int:
        sizes = self._path.sizes
        holds = is_between(size, 0, np.inf) and size in sizes
        require(name, size, holds, f"one of the sizes that were scored, {sorted(sizes)}")
        return int(size)

    def _select_size(self, size: int) -> None:
        self.ranking_ = self._path.ranking(size)
        self.support_ = self.ranking_ == 1
        self.n_features_, self.estimator_ = size, self._path.estimators[size]

    def _selected(self, X: Any) -> Table:
        check_is_fitted(self)
        return load_columns(self._check_table(X, reset=False), np.flatnonzero(self.support_))

    def _task(self) -> str:
        """The task as far as the parameters tell."""
        if hasattr(self.estimator, "__sklearn_tags__"):
            if is_classifier(self.estimator):
                return "classification"
            if is_regressor(self.estimator):
                return "regression"
        return self.task

    def _check_params(self) -> None:
        estimator, step, cv, getter = self.estimator, self.step, self.cv, self.importance_getter
        holds = estimator is None or all(hasattr(estimator, m) for m in ("fit", "get_params"))
        require("estimator", estimator, holds, "None or a scikit-learn estimator")
        require("task", self.task, self.task in TASKS, f"one of {TASKS}")
        holds = self.task in ("auto", self._task())
        require("task", self.task, holds, f"'auto' or {self._task()!r} for this estimator")
        holds = is_between(step, 0, 2**62) and (step < 1 or step == int(step))
        require("step", step, holds, "a whole number of 1 or more, or a fraction in (0, 1)")
        least = self.min_features_to_select
        require("min_features_to_select", least, is_count(least), "a whole number of 1 or more")
        holds = cv is None or is_count(cv, 2) or hasattr(cv, "split") or np.iterable(cv)
        holds = holds and not isinstance(cv, str)
        require("cv", cv, holds, "None, 2 or more folds, a splitter or a list of (train, test)")
        scoring = self.scoring
        holds = scoring is None or callable(scoring) or scoring in get_scorer_names()
        require("scoring", scoring, holds, "None, a callable or one of get_scorer_names()")
        holds = callable(getter) or (isinstance(getter, str) and getter in self._getters)
        require("importance_getter", getter, holds, f"a callable or one of {self._getters}")
        calls = () if self.callbacks is None else self.callbacks
        holds = isinstance(calls, Sequence) and all(map(callable, calls))
        require("callbacks", calls, holds, "None or a list of callables")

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
            theirs = get_tags(self.estimator).input_tags
            tags.input_tags.allow_nan, tags.input_tags.sparse = theirs.allow_nan, theirs.sparse
            tags.no_validation = True  # The cells are for the estimator to judge.
        return tags


def _warn_of_unstratified_folds(sample: Sample) -> None:
    """A scorer of the caller's own never reaches `score`, and would give 0 without a word."""
    if sample.classes is None or np.count_nonzero(np.diff(sample.numbers)) >= len(sample.classes):
        return
    callers = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(None))
    if any(name.startswith("sklearn.model_selection") for name in callers):
        warnings.warn(
            "The rows are sorted by class, and with task='auto' scikit-learn does not stratify a "
            "number of folds, so the scores may be far too low. Pass task='classification'.",
            stacklevel=3,
        )


def _refuse_no_columns(X: Any) -> None:
    shape = tuple(getattr(X, "shape", ()))
    if shape[1:] == (0,):
        raise ValueError(
            f"X has 0 feature(s) (shape={shape}) while a minimum of 1 is required. If it comes "
            "from GPUBoruta, nothing was confirmed, so there is nothing to prune."
        )
