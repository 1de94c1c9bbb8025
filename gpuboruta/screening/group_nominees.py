"""What the trees are given for a group whose best test was a sum: that sum, as one column."""

import numpy as np

from gpuboruta.backend.arrays import Array, chunks, namespace, row_products
from gpuboruta.screening.evidence import Evidence, Test, Tested
from gpuboruta.screening.feature_groups import GroupTest, Members, signed_scores
from gpuboruta.screening.nominees import Nominee, nominees
from gpuboruta.screening.screen import Screened
from gpuboruta.stats.polynomials import centred

N_FOLDS = 10  # The weights then learn from nine tenths of the rows.


def sum_nominees(
    members: Members,
    columns: list[np.ndarray],
    draws: np.ndarray,
    tests: np.ndarray,
    rng: np.random.Generator,
) -> list[Nominee]:
    """For each group's `columns`, with its draw and its test. Either all or none are real."""
    table, null = members.screening.table, members.screening.null
    xp, count = table.workers.device.xp, len(draws)
    folds = null.folds(N_FOLDS, None if null.has_autocorrelated_y else rng)
    in_folds = table.workers.device.put((folds == np.arange(N_FOLDS)[:, None]).astype(np.float32))

    def summed(k: int) -> Array:
        if tests[k] == GroupTest.BURDEN:
            return _burden(members, columns[k])
        return _weighted_sum(members, columns[k], int(draws[k]), in_folds)

    def build(positions: np.ndarray) -> Array:
        return centred(xp.stack([summed(k) for k in positions.tolist()]))

    # They go the way of any made-up columns, as a table of their own in which each is its parent.
    evidence = Evidence(null.n_draws, count, 1, None, table.workers.device)
    screened = Screened.empty()._replace(evidence=np.zeros(evidence.best.shape))
    test = Test(lambda: members.response)
    evidence.origins.append(Tested(test, np.arange(count), screened, 0.0, build))
    return nominees(table, evidence, draws, np.arange(count), rng)


def _burden(members: Members, columns: np.ndarray) -> Array:
    parts = chunks(len(columns), members.width)
    sums = [members.trends(columns[part]).sum(axis=0) for part in parts]
    return namespace(sums[0]).stack(sums).sum(axis=0)


def _weighted_sum(members: Members, columns: np.ndarray, draw: int, in_folds: Array) -> Array:
    """Each member weighs what its score is in the other folds, so more members gain no more."""
    xp, parts = namespace(in_folds), chunks(len(columns), members.width)
    is_slow = members.screening.evidence.is_autocorrelated[columns].any()
    targets, output = members.kinds_of_targets()[-1 if is_slow else 0], 0
    if targets.n_outputs > 1:
        scores = [signed_scores(targets, members.trends(columns[part]))[:, draw] for part in parts]
        output = int((xp.concatenate(scores, axis=1) ** 2).sum(axis=1).argmax())
    by_fold = in_folds * targets.pick(np.array([output]), np.array([draw]))
    total = xp.zeros(in_folds.shape[1], "float32")
    for part in parts:
        trends = members.trends(columns[part])
        own = row_products(by_fold, trends)
        total += (((own.sum(axis=0) - own) @ trends) * in_folds).sum(axis=0)
    return total
