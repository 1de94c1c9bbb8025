"""Find every feature that matters in a table, on a GPU or a CPU."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gpuboruta import best_iteration_selection as best_iteration_selection
    from gpuboruta.backend.device import DeviceError as DeviceError
    from gpuboruta.data.sources import ColumnSource as ColumnSource
    from gpuboruta.data.sources import OnCluster as OnCluster
    from gpuboruta.selectors.boruta import GPUBoruta as GPUBoruta
    from gpuboruta.selectors.greedy import GreedyBorutaPy as GreedyBorutaPy
    from gpuboruta.selectors.notices import DependenceWarning as DependenceWarning
    from gpuboruta.selectors.notices import EmptySelectionWarning as EmptySelectionWarning
    from gpuboruta.selectors.notices import LeakWarning as LeakWarning
    from gpuboruta.selectors.notices import SmallSampleWarning as SmallSampleWarning
    from gpuboruta.selectors.pruning import ForwardSelectorCV as ForwardSelectorCV
    from gpuboruta.selectors.pruning import RecursiveEliminationCV as RecursiveEliminationCV
    from gpuboruta.selectors.stability import selection_stability as selection_stability
    from gpuboruta.selectors.validation import Validation as Validation
    from gpuboruta.selectors.validation import validate_selection as validate_selection

__version__ = "0.1.0"

# Loaded on first use, so that `gpuboruta --help` does not wait for scikit-learn and XGBoost.
_HOMES = {
    "ColumnSource": "data.sources",
    "DependenceWarning": "selectors.notices",
    "DeviceError": "backend.device",
    "EmptySelectionWarning": "selectors.notices",
    "ForwardSelectorCV": "selectors.pruning",
    "GPUBoruta": "selectors.boruta",
    "GreedyBorutaPy": "selectors.greedy",
    "LeakWarning": "selectors.notices",
    "OnCluster": "data.sources",
    "SmallSampleWarning": "selectors.notices",
    "RecursiveEliminationCV": "selectors.pruning",
    "selection_stability": "selectors.stability",
    "Validation": "selectors.validation",
    "validate_selection": "selectors.validation",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "best_iteration_selection":
        return import_module(f"gpuboruta.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'gpuboruta' has no attribute {name!r}")
    return getattr(import_module(f"gpuboruta.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
