"""Matching a sample sheet's rows to the data's, by their IDs."""

import re
from collections.abc import Collection, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from gpuboruta.errors import InputError, examples, option
from gpuboruta.io.readers.formats import DataFile
from gpuboruta.io.samples.header_names import name_sample_columns
from gpuboruta.io.samples.ids import (
    Key,
    columns_named_as_ids,
    family_key,
    family_spellings,
    named_key,
)
from gpuboruta.io.tables.file_table import FileTable, edge_positions
from gpuboruta.io.tables.names import is_id_name, loose

IN_ROWS, IN_COLUMNS = ORIENTATIONS = ("samples-in-rows", "samples-in-columns")


class Pair(NamedTuple):
    in_data: Key
    in_sheet: Key

    @property
    def n_shared(self) -> int:
        return len(self.in_data.distinct & self.in_sheet.distinct)

    @property
    def covers_a_file(self) -> bool:
        """Whether the shared IDs are most of the smaller file's."""
        return 2 * self.n_shared > min(len(key.ids) for key in self)

    @property
    def is_text(self) -> bool:
        return not self.in_sheet.is_numeric

    @property
    def is_called_id(self) -> bool:
        """Whether either says that it holds IDs, by its name or by being a header."""
        return any(not key.columns or is_id_name(key.name) for key in self)

    @property
    def merit(self) -> tuple[int, ...]:
        is_first = self.in_data.columns == (0,)
        return self.n_shared, not self.in_data.has_repeats, self.is_called_id, is_first

    def __str__(self) -> str:
        return " and ".join(f"{key.label} of {key.table.path.name}" for key in self)


def choose_pair(
    data: DataFile,
    sheet: DataFile,
    id_column: str | None,
    orientation: str | None,
    taken: Collection[str],
) -> Pair:
    """The IDs to join on. `taken` has the loose names of the columns with other roles.

    They are the pair of candidates that share the most values, and row counters are none. Another
    pair that matches the samples differently is an error.
    """
    if id_column is None and orientation != IN_COLUMNS and (pair := _family_pair(data, sheet)):
        return pair
    in_sheet = _sheet_keys(data, sheet, id_column, taken)
    if not data.is_matrix and orientation != IN_ROWS:
        name_sample_columns(data.table, in_sheet)
    in_data = _data_keys(data, in_sheet, id_column, orientation)
    pairs = _sharing(in_data, in_sheet)
    is_open = not (data.is_matrix or orientation == IN_COLUMNS or named_key(data, id_column))
    if is_open and not any(pair.covers_a_file for pair in pairs):
        pairs += _sharing(_text_keys(data.table), in_sheet)  # Only now, as they are slow to read.
    pairs = [pair for pair in pairs if pair.covers_a_file] or pairs
    if any(pair.is_text and pair.is_called_id for pair in pairs):  # Numbers match by chance.
        pairs = [pair for pair in pairs if pair.is_text]
    is_named = id_column is not None or data.kind == "npy"
    allowed = [pair for pair in pairs if _may_join(pair, is_named, orientation)]
    if not allowed:
        raise _no_match(in_data, in_sheet, counters=pairs)
    best = max(allowed, key=lambda pair: pair.merit)
    # Numbers do not stand in for text IDs that fail.
    if not (is_named or any(pair.is_text for pair in pairs)) and _text_ids(in_data, in_sheet):
        raise _no_match(in_data, in_sheet)
    for other in pairs:
        is_close = other in allowed and 2 * other.n_shared > best.n_shared
        # Numbers in a header may not transpose a file, but they do put its orientation in doubt.
        is_numbered_header = not (other.in_data.columns or other.is_text)
        if other.covers_a_file and (is_close or is_numbered_header):
            _require_agreement(best, other)
    return best


def _sharing(in_data: list[Key], in_sheet: list[Key]) -> list[Pair]:
    return [pair for pair in map(Pair._make, product(in_data, in_sheet)) if pair.n_shared]


def _text_keys(table: FileTable) -> list[Key]:
    """The columns of mostly distinct text, which may be IDs whatever they are called."""
    keys = (Key(table, (k,)) for k in edge_positions(len(table.names)))
    return [key for key in keys if key.is_distinct_text]


