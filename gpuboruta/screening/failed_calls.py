"""Variants whose calls fail more often for some outcomes than for others.

A screen counts a failed call as the variant's mean. Where failures follow y, that mean passes for
a genotype: an unusual one for its population, and a broken link in a product with another variant.
Such a variant is judged by its trend among the called samples alone. As those are no fair sample
either, it also pays for what the failures could have added to that.
"""

import numpy as np

from gpuboruta.backend.arrays import Array, chunks, namespace, to_host
from gpuboruta.backend.workers import task_device
from gpuboruta.data.coded_table import CodedTable
from gpuboruta.data.tiles import ColumnFlag, Tile
from gpuboruta.null.model import NullModel
from gpuboruta.screening.screen import screen_derived
from gpuboruta.stats.polynomials import centred, trends

# Failures that follow y by a smaller z move a variant's own z by under 1, even if a tenth fail.
MIN_FAILURE_Z = 3


def judge_uneven_failures(
    table: CodedTable, columns: np.ndarray, null: NullModel
) -> tuple[np.ndarray, np.ndarray]:
    """Those of the ascending `columns` whose failures follow y, and their evidence."""
    response = null.response(flipped=True)

    def judge(part: slice) -> tuple[np.ndarray, np.ndarray]:
        taken = table.take(columns[part])
        tile = Tile(to_host(taken.codes), taken.flags)
        has_failed = (tile.codes == 0).astype(np.float32)
        failure_z = np.abs(response.target @ centred(has_failed).T).max(axis=0)
        uneven = np.flatnonzero(failure_z > MIN_FAILURE_Z)
        if not len(uneven):
            return uneven, np.empty(0)
        tile = tile.pick(uneven)
        completed = centred(null.adjustment.completed(trends(tile), tile.codes > 0))
        screened = screen_derived(response, task_device().put(completed))
        z_scores = np.sqrt(2 * np.maximum(to_host(screened.evidence[0]), 0))
        # The z that the failed samples would add if their genotypes were a standard deviation off.
        failed_share = has_failed[uneven].mean(axis=1)
        bias = failure_z[uneven] * np.sqrt(failed_share / np.maximum(1 - failed_share, 1e-6))
        return columns[part][uneven], np.maximum(z_scores - bias, 0) ** 2 / 2

    found = table.workers.map(judge, chunks(len(columns), table.width))
    judged, evidence = zip(*found, strict=True)
    return np.concatenate(judged), np.concatenate(evidence)


def tree_codes(tile: Tile, rng: np.random.Generator) -> Array:
    """The tile's codes, with no failed call for a tree to split on."""
    has_failed_calls = tile.has(ColumnFlag.FAILED_CALLS)
    if not has_failed_calls.any():
        return tile.codes
    codes = to_host(tile.codes)
    filled = with_calls_drawn(codes, (codes == 0) & has_failed_calls[:, None], rng)
    return namespace(tile.codes).asarray(filled)


def with_calls_drawn(
    columns: np.ndarray, is_failed: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Columns x rows with each failed call drawn from the others, to hide it from trees."""
    filled = columns.copy()
    for k in np.flatnonzero(is_failed.any(axis=1) & ~is_failed.all(axis=1)):
        filled[k, is_failed[k]] = rng.choice(columns[k, ~is_failed[k]], is_failed[k].sum())
    return filled
