"""The stage at which a fold's trees stop, from rows held out inside its training rows."""

from collections.abc import Iterator

import numpy as np

from gpuboruta.backend.arrays import as_rows, namespace
from gpuboruta.pruning.information import most_informative
from gpuboruta.pruning.scoring import row_losses
from gpuboruta.pruning.splits import Split
from gpuboruta.pruning.tree_training import MIN_GAINS, TreeTrainer

MIN_ROWS = 50  # Fewer cannot tell the stages apart, and have too few splits to spare any.
# A gain's chance level changes little with the size of a table, so small models will do.
MAX_ROWS, MAX_COLUMNS, MAX_HOLDOUTS = 4096, 64, 2
# Trees can go further once most noise columns are gone, so the stage is chosen again when the
# number of columns has changed by this ratio. Below MIN_COLUMNS, the stage no longer changes.
WIDTH_RATIO, MIN_COLUMNS = 3, 8


class EarlyStopping:
    """One choice serves a range of sizes, so that their scores differ by their columns alone."""

    def __init__(self, trainer: TreeTrainer, holdouts: list[Split]) -> None:
        usable = [split for split in holdouts if not split.has_empty_side]
        self._holdouts = [
            Split(_subsample(split.train), _subsample(split.test))
            for split in usable[:MAX_HOLDOUTS]
        ]
        self._trainer = trainer
        self._width = 0  # the number of columns at the last choice
        self._min_gain = MIN_GAINS[-1]

    def min_gain(self, columns: np.ndarray) -> float:
        """The entry of `MIN_GAINS` at which a model of these columns should stop."""
        if len(self._trainer.coded.split.train) < MIN_ROWS or not self._holdouts:
            return MIN_GAINS[-1]
        width = int(np.clip(len(columns), MIN_COLUMNS, MAX_COLUMNS))
        narrower, wider = sorted((width, self._width))
        if wider >= WIDTH_RATIO * narrower:
            self._width = width
            self._min_gain = self._choose(columns)
        return self._min_gain

    def _choose(self, columns: np.ndarray) -> float:
        """The earliest stage whose held-out loss is within one standard error of the best.

        This is the one-standard-error rule of Breiman, Friedman, Olshen and Stone (1984).
        """
        held_out = np.concatenate([split.test for split in self._holdouts])
        weights = self._trainer.sample.weights_at(held_out)
        by_holdout = [_staged_losses(self._trainer, columns, split) for split in self._holdouts]
        losses: list[np.ndarray] = []
        for stage_losses in zip(*by_holdout, strict=True):
            losses.append(np.concatenate(stage_losses))
            is_near_best = _within_one_standard_error(np.array(losses), weights)
            if not is_near_best[-1]:  # The trees overfit, and later stages would do so more.
                break
        return MIN_GAINS[is_near_best.argmax()]


def _subsample(rows: np.ndarray) -> np.ndarray:
    if len(rows) <= MAX_ROWS:
        return rows
    rng = np.random.default_rng(len(rows))
    return np.sort(rng.choice(rows, MAX_ROWS, replace=False))


def _staged_losses(
    trainer: TreeTrainer, columns: np.ndarray, holdout: Split
) -> Iterator[np.ndarray]:
    """After each stage, the loss of each held-out row."""
    sample, coded = trainer.sample, trainer.coded
    xp = namespace(coded.train)
    codes = coded.train[xp.asarray(columns)]
    train_positions = _positions(holdout.train, coded.split.train)
    test_positions = _positions(holdout.test, coded.split.train)
    train = codes.take(xp.asarray(train_positions), axis=1)
    test = codes.take(xp.asarray(test_positions), axis=1)
    if len(columns) > MAX_COLUMNS:
        best = most_informative(train, sample, holdout.train, MAX_COLUMNS)
        columns = columns[best]
        train, test = train[xp.asarray(best)], test[xp.asarray(best)]
    boosting = trainer.start(train, columns, train_positions)
    test_rows = as_rows(test)
    for min_gain in MIN_GAINS:
        if not boosting.is_full:
            boosting.grow(min_gain)
            output = trainer.output(boosting.predict(test_rows))
            losses = row_losses(output, sample, holdout.test)
        yield losses


def _positions(some: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Where each of `some` stands in `rows`, which need not be sorted."""
    order = np.argsort(rows)
    return order[np.searchsorted(rows, some, sorter=order)]


def _within_one_standard_error(losses: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """For `losses` of stages x rows, whether each is within a paired standard error of the best."""
    weights = np.ones(losses.shape[1]) if weights is None else weights
    shares = weights / weights.sum()
    best = (losses @ shares).argmin()
    excess = losses - losses[best]
    mean = excess @ shares
    standard_error = np.sqrt((excess - mean[:, None]) ** 2 @ shares**2)
    return mean <= standard_error
