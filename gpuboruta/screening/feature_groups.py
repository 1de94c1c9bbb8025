"""The evidence for groups of columns, and for their shadows, in which all members move together.

A group has three tests: its best member, the sum of its members, and the sum of their chi-squares.
The last two are the burden test (Madsen and Browning, 2009) and SKAT (Wu et al., 2011). Each allows
for the group's size, so a null group's evidence does not grow with it.
"""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import partial
from math import log
from typing import NamedTuple

import numpy as np

from gpuboruta.backend.arrays import TINY, Array, chunks, namespace
from gpuboruta.backend.workers import stop_if_interrupted
from gpuboruta.data.feature_groups import FeatureGroups
from gpuboruta.null.model import Response
from gpuboruta.null.targets import MIN_VARIANCE, Targets
from gpuboruta.screening.run import Screening
from gpuboruta.screening.screen import NO_EVIDENCE, screen_derived
from gpuboruta.stats.polynomials import trends, unit_length
from gpuboruta.stats.tails import neg_log_p

# Of the error rate. The best member brings every shape and interaction that the searches tried.
MEMBER_SHARE, SUM_SHARE = 0.5, 0.25
MOMENT_DRAWS = 64  # With so many degrees of freedom, an estimated variance costs little power.
TARGET_BYTES = 8  # for each cell of the null targets: a float, and its shuffle or sign
BATCH_CELLS = 2**22  # of the members' trends and scores, as floats


class GroupTest(IntEnum):
    BEST_MEMBER = 0
    BURDEN = 1
    SUM_OF_SQUARES = 2


class GroupEvidence(NamedTuple):
    """Draws x groups, on the device. The real groups are the first draw."""

    best: Array  # -log p
    tests: Array  # the `GroupTest` that gave it
    best_members: Array  # positions in X


