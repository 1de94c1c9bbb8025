"""XGBoost as the judge of groups of columns: one tree, one gain and one shadow for each."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import call

import numpy as np

from gpuboruta.backend.arrays import Array, chunks, namespace, to_host
from gpuboruta.backend.trees import TreeParams
from gpuboruta.boruta.decisions import shadow_thresholds
from gpuboruta.boruta.judge import Gains, Scores
from gpuboruta.boruta.own_trees import OwnTrees
from gpuboruta.boruta.shadows import Shadows, leading, permuted
from gpuboruta.boruta.tree_judge import least_evidence
from gpuboruta.data.feature_groups import FeatureGroups
from gpuboruta.screening.feature_groups import GroupEvidence, GroupTest, Members, screen_groups
from gpuboruta.screening.group_nominees import sum_nominees
from gpuboruta.screening.nominees import Nominee, nominees
from gpuboruta.screening.run import Screening
from gpuboruta.stats.seeds import BorutaStream, generator


@dataclass(frozen=True)
class GroupShadows:
    shadows: Shadows
    prices: Array  # of each one that was built


class GroupJudge:
    """A group enters its tree as the column that its best test had: a member, or a sum of all."""

    rounds_at_once: int | None = None

    def __init__(
        self,
        screening: Screening,
        groups: FeatureGroups,
        n_rounds: int,
        params: TreeParams,
        perc: float,
    ) -> None:
        self._screening, self._groups, self._params, self._perc = screening, groups, params, perc
        self._put, self._members = screening.table.workers.device.put, Members.of(screening)
        self.evidence: GroupEvidence = screen_groups(self._members, groups)
        self._by_round = self.evidence.best[1:].reshape(n_rounds, -1)

    def shadows(self, rounds: Sequence[int]) -> GroupShadows:
        """One permutation moves all of a group's members, and so their sum."""
        screening, xp = self._screening, namespace(self._by_round)
        rng = generator(screening.null.seed, BorutaStream.SHADOWS)
        places, perc = leading(self._by_round, self._perc)
        places = places + xp.arange(len(places))[:, None] * self._by_round.shape[1]
        draws, groups = np.divmod(len(self._groups) + to_host(places).ravel(), len(self._groups))
        is_member, columns = self._best_members(draws, groups)
        chosen = nominees(screening.table, screening.evidence, draws[is_member], columns, rng)
        chosen += self._sums(draws[~is_member], groups[~is_member], rng)
        by_round = np.argsort(np.argsort(~is_member, kind="stable"))
        built = [permuted([chosen[k]], rng)[0] for k in by_round]
        shadows = Shadows(built, self._by_round.ravel().take(places), perc)
        return GroupShadows(shadows, self._prices(groups, is_member))

    def gains(self, shadows: GroupShadows, active: np.ndarray, label: str | None) -> Gains:
        xp, (n_rounds, n_built) = namespace(self._by_round), shadows.shadows.evidence.shape
        real, evidence = xp.zeros(len(self._groups), "float32"), self.evidence.best[0]
        finalists = np.flatnonzero(to_host(evidence) > least_evidence(shadows.shadows))
        is_member, columns = self._best_members(0 * finalists, finalists)
        distinct, position = np.unique(columns, return_inverse=True)
        of_members, of_shadows = self._train(distinct, shadows.shadows.built)
        real[self._put(finalists[is_member])] = of_members.take(self._put(position))
        summed = finalists[~is_member]
        rng = generator(self._screening.null.seed, BorutaStream.GROUP_SUMS)
        for part in chunks(len(summed), self._members.width):
            sums = self._sums(0 * summed[part], summed[part], rng)
            real[self._put(summed[part])] = self._train(distinct[:0], sums)[1]
        real[self._put(finalists)] -= self._prices(finalists, is_member)
        of_shadows = xp.maximum(of_shadows - shadows.prices, 0).reshape(n_rounds, n_built)
        return Gains(
            real=xp.broadcast_to(xp.maximum(real, 0), (n_rounds, len(real))),
            thresholds=shadow_thresholds(of_shadows, shadows.shadows.perc),
            scores=Scores(evidence, self._by_round),
            threshold_scores=shadow_thresholds(shadows.shadows.evidence, shadows.shadows.perc),
        )

    def _best_members(self, draws: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which of these had one member for their best test, and those members."""
        index = self._put(draws), self._put(groups)
        is_member = to_host(self.evidence.tests[index]) == GroupTest.BEST_MEMBER
        return is_member, to_host(self.evidence.best_members[index])[is_member].astype(int)

    def _prices(self, groups: np.ndarray, is_member: np.ndarray) -> Array:
        """The best of n chi-squares exceeds one by about 2 log n, which is no merit of a group."""
        return self._put((2 * np.log(self._groups.sizes[groups]) * is_member).astype(np.float32))

    def _sums(
        self, draws: np.ndarray, groups: np.ndarray, rng: np.random.Generator
    ) -> list[Nominee]:
        if not len(groups):
            return []
        tests = to_host(self.evidence.tests[self._put(draws), self._put(groups)])
        columns = [self._groups.columns_of(group) for group in groups]
        return sum_nominees(self._members, columns, draws, tests, rng)

    def _train(self, columns: np.ndarray, built: Sequence[Nominee]) -> tuple[Array, Array]:
        table, evidence = self._screening.table, self._screening.evidence
        trees = OwnTrees(table, evidence, columns, built, self._params, self._screening.null.seed)
        return trees.gains(table.workers.map(call, trees.tasks()))
