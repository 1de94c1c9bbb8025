"""A subject's ID that repeats among the features."""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from gpuboruta.errors import InputError, examples, option
from gpuboruta.io.design.columns import Column
from gpuboruta.io.design.replicates import Label, read_label
from gpuboruta.io.samples.ids import columns_named_as_ids
from gpuboruta.io.tables.file_table import FileTable
from gpuboruta.io.tables.names import is_id_name, loose, names_subjects

MIN_OTHER_IDS = 10  # A region_id with fewer values is an ordinary category.


def find_subjects(
    data: FileTable, rows: np.ndarray, outcome: pd.Series, taken: Collection[str]
) -> tuple[Column, Label] | None:
    """An ID among the features whose rows are alike in y. Only its name tells it from a category.

    `rows` are the data's that are used. `taken` has the loose names to pass over.
    """
    found = list(_clustered_ids(data, rows, outcome, taken))
    if not found:
        return None
    # A bare "animal" or a store_id may well be meant as a feature.
    sure = [pair for pair in found if names_subjects(pair[1].name) and _ends_in_id(pair[1].name)]
    column, label = (sure or found)[0]
    if len({other.codes.tobytes() for _, other in sure}) == 1:
        return column, label
    others = examples(other.name for _, other in found if other is not label)
    also = f" The same holds for {others}." if others else ""
    raise InputError(
        f"{label} in {outcome.name!r}.{also} If it marks subjects whose rows are not independent, "
        f"name it in {option('groups')}. If not, name it in {option('ignore')}, or in "
        f"{option('categorical')} to keep it as a feature."
    )


def _ends_in_id(name: str) -> bool:
    return loose(name).endswith("id")


def _clustered_ids(
    data: FileTable, rows: np.ndarray, outcome: pd.Series, taken: Collection[str]
) -> Iterator[tuple[Column, Label]]:
    for key in columns_named_as_ids(data, taken):
        column = Column(data, key.columns[0])
        if not (is_id_name(key.name) and (label := read_label(column, rows))):
            continue
        # A few words under "customer" or "animal" are kinds, such as retail or cat.
        is_numbered = _ends_in_id(key.name) or any(map(str.isdigit, "".join(key.distinct)))
        is_examined = label.n_groups >= MIN_OTHER_IDS or (names_subjects(key.name) and is_numbered)
        # Numbers that seldom repeat may be a measurement, whose equal values have like outcomes.
        beyond = label.trend if key.is_mostly_distinct else []
        if is_examined and (label.fixes(outcome) or label.clusters(outcome, beyond)):
            yield column, label
