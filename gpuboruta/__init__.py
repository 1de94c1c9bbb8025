"""Find every feature that matters in a table, on a GPU or a CPU."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gpuboruta.backend.device import DeviceError as DeviceError
    from gpuboruta.data.sources import ColumnSource as ColumnSource
    from gpuboruta.data.sources import OnCluster as OnCluster
    from gpuboruta.selectors.boruta import EmptySelectionWarning as EmptySelectionWarning
    from gpuboruta.selectors.boruta import GPUBoruta as GPUBoruta
    from gpuboruta.selectors.greedy import GreedyBorutaPy as GreedyBorutaPy

__version__ = "0.1.0"

# Loaded on first use, so that `gpuboruta --help` does not wait for scikit-learn and XGBoost.
_HOMES = {
    "ColumnSource": "data.sources",
    "DeviceError": "backend.device",
    "EmptySelectionWarning": "selectors.boruta",
    "GPUBoruta": "selectors.boruta",
    "GreedyBorutaPy": "selectors.greedy",
    "OnCluster": "data.sources",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gpuboruta' has no attribute {name!r}")
    return getattr(import_module(f"gpuboruta.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
