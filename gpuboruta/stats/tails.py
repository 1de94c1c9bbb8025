"""The chi-square tail as -log p, on either device and far past where p itself underflows."""

from math import log, pi

from gpuboruta.backend.arrays import Array, namespace


def neg_log_p(chi_square: Array, degrees_of_freedom: Array | float) -> Array:
    """-log P(X >= chi_square), by the saddlepoint approximation of Lugannani and Rice (1980).

    Its denominator is bent to give p = 1/2 at the mean, and below the mean -log p falls in a
    straight line to 0. In the tail it is within a fifth of the exact p.
    """
    xp, k = namespace(chi_square), degrees_of_freedom
    ratio = chi_square / k
    above = xp.maximum(ratio, 1.0)
    excess = above - 1.0
    deviance = (excess - xp.log(above)) * k
    stirling = 1.0 + 1 / (3 * k)  # the squared correction to the gamma function
    # A quadratic in the distance from the mean, which is excess * sqrt(k / 2) deviations.
    spread = excess * (excess * (pi * stirling * k) + (18 * k) ** 0.5) + 4.0
    return (deviance + xp.log(spread)) * 0.5 + (ratio - above) * log(2)
