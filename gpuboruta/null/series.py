"""Rows in the order of time or place: null targets that keep the memory of y.

A series is described by its spectrum, the variance of each of its cosine coefficients.
"""

import numpy as np
from scipy import fft
from scipy.optimize import isotonic_regression
from scipy.sparse.linalg import LinearOperator, cg

from gpuboruta.backend.arrays import Array, cosine_transform, namespace, row_dot
from gpuboruta.backend.device import Device
from gpuboruta.null.adjustment import Adjustment
from gpuboruta.null.targets import LEAST_VARIANCE, Adjusted

LEAST_SPECTRUM = 1e-3  # of its mean, so that whitening a smooth y does not blow up its rounding


class Serial(Adjusted):
    """Null targets with y's spectrum: its innovations get random signs, and are coloured again.

    Each output is there twice: as its level, and as its changes, which is the target of
    generalized least squares. The variances are those of Bartlett's formula.
    """

    is_clustered = True
    n_versions = 2

    def __init__(
        self, adjustment: Adjustment, residual: np.ndarray, signs: np.ndarray, device: Device
    ) -> None:
        """`signs` are draws x rows, with 1 throughout the first draw."""
        spectra = np.array([_spectrum(output) for output in fft.dct(residual, norm="ortho")])
        changes = [_changes(adjustment, *output) for output in zip(residual, spectra, strict=True)]
        colours = np.sqrt(np.vstack([spectra, 1 / spectra]), dtype=np.float32)
        coefficients = fft.dct(np.vstack([residual, changes], dtype=np.float32), norm="ortho")
        innovations = fft.idct(coefficients / colours, norm="ortho")
        coefficients = fft.dct(innovations[:, None] * signs, norm="ortho") * colours[:, None]
        coefficients[..., 0] = 0
        coefficients /= np.sqrt((coefficients**2).mean(axis=-1, keepdims=True)) + 1e-30
        draws = fft.idct(coefficients, norm="ortho")
        super().__init__(adjustment, draws[:, 0], device.put(draws), device)

        self._bands = _octaves(adjustment.n_rows)
        self._coefficients = device.put(coefficients.reshape(-1, adjustment.n_rows))
        band_power = [(coefficients[..., band] ** 2).sum(axis=-1) for band in self._bands]
        self._band_power = device.put(np.array(band_power)[..., None])

    def _model_and_sandwich(self, columns: Array, products: Array) -> tuple[Array, Array]:
        adjusted = self._adjustment.apply(columns)
        xp, coefficients = namespace(adjusted), cosine_transform(adjusted)
        # The level's spectrum is taken with the column regressed out of it, as in a Newey-West
        # standard error: y may be slow only because this column is.
        size = row_dot(adjusted, adjusted) + LEAST_VARIANCE
        slopes = products / size
        slopes[len(slopes) // 2 :] = 0
        variances, uncertainty = LEAST_VARIANCE, 1e-20
        for band, target_power in zip(self._bands, self._band_power, strict=True):
            own, width = coefficients[:, band], band.stop - band.start
            power = row_dot(own, own)
            overlap = (self._coefficients[:, band] @ own.T).reshape(products.shape)
            left = xp.maximum(target_power + slopes * (slopes * power - 2 * overlap), 0.0)
            density = power / width
            # The fit hugs the few cosines that carry a slow column (MacKinnon and White's HC3).
            part = left * (density / (1 - density / size) ** 2)
            variances = variances + part
            uncertainty = uncertainty + part * part / width
        # A slow column rests on a few cosines, so its t has few degrees of freedom (Satterthwaite).
        freedom = variances * variances / uncertainty
        squares = products * products + LEAST_VARIANCE
        variances = squares / (xp.log1p(squares / (variances * freedom)) * freedom)
        return variances, variances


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
    power = np.maximum(power, LEAST_SPECTRUM * np.average(power, weights=widths) + 1e-30)
    centres = [frequencies[band].mean() for band in bands]
    return np.exp(np.interp(frequencies, centres, np.log(power)))


def _octaves(n_rows: int) -> list[slice]:
    """Bands of cosines, without the constant: 1, 2-3, 4-7 and so on. The last takes the rest."""
    starts = [2**k for k in range(int(np.log2(n_rows)))]
    return list(map(slice, starts, [*starts[1:], n_rows]))