def _family_pair(data: DataFile, sheet: DataFile) -> Pair | None:
    """PLINK's FID and IID in both files, in whichever spellings share the most samples."""
    ours, theirs = family_key(data), family_key(sheet)
    if not (ours and theirs):
        return None
    in_data = family_spellings(ours, len(theirs.columns))
    in_sheet = family_spellings(theirs, len(ours.columns))
    return max(map(Pair._make, product(in_data, in_sheet)), key=lambda pair: pair.n_shared)


def _sheet_keys(
    data: DataFile, sheet: DataFile, id_column: str | None, taken: Collection[str]
) -> list[Key]:
    """The sheet's candidates for IDs.

    Numbers such as ages match numbered samples by chance, so they need an ID's name or place.
    """
    if key := named_key(sheet, id_column):
        return [key]
    if data.kind == "npy":
        if key := named_key(sheet, "row"):
            return [key]
        raise InputError(
            f"{data.name} has no sample IDs, and files are never matched by order. Give "
            f"{sheet.name} a column 'row' with each sample's row number, counted from 0."
        )
    keys = []
    for table in sheet.tables:
        placed = [
            Key(table, (k,))
            for k in edge_positions(len(table.names))
            if k == 0 or loose(table.names[k]).endswith("id")
        ]
        for key in (*columns_named_as_ids(table), *placed, *_text_keys(table)):
            if key not in keys and loose(key.name) not in taken:
                keys.append(key)
    if (family := family_key(sheet)) and len(family.columns) == 2:
        keys.append(family_spellings(family, 1)[-1])
    return keys


def _data_keys(
    data: DataFile, sheet_keys: list[Key], id_column: str | None, orientation: str | None
) -> list[Key]:
    """The data's candidates for IDs. The one with no columns is the header."""
    named = named_key(data, id_column)
    if data.is_matrix:
        family = family_key(data) if data.has_variants else None
        if family and not named:
            return family_spellings(family, 1)
        return [named or Key(data.tables[0], (0,))]
    header = Key(data.table, ())
    if orientation == IN_COLUMNS:
        return [header]
    keys = [named] if named else []  # With samples in columns, the name may be the genes'.
    for table in () if named else data.tables:
        shared = [table.find_any(key.name) for key in sheet_keys]
        called = [key.columns[0] for key in columns_named_as_ids(table)]
        keys += [Key(table, (k,)) for k in dict.fromkeys([*called, *shared, 0]) if k is not None]
    return keys if orientation == IN_ROWS else [*keys, header]


def _may_join(pair: Pair, is_named: bool, orientation: str | None) -> bool:
    """A counter joins only where the user has said that it holds the IDs."""
    if not pair.in_data.columns and (pair.in_data.is_counter or pair.in_sheet.is_counter):
        return orientation == IN_COLUMNS and (is_named or not pair.in_sheet.is_counter)
    return is_named or not any(key.is_counter for key in pair)


def _text_ids(in_data: list[Key], in_sheet: list[Key]) -> list[Pair]:
    """The pairs of text columns that nearly match, or are both called IDs."""
    ours, theirs = ([key for key in keys if key.is_distinct_text] for keys in (in_data, in_sheet))
    pairs = list(map(Pair._make, product(ours, theirs)))
    called = [pair for pair in pairs if all(is_id_name(key.name) for key in pair)]
    return [*filter(_nearly_match, pairs), *called]


def _nearly_match(pair: Pair) -> bool:
    ours, theirs = (
        {_normalized_id(name) for name in key.distinct if not name.isdecimal()} for key in pair
    )
    return 2 * len(ours & theirs) > min(len(key.ids) for key in pair)


def require_one_orientation(pairs: Sequence[Pair]) -> None:
    best, *others = pairs
    for other in others:
        if bool(best.in_data.columns) != bool(other.in_data.columns):
            raise InputError(
                f"The samples may be in the rows or in the columns: they can be matched by {best}, "
                f"or by {other}. Set {option('orientation')} to {IN_ROWS} or {IN_COLUMNS}."
            )


