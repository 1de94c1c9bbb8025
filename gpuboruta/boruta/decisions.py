"""From importances to hits, p-values and q-values: pure functions of arrays on the device."""

from math import ceil, log, log2

from gpuboruta.backend.arrays import Array, namespace
from gpuboruta.boruta.judge import Gains, Scores

TAIL_SHADOWS = 50  # Their count has a relative standard error of 1 / sqrt(50).
TIE = 1e-3  # Evidence, or a share of a gain, that differs by less is equal but for rounding.
MIN_PVALUE = 1e-300  # so that its logarithm can be plotted


def greedy_round_count(n_columns: int, alpha: float, bonferroni: bool) -> int:
    """Rounds after which a column that hits every other round has missed all with chance alpha."""
    return max(1, ceil(log2((n_columns if bonferroni else 1) / alpha)))


def shadow_thresholds(shadow: Array, perc: float) -> Array:
    """From rounds x shadows, the importance that a column must exceed in each round."""
    xp = namespace(shadow)
    return shadow.max(axis=1) if perc == 100 else xp.percentile(shadow, perc, axis=1)


def find_hits(gains: Gains) -> Array:
    """Rounds x columns: whether each gained more than the round's shadows.

    Among a dozen rows many split the classes perfectly, so the screens settle equal gains.
    """
    thresholds = gains.thresholds[:, None]
    if gains.threshold_scores is None:
        return gains.real > thresholds
    is_tie = abs(gains.real - thresholds) < TIE * thresholds
    has_more_evidence = gains.scores.real > gains.threshold_scores[:, None] + TIE
    return namespace(is_tie).where(is_tie, has_more_evidence, gains.real > thresholds)


def pvalues(gains: Gains) -> tuple[Array, Array]:
    """Each column's p-value, and the share of all shadows that did as well."""
    if not gains.is_screened:
        pooled = pooled_pvalues(gains.scores)
        return pooled, pooled
    among_shadows = shadow_pvalues(gains.scores)
    return calibrated_pvalues(gains.scores.real, among_shadows), among_shadows


def pooled_pvalues(scores: Scores) -> Array:
    """The share of all rounds' shadows that reach each score, never 0 (Phipson and Smyth, 2010)."""
    xp = namespace(scores.real)
    pool = xp.sort(scores.shadow.ravel())
    return (1 + len(pool) - xp.searchsorted(pool, scores.real)) / (1 + len(pool))


def nominal_pvalues(evidence: Array) -> Array:
    """The p-values that evidence stands for. Weak evidence is a bound above 1, and stays below."""
    xp = namespace(evidence)
    return -xp.expm1(-xp.exp(-evidence.astype(float)))


def calibrated_pvalues(evidence: Array, shadow_pvalues: Array) -> Array:
    """The larger of each column's nominal p-value, and its p-value among the shadows."""
    return namespace(evidence).maximum(shadow_pvalues, nominal_pvalues(evidence))


def shadow_pvalues(evidence: Scores) -> Array:
    """The share of shadows with as much evidence as each column. For null columns it is uniform.

    Among the best few shadows that share follows an exponential tail (Knijnenburg et al., 2009),
    at their own slope if that is flatter than theory's. Beyond them it has theory's: a slope
    fitted to so few would move a small p-value by powers of ten from seed to seed.
    """
    xp = namespace(evidence.real)
    pool = xp.sort((evidence.shadow if evidence.pool is None else evidence.pool).ravel())
    n_tail = max(min(TAIL_SHADOWS, len(pool) // 4), 1)
    n_reaching = (len(pool) - xp.searchsorted(pool, evidence.real - TIE)).astype(float)
    excess = xp.maximum(evidence.real - pool[-n_tail - 1], 0.0).astype(float)
    shares = (xp.maximum(n_reaching, float(n_tail)) + 1) / (1 + len(pool))
    mean_excess = (pool[-n_tail:] - pool[-n_tail - 1]).mean()
    scale = xp.maximum(mean_excess - 1 / n_tail**0.5, 1.0)  # less one standard error
    shares *= xp.exp(xp.minimum(excess, log(n_tail)) * (1 - 1 / scale) - excess)
    # Where the shadows' own tail is heavier, as when many tie among few rows, their count stands.
    shares = xp.maximum(shares, (n_reaching - 1) / len(pool))
    if evidence.pool is not None:  # The others had fewer tests, but reach further into the tail.
        best = xp.sort(evidence.shadow[evidence.shadow > pool[-n_tail - 1]])
        n_reaching = len(best) - xp.searchsorted(best, evidence.real - TIE)
        shares = xp.maximum(shares, (n_reaching - 1) / evidence.shadow.size)
    return xp.maximum(shares, MIN_PVALUE)


def benjamini_hochberg(pvalues: Array) -> Array:
    """The q-values of Benjamini and Hochberg (1995)."""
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
