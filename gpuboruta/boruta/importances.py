"""The seam between the rounds and whatever measures importance."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from gpuboruta.backend.arrays import Array


class Scores(NamedTuple):
    real: Array  # columns, or rounds x columns
    shadow: Array  # rounds x shadows


class ImportanceSource(Protocol):
    # -log p of each column and shadow, where the source has it. Else importances give the p-values.
    evidence: Scores | None

    def importances(self, rounds: Sequence[int], active: np.ndarray, label: str | None) -> Scores:
        """Run these rounds on the real columns in the mask `active`, and on all shadows."""
