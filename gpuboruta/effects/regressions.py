"""Each column's effect on one comparison, adjusted for the design, with its standard error."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import log
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from gpuboruta.backend.arrays import TINY, Array, as_index, row_dot, row_products, to_host
from gpuboruta.backend.device import Device
from gpuboruta.effects.comparisons import Comparison
from gpuboruta.effects.likelihoods import Cox, Fit, Logistic, maximize
from gpuboruta.null.adjustment import Adjustment
from gpuboruta.null.model import NullModel
from gpuboruta.stats.factor import Factor

MAX_STEPS = 12  # Newton's method needs about five where an estimate is finite.
LARGEST_LOG_ODDS = 10  # A covariate's level with one class alone would have no bound.
LAST_STEP = 1e-3  # in log odds or log fold change, far below any standard error
PRIOR_READS = 1.0  # spread over all rows, so that a gene that one class lacks has a finite change


class Estimates(NamedTuple):
    effects: np.ndarray
    errors: np.ndarray
    design_effects: np.ndarray  # how many times the clusters multiply each variance, from 1


@dataclass(frozen=True)
class Regressions:
    """Columns x rows come centred, at variance 1, and with 0 where `is_known` is false.

    They are on the `device`, which does all the work that grows with the columns.
    """

    comparison: Comparison
    null: NullModel
    weight: np.ndarray  # of each row, with mean 1
    clusters: Factor | None  # rows that share their noise
    device: Device

    def slopes(self, columns: Array, is_known: Array) -> Estimates:
        """Generalized least squares."""
        adjustment, (outcome, scale) = self._adjustment, self._standardized
        adjusted = adjustment.apply(self._completed(adjustment, columns, is_known))
        target = adjustment.apply(outcome[None])
        sizes = row_dot(adjusted, adjusted) + TINY
        slopes = row_dot(adjusted, target) / sizes
        residuals = (target - slopes[:, None] * adjusted) * is_known
        variances = (
            row_dot(residuals, residuals) / (self._residual_df * is_known.mean(axis=1)) / sizes
        )
        influences = adjusted * residuals / sizes[:, None]
        return self._estimates(to_host(slopes), to_host(variances), influences, scale)

    def log_odds_ratios(self, columns: Array, is_known: Array) -> Estimates:
        xp, (base, design) = self.device.xp, self._logistic_null
        terms, variance_factors = self._terms(columns, is_known, design, [xp.ones_like(base), base])
        start = np.array([float(base.mean()), 0] if terms.shape[1] == 2 else [0, 1, 0], float)
        outcome = xp.broadcast_to(self._outcome, columns.shape)
        weight = is_known * self._weight
        fit = maximize(Logistic(outcome, weight), terms, start)
        if len(separated := np.flatnonzero(~fit.has_converged)):
            # Half a row's leverage goes to each class, as in Firth (1993), but only once.
            index = as_index(separated, terms)
            squares = terms[index][:, -1] ** 2
            leverage = 1 / len(base) + squares / (squares.sum(axis=1, keepdims=True) + TINY)
            smoothed = (outcome[index] + leverage / 2) / (1 + leverage)
            model = Logistic(smoothed, weight[index] * (1 + leverage))
            again = maximize(model, terms[index], start)
            fit.estimates[separated], fit.variances[separated] = again.estimates, again.variances
            fit.influences[index] = again.influences
        return self._of_fit(fit, variance_factors)

    def log_hazard_ratios(self, columns: Array, is_known: Array) -> Estimates:
        base, order, event, first_tie, last_tie = self._risk_sets
        terms, variance_factors = self._terms(columns, is_known, self._adjustment, [base])
        weight = (is_known * self._weight).take(order, axis=1)
        model = Cox(first_tie, last_tie, weight * event, weight)
        fit = maximize(model, terms.take(order, axis=2), np.array([1.0, 0.0])[-terms.shape[1] :])
        fit.influences[:, order] = fit.influences.copy()
        return self._of_fit(fit, variance_factors)

    def log2_fold_changes(self, counts: Array) -> Estimates:
        """Of the mean of raw columns x rows, for one unit of y.

        It is the change that, once undone, leaves the counts unrelated to what the design leaves
        of y (Robins, Mark and Newey, 1992). For two classes alone, it is their means' ratio.
        """
        xp, adjustment, (outcome, scale) = self.device.xp, self._adjustment, self._standardized
        target = adjustment.apply(outcome[None])
        contrast = adjustment.transpose(target)[0]
        sides = xp.stack([xp.maximum(contrast, 0), xp.maximum(-contrast, 0)])
        counts = counts + PRIOR_READS / len(outcome)
        changes, undone = xp.zeros(len(counts), "float32"), counts
        for _ in range(MAX_STEPS):  # On the log of the two sides' ratio, which is nearly linear.
            totals = row_products(undone, sides) + TINY
            means = row_products(undone, sides * outcome) / totals
            log_ratios = xp.log(totals[:, 0] / totals[:, 1])
            steps = log_ratios / xp.maximum(means[:, 0] - means[:, 1], 1e-6)
            if abs(steps).max() < LAST_STEP:
                break
            changes += steps
            undone = counts * xp.exp(xp.clip(-changes[:, None] * outcome, -30, 30))
        slopes = row_products(contrast * outcome, undone) + TINY
        influences = adjustment.apply(undone) * target / slopes[:, None]
        # Counts have no one variance for a model to pool.
        no_variances = np.zeros(len(counts))
        return self._estimates(to_host(changes), no_variances, influences, 1 / scale / log(2))

    @cached_property
    def _adjustment(self) -> Adjustment:
        return self.null.adjustment.to(self.device)

    @cached_property
    def _clusters(self) -> Factor | None:
        return None if self.clusters is None else self.clusters.to(self.device)

    @cached_property
    def _weight(self) -> Array:
        return self.device.put(self.weight)

    @cached_property
    def _outcome(self) -> Array:
        return self.device.put(self.comparison.values.astype(np.float32))

    @cached_property
    def _standardized(self) -> tuple[Array, float]:
        values = self.comparison.values
        scale = float(values.std()) or 1.0
        return self.device.put(((values - values.mean()) / scale).astype(np.float32)), scale

    @cached_property
    def _risk_sets(self) -> list[Array]:
        """The covariates' log hazards; the rows by time; and in that order, events and ties."""
        outcome, survival = self.comparison.outcome, self.null.survival
        assert survival is not None and outcome.event is not None
        order = np.argsort(outcome.values, kind="stable")
        time = outcome.values[order]
        ties = np.searchsorted(time, time), np.searchsorted(time, time, "right") - 1
        base = survival.log_hazards.astype(np.float32)
        return [self.device.put(part) for part in (base, order, outcome.event[order], *ties)]

    @property
    def _residual_df(self) -> int:
        return max(self.null.adjustment.n_rows - self.null.adjustment.n_terms - 1, 1)

    @cached_property
    def _logistic_null(self) -> tuple[Array, Adjustment]:
        """Each row's log odds from the covariates alone, and their map under that fit's weights."""
        outcome = self.comparison.values
        log_odds = np.full(len(outcome), logit(np.average(outcome, weights=self.weight)))
        design = self.null.adjustment
        for _ in range(MAX_STEPS if self.null.covariates is not None else 0):
            chance = expit(log_odds)
            variance = chance * (1 - chance)
            design = self.null.design.weighted(self.weight * variance)
            working = ((outcome - chance) / variance)[None]
            step = (working - design.residuals(working))[0].clip(-2, 2)
            log_odds = np.clip(log_odds + step, -LARGEST_LOG_ODDS, LARGEST_LOG_ODDS)
            if np.average(step**2, weights=variance) < LAST_STEP**2:
                break
        return self.device.put(log_odds.astype(np.float32)), design.to(self.device)

    def _terms(
        self,
        columns: Array,
        is_known: Array,
        design: Adjustment,
        shared: list[Array],
    ) -> tuple[Array, np.ndarray | float]:
        """Each column's small design, and the factor by which kinship multiplies its variance.

        All covariates enter as one term, their fitted predictor, which is the last of `shared`.
        That loses next to nothing, as the column has them taken out.
        """
        factors: np.ndarray | float = 1.0
        if self.null.kinship is None:
            own = design.residuals(self._completed(design, columns, is_known))
        else:
            mixed = self._adjustment
            columns = mixed.completed(columns, is_known)
            own = mixed.transpose(mixed.apply(columns)) / mixed.root_weight**2
            scale = row_dot(own, columns) / (row_dot(own, own) + TINY)
            own *= scale[:, None]  # so that the column's slope on it is 1
            factors = to_host(scale) * self._share_beyond_kinship
        shared = shared if self.null.covariates is not None else shared[:-1]
        xp = self.device.xp
        terms = [*(xp.broadcast_to(term, own.shape) for term in shared), own]
        return xp.stack(terms, axis=1).astype(np.float32, copy=False), factors

    @cached_property
    def _share_beyond_kinship(self) -> float:
        mixed, output = self.null.adjustment, self.null.values[:1]
        before = replace(mixed, components=None).apply(output)
        return float((mixed.variances(mixed.apply(output)) / mixed.variances(before))[0])

    def _completed(self, design: Adjustment, columns: Array, is_known: Array) -> Array:
        """With no design, a blank's prediction is the mean that it holds already."""
        return design.completed(columns, is_known) if self.null.is_adjusted else columns

    def _of_fit(self, fit: Fit, variance_factors: np.ndarray | float) -> Estimates:
        scales = np.sqrt(np.reshape(variance_factors, (-1, 1)), dtype=np.float32)
        influences = fit.influences * self.device.put(scales)
        return self._estimates(fit.estimates, fit.variances * variance_factors, influences, 1.0)

    def _estimates(
        self, effects: np.ndarray, variances: np.ndarray, influences: Array, unit: float
    ) -> Estimates:
        """With the largest of the model's variance and the sandwich estimates.

        Those are by rows (White, 1980) and by clusters (Liang and Zeger, 1986), from `influences`,
        which are columns x rows.
        """
        by_rows = to_host(row_dot(influences, influences)).astype(float)
        by_rows *= influences.shape[1] / self._residual_df
        independent = np.maximum(variances, by_rows) + 1e-300
        largest = independent
        if self._clusters is not None:
            sums, count = self._clusters.sums(influences), self._clusters.n_levels
            largest = np.maximum(independent, to_host(row_dot(sums, sums)) * count / (count - 1))
        errors = np.sqrt(largest * self._inflation)
        return Estimates(effects * unit, errors * unit, largest / independent)

    @cached_property
    def _inflation(self) -> float:
        """Genomic control, as in the tests."""
        if self.null.kinship is None:
            return 1.0
        return float(np.mean(self.null.response().inflation))
