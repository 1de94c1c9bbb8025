"""Each column's effect on one comparison, adjusted for the design, with its standard error."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import log
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from gpuboruta.backend.arrays import TINY, row_dot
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
    """Columns x rows come centred, at variance 1, and with 0 where `is_known` is false."""

    comparison: Comparison
    null: NullModel
    weight: np.ndarray  # of each row, with mean 1
    clusters: Factor | None  # rows that share their noise

    def slopes(self, columns: np.ndarray, is_known: np.ndarray) -> Estimates:
        """Generalized least squares."""
        adjustment, (outcome, scale) = self.null.adjustment, self._standardized
        adjusted = adjustment.apply(self._completed(adjustment, columns, is_known))
        target = adjustment.apply(outcome[None])
        sizes = row_dot(adjusted, adjusted) + TINY
        slopes = row_dot(adjusted, target) / sizes
        residuals = (target - slopes[:, None] * adjusted) * is_known
        variances = (
            row_dot(residuals, residuals) / (self._residual_df * is_known.mean(axis=1)) / sizes
        )
        return self._estimates(slopes, variances, adjusted * residuals / sizes[:, None], scale)

    def log_odds_ratios(self, columns: np.ndarray, is_known: np.ndarray) -> Estimates:
        base, design = self._logistic_null
        terms, variance_factors = self._terms(columns, is_known, design, [np.ones_like(base), base])
        start = np.array([base.mean(), 0] if terms.shape[1] == 2 else [0, 1, 0], float)
        outcome = np.broadcast_to(self.comparison.values.astype(np.float32), columns.shape)
        weight = is_known * self.weight
        fit = maximize(Logistic(outcome, weight), terms, start)
        if (separated := ~fit.has_converged).any():
            # Half a row's leverage goes to each class, as in Firth (1993), but only once.
            squares = terms[separated, -1] ** 2
            leverage = 1 / len(base) + squares / (squares.sum(axis=1, keepdims=True) + TINY)
            smoothed = (outcome[separated] + leverage / 2) / (1 + leverage)
            model = Logistic(smoothed, weight[separated] * (1 + leverage))
            for whole, part in zip(fit, maximize(model, terms[separated], start), strict=True):
                whole[separated] = part
        return self._of_fit(fit, variance_factors)

    def log_hazard_ratios(self, columns: np.ndarray, is_known: np.ndarray) -> Estimates:
        outcome, survival = self.comparison.outcome, self.null.survival
        assert survival is not None and outcome.event is not None
        base = survival.log_hazards.astype(np.float32)
        terms, variance_factors = self._terms(columns, is_known, self.null.adjustment, [base])
        order = np.argsort(outcome.values, kind="stable")
        model = Cox(outcome.values[order], outcome.event[order], (is_known * self.weight)[:, order])
        fit = maximize(model, terms[..., order], np.array([1.0, 0.0])[-terms.shape[1] :])
        fit.influences[:, order] = fit.influences.copy()
        return self._of_fit(fit, variance_factors)

    def log2_fold_changes(self, counts: np.ndarray) -> Estimates:
        """Of the mean of raw columns x rows, for one unit of y.

        It is the change that, once undone, leaves the counts unrelated to what the design leaves
        of y (Robins, Mark and Newey, 1992). For two classes alone, it is their means' ratio.
        """
        adjustment, (outcome, scale) = self.null.adjustment, self._standardized
        target = adjustment.apply(outcome[None])
        contrast = adjustment.transpose(target)[0]
        sides = np.stack([np.maximum(contrast, 0), np.maximum(-contrast, 0)], axis=1)
        counts = counts + PRIOR_READS / len(outcome)
        changes, undone = np.zeros(len(counts), np.float32), counts
        for _ in range(MAX_STEPS):  # On the log of the two sides' ratio, which is nearly linear.
            totals = undone @ sides + TINY
            means = undone @ (sides * outcome[:, None]) / totals
            log_ratios = np.log(totals[:, 0] / totals[:, 1])
            steps = log_ratios / np.maximum(means[:, 0] - means[:, 1], 1e-6)
            if np.abs(steps).max() < LAST_STEP:
                break
            changes += steps
            undone = counts * np.exp(np.clip(-changes[:, None] * outcome, -30, 30))
        slopes = undone @ (contrast * outcome) + TINY
        influences = adjustment.apply(undone) * target / slopes[:, None]
        # Counts have no one variance for a model to pool.
        return self._estimates(changes, np.zeros(len(counts)), influences, 1 / scale / log(2))

    @cached_property
    def _standardized(self) -> tuple[np.ndarray, float]:
        values = self.comparison.values
        scale = float(values.std()) or 1.0
        return ((values - values.mean()) / scale).astype(np.float32), scale

    @property
    def _residual_df(self) -> int:
        return max(self.null.adjustment.n_rows - self.null.adjustment.n_terms - 1, 1)

    @cached_property
    def _logistic_null(self) -> tuple[np.ndarray, Adjustment]:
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
        return log_odds.astype(np.float32), design

    def _terms(
        self,
        columns: np.ndarray,
        is_known: np.ndarray,
        design: Adjustment,
        shared: list[np.ndarray],
    ) -> tuple[np.ndarray, np.ndarray | float]:
        """Each column's small design, and the factor by which kinship multiplies its variance.

        All covariates enter as one term, their fitted predictor, which is the last of `shared`.
        That loses next to nothing, as the column has them taken out.
        """
        factors: np.ndarray | float = 1.0
        if self.null.kinship is None:
            own = design.residuals(self._completed(design, columns, is_known))
        else:
            mixed, output = self.null.adjustment, self.null.values[:1]
            columns = mixed.completed(columns, is_known)
            own = mixed.transpose(mixed.apply(columns)) / mixed.root_weight**2
            scale = row_dot(own, columns) / (row_dot(own, own) + TINY)
            own *= scale[:, None]  # so that the column's slope on it is 1
            before = replace(mixed, components=None).apply(output)
            variance_ratio = mixed.variances(mixed.apply(output)) / mixed.variances(before)
            factors = scale * float(variance_ratio[0])
        shared = shared if self.null.covariates is not None else shared[:-1]
        terms = [*(np.broadcast_to(term, own.shape) for term in shared), own]
        return np.stack(terms, axis=1, dtype=np.float32), factors

    def _completed(
        self, design: Adjustment, columns: np.ndarray, is_known: np.ndarray
    ) -> np.ndarray:
        """With no design, a blank's prediction is the mean that it holds already."""
        return design.completed(columns, is_known) if self.null.is_adjusted else columns

    def _of_fit(self, fit: Fit, variance_factors: np.ndarray | float) -> Estimates:
        influences = fit.influences * np.sqrt(np.reshape(variance_factors, (-1, 1)))
        return self._estimates(fit.estimates, fit.variances * variance_factors, influences, 1.0)

    def _estimates(
        self, effects: np.ndarray, variances: np.ndarray, influences: np.ndarray, unit: float
    ) -> Estimates:
        """With the largest of the model's variance and the sandwich estimates.

        Those are by rows (White, 1980) and by clusters (Liang and Zeger, 1986), from `influences`,
        which are columns x rows.
        """
        by_rows = row_dot(influences, influences) * (influences.shape[1] / self._residual_df)
        independent = np.maximum(variances, by_rows) + 1e-300
        largest = independent
        if self.clusters is not None:
            sums, count = self.clusters.sums(influences), self.clusters.n_levels
            largest = np.maximum(independent, row_dot(sums, sums) * count / (count - 1))
        errors = np.sqrt(largest * self._inflation)
        return Estimates(effects * unit, errors * unit, largest / independent)

    @cached_property
    def _inflation(self) -> float:
        """Genomic control, as in the tests."""
        if self.null.kinship is None:
            return 1.0
        residual = self.null.adjustment.apply(self.null.values)
        return float(self.null.kinship.inflation(self.null.adjustment, residual).mean())
