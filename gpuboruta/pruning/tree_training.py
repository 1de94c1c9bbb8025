"""Training the default trees on one split's codes."""

from typing import Any

import numpy as np

from gpuboruta.backend.arrays import Array, as_rows, namespace, to_host
from gpuboruta.backend.boosting import MOST_COPIES, Boosting
from gpuboruta.pruning.coding import Coded, code_count
from gpuboruta.pruning.sample import Sample
from gpuboruta.pruning.tree_model import TreeModel, as_output

# The least gain of a split, in each stage of boosting. A gain is about a chi-square with one degree
# of freedom, so chance seldom reaches the first. Interactions and data with little noise need the
# later stages, in which noisy data overfits.
MIN_GAINS = (10.0, 3.0, 1.0, 0.3, 0.0)
FORCED_ROUNDS = 15  # They leave under a hundredth of a main effect.
TALL_ROWS = 10_000  # From here a leaf's mean is sure enough for fewer, longer steps.
LEAST_SHARE = 1e-6  # of a class that a fold lacks, whose log-odds would be infinite


def tree_settings(n_rows: int) -> dict[str, Any]:
    """XGBoost's parameters for a table of this many rows. Nothing in them is random."""
    is_tall = n_rows >= TALL_ROWS
    return {
        "max_depth": 6,
        "learning_rate": 0.4 if is_tall else 0.3,
        "max_bin": code_count(n_rows),
        "reg_lambda": float(np.clip(n_rows / 1000, 1, 20)),
        "n_estimators": 30 if is_tall else 50,
    }


class TreeTrainer:
    """Trains on any columns of a split's training rows."""

    def __init__(
        self, coded: Coded, sample: Sample, forced: np.ndarray | None = None, n_threads: int = 1
    ) -> None:
        self.coded, self.sample, self._n_threads = coded, sample, n_threads
        self._forced = np.empty(0, int) if forced is None else forced
        rows, classes = coded.split.train, sample.classes
        label, self._counts = sample.numbers[rows], _effective(sample.counts_at(rows))
        mean = float(np.average(label, weights=self._counts))
        self._settings, self._centre, self._scale = tree_settings(len(sample.kept)), 0.0, 1.0
        if classes is None:
            variance = np.average((label - mean) ** 2, weights=self._counts)
            self._centre, self._scale = mean, float(np.sqrt(variance)) or 1.0
            self._settings |= {"objective": "reg:squarederror", "base_score": 0}
        elif len(classes) == 2:
            share = float(np.clip(mean, LEAST_SHARE, 1 - LEAST_SHARE))
            self._settings |= {"objective": "binary:logistic", "base_score": share}
        else:
            self._settings |= {"objective": "multi:softprob", "num_class": len(classes)}
        self._label = (label - self._centre) / self._scale
        if classes is None:
            penalty = max(self._settings["reg_lambda"], _outlier_penalty(self._label))
            self._settings["reg_lambda"] = penalty
        self._top_codes = to_host(coded.train.max(axis=1))

    def train(self, columns: np.ndarray, min_gain: float) -> tuple[TreeModel, np.ndarray]:
        """A model whose last stage has this `min_gain`, and its output for the training rows."""
        codes = self.coded.train
        boosting = self.start(codes[namespace(codes).asarray(columns)], columns)
        for stage in sorted({*MIN_GAINS, min_gain}, reverse=True):
            boosting.grow(stage)
            if stage <= min_gain and boosting.has_splits:  # No split would leave no ranking.
                break
        boosted, raw = boosting.finish()
        book, classes = self.coded.book.pick(columns), self.sample.classes
        model = TreeModel(boosted, columns, book, classes, self._centre, self._scale, MIN_GAINS[0])
        return model, self.output(raw)

    def start(
        self, codes: Array, columns: np.ndarray, positions: np.ndarray | slice = slice(None)
    ) -> Boosting:
        """A model before its first stage. `codes` are `columns` x these `positions` among the rows.

        The forced columns are fitted first, or a proxy of one would take a share of its gain.
        """
        label, top_codes = self._label[positions], self._top_codes[columns]
        counts = None if self._counts is None else self._counts[positions]
        rows = as_rows(codes)
        boosting = Boosting(rows, label, counts, self._settings, top_codes, self._n_threads)
        if (is_forced := np.isin(columns, self._forced)).any():
            boosting.grow_on(is_forced, MIN_GAINS[0], FORCED_ROUNDS)
        return boosting

    def output(self, raw: np.ndarray) -> np.ndarray:
        return as_output(raw, self.sample.classes, self._centre, self._scale)


def _outlier_penalty(label: np.ndarray) -> float:
    """The L2 penalty under which no single row earns a split in the first two stages.

    A leaf of one row with the standardised label z gains z**2 / (1 + penalty) (Chen and Guestrin,
    2016, equation 7). Without this, trees on a heavy-tailed y rank the columns by a few outliers.
    """
    return float((label**2).max() / MIN_GAINS[1] - 1)


def _effective(counts: np.ndarray | None) -> np.ndarray | None:
    """Weights that add up to Kish's effective sample size, so that chance gains no more by them.

    Or the weights that balance a rare class would pass each of its rows for a hundred.
    """
    if counts is None or counts.sum() <= MOST_COPIES:
        return counts
    return counts * counts.sum() / (counts @ counts)
