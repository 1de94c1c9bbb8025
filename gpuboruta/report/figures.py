"""The report's plots, as SVG images: one for a desk and for saving, and one for a phone."""

import base64
import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import cast

import matplotlib.style
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gpuboruta import plotting
from gpuboruta.plotting.fitted import FittedBoruta
from gpuboruta.plotting.importances import draw_importances, importances_size
from gpuboruta.plotting.labels import PLAIN, label_width, short_labels
from gpuboruta.plotting.style import LABEL_SIZE, POINTS_PER_INCH
from gpuboruta.report.run import Run
from gpuboruta.report.wording import outcome_name

PLOTTED = 30  # features: they fill a screen
PHONE_WIDTH = 4.4  # inches: in 358 pixels, the smallest text is then 10 pixels high
# Inches that hold the axes' text and the legend. A layout engine would double a plot's cost.
LEFT, RIGHT, BOTTOM, TOP = 0.62, 0.12, 0.5, 0.7
TITLE_ROOM = 0.25  # inches of TOP, by which a figure is taller than its plot needs
TITLE_SIZE = LABEL_SIZE + 2
TICK_ROOM = 0.15  # inches, for a tick and its gaps
DOTS_PER_INCH = 200  # of the layers that have too many dots to stay vectors
STYLE = {
    "svg.fonttype": "none",  # Text stays text, in the browser's own fonts.
    "svg.hashsalt": "gpuboruta",  # The same run gives the same file.
    "font.sans-serif": ["DejaVu Sans", "Arial", "Helvetica"],
    "xtick.labelsize": LABEL_SIZE,
    "ytick.labelsize": LABEL_SIZE,
}


@dataclass(frozen=True)
class Plot:
    """The addresses of a plot's images."""

    wide: str
    narrow: str | None  # None where the wide one suits a phone


def draw_plots(run: Run) -> dict[str, Plot]:
    selector, features = run.selector, run.dataset.features
    leaders = run.table.head(PLOTTED)
    plot = partial(_plot, outcome_name(run))
    size = importances_size(len(leaders))
    plots = {"importances": plot(partial(_importances, selector, leaders), *size)}
    if "chromosome" in features:
        places = (features["chromosome"], features.get("position"))
        plots["manhattan"] = plot(partial(plotting.plot_manhattan, selector, *places), 9, 3.4)
        plots["qq"] = plot(partial(plotting.plot_qq, selector), PHONE_WIDTH, 4.2)
    if run.pruner is not None:
        # Boruta chose the pruner's columns from the same rows, so its scores are too high.
        curve = partial(plotting.plot_pruning_curve, run.pruner, show_scores=False)
        plots["pruning"] = plot(curve, 8, 3.4)
    return plots


def _importances(selector: FittedBoruta, leaders: pd.DataFrame, ax: Axes) -> None:
    """With margins that fit its names on the left and its counts of hits on the right."""
    figure = cast(Figure, ax.figure)
    _set_margins(figure, figure.get_figwidth() / 3, RIGHT)  # for the legend to go by
    draw_importances(selector, leaders, ax)
    names = [ax.yaxis.get_major_formatter()(row) for row in ax.get_yticks()]
    counts = [text.get_text() for text in ax.texts]
    _set_margins(figure, max(_room_for(names), LEFT), _room_for(counts))


def _room_for(labels: list[str]) -> float:
    return max(map(label_width, labels)) * LABEL_SIZE / POINTS_PER_INCH + TICK_ROOM


def _set_margins(figure: Figure, left: float, right: float) -> None:
    width, height = figure.get_size_inches()
    figure.subplots_adjust(left / width, BOTTOM / height, 1 - right / width, 1 - TOP / height)


def _plot(title: str, draw: Callable[..., object], width: float, height: float) -> Plot:
    narrow = _image(title, draw, PHONE_WIDTH, height) if width > PHONE_WIDTH else None
    return Plot(_image(title, draw, width, height), narrow)


def _image(title: str, draw: Callable[..., object], width: float, height: float) -> str:
    svg = io.BytesIO()
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure((width, height + TITLE_ROOM))
        (label,) = short_labels([title], (width - 2 * RIGHT) * POINTS_PER_INCH / TITLE_SIZE)
        figure.suptitle(label, y=1 - RIGHT / 2 / height, fontsize=TITLE_SIZE, **PLAIN)
        _set_margins(figure, LEFT, RIGHT)
        draw(ax=figure.subplots())
        figure.savefig(svg, format="svg", dpi=DOTS_PER_INCH, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
