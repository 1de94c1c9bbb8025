"""Splitting a text file into cells, with Arrow."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from gpuboruta.data.notes import Notes
from gpuboruta.data.text.labels import tidy
from gpuboruta.errors import InputError, examples
from gpuboruta.io.spreadsheet.grid import Grid
from gpuboruta.io.spreadsheet.layout import (
    COMMENT_MARKS,
    HEAD_LINES,
    Body,
    Layout,
    Record,
    find_layout,
    find_separator,
    open_quote,
)
from gpuboruta.io.spreadsheet.unpacking import text_blocks
from gpuboruta.io.tables.access import reading
from gpuboruta.io.tables.options import FileOptions

LONGEST_CELL = 2**30  # characters, near the most that the csv module and Arrow can count
# Arrow's CSV reader pays for each column. At 60,000 it takes several times the time and memory
# of splitting row by row, and near this width the two cost the same.
MAX_READER_COLUMNS = 5000
READER_BLOCK_BYTES = 2**21  # stays in the cache, unless a row needs more
CHUNK_BYTES = 2**12  # of each column in a block, so that a wide table's chunks are not tiny
MIN_HEAD_ROWS = 4  # however long they are: a header, and enough rows to outvote it
_OTHER_FORMATS = {
    "ARFF": (r"(?i)\s*@relation\s", "scipy.io.arff.loadarff"),
    "libsvm": (r"[-+\d.,]+( qid:\d+)?( +\d+:[-+\d.eE]+)+\s*(#|$)", "sklearn's load_svmlight_file"),
}


def read_delimited(path: Path, options: FileOptions, notes: Notes) -> Body:
    with (
        closing(text_blocks(path, options)) as blocks,
        _long_cells(),
        reading(path, "text", pa.ArrowInvalid),
    ):
        start = _first_lines(blocks)
        _refuse_other_formats(path, start[:HEAD_LINES])
        separator = find_separator(start[:HEAD_LINES])
        is_padded = separator == " " or any(f'{separator} "' in s for s in start[:HEAD_LINES])
        splitter = _Splitter(path, separator, is_padded)
        head = splitter.records(map(splitter.unpadded, start))
        layout = find_layout(list(islice(head, HEAD_LINES)), path, options, notes)
        first_rows = "".join(start[layout.first_line - 1 :])
        text = map(splitter.unpadded, chain([first_rows], blocks))
        split = splitter.by_rows if layout.width > MAX_READER_COLUMNS else splitter.by_columns
        grid, lines = split(text, layout)
    return Body(layout.header, grid, lines, separator, starts_quoted=first_rows.startswith('"'))


def _refuse_other_formats(path: Path, head: list[str]) -> None:
    """By the first line that is no comment, as they go by any extension."""
    first = next((line for line in head if line.strip() and line[0] not in "#%"), "")
    for name, (start, loader) in _OTHER_FORMATS.items():
        if re.match(start, first):
            raise InputError(
                f"{path.name} is in the {name} format, which is not read. Load it with {loader}, "
                "and pass it to fit or save it as CSV or Parquet."
            )


@contextmanager
def _long_cells() -> Iterator[None]:
    """The csv module's limit on a cell is one setting for the whole process."""
    before = csv.field_size_limit(LONGEST_CELL)
    try:
        yield
    finally:
        csv.field_size_limit(before)


def _lines(block: str) -> Iterator[str]:
    return (line + "\n" for line in block.split("\n")[:-1])


def _first_lines(blocks: Iterator[str]) -> list[str]:
    """Whole blocks of lines, until there are enough to find the separator and the header."""
    lines: list[str] = []
    for block in blocks:
        lines += _lines(block if lines else block.removeprefix("\ufeff"))
        n_rows = sum(not line.startswith(COMMENT_MARKS) for line in lines[:HEAD_LINES])
        if len(lines) >= HEAD_LINES or n_rows >= MIN_HEAD_ROWS:
            break
    return lines


