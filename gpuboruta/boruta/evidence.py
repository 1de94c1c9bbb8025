"""The best evidence so far for each column and each of its shadows."""

from collections.abc import Sequence
from math import log
from typing import NamedTuple

import numpy as np

from gpuboruta.backend.arrays import Array, to_host
from gpuboruta.backend.device import Device
from gpuboruta.backend.trees import N_CODES
from gpuboruta.boruta.screen import Screened

FAMILY_ERROR_RATE = 0.05  # the chance that any null column at all counts as significant
CODES_PER_DEVIATION = 2.5  # A derived column's 16 codes then span three deviations each way.
MAX_KEPT_DERIVED = 16  # from one batch, as each holds its codes in memory
NO_EVIDENCE = -30.0  # below the log of any share, so that the first test replaces it


class Derived(NamedTuple):
    """Columns that a search made from the real ones, and tested. On the host."""

    parents: np.ndarray  # the real column that each test counts for
    evidence: np.ndarray  # draws x tests, less the log of the tries that each was picked from
    unordered: np.ndarray  # as in `Screened`
    codes: dict[int, np.ndarray]  # of the tests that stand out most
    # For each test, the other real columns that it was made from. Empty if from its parent alone.
    partners: Sequence[tuple[int, ...]] = ()

    @classmethod
    def of(
        cls,
        parents: np.ndarray,
        columns: Array,
        screened: Screened,
        log_tries: Array | float,
        threshold: float,
    ) -> "Derived":
        """`columns` are tests x rows. Those whose evidence passes `threshold` keep their codes."""
        evidence = to_host(screened.evidence) - log_tries
        best = np.argsort(-evidence[0])[:MAX_KEPT_DERIVED].tolist()
        codes = {k: _as_codes(to_host(columns[k])) for k in best if evidence[0, k] > threshold}
        return cls(parents, evidence, screened.unordered - log_tries, codes)


class DerivedColumn(NamedTuple):
    """A derived column that may become a predictor."""

    evidence: float
    codes: np.ndarray
    sources: tuple[int, ...]  # the real columns that it was made from


class Evidence:
    """-log p, draws x columns, on the device. The real columns are the first draw."""

    def __init__(self, n_draws: int, n_columns: int, n_rounds: int, device: Device) -> None:
        self._device, self._n_rounds = device, n_rounds
        self.best = device.xp.full((1 + n_draws, n_columns), NO_EVIDENCE, "float32")
        self.unordered = np.full(n_columns, NO_EVIDENCE, np.float32)
        self.is_autocorrelated = np.zeros(n_columns, bool)
        self.derived: list[DerivedColumn] = []
        # For each real column that was tested with others: its best evidence so, and those others.
        self.partners: dict[int, tuple[float, tuple[int, ...]]] = {}

    @property
    def real(self) -> np.ndarray:
        return to_host(self.best[0]).copy()

    @property
    def significance_threshold(self) -> float:
        """Evidence that passes Bonferroni's test, and beats the best shadow of most rounds."""
        maxima = to_host(self.best[1:].reshape(self._n_rounds, -1).max(axis=1))
        return max(log(self.best.shape[1] / FAMILY_ERROR_RATE), float(np.median(maxima)))

    @property
    def is_significant(self) -> np.ndarray:
        return self.real > self.significance_threshold

    def add(self, tiles: list[Screened], share: float) -> None:
        """A test of every column, tile by tile, which gets this `share` of the error rate."""
        xp, start = self._device.xp, 0
        for evidence, is_autocorrelated, unordered in tiles:
            part = slice(start, start + len(is_autocorrelated))
            self.best[:, part] = xp.maximum(
                self.best[:, part], self._device.put(evidence) + log(share)
            )
            self.unordered[part] = np.maximum(self.unordered[part], unordered + log(share))
            self.is_autocorrelated[part] |= is_autocorrelated
            start = part.stop

    def add_derived(self, batches: list[Derived], share: float) -> None:
        if not batches:
            return
        parents = np.concatenate([batch.parents for batch in batches])
        columns, position = np.unique(parents, return_inverse=True)
        index = self._device.put(columns)
        best = to_host(self.best.take(index, axis=1))
        evidence = np.hstack([batch.evidence for batch in batches]) + log(share)
        np.maximum.at(best.T, position, evidence.T.astype(np.float32))
        self.best[:, index] = self._device.put(best)
        unordered = np.concatenate([batch.unordered for batch in batches]) + log(share)
        np.maximum.at(self.unordered, parents, unordered.astype(np.float32))
        for batch in batches:
            self._remember(batch, batch.evidence[0] + log(share))

    def replace_real(self, columns: np.ndarray, evidence: np.ndarray) -> None:
        """Forget what the tests so far said of these real columns."""
        real = self.real
        real[columns] = evidence
        self.best[0] = self._device.put(real)
        for column in columns.tolist():
            self.partners.pop(column, None)

    def _remember(self, batch: Derived, real: np.ndarray) -> None:
        """Keep the columns that stood out, and each parent's best partners."""
        for k, codes in batch.codes.items():
            others = batch.partners[k] if batch.partners else ()
            self.derived.append(DerivedColumn(real[k], codes, (int(batch.parents[k]), *others)))
        for k in np.flatnonzero(real > 0).tolist() if batch.partners else ():
            parent, found = int(batch.parents[k]), (float(real[k]), batch.partners[k])
            self.partners[parent] = max(found, self.partners.get(parent, found))


def _as_codes(column: np.ndarray) -> np.ndarray:
    deviations = column * len(column) ** 0.5
    return np.clip(deviations * CODES_PER_DEVIATION + N_CODES / 2, 0, N_CODES - 1).astype(np.uint8)
