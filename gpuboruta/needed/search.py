"""The search for the needed columns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gpuboruta.backend.trees import TreeParams
from gpuboruta.backend.workers import stop_if_interrupted
from gpuboruta.data.coded_table import CodedTable
from gpuboruta.needed.candidates import Candidates
from gpuboruta.needed.curves import CurveMaker
from gpuboruta.needed.interactions import Models, add_for_trees, best_blocks_first
from gpuboruta.needed.similarity import measure_similarity
from gpuboruta.needed.stepwise import Stepwise
from gpuboruta.null.adjustment import Adjustment
from gpuboruta.null.model import NullModel
from gpuboruta.screening.evidence import DerivedColumn
from gpuboruta.stats.seeds import BorutaStream, generator

# A column is needed if it adds at p < 0.007, and takes a thousandth off the squared error.
MIN_EVIDENCE, MIN_SHARE = 5.0, 0.001
# Where the others together would take off a hundredth, many weak effects add up. No test can tell
# which, so all are kept of which the others leave half.
MIN_JOINT_SHARE, MIN_TOLERANCE = 0.01, 0.5
AKAIKE_EVIDENCE = 1.85  # of a chi-square of 2
# Favours a column that tells y plainly over one whose small difference from a kept one does,
# which trees cannot use.
COLLINEARITY_RIDGE = 0.05
MAX_CURVES = 256  # Each step then costs more than a screen of the candidates.
MIN_ORDERED = 32  # so that `top` can go past the needed ones


@dataclass(frozen=True)
class Needed:
    order: np.ndarray  # all the confirmed columns; each head of it is a good set of its size
    count: int  # of the first, which are needed
    # Of each in `order`, to each forced column and then to the first in `order`.
    similarity: np.ndarray

    def stand_ins(self, forced: np.ndarray) -> dict[int, int]:
        """For each column that is left out, the kept one that is most like it, if any is."""
        kept = np.r_[forced, self.order[: self.count]][: self.similarity.shape[1]]
        similarity = self.similarity[self.count :, : len(kept)]
        if not similarity.size:
            return {}
        has_one = similarity.max(axis=1) > 0
        left_out = self.order[self.count :][has_one]
        closest = kept[similarity.argmax(axis=1)][has_one]
        return dict(zip(left_out.tolist(), closest.tolist(), strict=True))


def find_needed(
    table: CodedTable,
    null: NullModel,
    confirmed: np.ndarray,
    forced: np.ndarray,
    derived: Sequence[DerivedColumn],
    trees: TreeParams,
    n_ordered: int,
) -> Needed:
    """`confirmed` are best first, and leave out the `forced`, which `null` has adjusted for.

    At least `n_ordered` are put in order, however few are needed.
    """
    if not len(confirmed):
        return Needed(confirmed, 0, np.empty((0, 0)))
    workers, rng = table.workers, generator(null.seed, BorutaStream.NEEDED)
    target, adjustment = _target(null)
    candidates = Candidates.of(table, confirmed, forced, derived, target, rng)
    rows = candidates.rows
    curves = CurveMaker(table, adjustment if null.is_adjusted else None, rows)
    terms = curves.terms(candidates.tile, candidates.real)
    stepwise = Stepwise(terms, target[:, rows] - target[:, rows].mean(axis=1, keepdims=True))

    _add_curves(stepwise)
    _drop_superseded(stepwise)
    evidence, share = stepwise.joint_gain()
    if evidence >= MIN_EVIDENCE and share >= MIN_JOINT_SHARE:
        _add_all_but_copies(stepwise)
    models = Models(candidates, null.folds(2, rng)[rows], trees, workers, rng)
    add_for_trees(stepwise, models)
    first = candidates.columns(best_blocks_first(stepwise, models))
    count, n_ordered = len(first), max(n_ordered, MIN_ORDERED)

    while len(stepwise.taken) < min(n_ordered, MAX_CURVES, len(candidates.sources)):
        stepwise.take(int(stepwise.gains(COLLINEARITY_RIDGE)[0].argmax()))
    ordered = first + candidates.columns(stepwise.taken) + confirmed.tolist()
    order = np.array(list(dict.fromkeys(ordered)))
    heads = np.r_[forced, order[: max(count, n_ordered)]]
    return Needed(order, count, measure_similarity(table, order, heads, target))


def _target(null: NullModel) -> tuple[np.ndarray, Adjustment]:
    """What the design leaves of the outputs x rows, and the map that does the same to a column."""
    values, adjustment = null.values, null.adjustment
    if (survival := null.survival) is not None:  # Least squares would chase the earliest events.
        values, adjustment = survival.deviance_residuals(), null.design
        if survival.weights is not None:
            adjustment = adjustment.weighted(survival.weights)
    return adjustment.apply(values), adjustment


def _add_curves(stepwise: Stepwise) -> None:
    """Forward selection. Something was confirmed, so it takes at least one block."""
    for _ in range(MAX_CURVES):
        stop_if_interrupted()
        evidence, shares = stepwise.gains(COLLINEARITY_RIDGE)
        best = int(evidence.argmax())
        if stepwise.taken and (evidence[best] < MIN_EVIDENCE or shares[best] < MIN_SHARE):
            return
        stepwise.take(best)


def _add_all_but_copies(stepwise: Stepwise) -> None:
    """And those near-copies that still gain more than they cost to estimate."""
    while len(stepwise.taken) < MAX_CURVES:
        stop_if_interrupted()
        evidence, _ = stepwise.gains(COLLINEARITY_RIDGE)
        is_eligible = (stepwise.tolerances() > MIN_TOLERANCE) | (evidence > AKAIKE_EVIDENCE)
        if not is_eligible.any():
            return
        stepwise.take(int(np.where(is_eligible, evidence, -np.inf).argmax()))


def _drop_superseded(stepwise: Stepwise) -> None:
    """A sum may lead at first, and add nothing once its parts are in."""
    while len(taken := stepwise.taken) > 1:
        evidence, shares = stepwise.losses()
        worst = int(evidence.argmin())
        if evidence[worst] >= MIN_EVIDENCE and shares[worst] >= MIN_SHARE:
            return
        stepwise.restart(taken[:worst] + taken[worst + 1 :])
