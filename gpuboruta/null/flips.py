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
FAILED_MODEL_Z = 3  # standard errors, for one that rests on fewer
BAD_ROW_DEVIATIONS = 6  # Normal data passes it in one row of 500 million.
MAX_GROUP_SHARE = 0.99  # of a column's information; keeps a leverage from 1
N_LEVERAGE_DRAWS = 8  # The share that they measure varies little between draws.
MIN_EVEN_SHARE = 0.9  # Where the covariates leave more, they leave as much of every draw.
MIN_MEASURED_SHARE = 0.01  # With fewer terms for each row or group, their count gives it.


class Flipped(Adjusted):
    """Residuals with random signs: the score test of Hemerik, Goeman and Finos (2020)."""

    def __init__(
        self,
        adjustment: Adjustment,
        residual: np.ndarray,
        signs: np.ndarray,
        kept: np.ndarray,
        device: Device,
        covariates: Adjustment | None = None,
        is_cautious: bool = False,
        chances: np.ndarray | None = None,
    ) -> None:
        """`signs` are draws x rows, with 1 throughout the first draw. `kept` is `shares_kept`.

        `is_cautious` counts even a product's own part as noise, so that a few rows cannot carry it.
        `chances` are outputs x rows: the fitted probabilities, where the outputs are classes.
        """
        self._is_cautious = is_cautious
        # Fitting the covariates shrank the residual. Its flips would be shrunk a second time.
        self._kept = kept
        scale = np.ones((len(residual), len(signs), 1), np.float32)
        scale[:, 1:, 0] = self._kept[:, None] ** -0.5
        weight = adjustment.root_weight**2
        variance = adjustment.variances(residual) / self._kept
        residual = (residual / np.sqrt(variance + TINY)[:, None]).astype(np.float32)
        self._restored = residual * (self._kept[:, None] ** -0.5).astype(np.float32)
        # Those of precision weights, of sampling weights, and as observed.
        observed = self._restored**2 * weight
        row_variances = [weight, weight**2 / np.mean(weight**2), observed]
        if chances is not None:
            binomial = chances * (1 - chances)
            row_variances.append(binomial / binomial.mean(axis=1, keepdims=True))
        self._row_variances = device.put(np.vstack(row_variances, dtype=np.float32))
        self._covariates = None if covariates is None else covariates.to(device)
        # A bad row is far out both in what the predictors leave of y, and of a column.
        self._has_bad_rows = bool(observed.max() > BAD_ROW_DEVIATIONS**2) and adjustment.n_terms > 1
        shares = observed / (observed.sum(axis=1, keepdims=True) + TINY)
        self._restoring = device.put((1 / self._kept).astype(np.float32)[:, None, None])
        self._leverage = device.put(row_dot(shares, shares)[:, None, None])
        real = device.put(residual)[:, None]

        def flips(part: slice) -> Array:
            return real * device.put(scale[:, part]) * device.put(signs[part]).astype("float32")

        super().__init__(adjustment, residual, len(signs), flips, device)
        # Among pairs, say, the covariates take much more of one draw than of another.
        self._draw_sizes: Array | float = 1.0
        if kept.min() < MIN_EVEN_SHARE:
            sizes = row_dot(self.vectors, self.vectors)
            self._draw_sizes = (sizes / (sizes[:, :1] + TINY))[..., None]

    def _model_and_sandwich(self, columns: Array, products: Array) -> tuple[Array, Array]:
        xp, sizes = namespace(columns), self._adjustment.squared_lengths(columns)
        # Only the covariates can tell where y's noise is large and a null column varies too.
        if self._covariates is not None and is_sparse(columns):
            squares = columns * columns  # Its few large cells set the leverage in any case.
            noise = self._covariates.weighted_residual_squares(columns, self._row_variances)
        else:
            own = columns
            if self._has_bad_rows and not is_sparse(columns):
                own = self._adjustment.residuals(columns)
            elif self._covariates is not None:
                own = self._covariates.residuals(columns)
            squares = own * own
            noise = row_products(self._row_variances, squares)
        variances = noise[1:] * (sizes / (noise[0] + TINY))
        explained = products * products * self._restoring
        model = xp.maximum(sizes, variances[0]) * self._draw_sizes - explained / columns.shape[1]
        observed, binomial = variances[1 : 1 + len(products)], variances[1 + len(products) :]
        if self._is_cautious:
            return model, observed[:, None]
        # A true effect sits in the rows where the column or y is large, and is no noise there.
        total = squares.sum(axis=1) + 1e-15
        leverage = xp.maximum(row_dot(squares, squares) / (total * total), self._leverage)
        sandwich = observed[:, None] * self._draw_sizes - explained * leverage
        sandwich = sandwich + explained * leverage * (sandwich > FAILED_MODEL_RATIO * model)
        if len(binomial):
            # A class's variance follows from its chance. To the sandwich, a rare variant's few
            # cases are noise however many they are.
            sandwich[:, 0] = xp.minimum(sandwich[:, 0], FAILED_MODEL_RATIO * binomial)
        return model, sandwich


