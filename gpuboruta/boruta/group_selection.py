"""From the decisions on groups to those on their columns."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from gpuboruta.boruta.decisions import guard
from gpuboruta.boruta.rounds import Selection
from gpuboruta.data.feature_groups import FeatureGroups


@dataclass(frozen=True)
class GroupSelection:
    """On the host."""

    groups: FeatureGroups
    selection: Selection  # with an entry for each group
    tests: np.ndarray  # the `GroupTest` that gave each its evidence

    @cached_property
    def deciding(self) -> np.ndarray:
        """For each column, the group of its that is confirmed first as the rate rises."""
        own = self.selection
        keys = (-own.scores, own.qvalues, own.hits == 0, ~own.tentative, ~own.confirmed)
        return self.groups.first_holding(np.lexsort(keys))

    def of_columns(self, scores: np.ndarray) -> Selection:
        """Each column has its deciding group's results, and its own `scores`."""
        by_group = ("confirmed", "tentative", "hits", "pvalues", "qvalues", "shadow_pvalues")
        spread = {name: getattr(self.selection, name)[self.deciding] for name in by_group}
        history = self.selection.history[:, self.deciding]
        return replace(self.selection, **spread, scores=scores, history=history)

    def with_fdr(self, fdr: float | None) -> Self:
        confirmed, tentative = guard(self.selection.hits, self.selection.qvalues, fdr)
        selection = replace(self.selection, confirmed=confirmed, tentative=tentative)
        return replace(self, selection=selection)

    def whole(self, columns: np.ndarray, n_groups: int | None = None) -> np.ndarray:
        """All the columns of the groups that decided these, or of the first `n_groups` of them."""
        return self.groups.union(pd.unique(self.deciding[columns])[:n_groups])
