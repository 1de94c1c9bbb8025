"""How well a selection predicts new rows, with the selection made inside each fold."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from gpuboruta.backend.device import choose_device
from gpuboruta.backend.estimators import SEED_LIMIT
from gpuboruta.backend.progress import progress_bar
from gpuboruta.backend.workers import Workers, thread_count
from gpuboruta.data.outcomes import Outcome
from gpuboruta.data.study import Study
from gpuboruta.pruning.held_out import HeldOut
from gpuboruta.pruning.sample import Sample, read_sample
from gpuboruta.pruning.scoring import Scoring, check_positive_class, mean_auc_scorer
from gpuboruta.pruning.splits import CV, make_splits
from gpuboruta.selectors.boruta import GPUBoruta
from gpuboruta.selectors.parameters import KEEPS, RandomState, check_folds_and_scoring, require
from gpuboruta.selectors.refitting import Refitter

METRICS = {"classification": "roc_auc", "regression": "r2", "survival": "concordance"}


@dataclass(frozen=True, eq=False)
class Validation:
    """What `validate_selection` measured. A higher score is better.

    Attributes
    ----------
    metric : str
        The score's name.
    scores : DataFrame
        A row for each set of columns: "none", "all", "confirmed" and "needed"; and "selected" for
        any other selection. `score` and `n_features` are means over the folds, and `difference` is
        the score less that of "all". `se` and `difference_se` are their standard errors.
    fold_scores : DataFrame
        Folds by sets. NaN where the test rows could not be scored, as with one class.
    frequencies : Series
        For each feature, the share of the folds in which the selector kept it.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from gpuboruta import GPUBoruta, validate_selection
    >>> X, y = make_friedman1(500, 20, random_state=0)  # Five columns matter.
    >>> validation = validate_selection(GPUBoruta(random_state=0), X, y, cv=2)
    >>> validation.metric, float(validation.frequencies["x3"])
    ('r2', 1.0)
    """

    metric: str
    scores: pd.DataFrame
    fold_scores: pd.DataFrame
    frequencies: pd.Series

    def __repr__(self) -> str:
        return f"{self.metric} in {len(self.fold_scores)} folds\n{self.scores.round(3)}"


def validate_selection(
    selector: BaseEstimator,
    X: Any,
    y: Any,
    *,
    cv: CV = None,
    scoring: Scoring = None,
    groups: Any = None,
    covariates: Any = None,
    sample_weight: Any = None,
    random_state: RandomState = None,
    verbose: int = 0,
) -> Validation:
    """Select on each fold's training rows, and score XGBoost models on its test rows.

    Parameters
    ----------
    selector : any of our selectors
        Copies are fitted; it is left as it is. The models use its device and threads.
    X, y, groups, covariates, sample_weight
        As in the selector's `fit`, with one target. The covariates are in every model.
    cv : int, splitter or list of (train, test), optional
        A number (5 by default) makes shuffled folds with even classes or events. They keep groups
        whole; or without `groups`, copied rows together and a series in blocks.
    scoring : str or callable, optional
        As in scikit-learn, from predictions alone. By default ROC AUC (the mean of each class
        against the rest), R2, or for survival Harrell's concordance.
    random_state : int, RandomState or Generator, optional
        By default, the selector's.
    verbose : int or bool, default=0
        Show a progress bar.

    Returns
    -------
    Validation
        The scores with their standard errors, and how often each feature was kept.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from gpuboruta import GPUBoruta, validate_selection
    >>> X, y = make_friedman1(500, 20, random_state=0)  # Five columns matter.
    >>> scores = validate_selection(GPUBoruta(random_state=0), X, y, cv=3).scores
    >>> scores.index.tolist()
    ['none', 'all', 'confirmed', 'needed']
    >>> bool(scores.loc["needed", "score"] > scores.loc["all", "score"])
    True
    """
    check_folds_and_scoring(cv, scoring)
    refitter = Refitter(selector, X, y, groups, covariates, sample_weight, random_state)
    held_out, task = _held_out(refitter, scoring, groups), refitter.study.task
    splits = make_splits(cv, refitter.table, held_out.sample, held_out.seed)
    scores, sizes, counts = [], [], np.zeros(refitter.table.shape[1])
    for split in progress_bar(splits, "Validation", is_shown=bool(verbose), unit="fold"):
        try:
            subsets, kept = _select(refitter, np.sort(split.train))
        except ValueError as error:  # Its counts of rows, groups or events are the fold's.
            raise ValueError(f"In a fold of {len(split.train):,} training rows: {error}") from error
        counts[kept] += 1
        sizes.append({name: len(columns) for name, columns in subsets.items()})
        # Rows with one outcome rank nothing, and the default metrics would make up a score.
        is_alike = task != "survival" and not np.ptp(held_out.sample.numbers[split.test])
        if is_alike and scoring is None:
            scores.append(dict.fromkeys(subsets, np.nan))
            continue
        with held_out.workers.active_for_fit():
            scores.append(held_out.scores(split, subsets))
    by_fold = pd.DataFrame(scores).rename_axis("fold")
    metric = METRICS[task] if scoring is None else getattr(scoring, "__name__", str(scoring))
    frequencies = pd.Series(counts / len(splits), refitter.features, name="frequency")
    return Validation(metric, _summarized(by_fold, pd.DataFrame(sizes)), by_fold, frequencies)


def _select(refitter: Refitter, rows: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The sets of columns to score, and the one that the selector itself keeps."""
    copy = refitter.copy()
    subsets = {"none": np.empty(0, int), "all": np.arange(refitter.table.shape[1])}
    if not isinstance(copy, GPUBoruta):
        kept = refitter.fit(copy, rows).get_support(indices=True)
        return subsets | {"selected": kept}, kept
    keep, limit = copy.keep, copy.max_features
    require("keep", keep, keep in KEEPS, f"one of {KEEPS}")
    decided = refitter.fit(copy.set_params(keep="needed"), rows)._decided()  # It serves them all.
    subsets |= {"confirmed": decided.kept("relevant", None), "needed": decided.kept("needed", None)}
    kept = decided.kept(keep, limit)
    if keep == "tentative" or limit is not None:
        subsets["selected"] = kept
    return subsets, kept


