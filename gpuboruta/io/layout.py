"""Finding the table among a file's records: its header, and the rows that hold data."""

import re
from collections import Counter
from pathlib import Path

from gpuboruta.io.errors import InputError
from gpuboruta.io.names import tidy
from gpuboruta.io.numbers import is_plain_number
from gpuboruta.io.records import COMMENT_MARKS, Records

_TOTALS = "(grand |sub)?totals?|sum|summe|gesamt|mean|average|mittelwert"
_TOTAL, _SUMMARY = (
    re.compile(rf"\s*({words}):?\s*?(\t|$)", re.IGNORECASE)
    for words in (_TOTALS, rf"{_TOTALS}|median|min|max|count|n|sd|sem?|std\.? ?(dev)?")
)
MOST_SUMMARY_ROWS = 8
MOST_TITLE_ROWS = 1000


def split_header(records: Records, path: Path, notes: list[str]) -> tuple[list[str], Records]:
    """The names, with "" where a column has none, and the rows below them, all of that width."""
    rows = [
        (text, line)
        for text, line in zip(records.texts, records.lines, strict=True)
        if text and not text.isspace()
    ]
    if not rows:
        raise InputError(f"{path.name} is empty. Export it again.")
    widths = [text.count("\t") + 1 for text, _ in rows]
    counts = Counter(widths)
    width = max(counts, key=lambda w: (counts[w] * min(w, 2), w))
    start = _header_row(rows, widths, width)
    if start:
        notes.append(f"Skipped {start} title line(s) above the header of {path.name}.")
    header, header_line = rows[start]
    body = [
        (text if n_cells == width else _fit(text, width, f"{path.name}, line {line}"), line)
        for (text, line), n_cells in zip(rows[start + 1 :], widths[start + 1 :], strict=True)
        if text != header and (n_cells == width or not text.startswith(COMMENT_MARKS))
    ]
    if (end := _summary_start(body)) < len(body):
        notes.append(f"Skipped the totals or means from line {body[end][1]} of {path.name}.")
        del body[end:]
    if not body:
        raise InputError(f"{path.name} has a header and no rows of data. Export it again.")
    texts, lines = map(list, zip(*body, strict=True))
    if widths[start] == width - 1:
        # Either each row ends in a separator, or R has left the row names without a heading.
        ends_empty = all(text.rstrip(" ").endswith("\t") for text in texts)
        header = header + "\t" if ends_empty else "\t" + header
    elif widths[start] == width + 1:
        header = header.removeprefix("#\t")  # as numpy.savetxt writes it
    names = _fit(header, width, f"{path.name}, line {header_line}").split("\t")
    return [tidy(name) for name in names], Records(texts, lines, records.separator)


def _summary_start(body: list[tuple[str, int]]) -> int:
    """Where the closing rows of totals and means start. A word that repeats is a label."""
    for start in range(max(len(body) - MOST_SUMMARY_ROWS, 0), len(body)):
        if _TOTAL.match(body[start][0]):
            words = {text.partition("\t")[0] for text, _ in body[start:] if _SUMMARY.match(text)}
            is_closing = len(words) == len(body) - start
            if is_closing and not any(_TOTAL.match(text) for text, _ in body[:start]):
                return start
    return len(body)


def _header_row(rows: list[tuple[str, int]], widths: list[int], width: int) -> int:
    """The first row that is about as full as the table's rows."""
    fullest = max(_n_filled(text) for text, _ in rows[len(rows) // 2 :][:10])
    for k, (text, line) in enumerate(rows[:MOST_TITLE_ROWS]):
        below, next_line = rows[k + 1] if k + 1 < len(rows) else ("", line + 1)
        has_numbers = any(map(is_plain_number, below.split("\t", 50)[:50]))
        names_samples = text.startswith(("#FID", "#IID"))
        is_comment = text.startswith(COMMENT_MARKS) and not names_samples
        if is_comment and (below.startswith(COMMENT_MARKS) or not has_numbers):
            continue
        n_named = _n_filled(text) + text.startswith("\t")
        is_full = widths[k] >= width - 1 and n_named > 0.6 * fullest
        set_apart = next_line > line + 1 and n_named < fullest and not has_numbers
        if is_full and not set_apart:
            return k
    return 0


def _n_filled(text: str) -> int:
    return sum(map(bool, map(str.strip, text.split("\t"))))


def _fit(text: str, width: int, place: str) -> str:
    cells = text.split("\t")
    if len(cells) < width or any(map(str.strip, cells[width:])):
        raise InputError(
            f"{place} has {len(cells):,} cell(s) where most lines have {width:,}: "
            f"{' '.join(cells[:8])[:60]!r}. Delete it if it is not part of the table; else fill "
            "in its missing cells, or quote those that hold the separator."
        )
    return "\t".join(cells[:width])
