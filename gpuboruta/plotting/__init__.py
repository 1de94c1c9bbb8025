"""Matplotlib plots of fitted selectors. Each draws on `ax`, or on a new figure, and returns it."""

from gpuboruta.plotting.genome import inflation_factor, plot_manhattan, plot_qq
from gpuboruta.plotting.importances import plot_importances
from gpuboruta.plotting.pruning import plot_pruning_curve

__all__ = [
    "inflation_factor",
    "plot_importances",
    "plot_manhattan",
    "plot_pruning_curve",
    "plot_qq",
]
