"""What a trained booster says of each column: its total gain, or its TreeSHAP values."""

import numpy as np
import xgboost

from gpuboruta.backend.arrays import Array, chunks, namespace
from gpuboruta.backend.trees import N_CODES, column_importances, new_booster

MAX_SHAP_ROWS = 2**12  # Their mean is good to a few per cent, and TreeSHAP is slow.
BATCH_CELLS = 2**22  # XGBoost holds a float for each row, column and output.


def on_scale_of_gain(booster: xgboost.Booster, rows: Array, importance: str) -> np.ndarray:
    """Each column's total gain; or with "shap", the gain of a shift by its mean |SHAP| in each row.

    Chance gains the same among any number of rows, so models of several sizes can be compared.
    """
    if importance == "gain":
        return column_importances(booster, "total_gain")
    return len(rows) * mean_absolute_shap(booster, rows) ** 2


def as_mean_absolute_shap(gains: np.ndarray, n_rows: int) -> np.ndarray:
    """Back from the scale of gain."""
    return np.sqrt(gains / n_rows)


def mean_absolute_shap(booster: xgboost.Booster, rows: Array, n_codes: int = N_CODES) -> np.ndarray:
    """Of TreeSHAP (Lundberg et al., 2020), for codes of rows x columns on the booster's device."""
    xp, (n_rows, n_columns) = namespace(rows), rows.shape
    sample = shap_rows(n_rows)
    top_codes, totals = np.full(n_columns, n_codes - 1, np.uint8), np.zeros(n_columns, np.float32)
    for part in chunks(len(sample), BATCH_CELLS // n_columns):
        some = rows.take(xp.asarray(sample[part]), axis=0)
        _, matrix = new_booster(some, None, {"max_bin": n_codes}, top_codes)
        totals += summed_absolute_shap(booster, matrix)
    return totals / len(sample)


def shap_rows(n_rows: int) -> np.ndarray:
    """All rows, or a fixed random sample of them."""
    count = min(n_rows, MAX_SHAP_ROWS)
    return np.sort(np.random.default_rng(0).choice(n_rows, count, replace=False))


def summed_absolute_shap(booster: xgboost.Booster, matrix: xgboost.DMatrix) -> np.ndarray:
    """Over the matrix's rows and the model's outputs."""
    values = booster.predict(matrix, pred_contribs=True, strict_shape=True, validate_features=False)
    return np.abs(values[..., :-1]).sum(axis=(0, 1))  # The last is the bias.


def shap_of_estimator(estimator: object, X: object) -> np.ndarray:
    """Each column's summed |SHAP| in one of XGBoost's scikit-learn estimators."""
    if not isinstance(estimator, xgboost.XGBModel):
        raise ValueError(
            f"importance_getter='shap' is XGBoost's TreeSHAP, which {type(estimator).__name__} "
            "lacks. Use an XGBoost estimator, estimator=None, or importance_getter='permutation'."
        )
    matrix = xgboost.DMatrix(X, missing=estimator.missing, enable_categorical=True)
    return summed_absolute_shap(estimator.get_booster(), matrix)
