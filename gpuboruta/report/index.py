"""Several targets' results: a folder for each, and one page that lists them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, count
from pathlib import Path

from gpuboruta.report import wording
from gpuboruta.report.folder import INDEX, write_folder
from gpuboruta.report.page import render
from gpuboruta.report.run import Run

LONGEST_FOLDER_NAME = 60
N_LEADERS = 3
_DEVICE_NAME = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)  # no folder, on Windows


@dataclass(frozen=True)
class Entry:
    """What the index says of one target."""

    target: str
    folder: str | None = None  # None where it has no result
    counts: dict[str, int] = field(default_factory=dict)
    n_loci: int | None = None
    leaders: Sequence[str] = ()
    remarks: Sequence[str] = ()  # its warnings, or why it has no result

    @classmethod
    def of(cls, run: Run, folder: str) -> "Entry":
        n_loci, leaders = None, run.selected
        if run.loci is not None:
            n_loci, leaders = len(run.loci), run.loci["lead"].tolist()
        target, remarks = run.dataset.target, wording.cautions(run)
        return cls(target, folder, run.counts, n_loci, leaders[:N_LEADERS], remarks)


def folder_name(target: str, entries: Sequence[Entry]) -> str:
    """One that any file system takes, and that differs from the others in more than letter case."""
    taken = {entry.folder.casefold() for entry in entries if entry.folder}
    stem = re.sub(r"[^\w+-]+", "_", target).strip("_-")[:LONGEST_FOLDER_NAME] or "target"
    stem += "_" * bool(_DEVICE_NAME.fullmatch(stem))
    numbered = (f"{stem}_{number}" for number in count(2))
    return next(name for name in chain([stem], numbered) if name.casefold() not in taken)


def write_entries(entries: Sequence[Entry], out: Path, overwrite: bool) -> None:
    has_loci = any(entry.n_loci is not None for entry in entries)
    write_folder(out, {INDEX: render(INDEX, entries=entries, has_loci=has_loci)}, overwrite)
