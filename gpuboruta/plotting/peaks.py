"""The names of a Manhattan plot's highest peaks, placed so that none prints over another."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gpuboruta.plotting.labels import PLAIN, label_width, short_labels
from gpuboruta.plotting.style import INK, LABEL_SIZE, size_in_ems

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_NAMED_PEAKS = 5  # More would hide the plot.
PEAK_SHARE = 1 / 16  # of the plot's width: a dot that is nearer to a higher one is of its peak
NAME_SHARE = 0.4  # of the plot's width at most, so that a name fits on one side of any peak
OFFSET = 0.3  # ems from a dot's centre to its name
LINE_HEIGHT = 1.3  # ems from a dot's centre to the top of its name


class Box(NamedTuple):
    """In ems from the plot's lower left corner."""

    left: float
    right: float
    bottom: float
    top: float

    def overlaps(self, other: "Box") -> bool:
        is_beside = self.right < other.left or other.right < self.left
        return not is_beside and self.bottom < other.top and other.bottom < self.top

    def hides(self, x: np.ndarray, y: np.ndarray) -> bool:
        is_within = (self.left <= x) & (x <= self.right)
        return bool((is_within & (self.bottom <= y) & (y <= self.top)).any())


def name_peaks(ax: "Axes", names: np.ndarray, x: np.ndarray, y: np.ndarray) -> None:
    """Label the highest of these dots, where there is room. The limits of `ax` must be final."""
    width, height = size_in_ems(ax)
    across = np.interp(x, ax.get_xlim(), (0, width))
    up = np.interp(y, ax.get_ylim(), (0, height))
    peaks = _highest_peaks(across, up, PEAK_SHARE * width)
    style = {"textcoords": "offset fontsize", "fontsize": LABEL_SIZE, "color": INK, **PLAIN}
    taken: list[Box] = []
    for k, label in zip(peaks, short_labels(names[peaks], NAME_SHARE * width), strict=True):
        length = label_width(label) + 2 * OFFSET
        bottom, top = up[k] + OFFSET / 2, up[k] + LINE_HEIGHT
        for alignment, shift, box in (
            ("left", OFFSET, Box(across[k], across[k] + length, bottom, top)),
            ("right", -OFFSET, Box(across[k] - length, across[k], bottom, top)),
        ):
            is_inside = box.left >= 0 and box.right <= width
            if is_inside and not box.hides(across, up) and not any(map(box.overlaps, taken)):
                ax.annotate(label, (x[k], y[k]), (shift, OFFSET), ha=alignment, **style)
                taken.append(box)
                break


def _highest_peaks(x: np.ndarray, y: np.ndarray, gap: float) -> list[int]:
    """The highest dots that are more than `gap` from each other."""
    peaks: list[int] = []
    candidates = np.argsort(-y, kind="stable")
    while len(candidates) and len(peaks) < MAX_NAMED_PEAKS:
        peaks.append(int(candidates[0]))
        candidates = candidates[np.abs(x[candidates] - x[candidates[0]]) > gap]
    return peaks
