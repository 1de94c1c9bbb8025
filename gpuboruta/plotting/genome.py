"""Every feature's p-value: along the genome, and against chance."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import betaincinv, chdtri
from sklearn.utils.validation import check_is_fitted

from gpuboruta.boruta.decisions import MIN_PVALUE
from gpuboruta.data.genome import genome_order, is_placed
from gpuboruta.plotting.fitted import FittedBoruta
from gpuboruta.plotting.labels import PLAIN, label_width, short_labels
from gpuboruta.plotting.peaks import name_peaks
from gpuboruta.plotting.style import (
    COLOURS,
    INK,
    LABEL_SIZE,
    MAX_VECTOR_DOTS,
    PALE,
    add_legend,
    axes_or_new,
    size_in_ems,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

CHROMOSOME_WIDTH = 8  # ems: enough for an accession such as NC_000001
LABEL_GAP = 0.25  # ems between two chromosomes' names
CELLS_PER_EM = 9  # a third of a dot's width, within which two dots look like one
# The gap between chromosomes is 1/200 of the genome, or less if the gaps would pass a tenth of it.
GAP_SHARE, MAX_GAPS_SHARE = 1 / 200, 1 / 10
UNPLACED = "?"
N_BAND_POINTS = 200  # enough for the QQ plot's band to look smooth
NEGATIVE_LOG_P = "\N{MINUS SIGN}log\N{SUBSCRIPT ONE}\N{SUBSCRIPT ZERO} p"


class _Layout(NamedTuple):
    x: np.ndarray  # of each feature
    chromosome: np.ndarray  # of each feature, as a position in `names`
    names: list[str]  # of the chromosomes, from the left
    middles: np.ndarray  # the x of each chromosome's name


def plot_manhattan(
    selector: FittedBoruta,
    chromosome: ArrayLike | None = None,
    position: ArrayLike | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Every feature's -log10 p along the genome.

    `chromosome` and `position` have one entry a feature, in the order of X's columns. Without
    positions the features keep that order; one whose place is blank or 0 is drawn under "?".

    Returns
    -------
    matplotlib.axes.Axes
        `ax`, or those of a new figure.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from gpuboruta import GPUBoruta
    >>> from gpuboruta.plotting import plot_manhattan
    >>> X, y = make_friedman1(500, 20, random_state=0)
    >>> selector = GPUBoruta(random_state=0).fit(X, y)
    >>> ax = plot_manhattan(selector, ["1"] * 12 + ["2"] * 8, range(1000, 21_000, 1000))
    >>> ax.figure.savefig("manhattan.svg")
    """
    check_is_fitted(selector)
    scores = _neg_log10_p(selector.pvalues_, selector.scores_)
    x, number, names, middles = _lay_out(len(scores), chromosome, position)
    rejected = ~(selector.confirmed_ | selector.support_weak_)
    layers = [
        (rejected & (number % 2 == 0), COLOURS["rejected"], "rejected"),
        (rejected & (number % 2 == 1), PALE, None),
        (selector.support_weak_, COLOURS["tentative"], "tentative"),
        (selector.confirmed_, COLOURS["confirmed"], "confirmed"),
    ]
    ax = axes_or_new(ax, (10, 3.8))
    for mask, colour, label in layers:
        if mask.any():
            _draw_dots(ax, x, scores, mask, color=colour, label=label)
    ax.margins(x=0.01)
    highest = max(scores.max(), 1)
    ax.set_ylim(-0.03 * highest, 1.14 * highest)  # with room for the top peak's name
    # Unplaced variants mostly belong to a peak on the map, and form none of their own.
    unplaced = [k for k, name in enumerate(names) if name == UNPLACED]
    in_peak = np.flatnonzero(selector.confirmed_ & ~np.isin(number, unplaced))
    # Of equal p-values the more important is named, as it leads its locus.
    in_peak = in_peak[np.argsort(-selector.feature_importances_[in_peak], kind="stable")]
    name_peaks(ax, selector._feature_names()[in_peak], x[in_peak], scores[in_peak])
    if chromosome is None:
        ax.set_xlabel("Column" if position is None else "Position")
    else:
        _name_chromosomes(ax, names, middles)
    ax.set_ylabel(NEGATIVE_LOG_P)
    add_legend(ax)
    return ax


def plot_qq(selector: FittedBoruta, ax: "Axes | None" = None) -> "Axes":
    """Each feature's p-value among the shadows, against what chance would give at its rank.

    Features that do not matter follow the diagonal. The band holds 95% of independent ones.

    Returns
    -------
    matplotlib.axes.Axes
        `ax`, or those of a new figure.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from gpuboruta import GPUBoruta
    >>> from gpuboruta.plotting import plot_qq
    >>> X, y = make_friedman1(500, 20, random_state=0)
    >>> selector = GPUBoruta(random_state=0).fit(X, y)
    >>> plot_qq(selector).figure.savefig("qq.svg")
    """
    inflation = inflation_factor(selector)
    observed = np.sort(_neg_log10_p(selector.shadow_pvalues_, selector.scores_))[::-1]
    count = len(observed)
    expected = -np.log10((np.arange(count) + 0.5) / count)
    ax = axes_or_new(ax, (4.5, 4.2))
    ranks = np.unique(np.geomspace(1, count, N_BAND_POINTS).round().astype(int))
    # The kth least of n uniform p-values is Beta(k, n + 1 - k) (David and Nagaraja, 2003).
    low = -np.log10(betaincinv(ranks, count + 1 - ranks, 0.975))
    high = -np.log10(betaincinv(ranks, count + 1 - ranks, 0.025))
    ax.fill_between(expected[ranks - 1], low, high, color=PALE, alpha=0.5, lw=0, label="chance")
    ax.plot(expected[[0, -1]], expected[[0, -1]], color=INK, lw=0.8)
    label = f"inflation \N{GREEK SMALL LETTER LAMDA} = {inflation:.2f}"
    _draw_dots(
        ax, expected, observed, np.ones(count, bool), color=COLOURS["confirmed"], label=label
    )
    ax.set_xlabel(f"Expected {NEGATIVE_LOG_P}")
    ax.set_ylabel(f"Observed {NEGATIVE_LOG_P}")
    add_legend(ax)
    return ax


