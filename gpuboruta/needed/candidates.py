"""What the search may choose from: the best confirmed columns, on a sample of the rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from gpuboruta.backend.arrays import TINY, Array
from gpuboruta.data.coded_table import CodedTable
from gpuboruta.data.tiles import Tile
from gpuboruta.needed.curves import with_ordered_levels
from gpuboruta.screening.evidence import DerivedColumn
from gpuboruta.screening.failed_calls import tree_codes

MAX_CELLS = 2**23  # of the candidates' codes; their terms take 16 bytes each
MIN_ROWS = 2**13  # These show an effect that explains a thousandth of the variance.


@dataclass(frozen=True)
class Candidates:
    """*Blocks*: first the real columns in ascending order, and then the derived ones."""

    tile: Tile  # on all rows
    forced_codes: Array  # columns x rows, for the trees
    sources: Sequence[tuple[int, ...]]  # the real columns behind each block
    real: np.ndarray
    ranks: np.ndarray  # of each real one, by importance
    rows: np.ndarray  # the sample, ascending

    @classmethod
    def of(
        cls,
        table: CodedTable,
        confirmed: np.ndarray,
        forced: np.ndarray,
        derived: Sequence[DerivedColumn],
        target: np.ndarray,
        rng: np.random.Generator,
    ) -> Self:
        """`confirmed` are best first, and `target` is outputs x rows."""
        n_rows = min(table.n_rows, max(MAX_CELLS // len(confirmed), MIN_ROWS))
        leaders = confirmed[: MAX_CELLS // n_rows]
        real = np.sort(leaders)
        allowed = {*real.tolist(), *forced.tolist()}
        derived = [one for one in derived if allowed.issuperset(one.sources)]
        tiles = [with_ordered_levels(table.take(real), target)]
        if derived:
            codes = table.workers.device.put(np.array([one.codes for one in derived]))
            tiles.append(Tile(codes, np.zeros(len(derived), np.uint8)))
        forced_codes = tree_codes(table.take(forced), rng) if len(forced) else tiles[0].codes[:0]
        sources = [(j,) for j in real.tolist()] + [one.sources for one in derived]
        return cls(
            Tile.join(tiles),
            forced_codes,
            sources,
            real,
            np.argsort(leaders),
            _sample(target, n_rows, rng),
        )

    def columns(self, blocks: Sequence[int]) -> list[int]:
        """The confirmed columns behind these blocks, in their order."""
        found = dict.fromkeys(j for block in blocks for j in self.sources[block])
        return [j for j in found if j in self.real]

    def with_sources(self, blocks: Sequence[int]) -> np.ndarray:
        """These blocks and those of their columns, ascending."""
        return np.union1d(blocks, np.searchsorted(self.real, self.columns(blocks))).astype(int)


def _sample(target: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Ascending rows. Half the chance goes by the squared target, so that a rare class stays in."""
    if count == target.shape[1]:
        return np.arange(count)
    sizes = (target**2).sum(axis=0)
    keys = rng.exponential(size=len(sizes)) / (sizes + sizes.mean() + TINY)
    return np.sort(np.argpartition(keys, count)[:count])
