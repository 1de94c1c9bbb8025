"""Whether a fit is large enough to gain from a GPU. The thresholds are estimates, not measured."""

from typing import NamedTuple

# Launches and waits are estimated to cost a GPU fit 1 to 5 s at any size, and a first fit also
# compiles its kernels. One CPU core selects among this many cells in about 2 s.
GPU_TABLE_CELLS = 50_000_000
# A GPU tree of depth 6 is estimated to wait 2 ms for the host at any size. A CPU core takes about
# 6 ns a cell, and five folds and the final model can each have a core: the two meet here.
GPU_MODEL_CELLS = 2_000_000


class Workload(NamedTuple):
    suits_gpu: bool
    reason: str  # completes "Using this device, as ..."


def table_workload(shape: tuple[int, ...]) -> Workload:
    """Work that passes over every cell of X a few times: binning, screens and rankings."""
    n_rows, n_columns = shape
    return _against_threshold("X", int(n_rows) * int(n_columns), GPU_TABLE_CELLS)


def models_workload(n_rows: int, widths: list[int]) -> Workload:
    """Work that trains boosted trees on each of these numbers of columns."""
    mean_cells = n_rows * sum(widths) // len(widths)
    return _against_threshold("the average model", mean_cells, GPU_MODEL_CELLS)


def _against_threshold(subject: str, n_cells: int, threshold: int) -> Workload:
    reason = f"{subject} has {n_cells:,} cells, and a GPU is estimated to pay from {threshold:,}"
    return Workload(n_cells >= threshold, reason)
