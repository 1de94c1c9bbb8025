"""Places in the genome."""

from typing import Any

import numpy as np
import pandas as pd

UNKNOWN_CHROMOSOMES = ("0", "", ".", "UN")  # PLINK writes 0
LETTERED_CHROMOSOMES = ("X", "Y", "XY", "M", "MT")


def is_placed(chromosome: Any, position: Any) -> np.ndarray:
    """Which features are on the map. Files give the others chromosome or position 0, or blanks."""
    found, labels = pd.factorize(pd.Series(chromosome))
    is_known = np.array([*(_bare(label) not in UNKNOWN_CHROMOSOMES for label in labels), False])
    return is_known[found] & (pd.Series(position).astype(float).to_numpy() > 0)


def genome_order(name: str) -> tuple[int, int, str]:
    """A key for sorting: 1, 2, ... 10, then X, Y and the mitochondrion, and then the rest."""
    bare = _bare(name)
    if bare.isdecimal():
        return 0, int(bare), name
    if bare in LETTERED_CHROMOSOMES:
        return 1, LETTERED_CHROMOSOMES.index(bare), name
    return 2, 0, name


def _bare(label: object) -> str:
    return str(label).upper().removeprefix("CHR").removesuffix(".0")
