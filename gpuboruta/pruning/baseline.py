"""Whether any subset predicts better than a constant. If none does, the curve is only noise."""

import warnings

import numpy as np

from gpuboruta.pruning.folds import Problem
from gpuboruta.pruning.scoring import mean_auc, needs_only_predictions, score_output
from gpuboruta.pruning.splits import Split


def no_size_beats_a_constant(test_scores: np.ndarray, problem: Problem, folds: list[Split]) -> bool:
    """Whether no size's lead over a constant is above its standard error across the folds.

    `test_scores` are sizes x folds. False where the scoring cannot judge a constant.
    """
    if not (needs_only_predictions(problem.scoring) or problem.scoring is mean_auc):
        return False
    try:
        with warnings.catch_warnings(action="ignore"):  # such as of a class that is never predicted
            constant = np.array([_constant_score(problem, fold) for fold in folds])
    except (ValueError, AttributeError):  # The scorer wants more than a constant has.
        return False
    leads = test_scores - constant
    leads = leads[np.isfinite(leads).all(axis=1)]
    standard_errors = leads.std(axis=1) / np.sqrt(len(folds))
    return len(leads) > 0 and bool((leads.mean(axis=1) <= standard_errors).all())


def _constant_score(problem: Problem, fold: Split) -> float:
    """The test score of the training rows' mean, or of their shares of the classes."""
    sample, n_test = problem.sample, len(fold.test)
    outcome, weights = sample.numbers[fold.train], sample.weights_at(fold.train)
    if sample.classes is None:
        output = np.full(n_test, np.average(outcome, weights=weights))
    else:
        totals = np.bincount(outcome, weights, len(sample.classes))
        output = np.tile(totals / totals.sum(), (n_test, 1))
    return score_output(problem.scoring, output, sample, fold.test)
