"""Telling read counts from other numbers. Thinning would spoil those, so it takes a plain case."""

from enum import Enum, auto

import numpy as np

from gpuboruta.data.depth import MOSTLY_WHOLE, share_following, whole_share

FEW_READS = 5  # Counts go down to single reads, and intensities do not.
HIGHEST_LOG = 32  # log2 of four billion reads. The scales of a questionnaire end lower still.
MANY_READS = 50  # the mean of the most abundant columns. A text repeats its words less often.
# Genes are many, and a panel of them or of taxa spans rare and abundant ones, as few goods do.
MANY_COLUMNS, MIN_SPAN = 500, 60
NEARLY_ALL = 0.8  # of a panel's columns must follow the total. Half of many is proof enough.
# Of the values above 0. RSEM and Salmon split only the reads that several genes share, so many
# of their counts are whole. Scaled values are so by rounding alone: a tenth at most.
MIN_WHOLE_SHARE = 0.25


class Source(Enum):
    """How much a file's form says of its numbers."""

    ASSAY = auto()  # a format that is made for sequencing
    MATRIX = auto()  # a row for each feature, so that all are of one kind
    TABLE = auto()  # a row for each sample, and any kinds of column


def are_plain_reads(counts: np.ndarray, source: Source) -> bool:
    """Of a probe of possible counts. The less the source says, the more the values must show."""
    is_sparse = np.mean(counts == 0) > 0.5  # Counts of single cells are low too.
    if counts[counts > 0].min() > FEW_READS or not (is_sparse or counts.max() > HIGHEST_LOG):
        return False
    whole = whole_share(counts)
    if source is Source.ASSAY and whole == 1:
        return True
    rare, abundant, highest = np.quantile(counts.mean(axis=0), [0.05, 0.95, 0.99])
    is_panel = whole >= MOSTLY_WHOLE and abundant >= MIN_SPAN * rare
    is_wide, following = counts.shape[1] >= MANY_COLUMNS, share_following(counts)
    if source is Source.MATRIX and is_panel:
        return is_wide or following > 0.5
    if source is not Source.ASSAY and highest < MANY_READS:
        return False
    if is_wide:
        return whole >= MIN_WHOLE_SHARE and following > 0.5
    return is_panel and following >= NEARLY_ALL
