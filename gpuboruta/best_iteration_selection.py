"""Rules that read a `cv_results_` dict and say how many features to keep."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

__all__ = [
    "select_best_by_key",
    "select_best_by_mean_test_score_and_overfit",
    "select_best_by_n_features_and_score",
    "select_best_by_one_standard_error",
    "select_best_within_tolerance",
]

ROUNDING = 1e-12  # Equal scores can differ by this share once they are summed over folds.
# A flat curve wobbles by about this share of its rise: so measured on tables of engineered columns.
TOLERATED_SHARE = 0.025


def select_best_by_mean_test_score_and_overfit(cv_results: Mapping[str, Any]) -> int:
    """The best trade between a high test score and a small gap from train score to test score.

    Returns
    -------
    int
        One of `cv_results["n_features"]`.

    Examples
    --------
    >>> from gpuboruta import best_iteration_selection as criteria
    >>> results = {"n_features": [8, 4, 2], "mean_test_score": [0.9, 0.89, 0.7]}
    >>> results |= {"mean_train_score": [1.0, 0.9, 0.75]}
    >>> criteria.select_best_by_mean_test_score_and_overfit(results)
    4
    """
    test = _column(cv_results, "mean_test_score")
    train = _column(cv_results, "mean_train_score")
    return _least_rank_sum(cv_results, train - test)


def select_best_by_n_features_and_score(cv_results: Mapping[str, Any]) -> int:
    """The best trade between a high test score and few features.

    Returns
    -------
    int
        One of `cv_results["n_features"]`.

    Examples
    --------
    >>> from gpuboruta import best_iteration_selection as criteria
    >>> results = {"n_features": [8, 4, 2], "mean_test_score": [0.85, 0.9, 0.7]}
    >>> criteria.select_best_by_n_features_and_score(results)
    4
    """
    return _least_rank_sum(cv_results, _column(cv_results, "n_features"))


def select_best_by_one_standard_error(cv_results: Mapping[str, Any]) -> int:
    """The fewest features whose test score is within one standard error of the best.

    The standard error is the best row's `std_test_score` over the root of the number of folds
    (Breiman, Friedman, Olshen and Stone, 1984).

    Returns
    -------
    int
        One of `cv_results["n_features"]`.

    Examples
    --------
    >>> import numpy as np
    >>> from gpuboruta.best_iteration_selection import select_best_by_one_standard_error
    >>> scores = np.array([[0.93, 0.93, 0.92, 0.5], [0.87, 0.866, 0.85, 0.5]])  # folds x sizes
    >>> results = {f"split{k}_test_score": fold for k, fold in enumerate(scores)}
    >>> results |= {"mean_test_score": scores.mean(axis=0), "std_test_score": scores.std(axis=0)}
    >>> select_best_by_one_standard_error(results | {"n_features": [8, 4, 2, 1]})
    2
    """
    test = _column(cv_results, "mean_test_score")
    best, error = _best_and_standard_error(cv_results)
    return _fewest_reaching(cv_results, test, best - error)


def select_best_within_tolerance(cv_results: Mapping[str, Any]) -> int:
    """The fewest features whose test score is as good as the best, for practical purposes.

    It is within one standard error of the best, and within 2.5% of the way from the best score to
    the worst. Alone, the first would give away score on few rows, and the second on clean data.

    Returns
    -------
    int
        One of `cv_results["n_features"]`.

    Examples
    --------
    >>> import numpy as np
    >>> from gpuboruta.best_iteration_selection import select_best_within_tolerance
    >>> scores = np.array([[0.93, 0.93, 0.92, 0.5], [0.87, 0.866, 0.85, 0.5]])  # folds x sizes
    >>> results = {f"split{k}_test_score": fold for k, fold in enumerate(scores)}
    >>> results |= {"mean_test_score": scores.mean(axis=0), "std_test_score": scores.std(axis=0)}
    >>> select_best_within_tolerance(results | {"n_features": [8, 4, 2, 1]})
    4
    """
    test = _column(cv_results, "mean_test_score")
    best, error = _best_and_standard_error(cv_results)
    worst = test[np.isfinite(test)].min(initial=best)
    tolerance = np.fmin(error, TOLERATED_SHARE * (best - worst))
    return _fewest_reaching(cv_results, test, best - tolerance)


def select_best_by_key(cv_results: Mapping[str, Any], key: str = "mean_test_score") -> int:
    """The number of features with the highest value under `key`; of equals, the fewest.

    Returns
    -------
    int
        One of `cv_results["n_features"]`.

    Examples
    --------
    >>> from gpuboruta import best_iteration_selection as criteria
    >>> results = {"n_features": [8, 4, 2], "mean_test_score": [0.9, 0.9, 0.8]}
    >>> criteria.select_best_by_key(results)
    4
    """
    values = _column(cv_results, key)
    return _fewest_reaching(cv_results, values, values[_scored_rows(values)].max())


def _best_and_standard_error(cv_results: Mapping[str, Any]) -> tuple[float, float]:
    test = _column(cv_results, "mean_test_score")
    spread = _column(cv_results, "std_test_score")
    _column(cv_results, "split0_test_score")  # An error if there are no folds to count.
    n_folds = sum(bool(re.fullmatch(r"split\d+_test_score", key)) for key in cv_results)
    best = max(_scored_rows(test), key=lambda row: test[row])
    return float(test[best]), float(np.nan_to_num(spread[best]) / n_folds**0.5)


def _fewest_reaching(cv_results: Mapping[str, Any], values: np.ndarray, threshold: float) -> int:
    reaching = (values >= threshold) | np.isclose(values, threshold, rtol=ROUNDING, atol=0)
    return int(_column(cv_results, "n_features")[reaching].min())


def _least_rank_sum(cv_results: Mapping[str, Any], cost: np.ndarray) -> int:
    test = _column(cv_results, "mean_test_score")
    total = _average_ranks(-test) + _average_ranks(cost)
    best = min(_scored_rows(total), key=lambda row: (total[row], -test[row], row))
    return int(_column(cv_results, "n_features")[best])


def _average_ranks(values: np.ndarray) -> np.ndarray:
    """Ascending from 1. A NaN has no rank. SciPy's `rankdata` would make this slow to import."""
    ordered = np.sort(values)
    lowest = np.searchsorted(ordered, values, "left") + 1
    highest = np.searchsorted(ordered, values, "right")
    return np.where(np.isnan(values), np.nan, (lowest + highest) / 2)


def _scored_rows(values: np.ndarray) -> np.ndarray:
    rows = np.flatnonzero(~np.isnan(values))
    if not len(rows):
        raise ValueError(
            "No number of features has a score: cv_results is empty or all NaN. Check that the "
            "scoring is defined on every fold; a fold with one class or one row often has none."
        )
    return rows


def _column(cv_results: Mapping[str, Any], key: str) -> np.ndarray:
    for needed in ("n_features", key):
        if needed not in cv_results:
            raise KeyError(f"cv_results has no {needed!r}. Its keys are {list(cv_results)}.")
    values = np.asarray(cv_results[key], float)
    n_rows = len(cv_results["n_features"])
    if values.shape != (n_rows,):
        raise ValueError(
            f"cv_results[{key!r}] must have one value for each of the {n_rows} in 'n_features'; "
            f"got shape {values.shape}."
        )
    return values
