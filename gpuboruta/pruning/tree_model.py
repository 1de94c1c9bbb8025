"""The default model: boosted trees on codes, with all that it takes to predict from a table."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from gpuboruta.backend.arrays import as_rows, chunks, namespace
from gpuboruta.backend.boosting import Boosted, boost
from gpuboruta.backend.device import Device
from gpuboruta.data.containers import Table, by_columns
from gpuboruta.data.slices import load_columns
from gpuboruta.pruning.coding import Codebook, Coded, code_count
from gpuboruta.pruning.sample import Sample

CHANCE_GAIN = 3  # times the median split's
CHANCE_SHARE = 0.01


def tree_settings(n_rows: int) -> dict[str, Any]:
    """XGBoost's parameters for a table of this many rows. Nothing in them is random."""
    return {
        "max_depth": 6,
        "learning_rate": 0.3,
        "max_bin": code_count(n_rows),
        # Many rows offer many chance splits: stricter and fewer trees predict better there.
        "gamma": min(n_rows // 2500 / 4, 2.0),
        "reg_lambda": float(np.clip(n_rows / 1000, 1, 20)),
        "n_estimators": 50 if n_rows < 10_000 else 30,
    }


@dataclass(frozen=True)
class TreeModel:
    boosted: Boosted
    columns: np.ndarray  # the positions in X of the columns that the trees take
    book: Codebook  # of those columns
    classes: np.ndarray | None
    centre: float  # A quantity is learnt at unit scale, where float32 and XGBoost's limits suit it.
    scale: float

    def output(self, raw: np.ndarray) -> np.ndarray:
        """XGBoost's predictions as quantities, or as one probability for each class."""
        raw = raw.astype(float)
        if self.classes is None:
            return self.centre + self.scale * raw
        if raw.ndim == 1:
            return np.column_stack([1 - raw, raw])
        return raw / raw.sum(axis=1, keepdims=True)

    def predict(self, X: Table) -> np.ndarray:
        """From a model that is `within` the columns of X."""
        X, codes = by_columns(X), np.empty((len(self.columns), X.shape[0]), np.uint8)
        for part in chunks(len(codes), 2**22 // X.shape[0]):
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

        Most splits fit noise, and fall on columns with many values. In plain total gain, they put
        a row number above a flag with a real effect.
        """
        columns, gains = self.boosted.splits()
        if not len(gains):
            return np.zeros(len(self.columns))
        beyond = np.maximum(gains - CHANCE_GAIN * np.median(gains), 0)
        return np.bincount(columns, beyond + CHANCE_SHARE * gains, len(self.columns))

    def used(self) -> np.ndarray:
        """The columns that the trees split on; one column if they split on none."""
        gains = self.boosted.gains
        return self.columns[gains > 0] if gains.any() else self.columns[:1]


def train_trees(
    coded: Coded, columns: np.ndarray, sample: Sample, device: Device
) -> tuple[TreeModel, np.ndarray]:
    """A model of a split's training rows, and its output for them."""
    rows, classes = coded.split.train, sample.classes
    label, counts, centre, scale = sample.numbers[rows], sample.counts_at(rows), 0.0, 1.0
    settings = tree_settings(len(sample.kept))
    if classes is None:
        centre = float(np.average(label, weights=counts))
        scale = float(np.sqrt(np.average((label - centre) ** 2, weights=counts))) or 1.0
        settings |= {"objective": "reg:squarederror", "base_score": 0}
    elif len(classes) == 2:
        share = np.clip(np.average(label, weights=counts), 1e-6, 1 - 1e-6)
        settings |= {"objective": "binary:logistic", "base_score": float(share)}
    else:
        settings |= {"objective": "multi:softprob", "num_class": len(classes)}
    codes = coded.train[namespace(coded.train).asarray(columns)]
    boosted, raw = boost(codes, (label - centre) / scale, counts, settings, device)
    model = TreeModel(boosted, columns, coded.book.pick(columns), classes, centre, scale)
    return model, model.output(raw)
