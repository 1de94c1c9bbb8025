"""Which of a data file's rows are samples to use, and where the sheet holds each."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from gpuboruta.io import joins
from gpuboruta.io.errors import InputError, PathArgument, existing
from gpuboruta.io.formats import DataFile, Opener
from gpuboruta.io.joins import Key
from gpuboruta.io.loci import describe_features, is_annotation
from gpuboruta.io.names import loose
from gpuboruta.io.tables import FileTable


@dataclass
class Samples:
    rows: dict[FileTable, np.ndarray]  # each table's row for each sample, the sheet's first
    ids: np.ndarray | None
    key: Key | None  # where the data's IDs are
    only_in_data: Sequence[str] = field(default_factory=list)
    only_in_sheet: Sequence[str] = field(default_factory=list)


def open_sheet(opener: Opener, path: PathArgument, data: DataFile) -> DataFile:
    if data.kind == "excel":  # The named sheet was the data's.
        skipped = opener.sheet if existing(path) == data.files[0] else None
        opener = replace(opener, sheet=None, skipped_sheet=skipped or "")
    sheet = opener.open(path)
    names, key = sheet.table.names, joins.family_key(data)
    # PLINK's own phenotype files need no header.
    if sheet.kind == "text" and key and " ".join(names[:2]) in key.distinct:
        header = ["FID", "IID", *(f"PHENO{k}" for k in range(1, len(names) - 1))]
        sheet.table = opener.text_table(sheet.files[0], header)
        opener.notes.append(
            f"{sheet.files[0].name} has no header, so its columns are FID, IID, PHENO1 and so on."
        )
    return sheet


def own_samples(
    data: DataFile, id_column: str | None, outcome: str, taken: Collection[str]
) -> Samples:
    """Every row. A table that names the outcome in its first column, not its header, is turned."""
    if data.kind in ("text", "excel") and _is_row_name(data.table, outcome):
        ids = _flip(data, None)
        return Samples({data.table: np.arange(len(ids))}, ids, None)
    key = joins.named_key(data, id_column) or joins.own_key(data, taken)
    if key and (id_column or not _may_repeat(key, data)):
        key.require_unique()
    rows = dict.fromkeys(data.tables, np.arange(data.table.n_rows))
    return Samples(rows, _shown_ids(key) if key else None, key)


def _may_repeat(key: Key, data: DataFile) -> bool:
    """Stacked frames repeat their row numbers, and merged single-cell files their barcodes."""
    return data.kind == "h5ad" or (key.is_unnamed and key.is_numeric)


def _is_row_name(table: FileTable, outcome: str) -> bool:
    names = {outcome, outcome.partition("=")[0]}
    if any(table.find_any(name) is not None for name in names):
        return False
    return sum(loose(word) in map(loose, names) for word in table.text(0)) == 1


def joined_samples(
    data: DataFile, sheet: DataFile, id_column: str | None, taken: Collection[str]
) -> Samples:
    """The rows that are in both files, in the data's order."""
    ours, theirs = joins.choose_keys(data, sheet, id_column, taken)
    ids = ours.ids if ours.columns else _flip(data, theirs.distinct)
    in_sheet = joins.match_rows(ours, ids, theirs)
    matched = in_sheet >= 0
    only_in_sheet = sorted(np.delete(theirs.ids, in_sheet[matched]))
    if data.kind == "npy" and only_in_sheet:
        raise InputError(
            f"{sheet.files[0].name} names row {only_in_sheet[0]!r}, but the rows of "
            f"{data.files[0].name} are 0 to {len(ids) - 1}. Count them from 0."
        )
    data.table.notes.append(
        f"Matched {matched.sum():,} samples by {ours.label} of {ours.table.path.name} and "
        f"{theirs.label} of {theirs.table.path.name}."
    )
    in_data = np.flatnonzero(matched) if ours.columns else np.arange(matched.sum())
    rows = dict.fromkeys(sheet.tables, in_sheet[matched]) | dict.fromkeys(data.tables, in_data)
    shown = _shown_ids(ours) if ours.columns else ids
    return Samples(rows, shown[matched], ours, list(shown[~matched]), only_in_sheet)


def _shown_ids(key: Key) -> np.ndarray:
    """The IID alone, where that is enough."""
    last = Key(key.table, key.columns[-1:]) if len(key.columns) > 1 else key
    return last.ids if len(last.distinct) == len(last.ids) else key.ids


def _flip(data: DataFile, sheet_ids: Collection[str] | None) -> np.ndarray:
    """Turn a matrix with samples in its columns. Returns all of its samples' IDs.

    The columns that the sheet does not list are never parsed, since they may be annotations.
    """
    table, names = data.table, data.table.names
    has_names = data.annotations is None
    ids = [k for k in range(has_names, len(names)) if names[k] in (sheet_ids or ())]
    others = set(range(has_names, len(names))) - set(ids)
    annotations = {names[k]: k for k in others if is_annotation(names[k])}
    samples = sorted({*ids, *others} - set(annotations.values()))
    feature_names = data.tables[0].text(0)
    data.table = table.flip(feature_names, np.array(samples if sheet_ids is None else ids))
    data.annotations = None
    data.features = describe_features(
        data.table.names, list(annotations), lambda name: table.text(annotations[name])
    )
    table.notes.append(f"{table.path.name} has a column for each sample, so it was transposed.")
    return np.array([names[k] for k in samples], object)
