"""Tables that are not held in this process's memory."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


class ColumnSource(ABC):
    """A table that is read a few columns at a time, such as a file too large for memory.

    `read` is called from several threads at once, and the source is pickled for a cluster.

    Attributes
    ----------
    shape : (rows, columns)
    names : the columns' names, or None
    holds_genotypes : whether the columns are known to count alleles. If not, their values tell.
    """

    shape: tuple[int, int]
    names: Sequence[str] | None = None
    holds_genotypes: bool = False

    @abstractmethod
    def read(self, columns: np.ndarray) -> Any:
        """Every row of the columns at these ascending positions.

        Any in-memory table will do: an array with NaN for blanks, a sparse matrix or a frame.
        """

    def read_calls(self, columns: np.ndarray) -> np.ndarray | None:
        """Optionally, genotypes as int8: 0, 1, 2, or negative if missing. It spares the binning."""
        return None


@dataclass(frozen=True)
class OnCluster:
    """Wraps any X so that `fit` works on the current Dask client, as it does for a Dask array.

    The workers read a `ColumnSource` themselves, so they must see its file at the same path.
    """

    table: Any
