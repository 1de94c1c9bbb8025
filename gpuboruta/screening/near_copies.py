"""Near-copies, such as a reading and its baseline, of which only the difference may matter."""

from functools import partial
from math import ceil

import numpy as np

from gpuboruta.backend.arrays import chunks, row_dot
from gpuboruta.data.coded_table import CodedTable
from gpuboruta.data.tiles import ColumnFlag, Tile
from gpuboruta.stats.polynomials import trends

# Below this, each of the two shows a seventh or more of what their difference does.
MIN_CORRELATION = 0.7
SURE_CORRELATION = 0.95  # A pair this close counts even if one of the two has closer neighbours.
# Two rare flags that meet in one sampled row look like copies, so more rows must carry a pair.
MIN_SUPPORTING_ROWS = 4
N_NEIGHBOURS = 2  # A lag has one on either side.
MAX_PAIRS = 2**14  # Testing them costs about one screen of 20,000 columns.
# Past this many columns, only those whose random hashes sort close together are compared. Four
# hashes find nine in ten pairs with a correlation of 0.95 among 20,000 columns.
MAX_COMPARED_COLUMNS = 512
BUCKET_COLUMNS, N_HASHES, HASH_BITS = 128, 4, 16
BUCKETS_PER_TASK, HASHED_COLUMNS = 32, 2**12  # Their correlations and trends then take 2 MB.


def find_near_copies(table: CodedTable, is_series: bool) -> np.ndarray:
    """Pairs x 2: each column with its closest few, in a sample of the rows."""
    codes = table.sampled_codes()
    sample = Tile(codes, table.flags)
    if is_series:  # Unrelated slow columns are often alike by chance, but their changes are not.
        sample = Tile(np.diff(codes.astype(np.int8), axis=1), np.zeros_like(table.flags))
    columns = np.flatnonzero(~table.has(ColumnFlag.CATEGORY))
    buckets = [columns[None]] if len(columns) <= MAX_COMPARED_COLUMNS else _hashed(sample, columns)
    min_rows = MIN_SUPPORTING_ROWS if codes.shape[1] < table.n_rows else 0
    found = table.workers.map(partial(_close_pairs, sample, min_rows), buckets)
    first, second, closeness = (np.concatenate(part) for part in zip(*found, strict=True))

    # Several hashes may find one pair. Keep it once, and only among a column's nearest.
    forward, backward = first * table.n_columns + second, second * table.n_columns + first
    _, distinct = np.unique(forward, return_index=True)
    kept = distinct[np.lexsort((-closeness[distinct], first[distinct]))]
    rank = np.arange(len(kept)) - np.searchsorted(first[kept], first[kept])
    kept = kept[rank < N_NEIGHBOURS]
    # A cluster of related columns gives each of them neighbours, but few that return the choice.
    is_mutual = np.isin(backward[kept], forward[kept])
    kept = kept[is_mutual | (closeness[kept] > SURE_CORRELATION)]
    kept = kept[np.argsort(-closeness[kept], kind="stable")][: 2 * MAX_PAIRS]
    return np.unique(np.sort(np.c_[first[kept], second[kept]], axis=1), axis=0)


def _hashed(sample: Tile, columns: np.ndarray) -> list[np.ndarray]:
    """Arrays of buckets x columns, by the signs of random projections (Charikar, 2002)."""
    rng, n_rows = np.random.default_rng(0), sample.codes.shape[1]
    directions = rng.standard_normal((n_rows, N_HASHES * HASH_BITS), np.float32)
    parts = (sample.pick(columns[part]) for part in chunks(len(columns), HASHED_COLUMNS))
    bits = np.vstack([trends(part) @ directions > 0 for part in parts])
    bits = bits.reshape(len(columns), N_HASHES, HASH_BITS)
    bits = bits ^ bits[..., :1]  # A column and its negative then have one hash.
    keys = np.packbits(bits, axis=2).view(">u2")[..., 0]
    size = ceil(len(columns) / BUCKET_COLUMNS) * BUCKET_COLUMNS
    ordered = [np.resize(columns[np.argsort(key, kind="stable")], size) for key in keys.T]
    buckets = np.reshape(ordered, (-1, BUCKET_COLUMNS))
    return [buckets[part] for part in chunks(len(buckets), BUCKETS_PER_TASK)]


def _close_pairs(
    sample: Tile, min_rows: int, buckets: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Columns, their closest few in their bucket, and those pairs' absolute correlations."""
    members, size = buckets.ravel(), buckets.shape[1]
    if not len(members):
        return members, members, np.empty(0)
    flat = trends(Tile(sample.codes[members], sample.flags[members]))
    by_bucket = flat.reshape(*buckets.shape, -1)
    closeness = np.abs(by_bucket @ by_bucket.mT).reshape(len(members), size)
    own = np.arange(len(members))
    closeness[own, own % size] = 0
    found = []
    for _ in range(N_NEIGHBOURS):
        nearest = closeness.argmax(axis=1)
        first = own[closeness[own, nearest] > MIN_CORRELATION]
        second = first // size * size + nearest[first]
        correlations, products = closeness[first, nearest[first]], flat[first] * flat[second]
        # The effective number of rows behind a sum (Kish, 1965).
        is_supported = correlations**2 >= min_rows * row_dot(products, products)
        found.append(
            [side[is_supported] for side in (members[first], members[second], correlations)]
        )
        closeness[own, nearest] = 0
    firsts, seconds, values = map(np.concatenate, zip(*found, strict=True))
    return firsts, seconds, values
