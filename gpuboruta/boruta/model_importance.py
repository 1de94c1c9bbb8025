"""Permutation importance (Breiman, 2001): what XGBoost loses when a column becomes its shadow."""

from typing import NamedTuple

import numpy as np

from gpuboruta.backend.arrays import Array, chunks, row_dot, row_products, to_host
from gpuboruta.boruta.boosted import CrossFitted
from gpuboruta.boruta.evidence import Derived
from gpuboruta.boruta.screen import screen_derived
from gpuboruta.null.model import Response
from gpuboruta.stats.polynomials import centred

# An importance counts by its lower bound, so that noise in a large one lifts no shadow.
STANDARD_ERRORS = 3
MAX_BATCH_CELLS = 2**23  # 32 MB of contributions
MAX_PARTNERS = 3  # to name for one column


class ModelImportance(NamedTuple):
    tests: Derived
    losses: np.ndarray  # draws x tests: the rise in squared error, in units of y's variance


def model_importances(
    models: CrossFitted, columns: np.ndarray, is_judged: np.ndarray, response: Response
) -> list[ModelImportance]:
    """For each output, those of the real `columns`, which lead the models', that it uses most."""
    found = []
    for output in range(models.n_outputs):
        used = models.most_used(output, is_judged)
        for part in chunks(len(used), MAX_BATCH_CELLS // response.target.shape[1]):
            contributions = models.contributions(output, used[part])
            parents = columns[used[part]]
            found.append(_tested(parents, contributions, output, models.n_outputs, response))
    return found


def _tested(
    parents: np.ndarray, contributions: Array, output: int, n_outputs: int, response: Response
) -> ModelImportance:
    """Test whether `contributions`, columns x rows, follow y in rows that the model never saw."""
    lengths = np.sqrt(to_host(row_dot(contributions, contributions)))
    shapes = centred(contributions)
    screened = screen_derived(response, shapes, output)
    tests = Derived.of(parents, shapes, screened, np.log(n_outputs), np.inf)
    z_scores = np.sqrt(2 * np.maximum(tests.evidence, 0))
    losses = 2 * lengths * np.maximum(z_scores - STANDARD_ERRORS, 0)
    # Each half trained the other's model, so their chance findings agree: half the evidence counts.
    halved = tests._replace(evidence=tests.evidence / 2, unordered=tests.unordered / 2)
    return ModelImportance(halved._replace(partners=_partners(parents, shapes)), losses)


def _partners(parents: np.ndarray, shapes: Array) -> list[tuple[int, ...]]:
    """For each column, those whose swaps take away the same part of the predictions."""
    overlaps = to_host(row_products(shapes, shapes))
    np.fill_diagonal(overlaps, 0)
    closest = np.argsort(-overlaps, axis=1)[:, :MAX_PARTNERS]
    return [
        tuple(parents[best[own[best] > own.max() / 2]].tolist())
        for own, best in zip(overlaps, closest, strict=True)
    ]
