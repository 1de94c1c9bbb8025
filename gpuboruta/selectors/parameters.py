"""Checks of the selectors' parameters. Each error gives the name, the rule and the value."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.metrics import get_scorer_names

from gpuboruta.backend import trees
from gpuboruta.data.outcomes import TASKS

RandomState: TypeAlias = int | np.random.RandomState | np.random.Generator | None

FINEST_FDR = 0.001  # A fit runs about 1 / fdr rounds.
KEEPS = ("relevant", "needed", "tentative")
PRUNER_TASKS = ("auto", "classification", "regression")
MAX_STEP = 2**62  # Any finite bound would do: infinity is no whole number.


def require(name: str, value: object, holds: bool, rule: str) -> None:
    if not holds:
        raise ValueError(f"{name} must be {rule}; got {value!r}.")


def require_count(name: str, value: object) -> None:
    require(name, value, is_count(value), "a whole number of 1 or more")


def is_count(value: object, least: int = 1) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least


def is_between(value: object, low: float, high: float) -> bool:
    """Whether `value` is a number above `low` and at most `high`."""
    return isinstance(value, Real) and not isinstance(value, bool) and low < float(value) <= high


def check_fdr(fdr: float | None) -> None:
    holds = fdr is None or (is_between(fdr, 0, 1) and fdr >= FINEST_FDR)
    require("fdr", fdr, holds, f"None or from {FINEST_FDR}, the finest that a fit resolves, to 1")


def check_boruta_params(selector: BaseEstimator, *, has_covariates: bool) -> None:
    """Those of `GPUBoruta`. The device, threads and seed are checked where they are read."""
    alpha, perc = selector.alpha, selector.perc
    require("alpha", alpha, is_between(alpha, 0, 1) and alpha < 1, "in (0, 1)")
    require("perc", perc, is_between(perc, 0, 100), "in (0, 100]")
    check_fdr(selector.fdr)
    for name in ("bonferroni", "screen"):
        value = getattr(selector, name)
        require(name, value, isinstance(value, bool | np.bool_), "True or False")
    require("keep", selector.keep, selector.keep in KEEPS, f"one of {KEEPS}")
    most = selector.max_features
    require("max_features", most, most is None or is_count(most), "None, or 1 or more")
    _require_either("importance", selector.importance, "gain", "shap")
    require("task", selector.task, selector.task in TASKS, f"one of {TASKS}")
    _require_either("pairs", selector.pairs, "auto", "all")
    is_known = selector.dependence in ("auto", "series", "none")
    require("dependence", selector.dependence, is_known, "'auto', 'series' or 'none'")
    _require_either("rule", selector.rule, "greedy", "classic")
    require_count("max_iter", selector.max_iter)
    n_trees = selector.n_estimators
    require("n_estimators", n_trees, is_count(n_trees) or n_trees == "auto", "'auto', or 1 or more")
    is_level = isinstance(selector.verbose, int | np.integer | np.bool_)
    require("verbose", selector.verbose, is_level, "an integer or a bool")
    if selector.xgb_params is not None:
        trees.check_params(selector.xgb_params)
    _check_estimator(selector.estimator)
    given = {"xgb_params": selector.xgb_params is not None, "covariates": has_covariates}
    given["feature_groups"] = selector.feature_groups is not None
    given["importance='shap'"] = selector.importance == "shap"
    for name, is_given in given.items():
        if is_given and selector.estimator is not None:
            raise ValueError(f"Only the built-in trees take {name}. Pass estimator=None.")


def check_pruner_params(pruner: BaseEstimator, known_task: str, getters: tuple[str, ...]) -> None:
    """Those that both pruners have. `known_task` is the estimator's, if that has one."""
    _check_estimator(pruner.estimator)

    task = pruner.task
    require("task", task, task in PRUNER_TASKS, f"one of {PRUNER_TASKS}")
    rule = f"'auto' or {known_task!r} for this estimator"
    require("task", task, task in ("auto", known_task), rule)

    step = pruner.step
    holds = is_between(step, 0, MAX_STEP) and (step < 1 or step == int(step))
    require("step", step, holds, "a whole number of 1 or more, or a fraction in (0, 1)")
    require_count("min_features_to_select", pruner.min_features_to_select)

    check_folds_and_scoring(pruner.cv, pruner.scoring)

    getter = pruner.importance_getter
    holds = callable(getter) or (isinstance(getter, str) and getter in getters)
    require("importance_getter", getter, holds, f"a callable or one of {getters}")

    callbacks = () if pruner.callbacks is None else pruner.callbacks
    holds = isinstance(callbacks, Sequence) and all(map(callable, callbacks))
    require("callbacks", callbacks, holds, "None or a list of callables")


def check_folds_and_scoring(cv: Any, scoring: object) -> None:
    gives_folds = not isinstance(cv, str) and (hasattr(cv, "split") or np.iterable(cv))
    holds = cv is None or is_count(cv, 2) or gives_folds
    require("cv", cv, holds, "None, 2 or more folds, a splitter or a list of (train, test)")

    holds = scoring is None or callable(scoring) or scoring in get_scorer_names()
    require("scoring", scoring, holds, "None, a callable or one of get_scorer_names()")


def _require_either(name: str, value: object, first: str, second: str) -> None:
    require(name, value, value in (first, second), f"{first!r} or {second!r}")


def _check_estimator(estimator: object) -> None:
    holds = estimator is None or (hasattr(estimator, "fit") and hasattr(estimator, "get_params"))
    require("estimator", estimator, holds, "None or a scikit-learn estimator")
