"""The size of each sample's library.

A size is a weighted sum of the sample's counts. A sum is proportional to depth however sparse the
counts are, which a median of ratios (Anders and Huber, 2010) is not. The weights are those of the
negative binomial's estimating equation (McCullagh and Nelder, 1989), 1 / (1 + dispersion x mean):
no gene counts for more than its precision, so a dominant gene is one among thousands, and a gene
that differs much between samples counts for little.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpuboruta.io.tables.blocks import Counts, column_sums, named_number_blocks, stored
from gpuboruta.io.tables.streams import Features

FIRST_DISPERSION = 1.0  # High, so that the first pass weighs all well-expressed genes alike.
MIN_DISPERSION = 0.01  # as between inbred animals. An estimate of 0 would let one gene rule.
# The most expressed genes are all but left out, as in TMM (Robinson and Oshlack, 2010): where
# counts are sparse, they would hold much of the weight. A trace of it is kept, for a sample that
# has no other reads.
TRIMMED_SHARE, TRIMMED_DISPERSION = 0.01, 100.0


class Libraries(NamedTuple):
    totals: np.ndarray  # of each sample
    sizes: np.ndarray  # its effective number of reads
    weights: pd.Series  # by gene: what one of its reads adds to a size


def measure_libraries(X: Features) -> Libraries | None:
    """In two passes, as dispersions need rough sizes. None if a value is no count, or all are 0."""
    totals, rough, sizes = np.zeros((3, X.shape[0]))
    means = np.zeros(0)
    for _, block in _whole_blocks(X):
        if not _are_counts(block):
            return None
        block_means = column_sums(block) / X.shape[0]
        totals += block @ np.ones(block.shape[1])
        rough += block @ _gene_weights(block_means, FIRST_DISPERSION)
        means = np.append(means, block_means)
    has_reads = totals > 0
    if not has_reads.any():
        return None
    rough /= rough[has_reads].mean()
    dominant = np.quantile(means, 1 - TRIMMED_SHARE)
    weights = []
    for names, block in _whole_blocks(X):
        sums = column_sums(block)
        dispersions = _dispersions(block, rough, sums / rough.sum())
        dispersions[sums / X.shape[0] > dominant] = TRIMMED_DISPERSION
        weights.append(pd.Series(_gene_weights(sums / rough.sum(), dispersions), names))
        sizes += block @ weights[-1].to_numpy()
    reads_per_unit = np.median(totals[has_reads] / sizes[has_reads])
    return Libraries(totals, sizes * reads_per_unit, pd.concat(weights) * reads_per_unit)


def weigh_libraries(X: Features, weights: pd.Series) -> np.ndarray | None:
    """Sizes by other libraries' `weights`, so that no sample's depends on those beside it."""
    sizes = np.zeros(X.shape[0])
    for names, block in _whole_blocks(X):
        if not _are_counts(block):
            return None
        sizes += block @ weights[names].to_numpy()
    return sizes if sizes.any() else None


def shares_for(depth: float, sizes: np.ndarray) -> np.ndarray:
    """What each library is multiplied by to have this depth; 1 for an empty one."""
    return depth / np.where(sizes > 0, sizes, depth)


def _are_counts(block: Counts) -> bool:
    return bool(np.all((stored(block) >= 0) & (stored(block) < np.inf)))


def _whole_blocks(X: Features) -> Iterator[tuple[list[str], Counts]]:
    """With 0 for a blank. A negative stays one."""
    for names, block in named_number_blocks(X):
        values = stored(block)
        values[...] = np.where(values < 0, values, np.rint(values))
        values[np.isnan(values)] = 0
        yield names, block


def _gene_weights(means: np.ndarray, dispersions: np.ndarray | float) -> np.ndarray:
    """One for each gene: its mean count over the negative binomial's variance."""
    return 1 / (1 + dispersions * means)


def _dispersions(block: Counts, sizes: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Each gene's negative binomial dispersion, by the method of moments (Anscombe, 1950).

    It is the variance beyond Poisson's, over the squared mean. `block` is samples x genes, `sizes`
    has one entry a sample, and `means` is each gene's count at a size of 1.
    """
    squares = column_sums(block**2 if isinstance(block, np.ndarray) else block.power(2))
    expected_squares = means**2 * (sizes @ sizes)
    residual = squares - 2 * means * (sizes @ block) + expected_squares
    excess = residual - means * sizes.sum()
    dispersions = np.divide(excess, expected_squares, out=np.zeros_like(means), where=means > 0)
    return np.maximum(dispersions, MIN_DISPERSION)
