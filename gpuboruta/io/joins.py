"""Finding the sample IDs, and matching a sample sheet's rows to the data's by them."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, product

import numpy as np
import pandas as pd

from gpuboruta.io.errors import InputError, examples, option
from gpuboruta.io.formats import DataFile
from gpuboruta.io.names import ends_in_id, is_id_name, loose
from gpuboruta.io.tables import FileTable

MOST_SHEET_COLUMNS_TRIED = 30


@dataclass
class Key:
    """IDs, and where they were found: in one column, in FID and IID, or (no column) the header."""

    table: FileTable
    columns: tuple[int, ...]

    @cached_property
    def ids(self) -> np.ndarray:
        if not self.columns:
            return np.array(self.table.names, object)
        parts = [self.table.text(k) for k in self.columns]
        return parts[0] if len(parts) == 1 else parts[0] + " " + parts[1]

    @cached_property
    def distinct(self) -> set[str]:
        return set(self.ids) - {""}

    @cached_property
    def is_numeric(self) -> bool:
        return all(re.fullmatch(r"-?(0|[1-9]\d*)(\.\d*)?", word) for word in self.distinct)

    @property
    def label(self) -> str:
        return " and ".join(repr(self.table.names[k]) for k in self.columns) or "the header"

    @property
    def is_unnamed(self) -> bool:
        return self.label == "'__index_level_0__'" or any(
            k in self.table.unnamed for k in self.columns
        )

    @property
    def is_row_count(self) -> bool:
        """Whether these are the row numbers that R and pandas write, which only give an order."""
        counts = ({str(k + first) for k in range(len(self.ids))} for first in (0, 1))
        return self.is_unnamed and self.distinct in counts

    def require_unique(self) -> None:
        ids = pd.Index(self.ids[self.ids != ""])
        if ids.has_duplicates:
            repeated = ids[ids.duplicated()].unique()
            raise InputError(
                f"{self.table.path.name} has {len(repeated):,} duplicate sample ID(s) in "
                f"{self.label}: {examples(repeated)}. Give each sample one ID of its own, or name "
                f"another {option('id_column')}. A column of subjects with several rows each "
                f"belongs in {option('groups')}."
            )


def named_key(file: DataFile, name: str | None) -> Key | None:
    for table in file.tables if name is not None else ():
        if (column := table.find_any(name or "")) is not None:
            return Key(table, (column,))
    return None


def family_key(file: DataFile) -> Key | None:
    """PLINK's FID and IID, or IID alone."""
    table = file.tables[0]
    first = [name.lstrip("#") for name in table.names[:50]]
    columns = {name.upper(): k for k, name in enumerate(first)}
    if "IID" not in first and not {"FID", "IID"} <= set(columns):
        return None
    return Key(table, tuple(columns[name] for name in ("FID", "IID") if name in columns))


def own_key(file: DataFile, taken: Collection[str]) -> Key | None:
    """The IDs of a file that is joined to no other, if it plainly has some."""
    if (key := family_key(file)) and "iid" not in taken:
        return key
    index = None if file.annotations is None else Key(file.annotations, (0,))
    if index and not (index.is_unnamed and index.is_numeric):
        return index
    table = file.table

    def free(columns: Iterable[int]) -> Iterator[Key]:
        return (Key(table, (k,)) for k in columns if loose(table.names[k]) not in taken)

    def mostly_distinct(columns: Iterable[int]) -> Iterator[Key]:
        return (key for key in free(columns) if 2 * len(key.distinct) > table.n_rows)

    # A customer_id that repeats, or a current_Id with decimals, may well be a feature.
    unique = (
        key
        for key in free(_id_named(table, ends_in_id))
        if len(key.distinct) == table.n_rows and not (key.is_numeric and "." in "".join(key.ids))
    )
    return next(
        chain(mostly_distinct(_id_named(table)), unique, mostly_distinct(table.unnamed)), index
    )


def _id_named(table: FileTable, is_named: Callable[[str], bool] = is_id_name) -> list[int]:
    ends = {*range(len(table.names))[:50], *range(len(table.names))[-50:]}
    return [k for k in sorted(ends) if is_named(table.names[k])]


