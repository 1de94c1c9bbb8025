"""Whether any subset predicts better than a constant. If none does, the curve is only noise."""

import warnings

import numpy as np
from sklearn.base import BaseEstimator

from gpuboruta.backend.estimators import task_of
from gpuboruta.pruning.folds import Problem
from gpuboruta.pruning.sample import Sample
from gpuboruta.pruning.scoring import Scoring, mean_auc, needs_only_predictions, score_output
from gpuboruta.pruning.search import Search
from gpuboruta.pruning.splits import Split


def no_size_beats_a_constant(test_scores: np.ndarray, search: Search) -> bool:
    """Whether no size's margin over a constant is above its standard error across the folds.

    `test_scores` are sizes x folds. False where the scoring cannot judge a constant.
    """
    problem, folds = search.problem, search.splits[1:]
    if not _can_score_a_constant(problem.scoring, search.estimator):
        return False
    try:
        with warnings.catch_warnings(action="ignore"):  # such as of a class that is never predicted
            constant = np.array([_constant_score(problem, fold) for fold in folds])
    except (ValueError, AttributeError):  # The scorer wants more than a constant has.
        return False
    margins = test_scores - constant
    margins = margins[np.isfinite(margins).all(axis=1)]
    standard_errors = margins.std(axis=1) / np.sqrt(len(folds))
    return len(margins) > 0 and bool((margins.mean(axis=1) <= standard_errors).all())


def _can_score_a_constant(scoring: Scoring, estimator: BaseEstimator | None) -> bool:
    if scoring is None:  # The `score` of any other kind of estimator may mean anything.
        return estimator is None or task_of(estimator) is not None
    return needs_only_predictions(scoring) or scoring is mean_auc


def _constant_score(problem: Problem, fold: Split) -> float:
    output = constant_output(problem.sample, fold)
    return score_output(problem.scoring, output, problem.sample, fold.test)


def constant_output(sample: Sample, fold: Split) -> np.ndarray:
    """For each test row, the training rows' mean, or their shares of the classes."""
    outcome = sample.numbers[fold.train]
    weights = sample.weights_at(fold.train)
    n_test = len(fold.test)
    if sample.classes is None:
        return np.full(n_test, np.average(outcome, weights=weights))
    totals = np.bincount(outcome, weights, len(sample.classes))
    return np.tile(totals / totals.sum(), (n_test, 1))
