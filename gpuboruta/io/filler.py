"""The rows of a table that hold no sample: blanks, comments, repeated headers and totals."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.compute as pc

from gpuboruta.data.text.labels import tidy
from gpuboruta.data.text.numbers import Spelling, is_number, parse_number, plain_numbers
from gpuboruta.errors import examples
from gpuboruta.io.grid import Grid
from gpuboruta.io.layout import COMMENT_MARKS, N_COMPARED, TYPES_MARK

_TOTALS = "(grand |sub[- ]?)?totals?|(zwischen)?summe|sum|gesamt"
_MEANS = "mean|average|mittelwert"
is_total = re.compile(rf"({_TOTALS}|{_MEANS}):?", re.IGNORECASE).fullmatch
_is_summary = re.compile(
    rf"({_TOTALS}|{_MEANS}|median|min|max|count|n|sd|sem?|std\.? ?(dev)?):?", re.IGNORECASE
).fullmatch
_MENTIONS_TOTAL = "(?i)total|summe|gesamt"  # as "Subtotal" and "North Total" do
MOST_SUMMARY_ROWS = 8  # one for each statistic above
N_LABEL_COLUMNS = 3  # A subtotal's label stands in the column that the rows are grouped by.
N_SUMMED_COLUMNS = 5  # By chance, a row holds a column's sum less than once in a hundred.
# Of a column's length as a vector. A sum of rounded cells is about this near the rounded sum.
SUM_TOLERANCE = 0.005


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
        marked = np.any([pc.starts_with(first, mark) for mark in COMMENT_MARKS], axis=0)
        rest = grid.select(np.flatnonzero(marked), range(1, grid.shape[1]))
        is_filler[np.flatnonzero(marked)[rest.rows_like([""] * rest.shape[1])]] = True
    return np.flatnonzero(~is_filler)


def sample_rows(
    grid: Grid, lines: np.ndarray, spelling: Spelling, path: Path, notes: list[str]
) -> np.ndarray:
    """The rows that do not sum up others."""
    n_rows = grid.shape[0]
    is_summary = np.arange(n_rows) >= _closing_start(grid)
    is_summary[_subtotals(grid, spelling)] = True
    rows = np.flatnonzero(~is_summary)
    if len(rows) and _last_row_adds_up(grid.select(rows), spelling):
        is_summary[rows[-1]] = True
    if is_summary.any():
        found = examples(lines[is_summary]).replace("'", "")
        notes.append(f"Skipped the totals or means in line(s) {found} of {path.name}.")
    return np.flatnonzero(~is_summary)


def _closing_start(grid: Grid) -> int:
    """Where the closing rows of totals and means start. A word that repeats is a label."""
    first, n_rows = grid.column(0), grid.shape[0]
    for start in range(max(n_rows - MOST_SUMMARY_ROWS, 0), n_rows):
        words = list(map(tidy, first[start:].to_pylist()))
        is_closing = all(map(_is_summary, words)) and len(set(words)) == len(words)
        if is_closing and is_total(words[0]) and pc.index(first, first[start]).as_py() == start:
            return start
    return n_rows


def _subtotals(grid: Grid, spelling: Spelling) -> list[int]:
    """Rows that say "total" and show it. A resection may be total or subtotal too."""
    found: list[int] = []
    for column in range(min(grid.shape[1], N_LABEL_COLUMNS)):
        cells = grid.column(column)
        distinct = pc.unique(cells)
        labels = distinct.filter(pc.match_substring_regex(distinct, _MENTIONS_TOTAL))
        if not len(labels):
            continue
        rows = np.flatnonzero(pc.is_in(cells, labels))
        is_among_ids = 2 * len(distinct) > len(cells) - len(rows)
        # Each is compared with the rows since the last, and a grand total with all the rows.
        others = np.delete(np.arange(len(cells)), rows)
        sums = list(islice(_number_columns(grid, spelling), N_SUMMED_COLUMNS))
        for previous, row in zip([-1, *rows], rows.tolist(), strict=False):
            parts: list[Any] = [slice(previous + 1, row), *[others] * (row == int(rows[-1]))]
            adds_up = any(_agree([_is_sum(c[row], c[part]) for c in sums]) for part in parts)
            is_plain = is_among_ids and is_total(tidy(cells[row].as_py()))
            if adds_up or (is_plain and (column == 0 or "" in grid.row(row)[:column])):
                found.append(row)
        if 2 * len(np.intersect1d(found, rows)) > len(rows) > 2:  # The rest are too short to tell.
            found += rows.tolist()
    return found


def _last_row_adds_up(grid: Grid, spelling: Spelling) -> bool:
    """Whether the last row holds the sums or the means of the rows above, with no label."""
    sums: list[bool] = []
    means: list[bool] = []
    for column in _number_columns(grid, spelling):
        if (is_sum := _is_sum(column[-1], column[:-1])) is not None:
            sums.append(is_sum)
        if (is_mean := _is_mean(column[-1], column[:-1])) is not None:
            means.append(is_mean)
        if sums.count(False) > 1 and not all(means):
            return False
    # A real row may have some means, where blanks were filled in, but not in every column.
    return _agree(sums) or (len(means) >= 3 and all(means))


def _agree(verdicts: list[bool | None] | list[bool]) -> bool:
    """Two columns make a coincidence unlikely, and one may hold an ID or a share."""
    return verdicts.count(True) >= 2 and verdicts.count(False) <= min(1, verdicts.count(True) - 2)


def _number_columns(grid: Grid, spelling: Spelling) -> Iterator[np.ndarray]:
    """Some columns from each end, as floats, if the last row has a number there."""
    n_rows, width = grid.shape
    columns = sorted({*range(width)[:N_COMPARED], *range(width)[-N_COMPARED:]})
    last = grid.select([n_rows - 1], columns).cells().to_pylist()
    for column, word in zip(columns, last, strict=True):
        if is_number(word):
            cells = grid.column(column)
            numbers, is_other = plain_numbers(cells, spelling)
            if is_other.any():
                numbers, words = numbers.copy(), cells.filter(is_other).to_pylist()
                numbers[is_other] = [parse_number(word, spelling.mark or ".") for word in words]
            yield numbers


def _is_sum(value: float, parts: np.ndarray) -> bool | None:
    """None where a match would show nothing: the sum is near zero, or is one cell again."""
    parts = parts[np.isfinite(parts)]
    total, tolerance = parts.sum(), SUM_TOLERANCE * np.linalg.norm(parts)
    if np.isnan(value) or np.count_nonzero(parts) < 3 or abs(total) <= 10 * tolerance:
        return None
    return bool(abs(value - total) <= tolerance)


def _is_mean(value: float, parts: np.ndarray) -> bool | None:
    """None for a constant column, or one that holds its own mean, as -1, 0 and 1 may."""
    parts = parts[np.isfinite(parts)]
    if np.isnan(value) or len(parts) < 3 or not np.ptp(parts):
        return None
    is_near = abs(value - parts.mean()) <= SUM_TOLERANCE * parts.std()
    return None if is_near and value.is_integer() and value in parts else bool(is_near)
