"""XGBoost `hist` models that predict from binned codes, grown in stages."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import xgboost

from gpuboruta.backend.arrays import Array, namespace, to_host
from gpuboruta.backend.trees import CERTAIN_WEIGHT, column_importances, new_booster, predict
from gpuboruta.backend.workers import stop_if_interrupted

MAX_ROW_COPIES = 256  # Up to this sum, whole-number weights are carried out as copies of the rows.
MAX_UNFREED_CELLS = 2**15  # Freeing a smaller model's training buffers adds a tenth to its time.
CELLS_PER_THREAD = 2**17  # With fewer, a level of a tree is over before a thread has woken.


@dataclass(frozen=True)
class Boosted:
    """A trained model."""

    booster: xgboost.Booster
    gains: np.ndarray  # the total gain of each column

    def predict(self, rows: Array) -> np.ndarray:
        """Quantities or probabilities for C-ordered codes, rows x columns."""
        return to_host(predict(self.booster, rows))

    def splits(self) -> tuple[np.ndarray, np.ndarray]:
        """The column and the gain of every split."""
        model = bytes(self.booster.save_raw("json"))

        def node_field(key: bytes) -> np.ndarray:  # Far quicker than parsing the whole model.
            arrays = re.findall(b'"' + key + rb'":\[([^]]*)', model)
            return np.array(json.loads(b"[" + b",".join(arrays) + b"]"))

        is_split = node_field(b"left_children") >= 0
        return node_field(b"split_indices")[is_split], node_field(b"loss_changes")[is_split]

    def on_cpu(self) -> Self:
        """A copy that needs no GPU, and holds no training buffers."""
        booster = self.booster.copy()
        booster.set_param({"device": "cpu", "nthread": 1})
        return type(self)(booster, self.gains)


class Boosting:
    """A model in training, on the device that holds its codes."""

    def __init__(
        self,
        rows: Array,
        label: np.ndarray,
        weight: np.ndarray | None,
        settings: Mapping[str, Any],
        top_codes: np.ndarray,
        n_threads: int = 1,
    ) -> None:
        """`rows` are codes, rows x columns, and `settings` XGBoost's, with `n_estimators`."""
        xp = namespace(rows)
        params = dict(settings)
        self._n_rounds: int = params.pop("n_estimators")
        self._n_done = 0
        self._n_splits = 0
        self._originals: slice | np.ndarray = slice(None)  # the given rows, among their copies
        if weight is not None and weight.sum() <= MAX_ROW_COPIES and not (weight % 1).any():
            # Among few rows many splits tie, and the rounding of weighted gradients would pick one.
            copies = np.repeat(np.arange(len(label)), weight.astype(int))
            self._originals = np.searchsorted(copies, np.arange(len(label)))
            rows, label, weight = rows[xp.asarray(copies)], label[copies], None
        label = xp.asarray(label.astype(np.float32))
        weight = None if weight is None else xp.asarray(weight.astype(np.float32))
        # XGBoost adds float32 gradients in float64, so their order does not show in a float32 tree.
        n_threads = max(1, min(n_threads, rows.size // CELLS_PER_THREAD))
        self._booster, self._matrix = new_booster(rows, label, params, top_codes, weight, n_threads)

    @property
    def is_full(self) -> bool:
        return self._n_done == self._n_rounds

    @property
    def has_splits(self) -> bool:
        return self._n_splits > 0

    def grow(self, min_gain: float) -> None:
        """Add trees while they find splits that gain this much, up to `n_estimators` in all."""
        self._booster.set_param({"gamma": min_gain})
        while not self.is_full:
            stop_if_interrupted()
            self._booster.update(self._matrix, self._n_done)
            self._n_done += 1
            counts: dict = self._booster.get_score()  # on the host, so a GPU need not wait
            n_splits = sum(counts.values())
            # After a round with no split the gradients stand still, so none will follow.
            if n_splits == self._n_splits:
                return
            self._n_splits = n_splits

    def grow_on(self, is_allowed: np.ndarray, min_gain: float, n_rounds: int) -> None:
        """Start with up to `n_rounds` trees on some columns only, beyond the `n_estimators`."""
        # Column sampling takes just these: it has room for no more, and they have all the weight.
        # The half guards against XGBoost's rounding down.
        share = min((is_allowed.sum() + 0.5) / len(is_allowed), 1.0)
        self._matrix.set_info(feature_weights=is_allowed * CERTAIN_WEIGHT)
        self._booster.set_param({"colsample_bytree": share})
        n_left = self._n_rounds - self._n_done
        self._n_rounds = self._n_done + n_rounds
        self.grow(min_gain)
        self._n_rounds = self._n_done + n_left
        self._booster.set_param({"colsample_bytree": 1.0})

    def predict(self, rows: Array) -> np.ndarray:
        return to_host(predict(self._booster, rows))

    def finish(self) -> tuple[Boosted, np.ndarray]:
        """The model, and its predictions for the rows that trained it."""
        fitted = self._booster.predict(self._matrix, validate_features=False)[self._originals]
        gains = column_importances(self._booster, "total_gain")
        if self._matrix.num_row() * self._matrix.num_col() > MAX_UNFREED_CELLS:
            self._booster.reset()
        return Boosted(self._booster, gains), fitted
