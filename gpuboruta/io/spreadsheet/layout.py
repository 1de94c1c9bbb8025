"""Finding the table in a file's first lines: the separator, and the header."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gpuboruta.data.notes import Notes
from gpuboruta.data.text.dates import looks_like_date
from gpuboruta.data.text.labels import tidy
from gpuboruta.data.text.numbers import BLANK_NUMBERS, is_number
from gpuboruta.errors import InputError, examples
from gpuboruta.io.spreadsheet.grid import Grid
from gpuboruta.io.tables.access import no_rows
from gpuboruta.io.tables.file_table import edge_positions
from gpuboruta.io.tables.names import names_samples
from gpuboruta.io.tables.options import FileOptions

COMMENT_MARKS = ("#", "!", "```")  # of most programs, of GEO, and of Markdown
TYPES_MARK = "#q2:"  # QIIME 2's row of column types, under the header
SEPARATORS = ("\t", ";", ",", "|")
HEAD_LINES = 1000  # More than any title takes, with enough rows below it to show the table.
FULL_SHARE = 0.6  # A title fills less than this much of a row, and a usual header more.
N_TYPICAL_ROWS = 10  # from the middle of the head, which is past any title
N_COMPARED = 50  # rows or cells that tell a header from a row of data


class Record(NamedTuple):
    line: int  # where it starts, counted from 1
    cells: list[str]

    @property
    def n_filled(self) -> int:
        return sum(map(bool, map(str.strip, self.cells)))

    @property
    def extent(self) -> int:
        """The number of cells up to the last that is filled."""
        return next((k for k in range(len(self.cells), 0, -1) if self.cells[k - 1].strip()), 0)

    @property
    def is_comment(self) -> bool:
        """PLINK and QIIME start their headers with a comment's mark: #FID, #SampleID."""
        first = self.cells[0]
        return first.startswith(COMMENT_MARKS) and not (first == "#FID" or names_samples(first))


class Layout(NamedTuple):
    header: Record
    first_line: int  # of the rows
    width: int  # of the rows


class Body(NamedTuple):
    """What a format's reader found below the header."""

    header: Record
    grid: Grid
    lines: np.ndarray  # where each row starts
    separator: str = "\t"
    decimal: str | None = None  # known where we wrote the numbers ourselves
    starts_quoted: bool = False  # as R writes its row names


def find_separator(head: Sequence[str]) -> str:
    """The separator that splits the most lines alike; else spaces."""
    if head and re.match(r"#?FID +IID\s", head[0]):
        return " "
    text = "".join(line for line in head if line.strip() and not line.startswith(COMMENT_MARKS))
    if '"' in text:
        text = re.sub(r'(?<!\w)"[^"]*"', "q", text)
    lines = text.split("\n")[:-1]

    def agreement(separator: str) -> int:
        counts = Counter(line.count(separator) for line in lines if separator in line)
        return max(counts.values(), default=0)

    best = max(SEPARATORS, key=agreement)
    widths = Counter(len(line.split()) for line in lines)
    width, n_alike = max(widths.items(), key=lambda item: item[1], default=(0, 0))
    if 2 * sum(best in line for line in lines) >= len(lines):
        # Decimal commas may stand in every row, but not in the header.
        has_header = any(best not in line and len(line.split()) == width for line in lines)
        return " " if width > 1 and has_header and n_alike > agreement(best) else best
    # One column of text has spaces too, but not as many in each line.
    return " " if 2 * n_alike > len(lines) else best


def find_layout(head: Sequence[Record], path: Path, options: FileOptions, notes: Notes) -> Layout:
    """Where the header and the rows start in a file's first records, and how wide the rows are."""
    records = [record for record in head if record.extent]
    if not records:
        raise InputError(f"{path.name} is empty. Export it again.")
    if options.names:
        first = next(record for record in records if not record.is_comment)
        return Layout(Record(0, list(options.names)), first.line, len(options.names))
    if options.header_line is None:
        start = _header_position(records, path, options)
    elif options.header_line in (lines := [record.line for record in records]):
        start = lines.index(options.header_line)
    else:
        raise InputError(
            f"{path.name} has no header in line {options.header_line}: that line is empty, or too "
            f"far down. Delete what is above the header{options.or_use('header_line', 'another')}"
        )
    if start:
        notes.add(f"Skipped {start} title line(s) above the header of {path.name}.", "skipped")
    header, rows = records[start], records[start + 1 :]
    if not rows and any("\n" in cell for cell in header.cells):
        raise open_quote(path, header.line)
    if not rows:
        raise no_rows(path)
    return Layout(header, rows[0].line, _usual_width(rows, header))


