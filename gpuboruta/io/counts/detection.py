"""Whether a table holds read counts: plainly, perhaps, or not.

Thinning other numbers would spoil them, so only a plain case is corrected unasked.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from gpuboruta.io.counts.blocks import column_names, number_blocks, stored
from gpuboruta.io.counts.names import are_genes, are_words
from gpuboruta.io.counts.sizes import (
    FIRST_DISPERSION,
    HIGHEST_LOG,
    MIN_GENES,
    CountSummary,
    gene_weights,
    summarize_counts,
    usual_ceiling,
)
from gpuboruta.io.tables.streams import Features

PROBED_ROWS, PROBED_COLUMNS = 2000, 1000  # They show each share and correlation to about 0.03.
# Columns that most rows fill. Tissues express thousands of genes, and texts share few words.
MIN_EXPRESSED = 1000
MIN_CORRELATION = 0.2  # with the totals. Twice what 100 independent columns have with their sum.
# Of the values above 0. RSEM and Salmon split only the reads that several genes share, so many
# of their counts are whole. Scaled values are so by rounding alone: a tenth at most.
MIN_WHOLE_SHARE = 0.25
FEW_READS, MIN_FEW_SHARE = 5, 0.01  # Counts go down to single reads, and intensities do not.
SAME_TOTALS = 1.1  # Of the largest to the smallest. TPM and CPM sum to one number.
# TPM and CPM that were rounded to whole numbers still sum to a million, within this share.
PER_MILLION, PER_MILLION_TOLERANCE = 10**6, 0.01
SIGNIFICANCE = 0.05  # lenient, as it only sets off a warning
MAX_CLASSES = 10  # An outcome of so few numbers may number its classes in any order.


class Detection(NamedTuple):
    summary: CountSummary
    is_plain: bool


def detect_counts(X: Features, *, is_assay: bool) -> Detection | None:
    """None if these are no counts. `is_assay` says that its kind of file is made for genes."""
    if X.shape[1] < MIN_GENES:
        return None
    names = column_names(X)
    is_assay = is_assay and not are_words(names)
    if is_assay and (found := summarize_counts(X, allow_fractions=False)):
        is_per_million = np.allclose(found.reads, PER_MILLION, rtol=PER_MILLION_TOLERANCE)
        if is_per_million or not found.looks_like_counts:
            return None
        return Detection(found, is_plain=True)
    probe = _probe(X)
    if probe is None or not probe.may_be_counts:
        return None
    found = summarize_counts(X, allow_fractions=True)
    if found is None or not found.looks_like_counts:
        return None
    if found.reads.max() <= SAME_TOTALS * found.reads.min():
        return None
    holds_genes = is_assay or (are_genes(names) and probe.is_transcriptome)
    is_plain = holds_genes and probe.whole_share >= MIN_WHOLE_SHARE
    return Detection(found, is_plain)


@dataclass
class _Probe:
    """A part of a table, which spares most tables a pass over all of it."""

    values: np.ndarray  # samples x columns, none negative
    n_columns: int  # of the whole table

    @cached_property
    def whole_share(self) -> float:
        positive = self.values[self.values > 0]
        return float(np.mean(positive == np.rint(positive)))

    @property
    def may_be_counts(self) -> bool:
        if self.whole_share < 1 and usual_ceiling(self.values.max(axis=0)) <= HIGHEST_LOG:
            return False
        # Where counts are sparse, only the highest genes show the depth.
        by_expression = np.argsort(self.values.mean(axis=0))
        return self._follow_totals(by_expression[-MIN_GENES:])

    @property
    def is_transcriptome(self) -> bool:
        """Whether thousands of columns, down to ones with a few reads, rise and fall as one."""
        is_expressed = np.median(self.values, axis=0) > 0
        if is_expressed.mean() * self.n_columns < MIN_EXPRESSED:
            return False
        has_few_reads = np.mean(self.values[self.values > 0] <= FEW_READS) >= MIN_FEW_SHARE
        return bool(has_few_reads) and self._follow_totals(np.flatnonzero(is_expressed))

    def _follow_totals(self, columns: np.ndarray) -> bool:
        """Whether most of these columns correlate (Pearson) with the rows' weighted totals."""
        totals = self.values @ gene_weights(self.values.mean(axis=0), FIRST_DISPERSION)
        totals = totals - totals.mean()
        centred = self.values[:, columns] - self.values[:, columns].mean(axis=0)
        norms = np.linalg.norm(centred, axis=0) * np.linalg.norm(totals)
        is_correlated = totals @ centred > MIN_CORRELATION * norms
        return bool(is_correlated.mean() > 0.5)


def _probe(X: Features) -> _Probe | None:
    """None at the first value that no count could have."""
    rng = np.random.default_rng(0)
    n_rows, n_columns = X.shape
    rows = np.sort(rng.choice(n_rows, min(n_rows, PROBED_ROWS), replace=False))
    columns = np.sort(rng.choice(n_columns, min(n_columns, PROBED_COLUMNS), replace=False))
    part = X.iloc[rows, columns] if isinstance(X, pd.DataFrame) else X.subset(rows, columns)
    blocks = []
    for block in number_blocks(part):
        if (stored(block) < 0).any() or np.isinf(stored(block)).any():
            return None
        blocks.append(block.toarray() if isinstance(block, sparse.csc_matrix) else block)
    if not blocks:
        return None
    values = np.nan_to_num(np.hstack(blocks))
    return _Probe(values, n_columns) if values.any() else None


def follows_outcome(totals: np.ndarray, outcome: pd.Series) -> bool:
    """Whether the samples' totals differ between classes, or rise or fall with a quantity.

    Both tests are on ranks: Kruskal and Wallis (1952), or else Spearman (1904).
    """
    from scipy import stats  # slow to load, and seldom needed

    classes, labels = pd.factorize(outcome)
    if len(labels) < 2 or not np.ptp(totals):
        return False
    if len(labels) <= MAX_CLASSES or outcome.dtype.kind == "O":
        test = stats.kruskal(*(totals[classes == k] for k in range(len(labels))))
    else:
        test = stats.spearmanr(totals, outcome.rank())
    return bool(test.pvalue < SIGNIFICANCE)
