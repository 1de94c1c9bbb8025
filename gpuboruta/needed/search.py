"""The search for the needed columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log

import numpy as np

from gpuboruta.backend.arrays import Array, chunks, row_dot, to_host
from gpuboruta.backend.workers import stop_if_interrupted
from gpuboruta.boruta.boosted import CrossFitted, TreeParams, tree_codes
from gpuboruta.boruta.evidence import Candidate
from gpuboruta.data.tiles import CodedTable, Tile
from gpuboruta.needed.curves import CurveMaker, degree_for, with_ordered_levels
from gpuboruta.needed.stepwise import Stepwise
from gpuboruta.null.model import NullModel
from gpuboruta.null.outputs import MOST_MAIN_CLASSES

import os
E=lambda k,v: float(os.environ.get(k,v))
MOST_CELLS = 2**23  # of the candidates' codes; their terms take 16 bytes each
FEWEST_ROWS = 2**13
LEAST_EVIDENCE = E("EV", 4)
LEAST_SHARE = E("SH", 0.001)
LEAST_TREE_SHARE = E("TS", 0.005)
MOST_NEEDED = 256
FEWEST_ORDERED = 32
MOST_MODEL_COLUMNS = int(E("MC", 64))
MOST_TREE_ROUNDS = 4
LEAST_STAND_IN_CHI_SQUARE = 20


@dataclass(frozen=True)
class Needed:
    order: np.ndarray  # all the confirmed columns; each head of it is a good set of its size
    count: int  # of the first that are needed
    stand_ins: dict[int, int]  # for a column that is left out, the needed one that is most like it


def find_needed(
    table: CodedTable,
    null: NullModel,
    confirmed: np.ndarray,
    forced: np.ndarray,
    derived: Sequence[Candidate],
    trees: TreeParams,
) -> Needed:
    """`confirmed` are best first, and leave out the `forced`, which `null` has adjusted for."""
    if not len(confirmed):
        return Needed(confirmed, 0, {})
    search = _Search(table, null, confirmed, forced, derived, trees)
    search.add_curves()
    st = search._stepwise
    st.ridge = float(np.clip(E("C", 100) / (st.signal_to_noise() + 1e-9), 0.01, 0.5))
    st.restart([])
    search.add_curves()
    if E("BK", 1): search.drop_superseded()
    if E("TR", 1): search.add_for_trees()
    needed = search.columns()
    search.order_the_rest()
    order = np.array(list(dict.fromkeys([*search.columns(), *confirmed.tolist()])))
    return Needed(order, len(needed), search.stand_ins(order[len(needed) :], np.r_[needed, forced].astype(int)))


def worth(e, s):
    return (e >= LEAST_EVIDENCE and s >= LEAST_SHARE) or (e >= E("E2", 99) and s >= E("S2", 0.005))


class _Search:
    def __init__(self, table, null, confirmed, forced, derived, trees) -> None:
        self._table, self._null, self._forced, self._trees = table, null, forced, trees
        self._rng, device = np.random.default_rng([null.seed, 5]), table.workers.device
        n_rows = min(table.n_rows, max(MOST_CELLS // len(confirmed), FEWEST_ROWS))
        self._target = null.adjustment.apply(null.values[:MOST_MAIN_CLASSES])
        self._rows = np.sort(self._rng.permutation(table.n_rows)[:n_rows])
        self._real = np.sort(confirmed[: MOST_CELLS // n_rows])
        allowed = {*self._real.tolist(), *forced.tolist()}
        derived = [one for one in derived if allowed.issuperset(one.sources)]
        self._sources = [(j,) for j in self._real.tolist()] + [one.sources for one in derived]
        self._rank = np.argsort(confirmed[: len(self._real)])
        tiles = [with_ordered_levels(table.take(self._real), self._target)]
        if derived:
            codes = device.put(np.array([one.codes for one in derived]))
            tiles.append(Tile(codes, np.zeros(len(derived), np.uint8)))
        self._tile = Tile.join(tiles)
        adjustment = null.adjustment.to(device) if null.is_adjusted else None
        self._curves = CurveMaker(adjustment, self._rows, degree_for(n_rows), table.workers)
        target = self._target[:, self._rows]
        self._stepwise = Stepwise(self._curves.terms(self._tile), target - target.mean(axis=1, keepdims=True))

    def columns(self) -> list[int]:
        found = (j for block in self._stepwise.taken for j in self._sources[block])
        return [j for j in dict.fromkeys(found) if j not in self._forced]

    def add_curves(self) -> None:
        stepwise = self._stepwise
        while len(stepwise.taken) < min(MOST_NEEDED, len(self._sources)):
            stop_if_interrupted()
            evidence, shares = stepwise.gains()
            best = int(evidence.argmax())
            if stepwise.taken and not worth(evidence[best], shares[best]):
                return
            stepwise.take(best)

    def drop_superseded(self) -> None:
        stepwise = self._stepwise
        while len(stepwise.taken) > 1:
            evidence, shares = stepwise.losses()
            worst = int(evidence.argmin())
            if worth(evidence[worst], shares[worst]):
                return
            stepwise.restart(stepwise.taken[:worst] + stepwise.taken[worst + 1 :])

    def add_for_trees(self) -> None:
        stepwise, n_real = self._stepwise, len(self._real)
        residuals = stepwise.residuals()
        residuals = residuals / (residuals.std(axis=1, keepdims=True) + 1e-30)
        halves = self._null.folds(2, self._rng)[self._rows]
        device = self._table.workers.device
        codes = tree_codes(self._tile, self._rng).take(device.put(self._rows), axis=1)

        def kept():
            return np.union1d(stepwise.taken, np.searchsorted(self._real, self.columns())).astype(int)

        def fitted(blocks):
            models = CrossFitted(codes.take(device.put(blocks), axis=0), residuals, halves, self._trees, self._table.workers, self._rng)
            predictions = models.predictions()
            products = np.maximum(row_dot(predictions, residuals[: len(predictions)]), 0)
            return models, float((products**2 / (row_dot(predictions, predictions) + 1e-30)).mean()) / len(halves)

        others = np.setdiff1d(np.arange(n_real), kept())
        if not len(others):
            return
        others = others[np.argsort(self._rank[others])][:MOST_MODEL_COLUMNS]
        pool = np.union1d(kept(), others)
        models, full = fitted(pool)
        least = max(LEAST_TREE_SHARE, E("TC", 10) / len(halves))
        gains = np.zeros(len(self._sources))
        gains[pool] = models.gains()
        if E("V",0): print("additive", len(self.columns()), "full", round(full,4), end=" ")
        for number in range(MOST_TREE_ROUNDS if full > least else 0):
            own = fitted(kept())[1]
            if E("V",0): print(len(self.columns()), round(own,4), end=" ")
            if full - own < least:
                return
            for _ in range(2**number):
                priority = gains * stepwise.novelty() ** E("NV", 0.5)
                priority[kept()] = 0
                if np.nanmax(priority) <= 0:
                    return
                stepwise.take(int(np.nanargmax(priority)))

    def order_the_rest(self) -> None:
        stepwise = self._stepwise
        while len(stepwise.taken) < min(FEWEST_ORDERED, len(self._sources)):
            stepwise.take(int(stepwise.gains()[0].argmax()))

    def stand_ins(self, left_out, kept):
        return {}
