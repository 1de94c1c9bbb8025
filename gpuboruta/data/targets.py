"""Every outcome as one least-squares problem, which the screens and the trees share."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from gpuboruta.backend.arrays import Array, namespace, sum_by
from gpuboruta.backend.device import Device
from gpuboruta.data.outcomes import Outcome

MOST_CLASSES = 32
SMALLEST_CLASS = 5
MOST_COX_STEPS = 25


@dataclass(frozen=True)
class Target:
    """Weighted residuals about the mean, scaled so that a useless split gains about 1 an output.

    A set of rows is worth sum(residual)**2 / sum(weight), as in XGBoost.
    """

    residual: Array  # float32, rows x outputs
    weight: Array | None  # float32, with mean 1; None where all are 1
    variance: Array | None = None  # of the residuals, with mean 1; None where it follows the weight

    def to(self, device: Device) -> "Target":
        return Target(*map(device.put, (self.residual, self.weight, self.variance)))

    @property
    def weight_column(self) -> Array | float:
        return 1.0 if self.weight is None else self.weight[:, None]

    def with_residual(self, residual: Array) -> "Target":
        """The target for another residual, centred and scaled as a whole."""
        xp = namespace(residual)
        centred = residual - self.weight_column * residual.mean(axis=0, dtype=float)
        scale = xp.maximum(xp.sqrt((centred**2).mean(axis=0).max()), 1e-12)
        return replace(self, residual=(centred / scale).astype(xp.float32))

    @cached_property
    def freedom(self) -> float:
        """What a useless split gains on average, over all outputs."""
        return max(float((self.residual**2).mean(axis=0, dtype=float).sum()), 1e-6)

    @cached_property
    def damping(self) -> float:
        """Rows' worth of shrinkage, against small leaves that catch a heavy tail by chance."""
        squares = self.residual.astype(float) ** 2
        kurtosis = (squares**2).mean(axis=0).sum() / ((squares.mean(axis=0) ** 2).sum() + 1e-30)
        return float(np.clip(float(kurtosis), 1, len(squares) / 10))


def build_target(outcome: Outcome, weights: np.ndarray | None, risk: Array = 0.0) -> Target:
    """`risk` is the log hazard that covariates give each row of a survival outcome."""
    weights = weights if weights is not None and np.ptp(weights) else None
    weight = _relative(weights)
    if outcome.event is not None:
        residual, weight = _log_rank(outcome, weight)(risk)
    else:
        is_quantity = outcome.task == "regression"
        values = _normal_scores(outcome.values) if is_quantity else _indicators(outcome.values)
        residual = values - np.average(values, axis=0, weights=weight)
        if weight is not None:
            residual *= weight[:, None]
    # Each class counts alike, but a tiny one is not blown up to the size of the rest.
    floor = SMALLEST_CLASS / len(residual) if residual.shape[1] > 1 else 1e-30
    residual /= np.sqrt(np.maximum((residual**2).mean(axis=0), floor))
    variance = None if weights is None else weights * weight
    return Target(residual, _relative(weight), _relative(variance)).with_residual(residual)


def _relative(values: np.ndarray | None) -> np.ndarray | None:
    return None if values is None else np.maximum(values / values.mean(), 1e-6).astype(np.float32)


def _normal_scores(values: np.ndarray) -> np.ndarray:
    """Ranks on a normal scale, which no outlier or skew can dominate."""
    _, position, counts = np.unique(values, return_inverse=True, return_counts=True)
    return ndtri((counts.cumsum() - counts / 2) / len(values))[position, None]


def _indicators(classes: np.ndarray) -> np.ndarray:
    """One output a class, largest first; one in all for two. Past the limit, classes share."""
    counts = np.bincount(classes)
    output = np.argsort(np.argsort(-counts, kind="stable")) % MOST_CLASSES
    n_outputs = 1 if len(counts) == 2 else min(len(counts), MOST_CLASSES)
    return (output[classes, None] == np.arange(n_outputs)).astype(float)


def _log_rank(outcome: Outcome, weights: np.ndarray | None) -> Callable[[Array], tuple]:
    """From a risk to observed less expected events, and the expected: a log-rank test's terms."""
    weight = np.ones(len(outcome.values)) if weights is None else weights / weights.mean()
    observed = np.where(np.asarray(outcome.event), weight, 0)
    moment = np.unique(outcome.values, return_inverse=True)[1]

    def terms(risk: Array) -> tuple[np.ndarray, np.ndarray]:
        exposed = weight * np.exp(risk)
        at_risk = np.bincount(moment, exposed)[::-1].cumsum()[::-1]
        expected = exposed * (np.bincount(moment, observed) / at_risk).cumsum()[moment]
        return (observed - expected)[:, None], expected

    return terms


def cox_risk(outcome: Outcome, weights: np.ndarray | None, basis: np.ndarray) -> np.ndarray:
    """Each row's log hazard in a Cox model on the orthonormal `basis`, by damped Newton steps."""
    terms, risk = _log_rank(outcome, weights), np.zeros(len(basis))
    ridge = np.eye(basis.shape[1]) / len(basis)
    for _ in range(MOST_COX_STEPS):
        residual, expected = terms(risk)
        step = basis @ np.linalg.solve(
            (basis.T * expected) @ basis + ridge, basis.T @ residual[:, 0]
        )
        risk += step / max(np.abs(step).max() / 2, 1)
        if (expected * step**2).sum() < 0.01:
            break
    return risk


def discount_groups(target: Target, groups: np.ndarray) -> Target:
    """Shrink each group's mean as a random-intercept model would.

    Otherwise chance differences between a few large groups drown the effects inside them.
    """
    sizes = np.bincount(groups)[:, None]
    means = sum_by(groups, target.residual) / sizes
    within = ((target.residual - means[groups]) ** 2).sum() / max(len(groups) - len(sizes), 1)
    total = (target.residual**2).sum() / len(groups)
    # Capped, so that a y which hardly varies inside groups is still read between them.
    shared = np.clip(1 - within / max(total, 1e-30), 0, 0.7)
    kept = np.sqrt((1 - shared) / (1 - shared + shared * sizes))
    return target.with_residual(target.residual - ((1 - kept) * means)[groups])
