"""Scoring an estimator on a table, or predictions that have been made already."""

import inspect
import warnings
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, make_scorer, r2_score, roc_auc_score

from gpuboruta.backend.arrays import to_host
from gpuboruta.data.containers import Table
from gpuboruta.pruning.sample import Sample

LOPSIDED = 0.8
# Metrics of the class that is labelled 1.
ONE_SIDED = ("average_precision", "f1", "jaccard", "precision", "recall")


def score_estimator(scoring: Any, estimator: Any, X: Table, y: Any, weights: Any) -> float:
    scorer = estimator.score if scoring is None else get_scorer(scoring)
    arguments = (X, y) if scoring is None else (estimator, X, y)
    if weights is None:
        return float(scorer(*arguments))
    if takes_weights(scorer):
        return float(scorer(*arguments, sample_weight=weights))
    warnings.warn("scoring takes no sample_weight, so the scores are unweighted.", stacklevel=2)
    return float(scorer(*arguments))


def check_positive_class(scoring: Any, classes: np.ndarray | None) -> None:
    if scoring in ONE_SIDED and classes is not None and len(classes) == 2:
        labels = classes.tolist()
        if 1 not in labels:
            raise ValueError(
                f"scoring={scoring!r} is about the class labelled 1, and y has {labels}. Pass y "
                "as True for the class that matters, or use make_scorer with a pos_label."
            )


def default_scoring(sample: Sample, estimator: Any) -> Any:
    """None, for the model's `score`; but accuracy hardly moves where one class holds most rows."""
    if sample.classes is None:
        return None
    totals = np.bincount(sample.numbers[sample.kept], sample.weights_at(sample.kept))
    if totals.max() <= LOPSIDED * totals.sum():
        return None
    if estimator is None:
        return mean_auc_scorer(sample.classes)
    has_margin = len(sample.classes) == 2 and hasattr(estimator, "decision_function")
    return mean_auc if has_margin or hasattr(estimator, "predict_proba") else None


def mean_auc(estimator: Any, X: Table, y: Any, sample_weight: Any = None) -> float:
    """`mean_auc_scorer` for the user's estimator, which knows only the classes that it has seen."""
    respond = getattr(estimator, "predict_proba", None) or estimator.decision_function
    return _mean_auc(y, to_host(respond(X)), to_host(estimator.classes_), sample_weight)


def mean_auc_scorer(classes: np.ndarray) -> Any:
    """ROC AUC of each class against the rest. Unlike scikit-learn's, a fold may lack a class."""
    return make_scorer(_mean_auc, response_method="predict_proba", classes=classes)


def _mean_auc(y: Any, chances: np.ndarray, classes: np.ndarray, sample_weight: Any = None) -> float:
    chances = chances.reshape(len(y), -1)  # Of two classes, only the second has a column.
    members = np.asarray(y)[:, None] == classes[-chances.shape[1] :]
    areas = [
        roc_auc_score(member, chance, sample_weight=sample_weight)
        for member, chance in zip(members.T, chances.T, strict=True)
        if 0 < member.sum() < len(member)
    ]
    return float(np.mean(areas)) if areas else 0.5


def takes_weights(function: Callable) -> bool:
    parameters = inspect.signature(function).parameters.values()
    return any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in parameters)


def needs_only_predictions(scoring: Any) -> bool:
    """False for a user's own function, which may look at X or into the estimator."""
    return scoring is None or isinstance(scoring, str | type(get_scorer("r2")))


def score_output(scoring: Any, output: np.ndarray, sample: Sample, rows: np.ndarray) -> float:
    """The score of quantities, or of class probabilities, that were predicted for these rows."""
    truth, weights, classes = sample.numbers[rows], sample.weights_at(rows), sample.classes
    if classes is None:
        if scoring is None:
            return float(r2_score(truth, output, sample_weight=weights))
        try:
            return score_estimator(scoring, _EchoRegressor(), output, truth, weights)
        except AttributeError as error:
            raise ValueError(
                f"scoring={scoring!r} needs class probabilities, and y was read as a quantity. "
                "Use a scoring such as 'r2', or pass task='classification'."
            ) from error
    if scoring is None:
        return float(np.average(output.argmax(axis=1) == truth, weights=weights))
    if isinstance(scoring, str):
        classes = _as_integers(classes)
    return score_estimator(scoring, _EchoClassifier(classes), output, classes[truth], weights)


def _as_integers(classes: np.ndarray) -> np.ndarray:
    """Whole numbers keep their value, on which a metric may depend. Others get their position."""
    whole = all(isinstance(label, Real) and label % 1 == 0 for label in classes.tolist())
    return classes.astype(int) if whole else np.arange(len(classes))


def fit_of_outputs(outputs: np.ndarray, sample: Sample, rows: np.ndarray) -> np.ndarray:
    """Minus the log loss or squared error of each set of predictions along the first axis."""
    truth = sample.numbers[rows]
    if sample.classes is None:
        losses = (outputs - truth) ** 2
    else:
        losses = -np.log(np.maximum(outputs[:, np.arange(len(rows)), truth], 1e-7))
    return -np.average(losses, axis=1, weights=sample.weights_at(rows))


class _EchoRegressor(RegressorMixin, BaseEstimator):
    """Stands in for a model before a scorer: the X that it is given is its answer."""

    def predict(self, X: np.ndarray) -> np.ndarray:
        return X


class _EchoClassifier(ClassifierMixin, BaseEstimator):
    def __init__(self, classes_: np.ndarray) -> None:
        self.classes_ = classes_

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return X

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[X.argmax(axis=1)]