def open_quote(path: Path, line: int) -> InputError:
    return InputError(
        f"{path.name}, line {line}: a quote is opened and not properly closed. Close it or "
        "remove it."
    )


def _usual_width(rows: Sequence[Record], header: Record | None = None) -> int:
    """The commonest number of cells. A tie goes to the header's.

    Lines of one cell count half, as footnotes may outnumber the rows.
    """
    uncommented = [row for row in rows if not row.is_comment] or rows
    counts = Counter(len(row.cells) for row in uncommented)
    named = len(header.cells) if header else 0
    return max(counts, key=lambda width: (counts[width] * min(width, 2), width == named, width))


def _header_position(records: Sequence[Record], path: Path, options: FileOptions) -> int:
    """The first full line, unless the line below it or one above it is more like a header."""
    width = _usual_width(records[len(records) // 2 :])
    full = _first_full(records, width)
    first, below = records[full], records[full + 1 :][:N_COMPARED]
    if below and below[0].cells != first.cells and _is_second_header(first, below):
        if first.n_filled + (not first.cells[0]) < below[0].n_filled:
            return full + 1  # Above it are headings for groups of columns.
        raise _two_headers(first, below[0], path, options)
    n_names, n_alike = _count_names_and_data(first, below)
    if not full or n_names or not n_alike:
        return full
    for k in reversed(range(full)):  # The first full line looks like data.
        record = records[k]
        if not record.is_comment:
            break
        # numpy.savetxt puts its mark in a cell of its own, and R leaves one name out.
        fits = abs(len(record.cells) - width) <= 1 and record.n_filled > FULL_SHARE * width
        if fits and not record.cells[0].startswith(TYPES_MARK):
            return k
    above = records[full - 1]
    is_one_phrase = above.n_filled == 1 and _first_filled(above) <= _first_filled(first)
    if above.is_comment or is_one_phrase or above.line + 1 < first.line:
        return full
    has_gaps = above.n_filled < above.extent - _first_filled(above)
    if has_gaps and _first_filled(above) <= _first_filled(first) + 1:
        return full - 1  # A title's cells stand side by side.
    raise _two_headers(above, first, path, options)


def _is_second_header(first: Record, below: Sequence[Record]) -> bool:
    """Whether the next line has distinct names above numbers. Units and labels would repeat."""
    second, *rows = below
    if second.is_comment or not len(set(second.cells)) == len(second.cells) == len(first.cells):
        return False
    n_names, n_alike = _count_names_and_data(second, rows)
    # One word above numbers is a stray, unless the first line leaves columns unnamed.
    return n_names > max(n_alike, first.n_filled >= second.n_filled)


def _two_headers(one: Record, other: Record, path: Path, options: FileOptions) -> InputError:
    return InputError(
        f"The header of {path.name} may be line {one.line} ({examples(one.cells, 4)}) or line "
        f"{other.line} ({examples(other.cells, 4)}). Keep one line that names every column, with "
        f"no title or units beside it{options.or_use('header_line', 'the right one')}"
    )


def _first_filled(record: Record) -> int:
    return next(k for k, cell in enumerate(record.cells) if cell.strip())


def _first_full(records: Sequence[Record], width: int) -> int:
    """The first line that is no comment, and about as full as the table's rows."""
    rows = [record for record in records if len(record.cells) == width]
    middle = len(rows) // 2
    rows = rows[middle : middle + N_TYPICAL_ROWS]
    fullest = max(row.n_filled for row in rows)
    extent = max(row.extent for row in rows)
    for k, record in enumerate(records):
        n_named = record.n_filled + (not record.cells[0])  # Row names need no name.
        if record.is_comment or len(record.cells) < extent - 1 or n_named <= FULL_SHARE * fullest:
            continue
        below = records[k + 1] if k + 1 < len(records) else record
        is_apart = below.line > record.line + 1 and n_named < fullest
        if not is_apart or any(map(is_number, below.cells[:N_COMPARED])):
            return k
    return 0


def _count_names_and_data(record: Record, below: Sequence[Record]) -> tuple[int, int]:
    """How many cells are words above numbers or dates, as names are, and how many are like data."""
    rows = [row.cells for row in below if len(row.cells) == len(record.cells)]
    n_names = n_alike = 0
    for k in edge_positions(len(record.cells)):
        word = tidy(record.cells[k])
        column = [cell for row in rows if (cell := tidy(row[k])).lower() not in BLANK_NUMBERS]
        if word.lower() in BLANK_NUMBERS or not column:
            continue
        holds_values = 2 * sum(map(_is_value, column)) > len(column)
        if holds_values and not _is_value(word):
            n_names += 1
        elif holds_values or word in column:
            n_alike += 1
    return n_names, n_alike


def _is_value(word: str) -> bool:
    return is_number(word) or looks_like_date(word)