def _require_agreement(best: Pair, other: Pair) -> None:
    require_one_orientation([best, other])
    if any(key.has_repeats for key in other):
        return
    rows = _sheet_rows(best.in_data.ids, best.in_sheet)
    other_rows = _sheet_rows(other.in_data.ids, other.in_sheet)
    in_both = (rows >= 0) & (other_rows >= 0)
    if (rows != other_rows)[in_both].any():
        raise InputError(
            f"The samples can be matched by {best}, or by {other}, with different results. Name "
            f"the {option('id_column')}."
        )


def _no_match(in_data: list[Key], in_sheet: list[Key], counters: Sequence[Pair] = ()) -> InputError:
    if likely := _text_ids(in_data, in_sheet):
        ours, theirs = (key.ids for key in likely[0])
        return InputError(
            f"No sample ID is in both files, or too few: {likely[0]} should match, but hold "
            f"{examples(ours, 3)} and {examples(theirs, 3)}. Spell the IDs alike in both, or name "
            f"another {option('id_column')}."
        )
    if counters := [pair for pair in counters if pair.covers_a_file]:
        in_header = any(not pair.in_data.columns for pair in counters)
        also = (
            f", and set {option('orientation')} to {IN_ROWS} or {IN_COLUMNS}" if in_header else ""
        )
        return InputError(
            f"Only {counters[0]} match, and they may be row numbers, which give only an order. "
            f"If they are the samples' IDs, name the {option('id_column')}{also}. "
            "If not, give both files a column of IDs."
        )
    found = [
        f"{key.table.path.name} has {examples(key.ids, 3)} in {key.label}"
        for key in (*in_data[:2], *in_data[2:][-1:], *in_sheet[:2])
    ]
    return InputError(
        f"No sample ID is in both files: {'; '.join(found)}. Spell the IDs alike in both, or name "
        f"their {option('id_column')}."
    )


def _sheet_rows(ids: np.ndarray, in_sheet: Key) -> np.ndarray:
    """For each ID, its row in the sheet, or -1."""
    row_of = {name: row for row, name in enumerate(in_sheet.ids) if name}
    return np.array([row_of.get(name, -1) for name in ids], int)


def match_rows(pair: Pair, ids: np.ndarray, *, partial_join: bool) -> np.ndarray:
    """For each of the data's IDs, its row in the sheet, or -1."""
    ours, theirs = pair
    ours.require_unique()
    theirs.require_unique()
    rows = _sheet_rows(ids, theirs)
    if (rows < 0).all():
        raise _no_match([ours], [theirs])
    data_name, sheet_name = (key.table.path.name for key in pair)
    unused = sorted(theirs.distinct - set(ids))
    if ours.columns and ours.name in unused:
        raise InputError(
            f"The first line of {data_name} is the sample {ours.name!r}. Add a header above it."
        )
    spare = {_normalized_id(name): name for name in unused}
    if near := [name for name in ids[rows < 0] if name and _normalized_id(name) in spare]:
        raise InputError(
            f"{len(near):,} sample ID(s) nearly match, such as {near[0]!r} in {data_name} and "
            f"{spare[_normalized_id(near[0])]!r} in {sheet_name}. Spell them alike, or delete the "
            "sheet's row if it is another sample."
        )
    lost = ids[rows < 0]
    if len(lost) > len(ids) / 2 and not partial_join:
        also = f", and it lists {examples(unused, 3)} instead" if unused else ""
        raise InputError(
            f"Joining by {pair} would lose {len(lost):,} of {len(ids):,} samples: {sheet_name} "
            f"lacks {examples(lost, 3)}{also}. Correct the IDs, or set {option('partial_join')} "
            "if the sheet is meant to choose a few."
        )
    return rows


def _normalized_id(name: str) -> str:
    """An ID without what spreadsheets and R change: case, punctuation, leading zeros, an X."""
    unpadded = re.sub(r"^x?0*(?=\d)|\.0$", "", name.casefold())
    return re.sub(r"[\W_]", ".", unpadded)
