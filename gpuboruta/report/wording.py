"""Phrases that the report's texts share: counts, lists of names, and the outcome's name."""

from collections.abc import Collection
from itertools import islice

from gpuboruta.report.run import Run

LISTED_NAMES = 10  # fit in a line or two
LONGEST_NAME = 300  # characters; a heading may hold a whole question


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def clipped(name: object) -> str:
    text = str(name)
    return text if len(text) <= LONGEST_NAME else text[:LONGEST_NAME] + "…"


def listed(names: Collection[object], most: int = LISTED_NAMES) -> str:
    """All of the names, or the first `most` and a count of the others, which is never 1."""
    n_shown = most if len(names) > most + 1 else len(names)
    shown = [clipped(name) for name in islice(names, n_shown)]
    if n_shown < len(names):
        shown.append(f"{len(names) - n_shown:,} more")
    return joined(shown)


def joined(items: list[str]) -> str:
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)


def outcome_name(run: Run) -> str:
    target = run.dataset.target
    return f"survival ({target})" if run.selector.task_ == "survival" else target
