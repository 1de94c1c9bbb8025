"""Matplotlib plots of fitted selectors. Each draws on `ax`, or on a new figure, and returns it."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

# Told apart under the common kinds of colour blindness.
COLOURS = {"confirmed": "#0072b2", "tentative": "#e69f00", "rejected": "#8c8c8c"}
INK, PALE = "#333333", "#c4c4c4"
LONGEST_LABEL = 40
MOST_NAMED_PEAKS = 5
MOST_VECTOR_DOTS = 1000  # More are saved as pixels, to keep an SVG or a PDF small.
# Names are users' text: a dollar sign must not start a formula.
_PLAIN = {"parse_math": False, "usetex": False}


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

    ax = _axes(ax, importances_size(len(leaders)))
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
    ax.set_yticks(rows, [_label(name) for name in leaders["feature"]], fontsize=9, **_PLAIN)
    ax.set_ylim(len(rows) - 0.4, -0.6)
    ax.grid(axis="y", color="#ececec")
    ax.set_axisbelow(True)
    counts = [f"{h}/{n}" for h, n in zip(hit.sum(axis=0), tried.sum(axis=0), strict=True)]
    margin = ax.secondary_yaxis("right")
    margin.set_yticks(rows, counts, fontsize=8)
    margin.set_ylabel("Hits / rounds")
    _legend(ax)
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


def plot_manhattan(
    selector: Any, chromosome: Any = None, position: Any = None, ax: Any = None
) -> Any:
    """Every feature's evidence, `scores_`, along the genome.

    `chromosome` and `position` have one entry a feature, in the order of X's columns. Without
    positions the features keep that order; one whose place is blank is drawn under "?".
    """
    check_is_fitted(selector)
    scores = np.asarray(selector.scores_, float)
    x, number, names, middles = _lay_out(len(scores), chromosome, position)
    rejected = ~(selector.support_ | selector.support_weak_)
    layers = [
        (rejected & (number % 2 == 0), COLOURS["rejected"], "rejected"),
        (rejected & (number % 2 == 1), PALE, None),
        (selector.support_weak_, COLOURS["tentative"], "tentative"),
        (selector.support_, COLOURS["confirmed"], "confirmed"),
    ]
    ax = _axes(ax, (10, 3.8))
    # A million dots overlap many times over. One for each cell of a fine grid looks the same.
    cell = _grid_line(x, 2000) * 1000 + _grid_line(scores, 500)
    for mask, colour, label in layers:
        if len(shown := np.flatnonzero(mask)):
            shown = shown[~pd.Index(cell[shown]).duplicated()]
            style = {
                "color": colour,
                "ms": 3,
                "mew": 0,
                "rasterized": len(shown) > MOST_VECTOR_DOTS,
            }
            ax.plot(x[shown], scores[shown], "o", label=label, **style)
    _name_peaks(ax, selector, x)
    if chromosome is None:
        ax.set_xlabel("Column" if position is None else "Position")
    else:
        kept = _spaced(middles, np.arange(len(middles)), np.ptp(x) / 70)
        ax.set_xticks(middles[kept], [_label(names[k]) for k in kept], fontsize=8, **_PLAIN)
        ax.set_xlabel("Chromosome")
    ax.set_ylabel("Evidence score")
    ax.margins(x=0.01, y=0.08)
    _legend(ax)
    return ax


def _lay_out(
    count: int, chromosome: Any, position: Any
) -> tuple[np.ndarray, np.ndarray, list[str], np.ndarray]:
    """Each feature's x and chromosome number, and each chromosome's name and middle."""
    for name, values in (("chromosome", chromosome), ("position", position)):
        if values is not None and np.shape(values) != (count,):
            raise ValueError(
                f"{name} must have one entry for each of the {count} features, in the order of "
                f"X's columns; got shape {np.shape(values)}."
            )
    place = np.arange(count) if position is None else pd.Series(position).astype(float).to_numpy()
    if chromosome is None:
        return np.nan_to_num(place), np.zeros(count, int), [], np.empty(0)
    found, labels = pd.factorize(pd.Series(chromosome).where(np.isfinite(place)))
    names = [str(label).removesuffix(".0") for label in labels] + ["?"] * int(found.min() < 0)
    order = sorted(range(len(names)), key=lambda k: _genome_order(names[k]))
    number = np.argsort(order)[found]  # A blank is -1, which picks the last name.
    offset = _offsets(np.nan_to_num(place), number)
    length = pd.Series(offset).groupby(number).max().to_numpy()
    room = length + max(length.sum() / max(200, 10 * len(names)), 1)
    starts = room.cumsum() - room
    return offset + starts[number], number, [names[k] for k in order], starts + length / 2


def _offsets(place: np.ndarray, number: np.ndarray) -> np.ndarray:
    """Distances from each chromosome's start. One whose positions are all 0 is spaced evenly."""
    offset = place - pd.Series(place).groupby(number).transform("min")
    within = offset.groupby(number)
    mapped = within.transform("max") > 0
    spacing = within.max().sum() / mapped.sum() if mapped.any() else 1
    return offset.where(mapped, within.cumcount() * spacing).to_numpy()


