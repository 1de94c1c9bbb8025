"""The predictors: columns that plainly matter, without their near-copies.

Every column is then screened again, for what it adds to them and for interactions with them.
"""

from dataclasses import dataclass, field
from math import ceil

import numpy as np

from gpuboruta.backend.arrays import chunks, row_products, to_host
from gpuboruta.backend.device import CPU
from gpuboruta.backend.workers import Workers
from gpuboruta.data.coded_table import CodedTable
from gpuboruta.data.tiles import Tile
from gpuboruta.null.outputs import normal_scores
from gpuboruta.screening.evidence import Evidence
from gpuboruta.stats.polynomials import Polynomials, trends

MAX_CANDIDATES = 256  # Their correlations cost the square of this.
MAX_NEW_PREDICTORS = 48  # at a time. Each adds a product for every cell of X to the next screen.
ROWS_PER_PREDICTOR = 10  # the usual rule of thumb against overfitting a regression
MIN_NEW_VARIANCE = 0.1  # A candidate is a near-copy if the predictors leave less of it.
MAX_COMPARED_ROWS = 2**12  # These give a correlation to 0.02.
MAX_EXACT_PREDICTORS = 4  # Each costs a sort, and only a dominant one's rounding hides anything.
BATCH_CELLS = 2**20
MIN_CURVE_GAIN = 8  # A chi-square that chance gives one curve in 200.


@dataclass
class Predictors:
    tile: Tile  # on the host; real columns and derived ones
    columns: list[int] = field(default_factory=list)  # Derived ones count from -1 down.
    sources: list[tuple[int, ...]] = field(default_factory=list)  # the real ones behind each
    considered: set[int] = field(default_factory=set)

    @classmethod
    def of(cls, table: CodedTable, forced: np.ndarray) -> "Predictors":
        """The first of these ascending columns, whatever their evidence."""
        tile = Tile(np.empty((0, table.n_rows), np.uint8), np.empty(0, np.uint8))
        if len(first := forced[:MAX_NEW_PREDICTORS]):
            taken = table.take(first)
            tile = Tile(to_host(taken.codes), taken.flags)
        return cls(tile, first.tolist(), [(j,) for j in first.tolist()], set(forced.tolist()))

    def __len__(self) -> int:
        return len(self.tile.codes)

    def add_significant(self, table: CodedTable, evidence: Evidence, n_free_rows: int) -> int:
        """Add the columns that have become significant, and return how many.

        `n_free_rows` are the degrees of freedom that the covariates leave.
        """
        capacity = min(MAX_NEW_PREDICTORS, max(n_free_rows // ROWS_PER_PREDICTOR, 1) - len(self))
        if capacity <= 0:
            return 0
        candidates, numbers, strengths = self._candidates(table, evidence)
        if not len(strengths):
            return 0
        pool = Tile.join([self.tile, candidates])
        chosen = _least_redundant(
            pool, len(self), strengths, evidence.significance_threshold, capacity
        )
        new = [numbers[position - len(self)] for position in chosen]
        self.columns += new
        self.sources += [(j,) if j >= 0 else evidence.derived[-1 - j].sources for j in new]
        kept = np.r_[np.arange(len(self)), chosen].astype(int)
        self.tile = Tile(pool.codes[kept], pool.flags[kept])
        return len(chosen)

    def newest(self, count: int) -> Tile:
        return self.tile.pick(np.arange(len(self) - count, len(self)))

    def exact_terms(self, table: CodedTable) -> np.ndarray:
        """Terms x rows: the normal scores of the leading real ones, without the codes' rounding."""
        columns = np.sort([j for j in self.columns if j >= 0][:MAX_EXACT_PREDICTORS]).astype(int)
        terms = np.zeros((len(columns), table.n_rows), np.float32)
        for term, column in zip(terms, columns, strict=True):
            numbers = table.values(column[None], CPU).numbers[0]
            is_known = ~np.isnan(numbers)
            term[is_known] = normal_scores(numbers[is_known])
        return terms

    def _candidates(
        self, table: CodedTable, evidence: Evidence
    ) -> tuple[Tile, list[int], np.ndarray]:
        """The significant columns not yet considered: their codes, numbers and evidence."""
        real, threshold = evidence.real, evidence.significance_threshold
        significant = np.flatnonzero(real > threshold)
        significant = significant[~np.isin(significant, list(self.considered))]
        self.considered.update(significant.tolist())
        columns = np.sort(significant[np.argsort(-real[significant])][:MAX_CANDIDATES])
        strengths, tiles = real[columns].tolist(), [self.tile.pick(np.empty(0, int))]
        numbers = columns.tolist()
        if len(columns):
            taken = table.take(columns)
            codes = to_host(taken.codes)
            # Where a column has one value, its blanks are its trend.
            has_one_value = ((codes == 0) | (codes == codes.max(axis=1, keepdims=True))).all(axis=1)
            tiles.append(Tile(codes, taken.flags * ~has_one_value))
        for number, (strength, codes, _) in enumerate(evidence.derived):
            if strength > threshold and -1 - number not in self.considered:
                self.considered.add(-1 - number)
                numbers.append(-1 - number)
                strengths.append(strength)
                tiles.append(Tile(codes[None], np.zeros(1, np.uint8)))
        return Tile.join(tiles), numbers, np.array(strengths)


def regression_terms(predictors: Tile, target: np.ndarray, workers: Workers) -> np.ndarray:
    """Terms x rows: the predictors' trends, and those of their curves that `target` has."""

    def terms(part: slice) -> list[np.ndarray]:
        trends, curves = Polynomials(Tile(predictors.codes[part], predictors.flags[part])).up_to(2)
        return [trends, curves[(row_products(target, curves) ** 2).max(axis=0) > MIN_CURVE_GAIN]]

    parts = chunks(len(predictors.codes), BATCH_CELLS // target.shape[1])
    return np.vstack([block for found in workers.map(terms, parts) for block in found])


def _least_redundant(
    tile: Tile, n_taken: int, strengths: np.ndarray, threshold: float, capacity: int
) -> list[int]:
    """Positions after the first `n_taken`, by evidence, discounted for what each repeats.

    It is a pivoted Cholesky factorization of their correlations.
    """
    stride = ceil(tile.codes.shape[1] / MAX_COMPARED_ROWS)
    sample = trends(Tile(tile.codes[:, ::stride], tile.flags))
    left = sample @ sample.T
    np.fill_diagonal(left, 1)  # A rare value may be missing from the sample.
    strengths = np.r_[np.zeros(n_taken), strengths]

    def take_out(position: int) -> None:
        pivot = left[position] / np.sqrt(max(left[position, position], 1e-6))
        left[...] -= np.outer(pivot, pivot)

    for position in range(n_taken):
        take_out(position)
    chosen: list[int] = []
    while len(chosen) < capacity:
        new_variance = left.diagonal()
        priority = strengths * new_variance**2 * (new_variance > MIN_NEW_VARIANCE)
        best = int(priority.argmax())
        if priority[best] < threshold / 2:
            break
        chosen.append(best)
        take_out(best)
    return chosen
