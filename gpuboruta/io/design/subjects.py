"""Noticing a subject's ID that repeats, which makes the rows depend on each other."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from gpuboruta.errors import InputError, examples, option
from gpuboruta.io.design.columns import Column, Columns
from gpuboruta.io.readers.formats import DataFile
from gpuboruta.io.samples.ids import Key, columns_named_as_ids
from gpuboruta.io.tables.names import is_id_name, loose, names_subjects

MIN_OTHER_GROUPS = 10  # A region_id with fewer values is an ordinary category.
# Rows that share an ID count as alike if it explains this much of the outcome, at this p-value.
MIN_EXPLAINED, SIGNIFICANCE = 0.05, 0.01
N_TESTED_CLASSES = 3  # the commonest. Rarer ones add more noise than evidence.


def find_subjects(
    data: DataFile, columns: Columns, outcome: pd.Series, kept: np.ndarray, taken: Collection[str]
) -> tuple[Column, pd.Series] | None:
    """The column to use as groups, and its values. `taken` has loose names to pass over.

    An ID counts only if its rows are alike in the outcome. Pairs of a case and a control are not,
    and lose nothing by being shuffled freely.
    """
    found: list[tuple[Key, pd.Series]] = []
    for table, rows in columns.rows.items():
        if table is data.table and (data.is_matrix or data.is_transposed):
            continue
        for key in columns_named_as_ids(table, taken):
            in_data = table is data.table
            is_examined = is_id_name(key.name) if in_data else names_subjects(key.name)
            if not (is_examined and key.has_repeats):
                continue
            groups = _own_group_for_blanks(key.ids[rows])
            # A few words under "customer" or "animal" are kinds, such as retail or cat.
            are_kinds = in_data and not any(map(str.isdigit, "".join(key.distinct)))
            is_subject = _is_surely_subject(key, data) or (
                names_subjects(key.name) and not are_kinds
            )
            fewest = _fewest_subjects() if is_subject else MIN_OTHER_GROUPS
            if groups[kept].nunique() >= fewest and _is_clustered(outcome[kept], groups[kept]):
                found.append((key, groups))
    if not found:
        return None
    sure = [(key, groups) for key, groups in found if _is_surely_subject(key, data)]
    key, groups = (sure or found)[0]
    evidence = (
        f"{key.label} of {key.table.path.name} repeats, with {groups[kept].nunique():,} values in "
        f"{kept.sum():,} rows, and rows that share one are alike in {outcome.name!r}."
    )
    # Two names for the same subjects leave nothing to choose.
    partitions = {pd.factorize(groups[kept])[0].tobytes() for _, groups in sure}
    if len(partitions) != 1:
        others = examples(other.name for other, _ in found if other is not key)
        also = f" The same holds for {others}." if others else ""
        or_keep = ""
        if key.table is data.table:
            or_keep = f", or in {option('categorical')} to keep it as a feature"
        raise InputError(
            f"{evidence}{also} If it marks subjects whose rows are not independent, name it in "
            f"{option('groups')}. If not, name it in {option('ignore')}{or_keep}."
        )
    columns.notes.append(
        f"{evidence} So it is used as groups. To treat the rows as independent, name it in "
        f"{option('ignore')}."
    )
    return Column(key.table, key.columns[0]), groups.rename(key.name)


def _fewest_subjects() -> int:
    from gpuboruta.data.study import MIN_GROUPS  # Only now, as it loads scikit-learn.

    return MIN_GROUPS


def _is_surely_subject(key: Key, data: DataFile) -> bool:
    """Among the features, a bare "animal" or a store_id may well be meant as one."""
    is_marked = key.table is not data.table or loose(key.name).endswith("id")
    return is_marked and names_subjects(key.name)


def _own_group_for_blanks(ids: np.ndarray) -> pd.Series:
    labels = [name or f"(row {row + 1})" for row, name in enumerate(ids)]
    return pd.Series(labels, dtype="category")


def _is_clustered(outcome: pd.Series, groups: pd.Series) -> bool:
    """Whether rows of one group have like outcomes, by a one-way analysis of variance.

    The F test (Fisher, 1925) is on a quantity's ranks, or on indicators of the commonest classes.
    The share of the variance that the groups explain is epsilon squared (Kelley, 1935).
    """
    codes, found = pd.factorize(groups)
    n_rows, n_groups = len(codes), len(found)
    if n_groups == n_rows:
        return False
    if isinstance(outcome.dtype, pd.CategoricalDtype):
        measures = [outcome == label for label in outcome.value_counts().index[:N_TESTED_CLASSES]]
    else:
        measures = [outcome.rank()]
    total = between = 0.0
    for measure in measures:
        centred = measure.to_numpy(float) - measure.mean()
        total += centred @ centred
        between += (np.bincount(codes, centred) ** 2 / np.bincount(codes)).sum()
    if not total:
        return False
    within_variance = max(total - between, 1e-12 * total) / (n_rows - n_groups)
    total_variance = total / (n_rows - 1)
    explained = 1 - within_variance / total_variance
    f_statistic = between / (n_groups - 1) / within_variance
    pvalue = fdtrc(n_groups - 1, n_rows - n_groups, f_statistic)
    return bool(explained > MIN_EXPLAINED and pvalue < SIGNIFICANCE)
