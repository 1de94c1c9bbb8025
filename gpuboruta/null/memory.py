"""Whether vectors are in random order along the rows."""

from math import log

import numpy as np

from gpuboruta.backend.arrays import TINY, Array, cosine_transform, namespace, row_dot, row_products
from gpuboruta.stats.factor import Factor
from gpuboruta.stats.tails import neg_log_p

SHORTEST_SERIES = 12  # Fewer steps cannot show an autocorrelation at p = 0.01.
# A negative autocorrelation this weak adds an eighth to a variance, and a fit can leave one behind.
HARMLESS_ALTERNATION = 0.25


def memory_evidence(vectors: Array, steps: Factor | None, alternates: bool = False) -> Array:
    """-log p that each of vectors x rows is in random order. The rows of a step count as one.

    It is the best of the lag-one autocorrelation, and of the share of the variance in the slowest
    1, 4, 16, ... cosines, which shows a slow drift under much noise. With `alternates`, it is
    that of a negative autocorrelation alone.
    """
    xp, vectors = namespace(vectors), _by_step(vectors, steps)
    n_steps = vectors.shape[1]
    if n_steps < SHORTEST_SERIES:
        return xp.zeros(len(vectors), "float32")
    power = cosine_transform(vectors)[:, 1:] ** 2
    power *= (n_steps - 1) / (power.sum(axis=1, keepdims=True) + TINY)
    cosines = np.cos(np.arange(1, n_steps, dtype=np.float32) * np.float32(np.pi / n_steps))
    correlation = row_products(xp.asarray(cosines), power) / n_steps
    beyond = xp.maximum(-correlation - HARMLESS_ALTERNATION if alternates else correlation, 0.0)
    of_lag = neg_log_p(beyond * beyond * n_steps, 1.0)
    if alternates:
        return of_lag
    counts = (4 ** np.arange(int(log(n_steps, 4)))).tolist()
    slowest = xp.stack([power[:, :count].sum(axis=1) for count in counts])
    drift = neg_log_p(slowest, xp.asarray(np.array(counts, np.float32))[:, None]).max(axis=0)
    # Each test gets half of the level, and the first is in effect one-sided.
    return xp.maximum(of_lag, drift - log(2 * len(counts)))


def lag_one(vectors: np.ndarray, steps: Factor | None) -> np.ndarray:
    """The autocorrelation of each of the centred vectors x rows."""
    vectors = _by_step(vectors, steps)
    return row_dot(vectors[:, 1:], vectors[:, :-1]) / (row_dot(vectors, vectors) + TINY)


def _by_step(vectors: Array, steps: Factor | None) -> Array:
    if steps is None:
        return vectors
    return steps.sums(vectors) / steps.sums(namespace(vectors).ones_like(vectors[:1]))
