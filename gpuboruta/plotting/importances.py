"""The leading features against their shadows."""

from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from gpuboruta.plotting.fitted import FittedBoruta
from gpuboruta.plotting.labels import PLAIN, short_labels
from gpuboruta.plotting.style import (
    COLOURS,
    INK,
    LABEL_SIZE,
    MAX_VECTOR_DOTS,
    add_legend,
    axes_or_new,
    size_in_ems,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

NAME_SHARE = 0.38  # of the figure's width at most, so that the dots keep about half
MARGIN_START = 1.015  # in widths of the plot: just clear of its frame
EMS_PER_DECADE = 20  # of the figure's width, so that ticks at 2 and 5 do not touch the others
JITTER = 0.22  # rows, up and down: the rounds' dots spread out, and stay near their own line


def plot_importances(selector: FittedBoruta, top: int = 30, ax: "Axes | None" = None) -> "Axes":
    """The `top` features' importance in each round, over that round's shadow threshold.

    They are in the order of `summary()`: by decision, and then by importance. Every round has its
    own threshold, so only this ratio agrees with the decision: each filled dot, right of the line,
    is a hit.

    Returns
    -------
    matplotlib.axes.Axes
        `ax`, or those of a new figure.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from gpuboruta import GPUBoruta
    >>> from gpuboruta.plotting import plot_importances
    >>> X, y = make_friedman1(500, 20, random_state=0)
    >>> selector = GPUBoruta(random_state=0).fit(X, y)
    >>> plot_importances(selector, top=10).figure.savefig("importances.svg")
    """
    if isinstance(top, bool) or not isinstance(top, Integral) or top < 1:
        raise ValueError(f"top must be a whole number of 1 or more; got {top!r}.")
    return draw_importances(selector, selector.summary().head(top), ax)


def draw_importances(selector: FittedBoruta, leaders: pd.DataFrame, ax: "Axes | None") -> "Axes":
    """Plot the importances of `leaders`, which are rows of the selector's summary."""
    history = selector.importance_history_[:, leaders.index].astype(float)
    thresholds = selector.shadow_threshold_history_.astype(float)[:, None]
    ratio, hit = _over_threshold(history, thresholds), history > thresholds
    tried = ~np.isnan(history)  # The classic rule stops trying a feature once it is rejected.
    rows = np.arange(len(leaders))
    height = rows + np.linspace(-JITTER, JITTER, len(history))[:, None]

    ax = axes_or_new(ax, importances_size(len(leaders)))
    style: dict[str, Any] = {"lw": 0.7, "rasterized": tried.sum() > MAX_VECTOR_DOTS}
    for decision, colour in COLOURS.items():
        with_decision = tried & (leaders["decision"] == decision).to_numpy()
        for dots, fill in ((with_decision & hit, colour), (with_decision & ~hit, "none")):
            if dots.any():
                x, y = ratio[dots], height[dots]
                ax.scatter(x, y, s=13, facecolors=fill, edgecolors=colour, **style)
        if with_decision.any():
            ax.plot([], [], "o", color=colour, ms=4, label=decision)
    ax.plot([], [], "o", color=INK, mfc="none", mew=0.7, ms=4, label="no hit")
    ax.axvline(1, color=INK, lw=1, ls="--", label="shadow threshold")

    _ratio_axis(ax, ratio[tried])
    names = short_labels(leaders["feature"], NAME_SHARE * size_in_ems(ax.figure)[0])
    ax.set_yticks(rows, names, fontsize=LABEL_SIZE, **PLAIN)
    ax.set_ylim(len(rows) - 0.4, -0.6)
    ax.hlines(rows, *ax.get_xlim(), color="#ececec", lw=0.8, zorder=0)
    _write_hits(ax, hit.sum(axis=0), tried.sum(axis=0))
    add_legend(ax)
    return ax


def importances_size(n_features: int) -> tuple[float, float]:
    """Inches that suit a plot of this many features' importances."""
    return 8, 1.5 + 0.2 * n_features


def _write_hits(ax: "Axes", hits: np.ndarray, rounds: np.ndarray) -> None:
    """In the right margin. Plain text is drawn several times faster than a second axis."""
    counts = [f"{n_hits}/{n_rounds}" for n_hits, n_rounds in zip(hits, rounds, strict=True)]
    ax.text(MARGIN_START, 1, "Hits", transform=ax.transAxes, va="bottom", fontsize=LABEL_SIZE)
    beside = ax.get_yaxis_transform()
    for row, count in enumerate(counts):
        ax.text(MARGIN_START, row, count, transform=beside, va="center", fontsize=LABEL_SIZE)


def _over_threshold(history: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """Rounds x features: the importance over the round's threshold, above 1 exactly for a hit.

    A round in which no shadow scored borrows the others' scale.
    """
    positive = thresholds > 0
    typical = thresholds[positive].mean() if positive.any() else 1.0
    return 1 + (history - thresholds) / np.where(positive, thresholds, typical)


def _ratio_axis(ax: "Axes", ratios: np.ndarray) -> None:
    high = 1.25 * max(ratios.max(), 2)
    is_roomy = np.log10(high) * EMS_PER_DECADE < size_in_ems(ax.figure)[0]
    steps = (1, 2, 5) if is_roomy else (1,)
    ticks = [step * 10**power for power in range(int(np.log10(high)) + 1) for step in steps]
    ticks = [0, *(tick for tick in ticks if tick <= high)]
    ax.set_xscale("symlog", linthresh=1, linscale=0.4)
    ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    ax.set_xticks([], minor=True)
    ax.set_xlim(min(ratios.min(), 0) - 0.1, high)
    ax.set_xlabel("Importance ÷ shadow threshold")
