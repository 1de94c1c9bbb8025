"""Stepwise least squares (Efroymson, 1960) on blocks of terms, by pivoted Cholesky factorization.

The device only multiplies the terms by those of each block that is taken.
"""

from collections.abc import Sequence

import numpy as np

from gpuboruta.backend.arrays import Array, namespace, row_dot, row_products, to_host
from gpuboruta.stats.tails import neg_log_p

RIDGE = 0.002  # added to each term's variance, so that terms may repeat each other
JOINT_RIDGE = 0.05  # leaves out the many small differences of near-copies


class Stepwise:
    def __init__(self, terms: Array, target: np.ndarray) -> None:
        """`terms` are blocks x degree x rows on the device, and `target` centred outputs x rows."""
        self._terms, self.target = terms, target
        n_blocks, self._degree, self._n_rows = terms.shape
        self._flat = terms.reshape(-1, self._n_rows)
        self._own = np.empty((n_blocks, self._degree, self._degree))
        for i, j in zip(*np.triu_indices(self._degree), strict=True):
            self._own[:, i, j] = self._own[:, j, i] = to_host(row_dot(terms[:, i], terms[:, j]))
        self._products = self._times(namespace(terms).asarray(target))
        self._overlaps: dict[int, np.ndarray] = {}
        self.restart([])

    def restart(self, blocks: Sequence[int]) -> None:
        """Begin again, with these taken."""
        self.taken: list[int] = []
        self._factor = np.empty((0, len(self._flat)))
        self._own_left, self._products_left = self._own.copy(), self._products.copy()
        self._squares = (self.target.astype(float) ** 2).sum(axis=1)
        self._residual_df = self._n_rows - 1.0
        for block in blocks:
            self.take(block)

    def take(self, block: int) -> None:
        if block not in self._overlaps:
            self._overlaps[block] = self._times(self._terms[block]).reshape(-1, self._degree)
        own = slice(block * self._degree, (block + 1) * self._degree)
        overlaps = self._overlaps[block] - self._factor.T @ self._factor[:, own]
        whitening = np.linalg.inv(np.linalg.cholesky(_ridged(self._own_left[block])))
        new, fitted = whitening @ overlaps.T, whitening @ self._products_left[block]
        by_block = new.T.reshape(-1, self._degree, self._degree)
        self._residual_df -= _new_terms(self._own_left[block]).sum()
        self._own_left -= by_block @ by_block.mT
        self._products_left -= by_block @ fitted
        self._squares = np.maximum(self._squares - (fitted**2).sum(axis=0), 1e-9)
        self._factor = np.vstack([self._factor, new])
        self.taken.append(block)

    def gains(self, ridge: float) -> tuple[np.ndarray, np.ndarray]:
        """Each block's evidence (-log p), and its share of the squared error that is left.

        A `ridge` discounts a block of which the taken ones leave little.
        """
        root = np.linalg.cholesky(_ridged(self._own_left) + ridge * (self._own - self._own_left))
        evidence, shares = self._score_blocks(
            np.linalg.solve(root, self._products_left), self._own_left
        )
        evidence[self.taken] = -np.inf
        return evidence, shares

    def losses(self) -> tuple[np.ndarray, np.ndarray]:
        """The same for each taken block, as if it came last."""
        inverse, coefficients = self._solved()
        positions = np.arange(len(inverse)).reshape(-1, self._degree)
        own_left = np.linalg.inv(inverse[positions[:, :, None], positions[:, None, :]])
        fitted = np.linalg.cholesky(own_left).mT @ coefficients[positions]
        return self._score_blocks(fitted, own_left - RIDGE * np.eye(self._degree))

    def joint_gain(self) -> tuple[float, float]:
        """The same for the trends of all the other blocks together, less what chance gives."""
        others = np.setdiff1d(np.arange(len(self._terms)), self.taken)
        if not 0 < len(others) < self._residual_df / 2:
            return 0.0, 0.0
        trends = self._terms[:, 0].take(namespace(self._terms).asarray(others), axis=0)
        explained = self._factor[:, others * self._degree]
        products = to_host(row_products(trends, trends)) - explained.T @ explained
        inverse = np.linalg.inv(products + JOINT_RIDGE * np.eye(len(others)))
        left, n_terms = self._products_left[others, 0], max((inverse * products).sum(), 1.0)
        share = float(((inverse @ left * left).sum(axis=0) / self._squares).mean())
        chi_square = np.array(share * self._residual_df * len(self._squares))
        evidence = neg_log_p(chi_square, n_terms * len(self._squares))
        return float(evidence), share - n_terms / self._residual_df

    def tolerances(self) -> np.ndarray:
        """The share of each block's trend that the taken ones leave."""
        return np.maximum(self._own_left[:, 0, 0], 0) / np.maximum(self._own[:, 0, 0], RIDGE)

    def residuals(self) -> np.ndarray:
        """Outputs x rows."""
        if not self.taken:
            return self.target
        xp, (_, coefficients) = namespace(self._terms), self._solved()
        terms = self._terms.take(xp.asarray(self.taken), axis=0).reshape(-1, self._n_rows)
        return self.target - to_host(xp.asarray(coefficients.T.astype(np.float32)) @ terms)

    def _solved(self) -> tuple[np.ndarray, np.ndarray]:
        """The inverse of the taken terms' products, and their coefficients: terms x outputs."""
        positions = (np.array(self.taken)[:, None] * self._degree + np.arange(self._degree)).ravel()
        overlaps = np.hstack([self._overlaps[block][positions] for block in self.taken])
        inverse = np.linalg.inv(_ridged(overlaps))
        return inverse, inverse @ self._products[self.taken].reshape(len(positions), -1)

    def _score_blocks(self, fitted: np.ndarray, own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`fitted` is blocks x degree x outputs. A block counts by its best number of degrees."""
        shares = (fitted**2 / self._squares).mean(axis=2).cumsum(axis=1)
        n_outputs, residual_df = len(self._squares), max(self._residual_df, 1.0)
        n_terms = np.maximum(_new_terms(own).cumsum(axis=1), 1.0)
        evidence = neg_log_p(shares * residual_df * n_outputs, n_terms * n_outputs)
        return evidence.max(axis=1), (shares - n_terms / residual_df).max(axis=1)

    def _times(self, vectors: Array) -> np.ndarray:
        """Blocks x degree x vectors."""
        products = to_host(row_products(vectors, self._flat)).T.astype(float)
        return products.reshape(-1, self._degree, len(vectors))


def _ridged(products: np.ndarray) -> np.ndarray:
    return products + RIDGE * np.eye(products.shape[-1])


def _new_terms(own: np.ndarray) -> np.ndarray:
    """The degree of freedom that each term would use: none if it is 0, or taken already."""
    variances = np.maximum(np.diagonal(own, axis1=-2, axis2=-1), 0)
    return variances / (variances + RIDGE)
