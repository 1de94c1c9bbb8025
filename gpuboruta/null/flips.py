"""Null targets by sign flips, which keep each row's variance and each group's dependence."""

import numpy as np

from gpuboruta.backend.arrays import TINY, Array, namespace, row_dot, row_products
from gpuboruta.backend.device import Device
from gpuboruta.data.sparse_codes import dense, is_sparse
from gpuboruta.null.adjustment import Adjustment
from gpuboruta.null.groups import GroupShares, within_variance
from gpuboruta.null.targets import MIN_VARIANCE, Adjusted
from gpuboruta.stats.factor import Factor

FAILED_MODEL_RATIO = 2  # Chance seldom doubles a variance that rests on a dozen groups.
N_LEVERAGE_DRAWS = 4  # The share that they measure varies little between draws.


class Flipped(Adjusted):
    """Residuals with random signs: the score test of Hemerik, Goeman and Finos (2020)."""

    def __init__(
        self,
        adjustment: Adjustment,
        residual: np.ndarray,
        signs: np.ndarray,
        device: Device,
        covariates: Adjustment | None = None,
        is_cautious: bool = False,
    ) -> None:
        """`signs` are draws x rows, with 1 throughout the first draw.

        `is_cautious` counts even a product's own part as noise, so that a few rows cannot carry it.
        """
        self._is_cautious = is_cautious
        self._covariates = None if covariates is None else covariates.to(device)
        # Fitting the covariates shrank the residual. Its flips would be shrunk a second time.
        self._kept = np.array([_share_kept(adjustment, output, signs) for output in residual])
        scale = np.ones((len(residual), len(signs), 1), np.float32)
        scale[:, 1:, 0] = self._kept[:, None] ** -0.5
        weight = adjustment.root_weight**2
        variance = adjustment.variances(residual) / self._kept
        residual = (residual / np.sqrt(variance + TINY)[:, None]).astype(np.float32)
        self._restored = residual * (self._kept[:, None] ** -0.5).astype(np.float32)
        # Those of precision weights, of sampling weights, and as observed.
        observed = self._restored**2 * weight
        self._row_variances = device.put(
            np.vstack([weight, weight**2 / np.mean(weight**2), observed])
        )
        shares = observed / (observed.sum(axis=1, keepdims=True) + TINY)
        self._leverage = device.put(row_dot(shares, shares)[:, None, None])
        real = device.put(residual)[:, None]

        def flips(part: slice) -> Array:
            return real * device.put(scale[:, part]) * device.put(signs[part]).astype("float32")

        super().__init__(adjustment, residual, len(signs), flips, device)

    def _model_and_sandwich(self, columns: Array, products: Array) -> tuple[Array, Array]:
        xp, sizes = namespace(columns), self._adjustment.squared_lengths(columns)
        # Only the covariates can tell where y's noise is large and a null column varies too.
        if self._covariates is not None and is_sparse(columns):
            squares = columns * columns  # Its few large cells set the leverage in any case.
            noise = self._covariates.weighted_residual_squares(columns, self._row_variances)
        else:
            own = columns if self._covariates is None else self._covariates.residuals(columns)
            squares = own * own
            noise = row_products(self._row_variances, squares)
        variances = noise[1:] * (sizes / (noise[0] + TINY))
        explained = products * products
        model = xp.maximum(sizes, variances[0]) - explained / columns.shape[1]
        if self._is_cautious:
            return model, variances[1:, None]
        # A true effect sits in the rows where the column or y is large, and is no noise there.
        total = squares.sum(axis=1) + 1e-15
        leverage = xp.maximum(row_dot(squares, squares) / (total * total), self._leverage)
        sandwich = variances[1:, None] - explained * leverage
        return model, _penalized_sandwich(sandwich, model, explained * leverage)


class FlippedByGroup(Flipped):
    """One sign for each group, which keeps whatever its rows have in common."""

    is_clustered = True

    def __init__(
        self,
        adjustment: Adjustment,
        residual: np.ndarray,
        signs: np.ndarray,
        groups: Factor,
        shares: GroupShares,
        device: Device,
    ) -> None:
        """`signs` are draws x groups."""
        information = shares.observed
        super().__init__(adjustment, residual, groups.expand(signs), device)
        self._groups, self._signs = groups.to(device), device.put(signs.astype(np.float32))
        self._information, self._residuals = device.put(information), device.put(self._restored)
        concentration = (information**2).sum(axis=1)
        self._concentration = device.put(concentration[:, None, None])
        self._even_concentration = device.put((shares.expected**2).sum(axis=1)[:, None, None])
        degrees_of_freedom = np.maximum(self._kept * groups.n_levels - 1, 1).astype(np.float32)
        # The sandwich rests on the informative groups alone (Bell and McCaffrey, 2002).
        informative = np.maximum(self._kept / concentration - 1, 1).astype(np.float32)
        self._small_sample_penalty = device.put(
            (1 / informative - 1 / degrees_of_freedom)[:, None, None]
        )
        self.degrees_of_freedom = device.put(degrees_of_freedom[:, None, None])

        # A random-intercept model of the residual: one variance within groups, one between.
        weight = adjustment.root_weight**2
        scores, sizes = self._restored * adjustment.root_weight, groups.sums(weight)
        between = shares.expected * (groups.sums(scores) ** 2).sum(axis=1, keepdims=True) / sizes**2
        within = within_variance(scores, weight, groups)[:, None]
        self._within, self._excess = device.put(within), device.put(between - within / sizes)

    def _model_and_sandwich(self, columns: Array, products: Array) -> tuple[Array, Array]:
        xp, adjusted = namespace(columns), self._adjustment.apply(dense(columns))
        totals = self._groups.sums(adjusted * self._adjustment.root_weight)
        model = self._within * row_dot(adjusted, adjusted)
        model = model + row_products(self._excess, totals * totals)
        squares = products * products
        model = model[:, None] - squares * self._even_concentration

        sandwich = xp.empty_like(products)
        for k in range(len(products)):
            scores = self._groups.sums(adjusted * self._residuals[k])  # columns x groups
            overlap = row_products(self._signs * self._information[k], scores)
            sandwich[k] = row_dot(scores, scores) - 2 * products[k] * overlap
        # Centring the scores uses up one group's worth of them.
        correction = 1 + 1 / self.degrees_of_freedom
        model = model * correction
        sandwich = (sandwich + squares * self._concentration) * correction
        return model, _penalized_sandwich(sandwich, model, squares * self._small_sample_penalty)


def _penalized_sandwich(sandwich: Array, model: Array, uncertainty: Array) -> Array:
    """Where the model plainly fails the sandwich stands alone, and pays for its few terms."""
    return sandwich + uncertainty * (sandwich > FAILED_MODEL_RATIO * model).astype("float32")


def _share_kept(adjustment: Adjustment, residual: np.ndarray, signs: np.ndarray) -> float:
    """How much of a flipped residual's variance the covariates leave."""
    if len(signs) == 1:  # No null targets, as the rows are many.
        return 1 - adjustment.n_terms / adjustment.n_rows
    flips = (adjustment.without_covariates(residual * row) for row in signs[1:][:N_LEVERAGE_DRAWS])
    share = np.mean([flip @ flip for flip in flips]) / (residual @ residual + TINY)
    return max(float(share), MIN_VARIANCE)
