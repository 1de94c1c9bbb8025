"""The files of a result."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from gpuboruta.backend.arrays import chunks
from gpuboruta.report import folder, wording
from gpuboruta.report.page import render_page
from gpuboruta.report.run import Run, timed

BATCH_ROWS = 2**16
# Apostrophes in front count too, so that taking one off always gives the name back.
FORMULA = re.compile(r"['\s]*[=+\-@＝＋－＠\t\r\n]")  # noqa: RUF001
# Semicolons and tabs too, or a spreadsheet that splits on them would find a formula inside a name.
NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')
LINE_BREAK = re.compile(r"[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")


def write_results(run: Run, out: Path, overwrite: bool = False) -> None:
    with timed(run.timings, "report"):
        files = {
            "features.csv": _as_csv(run.table),
            "selected.txt": "".join(f"{LINE_BREAK.sub(' ', name)}\n" for name in run.selected),
            "report.html": render_page(run),
        }
        if run.loci is not None:
            files[folder.LOCI] = _as_csv(run.loci)
    files[folder.RECORD] = run.record(wording.cautions(run), list(files))
    folder.write_folder(out, files, overwrite)


def _as_csv(table: pd.DataFrame) -> str:
    """Each distinct value is spelled once, which is several times faster than `to_csv`."""
    lines = [",".join(table.columns)]
    for rows in chunks(len(table), BATCH_ROWS):
        columns = [_cells(values) for _, values in table.iloc[rows].items()]
        lines.append("\n".join(map(",".join, zip(*columns, strict=True))))
    return "\n".join([*lines, ""])


def _cells(values: pd.Series) -> list[str]:
    codes, distinct = pd.factorize(values)
    spell = str if pd.api.types.is_numeric_dtype(values) else _text_cell
    return np.array([*map(spell, distinct.tolist()), ""], object)[codes].tolist()  # -1 is a blank.


def _text_cell(text: str) -> str:
    if FORMULA.match(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if NEEDS_QUOTES.search(text) else text
