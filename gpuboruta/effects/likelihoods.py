"""Logistic and Cox regressions of y on each of many columns, by Newton's method on all at once.

Each column has a small design of its own: `terms` are columns x terms x rows, the column last.
"""

from typing import NamedTuple, Protocol

import numpy as np

from gpuboruta.backend.arrays import TINY, Array, as_index, namespace, row_dot, to_host

MAX_STEPS = 15  # A finite estimate needs about five, and one that runs off never stops.
LAST_STEP_SHARE = 0.01  # of the estimate. The step after it would be a hundredth of that again.
LAST_STEP_LENGTH = 0.02  # in the log odds or log hazard of the farthest row
LARGEST_PREDICTOR = 30  # keeps the exponential inside float32
ROUNDING = 1e-5  # of a log likelihood that was summed in float32
RIDGE = 1e-6  # keeps a design whose terms repeat each other solvable


class Derivatives(NamedTuple):
    log_likelihood: Array  # columns
    scores: Array  # columns x terms x rows: each row's part of the gradient
    information: Array  # columns x terms x terms


class Likelihood(Protocol):
    def at(self, predictor: Array, terms: Array, columns: slice | Array) -> Derivatives:
        """For these columns' terms, and their linear predictors x rows."""


class Fit(NamedTuple):
    """Of each design's last coefficient."""

    estimates: np.ndarray
    variances: np.ndarray  # by the model
    influences: Array  # columns x rows, on the device: how far each row moves the estimate
    has_converged: np.ndarray


class Logistic(NamedTuple):
    outcome: Array  # columns x rows, from 0 to 1
    weight: Array  # columns x rows

    def at(self, predictor: Array, terms: Array, columns: slice | Array) -> Derivatives:
        xp, outcome, weight = namespace(terms), self.outcome[columns], self.weight[columns]
        odds = xp.exp(predictor)
        log_likelihood = row_dot(outcome * predictor - xp.log(1 + odds), weight)
        chance_against = 1 / (1 + odds)
        chance = odds * chance_against
        information = _cross_products(terms, (weight * chance * chance_against)[:, None])
        scores = terms * (weight * (outcome - chance))[:, None]
        return Derivatives(log_likelihood, scores, information)


class Cox(NamedTuple):
    """Breslow's partial likelihood. The rows are in the order of their times."""

    first_tie: Array  # for each row, the first and the last that have its time
    last_tie: Array
    observed: Array  # columns x rows: the weight of an event, or 0
    weight: Array  # columns x rows

    def at(self, predictor: Array, terms: Array, columns: slice | Array) -> Derivatives:
        xp = namespace(terms)

        def at_risk(values: Array) -> Array:
            from_the_end = values[..., ::-1].cumsum(axis=-1, dtype=float)
            return from_the_end[..., ::-1].take(self.first_tie, axis=-1)

        def so_far(values: Array) -> Array:
            return values.cumsum(axis=-1).take(self.last_tie, axis=-1)

        observed = self.observed[columns][:, None]
        risk = (self.weight[columns] * xp.exp(predictor))[:, None]
        total_risk = at_risk(risk) + TINY
        means, hazard = at_risk(risk * terms) / total_risk, observed / total_risk
        expected = risk * so_far(hazard)
        log_likelihood = row_dot(observed, predictor[:, None] - xp.log(total_risk))[:, 0]
        # Score residuals (Therneau, Grambsch and Fleming, 1990).
        scores = observed * (terms - means) - expected * terms + risk * so_far(means * hazard)
        information = _cross_products(terms, expected) - _cross_products(means, observed)
        return Derivatives(log_likelihood, scores, information)


def _cross_products(terms: Array, weight: Array) -> Array:
    """Columns x terms x terms. The terms are too few for a matrix product to pay."""
    return row_dot((terms * weight)[:, :, None], terms[:, None])


def _combined(coefficients: np.ndarray, terms: Array) -> Array:
    """Columns x rows, from columns x terms on the host and columns x terms x rows."""
    return (namespace(terms).asarray(coefficients[:, None].astype(np.float32)) @ terms)[:, 0]


def maximize(likelihood: Likelihood, terms: Array, start: np.ndarray) -> Fit:
    """From the coefficients `start`, which all columns share. A step that loses is halved.

    Only sums over the rows come to the host, which takes the steps.
    """
    xp, (n_columns, n_terms, n_rows) = namespace(terms), terms.shape
    coefficients, steps = np.tile(start, (n_columns, 1)), np.zeros((n_columns, n_terms))
    best, reach = np.full(n_columns, -np.inf), to_host(abs(terms[:, -1]).max(axis=1))
    variances, influences = np.zeros(n_columns), xp.zeros((n_columns, n_rows), "float32")
    active = np.arange(n_columns)
    for step in range(MAX_STEPS):
        index = as_index(active, terms)
        own, trial = terms[index], coefficients[active] + steps[active]
        predictor = _combined(trial, own).clip(-LARGEST_PREDICTOR, LARGEST_PREDICTOR)
        found = likelihood.at(predictor, own, index)
        log_likelihood = to_host(found.log_likelihood)
        gains = log_likelihood >= best[active] * (1 + ROUNDING)
        inverse = np.linalg.inv(to_host(found.information) + RIDGE * np.eye(n_terms))
        newton = (inverse @ to_host(found.scores.sum(axis=2))[..., None])[..., 0]
        steps[active] = np.where(gains[:, None], newton, steps[active] / 2)
        moved = active[gains]
        coefficients[moved], best[moved] = trial[gains], log_likelihood[gains]
        variances[moved] = inverse[gains, -1, -1]
        length = np.abs(steps[active, -1])
        is_small = length < LAST_STEP_SHARE * np.abs(trial[:, -1])
        is_small |= length * reach[active] < LAST_STEP_LENGTH
        is_done = gains & is_small
        if len(ending := np.flatnonzero(is_done | (step == MAX_STEPS - 1))):
            scores = found.scores[as_index(ending, terms)]
            ended = _combined(inverse[ending, -1], scores).astype("float32", copy=False)
            influences[as_index(active[ending], terms)] = ended
        active = active[~is_done]
        if not len(active):
            break
    has_converged = ~np.isin(np.arange(n_columns), active)
    estimates = coefficients[:, -1] + steps[:, -1] * has_converged
    return Fit(estimates, variances, influences, has_converged)
