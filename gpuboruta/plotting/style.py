"""The colours, labels and legends that all plots share."""

from typing import Any

# Told apart under the common kinds of colour blindness.
COLOURS = {"confirmed": "#0072b2", "tentative": "#e69f00", "rejected": "#8c8c8c"}
INK, PALE = "#333333", "#c4c4c4"
LONGEST_LABEL = 40
MOST_VECTOR_DOTS = 1000  # More are saved as pixels, to keep an SVG or a PDF small.
# Names are users' text: a dollar sign must not start a formula.
PLAIN = {"parse_math": False, "usetex": False}


def axes_or_new(ax: Any, inches: tuple[float, float]) -> Any:
    if ax is None:
        from matplotlib import pyplot  # Here, because every selector imports this module.

        _, ax = pyplot.subplots(figsize=inches, layout="constrained")
    return ax


def add_legend(ax: Any) -> None:
    """Above the plot, where it hides no dot."""
    spacing = {"handletextpad": 0.3, "columnspacing": 1.0, "borderaxespad": 0.2}
    ax.legend(
        loc="lower right", bbox_to_anchor=(1, 1), ncols=5, frameon=False, fontsize=8, **spacing
    )


def short_label(name: object) -> str:
    """One short line. The middle goes, as long names often differ only at their ends."""
    text, half = str(name), LONGEST_LABEL // 2
    text = text if len(text) <= LONGEST_LABEL else f"{text[:half]}…{text[1 - half :]}"
    return "".join(letter if letter.isprintable() else " " for letter in text)
