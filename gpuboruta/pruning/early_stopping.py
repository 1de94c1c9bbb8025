"""The stage at which a fold's trees stop, from rows held out inside its training rows."""

from collections.abc import Iterator

import numpy as np

from gpuboruta.backend.arrays import as_rows, namespace
from gpuboruta.pruning.information import Information
from gpuboruta.pruning.scoring import row_losses
from gpuboruta.pruning.splits import Split
from gpuboruta.pruning.tree_training import MIN_GAINS, TreeTrainer

FEWEST_ROWS = 50  # Fewer cannot tell the stages apart, and have too few splits to spare any.
# A gain's chance level changes little with the size of a table, so small models will do.
MOST_ROWS, MOST_COLUMNS, MOST_HOLDOUTS = 4096, 64, 2
# Trees can go further once most noise columns are gone, so the stage is chosen again when the width
# has changed by this ratio.
WIDTH_RATIO = 3
# Columns with no effect alone, such as a latitude and a longitude, are found only among very few.
FEW_COLUMNS, WIDTH_RATIO_AMONG_FEW = 8, 2


class EarlyStopping:
    """One choice serves a range of sizes, so that their scores differ by their columns alone."""

    def __init__(self, trainer: TreeTrainer, holdouts: list[Split]) -> None:
        usable = [split for split in holdouts if len(split.train) and len(split.test)]
        self._holdouts = [Split(*map(_thinned, split)) for split in usable[:MOST_HOLDOUTS]]
        self._trainer, self._width, self._min_gain = trainer, 0, MIN_GAINS[-1]

    def min_gain(self, columns: np.ndarray) -> float:
        if len(self._trainer.coded.split.train) < FEWEST_ROWS or not self._holdouts:
            return MIN_GAINS[-1]
        width = min(len(columns), MOST_COLUMNS)
        narrower, wider = sorted((width, self._width))
        ratio = WIDTH_RATIO_AMONG_FEW if width <= FEW_COLUMNS else WIDTH_RATIO
        if wider >= ratio * narrower:
            self._width, self._min_gain = width, self._choose(columns)
        return self._min_gain

    def _choose(self, columns: np.ndarray) -> float:
        """The earliest stage whose held-out loss is within one standard error of the best."""
        held_out = np.concatenate([split.test for split in self._holdouts])
        weights = self._trainer.sample.weights_at(held_out)
        stages = (_staged_losses(self._trainer, columns, split) for split in self._holdouts)
        losses: list[np.ndarray] = []
        for parts in zip(*stages, strict=True):
            losses.append(np.concatenate(parts))
            is_near = _near_the_best(np.array(losses), weights)
            if not is_near[-1]:  # The trees overfit, and later stages would do so more.
                break
        return MIN_GAINS[is_near.argmax()]


def _thinned(rows: np.ndarray) -> np.ndarray:
    if len(rows) <= MOST_ROWS:
        return rows
    return np.sort(np.random.default_rng(len(rows)).choice(rows, MOST_ROWS, replace=False))


def _staged_losses(
    trainer: TreeTrainer, columns: np.ndarray, holdout: Split
) -> Iterator[np.ndarray]:
    """After each stage, the loss of each held-out row."""
    sample, rows, xp = trainer.sample, trainer.coded.split.train, namespace(trainer.coded.train)
    codes, order = trainer.coded.train[xp.asarray(columns)], np.argsort(rows)
    train_at, test_at = (order[np.searchsorted(rows, part, sorter=order)] for part in holdout)
    train, test = (codes.take(xp.asarray(at), axis=1) for at in (train_at, test_at))
    if len(columns) > MOST_COLUMNS:
        relevance = Information(train, sample, holdout.train).with_outcome()
        best = np.sort(np.argsort(-relevance, kind="stable")[:MOST_COLUMNS])
        columns, train, test = columns[best], train[xp.asarray(best)], test[xp.asarray(best)]
    boosting, test = trainer.start(train, columns, train_at), as_rows(test)
    for min_gain in MIN_GAINS:
        if not boosting.is_full:
            boosting.grow(min_gain)
            losses = row_losses(trainer.output(boosting.predict(test)), sample, holdout.test)
        yield losses


def _near_the_best(losses: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """For `losses` of stages x rows, whether each stage is within a paired standard error."""
    weights = np.ones(losses.shape[1]) if weights is None else weights
    shares = weights / weights.sum()
    excess = losses - losses[(losses @ shares).argmin()]
    mean = excess @ shares
    standard_error = np.sqrt((excess - mean[:, None]) ** 2 @ shares**2)
    return mean <= standard_error
