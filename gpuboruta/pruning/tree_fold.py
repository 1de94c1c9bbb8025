"""Folds on which the default trees work from codes that were binned once."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from gpuboruta.backend.arrays import Array, as_rows, chunks
from gpuboruta.backend.device import Device
from gpuboruta.backend.workers import stop_if_interrupted
from gpuboruta.pruning.coding import Coded
from gpuboruta.pruning.folds import Fold, Job
from gpuboruta.pruning.information import Information
from gpuboruta.pruning.scoring import fit_of_outputs, needs_only_predictions, score_output
from gpuboruta.pruning.tree_model import TreeModel, train_trees

# Makes a scikit-learn estimator of a model and the columns that it is for.
Dress = Callable[[TreeModel, np.ndarray], Any]


class TreeFold(Fold):
    """Columns that no tree splits on can go without changing the trees, so that costs no fit."""

    def __init__(self, job: Job, coded: Coded, device: Device, dress: Dress) -> None:
        super().__init__(job, coded.split)
        self._coded, self._device, self._dress = coded, device, dress
        self._offered = np.empty(0, int)
        self._shuffled: tuple[TreeModel, np.ndarray] | None = None

    def estimator(self, columns: np.ndarray) -> Any:
        return self._dress(self._fitted(columns).within(columns), columns)

    def own_importances(self, columns: np.ndarray) -> np.ndarray:
        model = self._fitted(columns)
        return _spread(model.importances, model.columns, columns)

    def best_first(self, columns: np.ndarray, importances: np.ndarray) -> np.ndarray:
        """Columns with no importance at all come last, by what they tell about y alone."""
        idle = importances == 0
        relevance = self._relevance[columns] if idle.sum() > 1 else idle
        return columns[np.lexsort((relevance * -1.0, -importances, idle))]

    def scores(self, columns: np.ndarray) -> tuple[float, float]:
        scoring, sample = self.job.scoring, self.job.sample
        if not needs_only_predictions(scoring):
            return super().scores(columns)
        model = self._fitted(columns)
        output = model.output(model.boosted.predict(self._test_rows(model)))
        train = score_output(scoring, self._train_output, sample, self.split.train)
        return train, score_output(scoring, output, sample, self.split.test)

    def permutation_importances(self, columns: np.ndarray) -> np.ndarray:
        if not needs_only_predictions(self.job.scoring):
            used = self._fitted(columns).used()
            return _spread(super().permutation_importances(used), used, columns)
        model = self._fitted(columns)
        if 2 * len(model.used()) < len(model.columns):
            model = self._fitted(model.used())
        if self._shuffled is None or self._shuffled[0] is not model:
            self._shuffled = model, self._falls(model)
        return _spread(self._shuffled[1], model.columns, columns)

    def _fitted(self, columns: np.ndarray) -> TreeModel:
        if len(self._offered) and _among(columns, self._offered):
            if _among(self._model.columns, columns):
                return self._model
            if _among(self._model.used(), columns):
                return self._train(self._model.used())
        self._offered = columns
        return self._train(columns)

    def _train(self, columns: np.ndarray) -> TreeModel:
        self._model, self._train_output = train_trees(
            self._coded, columns, self.job.sample, self._device
        )
        return self._model

    def _falls(self, model: TreeModel) -> np.ndarray:
        """The shuffled copies of many columns go through the trees in one call."""
        xp, (rows, order) = self._device.xp, self._shuffles()
        table = xp.tile(self._test_rows(model), (len(rows) // len(self.split.test), 1))
        shuffled, used = table[self._device.put(order)], np.flatnonzero(model.boosted.gains)
        falls, before = np.zeros(len(model.columns)), self._quality(model, table[None], rows)
        cells = 2**27 if self._device.is_gpu else 2**22
        for part in chunks(len(used), cells // (table.size + 64 * len(table))):
            stop_if_interrupted()
            at = self._device.put(used[part])
            copies = xp.tile(table, (len(at), 1, 1))
            copies[xp.arange(len(at)), :, at] = shuffled[:, at].T
            falls[used[part]] = before - self._quality(model, copies, rows)
        return falls

    def _quality(self, model: TreeModel, copies: Array, rows: np.ndarray) -> np.ndarray:
        """The score of each copy of the test rows; with no `scoring`, the trees' smoother loss."""
        flat = model.output(model.boosted.predict(copies.reshape(-1, copies.shape[2])))
        outputs = flat.reshape(len(copies), len(rows), *flat.shape[1:])
        scoring, sample = self.job.scoring, self.job.sample
        if scoring is None:
            return fit_of_outputs(outputs, sample, rows)
        return np.array([score_output(scoring, output, sample, rows) for output in outputs])

    def _test_rows(self, model: TreeModel) -> Array:
        return as_rows(self._coded.test[self._device.put(model.columns)])

    @cached_property
    def _relevance(self) -> np.ndarray:
        return Information(self._coded.train, self.job.sample, self.split.train).with_outcome()


def _among(some: np.ndarray, columns: np.ndarray) -> bool:
    return bool(np.isin(some, columns).all())


def _spread(values: np.ndarray, some: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The values of `some` of the columns, with 0 for the rest."""
    spread = np.zeros(len(columns))
    spread[np.searchsorted(columns, some)] = values
    return spread
