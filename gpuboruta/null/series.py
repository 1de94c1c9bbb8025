"""Rows in the order of time or place: null targets that keep the memory of y.

A series is described by its spectrum, the variance of each of its cosine coefficients.
"""

from math import log

import numpy as np
from scipy import fft
from scipy.optimize import isotonic_regression
from scipy.sparse.linalg import LinearOperator, cg

from gpuboruta.backend.arrays import (
    TINY,
    Array,
    cosine_transform,
    namespace,
    row_dot,
    row_products,
    segment_sums,
)
from gpuboruta.backend.device import Device
from gpuboruta.null.adjustment import Adjustment
from gpuboruta.null.targets import MIN_VARIANCE, Adjusted
from gpuboruta.stats.factor import Factor

MIN_SPECTRUM = 1e-3  # of its mean, so that whitening a smooth y does not blow up its rounding
NORMAL_KURTOSIS = 3  # A sum of squared products then rests on a third of the rows.
N_POOLED_OCTAVES = 4  # the slowest 15 cosines
POOLED_DF = 2.0**N_POOLED_OCTAVES - 2  # less the one that a fit uses up
# Where one trend explains more of another, what is left is the rounding to codes, and looks flat.
MIN_NOISE = 0.25
MIN_BANDS = 12  # so that a fast wobble that two series share is seen too
MIN_POWER = 1e-9  # keeps a logarithm finite
# Over each of the next two octaves. A flat spectrum seldom exceeds it; a random walk's is about 60.
MAX_FLAT_RATIO = 4
MIN_TELLING_DEVIANCE = 4  # p = 0.05


