"""How many columns and rows a model of all the leading columns may have."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gpuboruta.backend.arrays import chunks
from gpuboruta.backend.device import Device
from gpuboruta.backend.trees import USUAL_TREES

# At the usual number of trees. More trees raise both in proportion.
CPU_COLUMNS, CPU_ROWS = 2**6, 2**12
GPU_COLUMNS, GPU_ROWS = 2**10, 2**17
MAX_EXTRA_ROWS = 4  # times the budget's, which a narrow table gets for its fewer columns
UNSCREENED_COLUMNS = 2**11  # in one model, with screen=False


@dataclass(frozen=True)
class Budget:
    n_columns: int
    n_rows: int
    takes_all: bool  # whether the columns past the budget get further models

    @classmethod
    def of(cls, shape: tuple[int, int], n_trees: int, screen: bool, device: Device) -> Self:
        effort = max(n_trees / USUAL_TREES, 1)
        columns, rows = (GPU_COLUMNS, GPU_ROWS) if device.is_gpu else (CPU_COLUMNS, CPU_ROWS)
        n_columns = min(int(columns * effort), shape[1])
        extra = min(columns * effort / n_columns, MAX_EXTRA_ROWS)
        n_rows = min(int(rows * effort * extra), shape[0])
        return cls(n_columns, n_rows, n_columns == shape[1] or not screen)

    def models(self, best_first: np.ndarray) -> list[np.ndarray]:
        """The ascending columns of each model: the leaders, and with screen=False some others."""
        leaders, others = best_first[: self.n_columns], best_first[self.n_columns :]
        parts = chunks(len(others), UNSCREENED_COLUMNS) if self.takes_all else []
        if not parts:
            return [np.sort(leaders)] * bool(len(leaders))
        return [np.sort(np.r_[leaders, others[part]]) for part in parts]
