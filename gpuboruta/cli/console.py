"""Messages on stderr, and the ranked table on stdout."""

import re
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from gpuboruta.errors import printable

if TYPE_CHECKING:  # --help must not wait for pandas.
    import pandas as pd

MIN_ROWS, MAX_ROWS = 5, 20  # The summary and the table then fit on one screen.
LONGEST_NAME = 48  # characters, which leaves half a line for the numbers
FORMATS: dict[str, Callable[[Any], str]] = {
    "importance": lambda value: f"{value:,.1f}" if value >= 1 or not value else f"{value:.3f}",
    "qvalue": "{:.3g}".format,
    "effect": "{:+.3g}".format,
    "stability": "{:.0%}".format,
    "fold_frequency": "{:.0%}".format,
}
WORD_COLUMNS = ("feature", "decision")
SHOWN_COLUMNS = (
    *WORD_COLUMNS,
    "hits",
    *FORMATS,
    "effect_allele",
    "chromosome",
    "position",
    "selected",
    "marks",
    "feature_group",
)


def say(message: str) -> None:
    print(*map(printable, message.split("\n")), sep="\n", file=sys.stderr, flush=True)


def with_command_options(message: str) -> str:
    """The library's remedies, as they are typed here."""
    message = re.sub(r"\b(device|task)='([\w:]+)'", r"--\1 \2", message)
    message = re.sub(r"\bin y(?=[;,.])", "in the target", message)
    return re.sub(r"^y has\b", "The target has", message)


def leading_rows(table: "pd.DataFrame", n_with_hits: int) -> "pd.DataFrame":
    """The best rows of a run's table: those with a hit, or else a few that came closest."""
    return table.head(min(max(n_with_hits, MIN_ROWS), MAX_ROWS))


def print_table(rows: "pd.DataFrame", n_with_hits: int) -> None:
    columns = [_aligned(name, rows[name]) for name in SHOWN_COLUMNS if name in rows]
    for row in zip(*columns, strict=True):
        print("  ".join(row).rstrip())
    if n_with_hits > len(rows):
        print(f"... and {n_with_hits - len(rows):,} more confirmed or tentative")


def _aligned(name: str, values: "pd.Series") -> list[str]:
    """A column's heading and cells, all of one width."""
    formatter = FORMATS.get(name, str)
    cells = [name]
    for value, is_known in zip(values, values.notna(), strict=True):
        cells.append(_short(formatter(value)) if is_known else "")
    align = str.ljust if name in WORD_COLUMNS else str.rjust
    width = max(map(len, cells))
    return [align(cell, width) for cell in cells]


def _short(text: str) -> str:
    return printable(text if len(text) <= LONGEST_NAME else text[: LONGEST_NAME - 3] + "...")
