"""Telling read counts from other numbers. Thinning would spoil those, so it takes a plain case."""

import re
from collections.abc import Sequence
from enum import Enum, auto

import numpy as np

from gpuboruta.data.depth import MOSTLY_WHOLE, share_following, whole_share

FEW_READS = 5  # Counts go down to single reads, and intensities do not.
HIGHEST_LOG = 32  # log2 of four billion reads. The scales of a questionnaire end lower still.
MIN_EXPRESSED = 1000  # features that most samples fill. A tissue expresses thousands of genes.
# From the rarest twentieth of the features to the most abundant. Genes and taxa span more, and
# words, by Zipf's law, about 20.
MIN_SPAN = 200
# Of the values above 0. RSEM and Salmon split only the reads that several genes share, so many
# of their counts are whole. Scaled values are so by rounding alone: a tenth at most.
MIN_WHOLE_SHARE = 0.25
_is_word = re.compile(r"[a-z]+([ '][a-z]+)*").fullmatch
MIN_WORD_SHARE = 0.8  # Zebrafish symbols are in lower case too, but most have a digit.


class Source(Enum):
    """How much a file's form says of its numbers."""

    ASSAY = auto()  # a format that is made for sequencing
    MATRIX = auto()  # a row for each feature, so that all are of one kind
    TABLE = auto()  # a row for each sample, and any kinds of column


def are_plain_reads(counts: np.ndarray, source: Source, names: Sequence[str]) -> bool:
    """Of a probe of the columns with these names. The less the source says, the more it must show.

    Words and sales rise with a total too, so that alone proves nothing.
    """
    is_sparse = np.mean(counts == 0) > 0.5  # Counts of single cells are low too.
    if counts[counts > 0].min() > FEW_READS or not (is_sparse or counts.max() > HIGHEST_LOG):
        return False
    whole = whole_share(counts)
    if whole < MIN_WHOLE_SHARE or np.mean([bool(_is_word(n)) for n in names]) >= MIN_WORD_SHARE:
        return False
    follows = share_following(counts) > 0.5
    if source is Source.ASSAY:
        return whole == 1 or follows
    n_expressed = len(names) * np.mean(np.median(counts, axis=0) > 0)
    is_transcriptome = follows and n_expressed >= MIN_EXPRESSED
    rare, abundant = np.quantile(counts.mean(axis=0), [0.05, 0.95])
    has_span = abundant >= MIN_SPAN * rare
    if source is Source.TABLE:
        return is_transcriptome and has_span
    is_panel = has_span and whole >= MOSTLY_WHOLE and (follows or len(names) >= MIN_EXPRESSED)
    return is_transcriptome or is_panel
