"""A sheet of an Excel or OpenDocument workbook as text cells, by calamine."""

import datetime
import zipfile
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from gpuboruta.backend import memory
from gpuboruta.data.notes import Notes
from gpuboruta.errors import InputError, examples, option
from gpuboruta.io.spreadsheet.grid import Grid
from gpuboruta.io.spreadsheet.layout import HEAD_LINES, Body, Record, find_layout
from gpuboruta.io.spreadsheet.unpacking import require_room
from gpuboruta.io.tables.access import library, reading
from gpuboruta.io.tables.names import loose
from gpuboruta.io.tables.options import FileOptions

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
CELL_BYTES = 120  # calamine's cell, Python's value, and its text
N_PEEKED_ROWS = 100  # of a sheet, to tell a table from a page of notes


def read_workbook(path: Path, options: FileOptions, notes: Notes) -> Body:
    calamine = library("python_calamine", "python-calamine", "workbooks")
    with reading(path, "a workbook", calamine.CalamineError, zipfile.BadZipFile):
        require_room(path, _unpacked_size(path), memory.free_host_bytes())
        with calamine.CalamineWorkbook.from_path(path) as book:
            page = _choose_sheet(book, calamine, options, path)
            if len(book.sheet_names) > 1:
                notes.add(f"Read the sheet {page.name!r} of {path.name}.")
            memory.require_room(
                page.height * page.width * CELL_BYTES,
                memory.free_host_bytes(),
                f"Reading the {page.height:,} x {page.width:,} cells of {path.name}",
                "Delete any stray cell far from the table, or save it as CSV.",
            )
            values = page.to_python(preserve_errors=True)
    decimal = options.spelling.mark or "."
    has_fractions = any(type(v) is float and not v.is_integer() for row in values for v in row)
    rows = [[_cell_text(value, decimal) for value in row] for row in values]
    top = page.start[0] + 1 if rows and page.start else 1
    head = [Record(top + k, cells) for k, cells in enumerate(rows[:HEAD_LINES])]
    layout = find_layout(head, path, options, notes)
    rows = rows[layout.first_line - top :]
    strips = [pa.chunked_array([column], pa.string()) for column in zip(*rows, strict=True)]
    grid = Grid.of(strips, len(rows), by_columns=True)
    lines = layout.first_line + np.arange(len(rows))
    return Body(layout.header, grid, lines, decimal=decimal if has_fractions else None)


def _unpacked_size(path: Path) -> int:
    if path.suffix.lower() == ".xls":
        return path.stat().st_size
    with zipfile.ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())


def _choose_sheet(
    book: "CalamineWorkbook", calamine: ModuleType, options: FileOptions, path: Path
) -> "CalamineSheet":
    """The named sheet; else the only visible one that holds a table and is not to be skipped."""
    load = partial(book.get_sheet_by_name, load_merged_cells=False)
    sheets = [s for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
    if options.sheet is not None:
        names = [sheet.name for sheet in sheets if loose(sheet.name) == loose(options.sheet)]
        pages = list(map(load, names))
    else:
        names = [s.name for s in sheets if s.visible == calamine.SheetVisibleEnum.Visible]
        others = [name for name in names if loose(name) != loose(options.skipped_sheet)]
        pages = list(filter(_holds_table, map(load, others)))
        pages = pages or list(map(load, names[:1]))
    if len(pages) != 1:
        raise InputError(
            f"{path.name} has the sheets {examples(book.sheet_names, 15)}. "
            f"Name one with {option('sheet')}, or save it as a file of its own."
        )
    return pages[0]


def _holds_table(page: "CalamineSheet") -> bool:
    """Whether at least two rows have at least two cells each."""
    rows = page.to_python(nrows=N_PEEKED_ROWS)
    n_filled = [len(row) - row.count("") for row in rows]
    return sum(count > 1 for count in n_filled) > 1


def _cell_text(value: object, decimal: str) -> str:
    if isinstance(value, datetime.timedelta):
        value = value.total_seconds()
    if isinstance(value, float):
        return repr(value).removesuffix(".0").replace(".", decimal)
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return str(getattr(value, "value", value))  # An error, such as #REF!, has its text there.
