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
_NO_CALL = set("N0-.?")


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
    """Calls such as AG, A/G or R, as copies of the later letter. None if they are anything else."""
    codes, labels = pd.factorize(pd.Series(cells))
    if not all(isinstance(label, str) for label in labels):
        return None
    pairs = [_alleles(label) for label in labels]
    letters = sorted({letter for pair in pairs for letter in pair})
    if len(letters) > 2 or not all(len(pair) in (0, 2) for pair in pairs):
        return None
    counts = [pair.count(letters[-1]) if pair else np.nan for pair in pairs]
    return np.array([*counts, np.nan], np.float32)[codes]


def _alleles(call: str) -> str:
    letters = re.sub(r"[/|:_ ]", "", call.upper())
    if set(letters) & _NO_CALL and len(letters) <= 2:
        return ""
    return _LETTER_PAIRS.get(letters, letters * 2) if len(letters) == 1 else letters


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
