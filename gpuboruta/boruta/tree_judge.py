"""XGBoost as the judge. The screens nominate; every importance is a gain in its trees."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from operator import call
from typing import Any

import numpy as np

from gpuboruta.backend.arrays import namespace
from gpuboruta.backend.budget import Budget
from gpuboruta.backend.trees import TreeParams
from gpuboruta.boruta.decisions import shadow_thresholds
from gpuboruta.boruta.joint_model import joint_gains
from gpuboruta.boruta.judge import Gains, Scores
from gpuboruta.boruta.own_trees import OwnTrees
from gpuboruta.boruta.shadows import Shadows, build_shadows
from gpuboruta.screening.run import Screening
from gpuboruta.stats.seeds import BorutaStream, generator

# A column with this much less evidence than the weakest round's shadow may still out-gain it.
FINALIST_MARGIN = 0.5


@dataclass(frozen=True)
class TreeJudge:
    """The shadows of all rounds train in the same models, so a column's gain is measured once."""

    screening: Screening
    budget: Budget
    params: TreeParams
    perc: float
    rounds_at_once: int | None = None

    def shadows(self, rounds: Sequence[int]) -> Shadows:
        rng = generator(self.screening.null.seed, BorutaStream.SHADOWS)
        return build_shadows(self.screening, self.perc, rng)

    def gains(self, shadows: Shadows, active: np.ndarray, label: str | None) -> Gains:
        """A column's gain in its own tree, or in the joint model if that is larger and clear."""
        table, seed = self.screening.table, self.screening.null.seed
        xp, evidence = namespace(shadows.evidence), self.screening.evidence
        rng = generator(seed, BorutaStream.JOINT_MODEL)
        joint_task = partial(joint_gains, self.screening, shadows, self.budget, self.params, rng)
        finalists = np.flatnonzero(evidence.real > least_evidence(shadows))
        own_trees = OwnTrees(table, evidence, finalists, shadows.built, self.params, seed)
        table.workers.device.release()
        tasks: list[Callable[[], Any]] = [joint_task, *own_trees.tasks()]
        joint, *results = table.workers.map(call, tasks, "Trees")
        own, of_shadows = own_trees.gains(results)

        real, index = xp.asarray(joint.gains * joint.is_clear), xp.asarray(finalists)
        real[index] = xp.maximum(real[index], own)
        pool = None
        if evidence.pool is not None:
            pool = evidence.best[1:].take(xp.asarray(evidence.pool), axis=1)
        return Gains(
            real=xp.broadcast_to(real, (len(shadows.evidence), len(real))),
            thresholds=shadow_thresholds(of_shadows.reshape(shadows.evidence.shape), shadows.perc),
            scores=Scores(evidence.best[0], evidence.by_round, pool),
            threshold_scores=shadow_thresholds(shadows.evidence, shadows.perc),
            joint=xp.asarray(joint.gains),
        )


def least_evidence(shadows: Shadows) -> float:
    """That of a finalist: as much as the shadows that were built, or nearly."""
    if shadows.perc < 100:
        return float(shadows.evidence.min())
    return float(shadows.evidence.max(axis=1).min()) - FINALIST_MARGIN
