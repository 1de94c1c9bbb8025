"""A column's codes as orthonormal polynomials: its trend, its curve, and so on."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from gpuboruta.backend.arrays import Array, namespace, row_dot
from gpuboruta.data.tiles import Tile, Trait

# A column with k values has no polynomial of degree k. Rounding leaves less of one than this.
LEAST_NEW_VARIANCE = 1e-6


class Shapes:
    """A tile's polynomials, as columns x rows at unit length. The trend is made only once.

    A blank has no place in the order, and is 0 in all of them.
    """

    def __init__(self, tile: Tile) -> None:
        self.tile = tile

    @cached_property
    def trend(self) -> Array:
        codes = self.tile.codes.astype("float32")
        if self.tile.has(Trait.BLANKS).any():
            return next(polynomials(codes, self._constant, 1))
        codes -= (row_dot(codes, self._constant) * self._constant[0, 0])[:, None]
        codes *= _inverse_lengths(codes)
        return codes

    def up_to(self, degree: int) -> Iterator[Array]:
        if degree >= 1:
            yield self.trend
        if degree >= 2:
            points = self.tile.codes.astype("float32")
            yield from _recurrence(points, self._constant, self.trend, degree - 1)

    @cached_property
    def _constant(self) -> Array:
        xp, has_blanks = namespace(self.tile.codes), self.tile.has(Trait.BLANKS)
        n_rows = self.tile.codes.shape[1]
        if not has_blanks.any():
            return xp.asarray(np.full((1, n_rows), n_rows**-0.5, np.float32))
        is_known = self.tile.codes >= xp.asarray(has_blanks.astype(np.uint8)[:, None])
        return unit_length(is_known.astype("float32"))


def trends(tile: Tile) -> Array:
    """The centred codes at unit length: columns x rows."""
    return Shapes(tile).trend


def polynomials(points: Array, root_weights: Array, degree: int) -> Iterator[Array]:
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
    vectors = vectors * (1 / xp.sqrt(row_dot(vectors, vectors) + 1e-30))[:, None]
    vectors -= (vectors.sum(axis=1) / vectors.shape[1])[:, None]
    return unit_length(vectors)


def _recurrence(points: Array, previous: Array, current: Array, count: int) -> Iterator[Array]:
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
    is_something = (squares > LEAST_NEW_VARIANCE).astype("float32")
    return (is_something / namespace(vectors).sqrt(squares + 1e-30))[:, None]
