"""All pairs: each column's best product of trends with any other, block by block."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from math import log

import numpy as np

from gpuboruta.backend.arrays import Array, chunks, namespace, row_dot, row_products, to_host
from gpuboruta.backend.workers import stop_if_interrupted
from gpuboruta.data.coded_table import CodedTable
from gpuboruta.data.tiles import Tile
from gpuboruta.screening.evidence import Tested
from gpuboruta.screening.searches.products import MAX_SEARCHED_OUTPUTS, Partner, ProductTester
from gpuboruta.screening.state import State
from gpuboruta.stats.polynomials import trends

ALWAYS_PAIRED_COLUMNS = 512  # One block, which costs about as much as a screen.
# Multiplications that the default spends: about 0.3 s of a CPU core, and by estimate a second of a
# small GPU. Fewer rows than these can seldom show one pair among millions, and get less.
CPU_BUDGET, GPU_BUDGET, FULL_BUDGET_ROWS = 2**34, 2**42, 500
OVERHEAD_ROWS = 100  # Picking the best product costs as much as this many rows.
# The size of a block: for a CPU's cache, and for few launches on a GPU.
CPU_COLUMNS, CPU_ROWS = 2**9, 2**13
GPU_COLUMNS, GPU_ROWS = 2**12, 2**13
RARE_ROWS = 20  # A trend that rests on this many rows counts half, or chance meetings would lead.


def can_afford_pairs(table: CodedTable, n_outputs: int) -> bool:
    """Whether the default searches all pairs."""
    n_pairs = table.n_columns**2 / 2 * min(n_outputs, MAX_SEARCHED_OUTPUTS)
    budget = GPU_BUDGET if table.workers.device.is_gpu else CPU_BUDGET
    budget *= np.clip(table.n_rows / FULL_BUDGET_ROWS, 1 / 2, 1) ** 2
    is_affordable = bool(n_pairs * (table.n_rows + OVERHEAD_ROWS) <= budget)
    return is_affordable or table.n_columns <= ALWAYS_PAIRED_COLUMNS


@dataclass(frozen=True)
class Pairs:
    """Tests the pairs whose product follows the target, though neither column may alone."""

    share: float

    def run(self, state: State) -> Iterator[list[Tested]]:
        state.add_predictors()
        yield _search(ProductTester.of(state, self.share))


def _search(tester: ProductTester) -> list[Tested]:
    table, device = tester.table, tester.table.workers.device
    width = GPU_COLUMNS if device.is_gpu else CPU_COLUMNS
    blocks = [np.arange(part.start, part.stop) for part in chunks(table.n_columns, width)]
    log_tries = log(max(table.n_columns - 1, 1))
    min_z = (2 * (tester.min_search_score + log_tries)) ** 0.5
    task = partial(_strong_pairs, table, device.put(tester.target), blocks, min_z)

    search_score, partner = np.zeros(table.n_columns), np.zeros(table.n_columns, int)
    # The threads share the blocks, or else the rows of the only one.
    by_block = table.workers.map(task, range(len(blocks)), "Pairs") if blocks[1:] else [task(0)]
    for found in by_block:
        for columns, partners, z_scores in found:
            is_better = z_scores**2 / 2 - log_tries > search_score[columns]
            search_score[columns[is_better]] = z_scores[is_better] ** 2 / 2 - log_tries
            partner[columns[is_better]] = partners[is_better]
    promising = tester.promising(search_score)

    def test_with(other: int) -> Tested:
        trend = to_host(trends(table.take(np.array([other]))))[0]
        return tester.test(
            promising[partner[promising] == other], 1, Partner(trend, (other,)), log_tries
        )

    others = np.unique(partner[promising]).tolist()
    scores = [search_score[promising[partner[promising] == other]].max() for other in others]
    return table.workers.map(test_with, tester.affordable(others, scores))


def _strong_pairs(
    table: CodedTable, target: Array, blocks: list[np.ndarray], min_z: float, first: int
) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Columns, their best partners and the products' |z|, for one block with it and later ones."""
    found = []

    def keep_strong(sizes: Array, axis: int, own: np.ndarray, others: np.ndarray) -> None:
        best = to_host(sizes.max(axis=axis))
        if len(strong := np.flatnonzero(best > min_z)):
            lines = sizes.take(namespace(sizes).asarray(strong), axis=1 - axis)
            found.append((own[strong], others[to_host(lines.argmax(axis=axis))], best[strong]))

    own, workers = table.take(blocks[first]), table.workers
    parts = chunks(table.n_rows, GPU_ROWS if workers.device.is_gpu else CPU_ROWS)
    # Each part of the rows gives a z of its own, and their sum has this scale.
    scaled = target * (table.n_rows**0.5 / len(parts))
    own_trends = _damped_trends(own, parts[0]) if len(parts) == 1 else None

    def products(other: Tile, rows: slice) -> Array:
        """(Outputs x own columns) x other columns."""
        stop_if_interrupted()
        left = _damped_trends(own, rows) if own_trends is None else own_trends
        right = left if other is own else _damped_trends(other, rows)
        return row_products((left * scaled[:, None, rows]).reshape(-1, left.shape[1]), right)

    for second in range(first, len(blocks)):
        other = own if second == first else table.take(blocks[second])
        sums = workers.sum(partial(products, other), parts)
        sizes = abs(sums).reshape(len(target), len(blocks[first]), -1)
        sizes = sizes[0] if len(sizes) == 1 else sizes.max(axis=0)
        if other is own:
            sizes.reshape(-1)[:: len(sizes) + 1] = 0
        else:
            keep_strong(sizes, 0, blocks[second], blocks[first])
        keep_strong(sizes, 1, blocks[first], blocks[second])
    return found


def _damped_trends(tile: Tile, rows: slice) -> Array:
    shapes = trends(Tile(tile.codes[:, rows], tile.flags))
    squares = shapes * shapes
    shapes *= (1 / namespace(shapes).sqrt(1 + RARE_ROWS * row_dot(squares, squares)))[:, None]
    return shapes