class Serial(Adjusted):
    """Null targets with y's spectrum: its innovations get random signs, and are coloured again.

    Each output is there twice: as its level, and as its changes, which is the target of
    generalized least squares.
    """

    is_clustered = True
    n_versions = 2

    def __init__(
        self,
        adjustment: Adjustment,
        residual: np.ndarray,
        signs: np.ndarray,
        groups: Factor | None,
        is_weighted: bool,
        device: Device,
    ) -> None:
        """`signs` are draws x rows, with 1 throughout the first draw."""
        spectra = np.array([_spectrum(output) for output in fft.dct(residual, norm="ortho")])
        changes = [_changes(adjustment, *output) for output in zip(residual, spectra, strict=True)]
        amplitudes = np.sqrt(np.vstack([spectra, 1 / spectra]), dtype=np.float32)
        coefficients = fft.dct(np.vstack([residual, changes], dtype=np.float32), norm="ortho")
        white = fft.idct(coefficients / amplitudes, norm="ortho")
        coefficients = fft.dct(white[:, None] * signs, norm="ortho") * amplitudes[:, None]
        coefficients[..., 0] = 0
        coefficients /= np.sqrt((coefficients**2).mean(axis=-1, keepdims=True)) + TINY
        draws = fft.idct(coefficients, norm="ortho")

        def some(part: slice) -> Array:
            return device.put(draws[:, part].copy())

        super().__init__(adjustment, draws[:, 0], len(signs), some, device)

        self._groups = None if groups is None else groups.to(device)
        self._has_excess = is_weighted or groups is not None
        jumps = np.diff(residual, axis=1) ** 2
        self._jumps = device.put(jumps / (jumps.mean(axis=1, keepdims=True) + TINY))
        self._real = device.put(draws[:, 0].copy())
        self._bands = _octaves(adjustment.n_rows)
        widths = np.array([band.stop - band.start for band in self._bands], np.float32)
        self._band_starts = device.put(np.array([0, *(band.start for band in self._bands[1:])]))
        self._widths = device.put(widths[:, None, None, None])
        self._levels = device.put(coefficients[: len(residual)].reshape(-1, adjustment.n_rows))
        band_power = [(coefficients[..., band] ** 2).sum(axis=-1) for band in self._bands]
        self._band_power = device.put(np.array(band_power)[..., None])

    def _model_and_sandwich(self, columns: Array, products: Array) -> tuple[Array, Array]:
        """The formula of Bartlett (1935): the sum over bands of the product of the two spectra."""
        xp, adjusted = namespace(columns), self._adjustment.apply(columns)
        coefficients = cosine_transform(adjusted)
        parts = [coefficients[:, band] for band in self._bands]
        own = self._power_by_band(coefficients)[:, None, None]
        variances = (own * (self._band_power / self._widths)).sum(axis=0)
        jumps = self._shared_jumps(adjusted)
        if len(parts) > N_POOLED_OCTAVES:
            # Either series may be slow only because the other is. The changes are never slow.
            levels = slice(len(products) // 2)
            power, vectors = self._band_power[:, levels], self._levels
            overlaps = [
                row_products(vectors[:, b], part)
                for b, part in zip(self._bands, parts, strict=True)
            ]
            overlap = xp.stack(list(overlaps)).reshape(len(parts), *products[levels].shape)
            squares = products[levels] * products[levels] + MIN_VARIANCE
            of_column = _Residual(power, own, overlap, self._widths).t_deviance(squares)
            of_target = _Residual(own, power, overlap, self._widths).likelihood_ratio(jumps)
            deviance = xp.maximum(of_column, of_target)
            # A product of next to nothing tells no variance, though other shapes go by it.
            implied = xp.where(
                deviance > MIN_TELLING_DEVIANCE, squares / deviance.clip(1, None), np.float32("inf")
            )
            variances[levels] = xp.minimum(variances[levels], implied)
        variances[len(products) // 2 :] *= jumps
        # Steps at the same rows also raise the levels' variance, by up to a half.
        variances[: len(products) // 2] *= 1.5 - 0.5 / jumps
        if self._has_excess:
            variances += self._excess(adjusted, products)
        return variances, variances

    def null_variances(self, columns: Array) -> Array:
        """By Bartlett's formula alone."""
        own = self._power_by_band(cosine_transform(self._adjustment.apply(columns)))[:, None]
        return (own * (self._band_power / self._widths)[:, :, 0]).sum(axis=0) + MIN_VARIANCE

    def _power_by_band(self, coefficients: Array) -> Array:
        """Bands x columns. The constant, which no band has, is 0 in an adjusted column."""
        return segment_sums(coefficients * coefficients, self._band_starts).T

    def _shared_jumps(self, adjusted: Array) -> Array:
        """How far the changes' variance rises as both series move most in the same rows."""
        steps = (adjusted[:, 1:] - adjusted[:, :-1]) ** 2
        ratios = row_products(self._jumps, steps) / (steps.sum(axis=1) + TINY)
        return namespace(steps).maximum(ratios, 1.0)[:, None]

    def _excess(self, adjusted: Array, products: Array) -> Array:
        """What groups or heavy rows add, which no spectrum shows."""
        xp, squares = namespace(adjusted), adjusted * adjusted
        if self._groups is None:
            sandwich = row_products(self._real * self._real, squares)
            n_units = adjusted.shape[1] / NORMAL_KURTOSIS
        else:
            scores = (self._groups.sums(adjusted * output) for output in self._real)
            sandwich = xp.stack([row_dot(part, part) for part in scores])
            n_units = self._groups.n_levels
        explained = products[:, 0] * products[:, 0] / n_units
        return xp.maximum(sandwich - explained - squares.sum(axis=1), 0.0)[:, None]


class _Residual:
    """The spectrum of one series after regression on a `given` one, flat over the slowest cosines.

    The arguments are sums in each band: bands x outputs x draws x columns.
    """

    def __init__(self, given: Array, other: Array, overlap: Array, widths: Array) -> None:
        self._xp, self._given, self._other, self._widths = namespace(overlap), given, other, widths
        slope = overlap.sum(axis=0) / (given.sum(axis=0) + MIN_VARIANCE)
        left = self._xp.maximum(other + slope * (slope * given - 2 * overlap), MIN_POWER)
        self._density = left / widths
        self._density[:N_POOLED_OCTAVES] = left[:N_POOLED_OCTAVES].sum(axis=0) / POOLED_DF

    def t_deviance(self, squares: Array) -> Array:
        """By the equal-weighted cosine estimator (Lazarus et al., 2018); 0 if it is not flat."""
        xp, density = self._xp, self._density
        variances = (density * self._given).sum(axis=0)
        deviance = xp.log1p(squares / (variances * POOLED_DF)) * POOLED_DF
        faster = density[N_POOLED_OCTAVES : N_POOLED_OCTAVES + 2].min(axis=0)
        is_flat = density[0] < MAX_FLAT_RATIO * faster
        is_noise = (density * self._widths).sum(axis=0) > MIN_NOISE * self._other.sum(axis=0)
        return deviance * (is_flat & is_noise).astype("float32")

    def likelihood_ratio(self, jumps: Array) -> Array:
        """That of Whittle (1953), against a series with any spectrum of its own.

        It is for the target, whose drift may be one cosine that many a slow column would match.
        """
        alone = self._other / self._widths + MIN_POWER
        parts = self._xp.log(alone / self._density) * self._widths
        # A few shared jumps fill all the faster cosines at once.
        faster = parts[N_POOLED_OCTAVES:].sum(axis=0)
        deviance = parts[:N_POOLED_OCTAVES].sum(axis=0) + self._xp.minimum(faster, faster / jumps)
        # Each further variance of that rival takes a chi-square off, and so log 2 off the tail.
        return deviance + (N_POOLED_OCTAVES - 1) * log(2)


def innovations(outputs: np.ndarray) -> np.ndarray:
    """Outputs x rows without their memory, at variance 1."""
    coefficients = fft.dct(outputs, norm="ortho")
    coefficients /= np.sqrt([_spectrum(output) for output in coefficients], dtype=np.float32)
    white = fft.idct(coefficients, norm="ortho")
    return white / np.sqrt((white**2).mean(axis=1, keepdims=True) + TINY)


def _changes(adjustment: Adjustment, residual: np.ndarray, spectrum: np.ndarray) -> np.ndarray:
    """The residual over its covariance, with the covariates fitted anew under that covariance.

    Their ordinary fit is thrown off by the drift, and would leave their own changes in y's.
    """

    def filtered(gain: np.ndarray) -> LinearOperator:
        def apply(vector: np.ndarray) -> np.ndarray:
            coefficients = fft.dct(adjustment.without_covariates(vector), norm="ortho")
            return adjustment.without_covariates(fft.idct(coefficients * gain, norm="ortho"))

        return LinearOperator((len(residual),) * 2, apply, dtype=float)

    start = residual.astype(float)
    return cg(filtered(spectrum), start, M=filtered(1 / spectrum), rtol=1e-3, maxiter=100)[0]


def _spectrum(coefficients: np.ndarray) -> np.ndarray:
    """A smooth spectrum that never rises with the frequency.

    A daily or yearly cycle is thus no part of chance, and the hour or the month can be confirmed.
    """
    bands, frequencies = _octaves(len(coefficients)), np.log(np.arange(len(coefficients)).clip(1))
    widths = [band.stop - band.start for band in bands]
    power = [np.mean(coefficients[band].astype(float) ** 2) for band in bands]
    power = isotonic_regression(power, weights=widths, increasing=False).x
    power = np.maximum(power, MIN_SPECTRUM * np.average(power, weights=widths) + TINY)
    centres = [frequencies[band].mean() for band in bands]
    return np.exp(np.interp(frequencies, centres, np.log(power)))


def _octaves(n_rows: int) -> list[slice]:
    """Bands of cosines, without the constant: 1, 2-3, 4-7 and so on, up to a greatest width."""
    widest, starts = max(2**N_POOLED_OCTAVES, n_rows // MIN_BANDS), [1]
    while starts[-1] + 2 * (width := min(starts[-1], widest)) <= n_rows:
        starts.append(starts[-1] + width)
    return list(map(slice, starts, [*starts[1:], n_rows]))
