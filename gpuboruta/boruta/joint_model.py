"""The joint model: XGBoost on the leading columns, what the searches made, and the shadows."""

from math import ceil
from typing import NamedTuple

import numpy as np

from gpuboruta.backend import trees
from gpuboruta.backend.arrays import as_rows, to_host
from gpuboruta.backend.budget import Budget
from gpuboruta.backend.importances import on_scale_of_gain
from gpuboruta.boruta.shadows import Shadows
from gpuboruta.screening.evidence import DerivedColumn
from gpuboruta.screening.model_inputs import model_codes
from gpuboruta.screening.nominees import design_effects
from gpuboruta.screening.run import Screening

MAX_ROUNDS = 32  # Their best shadows show what chance gains, and the classic rule has a hundred.
MAX_MADE_UP = 16  # the strongest
MAX_OUTPUTS = 8  # as many as one target has main outputs
CLEAR_OF_SHADOWS = 2  # A gain counts if it is this many times the best shadow's, and chance's.


class JointGains(NamedTuple):
    gains: np.ndarray  # as if the model had had all the rows
    is_clear: np.ndarray  # of the shadows in the same model


def joint_gains(
    screening: Screening,
    shadows: Shadows,
    budget: Budget,
    params: trees.TreeParams,
    rng: np.random.Generator,
) -> JointGains:
    """Of every column. There is one model, or with screen=False one for each part of the table."""
    best_first = np.argsort(-screening.evidence.real, kind="stable")
    best_first = best_first[~np.isin(best_first, screening.uneven)]
    rows = screening.null.some_rows(budget.n_rows, rng)
    n_columns = screening.table.n_columns
    gains, is_clear = np.zeros(n_columns, np.float32), np.zeros(n_columns, bool)
    for columns in budget.models(best_first):
        real, of_shadows = _train(screening, columns, rows, shadows, params, rng)
        gains[columns] = np.maximum(gains[columns], real)
        is_clear[columns] |= real > CLEAR_OF_SHADOWS * max(of_shadows.max(), trees.CHANCE_GAIN)
    return JointGains(gains * (screening.table.n_rows / len(rows)), is_clear)


def _train(
    screening: Screening,
    columns: np.ndarray,
    rows: np.ndarray,
    shadows: Shadows,
    params: trees.TreeParams,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """The gains of the ascending `columns`, and those of the shadows."""
    table, null, device = screening.table, screening.null, screening.table.workers.device
    made_up = _strongest(screening.evidence.derived, columns)
    blocks = [
        model_codes(table, null, columns, rows, rng),
        device.put(np.array([one.codes[rows] for one in made_up], np.uint8).reshape(-1, len(rows))),
        shadows.matrix(rows, MAX_ROUNDS),
    ]
    codes = device.xp.concatenate(blocks)
    # Equal gains go to the first column, which must not always be a real one.
    order = rng.permutation(len(codes))
    target = null.target(null.values[:MAX_OUTPUTS])[:, rows]
    settings = trees.boosting_settings(len(rows), int(rng.integers(2**31)), is_pruned=True)
    settings["gamma"] *= screening.unexplained  # Chance gains are those of the noise.
    matrix = as_rows(codes.take(device.put(order), axis=0))
    booster = trees.train(
        matrix,
        device.put(np.ascontiguousarray(target.T)),
        ceil(params.n_trees / len(target) ** 0.5),
        params.over(settings),
    )
    gains = on_scale_of_gain(booster, matrix, params.importance)[np.argsort(order)]
    real, of_made_up, of_shadows = np.split(gains, np.cumsum([len(b) for b in blocks[:-1]]))
    real = real[: len(columns)]
    for one, gain in zip(made_up, of_made_up, strict=True):
        parents = np.isin(columns, one.sources)
        real[parents] += gain / parents.sum()
    if null.groups is not None or null.has_autocorrelated_y:
        response = screening.evidence.origins[0].test.response()
        real /= to_host(design_effects(response, table.take(columns)))
    return real, of_shadows


def _strongest(made_up: list[DerivedColumn], columns: np.ndarray) -> list[DerivedColumn]:
    """Of those that were made from these columns."""
    eligible = [one for one in made_up if np.isin(one.sources, columns).all()]
    return sorted(eligible, key=lambda one: -one.evidence)[:MAX_MADE_UP]
