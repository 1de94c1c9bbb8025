"""Near-copies, such as a reading and its baseline, of which only the difference may matter."""

from functools import partial
from math import ceil

import numpy as np

from gpuboruta.backend.arrays import Array, chunks, namespace, row_dot, to_host
from gpuboruta.backend.workers import task_device
from gpuboruta.boruta.evidence import Derived
from gpuboruta.boruta.screen import screen_derived
from gpuboruta.data.coded_table import CodedTable
from gpuboruta.data.contrasts import centred, trends
from gpuboruta.data.tiles import Tile, Trait
from gpuboruta.null.model import Response

# Below this, each of the two shows a seventh or more of what their difference does.
LEAST_CORRELATION = 0.7
SURE_CORRELATION = 0.95
N_NEIGHBOURS = 2  # A lag has one on either side.
MOST_PAIRS = 2**14
SAMPLE_CELLS, FEWEST_SAMPLED_ROWS, MOST_SAMPLED_ROWS = 2**18, 128, 2**12
# Past this many columns, only those whose random hashes sort close together are compared. Four
# hashes find nine in ten pairs with a correlation of 0.95 among 20,000 columns.
MOST_COMPARED_COLUMNS = 512
BUCKET_COLUMNS, N_HASHES, HASH_BITS = 128, 4, 16
BUCKETS_A_TASK = 32


