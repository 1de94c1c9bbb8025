"""GPUBoruta, the all-relevant selector."""

import warnings
from copy import copy
from dataclasses import fields
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from gpuboruta import plotting
from gpuboruta.backend import trees
from gpuboruta.backend.device import choose_device
from gpuboruta.backend.workers import Cluster, Workers, thread_count
from gpuboruta.boruta import decisions
from gpuboruta.boruta.method import Settings, select
from gpuboruta.boruta.rules import Selection
from gpuboruta.data.containers import is_dask
from gpuboruta.data.outcomes import TASKS
from gpuboruta.data.sources import OnCluster
from gpuboruta.data.study import Study, prepare_study
from gpuboruta.selectors.base import TableSelector, draw_seed, is_between, is_count, require

FINEST_FDR = 0.001


class EmptySelectionWarning(UserWarning):
    """No feature was confirmed."""


class GPUBoruta(TableSelector):
    """Find every feature that carries information about y, redundant ones included.

    Each round pits the columns against shuffled copies, their shadows. A column *hits* when its
    importance is above the shadows'. It is confirmed by one hit and a q-value of at most `fdr`.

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
    task : {"auto", "classification", "regression", "survival"}, default="auto"
    device : {"auto", "cpu", "cuda", "cuda:N"}, default="auto"
        "auto" takes a GPU that works if X is on it or has 50 million cells, and otherwise the CPU.
    n_estimators : int or "auto", default="auto"
        Trees for each block of columns in a round ("auto" is 24); more give steadier importances.
        With an `estimator`, its number of trees.
    xgb_params : dict, optional
        XGBoost parameters that override ours in every pass.
    screen : bool, default=True
        False sends every column to the trees, not only those that pass the screens.
    rule : {"greedy", "classic"}, default="greedy"
        "classic" is Kursa and Rudnicki's binomial test.
    max_iter : int, default=100
        The most rounds that the classic rule may take.
    estimator : estimator with `feature_importances_`, optional
        Replaces the screens and XGBoost. It is fitted on all real and shadow columns.
    n_jobs : int, optional
        Threads; all cores by default. The result does not depend on it.
    random_state : int, RandomState or Generator, optional
    verbose : int or bool, default=0
        Show progress bars, with the time left.

    Attributes
    ----------
    support_, support_weak_ : bool arrays
        The confirmed features, and the tentative ones.
    ranking_ : int array
        1 for confirmed, 2 for tentative, then from 3 the rejected, by importance.
    n_features_, n_iter_ : int
        The number of confirmed features, and of rounds.
    hits_, feature_importances_, pvalues_, qvalues_ : arrays, one entry a feature
        Importance is XGBoost's total gain for each turn, as a mean over the rounds.
    scores_ : array
        The evidence behind the p-values. It has no floor, so it separates features that tie there.
    importance_history_ : array of shape (n_iter_, n_features_in_)
    shadow_threshold_history_ : array of shape (n_iter_,)
    task_, device_ : str
        What "auto" chose.
    """

    def __init__(
        self,
        *,
        alpha: float = 0.05,
        perc: float = 100,
        bonferroni: bool = True,
        fdr: float | None = 0.1,
        task: str = "auto",
        device: str = "auto",
        n_estimators: int | str = "auto",
        xgb_params: dict[str, Any] | None = None,
        screen: bool = True,
        rule: str = "greedy",
        max_iter: int = 100,
        estimator: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.alpha = alpha
        self.perc = perc
        self.bonferroni = bonferroni
        self.fdr = fdr
        self.task = task
        self.device = device
        self.n_estimators = n_estimators
        self.xgb_params = xgb_params
        self.screen = screen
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
        y : class labels, a quantity, or a structured (event, time) array
        sample_weight : array, optional
            Relative weights of the rows; 0 leaves a row out.
        covariates : array or frame, optional
            Numbers or categories. A column is confirmed only for what it adds beyond them.
        groups : array, optional
            The subject, family or donor of each row, where rows are not independent.
        """
        self._check_params(covariates)
        seed, n_threads = draw_seed(self.random_state), thread_count(self.n_jobs)
        kind = Cluster if is_dask(X) or isinstance(X, OnCluster) else Workers
        with self._fitting(X) as table:
            device = choose_device(self.device, table, verbose=bool(self.verbose))
            study = prepare_study(
                table, y, sample_weight, covariates, groups, task=self.task, seed=seed
            )
            settings = Settings(
                **{field.name: getattr(self, field.name) for field in fields(Settings)}
            )
            selection = select(
                table, study, settings, kind(device, n_threads, bool(self.verbose)), seed
            )
        self.task_, self.device_ = study.task, device.name
        self._store(selection)
        if not self.n_features_:
            warnings.warn(_why_empty(study, selection), EmptySelectionWarning, stacklevel=2)
        return self

    def summary(self) -> pd.DataFrame:
        """One row a feature, best first: by decision, then by importance."""
        check_is_fitted(self)
        decision = np.select(
            [self.support_, self.support_weak_], ["confirmed", "tentative"], "rejected"
        )
        table = {
            "feature": self._feature_names(),
            "decision": decision,
            "rank": self.ranking_,
            "hits": self.hits_,
            "importance": self.feature_importances_,
            "pvalue": self.pvalues_,
            "qvalue": self.qvalues_,
        }
        return pd.DataFrame(table).take(self._best_first())

    def plot(self, top: int = 30, ax: Any = None) -> Any:
        """Each leading feature's importances against the shadow threshold. Returns the Axes."""
        return plotting.plot_importances(self, top=top, ax=ax)

    def with_fdr(self, fdr: float | None) -> Self:
        """A copy of this fit, decided at another `fdr` without refitting."""
        check_is_fitted(self)
        _check_fdr(fdr)
        if self._finest_fdr is None:
            raise ValueError("The classic rule has no fdr to change. Fit with rule='greedy'.")
        if fdr is not None and fdr < self._finest_fdr:
            raise ValueError(
                f"fdr={fdr} is finer than this fit can resolve: its {self.n_iter_} rounds reach "
                f"{self._finest_fdr:.3g}. Fit again with fdr={fdr}, which runs more rounds."
            )
        return self._decided(*decisions.guard(self.hits_, self.qvalues_, fdr)).set_params(fdr=fdr)

    def top(self, k: int) -> Self:
        """A copy of this fit that keeps its best `k` confirmed; the rest become tentative."""
        check_is_fitted(self)
        require("k", k, is_count(k), "a whole number of 1 or more")
        kept = np.zeros_like(self.support_)
        kept[self._best_first()[: min(k, self.n_features_)]] = True
        return self._decided(kept, (self.support_ | self.support_weak_) & ~kept)

    def _store(self, selection: Selection) -> None:
        self.hits_, self.scores_ = selection.hits, selection.scores
        self.pvalues_, self.qvalues_ = selection.pvalues, selection.qvalues
        self.importance_history_ = selection.history
        self.shadow_threshold_history_ = selection.thresholds
        self.feature_importances_ = selection.importances
        self.n_iter_, self._finest_fdr = len(selection.history), selection.finest_fdr
        self._decide(selection.confirmed, selection.tentative)

    def _decide(self, confirmed: np.ndarray, tentative: np.ndarray) -> None:
        self.support_, self.support_weak_ = confirmed, tentative
        self.n_features_ = int(confirmed.sum())
        self.ranking_ = np.where(confirmed, 1, np.where(tentative, 2, 3))
        rejected = self._best_first()[(confirmed | tentative).sum() :]
        self.ranking_[rejected] += np.arange(len(rejected))

    def _decided(self, confirmed: np.ndarray, tentative: np.ndarray) -> Self:
        other = copy(self)
        other._decide(confirmed, tentative)
        return other

    def _best_first(self) -> np.ndarray:
        return np.lexsort((-self.scores_, -self.feature_importances_, self.ranking_))

    def _check_params(self, covariates: Any) -> None:
        require("alpha", self.alpha, is_between(self.alpha, 0, 1) and self.alpha < 1, "in (0, 1)")
        require("perc", self.perc, is_between(self.perc, 0, 100), "in (0, 100]")
        _check_fdr(self.fdr)
        for name in ("bonferroni", "screen"):
            value = getattr(self, name)
            require(name, value, isinstance(value, bool | np.bool_), "True or False")
        require("task", self.task, self.task in TASKS, f"one of {TASKS}")
        require("rule", self.rule, self.rule in ("greedy", "classic"), "'greedy' or 'classic'")
        require("max_iter", self.max_iter, is_count(self.max_iter), "a whole number of 1 or more")
        n_trees = self.n_estimators
        require(
            "n_estimators", n_trees, is_count(n_trees) or n_trees == "auto", "'auto', or 1 or more"
        )
        require(
            "verbose",
            self.verbose,
            isinstance(self.verbose, int | np.integer | np.bool_),
            "an integer or a bool",
        )
        if self.xgb_params is not None:
            trees.check_params(self.xgb_params)
        if self.estimator is not None:
            is_estimator = hasattr(self.estimator, "fit") and hasattr(self.estimator, "get_params")
            require("estimator", self.estimator, is_estimator, "None or a scikit-learn estimator")
            for name, value in (("xgb_params", self.xgb_params), ("covariates", covariates)):
                if value is not None:
                    raise ValueError(f"Only the built-in trees take {name}. Pass estimator=None.")


def _check_fdr(fdr: Any) -> None:
    holds = fdr is None or (is_between(fdr, 0, 1) and fdr >= FINEST_FDR)
    require("fdr", fdr, holds, f"None or from {FINEST_FDR}, the finest that a fit resolves, to 1")


def _why_empty(study: Study, selection: Selection) -> str:
    n_units = study.n_rows if study.groups is None else study.groups.max() + 1
    if n_units < 20:
        unit = "rows" if study.groups is None else "groups"
        cause = f"{n_units} {unit} are too few to tell most effects from chance"
    elif not selection.history.any() and not selection.thresholds.any():
        cause = "no column could be split, so they may all be constant"
    else:
        cause = "no column stood clear of the shuffled ones"
    return (
        f"No feature was confirmed: {cause}. {selection.tentative.sum()} are tentative (see "
        "summary()), and transform will return no columns."
    )
