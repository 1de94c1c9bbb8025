"""Training the default trees on one split's codes."""

from typing import Any

import numpy as np

from gpuboruta.backend.arrays import Array, as_rows, namespace, to_host
from gpuboruta.backend.boosting import MAX_ROW_COPIES, Boosting
from gpuboruta.pruning.coding import Coded, code_count
from gpuboruta.pruning.missed_pair import missed_pair
from gpuboruta.pruning.sample import Sample
from gpuboruta.pruning.tree_model import TreeModel, as_output

# The least gain of a split, in each stage of boosting. A gain is about a chi-square with one degree
# of freedom, so chance seldom reaches the first. Interactions and data with little noise need the
# later stages, in which noisy data overfits.
MIN_GAINS = (10.0, 3.0, 1.0, 0.3, 0.0)
# For columns that are fitted before the others. These rounds leave under 1% of a main effect.
HEAD_START_ROUNDS = 15
TALL_ROWS = 10_000  # From here a leaf's mean is precise enough for fewer, longer steps.
# The L2 penalty acts as extra rows in each leaf: a thousandth of the table, from XGBoost's default.
ROWS_PER_PENALTY, MIN_PENALTY, MAX_PENALTY = 1000, 1, 20
MIN_CLASS_SHARE = 1e-6  # of a class that a fold lacks, whose log-odds would be infinite


def tree_settings(n_rows: int) -> dict[str, Any]:
    """XGBoost's parameters for a table of this many rows. Nothing in them is random."""
    is_tall = n_rows >= TALL_ROWS
    return {
        "max_depth": 6,
        "learning_rate": 0.4 if is_tall else 0.3,
        "max_bin": code_count(n_rows),
        "reg_lambda": float(np.clip(n_rows / ROWS_PER_PENALTY, MIN_PENALTY, MAX_PENALTY)),
        "n_estimators": 30 if is_tall else 50,
    }


class TreeTrainer:
    """Trains on any columns of a split's training rows."""

    def __init__(
        self, coded: Coded, sample: Sample, forced: np.ndarray | None = None, n_threads: int = 1
    ) -> None:
        self.coded = coded
        self.sample = sample
        self._forced = np.empty(0, int) if forced is None else forced
        self._n_threads = n_threads
        rows = coded.split.train
        self._truth = sample.numbers[rows]
        self._weights = _effective_weights(sample.counts_at(rows))
        self._centre, self._scale = self._standardisation()
        self._label = (self._truth - self._centre) / self._scale
        self._settings = self._xgboost_settings()
        self._top_codes = to_host(coded.train.max(axis=1))
        self._pair: np.ndarray | None = None  # looked for at the first fit, on the fold's thread

    def train(self, columns: np.ndarray, min_gain: float) -> tuple[TreeModel, np.ndarray]:
        """A model whose last stage has this `min_gain`, and its output for the training rows."""
        xp = namespace(self.coded.train)
        codes = self.coded.train[xp.asarray(columns)]
        boosting = self.start(codes, columns)
        for stage in sorted({*MIN_GAINS, min_gain}, reverse=True):
            boosting.grow(stage)
            if stage <= min_gain and boosting.has_splits:  # No split would leave no ranking.
                break
        boosted, raw = boosting.finish()
        model = TreeModel(
            boosted,
            columns,
            self.coded.book.pick(columns),
            self.sample.classes,
            self._centre,
            self._scale,
            max_chance_gain=MIN_GAINS[0],
        )
        return model, self.output(raw)

    def start(
        self, codes: Array, columns: np.ndarray, positions: np.ndarray | slice = slice(None)
    ) -> Boosting:
        """A model before its first stage. `codes` are `columns` x these `positions` among the rows.

        The forced columns are fitted first, or a proxy of one would take a share of its gain. Then
        comes a pair that the trees would miss.
        """
        if self._pair is None:
            self._pair = missed_pair(self.coded, self.sample, self._first_stage_residuals)
        boosting = self._new_model(codes, columns, positions)
        is_forced = np.isin(columns, self._forced)
        if is_forced.any():
            boosting.grow_on(is_forced, MIN_GAINS[0], HEAD_START_ROUNDS)
        is_in_pair = np.isin(columns, self._pair)
        if is_in_pair.sum() == 2:
            boosting.grow_on(is_in_pair, MIN_GAINS[-1], HEAD_START_ROUNDS)
        return boosting

    def output(self, raw: np.ndarray) -> np.ndarray:
        return as_output(raw, self.sample.classes, self._centre, self._scale)

    def _new_model(
        self, codes: Array, columns: np.ndarray, positions: np.ndarray | slice
    ) -> Boosting:
        return Boosting(
            as_rows(codes),
            self._label[positions],
            None if self._weights is None else self._weights[positions],
            self._settings,
            self._top_codes[columns],
            self._n_threads,
        )

    def _first_stage_residuals(
        self, codes: Array, columns: np.ndarray, positions: slice
    ) -> np.ndarray:
        """Weighted, one a row. For classes, they are those of the commonest one's probability."""
        boosting = self._new_model(codes, columns, positions)
        boosting.grow(MIN_GAINS[0])
        _, raw = boosting.finish()
        if self.sample.classes is None:
            residuals = self._label[positions] - raw
        else:
            commonest = np.bincount(self._truth).argmax()
            residuals = (self._truth[positions] == commonest) - self.output(raw)[:, commonest]
        return residuals if self._weights is None else residuals * self._weights[positions]

    def _standardisation(self) -> tuple[float, float]:
        """A quantity's mean and standard deviation. Classes are left as they are."""
        if self.sample.classes is not None:
            return 0.0, 1.0
        mean = float(np.average(self._truth, weights=self._weights))
        variance = np.average((self._truth - mean) ** 2, weights=self._weights)
        return mean, float(np.sqrt(variance)) or 1.0

    def _xgboost_settings(self) -> dict[str, Any]:
        settings = tree_settings(len(self.sample.kept))
        classes = self.sample.classes
        if classes is None:
            settings["reg_lambda"] = max(settings["reg_lambda"], _outlier_penalty(self._label))
            return settings | {"objective": "reg:squarederror", "base_score": 0}
        if len(classes) == 2:
            share = np.average(self._truth, weights=self._weights)
            share = np.clip(share, MIN_CLASS_SHARE, 1 - MIN_CLASS_SHARE)
            return settings | {"objective": "binary:logistic", "base_score": float(share)}
        return settings | {"objective": "multi:softprob", "num_class": len(classes)}


def _outlier_penalty(label: np.ndarray) -> float:
    """The L2 penalty under which no single row earns a split in the first two stages.

    A leaf of one row with the standardised label z gains z**2 / (1 + penalty) (Chen and Guestrin,
    2016, equation 7). Without this, trees on a heavy-tailed y rank the columns by a few outliers.
    """
    return float((label**2).max() / MIN_GAINS[1] - 1)


def _effective_weights(counts: np.ndarray | None) -> np.ndarray | None:
    """Weights that add up to the effective sample size (Kish, 1965), so chance gains no more.

    Otherwise the weights that balance a rare class would pass each of its rows for a hundred.
    """
    if counts is None or counts.sum() <= MAX_ROW_COPIES:
        return counts
    return counts * counts.sum() / (counts @ counts)
