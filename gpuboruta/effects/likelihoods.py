"""Logistic and Cox regressions of y on each of many columns, by Newton's method on all at once.

Each column has a small design of its own: `terms` are columns x terms x rows, the column last.
"""

from typing import NamedTuple, Protocol

import numpy as np

from gpuboruta.backend.arrays import TINY, row_dot

MAX_STEPS = 15  # A finite estimate needs about five, and one that runs off never stops.
LAST_STEP_SHARE = 0.01  # of the estimate. The step after it would be a hundredth of that again.
LAST_STEP_LENGTH = 0.02  # in the log odds or log hazard of the farthest row
LARGEST_PREDICTOR = 30  # keeps the exponential inside float32
ROUNDING = 1e-5  # of a log likelihood that was summed in float32
RIDGE = 1e-6  # keeps a design whose terms repeat each other solvable


class Derivatives(NamedTuple):
    log_likelihood: np.ndarray  # columns
    scores: np.ndarray  # columns x terms x rows: each row's part of the gradient
    information: np.ndarray  # columns x terms x terms


class Likelihood(Protocol):
    def at(self, predictor: np.ndarray, terms: np.ndarray, columns: np.ndarray) -> Derivatives:
        """For these columns' terms, and their linear predictors x rows."""


class Fit(NamedTuple):
    """Of each design's last coefficient."""

    estimates: np.ndarray
    variances: np.ndarray  # by the model
    influences: np.ndarray  # columns x rows: how far each row moves the estimate
    has_converged: np.ndarray


class Logistic(NamedTuple):
    outcome: np.ndarray  # columns x rows, from 0 to 1
    weight: np.ndarray  # columns x rows

    def at(self, predictor: np.ndarray, terms: np.ndarray, columns: np.ndarray) -> Derivatives:
        outcome, weight = self.outcome[columns], self.weight[columns]
        odds = np.exp(predictor)
        log_likelihood = row_dot(outcome * predictor - np.log(1 + odds), weight)
        chance_against = 1 / (1 + odds)
        chance = odds * chance_against
        information = (terms * (weight * chance * chance_against)[:, None]) @ terms.mT
        scores = terms * (weight * (outcome - chance))[:, None]
        return Derivatives(log_likelihood, scores, information)


class Cox(NamedTuple):
    """Breslow's partial likelihood. The rows are in the order of their times."""

    time: np.ndarray
    event: np.ndarray
    weight: np.ndarray  # columns x rows

    def at(self, predictor: np.ndarray, terms: np.ndarray, columns: np.ndarray) -> Derivatives:
        first_tie = np.searchsorted(self.time, self.time)
        last_tie = np.searchsorted(self.time, self.time, "right") - 1

        def at_risk(values: np.ndarray) -> np.ndarray:
            return values[..., ::-1].cumsum(axis=-1, dtype=float)[..., ::-1][..., first_tie]

        def so_far(values: np.ndarray) -> np.ndarray:
            return values.cumsum(axis=-1)[..., last_tie]

        observed = (self.weight[columns] * self.event)[:, None]
        risk = (self.weight[columns] * np.exp(predictor))[:, None]
        total_risk = at_risk(risk) + TINY
        means, hazard = at_risk(risk * terms) / total_risk, observed / total_risk
        expected = risk * so_far(hazard)
        log_likelihood = (observed * (predictor[:, None] - np.log(total_risk))).sum(axis=(1, 2))
        # Score residuals (Therneau, Grambsch and Fleming, 1990).
        scores = observed * (terms - means) - expected * terms + risk * so_far(means * hazard)
        information = (terms * expected) @ terms.mT - (means * observed) @ means.mT
        return Derivatives(log_likelihood, scores, information)


def maximize(likelihood: Likelihood, terms: np.ndarray, start: np.ndarray) -> Fit:
    """From the coefficients `start`, which all columns share. A step that loses is halved."""
    n_columns, n_terms, n_rows = terms.shape
    coefficients, steps = np.tile(start, (n_columns, 1)), np.zeros((n_columns, n_terms))
    best, reach = np.full(n_columns, -np.inf), np.abs(terms[:, -1]).max(axis=1)
    variances, influences = np.zeros(n_columns), np.zeros((n_columns, n_rows), np.float32)
    active = np.arange(n_columns)
    for _ in range(MAX_STEPS):
        own = terms if len(active) == n_columns else terms[active]
        trial = coefficients[active] + steps[active]
        predictor = (trial[:, None].astype(np.float32) @ own)[:, 0]
        found = likelihood.at(predictor.clip(-LARGEST_PREDICTOR, LARGEST_PREDICTOR), own, active)
        gains = found.log_likelihood >= best[active] * (1 + ROUNDING)
        inverse = np.linalg.inv(found.information + RIDGE * np.eye(n_terms))
        newton = (inverse @ found.scores.sum(axis=2)[..., None])[..., 0]
        steps[active] = np.where(gains[:, None], newton, steps[active] / 2)
        moved = active[gains]
        coefficients[moved], best[moved] = trial[gains], found.log_likelihood[gains]
        variances[moved] = inverse[gains, -1, -1]
        influences[moved] = (inverse[:, -1:].astype(np.float32) @ found.scores)[gains, 0]
        length = np.abs(steps[active, -1])
        is_small = length < LAST_STEP_SHARE * np.abs(trial[:, -1])
        is_small |= length * reach[active] < LAST_STEP_LENGTH
        active = active[~(gains & is_small)]
        if not len(active):
            break
    has_converged = ~np.isin(np.arange(n_columns), active)
    estimates = coefficients[:, -1] + steps[:, -1] * has_converged
    return Fit(estimates, variances, influences, has_converged)
