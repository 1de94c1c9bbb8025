"""A tree of its own for each finalist and each shadow.

Boosting takes one column of each correlated group and passes over the rest, which matter too.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from gpuboruta.backend import trees
from gpuboruta.backend.arrays import Array, as_rows, chunks
from gpuboruta.backend.importances import on_scale_of_gain
from gpuboruta.backend.workers import stop_if_interrupted
from gpuboruta.data.coded_table import CodedTable
from gpuboruta.screening.evidence import Evidence
from gpuboruta.screening.nominees import Nominee, nominees
from gpuboruta.stats.seeds import BorutaStream, generator

# Four leaves, best first, fit nine tenths of a trend or a bump, and more would add chance gains.
# With no penalty, a gain is a chi-square.
OWN_TREE = {"grow_policy": "lossguide", "max_leaves": 4, "min_child_weight": 2, "reg_lambda": 0}
OWN_TREE |= {"eta": 1}  # The leaves then hold the whole effect, which SHAP reads.
# A tree pays for the histograms of all its model's columns, so tall models are narrow.
MODEL_CELLS, MIN_MODEL_COLUMNS, MAX_MODEL_COLUMNS = 2**17, 16, 128
TALL_MODEL_ROWS, TALL_MODELS = 2**15, 4  # Their time is then worth sharing among threads.
# A strong column gets a sample of the rows that keeps this much evidence. Its gain is then good to
# a tenth, and far above any shadow's.
SAMPLED_EVIDENCE, MIN_SAMPLED_ROWS = 200, 2**12


class _Model(NamedTuple):
    n_rows: int
    finalists: np.ndarray  # positions among them
    shadows: np.ndarray


@dataclass(frozen=True)
class OwnTrees:
    """For the real columns `finalists`, and for the shadows. Several share each model."""

    table: CodedTable
    evidence: Evidence
    finalists: np.ndarray
    shadows: Sequence[Nominee]
    params: trees.TreeParams
    seed: int

    @cached_property
    def _models(self) -> list[_Model]:
        return _share_models(self.table.n_rows, self.evidence.real[self.finalists], self.shadows)

    def tasks(self) -> list[Callable[[], np.ndarray]]:
        return [partial(self._train, number) for number in range(len(self._models))]

    def gains(self, results: Sequence[np.ndarray]) -> tuple[Array, Array]:
        """Of the finalists and of the shadows, from what the tasks gave."""
        n_real = len(self.finalists)
        gains = np.zeros(n_real + len(self.shadows), np.float32)
        for model, found in zip(self._models, results, strict=True):
            gains[np.r_[model.finalists, n_real + model.shadows]] = found
        on_device = self.table.workers.device.put(gains)
        return on_device[:n_real], on_device[n_real:]

    def _train(self, number: int) -> np.ndarray:
        stop_if_interrupted()
        table, model = self.table, self._models[number]
        rng = generator(self.seed, BorutaStream.OWN_TREES, number)
        columns = self.finalists[model.finalists]
        real = nominees(table, self.evidence, 0 * columns, columns, rng)
        if model.n_rows < table.n_rows:
            rows = np.sort(rng.choice(table.n_rows, model.n_rows, replace=False))
            rows = table.workers.device.put(rows)
            real = [n._replace(codes=n.codes.take(rows), target=n.target.take(rows)) for n in real]
        members = [*real, *(self.shadows[k] for k in model.shadows)]
        matrix = as_rows(table.workers.device.xp.stack([member.codes for member in members]))
        targets = [member.target for member in members]
        booster = trees.train_own_trees(matrix, targets, self.params.over(OWN_TREE))
        gains = on_scale_of_gain(booster, matrix, self.params.importance)
        gains[: len(real)] *= table.n_rows / model.n_rows
        return gains


def _share_models(n_rows: int, evidence: np.ndarray, shadows: Sequence[Nominee]) -> list[_Model]:
    """Those with as many rows share models. The samples' sizes go up in fours."""
    needed_rows = n_rows * SAMPLED_EVIDENCE / np.maximum(evidence, 1)
    steps = np.ceil(np.log2(np.maximum(needed_rows / MIN_SAMPLED_ROWS, 1)) / 2)
    sizes = (MIN_SAMPLED_ROWS * 4**steps).astype(int)
    sizes[2 * sizes > n_rows] = n_rows
    sizes = np.r_[sizes, [len(shadow.codes) for shadow in shadows]]
    models = []
    for size in np.unique(sizes)[::-1].tolist():
        members = np.flatnonzero(sizes == size)
        width = int(np.clip(MODEL_CELLS // size, MIN_MODEL_COLUMNS, MAX_MODEL_COLUMNS))
        if size >= TALL_MODEL_ROWS:
            width = min(width, max(len(members) // TALL_MODELS, 1))
        for some in (members[part] for part in chunks(len(members), width)):
            is_real = some < len(evidence)
            models.append(_Model(size, some[is_real], some[~is_real] - len(evidence)))
    return models
