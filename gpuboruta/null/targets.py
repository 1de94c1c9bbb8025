"""A target beside its null targets, which stand for the shadows.

Shuffling a column is the same as unshuffling y. So one matrix product with these vectors meets a
column and all its shadows, and no shadow need be built.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from gpuboruta.backend.arrays import (
    TINY,
    Array,
    chunks,
    namespace,
    row_dot,
    row_products,
    transposed,
)
from gpuboruta.backend.device import CPU, Device, PerDevice
from gpuboruta.data.sparse_codes import SparseColumns, is_sparse
from gpuboruta.null.adjustment import Adjustment

# Keeps a column that the covariates or y explain in full from being divided by rounding noise.
MIN_VARIANCE = 1e-4
MILD_SKEWNESS = MILD_KURTOSIS = 0.5  # Below this a correction is not worth its time.
MAX_BOUNDED_RATIO = 1.5  # The farthest value of an indicator is about its skewness.
CPU_BATCH_CELLS, GPU_BATCH_CELLS = 2**20, 2**26  # a CPU's cache; few launches

Draws = Callable[[slice], Array]  # from some draws' numbers to outputs x those draws x rows


class Targets:
    """On a device. A *draw* is the real target, which comes first, or one null target.

    Attributes
    ----------
    vectors : outputs x draws x rows, on a scale at which a row of weight 1 has variance 1
    stacked : the vectors as one matrix; then a row of ones; then, with a `weight`, that and
        each output's variance in each row
    totals : the sum of each row of `stacked`
    weight : rows, or None where the rows are shuffled freely
    degrees_of_freedom : behind the variances; a number, or outputs x 1 x 1
    redundancy : how many times over the outputs repeat each other, from 1
    """

    n_outputs: int
    n_draws: int
    vectors: Array
    stacked: Array
    totals: Array
    weight: Array | None = None
    degrees_of_freedom: Array | float
    # Whether rows share their noise, which then also inflates a column's other contrasts.
    is_clustered = False
    n_versions = 1  # of each output. They follow each other as whole sets.

    def __init__(self, target: np.ndarray, device: Device) -> None:
        self._n_rows = target.shape[1]
        standard = target / (np.sqrt((target**2).mean(axis=1, keepdims=True)) + TINY)
        squares = standard**2
        skewness = (squares * standard).mean(axis=1)
        self._is_skewed = bool(np.abs(skewness).max() > MILD_SKEWNESS)
        self._skewness = device.put(skewness[:, None, None])
        farthest = (standard * np.sign(skewness)[:, None]).max(axis=1)
        self._is_bounded = bool((farthest < MAX_BOUNDED_RATIO * (np.abs(skewness) + 1)).all())
        self._kurtosis = max(float((squares**2).mean()) - 3, 0.0)
        first = standard[: len(target) // self.n_versions]
        correlations = first @ first.T / first.shape[1]
        self.redundancy = max(float((correlations**2).sum()) / len(first), 1.0)

    def _store(self, n_outputs: int, n_draws: int, draws: Draws, device: Device) -> None:
        """Fill `vectors`, a few draws at a time: in tall data they are the largest array."""
        self.n_outputs, self.n_draws = n_outputs, n_draws
        xp, n_vectors, n_rows = device.xp, n_outputs * n_draws, self._n_rows
        n_further = 1 if self.weight is None else 2 + n_outputs
        self.stacked = xp.zeros((n_vectors + n_further, n_rows), "float32")
        self.vectors = self.stacked[:n_vectors].reshape(n_outputs, n_draws, n_rows)
        self.stacked[n_vectors] = 1
        if self.weight is not None:
            self.stacked[n_vectors + 1] = self.weight
        cells = GPU_BATCH_CELLS if device.is_gpu else CPU_BATCH_CELLS
        for part in chunks(n_draws, cells // (n_outputs * n_rows)):
            self.vectors[:, part] = batch = draws(part)
            if self.weight is not None:
                self.stacked[n_vectors + 2 :] += (batch * batch).sum(axis=1) / n_draws
        stacked = self.stacked
        self.totals = stacked.sum(axis=1)
        # Not a cached_property, which every thread that finds it missing would build for itself.
        self._by_rows = PerDevice(lambda _: transposed(stacked))

    @property
    def by_rows(self) -> np.ndarray:
        """`stacked` as rows x vectors, for sums by code on the host."""
        return self._by_rows.on(CPU)

    def products(self, columns: Any) -> Array:
        """Of columns x rows with every vector: outputs x draws x columns."""
        n_outputs, n_draws, n_rows = self.vectors.shape
        if is_sparse(columns):
            flat = columns.products(self.by_rows, self.totals).T[: n_outputs * n_draws]
        else:
            flat = row_products(self.vectors.reshape(-1, n_rows), columns)
        return flat.reshape(n_outputs, n_draws, len(columns))

    def pick(self, outputs: np.ndarray, draws: np.ndarray) -> Array:
        """The vector of each of these pairs of an output and a draw."""
        flat = self.vectors.reshape(-1, self._n_rows)
        return flat.take(namespace(flat).asarray(outputs * self.n_draws + draws), axis=0)

    def tail_allowance(
        self,
        sums: Array,
        third: Array | float,
        fourth: Array | float,
        variances: Array | float = 1.0,
    ) -> Array:
        """The variance to add where few rows carry a sum, and y is skewed or heavy-tailed.

        `third` and `fourth` are a contrast's sums of those powers over its sum of squares. The
        terms are those of Bernstein's inequality and of Edgeworth. A rare class has no values far
        beyond its usual one, and gets Bennett's (1962): the saddlepoint of a Poisson count.
        """
        xp, allowance = namespace(sums), fourth * (self._kurtosis / 4)
        if not self._is_skewed:
            return allowance  # type: ignore[return-value]
        skewness = self._skewness if sums.ndim == 3 else self._skewness[..., None]
        excess = xp.maximum(sums * third * skewness, 0.0)
        if not self._is_bounded:
            return allowance + excess / 3
        ratios = xp.maximum(excess / variances, 0.1)  # Less would cancel out in float32.
        inflation = ratios * ratios / (2 * ((1 + ratios) * xp.log1p(ratios) - ratios))
        return xp.maximum(xp.minimum((inflation - 1) * variances, excess / 3), allowance)

    def variances(self, columns: Array, products: Array) -> Array:
        """The null variance of each product with columns x rows, which have unit length."""
        if not self._is_skewed and self._kurtosis < MILD_KURTOSIS:
            return namespace(columns).ones(len(columns), "float32")
        squares = columns * columns
        third, fourth = row_dot(squares, columns), row_dot(squares, squares)
        return self.tail_allowance(products, third, fourth) + 1.0

    def null_variances(self, columns: Array) -> Array:
        """Outputs x columns: those variances where a product explains nothing."""
        xp = namespace(columns)
        nothing = xp.zeros((self.n_outputs, self.n_draws, len(columns)), "float32")
        return (self.variances(columns, nothing) + nothing)[:, 0]

    def model_variances(self, columns: Array) -> Array:
        """The same by the model alone, with no allowance for its failing."""
        return namespace(columns).ones((self.n_outputs, len(columns)), "float32")

    def deviance(self, squares: Array, variances: Array | float) -> Array:
        """Squared t statistics as chi-squares: the likelihood ratio of a normal regression."""
        xp, degrees_of_freedom = namespace(squares), self.degrees_of_freedom
        return xp.log1p(squares / (variances * degrees_of_freedom)) * degrees_of_freedom


class Shuffled(Targets):
    """Independent rows: the null targets are permutations of the target, made on the device."""

    def __init__(self, target: np.ndarray, permutations: np.ndarray, device: Device) -> None:
        """`permutations` are draws x rows, and the first leaves the rows as they are."""
        super().__init__(target, device)
        self.degrees_of_freedom = self._n_rows - 2.0
        real = device.put(target)

        def draws(part: slice) -> Array:
            return real.take(device.put(permutations[part]), axis=1)

        self._store(len(target), len(permutations), draws, device)


class ShuffledClasses(Targets):
    """The same on a CPU for the indicators of classes, at a cost that is free of their number.

    A centred column's product with an indicator is its sum over that class's rows. These targets
    have no `vectors`, and so serve only the tests of products.
    """

    def __init__(self, target: np.ndarray, permutations: np.ndarray) -> None:
        """`target` is classes x rows, each with a low value and a high one."""
        super().__init__(target, CPU)
        self.degrees_of_freedom = self._n_rows - 2.0
        self.n_outputs, self.n_draws = len(target), len(permutations)
        self._indicators = PerDevice(lambda _: _shuffled_indicators(target, permutations))
        self._target, self._permutations = target, permutations
        self._for_sparse_columns = PerDevice(partial(Shuffled, target, permutations))

    def products(self, columns: Array | SparseColumns) -> Array:
        if isinstance(columns, SparseColumns):
            return self._for_sparse_columns.on(CPU).products(columns)
        sums = self._indicators.on(CPU) @ transposed(columns)
        return sums.reshape(self.n_outputs, self.n_draws, len(columns))

    def pick(self, outputs: np.ndarray, draws: np.ndarray) -> Array:
        return self._target[outputs[:, None], self._permutations[draws]]


def _shuffled_indicators(target: np.ndarray, permutations: np.ndarray) -> sparse.csc_array:
    """(Classes x draws) x rows, from classes x rows and draws x rows."""
    n_draws, n_rows = permutations.shape
    lows, highs = target.min(axis=1), target.max(axis=1)
    classes, members = np.nonzero(target > (lows + highs)[:, None] / 2)
    class_of_row = np.full(n_rows, -1, np.int32)
    class_of_row[members] = classes
    drawn = class_of_row[transposed(permutations)]  # rows x draws
    rows, draws = np.nonzero(drawn >= 0)
    classes = drawn[rows, draws]
    starts = np.searchsorted(rows, np.arange(n_rows + 1))
    parts = (highs - lows)[classes], classes * n_draws + draws, starts
    return sparse.csc_array(parts, (len(target) * n_draws, n_rows))


class Adjusted(Targets, ABC):
    """Null targets under which each column has a variance of its own."""

    def __init__(
        self,
        adjustment: Adjustment,
        residual: np.ndarray,
        n_draws: int,
        residuals: Draws,
        device: Device,
    ) -> None:
        """`residual` is M y, outputs x rows, and `residuals` gives it and its null versions."""
        super().__init__(adjustment.transpose(residual), device)
        self.degrees_of_freedom = max(self._n_rows - adjustment.n_terms - 1.0, 1.0)
        self._adjustment = adjustment.to(device)
        self.weight = self._adjustment.root_weight * self._adjustment.root_weight

        def draws(part: slice) -> Array:
            batch = residuals(part)
            return self._adjustment.transpose(batch.reshape(-1, self._n_rows)).reshape(batch.shape)

        self._store(len(residual), n_draws, draws, device)

    def variances(self, columns: Array, products: Array) -> Array:
        """Each column's own, less the part that the product itself explains.

        It is the larger of the variance that the model gives, and the sandwich estimate: the first
        fails where rows differ, and the second where few of them count.
        """
        xp = namespace(columns)
        allowance = super().variances(columns, products) - 1.0
        model, sandwich = self._model_and_sandwich(columns, products)
        return xp.maximum(xp.maximum(model + allowance, sandwich), MIN_VARIANCE)

    def model_variances(self, columns: Array) -> Array:
        xp = namespace(columns)
        nothing = xp.zeros((self.n_outputs, self.n_draws, len(columns)), "float32")
        return xp.maximum(self._model_and_sandwich(columns, nothing)[0][:, 0], MIN_VARIANCE)

    @abstractmethod
    def _model_and_sandwich(self, columns: Array, products: Array) -> tuple[Array, Array]:
        """Two estimates of the variances."""
