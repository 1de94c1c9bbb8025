"""Lining a header up with the rows below it, and telling which of them are filled."""

import re
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from gpuboruta.data.text.labels import tidy
from gpuboruta.data.text.numbers import is_number
from gpuboruta.errors import InputError, examples
from gpuboruta.io.spreadsheet.grid import Grid
from gpuboruta.io.spreadsheet.layout import COMMENT_MARKS, TYPES_MARK, Body
from gpuboruta.io.tables.names import is_id_name, loose, names_counter
from gpuboruta.io.tables.options import FileOptions

# Beside IDs and counters, the names of a first column in which no value repeats.
_NAMES_ROWS = re.compile(
    r"genes?|symbol|probe|feature|otu|key|title|country|city|year|month|week|day|timestamp"
    r"|.*(name|code|date|time)"
)
# So many whole numbers next to each other, and none equal, come by chance once in 20,000 times.
MIN_NEIGHBOURS = 20


def column_names(body: Body, path: Path, options: FileOptions) -> list[str]:
    """A name for each column of the grid, with "" where it has none."""
    names, width = list(map(tidy, body.header.cells)), body.grid.shape[1]
    if names[0] == "#" and len(names) == width + 1:  # as numpy.savetxt writes a header
        del names[0]
    elif names[0].startswith("# ") and not names[0].lower().startswith("# of"):
        names[0] = names[0].removeprefix("# ")
    while len(names) > width and not names[-1]:
        del names[-1]
    n_columns = width
    while n_columns > len(names) and is_empty(body.grid, n_columns - 1):
        n_columns -= 1  # Each row ends in a separator.
    if n_columns == len(names) + 1:
        lacks_first = _lacks_first_name(names, body, n_columns, path, options)
        names.insert(0 if lacks_first else len(names), "")
    if len(names) != n_columns:
        raise InputError(
            f"{path.name}, line {body.header.line} has {len(names):,} cell(s) where most lines "
            f"have {width:,}: {examples(names)}. If it is the header, give each column one name. "
            f"If not, delete it{options.or_use('header_line', 'the header')}"
        )
    return names + [""] * (width - n_columns)


def filled_rows(grid: Grid, header: list[str]) -> np.ndarray:
    """The rows that are not blank, not a comment and not the header again."""
    is_filler = np.zeros(grid.shape[0], bool)
    is_filler[grid.rows_like([""] * grid.shape[1])] = True
    header = list(map(tidy, header))
    if len(header) == grid.shape[1] and not all(map(is_number, header)):
        is_filler[grid.rows_like(header)] = True
    first = grid.column(0)
    is_filler |= np.asarray(pc.starts_with(first, TYPES_MARK))
    if grid.shape[1] > 1:  # A spreadsheet pads a comment to the width of the table.
        is_marked = np.any([pc.starts_with(first, mark) for mark in COMMENT_MARKS], axis=0)
        marked = np.flatnonzero(is_marked)
        rest = grid.select(marked, range(1, grid.shape[1]))
        only_padded = rest.rows_like([""] * rest.shape[1])
        is_filler[marked[only_padded]] = True
    return np.flatnonzero(~is_filler)


def is_empty(grid: Grid, column: int) -> bool:
    return len(grid.select(columns=[column]).rows_like([""])) == grid.shape[0]


def _lacks_first_name(
    names: list[str], body: Body, n_columns: int, path: Path, options: FileOptions
) -> bool:
    """R leaves the name off its row names. A person leaves it off a column added at the end."""
    if options.unnamed_column is not None:
        return options.unnamed_column == "first"
    first, second, last = (_words(body.grid, k) for k in (0, 1, n_columns - 1))
    if body.starts_quoted:
        has_row_names = len(set(first)) == len(first) and (
            all(map(str.isdecimal, first)) or not _names_first(names[0], first, second)
        )
    else:
        is_last_full = 2 * last.count("") < len(last)
        has_row_names = (
            is_last_full and _are_row_names(first) and not _names_first(names[0], first, second)
        )
    if has_row_names:
        return True
    raise InputError(
        f"The header of {path.name} has {len(names):,} names for {n_columns:,} columns. The one "
        f"without a name may be the first ({examples(first, 3)}), as R writes row names, or the "
        f"last ({examples(filter(None, last), 3)}). Give it a name"
        + options.or_use("unnamed_column", "'first' or 'last'")
    )


def _names_first(name: str, first: list[str], second: list[str]) -> bool:
    """Whether the header's first name suits the first column, and not the second."""
    if _are_distinct(second):
        return False
    if is_id_name(name) or names_counter(name):
        return True
    return bool(_NAMES_ROWS.fullmatch(loose(name))) and first[0] not in ("0", "1")


def _words(grid: Grid, column: int) -> list[str]:
    return list(map(tidy, grid.column(column).to_pylist()))


def _are_distinct(words: list[str]) -> bool:
    """As IDs are. Measurements with decimals are distinct too, and do not count."""
    has_decimals = any(re.search(r"\d[.,]\d", word) and is_number(word) for word in words)
    return len(set(words) - {""}) == len(words) and not has_decimals


def _are_row_names(words: list[str]) -> bool:
    """Whole numbers may be distinct by chance, so they must ascend, or lie too close for that."""
    if not _are_distinct(words):
        return False
    if not all(map(str.isdecimal, words)):
        return not all(map(is_number, words))
    numbers = np.array(words, float)
    n_neighbours = (np.diff(np.sort(numbers)) == 1).sum()
    return bool((np.diff(numbers) > 0).all() or n_neighbours >= MIN_NEIGHBOURS)
