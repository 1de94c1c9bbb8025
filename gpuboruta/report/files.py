"""The files of a result."""

import re
from pathlib import Path

from gpuboruta.report import folder
from gpuboruta.report.cautions import cautions
from gpuboruta.report.page import render_page
from gpuboruta.report.run import Run, timed
from gpuboruta.report.spreadsheet import as_csv

LINE_BREAK = re.compile(r"[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")  # all that str.splitlines splits on


def write_results(run: Run, out: Path, overwrite: bool = False) -> None:
    with timed(run.timings, "report"):
        files = {
            "features.csv": as_csv(run.table),
            "selected.txt": "".join(f"{LINE_BREAK.sub(' ', name)}\n" for name in run.selected),
            "report.html": render_page(run),
        }
        if run.loci is not None:
            files[folder.LOCI] = as_csv(run.loci)
        if run.feature_groups is not None:
            files[folder.GROUPS] = as_csv(run.feature_groups)
    files[folder.RECORD] = run.record(cautions(run), list(files))
    folder.write_folder(out, files, overwrite)
