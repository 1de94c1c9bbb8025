"""Interactions with the predictors: each column's best product with one of them."""

from functools import cached_property, partial
from itertools import chain, combinations, compress

import numpy as np

from gpuboruta.backend.arrays import TINY, Array, chunks, row_dot, row_products, to_host, transposed
from gpuboruta.backend.device import CPU, Device, PerDevice, device_of
from gpuboruta.data.sparse_codes import is_sparse
from gpuboruta.data.tiles import Tile
from gpuboruta.screening.evidence import Tested
from gpuboruta.screening.searches.products import Partner, ProductTester
from gpuboruta.stats.polynomials import Polynomials

MAX_DEGREE = 6  # It follows two whole waves across a column's range.
ROWS_PER_PRODUCT = 50  # for each product of two degrees
N_CROSSED_PREDICTORS = 4  # The products of the best few are partners too, for triples.
# Multiplications for each cell of X, which take about as long as one screen; more in a small X.
PRODUCTS_PER_CELL, MIN_PRODUCTS = 512, 2**31
POLYNOMIAL_PRODUCTS = 96  # Making a polynomial costs as much as this many.
MAX_PROBE_CELLS = 2**24  # 64 MB
CPU_ROWS = 2**13  # Taller columns are taken in parts, each with its own z, to stay in the cache.


class PartnerSearch:
    """Each column's polynomials against *probes*: the target times the predictors' polynomials."""

    def __init__(
        self,
        predictors: Tile,
        sources: list[tuple[int, ...]],
        target: np.ndarray,
        n_columns: int,
        effort: float,
    ) -> None:
        """`predictors` are on the host, each made from the real columns in `sources`.

        `target` is what their main effects leave.
        """
        n_rows, n_trends = target.shape[1], len(predictors.codes) * len(target)
        budget = effort * max(PRODUCTS_PER_CELL, MIN_PRODUCTS / (n_rows * n_columns))
        degrees = np.arange(1, MAX_DEGREE + 1)
        is_affordable = degrees * (degrees * n_trends + POLYNOMIAL_PRODUCTS) <= budget
        has_enough_rows = degrees**2 * ROWS_PER_PRODUCT <= n_rows
        self._degree = max(int((is_affordable & has_enough_rows).sum()), 1)
        own_degree = int(np.clip(MAX_PROBE_CELLS / (n_rows * n_trends), 1, self._degree))

        by_degree = list(Polynomials(predictors).up_to(own_degree))
        crossed = [a * b for a, b in combinations(by_degree[0][:N_CROSSED_PREDICTORS], 2)]
        shapes = [*chain(*by_degree), *crossed]
        degrees = np.repeat(np.arange(1, own_degree + 1), len(predictors.codes))
        exists = np.array([shape.any() for shape in shapes])
        self._shapes = np.array(list(compress(shapes, exists)))
        crossed_sources = [a + b for a, b in combinations(sources[:N_CROSSED_PREDICTORS], 2)]
        self._sources = list(compress(sources * own_degree + crossed_sources, exists))
        self._shape_costs = _costs(np.r_[degrees, np.full(len(crossed), 2)][exists])
        self._degree_costs = _costs(np.arange(1, self._degree + 1))
        self._probes = PerDevice(partial(_probes, self._shapes, target))

    def __call__(self, columns: Polynomials) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each column: the score of its best product, and that product's shape and degree."""
        tile, device = columns.tile, device_of(columns.tile.codes)
        probes, costs = self._probes.on(device), device.put(2 * self._shape_costs[:, None])
        degree = min(self._degree, max(int(tile.codes.max()), 1))
        n_rows = tile.codes.shape[1]
        parts = chunks(n_rows, n_rows if device.is_gpu or is_sparse(tile.codes) else CPU_ROWS)
        sums: list = [0] * degree
        for rows in parts:
            part = (
                columns if len(parts) == 1 else Polynomials(Tile(tile.codes[:, rows], tile.flags))
            )
            for k, polynomial in enumerate(part.up_to(degree)):
                if is_sparse(polynomial):
                    sums[k] = polynomial.products(*self._probes_by_rows).T
                else:
                    sums[k] = sums[k] + row_products(probes[:, rows], polynomial)
        search_scores, shapes = [], []
        for products, cost in zip(sums, self._degree_costs, strict=False):
            squares = (products * products).reshape(-1, len(costs), len(tile.codes))
            best_output = squares[0] if len(squares) == 1 else squares.max(axis=0)
            squares = best_output / len(parts) - costs
            search_scores.append(to_host(squares.max(axis=0)) / 2 - cost)
            shapes.append(to_host(squares.argmax(axis=0)))
        best = np.argmax(search_scores, axis=0)
        return np.max(search_scores, axis=0), np.choose(best, shapes), best + 1

    @cached_property
    def _probes_by_rows(self) -> tuple[np.ndarray, np.ndarray]:
        """Rows x probes and their totals, for sparse columns."""
        probes = self._probes.on(CPU)
        return transposed(probes), probes.sum(axis=1)

    def test(self, tester: ProductTester, tiles: list[tuple]) -> list[Tested]:
        """Test the promising products among this search's results for all `tiles`."""
        search_score, shapes, degrees = (np.concatenate(part) for part in zip(*tiles, strict=True))
        columns = tester.promising(search_score)

        def test_kind(kind: tuple[int, int]) -> Tested:
            shape, degree = kind
            alike = columns[(shapes[columns] == shape) & (degrees[columns] == degree)]
            cost = self._shape_costs[shape] + self._degree_costs[degree - 1]
            partner = Partner(self._shapes[shape], self._sources[shape])
            return tester.test(alike, degree, partner, cost)

        by_score = columns[np.argsort(search_score[columns])].tolist()
        best = {(int(shapes[j]), int(degrees[j])): search_score[j] for j in by_score}
        kinds = tester.affordable(list(best), list(best.values()))
        return tester.table.workers.map(test_kind, kinds)


def _costs(degrees: np.ndarray) -> np.ndarray:
    """-log of shares that sum to 1, and that favour smooth shapes."""
    shares = 1 / degrees**2
    return -np.log(shares / shares.sum(), dtype=np.float32)


def _probes(shapes: np.ndarray, target: np.ndarray, device: Device) -> Array:
    """(outputs x shapes) x rows, at variance 1."""
    probes = (device.put(target)[:, None] * device.put(shapes)).reshape(-1, shapes.shape[1])
    probes *= device.xp.sqrt(shapes.shape[1] / (row_dot(probes, probes) + TINY))[:, None]
    return probes
