"""The user's own estimator: its task, and copies that are ready to rank columns."""

from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor
from xgboost import XGBModel

SEED_LIMIT = 2**31  # LightGBM's seed is a signed 32-bit integer.


def task_of(estimator: object) -> str | None:
    """The task that its scikit-learn tags declare, if they do."""
    if not hasattr(estimator, "__sklearn_tags__"):
        return None
    if is_classifier(estimator):
        return "classification"
    return "regression" if is_regressor(estimator) else None


def gpu_request(estimator: object) -> str | None:
    """The GPU that an XGBoost estimator is set to train on, as our `device` would name it."""
    device = str(estimator.device) if isinstance(estimator, XGBModel) else ""
    return device.replace("gpu", "cuda") if device.startswith(("cuda", "gpu")) else None


def ranking_copy(estimator: BaseEstimator, seed: int, *, replaces_seeds: bool) -> BaseEstimator:
    """An unfitted copy with `seed` in each `random_state` that is None, or in all if asked.

    LightGBM is switched from its count of splits to their gain. Most splits fit noise, on any
    column with many values, so by count a random price beats a flag that explains half of y.
    """
    copy = clone(estimator)
    changes: dict[str, object] = {}
    for path, value in copy.get_params().items():
        name = path.rpartition("__")[2]
        if name == "random_state" and (replaces_seeds or value is None):
            changes[path] = seed % SEED_LIMIT
        elif name == "importance_type" and value == "split":
            changes[path] = "gain"
    return copy.set_params(**changes)
