"""The columns that boosted trees still need once the curves are fitted."""

import numpy as np

from gpuboruta.backend.arrays import row_dot
from gpuboruta.backend.workers import Workers
from gpuboruta.boruta.boosted import CrossFitted, TreeParams, tree_codes
from gpuboruta.needed.candidates import Candidates
from gpuboruta.needed.stepwise import Stepwise

MOST_OTHER_COLUMNS = 64  # as in the engine's own model
MOST_ROUNDS = 5  # Each adds twice as many columns as the one before.
# Two models on the same columns differ by about this share of the error, or by this chi-square.
LEAST_SHARE, LEAST_CHI_SQUARE = 0.005, 10


def add_for_trees(
    stepwise: Stepwise,
    candidates: Candidates,
    halves: np.ndarray,
    params: TreeParams,
    workers: Workers,
    rng: np.random.Generator,
) -> None:
    """Take blocks until trees on those predict the residuals as well as trees on many more."""
    kept = candidates.with_sources(stepwise.taken)
    others = np.setdiff1d(np.arange(len(candidates.real)), kept)
    if not len(others):
        return
    residuals = stepwise.residuals()
    residuals = residuals / (residuals.std(axis=1, keepdims=True) + 1e-30)
    put = workers.device.put
    codes = workers.device.xp.concatenate(
        [tree_codes(candidates.tile, rng), candidates.forced_codes]
    )
    codes = codes.take(put(candidates.rows), axis=1)
    forced = np.arange(len(candidates.sources), len(codes))

    def fit(blocks: np.ndarray) -> CrossFitted:
        chosen = codes.take(put(np.r_[blocks, forced]), axis=0)
        return CrossFitted(chosen, residuals, halves, params, workers, rng)

    pool = np.union1d(kept, others[np.argsort(candidates.ranks[others])][:MOST_OTHER_COLUMNS])
    full = fit(pool)
    goal = _explained(full, residuals) - max(LEAST_SHARE, LEAST_CHI_SQUARE / len(halves))
    gains = np.zeros(len(candidates.sources))
    gains[pool] = full.gains()[: len(pool)]
    for number in range(MOST_ROUNDS if goal > 0 else 0):
        if _explained(fit(kept), residuals) >= goal:
            return
        for _ in range(2**number):
            priority = gains * np.sqrt(stepwise.novelty())  # Near-copies share their gain.
            priority[kept] = 0
            if not priority.any():
                return
            stepwise.take(int(priority.argmax()))
            kept = candidates.with_sources(stepwise.taken)


def _explained(models: CrossFitted, residuals: np.ndarray) -> float:
    """The held-out R squared, with the predictions shrunk as far as their overfitting calls for."""
    predictions = models.predictions()
    products = np.maximum(row_dot(predictions, residuals[: len(predictions)]), 0)
    squares = products**2 / (row_dot(predictions, predictions) + 1e-30)
    return float(squares.mean()) / residuals.shape[1]
