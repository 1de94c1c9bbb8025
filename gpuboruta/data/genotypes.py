"""What sets genotypes apart from other numbers: dosages and allele frequencies."""

import numpy as np

from gpuboruta.backend.arrays import Array, namespace, to_host

# Even steps from 0 to 2 that fill the codes. Quantiles would spend them on 0.001 against 0.003.
STEPS_PER_ALLELE = 7
HIGHEST_DOSAGE = 2.01  # Files round their probabilities, so a sum may pass 2.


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
