"""report.html: one file that works offline, and whose size does not follow the data's."""

import base64
import io
import shlex
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib.resources import files
from typing import Any

import jinja2
import matplotlib.style
import pandas as pd
from markupsafe import escape
from matplotlib.figure import Figure

from gpuboruta import plotting
from gpuboruta.report import correlation, wording
from gpuboruta.report.run import Run

TABLE_BYTES = 3_000_000
MOST_ROWS = 40_000
LONGEST_NAME = 300
PLOTTED = 30
LISTED_GROUPS, LISTED_MEMBERS = 12, 10
# Heading and format of each column of Run.table that the page shows.
COLUMNS = {
    "feature": ("Feature", str),
    "decision": ("Decision", str),
    "selected": ("Pruning", {True: "kept", False: ""}.get),
    "hits": ("Hits", str),
    "importance": ("Importance", "{:,.1f}".format),
    "score": ("Score", "{:.2f}".format),
    "pvalue": ("p", "{:.2g}".format),
    "qvalue": ("q", "{:.3g}".format),
    "stability": ("Stability", "{:.0%}".format),
    "correlated_group": ("Group", str),
    "chromosome": ("Chromosome", str),
    "position": ("Position", "{:.0f}".format),
}


def render_page(run: Run) -> str:
    source = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    shown = [name for name in COLUMNS if name in run.table and run.table[name].count()]
    return environment.from_string(source).render(
        run=run,
        wording=wording,
        correlation=correlation,
        command=shlex.join(run.command),
        leaders=[_clipped(name) for name in run.selected[:5]],
        plots=_plots(run),
        groups=_groups(run.table),
        n_groups=run.table["correlated_group"].nunique(),
        headings=[COLUMNS[name][0] for name in shown],
        rows=list(_rows(run.table.head(MOST_ROWS)[shown])),
    )


def _plots(run: Run) -> dict[str, str]:
    selector, features = run.selector, run.dataset.features
    size = plotting.importances_size(min(PLOTTED, len(features)))
    plots = {"importances": _image(partial(plotting.plot_importances, selector, PLOTTED), size)}
    if "chromosome" in features:
        places = (features["chromosome"], features.get("position"))
        plots["manhattan"] = _image(partial(plotting.plot_manhattan, selector, *places), (9, 3.6))
    if run.pruner is not None:
        # Boruta chose the pruner's columns from the same rows, so its scores are too high.
        curve = partial(plotting.plot_pruning_curve, run.pruner, show_scores=False)
        plots["pruning"] = _image(curve, (8, 3.2))
    return plots


def _image(draw: Callable[..., Any], inches: tuple[float, float]) -> str:
    """A plot as the address of an SVG image. Its text stays text, in the browser's own fonts."""
    svg = io.BytesIO()
    style = {"svg.fonttype": "none", "svg.hashsalt": "gpuboruta"}
    with matplotlib.style.context(["default", style]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(inches, layout="constrained")
        draw(ax=figure.subplots())
        figure.savefig(svg, format="svg", dpi=200, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def _groups(table: pd.DataFrame) -> list[tuple[int, list[str]]]:
    """The size and the first names of each leading group of correlated features."""
    leading = table[(table["correlated_group"] <= LISTED_GROUPS).fillna(False)]
    return [
        (len(names), [_clipped(name) for name in names.head(LISTED_MEMBERS)])
        for _, names in leading.groupby("correlated_group")["feature"]
    ]


def _rows(table: pd.DataFrame) -> Iterator[list[str]]:
    """The cells of the best rows, as many as fit in TABLE_BYTES."""
    columns = [_cells(table[name], COLUMNS[name][1]) for name in table.columns]
    room = TABLE_BYTES
    for cells in zip(*columns, strict=True):
        room -= len(escape("".join(cells)).encode(errors="replace")) + 4 * len(cells) + 12
        if room < 0:
            return
        yield list(cells)


def _cells(values: pd.Series, text: Any) -> list[str]:
    pairs = zip(values.tolist(), values.isna().tolist(), strict=True)
    return ["" if blank else _clipped(text(value)) for value, blank in pairs]


def _clipped(text: str) -> str:
    return text if len(text) <= LONGEST_NAME else text[:LONGEST_NAME] + "…"
