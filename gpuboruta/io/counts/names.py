"""What a table's column names say about its values: genes, words, or traits of the samples.

The values alone cannot tell reads from the words of long texts, or from the sales of shops.
"""

import re
from collections.abc import Sequence

from gpuboruta.io.tables.names import loose

_GENE_ID = re.compile(
    r"ENS[A-Z]*[GT]\d{6}"  # Ensembl
    r"|[NX][MR]_\d+|LOC\d+|LOC_Os"  # RefSeq, NCBI Gene and rice
    r"|FB(gn|tr)\d+|WBGene\d+"  # fly and worm
    r"|AT[1-5CM]G\d{5}|Y[A-P][LR]\d{3}[WC]"  # Arabidopsis and yeast
    r"|MSTRG\.|XLOC_|TRINITY_"  # assemblers
    r"|(?i:gene|transcript|tx|g)[ _.:-]?\d+"
)
# Symbols have no common form, but every cell expresses dozens of ribosomal proteins: RPL3, rpsA.
_RIBOSOMAL_SYMBOL = re.compile(r"(?<![a-z])m?rp[ls](\d+[a-z]?|[a-z])(?![a-z\d])", re.IGNORECASE)
MIN_RIBOSOMAL = 5  # Any 1,000 expressed genes hold about ten, and other names hardly one.
MIN_WORD_SHARE = 0.8  # Zebrafish symbols are in lower case too, but most have a digit.
_WORDS = re.compile(r"[a-z]+([ '][a-z]+)*")
_SAMPLE_TRAIT = re.compile(
    r"age(years|at[a-z]+)?|sex|gender|bmi|weight|height|smoker|smoking|stage|grade|dose"
    r"|batch|lane|plate|replicate|rin|pmi|year|day|time(point)?|visit"
)


def are_genes(names: Sequence[str]) -> bool:
    """Whether most names are gene IDs, or the names include ribosomal proteins' symbols."""
    n_ids = sum(_GENE_ID.match(name) is not None for name in names)
    if 2 * n_ids > len(names):
        return True
    n_ribosomal = sum(_RIBOSOMAL_SYMBOL.search(name) is not None for name in names)
    return n_ribosomal >= MIN_RIBOSOMAL


def are_words(names: Sequence[str]) -> bool:
    """Whether the names are the vocabulary of a document-term matrix."""
    n_words = sum(_WORDS.fullmatch(name) is not None for name in names)
    return n_words >= MIN_WORD_SHARE * len(names)


def sample_traits(names: Sequence[str]) -> list[str]:
    """The columns, such as age, that often stand beside the genes and do not follow depth."""
    return [name for name in names if _SAMPLE_TRAIT.fullmatch(loose(name))]
