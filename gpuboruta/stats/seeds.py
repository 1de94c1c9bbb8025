"""Independent random streams from one seed, so that no step's draws depend on another's.

The streams' numbers are part of each seed's result, and must not change.
"""

from enum import IntEnum

import numpy as np


class BorutaStream(IntEnum):
    SHUFFLES = 1
    SIGNS = 2
    MODELS = 3
    FAILED_CALLS = 4
    NEEDED = 5
    SHADOWS = 6
    JOINT_MODEL = 7
    OWN_TREES = 8
    SAMPLE = 9
    GROUP_SUMS = 20


class PruningStream(IntEnum):
    FOLDS = 0
    HOLDOUTS = 1
    ENCODING = 2
    SHUFFLES = 3
    TIES = 4


def generator(seed: int, stream: BorutaStream | PruningStream, *task: int) -> np.random.Generator:
    """`task` numbers one of several that draw from the same stream in any order."""
    return np.random.default_rng([seed, stream.value, *task])