def inflation_factor(selector: FittedBoruta) -> float:
    """The median feature's chi-square over that of chance, from the p-values among the shadows.

    It is near 1 unless most features follow y, as through ancestry or a batch that was left in.

    Returns
    -------
    float
        The genomic inflation factor, lambda (Devlin and Roeder, 1999).

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from gpuboruta import GPUBoruta
    >>> from gpuboruta.plotting import inflation_factor
    >>> X, y = make_friedman1(500, 1000, random_state=0)
    >>> selector = GPUBoruta(random_state=0).fit(X, y)
    >>> 0.8 < inflation_factor(selector) < 1.2
    True
    """
    check_is_fitted(selector)
    if not hasattr(selector, "shadow_pvalues_"):
        raise ValueError("This selector has no shadow_pvalues_. Fit a GPUBoruta on the data.")
    median_chi_square = chdtri(1, np.median(selector.shadow_pvalues_))
    return float(median_chi_square / chdtri(1, 0.5))


def _neg_log10_p(pvalues: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """-log10 p. Where p is too small for a float, the score keeps a peak from going flat."""
    heights = -np.log10(np.maximum(pvalues, MIN_PVALUE))
    return np.where(pvalues > MIN_PVALUE, heights, np.maximum(heights, scores / np.log(10)))


def _draw_dots(ax: "Axes", x: np.ndarray, y: np.ndarray, mask: np.ndarray, **style: Any) -> None:
    """A million dots overlap many times over. One for each cell of a fine grid looks the same."""
    width, height = (round(CELLS_PER_EM * ems) for ems in size_in_ems(ax))
    cell = _grid_index(x, width) * (height + 1) + _grid_index(y, height)
    shown = np.flatnonzero(mask)[~pd.Index(cell[mask]).duplicated()]
    ax.plot(x[shown], y[shown], "o", ms=3, mew=0, rasterized=len(shown) > MAX_VECTOR_DOTS, **style)


def _lay_out(count: int, chromosome: ArrayLike | None, position: ArrayLike | None) -> _Layout:
    """The chromosomes end to end, in the genome's order."""
    for name, values in (("chromosome", chromosome), ("position", position)):
        if values is not None and np.shape(values) != (count,):
            raise ValueError(
                f"{name} must have one entry for each of the {count} features, in the order of "
                f"X's columns; got shape {np.shape(values)}."
            )
    place = np.arange(count) if position is None else pd.Series(position).astype(float).to_numpy()
    if chromosome is None:
        return _Layout(np.nan_to_num(place), np.zeros(count, int), [], np.empty(0))
    placed = is_placed(chromosome, place + 1 if position is None else place)  # 0 is no position.
    if not placed.any():  # With no map at all, the chromosomes still say something.
        placed, place = pd.notna(np.asarray(chromosome)), np.zeros(count)
    found, labels = pd.factorize(pd.Series(chromosome).where(placed))
    names = [str(label).removesuffix(".0") for label in labels]
    order = sorted(range(len(names)), key=lambda k: genome_order(names[k]))
    if not placed.all():
        order, names = [*order, len(names)], [*names, UNPLACED]
    number = np.argsort(order)[found]  # A blank is -1, which picks the last name.
    offset = _offsets(np.where(placed, place, 0), number)
    length = pd.Series(offset).groupby(number).max().to_numpy()
    gap = length.sum() * min(GAP_SHARE, MAX_GAPS_SHARE / len(names))
    room = length + max(gap, 1)
    starts = room.cumsum() - room
    return _Layout(offset + starts[number], number, [names[k] for k in order], starts + length / 2)


def _offsets(place: np.ndarray, number: np.ndarray) -> np.ndarray:
    """Distances from each chromosome's start. One whose positions are all 0 is spaced evenly."""
    offset = place - pd.Series(place).groupby(number).transform("min")
    within = offset.groupby(number)
    mapped = within.transform("max") > 0
    spacing = within.max().sum() / mapped.sum() if mapped.any() else 1
    return offset.where(mapped, within.cumcount() * spacing).to_numpy()


def _grid_index(values: np.ndarray, count: int) -> np.ndarray:
    return ((values - values.min()) / (np.ptp(values) or 1) * count).astype(int)


def _name_chromosomes(ax: "Axes", names: list[str], middles: np.ndarray) -> None:
    """From the left, each name that stands clear of the last one."""
    places = middles * size_in_ems(ax)[0] / np.ptp(ax.get_xlim())
    kept, free_from = [], -np.inf
    for k, name in enumerate(names):
        half = min(label_width(name), CHROMOSOME_WIDTH) / 2
        if places[k] - half >= free_from:
            kept.append(k)
            free_from = places[k] + half + LABEL_GAP
        elif name == UNPLACED:  # Unnamed, these would pass for the last chromosome's.
            kept[-1] = k
    labels = short_labels([names[k] for k in kept], CHROMOSOME_WIDTH)
    ax.set_xticks(middles[kept], labels, fontsize=LABEL_SIZE, **PLAIN)
    ax.set_xlabel("Chromosome")
