"""XGBoost `hist` trees on binned codes."""

import json
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xgboost

from gpuboruta.backend.arrays import Array, as_rows, gpu_ordinal, namespace, on_gpu
from gpuboruta.backend.threads import limit_openmp

N_CODES = 16  # bins of a column: few enough that each has rows, and that a histogram is cheap
# Parameters that the method depends on, and the one of ours that does their job.
RESERVED = {
    "device": "device",
    **dict.fromkeys(("nthread", "n_jobs"), "n_jobs"),
    **dict.fromkeys(("seed", "random_state"), "random_state"),
    **dict.fromkeys(("n_estimators", "num_parallel_tree"), "n_estimators"),
    **dict.fromkeys(("objective", "num_class", "base_score", "multi_strategy"), "task"),
    **dict.fromkeys(("booster", "tree_method", "max_bin"), "estimator"),
    **dict.fromkeys(("monotone_constraints", "interaction_constraints"), "estimator"),
}
# One name for each, so that a user's setting replaces ours whichever name it has.
_ALIASES = {"learning_rate": "eta", "lambda": "reg_lambda"}
USUAL_TREES = 24  # in one model. At the rate below they fit all but a hundredth of a main effect.
LEARNING_RATE = 0.3  # XGBoost's default
USUAL_DEPTH = 6  # XGBoost's default
MIN_LEAF_ROWS, MAX_LEAF_ROWS = 2, 20  # The larger is LightGBM's default.
# For a target of variance 1, the best of a node's splits seldom gains more by chance. A small
# sample has too little variance to ask for so much, and there a split must explain this share.
CHANCE_GAIN, MIN_SPLIT_SHARE = 16, 0.005
CERTAIN_WEIGHT = 1e12  # in column sampling, where XGBoost raises a weight of 0 to 1e-6


@dataclass(frozen=True)
class TreeParams:
    """The user's say in our models."""

    n_trees: int = USUAL_TREES
    overrides: Mapping[str, Any] | None = None
    importance: str = "gain"  # or "shap"

    def over(self, ours: Mapping[str, Any]) -> dict[str, Any]:
        return {**ours, **(self.overrides or {})}


def boosting_settings(n_rows: int, seed: int, is_pruned: bool) -> dict[str, Any]:
    """Leaves and depth grow with the rows, so that a small sample is not memorized."""
    leaf_rows = int(np.clip(n_rows**0.5 / 4, MIN_LEAF_ROWS, MAX_LEAF_ROWS))
    depth = int(np.clip(np.log2(n_rows / leaf_rows), 2, USUAL_DEPTH))
    ours = {"max_depth": depth, "eta": LEARNING_RATE, "seed": seed}
    if is_pruned:
        ours["gamma"] = min(CHANCE_GAIN, MIN_SPLIT_SHARE * n_rows)
    return ours | {"min_child_weight": leaf_rows, "reg_lambda": leaf_rows}


def train(rows: Array, label: Array, n_trees: int, params: Mapping[str, Any]) -> xgboost.Booster:
    """Boosted least squares on codes, rows x columns, on the device that holds them."""
    top_codes = np.full(rows.shape[1], N_CODES - 1, np.uint8)
    booster, matrix = new_booster(rows, label, {**params, "base_score": 0}, top_codes)
    stops_early, n_splits = bool(params.get("gamma")), 0
    for number in range(n_trees):
        booster.update(matrix, number)
        if stops_early and number % 2:
            # After a round with no split the gradients stand still, so none will follow.
            before, n_splits = n_splits, int(column_importances(booster, "weight").sum())
            if n_splits == before:
                break
    return booster


