"""What sets genotypes apart from other numbers: dosages and allele frequencies."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpuboruta.backend.arrays import Array, namespace, to_host

# Even steps from 0 to 2 that fill the codes. Quantiles would spend them on 0.001 against 0.003.
STEPS_PER_ALLELE = 7
HIGHEST_DOSAGE = 2.01  # Files round their probabilities, so a sum may pass 2.
_LETTER_PAIRS = {"R": "AG", "Y": "CT", "S": "CG", "W": "AT", "K": "GT", "M": "AC"}  # IUPAC's
_HETEROZYGOUS = "HH"  # as in the A, H and B of a cross
_NO_CALL = set("Nn-.?")


class Coding(NamedTuple):
    """How a table writes its calls, where that is not as 0, 1 and 2."""

    lowest: float = 0.0
    step: float = 1.0
    has_letters: bool = False

    @classmethod
    def of_numbers(cls, numbers: np.ndarray) -> "Coding":
        """The scale of three even steps, such as -1, 0 and 1, that most of the cells are on."""
        values, counts = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
        common = np.sort(values[np.argsort(-counts)[:3]]).astype(float)
        if len(common) == 2 and common[0] == -common[1]:  # Inbred lines have no middle value.
            return cls(common[0], common[1])
        if len(common) == 3 and common[1] - common[0] == common[2] - common[1]:
            return cls(common[0], common[1] - common[0])
        return cls()

    def recoded(self, numbers: Array) -> Array:
        """Columns x rows, in which those that lie on this scale count from 0 to 2."""
        if (self.lowest, self.step) == (0, 1):
            return numbers
        counts = (numbers - self.lowest) / self.step
        is_outside = ((counts < 0) | (counts > HIGHEST_DOSAGE)).any(axis=1, keepdims=True)
        return namespace(numbers).where(is_outside, numbers, counts)


def letter_calls(cells: object) -> np.ndarray | None:
    """Calls such as AG, A/G, R, Aa or 0|1, as copies of the later allele, or else None."""
    codes, found = pd.factorize(pd.Series(cells))
    labels = [re.sub(r"[/|:_ ]", "", str(label)) for label in found]
    if set(labels) <= set("012"):
        return np.array([*labels, np.nan], np.float32)[codes]
    # PLINK writes 0 for a failed call, where the alleles are not numbered from it.
    no_call = _NO_CALL if set("".join(labels)) - _NO_CALL <= set("01") else _NO_CALL | {"0"}
    pairs = [_alleles(label, no_call) for label in labels]
    alleles = sorted({allele for pair in pairs if pair != _HETEROZYGOUS for allele in pair})
    if len(alleles) > 2 or not all(len(pair) in (0, 2) for pair in pairs) or not any(pairs):
        return None
    counts = [
        1 if pair == _HETEROZYGOUS else pair.count(alleles[-1]) if pair else np.nan
        for pair in pairs
    ]
    return np.array([*counts, np.nan], np.float32)[codes]


def _alleles(call: str, no_call: set[str]) -> str:
    if len(call) <= 2 and set(call) & no_call:
        return ""
    return _LETTER_PAIRS.get(call, call * 2) if len(call) == 1 else call


def allele_frequencies(numbers: Array, is_category: np.ndarray) -> np.ndarray:
    """Half the mean of each of columns x rows; NaN for a column that is no count of an allele."""
    xp = namespace(numbers)
    is_blank = xp.isnan(numbers)
    filled = xp.where(is_blank, 0, numbers)
    n_known = numbers.shape[1] - to_host(is_blank.sum(axis=1))
    is_dosage = (to_host(filled.min(axis=1)) >= 0) & (to_host(filled.max(axis=1)) <= HIGHEST_DOSAGE)
    is_variant = is_dosage & ~is_category & (n_known > 0)
    with np.errstate(invalid="ignore"):
        return to_host(filled.sum(axis=1)) / np.where(is_variant, 2 * n_known, np.nan)


def dosage_steps(numbers: Array, is_variant: np.ndarray) -> Array:
    """Columns x rows, in which each variant with fractions counts sevenths of an allele."""
    xp = namespace(numbers)
    has_fractions = is_variant & to_host((numbers > xp.floor(numbers)).any(axis=1))
    if not has_fractions.any():
        return numbers
    steps = xp.floor(numbers * STEPS_PER_ALLELE + 0.5)
    return xp.where(xp.asarray(has_fractions[:, None]), steps, numbers)
