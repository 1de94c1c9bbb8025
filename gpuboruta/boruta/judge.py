"""The seam between the rounds and the models that measure importance."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from gpuboruta.backend.arrays import Array


class Scores(NamedTuple):
    real: Array  # columns
    shadow: Array  # rounds x shadows
    pool: Array | None = None  # the shadows that had every test, if not all


class Gains(NamedTuple):
    """What the models made of some rounds, on the device."""

    real: Array  # rounds x columns
    thresholds: Array  # what a hit must exceed in each round
    scores: Scores  # behind the p-values: -log p where there are screens, and else the importances
    threshold_scores: Array | None = None  # the screens' for the shadow at each threshold
    joint: Array | None = None  # each column's gain in the joint model

    @property
    def is_screened(self) -> bool:
        """Whether the scores are -log p from screens, and not an estimator's importances."""
        return self.threshold_scores is not None


class Judge(Protocol):
    @property
    def rounds_at_once(self) -> int | None:
        """Under the classic rule; None for all."""

    def shadows(self, rounds: Sequence[int]) -> Any:
        """Permuted columns for these rounds, or what makes them."""

    def gains(self, shadows: Any, active: np.ndarray, label: str | None) -> Gains:
        """Train on the shadows beside the real columns in the mask `active`."""
