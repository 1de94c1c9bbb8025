"""From importances to hits, p-values and q-values: pure functions of arrays on the device."""

from math import ceil, log2

from gpuboruta.backend.arrays import Array, namespace
from gpuboruta.boruta.importances import Scores

# Real columns count at this share of their importance. It keeps false discoveries clear of the
# allowed rate, which an exact test would exceed in every other fit.
HANDICAP = 0.55


def greedy_round_count(n_columns: int, alpha: float, bonferroni: bool) -> int:
    """Rounds after which a column that hits every other round has missed all with chance alpha."""
    return max(1, ceil(log2((n_columns if bonferroni else 1) / alpha)))


def shadow_thresholds(shadow: Array, perc: float) -> Array:
    xp = namespace(shadow)
    return shadow.max(axis=1) if perc == 100 else xp.percentile(shadow, perc, axis=1)


def evidence(importances: Scores, screen: Scores | None) -> Scores:
    """One number for each column, and for each shadow of each round.

    It is the importance (a column's median over the rounds) plus the screen's score, each in units
    of a round's best shadow. The screen adds power, and orders the columns that no tree used.
    """
    xp = namespace(importances.real)
    measures = [Scores(HANDICAP * xp.median(importances.real, axis=0), importances.shadow)]
    measures += [screen] if screen else []
    real = shadow = 0
    for measure in measures:
        unit = float(xp.maximum(measure.shadow.max(axis=1), 0).mean()) or 1.0
        real, shadow = real + measure.real / unit, shadow + measure.shadow / unit
    return Scores(real, shadow)


def pooled_pvalues(scores: Scores) -> Array:
    """The share of all rounds' shadows that reach each column's score."""
    xp = namespace(scores.real)
    pool = xp.sort(scores.shadow.ravel())
    return (1 + len(pool) - xp.searchsorted(pool, scores.real)) / (1 + len(pool))


def benjamini_hochberg(pvalues: Array) -> Array:
    xp, count = namespace(pvalues), len(pvalues)
    order = xp.argsort(pvalues)
    ranked = pvalues[order] * count / xp.arange(1, count + 1)
    step = 1
    while step < count:  # A running minimum from the right; CuPy has no minimum.accumulate.
        ranked[:-step] = xp.minimum(ranked[:-step], ranked[step:])
        step *= 2
    qvalues = xp.empty_like(ranked)
    qvalues[order] = ranked
    return qvalues


def guard(hits: Array, qvalues: Array, fdr: float | None) -> tuple[Array, Array]:
    """Confirmed and tentative columns. Together they are those with a hit."""
    hit = hits > 0
    confirmed = hit if fdr is None else hit & (qvalues <= fdr)
    return confirmed, hit & ~confirmed
