"""Which of a data file's rows are samples to use, and where the sheet holds each."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from gpuboruta.data.text.numbers import BLANK_NUMBERS, is_number
from gpuboruta.errors import InputError, option
from gpuboruta.io import joins
from gpuboruta.io.access import PathArgument, existing
from gpuboruta.io.formats import DataFile, open_file
from gpuboruta.io.ids import Key, family_key, named_key, own_key
from gpuboruta.io.names import loose
from gpuboruta.io.options import FileOptions, check_choice
from gpuboruta.io.tables import FileTable
from gpuboruta.io.transposing import transpose


@dataclass
class Samples:
    rows: dict[FileTable, np.ndarray]  # each table's row for each sample, the sheet's first
    ids: np.ndarray | None
    key: Key | None  # where the data's IDs are
    only_in_data: Sequence[str] = field(default_factory=list)
    only_in_sheet: Sequence[str] = field(default_factory=list)


@dataclass(frozen=True)
class SampleOptions:
    id_column: str | None
    orientation: str | None
    partial_join: bool

    def __post_init__(self) -> None:
        check_choice("orientation", self.orientation, joins.ORIENTATIONS)


def open_sheet(
    path: PathArgument, encoding: str | None, data: DataFile, of_data: FileOptions
) -> DataFile:
    options = FileOptions(of_data.spelling, encoding, of_data.sheet, is_sample_sheet=True)
    if data.kind == "workbook":  # The named sheet was the data's.
        is_same = existing(path, may_be_folder=True) == data.files[0]
        options = replace(options, sheet=None, skipped_sheet=(of_data.sheet or "") * is_same)
    notes = data.table.notes
    sheet, key = open_file(path, options, notes), family_key(data)
    if sheet.kind == "text" and key and _lacks_header(sheet.table, key):
        phenotypes = [f"PHENO{k}" for k in range(1, len(sheet.table.names) - 1)]
        sheet = open_file(path, replace(options, names=("FID", "IID", *phenotypes)), notes)
        notes.append(f"{sheet.name} has no header, so its columns are FID, IID, PHENO1 and so on.")
    return sheet


def _lacks_header(table: FileTable, family: Key) -> bool:
    """PLINK's own phenotype files need none, and may start with a sample that the data lacks."""
    if " ".join(table.names[:2]) in family.distinct:
        return True
    values = table.names[2:]
    return (
        bool(values)
        and "IID" not in map(str.upper, table.names[:2])
        and all(is_number(word) or word.lower() in BLANK_NUMBERS for word in values)
        and not Key(table, (0, 1)).distinct.isdisjoint(family.distinct)
    )


def check_orientation(data: DataFile, options: SampleOptions) -> None:
    if options.orientation == joins.IN_COLUMNS and data.is_matrix:
        raise InputError(
            f"{data.name} cannot be transposed: {option('orientation')} is for text, workbooks "
            "and Parquet. Save it with a row for each sample."
        )


def own_samples(
    data: DataFile, options: SampleOptions, outcome: str, taken: Collection[str]
) -> Samples:
    """Every row. A table that names the outcome in its first column, not its header, is turned."""
    is_open = options.orientation is None and data.kind in ("text", "workbook")
    if options.orientation == joins.IN_COLUMNS or (is_open and _is_row_name(data.table, outcome)):
        ids = transpose(data, None)
        return Samples({data.table: np.arange(len(ids))}, ids, None)
    key = named_key(data, options.id_column) or own_key(data, taken)
    if key and (options.id_column or not _may_repeat(key, data)):
        key.require_unique()
    rows = dict.fromkeys(data.tables, np.arange(data.table.n_rows))
    return Samples(rows, _shown_ids(key) if key else None, key)


def _may_repeat(key: Key, data: DataFile) -> bool:
    """Stacked frames repeat their row numbers, and merged single-cell files their barcodes."""
    return data.kind == "h5ad" or (key.is_unnamed and key.is_numeric)


def _is_row_name(table: FileTable, outcome: str) -> bool:
    names = {outcome, outcome.partition("=")[0]}
    if any(table.find_any(name) is not None or is_number(name) for name in names):
        return False
    wanted = set(map(loose, names))
    return sum(loose(word) in wanted for word in table.text(0)) == 1


def joined_samples(
    data: DataFile, sheet: DataFile, options: SampleOptions, taken: Collection[str]
) -> Samples:
    """The rows that are in both files, in the data's order."""
    pair = joins.choose_pair(data, sheet, options.id_column, options.orientation, taken)
    ours, theirs = pair
    ids = ours.ids if ours.columns else transpose(data, theirs.distinct)
    in_sheet = joins.match_rows(pair, ids, partial_join=options.partial_join)
    matched = in_sheet >= 0
    only_in_sheet = sorted(np.delete(theirs.ids, in_sheet[matched]))
    if data.kind == "npy" and only_in_sheet:
        raise InputError(
            f"{sheet.name} names row {only_in_sheet[0]!r}, but the rows of {data.name} are 0 to "
            f"{len(ids) - 1}. Count them from 0."
        )
    data.table.notes.append(f"Matched {matched.sum():,} samples by {pair}.")
    in_data = np.flatnonzero(matched) if ours.columns else np.arange(matched.sum())
    rows = dict.fromkeys(sheet.tables, in_sheet[matched]) | dict.fromkeys(data.tables, in_data)
    shown = _shown_ids(ours) if ours.columns else ids
    return Samples(rows, shown[matched], ours, list(shown[~matched]), only_in_sheet)


def _shown_ids(key: Key) -> np.ndarray:
    """The IID alone, where that is enough."""
    last = Key(key.table, key.columns[-1:]) if len(key.columns) > 1 else key
    return last.ids if len(last.distinct) == len(last.ids) else key.ids
