"""Folds on which the default trees work from codes that were binned once."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from sklearn.base import BaseEstimator

from gpuboruta.backend.arrays import Array, as_rows, chunks, namespace, on_gpu
from gpuboruta.backend.importances import mean_absolute_shap
from gpuboruta.backend.workers import stop_if_interrupted
from gpuboruta.pruning.coding import code_count
from gpuboruta.pruning.early_stopping import EarlyStopping
from gpuboruta.pruning.folds import Fold, Problem
from gpuboruta.pruning.information import Information
from gpuboruta.pruning.scoring import LOG_LOSS, needs_only_predictions, row_losses, score_output
from gpuboruta.pruning.tree_model import TreeModel
from gpuboruta.pruning.tree_training import TreeTrainer

# Makes a scikit-learn estimator of a model, the columns that it is for, and its `min_gain`.
AsEstimator = Callable[[TreeModel, np.ndarray, float], BaseEstimator]
CPU_BATCH_BYTES, GPU_BATCH_BYTES = 2**22, 2**27  # of shuffled copies: a CPU's cache; few launches
OUTPUT_BYTES_PER_ROW = 64  # for a prediction and its loss


class TreeFold(Fold):
    """Columns that no tree splits on can go without changing the trees, so that costs no fit."""

    def __init__(
        self,
        problem: Problem,
        trainer: TreeTrainer,
        stopping: EarlyStopping,
        as_estimator: AsEstimator,
    ) -> None:
        super().__init__(problem, trainer.coded.split)
        self._trainer = trainer
        self._stopping = stopping
        self._as_estimator = as_estimator
        self._xp = namespace(trainer.coded.train)
        self._candidates = np.empty(0, int)  # the columns from which the trees chose theirs
        self._min_gain: float = np.nan
        self._scores: tuple[float, float] | None = None
        self._permutation_importances: np.ndarray | None = None

    def estimator(self, columns: np.ndarray) -> BaseEstimator:
        model = self._fitted(columns)
        if not _is_subset(model.columns, columns):
            model = self._train(model.used())  # the same trees, for a narrower table
        return self._as_estimator(model.within(columns), columns, self._min_gain)

    def own_importances(self, columns: np.ndarray) -> np.ndarray:
        model = self._fitted(columns)
        return self._lookup(columns, model.importances, model.columns)

    def shap_importances(self, columns: np.ndarray) -> np.ndarray:
        model = self._fitted(columns)
        if 2 * len(model.used()) < len(model.columns):  # TreeSHAP pays for unused columns too.
            model = self._train(model.used())
        rows = as_rows(self._trainer.coded.train[self._xp.asarray(model.columns)])
        n_codes = code_count(len(self.problem.sample.kept))
        values = mean_absolute_shap(model.boosted.booster, rows, n_codes)
        return self._lookup(columns, values, model.columns)

    def best_first(self, columns: np.ndarray, importances: np.ndarray) -> np.ndarray:
        """Columns with no importance at all come last, by what they tell about y alone."""
        is_unused = importances == 0
        relevance = self._relevance[columns] if is_unused.sum() > 1 else np.zeros(len(columns))
        return columns[np.lexsort((-relevance, -importances, is_unused))]

    def scores(self, columns: np.ndarray) -> tuple[float, float]:
        scoring, sample = self.problem.scoring, self.problem.sample
        if not needs_only_predictions(scoring):
            return super().scores(columns)
        model = self._fitted(columns)
        if self._scores is None:
            output = model.output(model.boosted.predict(self._test_rows(model)))
            train = score_output(scoring, self._train_output, sample, self.split.train)
            test = score_output(scoring, output, sample, self.split.test)
            self._scores = train, test
        return self._scores

    def permutation_importances(self, columns: np.ndarray) -> np.ndarray:
        model = self._fitted(columns)
        used = model.used()
        if not needs_only_predictions(self.problem.scoring):
            return self._lookup(columns, super().permutation_importances(used), used)
        if 2 * len(used) < len(model.columns):  # A fit costs less than copying the unused columns.
            model = self._train(used)
        if self._permutation_importances is None:
            self._permutation_importances = self._permute_codes(model)
        return self._lookup(columns, self._permutation_importances, model.columns)

    def _fitted(self, columns: np.ndarray) -> TreeModel:
        """The trees that these columns give. They may take others too, and never split on them."""
        min_gain = self._stopping.min_gain(columns)
        is_reusable = (
            min_gain == self._min_gain
            and _is_subset(columns, self._candidates)
            and _is_subset(self._model.used(), columns)
        )
        if not is_reusable:
            self._candidates = columns
            self._min_gain = min_gain
            self._train(columns)
        return self._model

    def _train(self, columns: np.ndarray) -> TreeModel:
        self._model, self._train_output = self._trainer.train(columns, self._min_gain)
        self._scores = self._permutation_importances = None
        return self._model

    def _permute_codes(self, model: TreeModel) -> np.ndarray:
        """Permutation importances. Shuffled copies for many columns are predicted in one call."""
        xp = self._xp
        rows, order = self._shuffles()
        n_shuffles = len(rows) // len(self.split.test)
        table = xp.tile(self._test_rows(model), (n_shuffles, 1))  # rows x columns
        shuffled = table[xp.asarray(order)]
        used = np.flatnonzero(model.boosted.gains)
        unshuffled_score = self._score_copies(model, table[None], rows)
        importances = np.zeros(len(model.columns))
        batch_bytes = GPU_BATCH_BYTES if on_gpu(table) else CPU_BATCH_BYTES
        copy_bytes = table.size + OUTPUT_BYTES_PER_ROW * len(table)
        for part in chunks(len(used), batch_bytes // copy_bytes):
            stop_if_interrupted()
            columns = xp.asarray(used[part])
            copies = xp.tile(table, (len(columns), 1, 1))  # one for each column to shuffle
            copies[xp.arange(len(columns)), :, columns] = shuffled[:, columns].T
            importances[used[part]] = unshuffled_score - self._score_copies(model, copies, rows)
        return importances

    def _score_copies(self, model: TreeModel, copies: Array, rows: np.ndarray) -> np.ndarray:
        """A score for each of the `copies` x rows x columns. R2 gives way to squared error."""
        flat = model.output(model.boosted.predict(copies.reshape(-1, copies.shape[2])))
        outputs = flat.reshape(len(copies), len(rows), *flat.shape[1:])
        scoring, sample = self.problem.scoring, self.problem.sample
        if scoring is None or (scoring == LOG_LOSS and sample.classes is not None):
            losses = row_losses(outputs, sample, rows)
            return -np.average(losses, axis=1, weights=sample.weights_at(rows))
        return np.array([score_output(scoring, output, sample, rows) for output in outputs])

    def _test_rows(self, model: TreeModel) -> Array:
        """Codes of the test rows x the model's columns."""
        return as_rows(self._trainer.coded.test[self._xp.asarray(model.columns)])

    def _lookup(
        self, columns: np.ndarray, values: np.ndarray, at_columns: np.ndarray
    ) -> np.ndarray:
        """For each of `columns`, its entry in `values`, which belong to `at_columns`; or 0."""
        everywhere = np.zeros(self.problem.X.shape[1])
        everywhere[at_columns] = values
        return everywhere[columns]

    @cached_property
    def _relevance(self) -> np.ndarray:
        codes = self._trainer.coded.train
        return Information(codes, self.problem.sample, self.split.train).with_outcome()


def _is_subset(some: np.ndarray, columns: np.ndarray) -> bool:
    return bool(np.isin(some, columns).all())
