"""Anchors: the few columns that plainly matter, and what they leave of the target.

Other columns are screened again against that residual, and for interactions with the anchors.
"""

from dataclasses import dataclass
from itertools import chain, combinations
from math import comb

import numpy as np

from gpuboruta.backend.arrays import Array, namespace, row_chunks, sum_by, to_host
from gpuboruta.boruta.screens import bins_surprise
from gpuboruta.data.targets import Target
from gpuboruta.data.tiles import CodedTable, Tile

MOST_CANDIDATES = 48
MOST_ANCHORS = 16
MOST_PAIRED_COLUMNS = 512
MOST_PAIRED_ROWS = 2**17
MOST_PAIRED_OUTPUTS = 4
LEAST_SURPRISE = 8.0
PAIR_ERROR_RATE = 0.01


@dataclass(frozen=True)
class Anchors:
    columns: np.ndarray
    residual: Target
    unexplained: float  # the residual's share of the target's variance
    products: Array | None = None  # the target, less main effects, times each anchor
    probes: Array | None = None  # rows x uncorrelated products, of pairs of anchors too


class _AdditiveFit:
    """A sum of step functions, each taken only if it adds to those before it."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.residual = target.residual.astype(float)
        self.terms: list[Array] = []
        self.n_fitted = 0

    def offer(self, bins: Array, *, again: bool = False) -> Array | None:
        """Fit a mean to each bin. Returns the fit, or None if it is not worth taking."""
        xp = namespace(bins)
        labels = bins.astype(xp.intp)
        sums, weights = sum_by(labels, self.residual), xp.bincount(labels, self.target.weight)
        if not again:
            variance = self.share_left() + 1e-12
            gain = bins_surprise(sums / variance**0.5, weights, self.target)
            if float(gain) < LEAST_SURPRISE:
                return None
            self.terms.append(bins)
            self.n_fitted += int((weights > 0).sum()) - 1
        fit = (sums / (weights[:, None] + 1)).take(labels, axis=0)
        self.residual -= fit * self.target.weight_column
        return fit

    def polish(self) -> None:
        for bins in self.terms:
            self.offer(bins, again=True)

    def share_left(self) -> float:
        n_free = max(len(self.residual) - self.n_fitted, 1)
        return float((self.residual**2).sum()) / n_free / self.target.freedom


def find_anchors(table: CodedTable, scores: Array, target: Target, groups: Array | None) -> Anchors:
    """Anchors beat every shadow of every round in `scores`, or interact strongly as a pair."""
    xp = namespace(scores)
    plain = xp.flatnonzero(scores[0] > scores[1:].max())
    candidates = to_host(plain[xp.argsort(-scores[0][plain])][:MOST_CANDIDATES])
    paired = 2 <= table.n_columns <= MOST_PAIRED_COLUMNS
    taken = np.arange(table.n_columns) if paired else np.sort(candidates)
    if not len(taken):
        return Anchors(taken, target, 1.0)
    tile = table.take(taken)

    fit = _AdditiveFit(target)
    found: dict[int, tuple[Array, int]] = {}  # each anchor's trend and the output that it moves
    for k in np.searchsorted(taken, candidates).tolist():
        effect = fit.offer(tile.levels.get(k, tile.codes[k]))
        if effect is not None and len(found) < MOST_ANCHORS * 3 // 4:
            output = int((effect**2).sum(axis=0).argmax())
            found[k] = (
                _standardized(effect[:, output] if k in tile.levels else tile.codes[k]),
                output,
            )
    fit.polish()
    beyond_main_effects = target.with_residual(fit.residual)
    for first, second, output in _strong_pairs(tile, fit.residual, groups) if paired else ():
        a, b = _standardized(tile.codes[first]), _standardized(tile.codes[second])
        if len(found) < MOST_ANCHORS - 1 and fit.offer(4 * _quarter(a) + _quarter(b)) is not None:
            found = found | {first: (a, output), second: (b, output)}

    products = _products(list(found.values()), beyond_main_effects) if found else ()
    residual = target.with_residual(fit.residual)
    return Anchors(taken[list(found)], residual, fit.share_left(), *products)


def _standardized(values: Array) -> Array:
    values = values.astype("float32")
    values -= values.mean()
    return values / (values.std() + 1e-12)


def _quarter(standardized: Array) -> Array:
    return namespace(standardized).clip(standardized + 2, 0, 3).astype("uint8")


def _strong_pairs(tile: Tile, residual: Array, groups: Array | None) -> list[tuple[int, int, int]]:
    """Pairs whose product follows an output, strongest first, though neither may alone."""
    xp, width = namespace(residual), len(tile.codes)
    codes = tile.codes[:, :: -(-len(residual) // MOST_PAIRED_ROWS)]
    outputs = residual[:: -(-len(residual) // MOST_PAIRED_ROWS), :MOST_PAIRED_OUTPUTS]
    outputs = xp.ascontiguousarray(outputs.T, dtype=xp.float32)
    mean = codes.mean(axis=1, dtype=xp.float32)[:, None]
    products = xp.zeros((len(outputs), width, width), xp.float32)
    squares = xp.zeros(width, xp.float32)
    for rows in row_chunks(codes):
        block = codes[:, rows] - mean
        squares += xp.einsum("ij,ij->i", block, block)
        for k in range(len(outputs)):
            products[k] += (block * outputs[k, rows]) @ block.T
    squares += 1 + 0.01 * squares.mean()  # Keeps chance meetings of rare values off the list.
    strength = xp.triu(xp.ones((width, width), bool), 1) * products**2 / squares / squares[:, None]
    count = min(MOST_CANDIDATES // 2, len(outputs) * width * (width - 1) // 2)
    best = xp.argpartition(-strength.ravel(), count - 1)[:count]
    best = to_host(best[xp.argsort(-strength.ravel()[best])])

    # A sum scaled by its own terms has tails no heavier than a normal's, in any design.
    bar = 2 * np.log(strength.size / 2 / PAIR_ERROR_RATE)
    pairs = []
    for output, first, second in np.transpose(np.unravel_index(best, strength.shape)).tolist():
        terms = (tile.codes[first] - mean[first]) * (tile.codes[second] - mean[second])
        terms = (terms - terms.mean()) * residual[:, output]
        terms = terms if groups is None else xp.bincount(groups, terms)
        if float(terms.sum()) ** 2 > bar * float((terms**2).sum()):
            pairs.append((first, second, output))
    return pairs


def _products(anchors: list[tuple[Array, int]], target: Target) -> tuple[Array, Array]:
    """The target times each anchor; and those and its products with pairs, made uncorrelated."""
    xp = namespace(target.residual)
    pairs = ((a * b, output) for (a, output), (b, _) in combinations(anchors[:4], 2))
    count = min(len(anchors) + comb(len(anchors[:4]), 2), MOST_ANCHORS)
    products = xp.empty((count, len(target.residual)), xp.float32)
    for product, (trend, output) in zip(products, chain(anchors, pairs), strict=False):
        product[...] = _standardized(trend * target.residual[:, output])
    # The ridge keeps near-copies from being blown up into noise.
    covariance = to_host(products @ products.T) / products.shape[1] + 0.01 * np.eye(len(products))
    whitening = np.linalg.inv(np.linalg.cholesky(covariance)).astype(np.float32)
    return products[: len(anchors)], products.T @ xp.asarray(whitening.T)
