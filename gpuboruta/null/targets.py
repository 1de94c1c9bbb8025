"""A target beside its null targets, which stand for the shadows.

Shuffling a column is the same as unshuffling y. So one matrix product with these vectors meets a
column and all its shadows, and no shadow need be built.
"""

from abc import ABC, abstractmethod

import numpy as np

from gpuboruta.backend.arrays import Array, namespace, row_dot
from gpuboruta.backend.device import Device
from gpuboruta.null.adjustment import Adjustment
from gpuboruta.null.factor import Factor

# Keeps a column that the covariates or y explain in full from being divided by rounding noise.
LEAST_VARIANCE = 1e-4
MILD_SKEWNESS = 0.5  # Below this the correction is not worth its time.
N_LEVERAGE_DRAWS = 4


class Targets:
    """On a device. A *draw* is the real target, which comes first, or one null target.

    Attributes
    ----------
    vectors : outputs x draws x rows, on a scale at which a row of weight 1 has variance 1
    stacked : the vectors as one matrix; then a row of ones; then, with a `weight`, that and
        each output's variance in each row
    totals : the sum of each row of `stacked`
    weight : rows, or None where the rows are shuffled freely
    degrees_of_freedom : behind the variances; a number, or outputs x 1 x 1
    redundancy : how many times over the outputs repeat each other, from 1
    """

    vectors: Array
    stacked: Array
    totals: Array
    weight: Array | None = None
    degrees_of_freedom: Array | float
    # Whether rows share their noise, which then also inflates a column's other contrasts.
    is_clustered = False
    n_versions = 1  # of each output. They follow each other as whole sets.

    def __init__(self, target: np.ndarray, device: Device) -> None:
        standard = target / (np.sqrt((target**2).mean(axis=1, keepdims=True)) + 1e-30)
        squares = standard**2
        skewness = (squares * standard).mean(axis=1)
        self._is_skewed = bool(np.abs(skewness).max() > MILD_SKEWNESS)
        self._skewness = device.put(skewness[:, None, None] / 3)
        self._kurtosis = max(float((squares**2).mean()) - 3, 0.0)
        first = standard[: len(target) // self.n_versions]
        correlations = first @ first.T / first.shape[1]
        self.redundancy = max(float((correlations**2).sum()) / len(first), 1.0)

    def _store(self, vectors: Array) -> None:
        xp, (n_outputs, n_draws, n_rows) = namespace(vectors), vectors.shape
        rows = [vectors.reshape(-1, n_rows), xp.ones((1, n_rows), "float32")]
        if self.weight is not None:
            rows += [self.weight[None], (vectors * vectors).sum(axis=1) / n_draws]
        self.stacked = xp.concatenate(rows)
        self.totals = self.stacked.sum(axis=1)
        self.vectors = self.stacked[: n_outputs * n_draws].reshape(vectors.shape)

    def products(self, columns: Array) -> Array:
        """Of columns x rows with every vector: outputs x draws x columns."""
        n_outputs, n_draws, n_rows = self.vectors.shape
        flat = self.vectors.reshape(-1, n_rows) @ columns.T
        return flat.reshape(n_outputs, n_draws, len(columns))

    def tail_allowance(self, sums: Array, third: Array, fourth: Array | float) -> Array:
        """The variance to add where few rows carry a sum, and y is skewed or heavy-tailed.

        `third` and `fourth` are a contrast's sums of those powers over its sum of squares. The
        first term is that of Bernstein's inequality, the second Edgeworth's.
        """
        allowance = fourth * (self._kurtosis / 4)
        if self._is_skewed:
            skewness = self._skewness if sums.ndim == 3 else self._skewness[..., None]
            allowance = allowance + namespace(sums).maximum(sums * third * skewness, 0.0)
        return allowance

    def variances(self, columns: Array, products: Array) -> Array:
        """The null variance of each product with columns x rows, which have unit length."""
        squares = columns * columns
        third, fourth = row_dot(squares, columns), row_dot(squares, squares)
        return self.tail_allowance(products, third, fourth) + 1.0

    def deviance(self, squares: Array, variances: Array) -> Array:
        """Squared t statistics as chi-squares: the likelihood ratio of a normal regression."""
        xp, freedom = namespace(squares), self.degrees_of_freedom
        return xp.log1p(squares / (variances * freedom)) * freedom


class Shuffled(Targets):
    """Independent rows: the null targets are permutations of the target."""

    def __init__(self, target: np.ndarray, permutations: np.ndarray, device: Device) -> None:
        super().__init__(target, device)
        self._store(device.put(target).take(device.put(permutations), axis=1))
        self.degrees_of_freedom = target.shape[1] - 2.0


class Adjusted(Targets, ABC):
    """Null targets under which each column has a variance of its own."""

    def __init__(
        self, adjustment: Adjustment, residual: np.ndarray, draws: Array, device: Device
    ) -> None:
        """`residual` is M y, outputs x rows, and `draws` are it and its null versions."""
        super().__init__(adjustment.transpose(residual), device)
        self._adjustment = adjustment.to(device)
        self.weight = self._adjustment.root_weight**2
        flat = draws.reshape(-1, adjustment.n_rows)
        self._store(self._adjustment.transpose(flat).reshape(draws.shape))
        self.degrees_of_freedom = max(adjustment.n_rows - adjustment.n_terms - 1.0, 1.0)

    def variances(self, columns: Array, products: Array) -> Array:
        """Each column's own, less the part that the product itself explains.

        It is the larger of the variance that the model gives, and the sandwich estimate: the first
        fails where rows differ, and the second where few of them count.
        """
        xp = namespace(columns)
        allowance = super().variances(columns, products) - 1.0
        model, sandwich = self._model_and_sandwich(columns, products)
        return xp.maximum(xp.maximum(model + allowance, sandwich), LEAST_VARIANCE)

    @abstractmethod
    def _model_and_sandwich(self, columns: Array, products: Array) -> tuple[Array, Array]:
        """Two estimates of the variances."""


class Flipped(Adjusted):
    """Residuals with random signs: the score test of Hemerik, Goeman and Finos (2020)."""

    def __init__(
        self,
        adjustment: Adjustment,
        residual: np.ndarray,
        signs: np.ndarray,
        device: Device,
        covariates: Adjustment | None = None,
    ) -> None:
        """`signs` are draws x rows, with 1 throughout the first draw."""
        self._covariates = None if covariates is None else covariates.to(device)
        # Fitting the covariates shrank the residual. Its flips would be shrunk a second time.
        self._kept = np.array([_share_kept(adjustment, output, signs) for output in residual])
        scale = np.ones((len(residual), len(signs), 1), np.float32)
        scale[:, 1:, 0] = self._kept[:, None] ** -0.5
        weight = adjustment.root_weight**2
        variance = (residual**2 @ weight) / weight.sum() / self._kept
        residual = (residual / np.sqrt(variance + 1e-30)[:, None]).astype(np.float32)
        restored = residual * scale[:, -1]
        self._restored = device.put(restored)
        self._row_variances = device.put(np.vstack([weight, restored**2 * weight]))
        draws = device.put(residual)[:, None] * device.put(signs)
        draws *= device.put(scale)
        super().__init__(adjustment, residual, draws, device)

    def _model_and_sandwich(self, columns: Array, products: Array) -> tuple[Array, Array]:
        sizes = self._adjustment.squared_lengths(columns)
        # Only the covariates can tell where y's noise is large and a null column varies too.
        own = columns if self._covariates is None else self._covariates.residuals(columns)
        noise = self._row_variances @ (own * own).T
        sandwich = noise[1:] * (sizes / (noise[0] + 1e-30))
        return sizes - products * products / columns.shape[1], sandwich[:, None]


class FlippedByGroup(Flipped):
    """One sign for each group, which keeps whatever its rows have in common."""

    is_clustered = True

    def __init__(
        self,
        adjustment: Adjustment,
        residual: np.ndarray,
        signs: np.ndarray,
        groups: Factor,
        information: np.ndarray,
        device: Device,
    ) -> None:
        """`signs` are draws x groups, and `information` each group's share of each output's."""
        super().__init__(adjustment, residual, groups.expand(signs), device)
        self._groups, self._signs = groups.to(device), device.put(signs)
        self._information = device.put(information)
        concentration = (information**2).sum(axis=1)
        self._concentration = device.put(concentration[:, None, None])
        freedom = np.maximum(self._kept / concentration - 1, 1).astype(np.float32)
        self.degrees_of_freedom = device.put(freedom[:, None, None])

        # A random-intercept model of the residual: one variance within groups, one between.
        self._sizes = self._groups.sums(device.xp.ones(adjustment.n_rows, "float32"))
        means = self._groups.sums(self._restored) / self._sizes
        between = (means * means) @ self._sizes
        n_within = max(adjustment.n_rows - groups.n_levels, 1)
        self._within = (row_dot(self._restored, self._restored) - between) / n_within
        totals = means * self._sizes
        self._between = self._information * row_dot(totals, totals)[:, None] / self._sizes**2

    def _model_and_sandwich(self, columns: Array, products: Array) -> tuple[Array, Array]:
        xp, adjusted = namespace(columns), self._adjustment.apply(columns)
        totals = self._groups.sums(adjusted) ** 2
        within = row_dot(adjusted, adjusted) - totals @ (1 / self._sizes)
        model = self._within[:, None] * within + self._between @ totals.T
        explained = products * products * self._concentration

        sandwich = xp.empty_like(products)
        for k in range(len(products)):
            scores = self._groups.sums(adjusted * self._restored[k])  # columns x groups
            overlap = (self._signs * self._information[k]) @ scores.T
            sandwich[k] = row_dot(scores, scores) - 2 * products[k] * overlap
        # Centring the scores uses up one group's worth of them.
        correction = 1 + 1 / self.degrees_of_freedom
        return (model[:, None] - explained) * correction, (sandwich + explained) * correction


def _share_kept(adjustment: Adjustment, residual: np.ndarray, signs: np.ndarray) -> float:
    """How much of a flipped residual's variance the covariates leave."""
    flipped = adjustment.without_covariates(residual * signs[1 : 1 + N_LEVERAGE_DRAWS])
    share = (flipped**2).sum(axis=1).mean() / ((residual**2).sum() + 1e-30)
    return max(float(share), LEAST_VARIANCE)
