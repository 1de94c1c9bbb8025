"""The p-values of shapes that only the joint model found, from rows that it never saw.

A column's *contribution* is what the predictions lose when it is shuffled (Breiman, 2001).
"""

from functools import partial
from math import log
from typing import NamedTuple

import numpy as np
import xgboost

from gpuboruta.backend import trees
from gpuboruta.backend.arrays import TINY, Array, namespace, row_dot, row_products, to_host
from gpuboruta.null.model import Response
from gpuboruta.screening.evidence import Test, Tested
from gpuboruta.screening.plan import JOINT_MODEL_SHARE
from gpuboruta.screening.screen import screen_derived
from gpuboruta.stats.polynomials import centred

MAX_SHUFFLED_COLUMNS = 24  # Each costs a prediction. They are those that gain most.
MIN_Z = 2.5  # A contribution that follows y by less is not worth a test.
MAX_PARTNERS = 3  # to name for one column


class HeldOut(NamedTuple):
    booster: xgboost.Booster
    matrix: Array  # rows x the model's columns
    rows: np.ndarray  # of X


def test_held_out(
    held_out: HeldOut,
    columns: np.ndarray,
    places: np.ndarray,
    test: Test,
    response: Response,
    rng: np.random.Generator,
) -> list[Tested]:
    """Of the real `columns`, best first, which have these `places` in the model."""
    columns, places = columns[:MAX_SHUFFLED_COLUMNS], places[:MAX_SHUFFLED_COLUMNS]
    if not len(columns):
        return []
    xp, found = namespace(held_out.matrix), []
    by_output = _contributions(held_out, places, rng)
    for output, contributions in enumerate(by_output):
        target = xp.asarray(response.target[output, held_out.rows])
        lengths = xp.sqrt(row_dot(contributions, contributions) + TINY)
        z_scores = to_host(row_products(target, contributions) / lengths)
        if len(promising := np.flatnonzero(z_scores > MIN_Z)):
            kept = contributions.take(xp.asarray(promising), axis=0)
            build = partial(_on_all_rows, kept, held_out.rows, response.target.shape[1])
            screened = screen_derived(response, build(np.arange(len(kept))), output)
            log_share, parents = log(JOINT_MODEL_SHARE / len(by_output)), columns[promising]
            partners = _partners(parents, centred(kept))
            found.append(Tested(test, parents, screened, log_share, build, partners))
    return found


def _contributions(held_out: HeldOut, places: np.ndarray, rng: np.random.Generator) -> Array:
    """Outputs x columns x held-out rows."""
    matrix, xp = held_out.matrix, namespace(held_out.matrix)
    shuffled = matrix.take(xp.asarray(rng.permutation(len(matrix))), axis=0)
    versions = xp.empty((1 + len(places), *matrix.shape), "uint8")
    versions[...] = matrix
    for version, place in enumerate(places.tolist(), start=1):
        versions[version, :, place] = shuffled[:, place]
    predicted = trees.predict(held_out.booster, versions.reshape(-1, matrix.shape[1]))
    predicted = predicted.reshape(len(versions), len(matrix), -1).transpose(2, 0, 1)
    return predicted[:, :1] - predicted[:, 1:]


def _on_all_rows(
    contributions: Array, rows: np.ndarray, n_rows: int, positions: np.ndarray
) -> Array:
    """Made-up columns, which are 0 in the rows that trained the model."""
    xp = namespace(contributions)
    columns = xp.zeros((len(positions), n_rows), "float32")
    columns[:, xp.asarray(rows)] = centred(contributions.take(xp.asarray(positions), axis=0))
    return columns


def _partners(parents: np.ndarray, shapes: Array) -> list[tuple[int, ...]]:
    """For each column, those whose shuffles take away the same part of the predictions."""
    overlaps = to_host(row_products(shapes, shapes))
    np.fill_diagonal(overlaps, 0)
    closest = np.argsort(-overlaps, axis=1)[:, :MAX_PARTNERS]
    return [
        tuple(parents[best[own[best] > own.max() / 2]].tolist())
        for own, best in zip(overlaps, closest, strict=True)
    ]