def sample_rows(tile: Tile, n_columns: int) -> np.ndarray:
    """The codes of evenly spread rows, on the host. A table of `n_columns` can afford so many."""
    count = int(np.clip(SAMPLE_CELLS // n_columns, FEWEST_SAMPLED_ROWS, MOST_SAMPLED_ROWS))
    n_rows = tile.codes.shape[1]
    rows = np.linspace(0, n_rows - 1, min(count, n_rows)).astype(int)
    return to_host(tile.codes.take(namespace(tile.codes).asarray(rows), axis=1))


def search_differences(
    table: CodedTable, pairs: np.ndarray, response: Response, is_significant: np.ndarray, bar: float
) -> list[Derived]:
    """Test what each of pairs x 2 leaves of the other. The evidence counts for both."""
    tries = np.bincount(pairs.ravel(), minlength=table.n_columns)
    pairs = pairs[~is_significant[pairs].all(axis=1)]
    batches = [pairs[part] for part in chunks(len(pairs), table.width // 2)]
    task = partial(_test_batch, table, response, tries, bar)
    return [tests for batch in table.workers.map(task, batches) for tests in batch]


def find_near_copies(table: CodedTable, codes: np.ndarray, is_series: bool) -> np.ndarray:
    """Pairs x 2: each column with its closest few, from the `codes` of a sample of the rows."""
    sample = Tile(codes, table.traits)
    if is_series:  # Unrelated slow columns are often alike by chance, but their changes are not.
        sample = Tile(np.diff(codes.astype(np.int8), axis=1), np.zeros_like(table.traits))
    columns = np.flatnonzero(~table.has(Trait.CATEGORY))
    buckets = [columns[None]] if len(columns) <= MOST_COMPARED_COLUMNS else _hashed(sample, columns)
    found = table.workers.map(partial(_close_pairs, sample), buckets)
    first, second, closeness = (np.concatenate(part) for part in zip(*found, strict=True))

    distinct = np.unique(first * table.n_columns + second, return_index=True)[1]
    order = distinct[np.lexsort((-closeness[distinct], first[distinct]))]
    rank = np.arange(len(order)) - np.searchsorted(first[order], first[order])
    order = order[rank < N_NEIGHBOURS]
    # A cluster of related columns gives each of them neighbours, but few that return the choice.
    choices = first[order] * table.n_columns + second[order]
    is_mutual = np.isin(second[order] * table.n_columns + first[order], choices)
    order = order[is_mutual | (closeness[order] > SURE_CORRELATION)]
    order = order[np.argsort(-closeness[order], kind="stable")][: 2 * MOST_PAIRS]
    return np.unique(np.sort(np.c_[first[order], second[order]], axis=1), axis=0)


def _hashed(sample: Tile, columns: np.ndarray) -> list[np.ndarray]:
    """Arrays of buckets x columns, by the signs of random projections (Charikar, 2002)."""
    rng, n_rows = np.random.default_rng(0), sample.codes.shape[1]
    directions = rng.standard_normal((n_rows, N_HASHES * HASH_BITS), np.float32)
    parts = (sample.pick(columns[part]) for part in chunks(len(columns), 2**12))
    bits = np.vstack([trends(part) @ directions > 0 for part in parts])
    bits = bits.reshape(len(columns), N_HASHES, HASH_BITS)
    bits = bits ^ bits[..., :1]  # A column and its negative then have one hash.
    keys = np.packbits(bits, axis=2).view(">u2")[..., 0]
    size = ceil(len(columns) / BUCKET_COLUMNS) * BUCKET_COLUMNS
    ordered = [np.resize(columns[np.argsort(key, kind="stable")], size) for key in keys.T]
    buckets = np.reshape(ordered, (-1, BUCKET_COLUMNS))
    return [buckets[part] for part in chunks(len(buckets), BUCKETS_A_TASK)]


def _close_pairs(sample: Tile, buckets: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each column, its closest few in its bucket, and their absolute correlations."""
    members = buckets.ravel()
    shapes = trends(Tile(sample.codes[members], sample.traits[members]))
    shapes = shapes.reshape(*buckets.shape, shapes.shape[1])
    closeness = np.abs(shapes @ shapes.transpose(0, 2, 1)).reshape(len(members), buckets.shape[1])
    own = np.arange(len(members))
    closeness[own, own % buckets.shape[1]] = 0
    firsts, seconds, values = [], [], []
    for _ in range(N_NEIGHBOURS if len(members) else 0):
        nearest = closeness.argmax(axis=1)
        close = own[closeness[own, nearest] > LEAST_CORRELATION]
        firsts.extend(members[close].tolist())
        seconds.extend(buckets[close // buckets.shape[1], nearest[close]].tolist())
        values.extend(closeness[close, nearest[close]].tolist())
        closeness[own, nearest] = 0
    return np.array(firsts, int), np.array(seconds, int), np.array(values)


def _test_batch(
    table: CodedTable, response: Response, tries: np.ndarray, bar: float, pairs: np.ndarray
) -> list[Derived]:
    device = task_device()
    columns, position = np.unique(pairs, return_inverse=True)
    numbers = table.values(columns, device).numbers
    first, second = (numbers.take(device.put(side), axis=0) for side in position.reshape(-1, 2).T)
    gaps = differences(first, second)
    found = []
    for shape in (gaps, centred(abs(gaps))):  # Its sign may not matter.
        screened = screen_derived(response, shape)
        for side, others, side_bar in zip(pairs.T, pairs.T[::-1], (bar, np.inf), strict=True):
            tests = Derived.of(side, shape, screened, np.log(2 * tries[side]), side_bar)
            found.append(tests._replace(partners=[(other,) for other in others.tolist()]))
    return found


def differences(first: Array, second: Array) -> Array:
    """What a line through `second` leaves of `first`, row by row of the two matrices.

    A row with a blank or an infinity in either is 0. Outliers are pulled in.
    """
    xp = namespace(first)
    is_known = xp.isfinite(first) & xp.isfinite(second)
    first, second = (_standardized(side, is_known) for side in (first, second))
    gaps = first - second * row_dot(first, second)[:, None]
    size = xp.sqrt(row_dot(gaps, gaps))
    # Float32 numbers that differ only by rounding are copies.
    gaps = gaps * ((size > 1e-6) / (size + 1e-30))[:, None]
    limit = 4 / gaps.shape[1] ** 0.5  # standard deviations
    return centred(xp.clip(gaps.astype("float32"), -limit, limit))


def _standardized(numbers: Array, is_known: Array) -> Array:
    xp = namespace(numbers)
    numbers = xp.where(is_known, numbers, 0)
    numbers = numbers / (abs(numbers).max(axis=1, keepdims=True) + 1e-30)
    means = numbers.sum(axis=1, keepdims=True) / xp.maximum(is_known.sum(axis=1, keepdims=True), 1)
    numbers = (numbers - means.astype(numbers.dtype)) * is_known
    return numbers / xp.sqrt(row_dot(numbers, numbers) + 1e-30)[:, None]
