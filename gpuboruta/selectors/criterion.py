"""From a pruner's `best_iteration_selection_criteria` to the number of features that it keeps."""

import warnings
from collections.abc import Callable
from copy import deepcopy

import numpy as np

from gpuboruta.best_iteration_selection import select_best_by_key, select_best_within_tolerance
from gpuboruta.pruning.baseline import no_size_beats_a_constant
from gpuboruta.pruning.path import Path, result_keys
from gpuboruta.pruning.search import Search
from gpuboruta.selectors.parameters import is_between, require

NAME = "best_iteration_selection_criteria"


def check_criterion(criterion: str | Callable, n_folds: int) -> None:
    keys = ["auto", *result_keys(n_folds)]
    holds = callable(criterion) or criterion in keys
    require(NAME, criterion, holds, f"a callable or one of {keys}")


def check_size(name: str, size: int, path: Path) -> int:
    holds = is_between(size, 0, np.inf) and size in path.sizes
    require(name, size, holds, f"one of the sizes that were scored, {sorted(path.sizes)}")
    return int(size)


def choose_size(
    criterion: str | Callable, cv_results: dict[str, np.ndarray], path: Path, search: Search
) -> int:
    if callable(criterion):
        return check_size(f"The answer of {NAME}", criterion(deepcopy(cv_results)), path)
    if criterion != "auto":
        return select_best_by_key(cv_results, criterion)
    if len(path.sizes) > 1 and no_size_beats_a_constant(path.test_scores(), search):
        largest = max(path.sizes)
        warnings.warn(
            "No number of features predicts clearly better than a constant, so the largest "
            f"that was scored, {largest}, is kept. Try more rows, another scoring or "
            "estimator, or the logarithm of a skewed y; or call set_n_features_to_select.",
            stacklevel=3,
        )
        return largest
    return select_best_within_tolerance(cv_results)
