"""RecursiveEliminationCV and ForwardSelectorCV, which find the small set that predicts best."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from sklearn.base import BaseEstimator

from gpuboruta.pruning.orders import by_information, by_mrmr
from gpuboruta.pruning.path import Ranker, step_sizes
from gpuboruta.pruning.scoring import Scoring
from gpuboruta.pruning.search import Search
from gpuboruta.pruning.splits import CV
from gpuboruta.selectors.parameters import (
    RandomState,
    is_count,
    require,
)
from gpuboruta.selectors.pruning_base import PathSelector

AUTO_MAX_FEATURES = 100  # A longer list is seldom wanted, and each size costs a fit.
# The first of each is the default.
MRMR_OPTIONS = {"mrmr_scheme": ("difference", "quotient"), "mrmr_redundancy": ("mean", "max")}


class RecursiveEliminationCV(PathSelector):
    """Drop the least important features step by step, and keep the fewest that score as well.

    Each fold ranks the features on its own training rows, so no test row has a say in the subset
    that it scores. The features that are kept come from the same steps on all rows.

    Parameters
    ----------
    estimator : scikit-learn estimator, optional
        It gets the columns in X's own container. By default, XGBoost `hist` trees on `device`,
        which take text, categories, dates and blanks.
    step : int or float, default=0.2
        Features to drop at each step: a count, or a fraction of those left.
    min_features_to_select : int, default=1
        The smallest size to score; all the columns, if X has fewer.
    always_keep : list of column names or positions, optional
        These are in every model and always selected. Every size counts them.
    cv : int, splitter or list of (train, test), optional
        A number (5 by default) makes shuffled folds, with even classes and whole groups.
    scoring : str or callable, optional
        As in scikit-learn. By default the sizes are scored by "neg_log_loss" where the model gives
        probabilities, and otherwise by its `score`: R2 for the trees.
    importance_getter : {"auto", "shap", "permutation"} or callable, default="auto"
        "auto" is the trees' gain beyond chance, `feature_importances_`, or the size of `coef_`
        times the column's standard deviation. "shap" is the mean absolute TreeSHAP value, in the
        default trees or an XGBoost estimator.
        "permutation" and a callable `(estimator, X, y)` use held-out rows of the training fold.
    best_iteration_selection_criteria : str or callable, default="auto"
        "auto" is the fewest features that score about as well as the best size. Or a key of
        `cv_results_` to maximise, with ties to fewer features; or a function from `cv_results_`
        to a size, such as those in `gpuboruta.best_iteration_selection`. If no size beats a
        constant, "auto" warns and keeps the largest.
    callbacks : list of callables, optional
        Each is called as `(selector, importances)` after each step, with the selector fitted up to
        that size. There is one importance for each column of X, NaN once it is dropped.
    task : {"auto", "classification", "regression"}, default="auto"
        Set "classification" for stratified folds in an outer cross-validation.
    device : {"auto", "cpu", "cuda", "cuda:N"}, default="auto"
        "auto" takes a GPU that works if X is on it or the work is large, and otherwise the CPU.
    n_jobs : int, optional
        For the trees, threads: all cores by default. For an `estimator`, processes that each take
        a fold: one by default. The result does not depend on it.
    random_state : int, RandomState or Generator, optional
        It also seeds an `estimator` whose own `random_state` is None.
    verbose : int or bool, default=0
        Show progress bars.

    Attributes
    ----------
    cv_results_ : dict of arrays, one entry a size
        `n_features`, and `mean_`, `std_` and `split{k}_` of `test_score` and `train_score`.
    support_ : bool array
        The selected features.
    n_features_ : int
        Their number.
    ranking_ : int array
        1 for the selected features, 2 for those that the next larger size adds, and so on.
    feature_order_ : int array
        The positions of the columns, best first. The subset of size n is the first n.
    estimator_ : estimator
        Fitted on the selected columns of all rows.
    scoring_ : str, callable or None
        What `cv_results_` was scored by; None is the estimator's `score`.
    task_, device_ : str
        What "auto" chose.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from gpuboruta import RecursiveEliminationCV
    >>> X, y = make_friedman1(500, 20, random_state=0)  # Five columns matter.
    >>> pruner = RecursiveEliminationCV(step=0.5, cv=3, random_state=0).fit(X, y)
    >>> pruner.get_feature_names_out().tolist()
    ['x0', 'x1', 'x2', 'x3', 'x4']
    >>> pruner.predict(X).shape
    (500,)
    >>> pruner.set_n_features_to_select(1).get_feature_names_out().tolist()
    ['x3']
    """

    _getters = ("auto", "shap", "permutation")

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        *,
        step: float = 0.2,
        min_features_to_select: int = 1,
        always_keep: Sequence[str | int] | None = None,
        cv: CV = None,
        scoring: Scoring = None,
        importance_getter: str | Callable = "auto",
        best_iteration_selection_criteria: str | Callable = "auto",
        callbacks: Sequence[Callable] | None = None,
        task: str = "auto",
        device: str = "auto",
        n_jobs: int | None = None,
        random_state: RandomState = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.step = step
        self.min_features_to_select = min_features_to_select
        self.always_keep = always_keep
        self.cv = cv
        self.scoring = scoring
        self.importance_getter = importance_getter
        self.best_iteration_selection_criteria = best_iteration_selection_criteria
        self.callbacks = callbacks
        self.task = task
        self.device = device
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _sizes(self, n_columns: int, n_forced: int) -> list[int]:
        smallest = self._smallest_size(n_columns, n_forced)
        return step_sizes(n_columns, smallest, self.step, n_forced)

    def _rankers(self, search: Search, sizes: list[int]) -> Sequence[Ranker]:
        return search.backward(self.importance_getter)

    def _ranks_from_codes(self) -> bool:
        return False


class ForwardSelectorCV(PathSelector):
    """Add the most promising features step by step, and keep the fewest that score as well.

    The attributes and the other parameters are those of `RecursiveEliminationCV`.

    Parameters
    ----------
    step : int or float, default=0.2
        Features to add between two scores: a count, or a fraction of those taken.
    max_features_to_select : int, "auto" or None, default="auto"
        The largest size to score. "auto" is 100, or twice `min_features_to_select` if that is
        more. None goes on to all the columns.
    importance_getter : {"auto", "mrmr", "shap"} or callable, default="auto"
        "auto" is mutual information with y. "mrmr" sets it against the mutual information with
        the features taken. A callable `(X, y, taken)` gets a fold's training rows and the list of
        positions taken so far, and returns a score for every column. "shap" is the mean absolute
        TreeSHAP value in one model of all the columns.
    mrmr_scheme : {"difference", "quotient"}, default="difference"
        Whether mRMR subtracts the redundancy from the relevance, or divides by it.
    mrmr_redundancy : {"mean", "max"}, default="mean"
        Whether the redundancy is the mean or the largest over the features taken.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from gpuboruta import ForwardSelectorCV
    >>> X, y = make_friedman1(500, 20, random_state=0)  # Five columns matter.
    >>> pruner = ForwardSelectorCV(max_features_to_select=3, cv=3, random_state=0).fit(X, y)
    >>> pruner.cv_results_["n_features"].tolist()
    [1, 2, 3]
    >>> pruner.summary()["feature"].iloc[0]
    'x3'
    """

    _getters = ("auto", "mrmr", "shap")

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        *,
        step: float = 0.2,
        min_features_to_select: int = 1,
        max_features_to_select: int | str | None = "auto",
        always_keep: Sequence[str | int] | None = None,
        cv: CV = None,
        scoring: Scoring = None,
        importance_getter: str | Callable = "auto",
        mrmr_scheme: str = "difference",
        mrmr_redundancy: str = "mean",
        best_iteration_selection_criteria: str | Callable = "auto",
        callbacks: Sequence[Callable] | None = None,
        task: str = "auto",
        device: str = "auto",
        n_jobs: int | None = None,
        random_state: RandomState = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.step = step
        self.min_features_to_select = min_features_to_select
        self.max_features_to_select = max_features_to_select
        self.always_keep = always_keep
        self.cv = cv
        self.scoring = scoring
        self.importance_getter = importance_getter
        self.mrmr_scheme = mrmr_scheme
        self.mrmr_redundancy = mrmr_redundancy
        self.best_iteration_selection_criteria = best_iteration_selection_criteria
        self.callbacks = callbacks
        self.task = task
        self.device = device
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pruner that an earlier version stored lacks the mRMR options."""
        super().__setstate__({"mrmr_scheme": "difference", "mrmr_redundancy": "mean"} | state)

    def _sizes(self, n_columns: int, n_forced: int) -> list[int]:
        smallest = self._smallest_size(n_columns, n_forced)
        limit = self.max_features_to_select
        if limit == "auto":
            limit = max(AUTO_MAX_FEATURES, 2 * smallest)
        largest = n_columns if limit is None else min(int(limit), n_columns)
        rule = f"at least the {n_forced} columns of always_keep"
        require("max_features_to_select", limit, largest >= n_forced, rule)
        return step_sizes(smallest, largest, self.step, n_forced)

    def _rankers(self, search: Search, sizes: list[int]) -> Sequence[Ranker]:
        if callable(self.importance_getter):
            return search.forward_by_getter(self.importance_getter, sizes)
        if self.importance_getter == "auto":
            return search.forward(by_information, sizes)
        if self.importance_getter == "shap":
            return search.forward_by_shap(sizes)
        rule = partial(by_mrmr, scheme=self.mrmr_scheme, redundancy=self.mrmr_redundancy)
        return search.forward(rule, sizes)

    def _ranks_from_codes(self) -> bool:
        return self.importance_getter in ("auto", "mrmr")

    def _check_params(self) -> None:
        super()._check_params()
        least, most = self.min_features_to_select, self.max_features_to_select
        holds = most in (None, "auto") or is_count(most, least)
        rule = f"'auto', None, or at least min_features_to_select={least}"
        require("max_features_to_select", most, holds, rule)
        for name, choices in MRMR_OPTIONS.items():
            value = getattr(self, name)
            require(name, value, value in choices, f"one of {choices}")
            # Not an error, as a grid search may cross these options with the getter.
            if value != choices[0] and self.importance_getter != "mrmr":
                message = f"{name}={value!r} has no effect. Pass importance_getter='mrmr' as well."
                warnings.warn(message, stacklevel=3)
