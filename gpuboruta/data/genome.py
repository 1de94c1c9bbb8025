"""Places in the genome, and the many ways in which files name a chromosome."""

import re

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from gpuboruta.data.text.labels import natural_key

UNKNOWN_CHROMOSOMES = ("0", "", ".", "UN")  # PLINK writes 0
LETTERED_CHROMOSOMES = ("X", "Y", "XY", "M", "MT")  # in PLINK's order
HUMAN_X, HUMAN_Y = "23", "24"  # as PLINK numbers them
LAST_HUMAN_CODE = 26  # With higher numbers, as cattle and dogs have, 23 is an autosome.


def unpadded(label: str) -> str:
    """1 for 01 and X for 0X, as early BGEN files write them."""
    return re.sub(r"^0(?=\w)", "", label)


def short_chromosome(label: object) -> str:
    """1 for chr1, 01 or 1.0."""
    bare = re.sub("^chr", "", str(label), flags=re.IGNORECASE)
    return unpadded(bare.removesuffix(".0"))


def chromosome_key(label: object) -> str:
    """The same text for every spelling of one chromosome."""
    return short_chromosome(label).upper()


def known_chromosomes(labels: ArrayLike) -> set[str]:
    """The keys of the chromosomes that these labels name."""
    distinct = pd.Series(labels).dropna().unique()
    return set(map(chromosome_key, distinct)) - set(UNKNOWN_CHROMOSOMES)


def is_x(label: str) -> bool:
    return chromosome_key(label) in ("X", HUMAN_X)


def has_sex_chromosome(keys: set[str]) -> bool:
    """Whether X or Y is among these results of `chromosome_key`."""
    is_human = all(int(key) <= LAST_HUMAN_CODE for key in keys if key.isdecimal())
    return bool(keys & {"X", "Y"} or (is_human and keys & {HUMAN_X, HUMAN_Y}))


def is_placed(chromosome: ArrayLike, position: ArrayLike) -> np.ndarray:
    """Which features are on the map. Files give the others chromosome or position 0, or blanks."""
    codes, labels = pd.factorize(pd.Series(chromosome))
    is_known = [chromosome_key(label) not in UNKNOWN_CHROMOSOMES for label in labels]
    has_chromosome = np.array([*is_known, False])[codes]  # A blank's code is -1.
    return has_chromosome & (pd.Series(position).astype(float).to_numpy() > 0)


def genome_order(name: str) -> tuple[int, int, str]:
    """A key for sorting: 1, 2, ... 10, then X, Y and the mitochondrion, and then the rest."""
    key = chromosome_key(name)
    if key.isdecimal():
        return 0, int(key), name
    if key in LETTERED_CHROMOSOMES:
        return 1, LETTERED_CHROMOSOMES.index(key), name
    return 2, 0, natural_key(name)
