"""Sex from the ploidy of calls on X, for formats that have no other record of it."""

import numpy as np
import pandas as pd

from gpuboruta.io.readers.genotypes.pedigree import FEMALE, MALE


class PloidyOfX:
    """Counts calls at the sites where some are haploid. The others are pseudoautosomal."""

    def __init__(self, n_samples: int) -> None:
        self._n_called, self._n_haploid = np.zeros((2, n_samples), np.int64)

    def add(self, is_haploid: np.ndarray, counts: np.ndarray) -> None:
        """One variant's ploidies, and its counts of any allele."""
        is_called = counts >= 0
        if (is_called_haploid := is_haploid & is_called).any():
            self._n_called += is_called
            self._n_haploid += is_called_haploid

    def sex(self) -> pd.Series | None:
        """By most calls, as PLINK writes a male's heterozygous ones as diploid."""
        is_male = 2 * self._n_haploid > self._n_called
        if not is_male.any():
            return None
        return pd.Series(np.where(is_male, MALE, FEMALE)).where(self._n_called > 0)
