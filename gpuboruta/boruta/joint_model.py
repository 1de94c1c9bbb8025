"""The joint model: XGBoost on the leading columns, what the searches made, and the shadows."""

from dataclasses import dataclass
from math import ceil
from typing import NamedTuple, Self

import numpy as np

from gpuboruta.backend import trees
from gpuboruta.backend.arrays import Array, as_rows, chunks, to_host
from gpuboruta.backend.device import Device
from gpuboruta.boruta.held_out import HeldOut, test_held_out
from gpuboruta.boruta.shadows import Shadows
from gpuboruta.data.binning import bin_columns
from gpuboruta.data.tiles import Tile
from gpuboruta.null.model import NullModel
from gpuboruta.screening.evidence import Tested
from gpuboruta.screening.failed_calls import tree_codes
from gpuboruta.screening.nominees import design_effects
from gpuboruta.screening.run import Screening
from gpuboruta.screening.state import test_of_made_up

# The budget at the usual number of trees. More trees raise both in proportion.
CPU_COLUMNS, CPU_ROWS = 2**6, 2**12
GPU_COLUMNS, GPU_ROWS = 2**10, 2**17
MAX_EXTRA_ROWS = 4  # times the budget's, which a narrow table gets for its fewer columns
UNSCREENED_COLUMNS = 2**11  # at a time, with screen=False
MAX_SHADOWS = 32  # They show what chance gains, and the classic rule has a hundred.
MAX_OUTPUTS = 8  # as many as one target has main outputs
N_FOLDS = 4  # One is held out where the trees explore.
EXPLORING_DEPTH = 8
# The best of a node's splits seldom gains more by chance. A small sample has too little variance
# to ask for so much, and there a split must explain this share of it.
CHANCE_GAIN, MIN_SPLIT_SHARE = 16, 0.005
CLEAR_OF_SHADOWS = 2  # A gain counts if it is this many times the best shadow's, and chance's.


@dataclass(frozen=True)
class Budget:
    n_columns: int
    n_rows: int
    # With every column in the model, deep trees can come upon shapes that no screen has.
    explores: bool

    @classmethod
    def of(cls, shape: tuple[int, int], n_trees: int, screen: bool, device: Device) -> Self:
        effort = max(n_trees / trees.USUAL_TREES, 1)
        columns, rows = (GPU_COLUMNS, GPU_ROWS) if device.is_gpu else (CPU_COLUMNS, CPU_ROWS)
        n_columns = min(int(columns * effort), shape[1])
        extra = min(columns * effort / n_columns, MAX_EXTRA_ROWS)
        n_rows = min(int(rows * effort * extra), shape[0])
        return cls(n_columns, n_rows, n_columns == shape[1] or not screen)


class JointGains(NamedTuple):
    """Of every column, as if the model had had all the rows."""

    gains: np.ndarray
    is_clear: np.ndarray  # of the shadows in the same model
    tests: list[Tested]  # on rows that the model never saw


def train_joint(
    screening: Screening,
    shadows: Shadows,
    budget: Budget,
    params: trees.TreeParams,
    rng: np.random.Generator,
) -> JointGains:
    """One model, or with screen=False one for each part of a wide table."""
    n_columns = screening.table.n_columns
    best_first = np.argsort(-screening.evidence.real, kind="stable")
    best_first = best_first[~np.isin(best_first, screening.uneven)]
    leaders, others = best_first[: budget.n_columns], best_first[budget.n_columns :]
    parts = chunks(len(others), UNSCREENED_COLUMNS) if budget.explores else []
    joint = JointGains(np.zeros(n_columns, np.float32), np.zeros(n_columns, bool), [])
    for part in parts or [slice(0)] * bool(len(leaders)):
        columns = np.sort(np.r_[leaders, others[part]])
        gains, is_clear, tests = _train(screening, columns, shadows, budget, params, rng)
        joint.gains[columns] = np.maximum(joint.gains[columns], gains)
        joint.is_clear[columns] |= is_clear
        joint.tests.extend(tests)
    return joint


