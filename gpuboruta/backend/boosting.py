"""XGBoost `hist` models that predict from binned codes. Codes have one row for each column of X."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import xgboost

from gpuboruta.backend.arrays import Array, as_rows, to_host
from gpuboruta.backend.device import Device
from gpuboruta.backend.trees import per_column, predict, untrained
from gpuboruta.backend.workers import stop_if_interrupted

CHECK_EVERY = 8  # Rounds between checks that the trees still split.
MOST_COPIES = 256  # Up to this sum, whole-number weights are carried out as copies of the rows.


@dataclass(frozen=True)
class Boosted:
    booster: xgboost.Booster
    gains: np.ndarray  # the total gain of each column

    def predict(self, rows: Array) -> np.ndarray:
        """Quantities or probabilities for C-ordered codes with one row for each row of X."""
        return to_host(predict(self.booster, rows))

    def splits(self) -> tuple[np.ndarray, np.ndarray]:
        """The column and the gain of every split."""
        model = bytes(self.booster.save_raw("json"))

        def of_all_trees(key: bytes) -> np.ndarray:  # Far quicker than parsing the whole model.
            arrays = re.findall(b'"' + key + rb'":\[([^]]*)', model)
            return np.array(json.loads(b"[" + b",".join(arrays) + b"]"))

        inner = of_all_trees(b"left_children") >= 0
        return of_all_trees(b"split_indices")[inner], of_all_trees(b"loss_changes")[inner]

    def on_cpu(self) -> Self:
        """A copy that needs no GPU."""
        booster = self.booster.copy()
        booster.set_param({"device": "cpu"})
        return type(self)(booster, self.gains)


def boost(
    codes: Array,
    label: np.ndarray,
    weight: np.ndarray | None,
    settings: Mapping[str, Any],
    device: Device,
) -> tuple[Boosted, np.ndarray]:
    """A model with XGBoost's `settings`, and its predictions for the rows that trained it."""
    params = dict(settings)
    n_rounds = params.pop("n_estimators")
    rows, firsts = as_rows(codes), np.arange(len(label))
    if weight is not None and weight.sum() <= MOST_COPIES and not (weight % 1).any():
        # Among few rows many splits tie, and the rounding of weighted gradients would pick one.
        copies = np.repeat(np.arange(len(label)), weight.astype(int))
        firsts = np.searchsorted(copies, firsts)
        rows, label, weight = rows[device.put(copies)], label[copies], None
    top_codes = to_host(codes.max(axis=1))
    booster, matrix = untrained(rows, device.put(label), params, top_codes, device.put(weight))
    for done in range(n_rounds):
        stop_if_interrupted()
        splits = booster.get_score() if done and done % CHECK_EVERY == 0 else None
        booster.update(matrix, done)
        # After a round with no split the gradients stand still, so none will follow.
        if splits is not None and splits == booster.get_score():
            break
    fitted = booster.predict(matrix, validate_features=False)[firsts]
    gains = per_column(booster, "total_gain")
    return Boosted(booster.reset(), gains), fitted
