"""A tree of its own for each finalist and each shadow.

Boosting takes one column of each correlated group and passes over the rest, which matter too.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpuboruta.backend import trees
from gpuboruta.backend.arrays import Array, as_rows, chunks, namespace
from gpuboruta.backend.workers import stop_if_interrupted
from gpuboruta.data.coded_table import CodedTable
from gpuboruta.screening.evidence import Evidence
from gpuboruta.screening.nominees import Nominee, nominees
from gpuboruta.stats.seeds import BorutaStream, generator

# Four leaves, best first, fit nine tenths of a trend or a bump, and more would add chance gains.
# With no penalty, a gain is a chi-square.
OWN_TREE = {"grow_policy": "lossguide", "max_leaves": 4, "min_child_weight": 2, "reg_lambda": 0}
# A tree pays for the histograms of all its model's columns, so tall models are narrow.
MODEL_CELLS, MIN_MODEL_COLUMNS, MAX_MODEL_COLUMNS = 2**17, 16, 128
# A strong column gets a sample of the rows that keeps this much evidence. Its gain is then good to
# a tenth, and far above any shadow's.
SAMPLED_EVIDENCE, MIN_SAMPLED_ROWS = 200, 2**12


class _Model(NamedTuple):
    n_rows: int
    finalists: np.ndarray  # positions among them
    shadows: np.ndarray


def own_gains(
    table: CodedTable,
    evidence: Evidence,
    finalists: np.ndarray,
    shadows: Sequence[Nominee],
    params: trees.TreeParams,
    seed: int,
) -> tuple[Array, Array]:
    """Of the real columns `finalists`, and of the shadows."""
    device = table.workers.device
    models = _models(table.n_rows, evidence.real[finalists], shadows)

    def train(number: int) -> np.ndarray:
        stop_if_interrupted()
        model, rng = models[number], generator(seed, BorutaStream.OWN_TREES, number)
        columns = finalists[model.finalists]
        real = nominees(table, evidence, 0 * columns, columns, rng)
        if model.n_rows < table.n_rows:
            rows = device.put(np.sort(rng.choice(table.n_rows, model.n_rows, replace=False)))
            real = [n._replace(codes=n.codes.take(rows), target=n.target.take(rows)) for n in real]
        gains = _train([*real, *(shadows[k] for k in model.shadows)], params)
        gains[: len(real)] *= table.n_rows / model.n_rows
        return gains

    gains = np.zeros(len(finalists) + len(shadows), np.float32)
    device.release()
    for model, found in zip(
        models, table.workers.map(train, range(len(models)), "Trees"), strict=True
    ):
        gains[np.r_[model.finalists, len(finalists) + model.shadows]] = found
    return device.put(gains[: len(finalists)]), device.put(gains[len(finalists) :])


def _train(members: Sequence[Nominee], params: trees.TreeParams) -> np.ndarray:
    rows = as_rows(namespace(members[0].codes).stack([member.codes for member in members]))
    targets = [member.target for member in members]
    return trees.gains_of_own_trees(rows, targets, params.over(OWN_TREE))


def _models(n_rows: int, evidence: np.ndarray, shadows: Sequence[Nominee]) -> list[_Model]:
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
        for some in (members[part] for part in chunks(len(members), width)):
            is_real = some < len(evidence)
            models.append(_Model(size, some[is_real], some[~is_real] - len(evidence)))
    return models
