"""Allele counts from the probabilities of genotypes. A haploid sample has 0 to 2, as in PLINK."""

from functools import cache

import numpy as np


@cache
def _copies(n_alleles: int) -> np.ndarray:
    """Alleles x diploid genotypes, in the order that VCF and BGEN share: 00, 01, 11, 02, 12, 22."""
    one, other = np.tril_indices(n_alleles)
    identity = np.eye(n_alleles, dtype=np.float32)
    return identity[:, one] + identity[:, other]


def expected_counts(
    probabilities: np.ndarray, is_haploid: np.ndarray, n_alleles: int
) -> np.ndarray:
    """From samples x genotypes to alleles x samples. A haploid row starts with one for each allele.

    The rows need not sum to 1. One of zeros, or with a blank, is a missing call.
    """
    copies = _copies(n_alleles)
    counts = np.full((n_alleles, len(probabilities)), np.nan, np.float32)
    if probabilities.shape[1] == copies.shape[1]:
        counts = copies @ probabilities.T
    if is_haploid.any():
        counts[:, is_haploid] = probabilities[is_haploid, :n_alleles].T
    with np.errstate(invalid="ignore"):
        return 2 * counts / counts.sum(axis=0)


def as_dosages(calls: np.ndarray) -> np.ndarray:
    """As floats, with NaN for the negative code of a missing call."""
    return np.where(calls < 0, np.float32(np.nan), calls)
