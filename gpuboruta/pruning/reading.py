"""The name by which stored pruners know `Levels`."""

from gpuboruta.data.reading import Levels

__all__ = ["Levels"]
