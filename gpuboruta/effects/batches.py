"""A few columns' own numbers, with the unit in which an effect on them is counted."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from gpuboruta.backend.arrays import Array, as_index, to_host
from gpuboruta.data.coded_table import CodedTable
from gpuboruta.effects.comparisons import second_of_two, spelled

PER_UNIT, PER_ALLELE = "per unit", "per allele"


class Batch(NamedTuple):
    """Columns x rows, on the device."""

    numbers: Array  # as given, or 0 and 1 for two levels; 0 where they are not known
    is_known: Array  # neither blank nor infinite
    codes: Array
    is_blank: Array
    units: np.ndarray  # of each column, in words; None for a category that has no order
    levels: np.ndarray  # the one that is 1, of a category that has two; else None

    def pick(self, is_chosen: np.ndarray) -> "Batch":
        index = as_index(np.flatnonzero(is_chosen), self.codes)
        numbers, is_known, codes, is_blank = (array[index] for array in self[:-2])
        return Batch(
            numbers, is_known, codes, is_blank, self.units[is_chosen], self.levels[is_chosen]
        )


def read_batch(table: CodedTable, columns: np.ndarray) -> Batch:
    """The columns at these ascending positions."""
    device = table.workers.device
    numbers, is_category = table.values(columns, device)
    numbers, units = numbers.copy(), np.full(len(columns), PER_UNIT, object)
    if (frequencies := table.frequencies()) is not None:
        units[~np.isnan(frequencies[columns])] = PER_ALLELE
    codes, levels = table.take(columns).codes.copy(), np.full(len(columns), None)
    for k in np.flatnonzero(is_category).tolist():
        indicator, labels = _as_indicator(to_host(numbers[k]), table.cells(columns[k]))
        numbers[k], units[k] = device.put(indicator), None
        if labels is not None:
            levels[k], units[k] = labels[1], f"for {labels[1]} against {labels[0]}"
            # A category's own codes are in no order.
            codes[k] = device.put((indicator == 1).astype(np.uint8))
    is_known, is_blank = device.xp.isfinite(numbers), device.xp.isnan(numbers)
    numbers[~is_known] = 0
    return Batch(numbers, is_known, codes, is_blank, units, levels)


def _as_indicator(levels: np.ndarray, cells: pd.Series) -> tuple[np.ndarray, list[str] | None]:
    """1 for the second of two levels and 0 for the first, with NaN for a blank; and both labels."""
    is_blank = cells.isna().to_numpy()
    distinct, first_rows = np.unique(levels[~is_blank], return_index=True)
    if len(distinct) != 2:
        return np.where(is_blank, np.nan, 0), None
    labels = cells[~is_blank].iloc[first_rows].tolist()
    second = second_of_two(labels)
    in_order = [spelled(labels[1 - second]), spelled(labels[second])]
    return np.where(is_blank, np.nan, levels == distinct[second]), in_order
