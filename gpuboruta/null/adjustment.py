"""Weights, covariates and kinship as one linear map, that of generalized least squares.

The map M weights a vector's rows, whitens them for kinship, and projects the covariates out.
A column x and a target y then meet as the plain product (M x) . (M y).
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from gpuboruta.backend.arrays import (
    TINY,
    Array,
    chunks,
    namespace,
    row_chunks,
    row_dot,
    row_products,
)
from gpuboruta.backend.device import Device
from gpuboruta.data.sparse_codes import dense, is_sparse
from gpuboruta.stats.factor import Factor

# A term is dropped if the others leave less of its variance. Float32 resolves about 1e-6.
MIN_NEW_VARIANCE = 1e-4
MIN_WEIGHT = 1e-6  # of the mean, so that dividing by a weight's root is safe
# Each step leaves the share of the error that the blanks have of their batch or population.
COMPLETION_TOLERANCE, MAX_COMPLETION_STEPS = 1e-3, 50
BATCH_CELLS = 2**22  # bounds the temporary arrays when many terms are added


@dataclass(frozen=True)
class Adjustment:
    root_weight: Array  # rows; the weights have mean 1
    basis: Array  # terms x rows, orthonormal: the covariates after the map's other steps
    factor: Factor | None = None  # a covariate with too many levels for a term each
    components: Array | None = None  # the kinship's eigenvectors x rows
    shrinkage: Array | None = None  # the share of each component that whitening removes
    is_weighted: bool = False

    @classmethod
    def of(cls, n_rows: int, factor: Factor | None = None) -> Self:
        """The map that takes out the mean, or the mean of each level of `factor`."""
        empty = cls(np.ones(n_rows, np.float32), np.empty((0, n_rows), np.float32), factor)
        return empty.extended(np.ones((1, n_rows), np.float32))

    @property
    def n_rows(self) -> int:
        return len(self.root_weight)

    @property
    def n_terms(self) -> int:
        return len(self.basis) + (0 if self.factor is None else self.factor.n_levels)

    @property
    def is_plain(self) -> bool:
        """Whether it takes out the mean, and does no more."""
        return self.n_terms == 1 and not self.is_weighted and self.components is None

    def to(self, device: Device) -> Self:
        return type(self)(
            device.put(self.root_weight),
            device.put(self.basis),
            None if self.factor is None else self.factor.to(device),
            device.put(self.components),
            device.put(self.shrinkage),
            self.is_weighted,
        )

    def on_rows(self, rows: np.ndarray) -> Self:
        """The same covariates and weights in some rows, with no kinship. On the host."""
        factor = None if self.factor is None else Factor.of(self.factor.levels[rows])
        root_weight = self.root_weight[rows]
        plain = self.of(len(rows), factor).extended(self.basis[:, rows] / root_weight)
        return plain.weighted(root_weight**2) if self.is_weighted else plain

    def apply(self, vectors: Array) -> Array:
        """M of each of vectors x rows."""
        return self._project(self._whiten(self._absorb(self._weigh(vectors))))

    def squared_lengths(self, vectors: Array) -> Array:
        """Those of M of each of vectors x rows, at half the cost of M."""
        if is_sparse(vectors) and self.factor is None:  # The weights would make them dense.
            along = vectors @ self._weigh(self._removed).T
            weighted_squares = (vectors * vectors) @ self.root_weight[:, None] ** 2
            return weighted_squares[:, 0] - row_dot(along, along)
        weighted = self._absorb(self._weigh(dense(vectors)))
        along = row_products(weighted, self._removed)
        return row_dot(weighted, weighted) - row_dot(along, along)

    def weighted_residual_squares(self, columns: Any, weights: np.ndarray) -> np.ndarray:
        """Weights x columns: `weights @ (residuals(columns) ** 2).T`, for `SparseColumns`.

        The square is multiplied out, as the residuals themselves are dense. The map is unweighted.
        """
        if self.factor is not None:
            return weights @ (self.residuals(dense(columns)) ** 2).T
        fitted, found = columns @ self.basis.T, weights @ (columns * columns).T
        for sums, weight in zip(found, weights, strict=True):
            terms = self.basis * weight
            sums += row_dot(fitted, fitted @ (terms @ self.basis.T) - 2 * (columns @ terms.T))
        return np.maximum(found, 0)

    def transpose(self, vectors: Array) -> Array:
        """M' of each of vectors x rows, whose product with a raw column is that with M of it."""
        return self._weigh(self._absorb(self._whiten(self._project(vectors))))

    def without_covariates(self, weighted: Array) -> Array:
        """The projection alone, of vectors that are already weighted."""
        return self._project(self._absorb(weighted))

    def residuals(self, vectors: Array) -> Array:
        """What a weighted regression on the covariates leaves, on the vectors' own scale."""
        left = self.without_covariates(self._weigh(vectors))
        return left / self.root_weight if self.is_weighted else left

    def completed(self, columns: Array, is_known: Array) -> Array:
        """Columns x rows with each unknown cell at what the design predicts from the known ones.

        Nothing is then left of those cells, as if their rows were left out (Healy and Westmacott,
        1956).
        """
        columns, weight = columns.copy(), self.root_weight**2
        active = namespace(columns).flatnonzero(~is_known.all(axis=1))
        tolerances = COMPLETION_TOLERANCE**2 * row_dot(columns, columns)
        for _ in range(MAX_COMPLETION_STEPS):
            if not len(active):
                break
            left = self.transpose(self.apply(columns[active])) / weight * ~is_known[active]
            columns[active] -= left
            active = active[row_dot(left, left) > tolerances[active]]
        return columns

    def variances(self, adjusted: np.ndarray) -> np.ndarray:
        """That of a row of weight 1, in each of M of some vectors. Light rows count for little."""
        weight = self.root_weight**2
        return adjusted**2 @ weight / weight.sum()

    def weighted(self, weights: np.ndarray) -> Self:
        """This unweighted map with weights. On the host."""
        root_weight = np.sqrt(np.maximum(weights / weights.mean(), MIN_WEIGHT), dtype=np.float32)
        weighted = replace(self, root_weight=root_weight, basis=self.basis[:0], is_weighted=True)
        return weighted.extended(self.basis)

    def extended(self, terms: np.ndarray) -> Self:
        """The map that also takes out these terms x rows. On the host."""
        return replace(self, basis=np.vstack([self.basis, self.new_directions(terms)]))

    def new_directions(self, terms: np.ndarray) -> np.ndarray:
        """An orthonormal basis of what the terms add to the covariates."""
        left = np.empty(terms.shape, np.float32)
        for part in chunks(len(terms), BATCH_CELLS // self.n_rows):
            batch = terms[part].astype(np.float32)
            weighted = self._weigh(batch)
            batch /= np.sqrt(row_dot(weighted, weighted) + TINY)[:, None]
            left[part] = self.apply(batch)
        # Rounding leaves the first pass only nearly orthogonal, which a second one mends.
        left = _orthonormalize(left)
        overlap = left @ self.basis.T
        for rows in row_chunks(left) if len(left) else ():
            left[:, rows] -= overlap @ self.basis[:, rows]
        return _orthonormalize(left)

    @cached_property
    def _removed(self) -> Array:
        """Directions x rows, each at the length of what the whitening or the projection removes."""
        if self.components is None or self.shrinkage is None:
            return self.basis
        xp, kept = namespace(self.basis), 1 - self.shrinkage
        whitened = self.components * xp.sqrt(1 - kept * kept)[:, None]
        return xp.concatenate([whitened, self._whiten(self.basis)])

    @cached_property
    def _level_weights(self) -> Array | None:
        return None if self.factor is None else self.factor.sums(self.root_weight**2)

    def _weigh(self, vectors: Array) -> Array:
        return vectors * self.root_weight if self.is_weighted else vectors

    def _absorb(self, weighted: Array) -> Array:
        if self.factor is None:
            return weighted
        means = self.factor.sums(weighted * self.root_weight) / self._level_weights
        return weighted - self.factor.expand(means) * self.root_weight

    def _whiten(self, weighted: Array) -> Array:
        if self.components is None:
            return weighted
        removed = row_products(weighted, self.components) * self.shrinkage
        return weighted - removed @ self.components

    def _project(self, weighted: Array) -> Array:
        fitted = row_products(weighted, self.basis) @ self.basis
        fitted *= -1
        fitted += weighted
        return fitted


def _orthonormalize(vectors: np.ndarray) -> np.ndarray:
    """An orthonormal basis of vectors x rows, written over them."""
    variances, directions = np.linalg.eigh((vectors @ vectors.T).astype(float))
    kept = variances > MIN_NEW_VARIANCE
    mixing = (directions[:, kept] / np.sqrt(variances[kept])).T.astype(np.float32)
    for rows in row_chunks(vectors) if len(vectors) else ():
        vectors[: len(mixing), rows] = mixing @ vectors[:, rows]
    return vectors[: len(mixing)]
