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
    shape : tuple of int
        The rows and the columns.
    names : sequence of str or None
        The columns' names.
    holds_genotypes : bool
        Whether the columns are known to count alleles. If not, their values tell.
    holds_counts : bool
        Whether the columns count reads, at one depth. Effects are then fold changes.
    cohort : Cohort or None
        The table that this one's rows were taken from, if several share one kinship.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from gpuboruta import ColumnSource, GPUBoruta
    >>> X, y = make_friedman1(500, 20, random_state=0)  # Five columns matter.
    >>> class Store(ColumnSource):
    ...     shape = X.shape
    ...
    ...     def read(self, columns):
    ...         return X[:, columns]
    >>> GPUBoruta(random_state=0).fit(Store(), y).support_[:5].tolist()
    [True, True, True, True, True]
    """

    shape: tuple[int, int]
    names: Sequence[str] | None = None
    holds_genotypes: bool = False
    holds_counts: bool = False
    cohort: "Cohort | None" = None

    @abstractmethod
    def read(self, columns: np.ndarray) -> Any:
        """Every row of the columns at these ascending positions.

        Returns
        -------
        array, sparse matrix or frame
            Any in-memory table of shape (rows, `len(columns)`). In an array, NaN is a blank.
        """

    def read_calls(self, columns: np.ndarray) -> np.ndarray | None:
        """Optionally, the same columns as hard genotype calls. It spares the binning.

        Returns
        -------
        int8 array or None
            Of shape (rows, `len(columns)`): 0, 1, 2, or negative if missing.
        """
        return None

    def alleles(self) -> tuple[Sequence[str], Sequence[str]] | None:
        """Optionally, the variants' alleles.

        Returns
        -------
        tuple or None
            Two sequences with an entry for each column: the allele that it counts, and the other.
        """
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

    Examples
    --------
    >>> from dask.distributed import Client
    >>> from sklearn.datasets import make_friedman1
    >>> from gpuboruta import GPUBoruta, OnCluster
    >>> X, y = make_friedman1(500, 20, random_state=0)  # Five columns matter.
    >>> with Client(processes=False, dashboard_address=None):  # or a scheduler's address
    ...     selector = GPUBoruta(random_state=0).fit(OnCluster(X), y)
    >>> selector.support_[:5].tolist()
    [True, True, True, True, True]
    """

    table: Any
