"""A pruner's scores against the number of features."""

from typing import TYPE_CHECKING

import numpy as np
from sklearn.utils.validation import check_is_fitted

from gpuboruta.plotting.fitted import FittedPruner
from gpuboruta.plotting.style import COLOURS, INK, add_legend, axes_or_new

if TYPE_CHECKING:
    from matplotlib.axes import Axes

WIDEST_LINEAR_RANGE = 50  # of the largest size to the smallest. Past it, small sizes would crowd.


def plot_pruning_curve(
    selector: FittedPruner, ax: "Axes | None" = None, *, show_scores: bool = True
) -> "Axes":
    """The cross-validated score against the number of features, with its spread over the folds.

    Pass `show_scores=False` if an earlier step chose the columns from these same rows. The scores
    are then too high, and the axis is left without numbers.

    Returns
    -------
    matplotlib.axes.Axes
        `ax`, or those of a new figure.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from gpuboruta import RecursiveEliminationCV
    >>> from gpuboruta.plotting import plot_pruning_curve
    >>> X, y = make_friedman1(500, 8, random_state=0)
    >>> pruner = RecursiveEliminationCV(step=0.5, cv=3, random_state=0).fit(X, y)
    >>> plot_pruning_curve(pruner).figure.savefig("curve.svg")
    """
    check_is_fitted(selector)
    keys = ("n_features", "mean_test_score", "std_test_score", "mean_train_score")
    order = np.argsort(selector.cv_results_["n_features"])
    colour = COLOURS["confirmed"]
    sizes, mean, spread, train = (np.asarray(selector.cv_results_[key])[order] for key in keys)

    ax = axes_or_new(ax, (8, 3.8))
    ax.plot(sizes, mean, "o-", color=colour, ms=3, label="validation folds")
    low, high = mean - spread, mean + spread
    ax.fill_between(
        sizes, low, high, color=colour, alpha=0.15, lw=0, label="± 1 standard deviation"
    )
    chosen = selector.n_features_
    ax.axvline(chosen, color=INK, lw=1, ls="--", label=f"chosen: {chosen}")
    if sizes[-1] > WIDEST_LINEAR_RANGE * sizes[0]:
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
    add_legend(ax)
    return ax