def train_own_trees(
    rows: Array, targets: Sequence[Array], params: Mapping[str, Any]
) -> xgboost.Booster:
    """One tree for each column, which sees only that column and its own target."""
    n_rows, n_columns = rows.shape
    # Column sampling has room for one, and that one has all the weight. The half guards against
    # XGBoost's rounding down.
    one_column = {"colsample_bytree": min(1.5 / n_columns, 1), "base_score": 0}
    top_codes = np.full(n_columns, N_CODES - 1, np.uint8)
    booster, matrix = new_booster(rows, None, {**params, **one_column}, top_codes)
    weights = np.eye(n_columns, dtype=np.float32) * CERTAIN_WEIGHT
    hessian = namespace(rows).ones(n_rows, "float32")
    for column, target in enumerate(targets):
        matrix.set_info(feature_weights=weights[column])
        booster.boost(matrix, column, grad=-target, hess=hessian)  # those of least squares
    return booster


def new_booster(
    rows: Array,
    label: Array | None,
    params: Mapping[str, Any],
    top_codes: np.ndarray,
    weight: Array | None = None,
    n_threads: int = 1,
) -> tuple[xgboost.Booster, xgboost.QuantileDMatrix]:
    """A booster with no trees, and its matrix, on the device that holds the codes.

    `rows` are rows x columns, and `top_codes` each column's highest code.
    """
    max_bin = params.get("max_bin", N_CODES)
    shared = {"max_bin": max_bin, "nthread": n_threads}
    device = f"cuda:{gpu_ordinal(rows)}" if on_gpu(rows) else "cpu"
    named = {_ALIASES.get(name, name): value for name, value in params.items()}
    # Cuts that give each code its own bin spare XGBoost its sketch.
    codes = np.arange(max_bin, dtype=np.uint8)
    every_code = np.minimum(codes[:, None], top_codes)  # codes x columns
    # XGBoost would start threads to copy the labels, which stall when the cores are busy.
    with limit_openmp(n_threads):
        reference = xgboost.QuantileDMatrix(namespace(rows).asarray(every_code), **shared)
        matrix = xgboost.QuantileDMatrix(rows, label, weight=weight, ref=reference, **shared)
        fixed = shared | {"device": device, "tree_method": "hist"}
        return xgboost.Booster(named | fixed, [matrix]), matrix


def predict(booster: xgboost.Booster, rows: Array) -> Array:
    """For C-ordered codes, rows x columns, on the booster's device."""
    return booster.inplace_predict(rows, validate_features=False)


def column_importances(booster: xgboost.Booster, importance_type: str) -> np.ndarray:
    """XGBoost's importances, with 0 for the columns that it leaves out as unused."""
    scores: dict = booster.get_score(importance_type=importance_type)
    totals = np.zeros(booster.num_features(), np.float32)
    used = [int(name.removeprefix("f")) for name in scores]
    totals[used] = list(scores.values())
    return totals


def trial_device(codes: Array) -> str:
    """The device that XGBoost says it trained on: it falls back to the CPU with only a warning."""
    with warnings.catch_warnings(action="ignore"):
        booster = train(as_rows(codes), codes[0].astype("float32"), 1, {})
    return str(json.loads(booster.save_config())["learner"]["generic_param"]["device"])


def check_params(params: object) -> None:
    """Refuse `xgb_params` that are reserved, or that XGBoost would ignore or reject."""
    if not isinstance(params, Mapping):
        raise TypeError(f"xgb_params must be a dict or None; got {params!r}.")
    for name in params.keys() & RESERVED.keys():
        raise ValueError(f"xgb_params cannot set {name!r}. Use the {RESERVED[name]} parameter.")
    codes = np.arange(N_CODES, dtype=np.uint8)
    try:
        with warnings.catch_warnings(record=True, action="always") as caught:
            train(codes[:, None], codes, 1, {**params, "validate_parameters": True})
    except xgboost.core.XGBoostError as error:
        raise ValueError(f"XGBoost rejects xgb_params: {str(error).splitlines()[0]}") from None
    for warning in caught or ():
        if "are not used" in (text := str(warning.message)):
            names = text.partition("{")[2].partition("}")[0].strip()
            raise ValueError(f"xgb_params holds names that XGBoost does not know: {names}.")
