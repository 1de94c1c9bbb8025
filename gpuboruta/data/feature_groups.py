"""Named sets of columns that are decided together. They may overlap."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from gpuboruta.data.containers import Table, column_names
from gpuboruta.data.positions import column_finder

FORMS = "a label for each column of X, or a dict from each group's name to a list of its columns"


@dataclass(frozen=True)
class FeatureGroups:
    """The named groups come first. Each column that is in none follows, as a group of its own."""

    names: list[Any]
    members: np.ndarray  # positions in X, group by group, and ascending in each
    sizes: np.ndarray

    @classmethod
    def of(cls, X: Table, given: Any) -> Self:
        named = _from_sets(X, given) if isinstance(given, Mapping) else _from_labels(X, given)
        if not named:
            raise ValueError(f"feature_groups puts no column in a group. Pass {FORMS}.")
        grouped = np.concatenate(list(named.values()))
        alone = np.setdiff1d(np.arange(X.shape[1]), grouped)
        sizes = np.r_[[len(columns) for columns in named.values()], np.ones(len(alone), int)]
        return cls(list(named), np.r_[grouped, alone], sizes)

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def starts(self) -> np.ndarray:
        return self.sizes.cumsum() - self.sizes

    @cached_property
    def owners(self) -> np.ndarray:
        """The group of each entry of `members`."""
        return np.repeat(np.arange(len(self)), self.sizes)

    def columns_of(self, group: int) -> np.ndarray:
        return self.members[self.starts[group] : self.starts[group] + self.sizes[group]]

    def by_size(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The groups of each size, with their columns as groups x size."""
        for size in np.unique(self.sizes):
            groups = np.flatnonzero(self.sizes == size)
            yield groups, self.members[self.starts[groups][:, None] + np.arange(size)]

    def first_holding(self, best_first: np.ndarray) -> np.ndarray:
        """For each column, the first of all these groups that holds it."""
        places = np.full(self.members.max() + 1, len(self))
        np.minimum.at(places, self.members, np.argsort(best_first)[self.owners])
        return best_first[places]

    def union(self, groups: np.ndarray) -> np.ndarray:
        """The columns of these groups, ascending."""
        return np.unique(self.members[np.isin(self.owners, groups)])

    def count(self, mask: np.ndarray) -> np.ndarray:
        """For each group, how many of its columns are in the mask."""
        return np.add.reduceat(mask[self.members].astype(int), self.starts)


def _from_sets(X: Table, sets: Mapping) -> dict[Any, np.ndarray]:
    find = column_finder(X)
    found = {name: find(columns, f"feature_groups[{name!r}]") for name, columns in sets.items()}
    return {name: columns for name, columns in found.items() if len(columns)}


def _from_labels(X: Table, labels: Any) -> dict[Any, np.ndarray]:
    """A blank leaves its column alone. A Series is matched to named columns by its index."""
    if np.ndim(np.asarray(labels, dtype=object)) != 1:
        raise ValueError(f"feature_groups must be {FORMS}; got {str(labels)[:60]!r}.")
    names = column_names(X)
    if isinstance(labels, pd.Series) and not isinstance(labels.index, pd.RangeIndex):
        return _from_sets(X, labels.groupby(labels, sort=False, observed=True).groups)
    if len(labels) != X.shape[1]:
        raise ValueError(
            f"feature_groups has {len(labels):,} labels, and X {X.shape[1]:,} columns. Pass {FORMS}"
            f"{', by name' if names is not None else ''}."
        )
    labels = pd.Series(list(labels))
    return labels.groupby(labels, sort=False).indices
