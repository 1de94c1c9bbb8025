"""report.html: one file that works offline, and whose size does not follow the data's."""

import base64
import io
import shlex
import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import islice
from typing import Any

import jinja2
import matplotlib.style
import pandas as pd
from markupsafe import escape
from matplotlib.figure import Figure

from gpuboruta import plotting
from gpuboruta.plotting.importances import importances_size
from gpuboruta.report import correlation, wording
from gpuboruta.report.run import Run
from gpuboruta.selectors.details import BY_BLANKS, WITH_OTHERS

TABLE_BYTES = 3_000_000
MOST_ROWS = 40_000
LONGEST_NAME = 300
PLOTTED = 30
LISTED_GROUPS, LISTED_MEMBERS = 12, 10
LISTED_LOCI = LISTED_CLASSES = 50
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
    "effect": ("Effect", "{:+.3g}".format),
    "effect_se": ("SE", "{:.2g}".format),
    "effect_allele": ("Allele", str),
    "effect_allele_frequency": ("Frequency", "{:.3f}".format),
    "marks": ("Marks", str),
    "matters": ("Matters", str),
    "locus": ("Locus", str),
    "stability": ("Stability", "{:.0%}".format),
    "correlated_group": ("Group", str),
    "chromosome": ("Chromosome", str),
    "position": ("Position", "{:.0f}".format),
}


LOCUS_COLUMNS = {
    "lead": ("Lead variant", str),
    "chromosome": COLUMNS["chromosome"],
    "start": ("From", "{:,}".format),
    "end": ("To", "{:,}".format),
    "n_variants": ("Variants", "{:,}".format),
    **{name: COLUMNS[name] for name in ("pvalue", "effect", "effect_se", "effect_allele")},
    "effect_allele_frequency": COLUMNS["effect_allele_frequency"],
}


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(**values)


@cache
def _templates() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def render_page(run: Run) -> str:
    shown = [name for name in COLUMNS if name in run.table and run.table[name].count()]
    if run.has_loci:  # A peak is one finding, however its variants are correlated.
        shown = [name for name in shown if name != "correlated_group"]
    return render(
        "page.html",
        run=run,
        loci=None if run.loci is None else _locus_table(run.loci),
        markers=_markers(run.table),
        with_others=_with_others(run.table),
        inflation=plotting.inflation_factor(run.selector),
        wording=wording,
        correlation=correlation,
        command=shlex.join(run.command),
        leaders=[_clipped(name) for name in run.selected[:5]],
        plots=_plots(run),
        groups=[] if run.has_loci else _groups(run.table),
        n_groups=run.table["correlated_group"].nunique(),
        headings=[COLUMNS[name][0] for name in shown],
        rows=list(_rows(run.table.head(MOST_ROWS)[shown])),
    )


def _plots(run: Run) -> dict[str, str]:
    selector, features = run.selector, run.dataset.features
    size = importances_size(min(PLOTTED, len(features)))
    plots = {"importances": _image(partial(plotting.plot_importances, selector, PLOTTED), size)}
    if "chromosome" in features:
        places = (features["chromosome"], features.get("position"))
        plots["manhattan"] = _image(partial(plotting.plot_manhattan, selector, *places), (9, 3.6))
        plots["qq"] = _image(partial(plotting.plot_qq, selector), (4.5, 4.2))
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


def _locus_table(loci: pd.DataFrame) -> tuple[list[str], list[tuple[str, ...]]]:
    """Its headings, and the cells of the leading loci."""
    shown = {name: column for name, column in LOCUS_COLUMNS.items() if name in loci}
    columns = [_cells(loci[name].head(LISTED_LOCI), text) for name, (_, text) in shown.items()]
    return [heading for heading, _ in shown.values()], list(zip(*columns, strict=True))


def _markers(table: pd.DataFrame) -> list[tuple[str, str, str]]:
    """For each class: its name, the confirmed features that are high in it, and the low ones."""
    if "marks" not in table:
        return []
    confirmed = table[(table["decision"] == "confirmed") & table["effect"].notna()]
    markers = []
    for name, own in islice(confirmed.groupby("marks", sort=False), LISTED_CLASSES):
        names, is_high = own["feature"], own["effect"] > 0
        markers.append((_clipped(name), _listed(names[is_high]), _listed(names[~is_high])))
    return markers


def _with_others(table: pd.DataFrame) -> list[str]:
    """A line for each of the leading confirmed features that shows nothing in its own values."""
    confirmed = table[table["decision"] == "confirmed"]
    needy = confirmed[confirmed["matters"] == WITH_OTHERS]
    lines = [
        f"{_clipped(name)} matters only with {_clipped(partners)}."
        for name, partners in needy[["feature", "partners"]].head(LISTED_GROUPS).to_numpy()
    ]
    if (n_more := len(needy) - len(lines)) > 0:
        lines.append(f"{n_more:,} more matter only with others: see features.csv.")
    if len(blank := confirmed["feature"][confirmed["matters"] == BY_BLANKS]):
        lines.append(f"Confirmed for their blanks, not for their values: {_listed(blank)}.")
    return lines


def _listed(names: pd.Series) -> str:
    n_more = len(names) - LISTED_MEMBERS
    return ", ".join(map(_clipped, names.head(LISTED_MEMBERS))) + f" and {n_more:,} more" * (
        n_more > 0
    )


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