def _held_out(refitter: Refitter, scoring: Scoring, groups: Any) -> HeldOut:
    study, table, n_rows = refitter.study, refitter.table, len(refitter.weights)
    if study.y.ndim > 1:
        raise ValueError("y has several targets, and one model scores one. Validate each in turn.")
    survival, outcome = None, study.outcomes[0]
    y = _on_all_rows(study.y if outcome.event is None else outcome.event, refitter.kept, n_rows)
    if outcome.event is not None:
        rule = "None, or for survival a function (estimator, X, y) that calls predict for the risks"
        require("scoring", scoring, not isinstance(scoring, str), rule)
        survival = Outcome("survival", _on_all_rows(outcome.values, refitter.kept, n_rows))
    units = _on_all_rows(refitter.units, refitter.kept, n_rows)
    is_independent = groups is None and units.max() + 1 == study.n_rows
    task = "regression" if study.task == "regression" else "classification"
    sample = _read_sample(refitter, y, task, None if is_independent else units)
    check_positive_class(scoring, sample.classes)
    if scoring is None and study.task == "classification":  # By number, so any label will do.
        numbers = np.arange(sample.numbers.max() + 1)
        sample, scoring = (
            replace(sample, y=sample.numbers, classes=numbers),
            mean_auc_scorer(numbers),
        )
    device = choose_device(refitter.params.get("device", "auto"), table)
    workers = Workers(device, thread_count(refitter.params.get("n_jobs")))
    covariates = _covariates(study, refitter.kept, n_rows)
    seed = int(refitter.rng.integers(SEED_LIMIT))
    return HeldOut(table, covariates, sample, survival, scoring, workers, seed)


def _read_sample(refitter: Refitter, y: np.ndarray, task: str, units: np.ndarray | None) -> Sample:
    """Survival's folds go by the events, unless every row has one."""
    if y.dtype == bool and y.all():
        weights = refitter.weights if np.ptp(refitter.weights) else None
        return Sample(y, np.zeros(len(y), int), y[:1], weights, units, refitter.kept)
    return read_sample(refitter.table, y, refitter.weights, units, task)


def _summarized(by_fold: pd.DataFrame, sizes: pd.DataFrame) -> pd.DataFrame:
    if not by_fold["all"].count():
        raise ValueError(
            "No fold could be scored, as its test rows have one class or value, or no event. "
            "Use fewer folds, or a scoring that needs no contrast, such as 'neg_log_loss'."
        )
    differences = by_fold.sub(by_fold["all"], axis=0)
    table = {"score": by_fold.mean(), "se": by_fold.sem(), "n_features": sizes.mean()}
    table |= {"difference": differences.mean(), "difference_se": differences.sem()}
    return pd.DataFrame(table).rename_axis("features")


def _covariates(study: Study, kept: np.ndarray, n_rows: int) -> pd.DataFrame | None:
    if study.covariates is None:
        return None
    numbers, is_category = study.covariates
    frame = pd.DataFrame(_on_all_rows(numbers.T, kept, n_rows))
    return frame.astype(dict.fromkeys(np.flatnonzero(is_category).tolist(), "category"))


def _on_all_rows(values: np.ndarray, kept: np.ndarray, n_rows: int) -> np.ndarray:
    """A row of weight 0 repeats a kept one, and is never used."""
    return values[np.minimum(np.searchsorted(kept, np.arange(n_rows)), len(kept) - 1)]
