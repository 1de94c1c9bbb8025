"""The columns that boosted trees still need once the curves are fitted."""

from functools import partial

import numpy as np

from gpuboruta.backend.arrays import TINY, row_dot
from gpuboruta.backend.trees import TreeParams
from gpuboruta.backend.workers import Workers
from gpuboruta.needed.candidates import Candidates
from gpuboruta.needed.stepwise import Stepwise
from gpuboruta.screening.cross_fitting import CrossFitted
from gpuboruta.screening.failed_calls import tree_codes

MAX_OTHER_COLUMNS = 64  # as in the joint model
MAX_ROUNDS = 5  # Each adds twice as many columns as the one before.
# Two models on the same columns differ by about this share of the error, or by this chi-square.
MIN_SHARE, MIN_CHI_SQUARE = 0.005, 10
# Where a few rows hold most of the error they differ by more, which a paired test allows for.
STANDARD_ERRORS = 1.645  # one-sided, at 5%


class Models:
    """Cross-fitted trees on some of the blocks, beside the forced columns."""

    def __init__(
        self,
        candidates: Candidates,
        halves: np.ndarray,
        params: TreeParams,
        workers: Workers,
        rng: np.random.Generator,
    ) -> None:
        self.candidates, self._put = candidates, workers.device.put
        self._train = partial(CrossFitted, halves=halves, params=params, workers=workers, rng=rng)
        parts = [tree_codes(candidates.tile, rng), candidates.forced_codes]
        self._codes = workers.device.xp.concatenate(parts).take(self._put(candidates.rows), axis=1)

    def fit(self, blocks: np.ndarray, target: np.ndarray) -> CrossFitted:
        forced = np.arange(len(self.candidates.sources), len(self._codes))
        return self._train(self._codes.take(self._put(np.r_[blocks, forced]), axis=0), target)


def best_blocks_first(stepwise: Stepwise, models: Models) -> list[int]:
    """The taken blocks as they were added; or by their gain, if trees predict better than curves.

    Curves cannot see that two columns work together, and would part them in a short list.
    """
    if len(stepwise.taken) < 3:
        return list(stepwise.taken)
    blocks = models.candidates.with_sources(stepwise.taken)
    scale = stepwise.target.std(axis=1, keepdims=True) + TINY
    target, residuals = stepwise.target / scale, stepwise.residuals() / scale
    trees = models.fit(blocks, target)
    by_curves = (target**2 - residuals**2)[: trees.n_outputs].mean(axis=0)
    if not _is_clear(_explained(trees, target) - by_curves):
        return list(stepwise.taken)
    return blocks[np.argsort(-trees.gains()[: len(blocks)], kind="stable")].tolist()


def add_for_trees(stepwise: Stepwise, models: Models) -> None:
    """Take blocks until trees on those predict the residuals as well as trees on many more."""
    candidates = models.candidates
    kept = candidates.with_sources(stepwise.taken)
    others = np.setdiff1d(np.arange(len(candidates.real)), kept)
    if not len(others):
        return
    residuals = stepwise.residuals()
    residuals = residuals / (residuals.std(axis=1, keepdims=True) + TINY)
    fit = partial(models.fit, target=residuals)
    pool = np.union1d(kept, others[np.argsort(candidates.ranks[others])][:MAX_OTHER_COLUMNS])
    full = fit(pool)
    goal = _explained(full, residuals)
    gains = np.zeros(len(candidates.sources))
    gains[pool] = full.gains()[: len(pool)]
    for number in range(MAX_ROUNDS if _is_clear(goal) else 0):
        if not _is_clear(goal - _explained(fit(kept), residuals)):
            return
        for _ in range(2**number):
            priority = gains * np.sqrt(stepwise.tolerances())  # Near-copies share their gain.
            priority[kept] = 0
            if not priority.any():
                return
            stepwise.take(int(priority.argmax()))
            kept = candidates.with_sources(stepwise.taken)


def _explained(models: CrossFitted, residuals: np.ndarray) -> np.ndarray:
    """The fall in each row's held-out squared error, whose mean is R squared.

    The predictions are shrunk as far as their overfitting calls for.
    """
    predictions = models.predictions()
    residuals = residuals[: len(predictions)]
    slopes = row_dot(predictions, residuals) / (row_dot(predictions, predictions) + TINY)
    shrunk = predictions * np.maximum(slopes, 0)[:, None]
    return (residuals**2 - (residuals - shrunk) ** 2).mean(axis=0)


def _is_clear(gains: np.ndarray) -> bool:
    """Whether the mean of the rows' gains is more than two models differ by anyway."""
    standard_error = gains.std() / len(gains) ** 0.5
    threshold = max(MIN_SHARE, MIN_CHI_SQUARE / len(gains), STANDARD_ERRORS * standard_error)
    return bool(gains.mean() > threshold)
