"""Sex as a covariate by default. Variants on X and Y would otherwise stand in for it."""

from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from gpuboruta.data.genome import has_sex_chromosome, known_chromosomes
from gpuboruta.errors import option
from gpuboruta.io.design.columns import Column, Columns
from gpuboruta.io.readers.formats import DataFile
from gpuboruta.io.samples.ids import pedigree_columns
from gpuboruta.io.tables.names import loose

NAMES = ("sex", "gender")


def find_sex(
    data: DataFile,
    columns: Columns,
    target: pd.Series | None,
    covariates: Iterable[pd.Series],
    kept: np.ndarray,
    taken: Collection[str],
) -> tuple[Column, pd.Series] | None:
    """The column to add, and its values for the `kept` samples. `taken` has names with a role."""
    if not _may_be_sex_linked(data) or any(name in taken for name in NAMES):
        return None
    known = [(column, _read_sex(columns, column, kept)) for column in _sex_columns(data, columns)]
    if not any(sex.count() for _, sex in known):
        columns.notes.add(
            "No sample's sex is known, so variants on X or Y may stand in for it. If it matters to "
            f"the outcome, give a column 'sex' in {option('samples')}.",
            "role",
        )
    known = [(column, sex) for column, sex in known if sex.nunique() > 1]
    if not known:
        return None
    column, sex = max(known, key=lambda pair: pair[1].count())
    with_levels = [c for c in covariates if c.dtype == "category" or c.nunique() == 2]
    if any(_determines(values, sex) for values in with_levels):
        return None  # A covariate is sex by another name.
    if target is not None and _determines(sex, target):
        return None
    columns.notes.add(
        f"Added {column.name!r} of {column.table.path.name} to the covariates, since variants on X "
        f"or Y would stand in for it. To do without, name it in {option('ignore')}.",
        "role",
    )
    return column, sex


def _may_be_sex_linked(data: DataFile) -> bool:
    """Whether the features are variants, of which some are on X or Y or none has a chromosome."""
    if pedigree_columns(data.table):  # a .raw file
        return True
    if not data.has_variants or data.features is None:
        return False
    chromosomes = known_chromosomes(data.features.get("chromosome", []))
    return not chromosomes or has_sex_chromosome(chromosomes)


def _sex_columns(data: DataFile, columns: Columns) -> list[Column]:
    """Among the data's own columns, only one that a .raw file copied from the .fam file."""
    tables = [table for table in columns.rows if table is not data.table]
    found = [Column(table, k) for table in tables for k in range(len(table.names))]
    found += [Column(data.table, k) for k in pedigree_columns(data.table)]
    return [column for column in found if loose(column.name) in NAMES]


def _read_sex(columns: Columns, column: Column, kept: np.ndarray) -> pd.Series:
    """As labels, so that a stray in a column that nobody named stops nothing."""
    sex = columns.read(column, as_labels=True).astype(object).map(str, na_action="ignore")
    sex = sex.map(lambda word: word.lower().removesuffix(".0"), na_action="ignore")
    # Beside 1 alone, 0 is the other sex, unless PLINK wrote it.
    is_plink_coded = (sex == "2").any() or column.position in pedigree_columns(column.table)
    is_unknown = (sex == "0") & is_plink_coded
    return sex.mask(is_unknown)[kept].reset_index(drop=True).astype("category")


def _determines(cause: pd.Series, effect: pd.Series) -> bool:
    """Whether each value of `cause` goes with one value of `effect`.

    A `cause` whose values are mostly distinct always would, so it does not count.
    """
    pairs = pd.DataFrame({"cause": cause, "effect": effect}).dropna()
    n_causes = pairs["cause"].nunique()
    has_repeats = 0 < n_causes <= len(pairs) / 2
    return has_repeats and len(pairs.drop_duplicates()) == n_causes
