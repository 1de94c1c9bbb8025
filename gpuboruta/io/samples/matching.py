"""Which of a data file's rows are samples to use, and where the sheet holds each."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from gpuboruta.data.text.numbers import is_number
from gpuboruta.errors import InputError, check_choice, examples, option
from gpuboruta.io.readers.formats import DataFile
from gpuboruta.io.samples import joins
from gpuboruta.io.samples.ids import Key, named_key, own_key
from gpuboruta.io.samples.transposing import transpose
from gpuboruta.io.tables.file_table import FileTable
from gpuboruta.io.tables.names import loose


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
    return data.kind in ("h5ad", "10x") or (key.is_unnamed and key.is_numeric)


def _is_row_name(table: FileTable, outcome: str) -> bool:
    names = {outcome, outcome.partition("=")[0]}
    if any(table.find_any(name) is not None or is_number(name) for name in names):
        return False
    wanted = set(map(loose, names))
    return sum(loose(word) in wanted for word in table.text(0)) == 1


def joined_samples(
    data: DataFile, sheets: list[DataFile], options: SampleOptions, taken: Collection[str]
) -> Samples:
    """The rows that are in the data and in every sheet, in the data's order."""
    pairs = [
        joins.choose_pair(data, sheet, options.id_column, options.orientation, taken)
        for sheet in sheets
    ]
    joins.require_one_orientation(pairs)
    ours = pairs[0].in_data
    if ours.columns:
        ids, shown = [pair.in_data.ids for pair in pairs], _shown_ids(ours)
    else:
        shown = transpose(data, set.intersection(*(pair.in_sheet.distinct for pair in pairs)))
        ids = [shown] * len(pairs)
    in_sheets = [
        joins.match_rows(pair, names, partial_join=options.partial_join)
        for pair, names in zip(pairs, ids, strict=True)
    ]
    matched = np.min(in_sheets, axis=0) >= 0
    _require_overlap(matched, sheets, options)
    rows: dict[FileTable, np.ndarray] = {}
    only_in_sheet: list[str] = []
    for sheet, pair, in_sheet in zip(sheets, pairs, in_sheets, strict=True):
        rows.update(dict.fromkeys(sheet.tables, in_sheet[matched]))
        unknown = sorted(np.delete(pair.in_sheet.ids, in_sheet[in_sheet >= 0]))
        if data.kind == "npy" and unknown:
            raise InputError(
                f"{sheet.name} names row {unknown[0]!r}, but the rows of {data.name} are 0 to "
                f"{len(matched) - 1}. Count them from 0."
            )
        counted = set(only_in_sheet)
        only_in_sheet += [name for name in unknown if name not in counted]
        data.table.notes.add(f"Matched {(in_sheet >= 0).sum():,} samples by {pair}.", "matched")
    in_data = np.flatnonzero(matched) if ours.columns else np.arange(matched.sum())
    rows.update(dict.fromkeys(data.tables, in_data))
    return Samples(rows, shown[matched], ours, list(shown[~matched]), only_in_sheet)


def _require_overlap(matched: np.ndarray, sheets: list[DataFile], options: SampleOptions) -> None:
    """Each sheet may list enough of the data's samples, and yet share few with the others."""
    fewest = 1 if options.partial_join else len(matched) / 2
    if matched.sum() < fewest:
        raise InputError(
            f"Only {matched.sum():,} of {len(matched):,} samples are in each of "
            f"{examples(sheet.name for sheet in sheets)}. Check the sheets' IDs, or set "
            f"{option('partial_join')} if they are meant to choose a few."
        )


def _shown_ids(key: Key) -> np.ndarray:
    """The IID alone, where that is enough."""
    last = Key(key.table, key.columns[-1:]) if len(key.columns) > 1 else key
    return last.ids if len(last.distinct) == len(last.ids) else key.ids
