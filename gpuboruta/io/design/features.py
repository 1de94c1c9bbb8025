"""The columns of the data that are left to select from, as an X."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpuboruta.errors import InputError, examples, option
from gpuboruta.io.design.columns import Column, Columns
from gpuboruta.io.readers.formats import DataFile
from gpuboruta.io.readers.genotypes.exports import holds_only_genotypes, raw_alleles
from gpuboruta.io.samples.ids import columns_named_as_ids, pedigree_columns, row_ids
from gpuboruta.io.samples.matching import Samples
from gpuboruta.io.tables.names import names_subjects
from gpuboruta.io.tables.streams import Features

# The reads that HTSeq and STAR could give to no gene. They list them among the genes.
UNASSIGNED_READS = frozenset(
    {"__no_feature", "__ambiguous", "__too_low_aQual", "__not_aligned", "__alignment_not_unique"}
    | {"N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"}
)


class FeatureColumns(NamedTuple):
    positions: np.ndarray  # ascending, in the data's table
    labelled: set[int]  # the positions of those to read as categories


def find_id_columns(data: DataFile, found: Samples, taken: Collection[str]) -> set[int]:
    """The data's columns that say which sample a row is. In a sorted file they would tell y."""
    table = data.table
    if data.is_matrix or data.is_transposed:
        return set()
    keys = row_ids(table, taken)
    # A few subjects who came twice do not make their ID a measurement.
    keys += [
        k
        for k in columns_named_as_ids(table, taken)
        if names_subjects(k.name) and k.is_mostly_distinct
    ]
    if found.key and found.key.table is table:
        keys.append(found.key)
    positions = {*table.unnamed, *(k for key in keys for k in key.columns)}
    if positions:
        names = examples(table.names[k] for k in sorted(positions))
        table.notes.add(f"Took {names} for sample IDs, not for features.", "role")
    if copied := set(pedigree_columns(table)) - positions:
        names = examples(table.names[k] for k in sorted(copied))
        table.notes.add(f"Took {names} for the columns of a .fam file, not for features.", "role")
    return positions | copied


def choose_features(
    data: DataFile,
    columns: Columns,
    id_columns: set[int],
    used: list[Column],
    ignored: list[Column],
) -> FeatureColumns:
    """The data's columns, less the IDs and those that have a role or are ignored."""
    table, left_out = data.table, set(id_columns)

    def in_data(column: Column) -> int | None:
        """A column of the sheet may be in the data too. A gene in another case is not the same."""
        if column.table is table:
            return column.position
        is_matrix = data.is_matrix or data.is_transposed
        return table.find(column.name, exact=True) if is_matrix else table.find_any(column.name)

    for column in used:
        if column.table is not table and in_data(column) is not None:
            columns.notes.add(
                f"Took {column.name!r} from {column.table.path.name}, and left the feature of "
                "that name out.",
                "role",
            )
    left_out.update(k for column in (*used, *ignored) if (k := in_data(column)) is not None)
    if unassigned := [k for k, name in enumerate(table.names) if name in UNASSIGNED_READS]:
        names = examples(table.names[k] for k in unassigned)
        columns.notes.add(f"Left out {names}, which count the reads of no gene.", "skipped")
        left_out.update(unassigned)
    positions = np.delete(np.arange(len(table.names)), list(left_out))
    if not len(positions):
        raise InputError(
            f"{table.path.name} has no column left to select from. Check that it is the data file, "
            f"and that {option('ignore')} leaves some."
        )
    labelled = {k for column in columns.categorical if (k := in_data(column)) is not None}
    return FeatureColumns(positions, labelled)


def read_features(
    data: DataFile, rows: np.ndarray, chosen: FeatureColumns
) -> tuple[Features, pd.DataFrame]:
    """X, and what is known of each of its columns."""
    positions, labelled = chosen
    X = data.table.features(rows, positions, labelled)
    names = X.columns.tolist() if isinstance(X, pd.DataFrame) else X.names
    known = pd.DataFrame() if data.features is None else data.features.take(positions)
    features = known.reset_index(drop=True).assign(feature=names)
    is_raw = bool(pedigree_columns(data.table))
    is_export = is_raw or data.has_variants
    if isinstance(X, pd.DataFrame) and is_export and holds_only_genotypes(X):
        X.attrs["holds_genotypes"] = True
        if is_raw:
            features = features.join(raw_alleles(features["feature"]))
    return X, features
