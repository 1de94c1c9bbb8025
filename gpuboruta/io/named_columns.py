"""Some columns of any data file, by name and at full precision. No outcome is needed."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpuboruta.data.notes import Notes
from gpuboruta.errors import InputError, examples
from gpuboruta.io.counts.new_samples import Thinning, at_depth
from gpuboruta.io.readers.formats import DataFile, open_data
from gpuboruta.io.samples.matching import SampleOptions, check_orientation, own_samples
from gpuboruta.io.spreadsheet.grid import releasing_cells
from gpuboruta.io.tables.access import PathArguments
from gpuboruta.io.tables.names import loose, suggest, unique_names
from gpuboruta.io.tables.options import FileOptions

MAX_NAMED = 20  # missing columns in a message


class NamedColumns(NamedTuple):
    values: pd.DataFrame  # in the order asked for
    features: pd.DataFrame  # what the file says of each, indexed by its name
    ids: pd.Series | None
    notes: Notes
    files: list[Path]


@releasing_cells()
def read_named_columns(
    path: PathArguments,
    names: Sequence[str],
    categorical: Collection[str],
    file_options: FileOptions,
    sample_options: SampleOptions,
    layer: str | None,
    thinning: Thinning | None,
) -> NamedColumns:
    """A table that has these names in its first column, and not in its header, is turned."""
    notes = Notes()
    data = open_data(path, file_options, notes, layer, [])
    check_orientation(data, sample_options)
    samples = own_samples(data, sample_options, names[0], set(map(loose, names)))
    positions, labelled = _positions(data, names), set(map(loose, categorical))
    is_labelled = np.array([loose(name) in labelled for name in names])
    if data.is_matrix:  # One read: a sparse or compressed matrix is slow by the column.
        ascending = np.sort(positions)
        source = data.table.features(np.arange(data.table.n_rows), ascending, ())
        frame = source if isinstance(source, pd.DataFrame) else source.to_frame()
        values = frame.iloc[:, np.searchsorted(ascending, positions)].set_axis(names, axis=1)
    else:
        wanted = zip(names, positions.tolist(), is_labelled.tolist(), strict=True)
        values = pd.DataFrame({n: data.table.values(k, categorical=c) for n, k, c in wanted})
    if thinning:
        present = np.flatnonzero(_header(data).isin(thinning.weights.index))
        genes = data.table.features(np.arange(data.table.n_rows), present, ())
        values = at_depth(values, genes, thinning, notes)
    known = pd.DataFrame(index=names)
    if data.features is not None:
        known = data.features.take(positions).set_axis(names)
    ids = None
    if samples.ids is not None:
        key = samples.key
        is_named = key is not None and not key.is_unnamed
        heading = key.table.names[key.columns[-1]] if key and is_named else "sample"
        ids = pd.Series(
            samples.ids, name=unique_names([*names, heading], Notes())[-1], dtype=object
        )
    return NamedColumns(values.reset_index(drop=True), known, ids, notes, data.files)


def _header(data: DataFile) -> pd.Index:
    """The columns' names as a selection has them."""
    return pd.Index(unique_names(data.table.names, Notes()))


def _positions(data: DataFile, names: Sequence[str]) -> np.ndarray:
    """Only the exact name will do: genes differ by their case alone."""
    header = pd.Index(data.table.names)
    if repeated := sorted(set(header[header.duplicated()]).intersection(names)):
        raise InputError(
            f"{data.name} has several columns called {examples(repeated)}, and nothing tells which "
            "was selected. Rename or delete all but one."
        )
    positions = _header(data).get_indexer(names)
    if missing := [name for name, k in zip(names, positions, strict=True) if k < 0]:
        raise InputError(
            f"{data.name} lacks {len(missing):,} of the {len(names):,} selected columns: "
            f"{examples(missing, MAX_NAMED)}. {suggest(missing[0], data.table.names)}"
        )
    return positions
