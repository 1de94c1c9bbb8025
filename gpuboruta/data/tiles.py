"""A tile: some columns of X as binned codes, with what binning saw in each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntFlag
from typing import Self

import numpy as np

from gpuboruta.backend.arrays import Array, as_index, namespace
from gpuboruta.data.sparse_codes import dense


class ColumnFlag(IntFlag):
    """What binning saw in a column."""

    BLANKS = 1  # which have code 0
    ALLELE_COUNT = 2  # only 0, 1 and 2
    REPEATS = 4  # common values that share their code with others
    CATEGORY = 8
    FAILED_CALLS = 16  # Its blanks are genotypes that could not be called, and are no evidence.


@dataclass(frozen=True)
class Tile:
    codes: Array  # uint8, columns x rows; `SparseColumns` in a pass over a sparse table
    flags: np.ndarray  # of each column
    frequencies: np.ndarray | None = None  # of the alleles, in genotypes that were just coded

    def has(self, flag: ColumnFlag) -> np.ndarray:
        return self.flags & flag.value > 0

    def dense(self) -> Self:
        return replace(self, codes=dense(self.codes))

    def pick(self, positions: np.ndarray) -> Self:
        """The columns at ascending positions."""
        return type(self)(self.codes[as_index(positions, self.codes)], self.flags[positions])

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        codes = namespace(parts[0].codes).concatenate([part.codes for part in parts])
        known = [part.frequencies for part in parts if part.frequencies is not None]
        frequencies = np.concatenate(known) if len(known) == len(parts) else None
        return cls(codes, np.concatenate([part.flags for part in parts]), frequencies)
