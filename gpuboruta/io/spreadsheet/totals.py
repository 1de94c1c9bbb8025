"""The rows of a table that sum up others. A label only says where to look: the numbers decide."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from gpuboruta.data.notes import Notes
from gpuboruta.data.text.labels import tidy
from gpuboruta.data.text.numbers import ArrowCells, Spelling, is_number, parse_number, plain_numbers
from gpuboruta.errors import examples
from gpuboruta.io.spreadsheet.grid import Grid
from gpuboruta.io.tables.file_table import edge_positions

_MEANS = "mean|average|mittelwert"
_TOTALS = f"(grand |sub[- ]?)?totals?|(zwischen)?summe|sum|gesamt|{_MEANS}"
is_total = re.compile(rf"({_TOTALS}):?", re.IGNORECASE).fullmatch
_is_summary = re.compile(
    rf"({_TOTALS}|median|min|max|count|n|sd|sem?|std\.? ?(dev)?):?", re.IGNORECASE
).fullmatch
_MENTIONS_TOTAL = (
    "(?i)total|summe|^sum:?$|gesamt|average|mittelwert"  # as Excel's "North Total" does
)
MAX_SUMMARY_ROWS = 8  # one for each statistic above
N_LABEL_COLUMNS = 3  # A subtotal's label stands in the column that the rows are grouped by.
N_CLOSING_ROWS = 3  # The last subtotal, or the grand total, shows a label column further right.
N_SUMMED_COLUMNS = 4  # from each end; by chance, a row holds a sum once in a hundred columns
N_TESTED_SUBTOTALS = 20  # They show what the others are.
# Of a column's length as a vector. A sum of rounded cells is about this near the rounded sum.
SUM_TOLERANCE = 0.005


def sample_rows(
    grid: Grid, lines: np.ndarray, spelling: Spelling, path: Path, notes: Notes
) -> np.ndarray:
    """The rows that do not sum up others."""
    n_rows = grid.shape[0]
    is_summary = np.arange(n_rows) >= _closing_start(grid, spelling)
    is_summary[_subtotals(grid, spelling)] = True
    rows = np.flatnonzero(~is_summary)
    if len(rows) and _last_row_adds_up(grid.select(rows), spelling):
        is_summary[rows[-1]] = True
    if is_summary.any():
        found = examples(lines[is_summary]).replace("'", "")
        notes.add(f"Skipped the totals or means in line(s) {found} of {path.name}.", "skipped")
    return np.flatnonzero(~is_summary)


def _closing_start(grid: Grid, spelling: Spelling) -> int:
    """Where the closing statistics start: with sums or means, which vouch for an SD below them."""
    first, n_rows = grid.column(0), grid.shape[0]
    for start in range(max(n_rows - MAX_SUMMARY_ROWS, 0), n_rows):
        words = list(map(tidy, first[start:].to_pylist()))
        if not (is_total(words[0]) and all(map(_is_summary, words))):
            continue
        is_rating = pc.index(first, first[start]).as_py() < start
        statistic = np.nanmean if re.match(_MEANS, words[0], re.IGNORECASE) else np.nansum
        matches = [
            _rounds_to(statistic(column[:start]), column[start])
            for column in _number_columns(grid, spelling, start)
            if np.isfinite(column[:start]).any()
        ]
        if not is_rating and any(matches) and np.mean(matches) >= 0.5:
            return start
    return n_rows


def _rounds_to(exact: float, shown: float) -> bool:
    n_decimals = len(np.format_float_positional(shown).partition(".")[2])
    return bool(abs(exact - shown) <= max(0.5 / 10**n_decimals, SUM_TOLERANCE * abs(exact)))


def _subtotals(grid: Grid, spelling: Spelling) -> list[int]:
    """Rows that say "total" and show it. A resection may be total or subtotal too."""
    found: list[int] = []
    for column in _label_columns(grid):
        cells = grid.column(column)
        distinct = pc.unique(cells)
        labels = distinct.filter(pc.match_substring_regex(distinct, _MENTIONS_TOTAL))
        if not len(labels):
            continue
        rows = np.flatnonzero(pc.is_in(cells, labels))
        found += _adding_up(rows, _number_columns(grid, spelling, rows[0]))
    return found


def _label_columns(grid: Grid) -> list[int]:
    """The columns in which the label of a subtotal may stand."""
    edges = edge_positions(grid.shape[1])
    closing = grid.select(np.arange(grid.shape[0])[-N_CLOSING_ROWS:], edges)
    mentions = closing.to_matrix(pc.match_substring_regex(closing.cells(), _MENTIONS_TOTAL))
    return sorted({*edges[:N_LABEL_COLUMNS], *(edges[k] for k in mentions.nonzero()[1])})


def _adding_up(rows: np.ndarray, columns: list[np.ndarray]) -> list[int]:
    """Those of these rows that sum up the rows since the one before, or all the other rows."""
    others = [np.delete(column, rows) for column in columns]
    tested = rows[:N_TESTED_SUBTOTALS].tolist()
    is_series = len(rows) > 2  # Then each needs less proof, as most of them must pass.
    passed = []
    for previous, row in zip([-1, *tested], tested, strict=False):
        since = [(column[row], column[previous + 1 : row]) for column in columns]
        overall = [(column[row], rest) for column, rest in zip(columns, others, strict=True)]
        if any(_sums_up(parts, fewest=1 if is_series else 2) for parts in (since, overall)):
            passed.append(row)
    if not is_series:
        return passed
    # Among many, a few may be too short to show their sums, or may pass by chance.
    return rows.tolist() if 2 * len(passed) > len(tested) else []


def _last_row_adds_up(grid: Grid, spelling: Spelling) -> bool:
    """Whether the last row holds the sums or the means of the rows above it."""
    last = grid.shape[0] - 1
    columns = [(column[-1], column[:-1]) for column in _number_columns(grid, spelling, last)]
    # A real row may hold the means that filled its blanks, but it has its labels too.
    cells = grid.select([last], edge_positions(grid.shape[1])).row(0)
    has_labels = not all(is_number(word) or spelling.is_blank(tidy(word)) for word in cells)
    return _sums_up(columns, may_be_means=not has_labels)


def _sums_up(
    columns: list[tuple[float, np.ndarray]], *, fewest: int = 2, may_be_means: bool = True
) -> bool:
    """Whether a row's values are sums or means, given each with the numbers it would stand for.

    At least the `fewest` columns must match, each on more cells than that.
    """
    matches = [(_is_sum(*column, fewest + 1), _is_mean(*column)) for column in columns]
    n_sums = sum(is_sum is True for is_sum, _ in matches)
    means = [is_mean for _, is_mean in matches if is_mean is not None]
    n_neither = sum(is_sum is False and not is_mean for is_sum, is_mean in matches)
    are_sums = n_sums >= max(fewest, 3 * n_neither)  # Three outweigh an ID or a share.
    return are_sums or (may_be_means and len(means) >= fewest and all(means))


def _number_columns(grid: Grid, spelling: Spelling, row: int) -> list[np.ndarray]:
    """A few columns from each end, as floats, of those in which this row has a number."""
    edges = edge_positions(grid.shape[1])
    words = grid.select([row], edges).row(0)
    found = [column for column, word in zip(edges, words, strict=True) if is_number(word)]
    picked = {*found[:N_SUMMED_COLUMNS], *found[-N_SUMMED_COLUMNS:]}
    return [_as_numbers(grid.column(column), spelling) for column in picked]


def _as_numbers(cells: ArrowCells, spelling: Spelling) -> np.ndarray:
    numbers, is_other = plain_numbers(cells, spelling)
    if is_other.any():
        codes, words = pd.factorize(pc.filter(cells, is_other).to_numpy())
        parsed = [parse_number(word, spelling.mark or ".") for word in words]
        numbers[is_other] = np.array(parsed)[codes]
    return numbers


def _is_sum(value: float, parts: np.ndarray, min_parts: int) -> bool | None:
    """None where a match would show nothing: the sum is near zero, or of too few cells."""
    parts = parts[np.isfinite(parts)]
    total, tolerance = parts.sum(), SUM_TOLERANCE * np.linalg.norm(parts)
    if np.isnan(value) or np.count_nonzero(parts) < min_parts or abs(total) <= 10 * tolerance:
        return None
    return bool(abs(value - total) <= tolerance)


def _is_mean(value: float, parts: np.ndarray) -> bool | None:
    """None for a constant column, or one that holds its own mean, as -1, 0 and 1 may."""
    parts = parts[np.isfinite(parts)]
    if np.isnan(value) or len(parts) < 3 or not np.ptp(parts):
        return None
    is_near = abs(value - parts.mean()) <= SUM_TOLERANCE * parts.std()
    return None if is_near and value.is_integer() and value in parts else bool(is_near)
