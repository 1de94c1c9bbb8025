"""Where features lie in the genome, from the columns that annotate them."""

from collections.abc import Callable, Sequence

import pandas as pd
from numpy.typing import ArrayLike

from gpuboruta.data.text.labels import as_text
from gpuboruta.data.text.numbers import as_floats
from gpuboruta.io.tables.names import loose

ALLELES = ["effect_allele", "other_allele"]  # the one that a column counts, and the other
# The loose names of the columns in featureCounts, BED, BioMart and PLINK files.
_CHROMOSOME = ("chromosome", "chrom", "chr", "chromosomename", "seqname", "seqnames")
_POSITION = ("position", "pos", "bp", "start", "startposition", "chromstart")
_OTHER = (
    *("end", "strand", "length", "description", "symbol", "genename", "genesymbol", "name"),
    *("geneid", "entrezgeneid", "genetype", "biotype", "(c)m", "counted", "ref", "alt"),
)


def is_locus(name: str) -> bool:
    return loose(name).lstrip("#") in _CHROMOSOME + _POSITION


def is_annotation(name: str) -> bool:
    return is_locus(name) or loose(name) in _OTHER


def describe_features(
    names: Sequence[str], annotations: Sequence[str], read: Callable[[str], ArrayLike]
) -> pd.DataFrame:
    """One row a feature. `read` gives the annotation of that name."""
    features = pd.DataFrame({"feature": names})
    spelled = {loose(str(name)).lstrip("#"): name for name in annotations}
    chromosomes = [spelled[key] for key in _CHROMOSOME if key in spelled]
    positions = [spelled[key] for key in _POSITION if key in spelled]
    if chromosomes and positions:
        chromosome = _first_values(read(chromosomes[0]))
        position = _first_values(read(positions[0]))
        features["chromosome"] = chromosome.where(~chromosome.isin(["", "NA"]))
        features["position"] = pd.Series(as_floats(position)).round().astype("Int64")
    return features


def _first_values(cells: ArrayLike) -> pd.Series:
    """As text. featureCounts lists a value for each exon, with semicolons between."""
    return pd.Series(as_text(pd.Series(cells))).str.partition(";")[0]
