"""The colours, sizes and legends that all plots share."""

from math import ceil
from typing import TYPE_CHECKING

from gpuboruta.plotting.labels import label_width

if TYPE_CHECKING:  # Every selector imports this module, and Matplotlib is slow to load.
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure, SubFigure

# Told apart under the common kinds of colour blindness (Okabe and Ito, 2008).
COLOURS = {
    "confirmed": "#0072b2",
    "forced": "#009e73",
    "tentative": "#e69f00",
    "rejected": "#8c8c8c",
}
INK, PALE = "#333333", "#c4c4c4"  # for lines and text, and for what stays in the background
MAX_VECTOR_DOTS = 1000  # More are saved as pixels, to keep an SVG or a PDF small.
LABEL_SIZE = 9  # points: the smallest text, which a phone still shows legibly
POINTS_PER_INCH = 72
# In ems: a legend's symbol, the gap after it, and the gap between entries.
LEGEND_SPACING = {"handlelength": 1.5, "handletextpad": 0.3, "columnspacing": 1.0}


def axes_or_new(ax: "Axes | None", inches: tuple[float, float]) -> "Axes":
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=inches, layout="constrained")
    return ax


def size_in_ems(box: "Axes | Figure | SubFigure") -> tuple[float, float]:
    """The width and height of a figure or an Axes, in units of a label's font size."""
    pixels_per_em = LABEL_SIZE * box.figure.dpi / POINTS_PER_INCH
    return box.bbox.width / pixels_per_em, box.bbox.height / pixels_per_em


def add_legend(ax: "Axes") -> None:
    """Above the plot, where it hides no dot, and in two rows where one is too long."""
    handles, labels = ax.get_legend_handles_labels()
    length = sum(label_width(label) + sum(LEGEND_SPACING.values()) for label in labels)
    n_rows = 1 if length <= size_in_ems(ax)[0] else 2
    ax.legend(
        handles,
        labels,
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=ceil(len(labels) / n_rows),
        frameon=False,
        fontsize=LABEL_SIZE,
        borderaxespad=0.1,
        labelspacing=0.3,
        **LEGEND_SPACING,
    )
