"""The best evidence so far for each column and each of its shadows, and the test that gave it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from math import log
from typing import NamedTuple, Self

import numpy as np

from gpuboruta.backend.arrays import Array, as_index, namespace, to_host
from gpuboruta.backend.device import Device
from gpuboruta.backend.trees import N_CODES
from gpuboruta.null.model import NullModel, Response
from gpuboruta.screening.screen import NO_EVIDENCE, Detail, Screened

FAMILY_ERROR_RATE = 0.05  # the chance that any null column at all counts as significant
CODES_PER_DEVIATION = 2.5  # A derived column's 16 codes then span three deviations each way.
MAX_KEPT_DERIVED = 16  # from one batch, as each holds its codes in memory
MAX_KEPT_TARGET_CELLS = 2**22  # A larger response is made again if the trees need it.


@dataclass(frozen=True, eq=False)
class Test:
    """What some columns were tested against, which is then what the trees must be given."""

    response: Callable[[], Response]
    detail: Detail = Detail.TREND

    @classmethod
    def of(
        cls,
        null: NullModel,
        response: Callable[[], Response],
        n_outputs: int,
        detail: Detail = Detail.TREND,
    ) -> Self:
        is_small = n_outputs * null.n_target_cells <= MAX_KEPT_TARGET_CELLS
        return cls(cache(response) if is_small else response, detail)


class Tested(NamedTuple):
    """Some real columns, or columns that a search made from them, and their evidence."""

    test: Test
    parents: np.ndarray  # the real column that each counts for
    screened: Screened
    # Of each one's share of the error rate, divided by the tries that it was picked from.
    log_share: np.ndarray | float
    # From ascending positions among these to made-up columns x rows. None for the real ones.
    build: Callable[[np.ndarray], Array] | None = None
    partners: Sequence[tuple[int, ...]] = ()  # the other real columns that each was made from

    def codes(self, positions: np.ndarray) -> Array:
        """Of the made-up columns at these positions, in any order."""
        assert self.build is not None
        distinct, position = np.unique(positions, return_inverse=True)
        columns = self.build(distinct)
        codes = columns * (columns.shape[1] ** 0.5 * CODES_PER_DEVIATION) + N_CODES / 2
        codes = codes.clip(0, N_CODES - 1).astype("uint8")
        return codes.take(namespace(codes).asarray(position), axis=0)


class DerivedColumn(NamedTuple):
    """A made-up column that is significant, and may become a predictor."""

    evidence: float
    codes: np.ndarray
    sources: tuple[int, ...]  # the real columns that it was made from


class Evidence:
    """-log p, draws x columns, on the device. The real columns are the first draw."""

    def __init__(
        self, n_draws: int, n_columns: int, n_rounds: int, pool: np.ndarray | None, device: Device
    ) -> None:
        self.pool = pool  # the columns whose shadows get every test, if not all
        self._device, self._n_rounds = device, n_rounds
        self.best = device.xp.full((1 + n_draws, n_columns), NO_EVIDENCE, "float32")
        self.origins: list[Tested] = []
        self.origin_numbers = device.xp.zeros(self.best.shape, "uint16")  # of each of `best`
        self.if_independent = np.full(n_columns, NO_EVIDENCE, np.float32)
        self.is_autocorrelated = np.zeros(n_columns, bool)
        self.derived: list[DerivedColumn] = []
        # For each real column that was tested with others: its best evidence so, and those others.
        self.partners: dict[int, tuple[float, tuple[int, ...]]] = {}

    @property
    def real(self) -> np.ndarray:
        return to_host(self.best[0]).copy()

    @property
    def by_round(self) -> Array:
        """The shadows' evidence, as rounds x shadows."""
        return self.best[1:].reshape(self._n_rounds, -1)

    @property
    def significance_threshold(self) -> float:
        """Evidence that passes Bonferroni's test, and beats the best shadow of most rounds."""
        maxima = to_host(self.by_round.max(axis=1))
        return max(log(self.best.shape[1] / FAMILY_ERROR_RATE), float(np.median(maxima)))

    @property
    def is_significant(self) -> np.ndarray:
        return self.real > self.significance_threshold

    def add(self, batches: Sequence[Tested]) -> None:
        made_up = [tested for tested in batches if tested.build is not None]
        if made_up:
            self._add_made_up(made_up)
        for tested in batches:
            if tested.build is None:
                self._add_real(tested)

    def replace_real(self, columns: np.ndarray, evidence: np.ndarray) -> None:
        """Forget all but the first test of these real columns, and give that this evidence."""
        index = self._device.put(columns)
        self.best[0, index] = self._device.put(evidence.astype(np.float32))
        self.origin_numbers[0, index] = 0
        for column in columns.tolist():
            self.partners.pop(column, None)

    def _add_real(self, tested: Tested) -> None:
        """One tile. The tiles of a test come in a row, and share their origin."""
        if not self.origins or self.origins[-1].test is not tested.test or self.origins[-1].build:
            self.origins.append(tested._replace(screened=Screened.empty()))
        xp, (evidence, is_autocorrelated, if_independent) = self._device.xp, tested.screened
        part = as_index(tested.parents, self.best)
        evidence = self._device.put(evidence) + tested.log_share
        number = np.uint16(len(self.origins) - 1)
        best, numbers = self.best[: len(evidence)], self.origin_numbers[: len(evidence)]
        numbers[:, part] = xp.where(evidence > best[:, part], number, numbers[:, part])
        best[:, part] = xp.maximum(best[:, part], evidence)
        self.is_autocorrelated[tested.parents] |= is_autocorrelated
        known = self.if_independent[tested.parents]
        self.if_independent[tested.parents] = np.maximum(known, if_independent + tested.log_share)

    def _add_made_up(self, batches: list[Tested]) -> None:
        """They are few, so the host merges them, and the device is written to once."""
        threshold = self.significance_threshold
        columns = np.unique(np.concatenate([tested.parents for tested in batches]))
        index = self._device.put(columns)
        best, numbers = (to_host(a.take(index, axis=1)) for a in (self.best, self.origin_numbers))
        for tested in batches:
            evidence = (to_host(tested.screened.evidence) + tested.log_share).astype(np.float32)
            before = best.copy()
            np.maximum.at(best.T, np.searchsorted(columns, tested.parents), evidence.T)
            numbers[best > before] = len(self.origins)
            self.origins.append(
                tested._replace(screened=Screened.empty()._replace(evidence=evidence))
            )
            if_independent = tested.screened.if_independent + tested.log_share
            np.maximum.at(self.if_independent, tested.parents, if_independent.astype(np.float32))
            self._remember(tested, evidence[0], threshold)
        self.best[:, index], self.origin_numbers[:, index] = map(self._device.put, (best, numbers))

    def _remember(self, tested: Tested, real: np.ndarray, threshold: float) -> None:
        """Keep each parent's best partners, and the made-up columns that are significant."""
        significant: dict[frozenset[int], tuple[int, tuple[int, ...]]] = {}
        for k in np.argsort(-real)[: (real > 0).sum()].tolist():
            parent, others = int(tested.parents[k]), tested.partners[k] if tested.partners else ()
            if others:
                found = (float(real[k]), others)
                self.partners[parent] = max(found, self.partners.get(parent, found))
            if real[k] > threshold and len(significant) < MAX_KEPT_DERIVED:
                significant.setdefault(frozenset((parent, *others)), (k, (parent, *others)))
        if significant:
            positions, sources = zip(*significant.values(), strict=True)
            codes = to_host(tested.codes(np.array(positions)))
            self.derived += map(DerivedColumn, real[list(positions)], codes, sources)
