"""Messages on stderr, and the ranked table on stdout."""

import re
import sys
from typing import Any

SHOWN_ROWS = 20
LONGEST_NAME = 48
FORMATS = {
    "importance": "{:,.1f}".format,
    "qvalue": "{:.3g}".format,
    "effect": "{:+.3g}".format,
    "stability": "{:.0%}".format,
}


def say(message: str) -> None:
    print(*map(printable, message.split("\n")), sep="\n", file=sys.stderr, flush=True)


def printable(text: str) -> str:
    """Users' text, with nothing left that a terminal would obey."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def in_options(message: str) -> str:
    """The library's remedies, as they are typed here."""
    message = re.sub(r"\b(device|task)='([\w:]+)'", r"--\1 \2", message)
    message = re.sub(r"\bin y(?=[;,.])", "in the target", message)
    return re.sub(r"^y has\b", "The target has", message)


def print_leaders(table: Any, n_with_hits: int) -> None:
    """The best rows of a run's table: those with a hit, or else a few that came closest."""
    wanted = (
        "feature",
        "decision",
        "hits",
        *FORMATS,
        "chromosome",
        "position",
        "selected",
        "marks",
    )
    best = table.head(min(max(n_with_hits, 5), SHOWN_ROWS))
    columns = []
    for number, name in enumerate(name for name in wanted if name in table):
        values, text = zip(best[name], best[name].notna(), strict=True), FORMATS.get(name, str)
        cells = [name, *(_short(text(value)) if is_known else "" for value, is_known in values)]
        align, width = str.ljust if number < 2 else str.rjust, max(map(len, cells))
        columns.append([align(cell, width) for cell in cells])
    for row in zip(*columns, strict=True):
        print("  ".join(row).rstrip())
    if n_with_hits > len(best):
        print(f"... and {n_with_hits - len(best):,} more confirmed or tentative")


def _short(text: str) -> str:
    return printable(text if len(text) <= LONGEST_NAME else text[: LONGEST_NAME - 3] + "...")
