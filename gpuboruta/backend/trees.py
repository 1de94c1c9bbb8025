"""XGBoost `hist` trees on binned codes."""

import json
import threading
import warnings
from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import xgboost

from gpuboruta.backend.arrays import Array, as_rows, namespace, on_gpu

N_CODES = 16
# Parameters that the method depends on, and the one of ours that does their job.
RESERVED = {
    **dict.fromkeys(("device",), "device"),
    **dict.fromkeys(("nthread", "n_jobs"), "n_jobs"),
    **dict.fromkeys(("seed", "random_state"), "random_state"),
    **dict.fromkeys(("n_estimators", "num_parallel_tree"), "n_estimators"),
    **dict.fromkeys(("objective", "num_class", "base_score", "multi_strategy"), "task"),
    **dict.fromkeys(("booster", "tree_method", "max_bin"), "estimator"),
    **dict.fromkeys(("monotone_constraints", "interaction_constraints"), "estimator"),
}
_ALIASES = {"learning_rate": "eta", "lambda": "reg_lambda"}
_local = threading.local()


def one_thread() -> AbstractContextManager:
    """Stops XGBoost from starting threads to copy labels, which stall when the cores are busy."""
    return xgboost.config_context(nthread=1)


def _device_of(array: Array) -> str:
    return f"cuda:{array.device.id}" if on_gpu(array) else "cpu"


def _reference(like: Array) -> xgboost.QuantileDMatrix:
    """A matrix whose cuts give each code its own bin, which spares XGBoost its sketch."""
    known = _local.__dict__.setdefault("references", {})
    key = (len(like), _device_of(like))
    if key not in known:
        xp = namespace(like)
        every_code = xp.tile(xp.arange(N_CODES, dtype=xp.uint8)[:, None], (1, len(like)))
        known[key] = xgboost.QuantileDMatrix(every_code, max_bin=N_CODES, nthread=1)
    return known[key]


def _train(
    codes: Array, label: Array, weight: Array | None, steps: int, params: Mapping[str, Any]
) -> xgboost.Booster:
    rows, label = as_rows(codes), namespace(codes).ascontiguousarray(label, dtype=np.float32)
    matrix = xgboost.QuantileDMatrix(
        rows, label, weight=weight, ref=_reference(codes), max_bin=N_CODES, nthread=1
    )
    # One thread a booster: its sums are then the same for any n_jobs.
    fixed = {"device": _device_of(codes), "max_bin": N_CODES, "nthread": 1, "base_score": 0}
    named = {_ALIASES.get(name, name): value for name, value in params.items()}
    booster = xgboost.Booster(named | fixed | {"tree_method": "hist"}, [matrix])
    for step in range(steps):
        booster.update(matrix, step)
    return booster


def gains_and_covers(
    codes: Array, label: Array, weight: Array | None, steps: int, params: Mapping[str, Any]
) -> np.ndarray:
    """The `total_gain` and `total_cover` of each row of `codes` after `steps` of boosting."""
    booster = _train(codes, label, weight, steps, params)
    return np.stack([per_column(booster, kind) for kind in ("total_gain", "total_cover")])


def per_column(booster: xgboost.Booster, importance_type: str) -> np.ndarray:
    """XGBoost's importances, with 0 for the columns that it leaves out as unused."""
    scores: dict = booster.get_score(importance_type=importance_type)
    totals = np.zeros(booster.num_features(), np.float32)
    totals[[int(name[1:]) for name in scores]] = list(scores.values())
    return totals


def trial_device(codes: Array) -> str:
    """The device that XGBoost says it trained on: it falls back to the CPU with only a warning."""
    with warnings.catch_warnings(action="ignore"):
        booster = _train(codes, codes[0], None, 1, {})
    return str(json.loads(booster.save_config())["learner"]["generic_param"]["device"])


def check_params(params: object) -> None:
    """Refuse `xgb_params` that are reserved, or that XGBoost would ignore or reject."""
    if not isinstance(params, Mapping):
        raise TypeError(f"xgb_params must be a dict or None; got {params!r}.")
    for name in params.keys() & RESERVED.keys():
        raise ValueError(f"xgb_params cannot set {name!r}. Use the {RESERVED[name]} parameter.")
    codes = np.arange(N_CODES, dtype=np.uint8)[None]
    try:
        with warnings.catch_warnings(record=True, action="always") as caught:
            _train(codes, codes[0], None, 1, {**params, "validate_parameters": True})
    except xgboost.core.XGBoostError as error:
        raise ValueError(f"XGBoost rejects xgb_params: {str(error).splitlines()[0]}") from None
    for warning in caught or ():
        if "are not used" in (text := str(warning.message)):
            names = text.partition("{")[2].partition("}")[0].strip()
            raise ValueError(f"xgb_params holds names that XGBoost does not know: {names}.")
