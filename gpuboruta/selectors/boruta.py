"""GPUBoruta, the all-relevant selector."""

from collections.abc import Sequence
from copy import copy
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from gpuboruta import plotting
from gpuboruta.backend.device import check_request
from gpuboruta.backend.estimators import gpu_request
from gpuboruta.backend.probe import gpu_problem
from gpuboruta.backend.workers import make_workers, thread_count
from gpuboruta.boruta import decisions
from gpuboruta.boruta.estimator_judge import check_target
from gpuboruta.boruta.rounds import Selection
from gpuboruta.data.containers import is_dask
from gpuboruta.data.feature_groups import FeatureGroups
from gpuboruta.data.positions import column_positions
from gpuboruta.data.sources import OnCluster
from gpuboruta.data.study import prepare_study
from gpuboruta.method import Settings, select
from gpuboruta.needed.search import Needed
from gpuboruta.selectors.base import TableSelector, draw_seed
from gpuboruta.selectors.depth import warn_of_depth
from gpuboruta.selectors.details import Details, stand_in_names, target_names
from gpuboruta.selectors.group_summary import group_names, group_table
from gpuboruta.selectors.notices import PYTHON, Notices
from gpuboruta.selectors.parameters import (
    RandomState,
    check_boruta_params,
    check_fdr,
    require_count,
)
from gpuboruta.selectors.ranking import best_first, ranks
from gpuboruta.selectors.support import Decided

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class GPUBoruta(TableSelector):
    """Find every feature that carries information about y, redundant ones included.

    Each round pits the columns against shuffled copies, their shadows. Screens nominate the best
    of both, and give the q-values. A column *hits* when it gains more in XGBoost's trees than the
    round's best shadow. It is confirmed by one hit and a q-value of at most `fdr`.

    Parameters
    ----------
    alpha : float, default=0.05
        The chance of wrongly rejecting, which sets the rounds: ceil(log2(columns / alpha)).
        Under the classic rule, the level of both tests.
    perc : float, default=100
        The percentile of the shadows' importances that a hit must exceed.
    bonferroni : bool, default=True
        Whether `alpha` is divided by the number of columns.
    fdr : float or None, default=0.1
        The share of false discoveries to allow, from 0.001. Rounds are added until there are about
        1 / fdr. None confirms on one hit, as published. The classic rule does not use it.
    keep : {"relevant", "needed", "tentative"}, default="relevant"
        "needed" selects only the confirmed columns that a model needs beside each other.
        "tentative" selects the tentative as well as the confirmed.
    max_features : int, optional
        Of those, select at most this many: the best together. `always_keep` counts towards it,
        and all stay. With `feature_groups` it counts groups.
    feature_groups : sequence, Series or dict, optional
        Columns to decide together: a label for each column, or a list of columns for each group's
        name, which may overlap. A column in no group is judged alone. See `group_summary`.
    importance : {"gain", "shap"}, default="gain"
        "shap" counts hits on the mean absolute TreeSHAP value, from the same trees.
    always_keep : list of names or positions, optional
        These are selected whatever they tell, and the others are judged by what they add to them.
    task : {"auto", "classification", "regression", "survival"}, default="auto"
        "auto" tells it from y. Whole numbers are then screened both as classes and as counts.
    device : {"auto", "cpu", "cuda", "cuda:N"}, default="auto"
        "auto" takes a GPU that works if X is on it or has 50 million cells, and otherwise the CPU.
    n_estimators : int or "auto", default="auto"
        Trees in each boosted model ("auto" is 24). More also raise the columns and rows that the
        joint model gets, and so find deeper interactions. With an `estimator`, its number of trees.
    xgb_params : dict, optional
        XGBoost parameters that override ours in every model.
    screen : bool, default=True
        False sends every column to the joint model, not only those that the screens rank first.
    pairs : {"auto", "all"}, default="auto"
        "all" searches every pair of columns for a product that matters though neither does alone.
        "auto" does so up to 512 columns, and beyond that within a budget that is larger on a GPU.
    dependence : {"auto", "series", "none"}, default="auto"
        "auto" looks for copied rows, for a series in the order of the rows, and for kinship among
        genotypes, and allows for what it finds. "series" says that the order is time, even where
        it looks like sorting. "none" takes the rows as independent.
    rule : {"greedy", "classic"}, default="greedy"
        "classic" is Kursa and Rudnicki's binomial test.
    max_iter : int, default=100
        The most rounds that the classic rule may take.
    estimator : estimator with `feature_importances_`, optional
        Replaces the screens and XGBoost. It is fitted on all real and shadow columns, which stay
        on the GPU for an XGBoost estimator that trains there.
    n_jobs : int, optional
        Threads; all cores by default. The result does not depend on it.
    random_state : int, RandomState or Generator, optional
        One seed gives one result on a device.
    verbose : int or bool, default=0
        Show progress bars, with the time left.

    Attributes
    ----------
    support_, support_weak_ : bool arrays
        The selected features, and the tentative ones.
    confirmed_ : bool array
        It differs from `support_` only with `keep`, `max_features` or `always_keep`.
    ranking_ : int array
        1 for selected, 2 for tentative or not needed, then from 3 the rejected, by importance.
    n_features_, n_iter_ : int
        The number of selected features, and of rounds.
    hits_, feature_importances_, pvalues_, qvalues_ : arrays, one entry a feature
        Importance is XGBoost's total gain, for a target of variance 1: in a tree of the feature's
        own, or in the joint model if that is larger and clear of the shadows there. It is 0 for a
        feature that the screens did not nominate.
    shadow_pvalues_ : array
        The share of shadows that did as well as each feature: uniform for those that do not matter.
    scores_ : array
        The evidence behind the p-values: -log p, before it is checked against the shadows.
    dependence_ : dict
        A sentence on what was found and done, under "copies", "order", "sorting" or "kinship".
    notes_ : list of str
        What the fit did not look for or could not tell, such as pairs that were not searched.
    importance_history_ : array of shape (n_iter_, n_features_in_)
        Each feature's importance in each round.
    shadow_threshold_history_ : array of shape (n_iter_,)
        The importance that a hit had to exceed in each round.
    task_, device_ : str
        What "auto" chose.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from gpuboruta import GPUBoruta
    >>> X, y = make_friedman1(500, 20, random_state=0)  # Five columns matter.
    >>> selector = GPUBoruta(fdr=0.01, random_state=0).fit(X, y)
    >>> selector.get_feature_names_out().tolist()
    ['x0', 'x1', 'x2', 'x3', 'x4']
    >>> selector.summary()[["feature", "decision"]].head(1)
      feature   decision
    3      x3  confirmed
    >>> selector.top(2).transform(X).shape
    (500, 2)
    >>> selector.with_fdr(0.001).n_features_
    5
    """

    def __init__(
        self,
        *,
        alpha: float = 0.05,
        perc: float = 100,
        bonferroni: bool = True,
        fdr: float | None = 0.1,
        keep: str = "relevant",
        max_features: int | None = None,
        feature_groups: Any = None,
        importance: str = "gain",
        always_keep: Sequence[str | int] | None = None,
        task: str = "auto",
        device: str = "auto",
        n_estimators: int | str = "auto",
        xgb_params: dict[str, Any] | None = None,
        screen: bool = True,
        pairs: str = "auto",
        dependence: str = "auto",
        rule: str = "greedy",
        max_iter: int = 100,
        estimator: BaseEstimator | None = None,
        n_jobs: int | None = None,
        random_state: RandomState = None,
        verbose: int = 0,
    ) -> None:
        self.alpha = alpha
        self.perc = perc
        self.bonferroni = bonferroni
        self.fdr = fdr
        self.keep = keep
        self.max_features = max_features
        self.feature_groups = feature_groups
        self.importance = importance
        self.always_keep = always_keep
        self.task = task
        self.device = device
        self.n_estimators = n_estimators
        self.xgb_params = xgb_params
        self.screen = screen
        self.pairs = pairs
        self.dependence = dependence
        self.rule = rule
        self.max_iter = max_iter
        self.estimator = estimator
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        covariates: Any = None,
        groups: Any = None,
    ) -> Self:
        """Select the features of X that bear on y.

        Parameters
        ----------
        X : array, frame, sparse matrix, CuPy or Dask array, or ColumnSource
            Rows by features. Text, categories, dates and blanks need no encoding.
        y : class labels, a quantity, or a structured (event, time) array
            Or a table of several labels and quantities: a feature is relevant if it bears on any.
        sample_weight : array, optional
            Relative weights of the rows; 0 leaves a row out.
        covariates : array or frame, optional
            Numbers or categories. A column is confirmed only for what it adds beyond them.
        groups : array, optional
            The subject, family or donor of each row, where rows are not independent.

        Returns
        -------
        GPUBoruta
            This selector, fitted.
        """
        check_boruta_params(self, has_covariates=covariates is not None)
        seed = draw_seed(self.random_state)
        n_threads = thread_count(self.n_jobs)
        settings = Settings(**{field.name: getattr(self, field.name) for field in fields(Settings)})
        with self._fitting(X) as table:
            forced = column_positions(table, self.always_keep, "always_keep")
            given = self.feature_groups
            sets = None if given is None else FeatureGroups.of(table, given)
            is_distributed = is_dask(X) or isinstance(X, OnCluster)
            workers, cluster = make_workers(
                self._device_request(), table, n_threads, bool(self.verbose), is_distributed
            )
            study = prepare_study(table, y, sample_weight, covariates, groups, task=self.task)
            check_target(self.estimator, study)
            targets = target_names(y)
            result = select(table, study, forced, sets, targets, settings, workers, cluster, seed)
        findings = result.findings
        self._details: Details | None = Details.of(result, table)
        self.task_ = study.task
        self.device_ = workers.device.name if cluster is None else max(cluster.used)
        self.dependence_ = findings.sentences()
        self._trends = findings.trends
        self._forced = forced
        self._needed = result.needed
        self._groups = result.groups
        self._limit = self.max_features
        self._store(result.selection)
        self._notices = Notices.of(self, study, findings, result.leaks)
        self.notes_ = list(self._notices.about_limits(PYTHON))
        self._notices.warn(is_empty=not self.n_features_)
        warn_of_depth(table, study, int(self.confirmed_.sum()))
        return self

    @property
    def notices_(self) -> Notices:
        """The facts behind this fit's warnings, for a program that words them in its own way."""
        return self._notices

    def summary(self) -> pd.DataFrame:
        """One row a feature, best first: by decision, then by importance.

        With `keep="needed"` or `max_features`, the selected come first, and any first few of them
        are a good set of that size.

        Returns
        -------
        DataFrame
            Indexed by the position in X: `feature`, `decision`, `rank`, `hits`, `importance`,
            `pvalue`, `qvalue` and `joint_importance`, the gain in the joint model alone. Then what
            each confirmed or tentative feature does, from `effect` on.
            With `keep` or `max_features`, also `selected`, and `stand_in` for one left out.
            With `feature_groups`, also the `feature_group` whose decision and statistics it has.
        """
        check_is_fitted(self)
        names = self._feature_names()
        masks = [self.confirmed_, self.support_weak_, self.support_]
        decision = np.select(masks, ["confirmed", "tentative", "forced"], "rejected")
        table = {
            "feature": names,
            "decision": decision,
            "rank": self.ranking_,
            "hits": self.hits_,
            "importance": self.feature_importances_,
            "pvalue": self.pvalues_,
            "qvalue": self.qvalues_,
        }
        summary = pd.DataFrame(table)
        if self._joint_importances is not None:
            summary.insert(7, "joint_importance", self._joint_importances.astype(float))
        # A forced feature is tested beside itself, which says nothing of whether it matters.
        summary.loc[self._forced, ["pvalue", "qvalue"]] = np.nan
        if self._details is not None:
            summary = summary.join(self._details.table(names))
        if self._needed is not None or self.keep == "tentative":
            summary["selected"] = self.support_
        if self._groups is not None:
            summary["feature_group"] = group_names(self._groups, names)[self._groups.deciding]
        elif (needed := self._needed_as_kept()) is not None:
            summary["stand_in"] = stand_in_names(needed, self._forced, names)
        return summary.take(self._best_first())

    def group_summary(self) -> pd.DataFrame:
        """One row for each of `feature_groups`, and for each column in none, best first.

        Returns
        -------
        DataFrame
            `group`, `decision`, `selected`, `n_features`, `hits`, `importance`, `pvalue` and
            `qvalue`; the `test` that gave the p-value; and its `best_member`.
        """
        check_is_fitted(self)
        if self._groups is None:
            raise ValueError("This fit has no groups of columns. Fit with feature_groups.")
        is_forced = np.isin(np.arange(self.n_features_in_), self._forced)
        masks = self.confirmed_, is_forced, self.support_
        return group_table(self._groups, self._feature_names(), self.scores_, *masks)

    def plot(self, top: int = 30, ax: "Axes | None" = None) -> "Axes":
        """The `top` features' importances against the shadow threshold, as `plot_importances`.

        Returns
        -------
        matplotlib.axes.Axes
            `ax`, or those of a new figure.
        """
        return plotting.plot_importances(self, top=top, ax=ax)

    def with_fdr(self, fdr: float | None) -> Self:
        """A copy of this fit, decided at another `fdr` without refitting.

        Returns
        -------
        GPUBoruta
            The copy. This selector is left as it is.
        """
        check_is_fitted(self)
        check_fdr(fdr)
        if self._needed is not None:
            raise ValueError(f"The best columns together depend on fdr. Fit again with fdr={fdr}.")
        if self._finest_fdr is None:
            raise ValueError("The classic rule has no fdr to change. Fit with rule='greedy'.")
        if fdr is not None and fdr < self._finest_fdr:
            raise ValueError(
                f"fdr={fdr} is finer than this fit can resolve: its {self.n_iter_} rounds reach "
                f"{self._finest_fdr:.3g}. Fit again with fdr={fdr}, which runs more rounds."
            )
        confirmed, tentative = decisions.guard(self.hits_, self.qvalues_, fdr)
        other = copy(self).set_params(fdr=fdr)
        other._limit = None
        other._groups = self._groups and self._groups.with_fdr(fdr)
        other._set_decisions(confirmed, tentative)
        return other

    def top(self, k: int) -> Self:
        """A copy of this fit that keeps its best `k` confirmed; the rest become tentative.

        With `keep="needed"` or `max_features` they are the best `k` together, and the rest stay
        confirmed. `k` counts as `max_features` does, which unlike this survives `clone`.

        Returns
        -------
        GPUBoruta
            The copy. This selector is left as it is.
        """
        check_is_fitted(self)
        require_count("k", k)
        other = copy(self)
        other._limit = k
        confirmed, tentative = self.confirmed_, self.support_weak_
        if self._needed is not None:
            other._needed = replace(self._needed, count=len(self._needed.order))
        else:
            is_kept = np.isin(np.arange(len(confirmed)), self._decided().kept("relevant", k))
            confirmed, tentative = confirmed & is_kept, tentative | (confirmed & ~is_kept)
        other._set_decisions(confirmed, tentative)
        return other

    def __setstate__(self, state: dict[str, Any]) -> None:
        """An older selector lacks the newer parameters. 0.1.0 took all rows as independent."""
        added: dict[str, Any] = {"pairs": "auto", "dependence": "none"}
        added |= {"keep": "relevant", "always_keep": None}
        added |= {"max_features": None, "feature_groups": None, "importance": "gain"}
        if "support_" in state:
            added |= {"dependence_": {}, "notes_": [], "confirmed_": state["support_"]}
            added |= dict.fromkeys(("_trends", "_forced"), np.empty(0, int))
            added |= dict.fromkeys(("_details", "_needed", "_joint_importances"))
            added |= dict.fromkeys(("_groups", "_limit"))
        super().__setstate__(added | state)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _device_request(self) -> str:
        """An estimator that trains on a GPU gets its shadows there, however small X is."""
        wanted = gpu_request(self.estimator)
        if self.device == "auto" and wanted and not gpu_problem(check_request(wanted) or 0):
            return wanted
        return self.device

    def _store(self, selection: Selection) -> None:
        self.hits_ = selection.hits
        self.scores_ = selection.scores
        self.pvalues_ = selection.pvalues
        self.qvalues_ = selection.qvalues
        self.shadow_pvalues_ = selection.shadow_pvalues
        self.importance_history_ = selection.history
        self.shadow_threshold_history_ = selection.thresholds
        self.feature_importances_ = selection.importances
        self._joint_importances = selection.joint_importances
        self.n_iter_ = len(selection.history)
        self._finest_fdr = selection.finest_fdr
        self._set_decisions(selection.confirmed, selection.tentative)

    def _set_decisions(self, confirmed: np.ndarray, tentative: np.ndarray) -> None:
        """The fitted masks and ranks: the rule's, with drifting, forced and needed columns."""
        confirmed, tentative = confirmed.copy(), tentative.copy()
        trends = self._trends if self._groups is None else self._groups.whole(self._trends)
        tentative[trends] = ~confirmed[trends]
        confirmed[self._forced] = tentative[self._forced] = False
        self.confirmed_ = confirmed
        self.support_weak_ = tentative
        self.support_ = np.zeros_like(confirmed)
        self.support_[self._decided().kept(self.keep, self._limit)] = True
        self.n_features_ = int(self.support_.sum())
        is_in_doubt = confirmed | tentative
        self.ranking_ = ranks(self.support_, is_in_doubt, self.feature_importances_, self.scores_)

    def _decided(self) -> Decided:
        order = np.lexsort((-self.scores_, -self.feature_importances_))
        confirmed, tentative = order[self.confirmed_[order]], order[self.support_weak_[order]]
        return Decided(confirmed, tentative, self._forced, self._needed, self._groups)

    def _needed_as_kept(self) -> Needed | None:
        """Its order, with the count of those that are selected. Groups come whole, out of it."""
        if self._needed is None or self._groups is not None:
            return None
        return replace(self._needed, count=int(self.support_[self._needed.order].sum()))

    def _best_first(self) -> np.ndarray:
        needed, importances = self._needed_as_kept(), self.feature_importances_
        return best_first(self.ranking_, self.confirmed_, needed, importances, self.scores_)
