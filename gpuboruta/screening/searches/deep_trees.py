"""Shapes that no screen has: deep XGBoost trees on all columns, tested on rows that they never saw.

A column's *contribution* is what the predictions lose when it is shuffled (Breiman, 2001). Such
shapes are come upon by luck, which each further column makes rarer, so no shadow trains here.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from math import ceil, log

import numpy as np
import xgboost

from gpuboruta.backend import trees
from gpuboruta.backend.arrays import TINY, Array, as_rows, namespace, row_dot, row_products, to_host
from gpuboruta.backend.budget import Budget
from gpuboruta.screening.evidence import Tested
from gpuboruta.screening.model_inputs import model_codes
from gpuboruta.screening.screen import screen_derived
from gpuboruta.screening.state import State, test_of_made_up
from gpuboruta.stats.polynomials import centred

DEEP_TREES = {"max_depth": 8, "min_child_weight": 5, "reg_lambda": 1, "eta": trees.LEARNING_RATE}
MAX_OUTPUTS = 4  # They share the trees, and the screens cover the others.
N_FOLDS = 4  # One is held out.
# A deep tree costs its rows times its bins. Where that is little, there are up to so many more.
CHEAP_TREE_CELLS, MAX_EXTRA_TREES = 2**19, 3
MAX_SHUFFLED_COLUMNS = 24  # Each costs a prediction. They are those that gain most.
MIN_Z = 2.5  # Predictions, or a contribution, that follow y by less are not worth a test.
MAX_PARTNERS = 3  # to name for one column


@dataclass(frozen=True)
class DeepTrees:
    share: float
    budget: Budget

    def run(self, state: State) -> Iterator[list[Tested]]:
        if not self.budget.takes_all:  # A shape is found only if all its columns are there.
            return
        for columns in self.budget.models(np.argsort(-state.evidence.real, kind="stable")):
            # Held-out rows cannot judge a column that tells the time.
            is_open = ~(state.evidence.is_significant | state.evidence.is_autocorrelated)[columns]
            if is_open.any():
                yield list(self._tests(state, columns, is_open))

    def _tests(self, state: State, columns: np.ndarray, is_open: np.ndarray) -> Iterator[Tested]:
        null, rng, put = state.null_given_predictors, state.rng, state.table.workers.device.put
        test, rows = test_of_made_up(null), null.some_rows(self.budget.n_rows, rng)
        response = test.response()
        target = response.target[:MAX_OUTPUTS, rows]
        matrix = as_rows(model_codes(state.table, null, columns, rows, rng))
        is_held_out = null.folds(N_FOLDS, rng)[rows] == 0
        training, held_out = np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out)
        if not len(held_out):
            return
        booster = _deep_model(state, matrix.take(put(training), axis=0), target[:, training])
        matrix, target = matrix.take(put(held_out), axis=0), put(target[:, held_out])
        predicted = trees.predict(booster, matrix).reshape(len(matrix), -1).T
        if to_host(_z_scores(predicted, target)).max() < MIN_Z:
            return

        gains = trees.column_importances(booster, "total_gain")[: len(columns)] * is_open
        used = np.argsort(-gains, kind="stable")[: min((gains > 0).sum(), MAX_SHUFFLED_COLUMNS)]
        shuffled = _predictions_with_each_shuffled(booster, matrix, used, rng) if len(used) else ()
        for output, without in enumerate(shuffled):
            contributions = predicted[output] - without
            promising = np.flatnonzero(to_host(_z_scores(contributions, target[output])) > MIN_Z)
            if not len(promising):
                continue
            kept, parents = contributions.take(put(promising), axis=0), columns[used[promising]]
            build = partial(_on_all_rows, kept, rows[held_out], state.table.n_rows)
            screened = screen_derived(response, build(np.arange(len(kept))), output)
            log_share, partners = log(self.share / len(target)), _partners(parents, centred(kept))
            yield Tested(test, parents, screened, log_share, build, partners)


def _deep_model(state: State, matrix: Array, target: np.ndarray) -> xgboost.Booster:
    device, params = state.table.workers.device, state.trees
    n_bins = int(matrix.max(axis=0).sum()) + matrix.shape[1]
    extra = np.clip(CHEAP_TREE_CELLS / (len(matrix) * n_bins), 1, MAX_EXTRA_TREES)
    n_trees = ceil(params.n_trees * extra / len(target))
    settings = params.over(DEEP_TREES | {"seed": int(state.rng.integers(2**31))})
    device.release()
    return trees.train(matrix, device.put(np.ascontiguousarray(target.T)), n_trees, settings)


def _z_scores(predictions: Array, target: Array) -> Array:
    lengths = namespace(target).sqrt(row_dot(predictions, predictions) + TINY)
    return row_dot(predictions, target) / lengths


def _predictions_with_each_shuffled(
    booster: xgboost.Booster, matrix: Array, columns: np.ndarray, rng: np.random.Generator
) -> Array:
    """Outputs x columns x rows."""
    xp = namespace(matrix)
    shuffled = matrix.take(xp.asarray(rng.permutation(len(matrix))), axis=0)
    versions = xp.empty((len(columns), *matrix.shape), "uint8")
    versions[...] = matrix
    for version, column in enumerate(columns.tolist()):
        versions[version, :, column] = shuffled[:, column]
    predicted = trees.predict(booster, versions.reshape(-1, matrix.shape[1]))
    return predicted.reshape(len(columns), len(matrix), -1).transpose(2, 0, 1)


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
