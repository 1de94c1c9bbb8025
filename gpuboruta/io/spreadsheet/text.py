"""Tables of text. Plain numbers are parsed in bulk, and only the other columns word by word."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from gpuboruta.data.notes import Notes
from gpuboruta.data.text.categories import as_pandas
from gpuboruta.data.text.cells import TextColumn
from gpuboruta.data.text.labels import tidy_all
from gpuboruta.data.text.numbers import (
    PADDED,
    THOUSANDS,
    WHOLE,
    Spelling,
    is_exact_integer,
    plain_numbers,
)
from gpuboruta.data.text.origin import Origin
from gpuboruta.errors import InputError, examples, option
from gpuboruta.io.spreadsheet.grid import Grid
from gpuboruta.io.spreadsheet.header import column_names, filled_rows, is_empty
from gpuboruta.io.spreadsheet.layout import Body
from gpuboruta.io.spreadsheet.totals import sample_rows
from gpuboruta.io.tables.access import no_rows
from gpuboruta.io.tables.file_table import FileTable, add_notes
from gpuboruta.io.tables.names import unique_names
from gpuboruta.io.tables.options import FileOptions

Values: TypeAlias = np.ndarray | pd.Categorical  # of one column
PROBED_CELLS = 2**16  # enough to show most columns' kinds, in milliseconds
MAX_SEPARATE_COLUMNS = 100  # Gathering them into blocks costs a copy; pandas wants it past this.


def text_table(body: Body, path: Path, options: FileOptions, notes: Notes) -> "TextTable":
    """The table in a text file or a sheet, without the rows and columns that hold no data."""
    rows = filled_rows(body.grid, body.header.cells)
    grid, lines = body.grid.select(rows), body.lines[rows]
    names = column_names(body._replace(grid=grid), path, options)
    columns = [k for k, name in enumerate(names) if name or not is_empty(grid, k)]
    grid = grid.select(columns=columns)
    spelling = _learn_spelling(_probe(grid), body, options.spelling)
    rows = sample_rows(grid, lines, spelling, path, notes)
    if not len(rows):
        raise no_rows(path)
    header = [names[k] for k in columns]
    return TextTable(path, header, grid.select(rows), lines[rows], spelling, notes)


def _learn_spelling(probe: Grid, body: Body, given: Spelling) -> Spelling:
    cells = probe.cells()
    marked = pc.unique(cells.filter(pc.match_substring_regex(cells, "[.,]"))).to_pylist()
    has_whole, has_thousands = (
        probe.to_matrix(pc.match_substring_regex(cells, form)).any(axis=0)
        for form in (WHOLE, THOUSANDS)
    )
    has_mixed = bool((has_whole & has_thousands).any())
    spelling = replace(given, usual_decimal=body.decimal)
    return spelling.learn(marked, body.separator, has_mixed=has_mixed)


def _probe(grid: Grid) -> Grid:
    """Rows spread over the table: all of a small one."""
    n_rows, width = grid.shape
    n_probed = min(n_rows, max(2, PROBED_CELLS // max(width, 1)))
    return grid.select(np.linspace(0, n_rows - 1, n_probed).round().astype(int))


class TextTable(FileTable):
    """Holds the cells, and parses only the columns that are asked for."""

    def __init__(
        self,
        path: Path,
        header: list[str],
        grid: Grid,
        lines: np.ndarray,
        spelling: Spelling,
        notes: Notes,
        *,
        is_transposed: bool = False,
    ) -> None:
        """`lines` has the file's line for each row, or for each column of a transposed table."""
        self.path, self.notes, self.n_rows = path, notes, grid.shape[0]
        self.names = [name or f"column_{k + 1}" for k, name in enumerate(header)]
        self._grid, self._lines, self._spelling = grid, lines, spelling
        self._is_transposed = is_transposed
        self._texts: dict[int, np.ndarray] = {}  # The search for IDs comes back to its columns.
        # A file that was read and written again has row names twice, or three times.
        first = [] if is_transposed else header[:3]
        self.unnamed = [k for k, name in enumerate(first) if self._is_row_names(k, name)]

    def _is_row_names(self, column: int, heading: str) -> bool:
        """pandas, readr and R give row names a heading when they read and write them again."""
        if heading in ("X", "X.1"):
            return self.text(column).tolist() == [str(k + 1) for k in range(self.n_rows)]
        is_nameless = heading.startswith("Unnamed: 0") or (column == 0 and heading in ("", "...1"))
        return is_nameless and 3 * len(set(self.text(column))) > self.n_rows

    def transposed(self, names: np.ndarray, sample_columns: np.ndarray) -> "TextTable":
        grid = self._grid.select(columns=sample_columns).transposed()
        parts = grid, self._lines, self._spelling, self.notes
        return TextTable(self.path, list(names), *parts, is_transposed=True)

    def place(self, row: int, column: int) -> str:
        return f"{self.path.name}, line {self._lines[column if self._is_transposed else row]}"

    def text(self, column: int) -> np.ndarray:
        if column not in self._texts:
            self._texts[column] = tidy_all(self._grid.column(column).to_numpy())
        return self._texts[column]

    def values(self, column: int, *, categorical: bool = False) -> pd.Series:
        labelled = [column] if categorical else []
        _, values = next(self._typed(np.array([column]), labelled, self.notes))
        return pd.Series(values)

    def features(
        self, rows: np.ndarray, columns: np.ndarray, categorical: Collection[int]
    ) -> pd.DataFrame:
        """Numbers are int8 or float32 where that keeps each column's values apart."""
        kept = rows if len(rows) < self.n_rows else slice(None)
        matrix = np.empty((len(columns), len(rows)), np.float32)  # Unused rows take no memory.
        in_matrix: list[int] = []
        others: dict[int, Values] = {}
        for plain, numbers in self._plain_blocks(columns, categorical):
            numbers = np.ascontiguousarray(numbers[kept].T)
            fits = _fit_float32(numbers)
            start = len(in_matrix)
            matrix[start : start + fits.sum()] = numbers if fits.all() else numbers[fits]
            in_matrix += plain[fits].tolist()
            others.update(zip(plain[~fits].tolist(), numbers[~fits], strict=True))
        typed = self._other_columns(columns, [*in_matrix, *others], categorical)
        others.update({k: values[kept] for k, values in typed.items()})
        numbers = _as_int8_if_exact(matrix[: len(in_matrix)])
        if len(columns) <= MAX_SEPARATE_COLUMNS:
            return self._frame([], others | dict(zip(in_matrix, numbers, strict=True)))
        return self._frame([pd.DataFrame(numbers.T, columns=in_matrix, copy=False)], others)

    def frame(self, categorical: Collection[int]) -> pd.DataFrame:
        """The whole table, with numbers at full precision."""
        columns, parts = np.arange(len(self.names)), []
        for plain, numbers in self._plain_blocks(columns, categorical):
            whole = is_exact_integer(numbers).all(axis=0)
            parts.append(pd.DataFrame(numbers[:, whole].astype(np.int64), columns=plain[whole]))
            parts.append(pd.DataFrame(numbers[:, ~whole], columns=plain[~whole]))
        parsed = [k for part in parts for k in part.columns]
        return self._frame(parts, self._other_columns(columns, parsed, categorical))

    def _frame(self, parts: list[pd.DataFrame], others: dict[int, Values]) -> pd.DataFrame:
        """From columns that are labelled by their positions."""
        separate = pd.DataFrame(dict(sorted(others.items())), copy=False)
        parts = [part for part in (*parts, separate) if part.shape[1]]
        frame = parts[0] if len(parts) == 1 else pd.concat(parts, axis=1)
        if not frame.columns.is_monotonic_increasing:
            frame = frame.sort_index(axis=1)
        frame.columns = unique_names([self.names[k] for k in frame.columns], self.notes)
        return frame

    def _plain_blocks(
        self, columns: np.ndarray, categorical: Collection[int]
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The columns of only plain numbers and blanks, a few at a time, and their floats."""
        probe = _probe(self._grid)
        cells = probe.cells()
        numbers, is_other = plain_numbers(cells, self._spelling)
        is_other |= np.asarray(pc.match_substring_regex(cells, PADDED))
        may_be_plain = probe.to_matrix(is_other).sum(axis=0) == 0
        has_blanks = probe.to_matrix(np.isnan(numbers)).sum(axis=0) > 0
        may_be_plain[list(categorical)] = False
        may_be_plain &= ~_spells_a_number_twice(probe, numbers)
        empty: list[int] = []
        for part, block in self._grid.blocks(columns[may_be_plain[columns]]):
            found = plain_numbers(
                block.cells(), self._spelling, expect_blanks=has_blanks[part].any()
            )
            numbers, is_other = map(block.to_matrix, found)
            if is_other.any():
                is_plain = ~is_other.any(axis=0)
                part, numbers = part[is_plain], numbers[:, is_plain]
            maybe_empty = np.isnan(numbers[0])
            is_all_blank = np.isnan(numbers[:, maybe_empty]).all(axis=0)
            empty += part[maybe_empty][is_all_blank].tolist()
            yield part, numbers
        if empty:
            self.notes.add(
                f"{len(empty):,} column(s) hold no values: "
                f"{examples(self.names[k] for k in empty)}. If they are formulas, save the file "
                "from a spreadsheet program first."
            )

    def _other_columns(
        self, columns: np.ndarray, parsed: list[int], categorical: Collection[int]
    ) -> dict[int, Values]:
        notes = Notes()
        typed = dict(self._typed(np.setdiff1d(columns, parsed), categorical, notes))
        add_notes(self.notes, notes)
        words = [
            k for k, v in typed.items() if isinstance(v, pd.Categorical) and k not in categorical
        ]
        if self._is_transposed and 0 < 2 * len(words) < len(columns):
            names, cells = (self.names[k] for k in words), dict.fromkeys(self.text(words[0]))
            raise InputError(
                f"{self.place(0, words[0])}: the row {examples(names)} holds words "
                f"({examples(cells, 3)}) in a matrix of numbers. If it gives units or describes "
                f"the samples, name it in {option('ignore')}; if it is a feature, in "
                f"{option('categorical')}."
            )
        return typed

    def _typed(
        self, columns: np.ndarray, categorical: Collection[int], notes: Notes
    ) -> Iterator[tuple[int, Values]]:
        origin = Origin(self._spelling)
        for part, block in self._grid.blocks(columns):
            codes, words = block.words()
            for k, in_block in zip(part.tolist(), codes.T, strict=True):
                own, used = pd.factorize(in_block)
                place = partial(self.place, column=k)
                column = TextColumn(own, words[used], self.names[k], origin, place)
                yield k, as_pandas(column.labels() if k in categorical else column.typed(notes))


def _spells_a_number_twice(probe: Grid, numbers: np.ndarray) -> np.ndarray:
    """For each column, whether it has such a pair as 3.1 and 3.10, which may be two labels."""
    lengths = probe.to_matrix(pc.binary_length(probe.cells()))
    values = probe.to_matrix(numbers)
    order = values.argsort(axis=0)
    values, lengths = (np.take_along_axis(matrix, order, axis=0) for matrix in (values, lengths))
    is_twin = (values[1:] == values[:-1]) & (lengths[1:] != lengths[:-1])
    return (is_twin & (values > np.floor(values))[1:]).any(axis=0)


def _fit_float32(columns: np.ndarray) -> np.ndarray:
    """For each of columns x rows, in float64, whether float32 keeps its distinct values apart."""
    with np.errstate(over="ignore"):
        is_exact = np.array_equal(columns[:, :8].astype(np.float32), columns[:, :8])
        if is_exact and np.array_equal(columns.astype(np.float32), columns):  # Counts need no sort.
            return np.ones(len(columns), bool)
        ordered = np.sort(columns, axis=1)
        rounded = ordered.astype(np.float32)
    is_merged = (rounded[:, 1:] == rounded[:, :-1]) & (ordered[:, 1:] != ordered[:, :-1])
    return ~is_merged.any(axis=1)


def _as_int8_if_exact(numbers: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        is_likely = np.array_equal(numbers[:, :1].astype(np.int8), numbers[:, :1])
        if is_likely and np.array_equal(small := numbers.astype(np.int8), numbers):
            return small
    return numbers
