"""The engine's results as Boruta's rounds. A column keeps its importance; the shadows change."""

from collections.abc import Sequence
from math import ceil

import numpy as np

from gpuboruta.backend.arrays import namespace, to_host
from gpuboruta.backend.device import Device
from gpuboruta.boruta.engine import Engine
from gpuboruta.boruta.importances import Scores

# Shadows in a round. The best of only a few would be a low bar, but each costs a shuffle of y.
USUAL_SHADOWS, MIN_SHADOWS, MAX_SHUFFLED_CELLS = 32, 8, 2**19


def shadow_copies(n_rows: int, n_columns: int) -> int:
    """How many shadows each column gets in a round: several, where columns are few."""
    n_shadows = np.clip(MAX_SHUFFLED_CELLS / n_rows, MIN_SHADOWS, USUAL_SHADOWS)
    return ceil(n_shadows / n_columns)


class BuiltinImportances:
    """An importance is a fall in squared error, in units of the noise's variance.

    It is what XGBoost loses without the column, or the chi-square of the column's best test if that
    is larger: boosting passes over a column whose twin it has taken.
    """

    evidence: Scores | None

    def __init__(self, engine: Engine, n_rounds: int, device: Device) -> None:
        best, xp = engine.evidence.best, device.xp
        self.evidence = Scores(best[0], best[1:].reshape(n_rounds, -1))
        # Twice the evidence, through a softplus, which stays above 0 and keeps the order.
        gains = (xp.maximum(best, 0.0) + xp.log1p(xp.exp(-abs(best)))) * 2
        for tests, losses in engine.model_importances:
            index = device.put(tests.parents)
            larger = np.maximum(to_host(gains.take(index, axis=1)), losses.astype(np.float32))
            gains[:, index] = device.put(larger)
        self._gains = Scores(gains[0], gains[1:].reshape(n_rounds, -1))

    def importances(self, rounds: Sequence[int], active: np.ndarray, label: str | None) -> Scores:
        real, shadow = self._gains
        repeated = namespace(real).broadcast_to(real, (len(rounds), len(real)))
        return Scores(repeated, shadow[rounds[0] : rounds[-1] + 1])
