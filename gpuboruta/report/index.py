"""Several targets' results: a folder for each, and one page that lists them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, count
from pathlib import Path

import pandas as pd

from gpuboruta.data.genome import short_chromosome
from gpuboruta.plotting import inflation_factor
from gpuboruta.report import summary, wording
from gpuboruta.report.cautions import cautions
from gpuboruta.report.folder import INDEX, write_folder
from gpuboruta.report.run import Run
from gpuboruta.report.templates import render

LONGEST_FOLDER_NAME = 60  # Windows limits a whole path to 260 characters.
N_LEADERS = 3  # fit on a line
_DEVICE_NAME = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)  # no folder, on Windows


@dataclass(frozen=True)
class Entry:
    """What the index says of one target."""

    target: str
    folder: str | None = None  # None where it has no result
    figures: dict[str, str] = field(default_factory=dict)  # under their headings
    leaders: str = ""
    adjustment: str = ""
    remarks: Sequence[str] = ()  # its warnings, or why it has no result

    @classmethod
    def of(cls, run: Run, folder: str) -> "Entry":
        leaders = wording.listed(_leaders(run), N_LEADERS)
        adjustment, remarks = summary.adjustment(run), cautions(run)
        return cls(run.dataset.target, folder, _figures(run), leaders, adjustment, remarks)


def _figures(run: Run) -> dict[str, str]:
    counts = {name.capitalize(): run.counts[name] for name in ("samples", "confirmed", "tentative")}
    if "selected" in run.table:
        counts["Kept"] = run.counts["selected"]
    if run.loci is not None:
        counts["Loci"] = len(run.loci)
    figures = {heading: f"{count:,}" for heading, count in counts.items()}
    if "chromosome" in run.table:  # as its report then has a QQ plot
        figures["Inflation"] = f"{inflation_factor(run.selector):.2f}"
    return figures


def _leaders(run: Run) -> list[str]:
    if run.loci is None:
        return run.table["feature"].head(run.counts["confirmed"]).tolist()
    leaders = []
    for locus in run.loci.itertuples():
        if pd.isna(locus.start):
            leaders.append(locus.lead)
        else:
            leaders.append(f"{locus.lead} (chr {short_chromosome(locus.chromosome)})")
    return leaders


def folder_name(target: str, entries: Sequence[Entry]) -> str:
    """One that any file system takes, and that differs from the others in more than letter case."""
    taken = {entry.folder.casefold() for entry in entries if entry.folder}
    stem = re.sub(r"[^\w+-]+", "_", target).strip("_-")[:LONGEST_FOLDER_NAME] or "target"
    if _DEVICE_NAME.fullmatch(stem):
        stem += "_"
    numbered = (f"{stem}_{number}" for number in count(2))
    return next(name for name in chain([stem], numbered) if name.casefold() not in taken)


def write_entries(entries: Sequence[Entry], out: Path, overwrite: bool) -> None:
    headings = list(dict.fromkeys(heading for entry in entries for heading in entry.figures))
    warnings = defaultdict(list)  # Many targets may share one, which is then said once.
    for entry in entries:
        for remark in entry.remarks if entry.folder else ():
            warnings[remark].append(entry.target)
    page = render(
        INDEX,
        entries=entries,
        headings=headings,
        leaders_heading="Lead variants, by p" if "Loci" in headings else "Confirmed, by importance",
        warnings=warnings,
        wording=wording,
    )
    write_folder(out, {INDEX: page}, overwrite)
