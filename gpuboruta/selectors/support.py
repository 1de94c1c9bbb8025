"""Which columns a fitted `GPUBoruta` keeps, given its decisions."""

from typing import NamedTuple

import numpy as np

from gpuboruta.boruta.group_selection import GroupSelection
from gpuboruta.needed.search import Needed


class Decided(NamedTuple):
    confirmed: np.ndarray  # positions in X, best first
    tentative: np.ndarray  # likewise
    forced: np.ndarray
    needed: Needed | None
    groups: GroupSelection | None

    def kept(self, keep: str, limit: int | None) -> np.ndarray:
        """Positions in X. `limit` counts groups if there are any, and always the forced columns."""
        order = self.confirmed
        if self.needed is not None:
            order = self.needed.order[: self.needed.count if keep == "needed" else None]
        if keep == "tentative":
            order = np.r_[order, self.tentative]
        room = None if limit is None else max(limit - len(self.forced), 0)
        chosen = order[:room] if self.groups is None else self.groups.whole(order, room)
        return np.union1d(self.forced, chosen)