def _genome_order(name: str) -> tuple[int, int, str]:
    """1, 2, ... 10, then X, Y and the mitochondrion, then the rest, and blanks last."""
    bare, lettered = name.upper().removeprefix("CHR"), ("X", "Y", "XY", "M", "MT")
    if bare.isdecimal():
        return 0, int(bare), name
    return (1, lettered.index(bare), name) if bare in lettered else (2, name == "?", name)


def _grid_line(values: np.ndarray, count: int) -> np.ndarray:
    return ((values - values.min()) / (np.ptp(values) or 1) * count).astype(int)


def _spaced(x: np.ndarray, candidates: np.ndarray, gap: float) -> list[int]:
    """The candidates, in their order, that are more than `gap` from every earlier choice."""
    kept = []
    while len(candidates):
        kept.append(int(candidates[0]))
        candidates = candidates[np.abs(x[candidates] - x[candidates[0]]) > gap]
    return kept


def _name_peaks(ax: Any, selector: Any, x: np.ndarray) -> None:
    confirmed, names = np.flatnonzero(selector.support_), selector.get_feature_names_out()
    x, scores, right_edge = x[confirmed], selector.scores_[confirmed], x.max() - np.ptp(x) / 8
    gap = np.ptp(ax.get_xlim()) / 8
    for k in _spaced(x, np.argsort(-scores, kind="stable"), gap)[:MOST_NAMED_PEAKS]:
        side, shift = ("right", -3) if x[k] > right_edge else ("left", 3)
        style = {"textcoords": "offset points", "ha": side, "fontsize": 8, "color": INK}
        ax.annotate(_label(names[k]), (x[k], scores[k]), (shift, 2), **style, **_PLAIN)


def plot_pruning_curve(selector: Any, ax: Any = None, *, show_scores: bool = True) -> Any:
    """The cross-validated score against the number of features, with its spread over the folds.

    Pass `show_scores=False` if an earlier step chose the columns from these same rows. The scores
    are then too high, and the axis is left without numbers.
    """
    check_is_fitted(selector)
    keys = ("n_features", "mean_test_score", "std_test_score", "mean_train_score")
    order, colour = np.argsort(selector.cv_results_["n_features"]), COLOURS["confirmed"]
    sizes, mean, spread, train = (np.asarray(selector.cv_results_[key])[order] for key in keys)

    ax = _axes(ax, (8, 3.8))
    ax.plot(sizes, mean, "o-", color=colour, ms=3, label="validation folds")
    band = {"color": colour, "alpha": 0.15, "lw": 0, "label": "± 1 standard deviation"}
    ax.fill_between(sizes, mean - spread, mean + spread, **band)
    chosen = selector.n_features_
    ax.axvline(chosen, color=INK, lw=1, ls="--", label=f"chosen: {chosen}")
    if sizes[-1] > 50 * sizes[0]:
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter("{x:,.0f}")
    else:
        ax.locator_params(axis="x", integer=True)
    ax.set_xlabel("Number of features")
    if show_scores:
        ax.plot(sizes, train, ":", color=COLOURS["rejected"], label="training folds")
        ax.set_ylabel("Mean score")
    else:
        ax.set_ylabel("Worse ← relative score → better")
        ax.set_yticks([])
    _legend(ax)
    return ax


def _axes(ax: Any, inches: tuple[float, float]) -> Any:
    if ax is None:
        from matplotlib import pyplot  # Here, because every selector imports this module.

        _, ax = pyplot.subplots(figsize=inches, layout="constrained")
    return ax


def _legend(ax: Any) -> None:
    """Above the plot, where it hides no dot."""
    spacing = {"handletextpad": 0.3, "columnspacing": 1.0, "borderaxespad": 0.2}
    ax.legend(
        loc="lower right", bbox_to_anchor=(1, 1), ncols=5, frameon=False, fontsize=8, **spacing
    )


def _label(name: object) -> str:
    """One short line. The middle goes, as long names often differ only at their ends."""
    text, half = str(name), LONGEST_LABEL // 2
    text = text if len(text) <= LONGEST_LABEL else f"{text[:half]}…{text[1 - half :]}"
    return "".join(letter if letter.isprintable() else " " for letter in text)
