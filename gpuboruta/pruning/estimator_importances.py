"""The feature importances of a fitted scikit-learn estimator or pipeline."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from gpuboruta.backend.arrays import to_host
from gpuboruta.backend.device import CPU
from gpuboruta.data.containers import Table
from gpuboruta.data.values import column_values

_REMEDY = "Use importance_getter='permutation', which suits any estimator, or a callable."


def fitted_importances(
    estimator: BaseEstimator, inputs: Callable[[], Table], weights: np.ndarray | None
) -> np.ndarray:
    """One number a column. `inputs` gives the training rows, which only coefficients need."""
    if isinstance(estimator, Pipeline):
        of_outputs = fitted_importances(
            estimator[-1], lambda: _at_last_step(estimator, inputs()), weights
        )
        return _of_inputs(estimator, of_outputs)
    if hasattr(estimator, "feature_importances_"):
        return np.asarray(to_host(estimator.feature_importances_))
    if hasattr(estimator, "coef_"):
        coef = estimator.coef_
        coef = coef.toarray() if sparse.issparse(coef) else to_host(coef)
        # A bare coefficient would rank a column in grams below the same one in kilograms.
        magnitudes = np.linalg.norm(np.atleast_2d(coef), axis=0)  # over the classes
        return magnitudes * _standard_deviations(inputs(), weights)
    raise ValueError(
        "importance_getter='auto' needs feature_importances_ or coef_, and a fitted "
        f"{type(estimator).__name__} has neither. {_REMEDY}"
    )


def _at_last_step(pipeline: Pipeline, X: Table) -> Table:
    for _, step in pipeline.steps[:-1]:
        if hasattr(step, "transform"):  # "passthrough" and resamplers have none.
            X = step.transform(X)
    return X


def _standard_deviations(X: Table, weights: np.ndarray | None) -> np.ndarray:
    numbers = X if sparse.issparse(X) else column_values(X, CPU).numbers.T
    scaler = StandardScaler(with_mean=False).fit(numbers, sample_weight=weights)
    return np.sqrt(scaler.var_)


def _of_inputs(pipeline: Pipeline, of_outputs: np.ndarray) -> np.ndarray:
    """The last step's importances, traced back through steps that reorder, drop or encode."""
    n_inputs = getattr(pipeline, "n_features_in_", len(of_outputs))
    default_names = [f"x{j}" for j in range(n_inputs)]
    inputs = list(getattr(pipeline, "feature_names_in_", default_names))
    try:
        outputs = pipeline[:-1].get_feature_names_out(inputs)
    except AttributeError:  # A step that does not name its outputs is taken to keep their order.
        outputs = inputs
    position_of = {name: position for position, name in enumerate(inputs)}
    sources = [_source(name, position_of) for name in outputs]
    if len(outputs) != len(of_outputs) or -1 in sources:
        raise ValueError(
            "importance_getter='auto' cannot trace the last step's importances back to the "
            f"columns, as the pipeline makes new ones. {_REMEDY}"
        )
    if hasattr(pipeline[-1], "feature_importances_"):
        return np.bincount(sources, of_outputs, n_inputs)
    return np.sqrt(np.bincount(sources, of_outputs**2, n_inputs))  # Variances add up.


def _source(output: str, position_of: dict[str, int]) -> int:
    """The input that an output such as "encoder__town_Leeds" is named for, or -1."""
    while output:
        stem = output
        while stem and stem not in position_of:
            stem = stem.rpartition("_")[0]
        is_step_name = output.startswith(f"{stem}__")
        if stem and not is_step_name:
            return position_of[stem]
        output = output.partition("__")[2]  # without the outermost step's name
    return -1
