"""All that it takes to give a later table the codes of the one that a model learnt from."""

from dataclasses import dataclass, field

import numpy as np

from gpuboruta.data.binning import apply_bins
from gpuboruta.data.containers import Table
from gpuboruta.data.reading import Levels, read_again


@dataclass(frozen=True)
class Codebook:
    """It lives on the host, and the keys are the columns' positions."""

    cuts: np.ndarray  # columns x cuts
    blank_codes: np.ndarray  # 0, or the middle code of a column that had no blank to learn from
    origins: dict[int, int] = field(default_factory=dict)
    levels: dict[int, Levels] = field(default_factory=dict)

    def pick(self, columns: np.ndarray) -> "Codebook":
        old = list(enumerate(columns.tolist()))
        origins = {k: self.origins[j] for k, j in old if j in self.origins}
        levels = {k: self.levels[j] for k, j in old if j in self.levels}
        return Codebook(self.cuts[columns], self.blank_codes[columns], origins, levels)

    def codes(self, piece: Table) -> np.ndarray:
        """Columns x rows."""
        numbers = read_again(piece, self.origins, self.levels)
        return apply_bins(numbers, self.cuts, self.blank_codes)
