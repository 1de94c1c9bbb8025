"""Where features lie in the genome, from the columns that annotate them."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from gpuboruta.data.text.numbers import as_floats
from gpuboruta.io.names import loose
from gpuboruta.io.tables import as_text

ALLELES = ["effect_allele", "other_allele"]  # the one that a column counts, and the other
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
    names: Sequence[str], annotations: Sequence[str], read: Callable[[str], Any]
) -> pd.DataFrame:
    """One row a feature. `read` gives the annotation of that name."""
    features = pd.DataFrame({"feature": names})
    spelled = {loose(str(name)).lstrip("#"): name for name in annotations}
    chromosome, position = (
        next((spelled[key] for key in keys if key in spelled), None)
        for keys in (_CHROMOSOME, _POSITION)
    )
    if chromosome is not None and position is not None:
        # featureCounts lists a value for each exon, with semicolons between.
        first = [
            pd.Series(as_text(pd.Series(read(name)))).str.partition(";")[0]
            for name in (chromosome, position)
        ]
        features["chromosome"] = first[0].where(~first[0].isin(["", "NA"]))
        features["position"] = pd.Series(as_floats(first[1])).round().astype("Int64")
    return features
