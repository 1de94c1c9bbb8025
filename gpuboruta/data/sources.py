"""Tables that are not held in this process's memory."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np


class ColumnSource(ABC):
    """A table that is read a few columns at a time, such as a file too large for memory.

    `read` is called from several threads at once, and the source is pickled for a cluster.

    Attributes
    ----------
    shape : (rows, columns)
    names : the columns' names, or None
    holds_genotypes : whether the columns are known to count alleles. If not, their values tell.
    holds_counts : whether the columns count reads, at one depth. Effects are then fold changes.
    cohort : the table that this one's rows were taken from, if several share one kinship
    """

    shape: tuple[int, int]
    names: Sequence[str] | None = None
    holds_genotypes: bool = False
    holds_counts: bool = False
    cohort: "Cohort | None" = None

    @abstractmethod
    def read(self, columns: np.ndarray) -> Any:
        """Every row of the columns at these ascending positions.

        Any in-memory table will do: an array with NaN for blanks, a sparse matrix or a frame.
        """

    def read_calls(self, columns: np.ndarray) -> np.ndarray | None:
        """Optionally, genotypes as int8: 0, 1, 2, or negative if missing. It spares the binning."""
        return None

    def alleles(self) -> tuple[Sequence[str], Sequence[str]] | None:
        """Optionally, for each column the allele that it counts, and the other allele."""
        return None


class Cohort(NamedTuple):
    """All samples of a study, of which each trait has measured some."""

    source: ColumnSource
    rows: np.ndarray  # the trait's, in `source`


def declares(X: Any, content: str) -> bool:
    """Whether a source, or a pandas frame in its `attrs`, sets holds_genotypes or holds_counts."""
    if isinstance(X, ColumnSource):
        return bool(getattr(X, content))
    return bool(getattr(X, "attrs", {}).get(content)) if hasattr(X, "iloc") else False


@dataclass(frozen=True)
class OnCluster:
    """Wraps any X so that `fit` works on the current Dask client, as it does for a Dask array.

    The workers read a `ColumnSource` themselves, so they must see its file at the same path.
    """

    table: Any