@dataclass(frozen=True)
class Members:
    """The columns as they enter their groups' sums, and what those are tested against."""

    screening: Screening
    response: Response  # with the shadows' null targets, and then those for the moments

    @classmethod
    def of(cls, screening: Screening) -> "Members":
        null = screening.null  # A sample of the rows would lose rare variants.
        null = replace(null, n_draws=null.n_draws + MOMENT_DRAWS, sampled_rows=None)
        n_bytes = TARGET_BYTES * len(null.values) * null.n_target_cells
        screening.table.workers.device.require(n_bytes, "Use fewer rows, or no feature_groups.")
        return cls(screening, null.response())

    @property
    def width(self) -> int:
        """How many columns to hold at once."""
        n_outputs, n_rows = self.response.target.shape
        n_scores = n_outputs * (self.screening.null.n_draws + MOMENT_DRAWS)
        return max(BATCH_CELLS // max(n_rows, n_scores), 1)

    def trends(self, columns: np.ndarray) -> Array:
        """Columns x rows, with 0 for a variant whose failed calls follow y.

        A column that mostly has its highest value is turned, so that rare alleles add up.
        """
        table = self.screening.table
        xp, put = table.workers.device.xp, table.workers.device.put
        distinct, position = np.unique(columns, return_inverse=True)
        tile = table.take(distinct)
        n_highest = (tile.codes == tile.codes.max(axis=1, keepdims=True)).sum(axis=1)
        signs = xp.where(2 * n_highest > table.n_rows, np.float32(-1), np.float32(1))
        signs *= put(~np.isin(distinct, self.screening.uneven))
        return (trends(tile) * signs[:, None]).take(put(position), axis=0)

    def kinds_of_targets(self) -> list[Targets]:
        """The usual ones, and then any for groups with a slow member."""
        device = self.screening.table.workers.device
        return [kind.on(device) for kind in (self.response.targets, self.response.serial) if kind]


def screen_groups(members: Members, groups: FeatureGroups) -> GroupEvidence:
    workers, of_columns = members.screening.table.workers, members.screening.evidence.best
    xp, put, n_draws = workers.device.xp, workers.device.put, len(of_columns)
    by_test = xp.full((len(GroupTest), n_draws, len(groups)), NO_EVIDENCE, "float32")
    best_members = xp.zeros((n_draws, len(groups)), "int32")
    batches = []
    for numbers, columns in groups.by_size():
        size, on_device = columns.shape[1], put(columns)
        own = of_columns.take(on_device, axis=1)
        price = log(size / MEMBER_SHARE) if size > 1 else 0.0
        by_test[GroupTest.BEST_MEMBER.value][:, put(numbers)] = own.max(axis=2) - price
        best_members[:, put(numbers)] = on_device[xp.arange(len(numbers)), own.argmax(axis=2)]
        if size > 1:
            parts = chunks(len(numbers), members.width // size)
            batches += [(numbers[part], columns[part]) for part in parts]

    members.kinds_of_targets()  # Built now, or all threads would wait for one.
    found = workers.map(partial(_sum_tests, members), [c for _, c in batches], "Feature groups")
    for (numbers, _), both in zip(batches, found, strict=True):
        by_test[GroupTest.BURDEN.value :, :, put(numbers)] = both[:, :n_draws] + log(SUM_SHARE)
    return GroupEvidence(by_test.max(axis=0), by_test.argmax(axis=0), best_members)


def signed_scores(targets: Targets, columns: Array) -> Array:
    """Outputs x draws x columns, whose squares are the score tests' chi-squares."""
    xp, products = namespace(columns), targets.products(columns)
    deviances = targets.deviance(products * products, targets.variances(columns, products))
    return xp.copysign(xp.sqrt(deviances), products)


def _sum_tests(members: Members, columns: np.ndarray) -> Array:
    """Burden and sum of squares x draws x groups, for groups x size of columns."""
    device, (n_groups, size) = members.screening.table.workers.device, columns.shape
    xp, kinds = device.xp, members.kinds_of_targets()
    burdens = xp.zeros((n_groups, members.screening.table.n_rows), "float32")
    scores: list[list[Array]] = [[] for _ in kinds]  # groups x draws x some scores
    is_slow = np.zeros(n_groups, bool)
    for part in chunks(size, members.width // n_groups):
        stop_if_interrupted()
        some = members.trends(columns[:, part].ravel())
        burdens += some.reshape(n_groups, -1, some.shape[1]).sum(axis=1)
        is_slow |= members.response.are_autocorrelated(some).reshape(n_groups, -1).any(axis=1)
        for targets, own in zip(kinds, scores, strict=True):
            by_draw = signed_scores(targets, some).transpose(1, 2, 0)
            own.append(by_draw.reshape(targets.n_draws, n_groups, -1).transpose(1, 0, 2))
    squares = [_sum_of_squares(xp.concatenate(own, axis=2)) for own in scores]
    of_squares = xp.where(device.put(is_slow), squares[-1], squares[0])
    return xp.stack([screen_derived(members.response, unit_length(burdens)).evidence, of_squares])


def _sum_of_squares(scores: Array) -> Array:
    """Draws x groups of evidence, from groups x draws x scores.

    The sum is referred to the chi-square with its mean, variance and kurtosis (Liu, Tang and Zhang,
    2009). Those follow from the scores' covariance, which the last draws show under any design.
    Products of two different draws estimate the traces of its powers (Kong and Valiant, 2017).
    """
    xp, count = namespace(scores), MOMENT_DRAWS
    sums, null = (scores * scores).sum(axis=2).astype(float), scores[:, -count:].astype(float)
    products = (null @ null.transpose(0, 2, 1)) * xp.asarray(1 - np.eye(count))
    second = (products * products).sum(axis=(1, 2)) / (count * (count - 1))
    paths = products @ products
    fourth = (paths * paths).sum(axis=(1, 2)) / (count * (count - 1)) ** 2  # errs high, so is safe
    mean = sums[:, -count:].mean(axis=1)
    # Rare values spread the sum more than normal scores would, and its mean is an estimate.
    variance = xp.maximum(2 * second, sums[:, -count:].var(axis=1)) * (1 + 1 / count)
    degrees_of_freedom = xp.maximum(second * second / (fourth + TINY), 1.0)
    standard = (sums.T - mean) / xp.sqrt(variance + MIN_VARIANCE)
    chi_square = degrees_of_freedom + standard * xp.sqrt(2 * degrees_of_freedom)
    # Its scale is an estimate, so it has the heavier tail of an F statistic.
    behind_scale = count * degrees_of_freedom
    deviance = behind_scale * xp.log1p(xp.maximum(chi_square, 0.0) / behind_scale)
    return neg_log_p(deviance, degrees_of_freedom).astype("float32")
