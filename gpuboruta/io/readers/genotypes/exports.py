"""Genotypes as text: PLINK's .raw, with a row for each sample, and .traw, for each variant."""

import re

import pandas as pd

from gpuboruta.io.tables.loci import ALLELES

TRAW_ALLELES = ("COUNTED", "ALT")  # a .traw file's headings for ALLELES
# A .raw file's rs123_A, or rs123_A(/G) with include-alt. Its rs123_HET counts no allele.
_RAW_NAME = re.compile(r"_(?!HET$)([^_()]+)(?:\(/([^()]+)\))?$")


def raw_alleles(names: pd.Series) -> pd.DataFrame:
    return names.str.extract(_RAW_NAME).set_axis(ALLELES, axis=1)


def holds_only_genotypes(frame: pd.DataFrame) -> bool:
    """A user may have added other columns to an export, such as an age."""
    if any(dtype.kind not in "iuf" for dtype in set(frame.dtypes)):
        return False
    return bool(frame.min().min() >= 0 and frame.max().max() <= 2)
