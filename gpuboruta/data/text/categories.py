"""A column of labels, as codes and levels."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

MAX_LABELS = 10_000  # More are IDs or free text, slow to sort and to compare, and to no end.


class Labels(NamedTuple):
    """A category. It is far quicker to make than pandas' own."""

    codes: np.ndarray  # each row's position in `levels`, or -1 for a blank
    levels: np.ndarray

    def to_pandas(self) -> pd.Categorical:
        if len(self.levels) > MAX_LABELS:
            return pd.Categorical.from_codes(self.codes, self.levels)
        dtype, ranks = _sorted_levels(tuple(self.levels))
        return pd.Categorical.from_codes(ranks[self.codes], dtype=dtype, validate=False)


@lru_cache(maxsize=64)  # The columns of a wide table share their few labels.
def _sorted_levels(levels: tuple[str, ...]) -> tuple[pd.CategoricalDtype, np.ndarray]:
    """Their dtype, and each level's code in it, with a last -1 for a blank."""
    ranks, ordered = pd.factorize(np.array(levels, object), sort=True)
    return pd.CategoricalDtype(ordered), np.append(ranks, -1)


def as_pandas(values: np.ndarray | Labels) -> np.ndarray | pd.Categorical:
    return values.to_pandas() if isinstance(values, Labels) else values
