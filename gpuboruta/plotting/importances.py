"""The leading features against their shadows."""

from numbers import Integral
from typing import Any

import numpy as np

from gpuboruta.plotting.style import (
    COLOURS,
    INK,
    MOST_VECTOR_DOTS,
    PLAIN,
    add_legend,
    axes_or_new,
    short_label,
)


def plot_importances(selector: Any, top: int = 30, ax: Any = None) -> Any:
    """The `top` features' importance in each round, over that round's shadow threshold.

    Every round has its own threshold, so only this ratio agrees with the decision: each filled
    dot, right of the line, is a hit.
    """
    if isinstance(top, bool) or not isinstance(top, Integral) or top < 1:
        raise ValueError(f"top must be a whole number of 1 or more; got {top!r}.")
    leaders = selector.summary().head(top)
    history = selector.importance_history_[:, leaders.index].astype(float)
    thresholds = selector.shadow_threshold_history_.astype(float)[:, None]
    ratio, hit = _over_threshold(history, thresholds), history > thresholds
    tried = ~np.isnan(history)  # The classic rule stops trying a feature once it is rejected.
    rows = np.arange(len(leaders))
    height = rows + np.linspace(-0.22, 0.22, len(history))[:, None]

    ax = axes_or_new(ax, importances_size(len(leaders)))
    for decision, colour in COLOURS.items():
        mine = tried & (leaders["decision"] == decision).to_numpy()
        for dots, fill in ((mine & hit, colour), (mine & ~hit, "none")):
            style = {"facecolors": fill, "edgecolors": colour, "lw": 0.7}
            many = tried.sum() > MOST_VECTOR_DOTS
            ax.scatter(ratio[dots], height[dots], 13, rasterized=many, **style)
        if mine.any():
            ax.plot([], [], "o", color=colour, ms=4, label=decision)
    ax.plot([], [], "o", color=INK, mfc="none", mew=0.7, ms=4, label="no hit")
    ax.axvline(1, color=INK, lw=1, ls="--", label="shadow threshold")

    _ratio_axis(ax, ratio[tried])
    ax.set_yticks(rows, [short_label(name) for name in leaders["feature"]], fontsize=9, **PLAIN)
    ax.set_ylim(len(rows) - 0.4, -0.6)
    ax.grid(axis="y", color="#ececec")
    ax.set_axisbelow(True)
    counts = [f"{h}/{n}" for h, n in zip(hit.sum(axis=0), tried.sum(axis=0), strict=True)]
    margin = ax.secondary_yaxis("right")
    margin.set_yticks(rows, counts, fontsize=8)
    margin.set_ylabel("Hits / rounds")
    add_legend(ax)
    return ax


def importances_size(n_features: int) -> tuple[float, float]:
    """Inches that suit a plot of this many features' importances."""
    return 8, 1.5 + 0.2 * n_features


def _over_threshold(history: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """Above 1 exactly for a hit. A round in which no shadow scored borrows the others' scale."""
    positive = thresholds > 0
    typical = thresholds[positive].mean() if positive.any() else 1.0
    return 1 + (history - thresholds) / np.where(positive, thresholds, typical)


def _ratio_axis(ax: Any, ratios: np.ndarray) -> None:
    high = 1.25 * max(ratios.max(), 2)
    steps = (1, 2, 5) if high < 2000 else (1,)
    ticks = [step * 10**power for power in range(int(np.log10(high)) + 1) for step in steps]
    ticks = [0, *(tick for tick in ticks if tick <= high)]
    ax.set_xscale("symlog", linthresh=1, linscale=0.4)
    ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    ax.set_xticks([], minor=True)
    ax.set_xlim(min(ratios.min(), 0) - 0.1, high)
    ax.set_xlabel("Importance ÷ that round's shadow threshold")
