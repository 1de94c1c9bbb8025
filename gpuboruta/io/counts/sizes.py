"""The size of each sample's library, and the summary of a table that it starts from.

A size is a weighted sum of the sample's counts. A sum is proportional to depth however sparse the
counts are, which a median of ratios (Anders and Huber, 2010) is not. The weights are those of the
negative binomial's estimating equation (McCullagh and Nelder, 1989), 1 / (1 + dispersion x mean):
no gene counts for more than its precision, so a dominant gene is one among thousands, and a gene
that differs much between samples counts for little.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from gpuboruta.io.counts.blocks import Counts, column_sums, number_blocks, stored
from gpuboruta.io.tables.streams import Features

MIN_GENES = 100  # A smaller panel is chosen to differ, so it cannot show a library's size.
MAX_BLANKS = 0.01  # of the cells. Counts have none, but intensities have many.
HIGHEST_LOG = 32  # log2 of four billion reads. The scales of a questionnaire end lower still.
MAX_AT_CEILING = 0.1  # of the columns. Flags, genotypes and scales share their highest value.
FIRST_DISPERSION = 1.0  # High, so that the first pass weighs all well-expressed genes alike.
MIN_DISPERSION = 0.01  # as between inbred animals. An estimate of 0 would let one gene rule.
# The most expressed genes are all but left out, as in TMM (Robinson and Oshlack, 2010): where
# counts are sparse, they would hold much of the weight. A trace of it is kept, for a sample that
# has no other reads.
TRIMMED_SHARE, TRIMMED_DISPERSION = 0.01, 100.0


@dataclass
class CountSummary:
    """What the first pass finds."""

    highest: np.ndarray  # of each gene
    means: np.ndarray  # of each gene
    reads: np.ndarray  # of each sample
    sizes: np.ndarray  # roughly, and in no unit
    n_filled: int = 0
    n_blanks: int = 0
    has_fractions: bool = False

    @property
    def n_genes(self) -> int:
        return len(self.means)

    @property
    def looks_like_counts(self) -> bool:
        """Whether these whole numbers are many, and have no ceiling as answers and flags have."""
        n_cells = self.n_genes * len(self.reads)
        if self.n_genes < MIN_GENES or self.n_blanks > MAX_BLANKS * n_cells:
            return False
        ceiling = usual_ceiling(self.highest)
        if ceiling <= 2 or np.mean(self.highest == ceiling) >= MAX_AT_CEILING:
            return False
        is_sparse = self.n_filled < n_cells / 2  # Counts of single cells are low too.
        return ceiling > HIGHEST_LOG or is_sparse


def usual_ceiling(highest: np.ndarray) -> float:
    """The 99th percentile of the columns' maxima, which a stray age or code does not move."""
    return float(np.quantile(highest, 0.99, method="lower"))


def summarize_counts(X: Features, *, allow_fractions: bool) -> CountSummary | None:
    """One pass, which stops with None at a value that is no count."""
    n_samples = X.shape[0]
    found = CountSummary(
        highest=np.zeros(0), means=np.zeros(0), reads=np.zeros(n_samples), sizes=np.zeros(n_samples)
    )
    for block in number_blocks(X):
        values = stored(block)
        is_whole = _round(block, found)
        found.has_fractions |= not is_whole
        if not (is_whole or allow_fractions) or not np.all((values >= 0) & (values < np.inf)):
            return None
        found.n_filled += int(np.count_nonzero(values))
        found.reads += block @ np.ones(block.shape[1])
        means = column_sums(block) / block.shape[0]
        found.sizes += block @ gene_weights(means, FIRST_DISPERSION)
        found.means = np.append(found.means, means)
        found.highest = np.append(found.highest, _column_maxima(block))
    return found


def _round(block: Counts, found: CountSummary) -> bool:
    """Make the values whole in place, and a blank 0. Returns whether they were whole."""
    values = stored(block)
    is_blank = np.isnan(values)
    found.n_blanks += int(is_blank.sum())
    values[is_blank] = 0
    whole = np.rint(values)
    is_whole = np.array_equal(values, whole)
    values[...] = np.where(values < 0, values, whole)  # A negative must stay one.
    return is_whole


def _column_maxima(block: Counts) -> np.ndarray:
    maxima = block.max(axis=0)
    return maxima.toarray().ravel() if sparse.issparse(maxima) else maxima


def gene_weights(means: np.ndarray, dispersions: np.ndarray | float) -> np.ndarray:
    """One for each gene: its mean count over the negative binomial's variance."""
    return 1 / (1 + dispersions * means)


def library_sizes(X: Features, first: CountSummary) -> np.ndarray:
    """Each sample's effective number of reads, from a second pass that knows the dispersions."""
    has_reads = first.reads > 0
    rough = first.sizes / first.sizes[has_reads].mean()
    is_dominant = first.means > np.quantile(first.means, 1 - TRIMMED_SHARE)
    sizes, start = np.zeros(len(rough)), 0
    for block in number_blocks(X):
        values = stored(block)
        values[...] = np.rint(np.nan_to_num(values))
        means = column_sums(block) / rough.sum()
        dispersions = _dispersions(block, rough, means)
        dispersions[is_dominant[start : start + len(means)]] = TRIMMED_DISPERSION
        sizes += block @ gene_weights(means, dispersions)
        start += len(means)
    reads_per_unit = np.median(first.reads[has_reads] / sizes[has_reads])
    return sizes * reads_per_unit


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
