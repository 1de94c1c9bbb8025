"""A label for each row, laid out for quick sums by label."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gpuboruta.backend.arrays import Array, segment_sums
from gpuboruta.backend.device import Device


@dataclass(frozen=True)
class Factor:
    levels: Array  # of each row, counted from 0 with none left out
    order: Array  # the rows, sorted by level
    starts: Array  # where each level begins in `order`

    @classmethod
    def of(cls, labels: np.ndarray) -> Self:
        _, levels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        return cls(levels, np.argsort(levels, kind="stable"), sizes.cumsum() - sizes)

    @property
    def n_levels(self) -> int:
        return len(self.starts)

    def to(self, device: Device) -> Self:
        return type(self)(*map(device.put, (self.levels, self.order, self.starts)))

    def sums(self, vectors: Array) -> Array:
        """(..., rows) to (..., levels)."""
        return segment_sums(vectors.take(self.order, axis=-1), self.starts)

    def expand(self, values: Array) -> Array:
        """(..., levels) to (..., rows)."""
        return values.take(self.levels, axis=-1)
