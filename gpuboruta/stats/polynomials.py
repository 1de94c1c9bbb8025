"""A column's codes as orthonormal polynomials: its trend, its curve, and so on."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from gpuboruta.backend.arrays import TINY, Array, namespace, row_dot
from gpuboruta.data.sparse_codes import is_sparse
from gpuboruta.data.tiles import ColumnFlag, Tile
from gpuboruta.stats.scatter import Scatter

# A column with k values has no polynomial of degree k. Rounding leaves less of one than this.
MIN_NEW_VARIANCE = 1e-6


class Polynomials:
    """A tile's polynomials, as columns x rows at unit length. The trend is made only once.

    A blank has no place in the order, and is 0 in all of them.
    """

    def __init__(self, tile: Tile) -> None:
        self.tile = tile

    @cached_property
    def trend(self) -> Array:
        codes = self.tile.codes.astype("float32")
        totals, is_known = row_dot(codes, self._ones), self._is_known
        if is_known is None:
            codes -= (totals / codes.shape[1])[:, None]
        else:
            codes -= (totals / (row_dot(is_known, self._ones) + TINY))[:, None]
            codes *= is_known
        codes *= _inverse_lengths(codes)
        return codes

    @cached_property
    def scatter(self) -> Scatter:
        """For sums by code on a CPU."""
        return Scatter(self.tile.codes)

    def up_to(self, degree: int) -> Iterator[Array]:
        if degree >= 1:
            yield self.trend
        if degree >= 2:
            points = self.tile.codes.astype("float32")
            constant = unit_length(self._ones if self._is_known is None else self._is_known)
            yield from _recurrence(points, constant, self.trend, degree - 1)

    @cached_property
    def _ones(self) -> Array:
        if is_sparse(self.tile.codes):
            return (self.tile.codes >= 0).astype("float32")
        return namespace(self.tile.codes).ones((1, self.tile.codes.shape[1]), "float32")

    @cached_property
    def _is_known(self) -> Array | None:
        """1 for a value and 0 for a blank; None if there is no blank."""
        has_blanks = self.tile.has(ColumnFlag.BLANKS)
        if not has_blanks.any():
            return None
        lowest = namespace(self.tile.codes).asarray(has_blanks.astype(np.uint8)[:, None])
        return (self.tile.codes >= lowest).astype("float32")


def trends(tile: Tile) -> Array:
    """The centred codes at unit length: columns x rows."""
    return Polynomials(tile).trend


def weighted_polynomials(points: Array, root_weights: Array, degree: int) -> Iterator[Array]:
    """Degrees 1 to `degree` at columns x `points`, each times the root of the points' weights.

    They have unit length, or are 0 where a column has too few values.
    """
    return _recurrence(points, None, unit_length(root_weights), degree)


def unit_length(vectors: Array) -> Array:
    """Each row of a matrix at length 1, or 0 if it is next to nothing."""
    return vectors * _inverse_lengths(vectors)


def centred(vectors: Array) -> Array:
    """Each row of a matrix about its mean, at length 1, whatever its scale."""
    xp = namespace(vectors)
    vectors = vectors * (1 / xp.sqrt(row_dot(vectors, vectors) + TINY))[:, None]
    vectors -= (vectors.sum(axis=1) / vectors.shape[1])[:, None]
    return unit_length(vectors)


def _recurrence(
    points: Array, previous: Array | None, current: Array, count: int
) -> Iterator[Array]:
    """The next polynomials after two, by the three-term recurrence of Stieltjes."""
    for _ in range(count):
        following = points * current
        for earlier in (current, previous):
            if earlier is not None:
                following -= earlier * row_dot(following, earlier)[:, None]
        following *= _inverse_lengths(following)
        previous, current = current, following
        yield current


def _inverse_lengths(vectors: Array) -> Array:
    squares = row_dot(vectors, vectors)
    is_something = (squares > MIN_NEW_VARIANCE).astype("float32")
    return (is_something / namespace(vectors).sqrt(squares + TINY))[:, None]
