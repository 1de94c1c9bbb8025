"""Scoring an estimator on a table, or predictions that have been made already."""

import inspect
import warnings
from collections.abc import Callable
from numbers import Real
from typing import TypeAlias

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, make_scorer, r2_score, roc_auc_score

from gpuboruta.backend.arrays import to_host
from gpuboruta.data.containers import Table
from gpuboruta.pruning.sample import Sample

# As in scikit-learn: a scorer's name, a function of (estimator, X, y), or None for `score`.
Scoring: TypeAlias = str | Callable[..., float] | None

LOG_LOSS = "neg_log_loss"
MIN_PROBABILITY = 1e-7  # as fine as float32 is near 1
IMBALANCED_SHARE = 0.8  # With this share of the rows in one class, accuracy hardly moves.
CHANCE_AUC = 0.5
# Metrics of the class that is labelled 1.
POSITIVE_CLASS_METRICS = ("average_precision", "f1", "jaccard", "precision", "recall")


def score_estimator(
    scoring: Scoring, estimator: BaseEstimator, X: Table, y: np.ndarray, weights: np.ndarray | None
) -> float:
    if scoring == LOG_LOSS and hasattr(estimator, "predict_proba"):
        return _neg_log_loss(estimator, X, y, weights)
    scorer = estimator.score if scoring is None else get_scorer(scoring)
    arguments = (X, y) if scoring is None else (estimator, X, y)
    if weights is None:
        return float(scorer(*arguments))
    if takes_weights(scorer):
        return float(scorer(*arguments, sample_weight=weights))
    warnings.warn("scoring takes no sample_weight, so the scores are unweighted.", stacklevel=2)
    return float(scorer(*arguments))


def check_positive_class(scoring: Scoring, classes: np.ndarray | None) -> None:
    if scoring not in POSITIVE_CLASS_METRICS or classes is None or len(classes) != 2:
        return
    labels = classes.tolist()
    if 1 not in labels:
        raise ValueError(
            f"scoring={scoring!r} is about the class labelled 1, and y has {labels}. Pass y "
            "as True for the class that matters, or use make_scorer with a pos_label."
        )


def default_scoring(sample: Sample, estimator: BaseEstimator | None) -> Scoring:
    """Log loss wherever there are probabilities, as accuracy moves in jumps and hides a loss.

    It is a proper scoring rule (Gneiting and Raftery, 2007).
    None is the model's `score`: for a regressor, squared error on the scale of R2.
    """
    if sample.classes is None:
        return None
    if estimator is None or hasattr(estimator, "predict_proba"):
        return LOG_LOSS
    totals = np.bincount(sample.numbers[sample.kept], sample.weights_at(sample.kept))
    is_imbalanced = totals.max() > IMBALANCED_SHARE * totals.sum()
    has_margin = len(sample.classes) == 2 and hasattr(estimator, "decision_function")
    return mean_auc if is_imbalanced and has_margin else None


def _neg_log_loss(
    estimator: BaseEstimator, X: Table, y: np.ndarray, sample_weight: np.ndarray | None = None
) -> float:
    """Unlike scikit-learn's, it allows the training rows or these rows to lack a class."""
    is_truth = np.asarray(y)[:, None] == to_host(estimator.classes_)
    probabilities = np.asarray(to_host(estimator.predict_proba(X)))
    losses = _log_losses((probabilities * is_truth).sum(axis=1))
    return -float(np.average(losses, weights=sample_weight))


def mean_auc(
    estimator: BaseEstimator, X: Table, y: np.ndarray, sample_weight: np.ndarray | None = None
) -> float:
    """`mean_auc_scorer` for the user's estimator, which knows only the classes that it has seen."""
    respond = getattr(estimator, "predict_proba", None) or estimator.decision_function
    return _mean_auc(y, to_host(respond(X)), to_host(estimator.classes_), sample_weight)


def mean_auc_scorer(classes: np.ndarray) -> Callable[..., float]:
    """ROC AUC of each class against the rest. Unlike scikit-learn's, a fold may lack a class."""
    return make_scorer(_mean_auc, response_method="predict_proba", classes=classes)


def _mean_auc(
    y: np.ndarray,
    probabilities: np.ndarray,
    classes: np.ndarray,
    sample_weight: np.ndarray | None = None,
) -> float:
    """The mean one-against-the-rest AUC, over the classes that these rows can judge."""
    probabilities = probabilities.reshape(len(y), -1)  # rows x classes
    scored = classes[-probabilities.shape[1] :]  # Of two, the second alone may have a column.
    members = np.asarray(y)[:, None] == scored
    areas = [
        roc_auc_score(member, probability, sample_weight=sample_weight)
        for member, probability in zip(members.T, probabilities.T, strict=True)
        if 0 < member.sum() < len(member)
    ]
    return float(np.mean(areas)) if areas else CHANCE_AUC


def takes_weights(function: Callable) -> bool:
    parameters = inspect.signature(function).parameters.values()
    return any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in parameters)


def needs_only_predictions(scoring: Scoring) -> bool:
    """False for a user's own function, which may look at X or into the estimator."""
    return not callable(scoring) or isinstance(scoring, type(get_scorer("r2")))


def score_output(scoring: Scoring, output: np.ndarray, sample: Sample, rows: np.ndarray) -> float:
    """The score of quantities, or of class probabilities, that were predicted for these rows."""
    truth = sample.numbers[rows]
    weights = sample.weights_at(rows)
    classes = sample.classes
    if classes is None:
        if scoring is None:
            return float(r2_score(truth, output, sample_weight=weights))
        try:
            return score_estimator(scoring, PassThroughRegressor(), output, truth, weights)
        except AttributeError as error:
            raise ValueError(
                f"scoring={scoring!r} needs class probabilities, and y was read as a quantity. "
                "Use a scoring such as 'r2', or pass task='classification'."
            ) from error
    if scoring == LOG_LOSS:
        return -float(np.average(row_losses(output, sample, rows), weights=weights))
    if isinstance(scoring, str):
        classes = _as_integers(classes)
    return score_estimator(
        scoring, _PassThroughClassifier(classes), output, classes[truth], weights
    )


def _as_integers(classes: np.ndarray) -> np.ndarray:
    """Whole numbers keep their value, on which a metric may depend. Others get their position."""
    whole = all(isinstance(label, Real) and label % 1 == 0 for label in classes.tolist())
    return classes.astype(int) if whole else np.arange(len(classes))


def row_losses(outputs: np.ndarray, sample: Sample, rows: np.ndarray) -> np.ndarray:
    """Squared errors of `outputs` of ... x rows, or log losses of ... x rows x classes."""
    truth = sample.numbers[rows]
    if sample.classes is None:
        return (outputs - truth) ** 2
    return _log_losses(outputs[..., np.arange(len(rows)), truth])


def _log_losses(probabilities_of_truth: np.ndarray) -> np.ndarray:
    return -np.log(np.maximum(probabilities_of_truth, MIN_PROBABILITY))


class PassThroughRegressor(RegressorMixin, BaseEstimator):
    """Stands in for a model before a scorer: the X that it is given is its answer."""

    def predict(self, X: np.ndarray) -> np.ndarray:
        return X


class _PassThroughClassifier(ClassifierMixin, BaseEstimator):
    """The same for classes, where X is the probabilities, rows x classes."""

    def __init__(self, classes_: np.ndarray) -> None:
        self.classes_ = classes_

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return X

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[X.argmax(axis=1)]
