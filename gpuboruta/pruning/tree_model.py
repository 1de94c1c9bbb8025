"""The default model: boosted trees on codes, with all that it takes to predict from a table."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gpuboruta.backend.arrays import as_rows, chunks
from gpuboruta.backend.boosting import Boosted
from gpuboruta.data.codebook import Codebook
from gpuboruta.data.containers import Table, by_columns
from gpuboruta.data.slices import load_columns

CHANCE_MEDIANS = 3  # times the median split's, which in trees that overfit is a chance split
CHANCE_SHARE = 0.01  # of every split's gain counts anyway, which breaks ties among weak columns
BATCH_CELLS = 2**22  # as floats at once, in a prediction


@dataclass(frozen=True)
class TreeModel:
    boosted: Boosted
    columns: np.ndarray  # the positions in X of the columns that the trees take
    book: Codebook  # of those columns
    classes: np.ndarray | None
    centre: float  # A quantity is learnt at unit scale, where float32 and XGBoost's limits suit it.
    scale: float
    max_chance_gain: float = np.inf  # A split that gains more is never put down to chance.

    def output(self, raw: np.ndarray) -> np.ndarray:
        return as_output(raw, self.classes, self.centre, self.scale)

    def predict(self, X: Table) -> np.ndarray:
        """Quantities, or probabilities of rows x classes, from a model `within` X's columns."""
        X = by_columns(X)
        codes = np.empty((len(self.columns), X.shape[0]), np.uint8)
        for part in chunks(len(codes), BATCH_CELLS // X.shape[0]):
            book = self.book.pick(np.arange(part.start, part.stop))
            codes[part] = book.codes(load_columns(X, self.columns[part]))
        return self.output(self.boosted.predict(as_rows(codes)))

    def within(self, columns: np.ndarray) -> "TreeModel":
        """This model on the CPU, for tables that hold just these columns of X."""
        positions = np.searchsorted(columns, self.columns)
        return replace(self, boosted=self.boosted.on_cpu(), columns=positions)

    @cached_property
    def importances(self) -> np.ndarray:
        """Each column's gain, in which what a chance split would gain counts for little.

        Chance splits fall on columns with many values (Strobl and others, 2007). In plain total
        gain, they put a row number above a flag with a real effect.
        """
        columns, gains = self.boosted.splits()
        if not len(gains):
            return np.zeros(len(self.columns))
        chance = min(CHANCE_MEDIANS * np.median(gains), self.max_chance_gain)
        credited = np.maximum(gains - chance, 0) + CHANCE_SHARE * gains
        return np.bincount(columns, credited, len(self.columns))

    def used(self) -> np.ndarray:
        """The columns that the trees split on; one column if they split on none."""
        gains = self.boosted.gains
        return self.columns[gains > 0] if gains.any() else self.columns[:1]


def as_output(
    raw: np.ndarray, classes: np.ndarray | None, centre: float, scale: float
) -> np.ndarray:
    """XGBoost's predictions as quantities, or as rows x classes of probabilities."""
    raw = raw.astype(float)
    if classes is None:
        return centre + scale * raw
    if raw.ndim == 1:
        return np.column_stack([1 - raw, raw])
    return raw / raw.sum(axis=1, keepdims=True)
