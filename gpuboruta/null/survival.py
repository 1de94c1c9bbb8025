"""Survival as weighted least squares: the working response and weights of a Cox (1972) model."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from gpuboruta.data.outcomes import Outcome
from gpuboruta.null.adjustment import MIN_WEIGHT, Adjustment

MAX_STEPS = 25  # Newton's method needs about five, unless a level has no events.
LONGEST_STEP = 2  # in log hazards; a longer one can overshoot
MIN_GAIN = 0.01  # in the log likelihood, times 2


@dataclass(frozen=True)
class Survival:
    outcome: Outcome
    weights: np.ndarray | None
    covariates: Adjustment  # unweighted
    terms: np.ndarray | None = None  # further ones x rows

    def given(self, terms: np.ndarray) -> Self:
        return replace(self, terms=terms if self.terms is None else np.vstack([self.terms, terms]))

    @cached_property
    def regressors(self) -> Adjustment:
        return self.covariates if self.terms is None else self.covariates.extended(self.terms)

    def martingale_residuals(self) -> np.ndarray:
        """1 x rows: observed less expected events, without the covariates."""
        output, expected = self._working(0.0)
        return output * expected

    def deviance_residuals(self) -> np.ndarray:
        """1 x rows, near to normal (Therneau, Grambsch and Fleming, 1990)."""
        _, expected = self.fit()
        if self.weights is not None:
            expected = expected * self.weights.mean() / self.weights
        event = np.asarray(self.outcome.event)
        excess = event - expected
        deviance = np.maximum(-2 * (excess + event * np.log(expected)), 0)
        return (np.sign(excess) * np.sqrt(deviance))[None].astype(np.float32)

    def fit(self) -> tuple[np.ndarray, np.ndarray]:
        """The output (1 x rows) and the weights of the model on the covariates.

        A column's weighted product with that output is its log-rank score.
        """
        return self._working(self.log_hazards)

    @cached_property
    def log_hazards(self) -> np.ndarray:
        """Each row's, in the model on the covariates, by Newton's method."""
        risk = np.zeros(self.covariates.n_rows)
        for _ in range(MAX_STEPS):
            output, expected = self._working(risk)
            step = (output - self.regressors.weighted(expected).residuals(output))[0]
            if (expected * step**2).sum() < MIN_GAIN:
                break
            risk += step / max(np.abs(step).max() / LONGEST_STEP, 1)
        return risk

    def _working(self, risk: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
        """At these log hazards: observed over expected events less 1, and the expected.

        They are 1 x rows and rows. The baseline hazard is Breslow's (1972).
        """
        time, event = self.outcome.values, np.asarray(self.outcome.event)
        weight = np.ones(len(time)) if self.weights is None else self.weights / self.weights.mean()
        observed, exposed = np.where(event, weight, 0), weight * np.exp(risk)
        moment = np.unique(time, return_inverse=True)[1]
        at_risk = np.bincount(moment, exposed)[::-1].cumsum()[::-1]
        expected = exposed * (np.bincount(moment, observed) / at_risk).cumsum()[moment]
        expected = np.maximum(expected, MIN_WEIGHT * expected.mean())
        return (observed / expected - 1)[None].astype(np.float32), expected
