"""Which of a data file's rows are samples to use, and where the sheet holds each."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from gpuboruta.io import joins
from gpuboruta.io.errors import InputError, PathArgument, existing
from gpuboruta.io.formats import DataFile, Opener
from gpuboruta.io.joins import Key
from gpuboruta.io.loci import describe_features, is_annotation, is_locus
from gpuboruta.io.names import loose
from gpuboruta.io.numbers import Spelling, parse_number
from gpuboruta.io.tables import FileTable

MOST_NAME_COLUMNS_TRIED = 6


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
    if sheet.kind == "text" and key and _lacks_header(sheet.table, key):
        header = ["FID", "IID", *(f"PHENO{k}" for k in range(1, len(names) - 1))]
        sheet.table = opener.text_table(sheet.files[0], header)
        opener.notes.append(
            f"{sheet.files[0].name} has no header, so its columns are FID, IID, PHENO1 and so on."
        )
    return sheet


def _lacks_header(table: FileTable, family: Key) -> bool:
    """PLINK's own phenotype files need none, and may start with a sample that the data lacks."""
    if " ".join(table.names[:2]) in family.distinct:
        return True
    spelling, values = Spelling(usual_decimal="."), table.names[2:]
    return (
        bool(values)
        and "IID" not in map(str.upper, table.names[:2])
        and all(spelling.is_plain(word) or spelling.is_blank(word) for word in values)
        and not Key(table, (0, 1)).distinct.isdisjoint(family.distinct)
    )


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
    ids = [k for k, name in enumerate(names) if name in (sheet_ids or ())]
    key = Key(table, (0,)) if sheet_ids is None else _feature_key(data, ids)
    others = set(range(len(names))) - {*ids, *table.unnamed}
    annotations = {names[k]: k for k in others if is_annotation(names[k])}
    others -= {*annotations.values(), *(key.columns if key and key.table is table else ())}
    samples = sorted({*ids, *others})
    feature_names = key.ids if key else np.char.mod("row_%d", np.arange(table.n_rows) + 1)
    data.table = table.flip(
        feature_names.astype(object), np.array(samples if sheet_ids is None else ids)
    )
    data.annotations = None
    data.features = describe_features(
        data.table.names, list(annotations), lambda name: table.text(annotations[name])
    )
    table.notes.append(
        f"{table.path.name} has a column for each sample, so it was transposed. The features are "
        f"named by {key.label if key else 'their row, as no column names them'}."
    )
    return np.array([names[k] for k in samples], object)


def _feature_key(data: DataFile, samples: list[int]) -> Key | None:
    """The features' names: the first column, unless that is a sample, a locus or a row number."""
    if data.annotations is None and 0 in samples:
        return _text_key(data.table, samples)
    first = Key(data.tables[0], (0,))
    if _is_locus(first) or (first.is_unnamed and first.is_numeric):
        return _text_key(data.table, samples) or first
    return first


def _is_locus(key: Key) -> bool:
    return is_locus(key.table.names[key.columns[0]])


def _text_key(table: FileTable, samples: list[int]) -> Key | None:
    """The first column, of those near either edge, that holds mostly distinct words."""
    rest = np.delete(np.arange(len(table.names)), samples).tolist()
    for k in dict.fromkeys(rest[:MOST_NAME_COLUMNS_TRIED] + rest[-MOST_NAME_COLUMNS_TRIED:]):
        key = Key(table, (k,))
        if not _is_locus(key) and 2 * len(key.distinct) > table.n_rows:
            words = key.ids[:: table.n_rows // 100 + 1]
            if 2 * sum(np.isnan(parse_number(w.replace(",", "."), ".")) for w in words) > len(
                words
            ):
                return key
    return None