def choose_keys(
    data: DataFile, sheet: DataFile, id_column: str | None, taken: Collection[str]
) -> tuple[Key, Key]:
    """The IDs in the data and in the sheet that match best. `taken` names other roles' columns."""
    in_data, in_sheet = named_key(data, id_column), named_key(sheet, id_column)
    families = family_key(data), family_key(sheet)
    if id_column is None and families[0] and families[1]:
        n_parts = min(len(families[0].columns), len(families[1].columns))
        return (
            Key(families[0].table, families[0].columns[-n_parts:]),
            Key(families[1].table, families[1].columns[-n_parts:]),
        )
    if data.kind == "npy" and not (in_sheet := in_sheet or named_key(sheet, "row")):
        raise InputError(
            f"{data.files[0].name} has no sample IDs, and files are never matched by order. Give "
            f"{sheet.files[0].name} a column 'row' with each sample's row number, counted from 0."
        )
    theirs = [in_sheet] if in_sheet else _sheet_keys(sheet, taken)
    ours = _data_keys(data, theirs)
    if in_data:  # In a matrix with samples in its columns, the name may be that of the genes.
        ours = [in_data, *(key for key in ours if not key.columns)]
    pairs = [
        pair
        for pair in product(ours, theirs)
        if _overlap(pair) and (id_column or not any(key.is_row_count for key in pair))
    ]
    if not pairs:
        raise no_match(ours, theirs)
    best, *rivals = sorted(pairs, key=_merit, reverse=True)
    for rival in rivals:
        if _merit(rival) == _merit(best) and _matching(rival) != _matching(best):
            raise InputError(
                f"The samples can be matched by {best[1].label} or by {rival[1].label} of "
                f"{sheet.files[0].name}, with different results. Name the {option('id_column')}."
            )
    return best


def _sheet_keys(sheet: DataFile, taken: Collection[str]) -> list[Key]:
    """Numbers such as ages match numbered samples by chance, so they need an ID's name or place."""
    keys = []
    for table in sheet.tables:
        for k in {*range(len(table.names))[:MOST_SHEET_COLUMNS_TRIED], *_id_named(table)}:
            key, name = Key(table, (k,)), loose(table.names[k])
            is_likely = k == 0 or is_id_name(name) or name.endswith("id")
            if name not in taken and (
                is_likely or (not key.is_numeric and 2 * len(key.distinct) > table.n_rows)
            ):
                keys.append(key)
    return keys


def _data_keys(data: DataFile, sheet_keys: list[Key]) -> list[Key]:
    if data.kind in ("plink", "h5ad", "npy"):
        return [Key(data.tables[0], (1 if data.kind == "plink" else 0,))]
    keys = []
    for table in data.tables:
        shared = [table.find_any(key.table.names[key.columns[0]]) for key in sheet_keys]
        columns = {0, *_id_named(table), *(k for k in shared if k is not None)}
        keys += [Key(table, (k,)) for k in sorted(columns)]
    return [*keys, Key(data.table, ())]


def _overlap(pair: tuple[Key, Key]) -> int:
    return len(pair[0].distinct & pair[1].distinct)


def _merit(pair: tuple[Key, Key]) -> tuple[int, ...]:
    """Numbers match by chance far more easily than text does, so the count comes last."""
    ours, theirs = pair
    fewer, more = sorted([len(ours.ids), len(theirs.ids)])
    covers_one = 2 * _overlap(pair) > fewer
    return (
        covers_one,
        covers_one and not theirs.is_numeric,
        not (ours.is_row_count or theirs.is_row_count),
        not ours.columns and 2 * _overlap(pair) > more,
        loose(ours.label) == loose(theirs.label),
        is_id_name(theirs.table.names[theirs.columns[0]]),
        _overlap(pair),
    )


def _matching(pair: tuple[Key, Key]) -> tuple[bool, list[int]]:
    row_of = {name: row for row, name in enumerate(pair[1].ids)}
    return bool(pair[0].columns), [row_of.get(name, -1) for name in pair[0].ids]


def no_match(ours: list[Key], theirs: list[Key]) -> InputError:
    found = [
        f"{key.table.path.name} has {examples(key.ids, 3)} in {key.label}"
        + " (row numbers, which are not IDs)" * key.is_row_count
        for key in (*ours[:3], *theirs[:2])
    ]
    return InputError(
        f"No sample ID is in both files: {'; '.join(found)}. Spell the IDs alike in both, or name "
        f"the {option('id_column')}."
    )


def match_rows(ours: Key, ids: np.ndarray, theirs: Key) -> np.ndarray:
    """For each of the data's IDs, its row in the sheet, or -1."""
    ours.require_unique()
    theirs.require_unique()
    row_of = {name: row for row, name in enumerate(theirs.ids) if name}
    rows = np.array([row_of.get(name, -1) for name in ids])
    if (rows < 0).all():
        raise no_match([ours], [theirs])
    spare = {_skeleton(name): name for name in sorted(theirs.distinct - set(ids))}
    if near := [name for name in ids[rows < 0] if name and _skeleton(name) in spare]:
        raise InputError(
            f"{len(near):,} sample ID(s) nearly match, such as {near[0]!r} in "
            f"{ours.table.path.name} and {spare[_skeleton(near[0])]!r} in "
            f"{theirs.table.path.name}. Spell them alike, or delete the sheet's row if it is "
            "another sample."
        )
    return rows


def _skeleton(name: str) -> str:
    """An ID without what spreadsheets and R change: case, punctuation, leading zeros, an X."""
    return re.sub(r"[\W_]", ".", re.sub(r"^x?0*(?=\d)|\.0$", "", name.casefold()))