@dataclass(frozen=True)
class _Splitter:
    path: Path
    separator: str
    is_padded: bool  # with runs of spaces between cells, or spaces before their quotes

    def unpadded(self, block: str) -> str:
        """Arrow takes one character for a separator, and a quote only straight after it."""
        if not self.is_padded:
            return block
        if self.separator == " ":
            return "\n".join(" ".join(line.split()) for line in block.split("\n"))
        return re.sub(rf'(?<={re.escape(self.separator)}) +(?="[^"\n]*[^" ,;]")', "", block)

    def records(
        self, lines: Iterable[str], first: int = 1, *, strict: bool = False
    ) -> Iterator[Record]:
        """By the csv module, which is slower than Arrow but counts lines."""
        reader = csv.reader(lines, delimiter=self.separator, strict=strict)
        line = first
        try:
            for cells in reader:
                yield Record(line, cells or [""])
                line = first + reader.line_num
        except csv.Error:
            raise open_quote(self.path, line) from None

    def by_columns(self, text: Iterator[str], layout: Layout) -> tuple[Grid, np.ndarray]:
        """The cells, and each row's line."""
        data, n_lines, longest = bytearray(), 0, 0
        for block in map(str.encode, text):
            data += block
            n_lines += block.count(b"\n")
            longest = max(longest, len(block))
        try:
            table, uneven = self._read_csv(data, layout, longest)
        except pa.ArrowInvalid:  # A quoted cell of many lines outgrew a block.
            table, uneven = self._read_csv(data, layout, min(len(data), LONGEST_CELL))
        lines = layout.first_line + np.arange(n_lines)
        if table.num_rows + len(uneven) != n_lines:
            lines = self._row_starts(data, layout)
        for row, line in uneven.items():
            self._require_no_data(next(self.records([line], int(lines[row]))), layout)
        grid = Grid.of(table.columns, table.num_rows, by_columns=True)
        return grid, np.delete(lines, list(uneven))

    def _read_csv(
        self, data: bytearray, layout: Layout, longest_row: int
    ) -> tuple[pa.Table, dict[int, str]]:
        """The rows of the table's width, and the text of each other row."""
        uneven: dict[int, str] = {}

        def skip_uneven_row(row: pyarrow.csv.InvalidRow) -> str:
            uneven[row.number - 1] = row.text
            return "skip"

        names = list(map(str, range(layout.width)))
        blocks = pyarrow.csv.ReadOptions(
            use_threads=False,  # With threads, an uneven row has no number.
            block_size=max(READER_BLOCK_BYTES, longest_row, CHUNK_BYTES * layout.width),
            column_names=names,
        )
        parsing = pyarrow.csv.ParseOptions(
            delimiter=self.separator,
            newlines_in_values=b'"' in data,
            ignore_empty_lines=False,
            invalid_row_handler=skip_uneven_row,
        )
        as_text = pyarrow.csv.ConvertOptions(
            check_utf8=False, column_types=dict.fromkeys(names, pa.string())
        )
        return pyarrow.csv.read_csv(pa.py_buffer(data), blocks, parsing, as_text), uneven

    def by_rows(self, text: Iterator[str], layout: Layout) -> tuple[Grid, np.ndarray]:
        """As `by_columns`, for a very wide table."""
        rest = chain.from_iterable(map(_lines, text))
        strips, starts, number = [], [], layout.first_line
        for line in rest:
            start, number = number, number + 1
            if '"' in line:
                record, n_lines = self._quoted_record(line, rest, start, layout)
                cells, number = pa.array(record.cells, pa.string()), start + n_lines
            else:
                cells = pc.split_pattern(line[:-1], self.separator).values
            if len(cells) == layout.width:
                strips.append(pa.chunked_array([pa.concat_arrays([cells])]))  # with no spare room
                starts.append(start)
            else:
                self._require_no_data(Record(start, cells.to_pylist()), layout)
        return Grid.of(strips, layout.width, by_columns=False), np.array(starts)

    def _row_starts(self, data: bytearray, layout: Layout) -> np.ndarray:
        """Each row's first line, where quoted cells hold line breaks."""
        rest = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="\n")
        starts, number = [], layout.first_line
        for line in rest:
            starts.append(number)
            n_lines = 1
            if '"' in line:
                _, n_lines = self._quoted_record(line, rest, number, layout)
            number += n_lines
        return np.array(starts)

    def _quoted_record(
        self, line: str, rest: Iterator[str], start: int, layout: Layout
    ) -> tuple[Record, int]:
        """The record that starts with this line, and how many lines it takes."""
        taken = [line]

        def lines() -> Iterator[str]:
            yield line
            for more in chain(rest, [""]):
                taken.append(more)
                yield more

        record = next(self.records(lines(), start))
        if len(taken) > 1:  # A stray quote would swallow the rows below it.
            next(self.records(taken, start, strict=True))
            # They would be whole rows. In prose, a space follows a comma.
            gaps = {part.count(self.separator) - part.count(f"{self.separator} ") for part in taken}
            if layout.width > 1 and gaps == {layout.width - 1}:
                raise open_quote(self.path, start)
        return record, len(taken)

    def _require_no_data(self, record: Record, layout: Layout) -> None:
        """Of a line that is not as wide as the table."""
        is_header = list(map(tidy, record.cells)) == list(map(tidy, layout.header.cells))
        if record.extent and not record.is_comment and not is_header:
            raise InputError(
                f"{self.path.name}, line {record.line} has {len(record.cells):,} cell(s) where "
                f"most lines have {layout.width:,}: {examples(record.cells)}. Delete it if it is "
                "not part of the table; else fill in its missing cells, or quote those that hold "
                "the separator."
            )
