"""Text files and Excel sheets as records: one string a row, with tabs between unquoted cells."""

import bz2
import csv
import datetime
import gzip
import io
import lzma
import re
import warnings
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, NamedTuple

from gpuboruta.io.errors import InputError, examples, library, option, reading
from gpuboruta.io.names import loose

COMMENT_MARKS = ("#", "!", "```")
SEPARATORS = ("\t", ";", ",", "|")
_BREAKS = re.compile(r"[\t\r\n\0]")


class Records(NamedTuple):
    texts: list[str]
    lines: list[int]  # where each starts in the file
    separator: str
    decimal: str | None = None  # known where we wrote the numbers ourselves


def _open_zip(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        members = [n for n in archive.namelist() if not re.search(r"^__MACOSX/|/$", n)]
        if len(members) != 1:
            raise InputError(f"{path.name} holds {examples(members)}. Unpack it and name one file.")
        return archive.open(members[0])


DECOMPRESSORS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bgz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_zip,
}


def text_records(path: Path, encoding: str | None) -> Records:
    opener = DECOMPRESSORS.get(path.suffix.lower(), lambda file: file.open("rb"))
    with reading(path, "text", EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile):
        try:
            with opener(path) as raw, io.TextIOWrapper(raw, encoding or "utf-8-sig") as stream:
                return _split(stream, path)
        except UnicodeError:
            raise _not_text(path, encoding) from None
        except LookupError:
            raise InputError(
                f"{option('encoding')} {encoding!r} is unknown. Try utf-8, utf-16 or cp1252."
            ) from None


def _not_text(path: Path, encoding: str | None) -> InputError:
    if encoding is not None:
        return InputError(
            f"{path.name} is not {encoding} text. The {option('encoding')} applies to the data and "
            "the sample sheet alike: name another, or save both as UTF-8 and leave it out."
        )
    return InputError(
        f"{path.name} is not UTF-8 text. Save it as UTF-8, or name its "
        f'{option("encoding")}: utf-16 for the UTF-16 of Excel\'s "Unicode Text" and of '
        "PowerShell, cp1252 for other Western Windows files."
    )


def _split(stream: Iterator[str], path: Path) -> Records:
    head = list(islice(stream, 200))
    if head and "\0" in head[0]:
        raise _not_text(path, None)
    head[:1] = [line.removeprefix("\ufeff") for line in head[:1]]
    separator = _find_separator(head)
    lines = chain(head, stream)
    records = Records([], [], separator)
    number = 1
    for line in lines:
        n_lines = 1
        if '"' in line:
            try:
                text, n_lines = _unquote(line, lines, separator)
            except csv.Error as error:
                raise InputError(
                    f"{path.name}, line {number}: a quote is opened and not properly closed "
                    f"({error}). Close it or remove it."
                ) from None
        elif separator == " ":
            text = "\t".join(line.split())
        elif separator == "\t":
            text = line.rstrip("\n")
        else:
            text = line.rstrip("\n").replace("\t", " ").replace(separator, "\t")
        records.texts.append(text.replace("\0", ""))
        records.lines.append(number)
        number += n_lines
    return records


def _unquote(line: str, rest: Iterator[str], separator: str) -> tuple[str, int]:
    """The record that starts on this line, and how many lines it takes."""
    used = [line.strip().replace("\t", " ") if separator == " " else line]

    def continued() -> Iterator[str]:
        yield used[0]
        for more in chain(rest, [""]):
            used.append(more)
            yield more

    cells = next(csv.reader(continued(), delimiter=separator, skipinitialspace=True))
    if len(used) > 1:  # A stray quote would otherwise swallow the rows below it.
        next(csv.reader(used, delimiter=separator, skipinitialspace=True, strict=True))
    return _join(cells), len(used)


def _join(cells: list[str]) -> str:
    text = "\t".join(cells)
    if text.count("\t") >= len(cells) or "\n" in text or "\r" in text:
        return "\t".join(_BREAKS.sub(" ", cell) for cell in cells)
    return text


def _find_separator(head: list[str]) -> str:
    """The separator that splits the most lines alike; else spaces."""
    if head and re.match(r"#?FID +IID\s", head[0]):
        return " "
    lines = [line for line in head if line.strip() and not line.startswith(COMMENT_MARKS)]
    n_kept = max(5, 2**20 // max(map(len, lines), default=1))
    lines = re.sub(r'(?<!\w)"[^"]*"', "q", "".join(lines[:n_kept])).splitlines()

    def agreement(separator: str) -> int:
        counts = Counter(line.count(separator) for line in lines if separator in line)
        return max(counts.values(), default=0)

    best = max(SEPARATORS, key=agreement)
    if 2 * sum(best in line for line in lines) >= len(lines):
        return best
    # One column of text has spaces too, but not as many in each line.
    widths = Counter(len(line.split()) for line in lines)
    return " " if 2 * max(widths.values()) > len(lines) else best


def excel_records(
    path: Path, sheet: str | None, skipped: str, decimal: str, notes: list[str]
) -> Records:
    """The named sheet; else the only one, besides `skipped`, that holds a table."""
    openpyxl = library("openpyxl", "openpyxl", "Excel files")
    faults = (zipfile.BadZipFile, KeyError, ValueError, SyntaxError)
    with reading(path, "an Excel workbook", *faults), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles that it cannot keep
        book = openpyxl.load_workbook(path, read_only=True, data_only=True)
        try:
            page = _choose_sheet(book, sheet, skipped, path)
            if len(book.worksheets) > 1:
                notes.append(f"Read the sheet {page.title!r} of {path.name}.")
            rows, has_fractions = [], False
            for row in page.iter_rows():
                rows.append([_cell_text(cell, decimal) for cell in row])
                has_fractions = has_fractions or any(type(cell.value) is float for cell in row)
        finally:
            book.close()
    width = max(map(len, rows), default=0)
    texts = [_join(row + [""] * (width - len(row))) for row in rows]
    return Records(texts, list(range(1, len(texts) + 1)), "\t", decimal if has_fractions else None)


def _choose_sheet(book: Any, sheet: str | None, skipped: str, path: Path) -> Any:
    for page in book.worksheets:
        page.reset_dimensions()  # Many programs record them wrongly.
    if sheet is not None:
        pages = [page for page in book.worksheets if loose(page.title) == loose(sheet)]
    else:
        visible = [page for page in book.worksheets if page.sheet_state == "visible"]
        others = [page for page in visible if loose(page.title) != loose(skipped)]
        pages = [page for page in others if _holds_table(page)] or visible[:1]
    if len(pages) != 1:
        raise InputError(
            f"{path.name} has the sheets {examples(book.sheetnames, 15)}. "
            f"Name one with {option('sheet')}, or save it as a file of its own."
        )
    return pages[0]


def _holds_table(page: Any) -> bool:
    rows = islice(page.iter_rows(values_only=True), 100)
    return sum(len(row) - row.count(None) > 1 for row in rows) > 1


def _cell_text(cell: Any, decimal: str) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, datetime.timedelta):
        value = value.total_seconds()
    if isinstance(value, float):
        return str(value).replace(".", decimal)
    if type(value) is int and not cell.number_format.strip("0"):
        return str(value).zfill(len(cell.number_format))  # The format 0000 shows 12 as 0012.
    return str(value)