class FlippedByGroup(Flipped):
    """One sign for each group, which keeps whatever its rows have in common."""

    is_clustered = True

    def __init__(
        self,
        adjustment: Adjustment,
        residual: np.ndarray,
        signs: np.ndarray,
        kept: np.ndarray,
        groups: Factor,
        shares: GroupShares,
        device: Device,
    ) -> None:
        """`signs` are draws x groups."""
        information = shares.observed
        super().__init__(adjustment, residual, groups.expand(signs), kept, device)
        self._groups, self._signs = groups.to(device), device.put(signs.astype(np.float32))
        self._information, self._residuals = device.put(information), device.put(self._restored)
        self._even_concentration = device.put((shares.expected**2).sum(axis=1)[:, None, None])
        degrees_of_freedom = np.maximum(self._kept * groups.n_levels - 1, 1).astype(np.float32)
        self._within_df = max(adjustment.n_rows - groups.n_levels, 1)
        informative = np.maximum(self._kept / (information**2).sum(axis=1) - 1, 1)
        self._small_sample_penalty = (1 / informative - 1 / degrees_of_freedom).tolist()
        self._discounts = device.put(shares.discounts)
        self.degrees_of_freedom = device.put(degrees_of_freedom[:, None, None])

        # A random-intercept model of the residual: one variance within groups, one between.
        weight = adjustment.root_weight**2
        scores, sizes = self._restored * adjustment.root_weight, groups.sums(weight)
        between = shares.expected * (groups.sums(scores) ** 2).sum(axis=1, keepdims=True) / sizes**2
        within = within_variance(scores, weight, groups)[:, None]
        self._within, self._between, self._sizes = map(device.put, (within, between, sizes))

    def _model_and_sandwich(self, columns: Array, products: Array) -> tuple[Array, Array]:
        xp, adjusted = namespace(columns), self._adjustment.apply(dense(columns))
        totals = self._groups.sums(adjusted * self._adjustment.root_weight) ** 2
        sizes = self._groups.sums(adjusted * adjusted)  # columns x groups
        between = row_products(self._between, totals)
        within = self._within * xp.maximum(sizes - totals / self._sizes, 0.0).sum(axis=1)
        whole = (between + within + TINY)[:, None]
        # What a product explains is no noise. It is one of few groups' worth, or one of many rows'.
        worth = between[:, None] * self._even_concentration + within[:, None] / self._within_df
        model = (whole - products * products * (worth / whole)) * (1 + 1 / self.degrees_of_freedom)
        sandwich = xp.empty_like(products)
        for k in range(len(products)):
            scores = self._groups.sums(adjusted * self._residuals[k])
            own = xp.maximum(sizes - totals * self._discounts[k], 0.0)
            own /= own.sum(axis=1, keepdims=True) + TINY
            # An effect's score falls to the groups as y varies. Where the model plainly fails,
            # that sandwich stands alone, and pays for its few terms.
            squares = products[k] * products[k]
            by_y = self._sandwich(scores, self._information[k : k + 1], products[k])
            fails = by_y > FAILED_MODEL_RATIO * (whole[k] - squares * self._even_concentration[k])
            by_y += squares * self._small_sample_penalty[k] * fails
            # Or it falls to them as the column varies. That flatters a column which varies most
            # where it meets y, so it counts only where it bears the model out.
            by_column = self._sandwich(scores, own, products[k])
            by_chance = 1 + FAILED_MODEL_Z * xp.sqrt(2 * row_dot(own, own))
            is_borne_out = by_column <= by_chance.clip(FAILED_MODEL_RATIO, None) * whole[k]
            sandwich[k] = xp.where(is_borne_out, xp.minimum(by_column, by_y), by_y)
        return model, sandwich

    def _sandwich(self, scores: Array, shares: Array, products: Array) -> Array:
        """Draws x columns: that of Bell and McCaffrey (2002), about an effect with these shares."""
        inflation = 1 / (1 - shares.clip(None, MAX_GROUP_SHARE))
        overlap = row_products(self._signs, scores * (shares * inflation))
        spread = row_dot(scores * scores, inflation) - 2 * products * overlap
        return spread + products * products * row_dot(shares * shares, inflation)


def shares_kept(adjustment: Adjustment, residual: np.ndarray, groups: Factor | None) -> np.ndarray:
    """How much of each flipped residual's variance the covariates leave."""
    n_units = adjustment.n_rows if groups is None else groups.n_levels
    if adjustment.n_terms < MIN_MEASURED_SHARE * n_units:
        return np.full(len(residual), 1 - adjustment.n_terms / n_units)
    signs = np.random.default_rng(0).choice(
        np.array([-1, 1], np.float32), (N_LEVERAGE_DRAWS, n_units)
    )
    signs = signs if groups is None else groups.expand(signs)
    flips = (adjustment.without_covariates(output * signs) for output in residual)
    left = np.array([row_dot(flip, flip).mean() for flip in flips])
    return np.maximum(left / (row_dot(residual, residual) + TINY), MIN_VARIANCE)
