"""Independent random streams from one seed, so that no step's draws depend on another's."""

from enum import IntEnum

import numpy as np


class Stream(IntEnum):
    """The numbers are part of each seed's result, and must not change."""

    FOLDS = 0
    HOLDOUTS = 1
    ENCODING = 2
    SHUFFLES = 3
    TIES = 4


def generator(seed: int, stream: Stream) -> np.random.Generator:
    return np.random.default_rng([seed, stream.value])