def _train(
    screening: Screening,
    columns: np.ndarray,
    shadows: Shadows,
    budget: Budget,
    params: trees.TreeParams,
    rng: np.random.Generator,
) -> JointGains:
    """For the ascending `columns` alone."""
    table, null, device = screening.table, screening.null, screening.table.workers.device
    test = test_of_made_up(null)
    response, rows = test.response(), null.some_rows(budget.n_rows, rng)
    tile = table.take(columns)
    made_up, sources = _made_up(screening, columns)
    further = np.vstack([made_up, _fitted_covariates(null)])[:, rows]
    blocks = [
        tree_codes(Tile(tile.codes.take(device.put(rows), axis=1), tile.flags), rng),
        device.put(further),
        shadows._replace(built=shadows.built[:MAX_SHADOWS]).matrix(rows),
    ]
    codes = device.xp.concatenate(blocks)
    # Equal gains go to the first column, which must not always be a real one.
    order = rng.permutation(len(codes))
    matrix = as_rows(codes.take(device.put(order), axis=0))

    is_held_out = (null.folds(N_FOLDS, rng)[rows] == 0) & budget.explores
    training = np.flatnonzero(~is_held_out)
    target = response.target[:MAX_OUTPUTS]
    device.release()
    booster = trees.train(
        matrix.take(device.put(training), axis=0),
        device.put(np.ascontiguousarray(target[:, rows[training]].T)),
        ceil(params.n_trees / len(target) ** 0.5),
        params.over(_settings(len(training), budget.explores, rng)),
    )
    places = np.argsort(order)
    gains = trees.column_importances(booster, "total_gain")[places]
    chance = max(gains[len(columns) + len(further) :].max(), CHANCE_GAIN)
    real = gains[: len(columns)]
    for gain, parents in zip(gains[len(columns) :], sources, strict=False):
        real[parents] += gain / len(parents)
    real /= to_host(design_effects(response, tile))

    tests = []
    if is_held_out.any():
        # Held-out rows cannot judge a column that tells the time.
        used = np.flatnonzero((real > 0) & ~screening.evidence.is_autocorrelated[columns])
        used = used[np.argsort(-real[used], kind="stable")]
        held_out = HeldOut(
            booster, matrix.take(device.put(np.flatnonzero(is_held_out)), axis=0), rows[is_held_out]
        )
        tests = test_held_out(held_out, columns[used], places[used], test, response, rng)
    scale = table.n_rows / len(training)
    return JointGains(real * scale, real > CLEAR_OF_SHADOWS * chance, tests)


def _settings(n_rows: int, explores: bool, rng: np.random.Generator) -> dict:
    seed = int(rng.integers(2**31))
    if explores:
        return trees.boosting_settings(n_rows, seed, EXPLORING_DEPTH)
    min_gain = min(CHANCE_GAIN, MIN_SPLIT_SHARE * n_rows)
    return trees.boosting_settings(n_rows, seed) | {"gamma": min_gain}


def _made_up(screening: Screening, columns: np.ndarray) -> tuple[Array, list[np.ndarray]]:
    """The codes of the predictors that searches made, and their parents' places in `columns`."""
    predictors = screening.predictors
    kept = [
        k
        for k, number in enumerate(predictors.columns)
        if number < 0 and np.isin(predictors.sources[k], columns).all()
    ]
    sources = [np.unique(np.searchsorted(columns, predictors.sources[k])) for k in kept]
    return predictors.tile.codes[kept], sources


def _fitted_covariates(null: NullModel) -> np.ndarray:
    """As codes, without which the trees would use the columns that stand in for them."""
    if null.covariates is None:
        return np.empty((0, null.adjustment.n_rows), np.uint8)
    return bin_columns(null.values - null.adjustment.residuals(null.values)).codes
