"""Arrays that are NumPy's or CuPy's, and explicit moves between them."""

import sys
from contextlib import AbstractContextManager, nullcontext
from functools import reduce
from importlib import import_module
from math import ceil
from operator import add
from types import ModuleType
from typing import TypeAlias

import numpy as np

# A NumPy or a CuPy array. They share an interface, so the type checker is told of NumPy's.
Array: TypeAlias = np.ndarray
# Without weights, CuPy's bincount keeps a copy of the bins for each block of threads, of which a
# large GPU has hundreds. At 8 bytes a bin, this many take some tens of megabytes.
MAX_UNWEIGHTED_GPU_BINS = 2**13
LONGEST_FLOAT32_SUM = 2**13  # A running sum of more loses digits.
MAX_CPU_RUN = 2**12  # Shorter runs slow NumPy's loops, and longer ones leave the cache.
GPU_CHUNK_LENGTH = 2**22  # Long chunks mean few kernel launches.
CPU_CHUNK_CELLS = 2**18  # 1 MB of float32, which stays in a core's cache
MIN_CHUNK_LENGTH, MAX_CPU_CHUNK_LENGTH = 2**8, 2**13  # bounds on Python's share of the time
MAX_SORTED_CELLS = 2**22  # A GPU's argsort takes some 44 bytes for each.
MAX_UINT16_TERMS = 2**12  # This many codes under 16 add up to less than 2**16.
TINY = 1e-30  # Added to a divisor that may be 0. Float32 holds it, and no real sum is as small.


def on_gpu(array: object) -> bool:
    """Whether this is a CuPy array. Asking does not import CuPy."""
    cupy = sys.modules.get("cupy")
    return cupy is not None and isinstance(array, cupy.ndarray)


def namespace(array: object) -> ModuleType:
    """The module that works on `array`, called `xp` throughout."""
    return sys.modules["cupy"] if on_gpu(array) else np


def to_host(array: Array) -> np.ndarray:
    return array.get() if on_gpu(array) else array  # type: ignore[attr-defined]


def gpu_ordinal(array: object) -> int | None:
    """The number of the GPU that holds `array`, or None if it is not a CuPy array."""
    return array.device.id if on_gpu(array) else None  # type: ignore[attr-defined]


def on_device_of(array: object) -> AbstractContextManager:
    """New arrays go to the GPU that holds `array`, if one does, on the caller's stream."""
    return array.device if on_gpu(array) else nullcontext()  # type: ignore[attr-defined]


def synchronize(array: object) -> None:
    """Let the caller's stream finish writing a CuPy `array`, so that any thread may read it."""
    if on_gpu(array):
        with on_device_of(array):
            namespace(array).cuda.get_current_stream().synchronize()


def chunks(total: int, max_length: int) -> list[slice]:
    """The fewest even slices of `range(total)` that are no longer than `max_length`."""
    count = ceil(total / max(max_length, 1))
    return [slice(k * total // count, (k + 1) * total // count) for k in range(count)]


def row_chunks(block: Array) -> list[slice]:
    """Slices of the last axis that suit the device: a CPU's cache, or few launches on a GPU."""
    if on_gpu(block):
        return chunks(block.shape[-1], GPU_CHUNK_LENGTH)
    length = min(CPU_CHUNK_CELLS // len(block), MAX_CPU_CHUNK_LENGTH)
    return chunks(block.shape[-1], max(length, MIN_CHUNK_LENGTH))


def blocks(matrix: Array, cells: int) -> list[tuple[slice, slice]]:
    """Indexes of about so many cells each, in whole rows of the matrix if those are short."""
    n_vectors, length = matrix.shape
    along = chunks(length, length if on_gpu(matrix) else MAX_CPU_RUN)
    across = chunks(n_vectors, cells // along[0].stop)
    return [(first, second) for second in along for first in across]


def count_by(labels: Array, n_labels: int, weights: Array | None = None) -> Array:
    """How many entries have each of the labels 0 to `n_labels` - 1, or their total weight."""
    xp = namespace(labels)
    if weights is None and on_gpu(labels) and n_labels > MAX_UNWEIGHTED_GPU_BINS:
        ones = xp.broadcast_to(xp.ones(1), labels.shape)
        return xp.bincount(labels, ones, minlength=n_labels).astype(np.intp)
    return xp.bincount(labels, weights, minlength=n_labels)


def as_index(positions: np.ndarray, array: Array) -> slice | Array:
    """Ascending positions as an index for `array`: a slice, which copies nothing, if they allow."""
    if len(positions) and positions[-1] - positions[0] == len(positions) - 1:
        return slice(int(positions[0]), int(positions[-1]) + 1)
    return namespace(array).asarray(positions)


def as_rows(codes: Array) -> Array:
    """Codes of columns x rows as C-ordered rows x columns, which is what XGBoost takes."""
    return namespace(codes).ascontiguousarray(codes.T)


def transposed(matrix: Array) -> Array:
    """A C-ordered transpose. On the host it is several times faster in pieces."""
    if on_gpu(matrix) or matrix.flags.f_contiguous:
        return namespace(matrix).ascontiguousarray(matrix.T)
    result = np.empty(matrix.shape[::-1], matrix.dtype)
    if matrix.shape[0] > matrix.shape[1]:
        for part in row_chunks(result):
            result[:, part] = matrix[part].T
    else:
        for part in row_chunks(matrix):
            result[part] = matrix[:, part].T
    return result


def row_dot(first: Array, second: Array) -> Array:
    """The product of each row of one matrix with that row of another, or with its only row."""
    if not isinstance(first, np.ndarray):  # on a GPU, or sparse
        return (first * second).sum(axis=-1)
    # This needs no temporary array, and unlike vecdot it frees the GIL.
    n_parts = first.shape[-1] // LONGEST_FLOAT32_SUM
    cut = n_parts * LONGEST_FLOAT32_SUM
    dots = np.einsum("...j,...j", first[..., cut:], second[..., cut:])
    if n_parts:
        shape = (n_parts, LONGEST_FLOAT32_SUM)
        left, right = (
            side[..., :cut].reshape(*side.shape[:-1], *shape) for side in (first, second)
        )
        dots = dots + np.einsum("...j,...j", left, right).sum(axis=-1)
    return dots


def row_products(first: Array, second: Array) -> Array:
    """`first @ second.T`, for two matrices that have the rows of X on their last axis.

    BLAS may add along the rows in order. With y sorted, float32's rounding then has one sign and
    passes for signal. So long rows are cut into parts, which one batched product multiplies.
    """
    if first.ndim == 1:
        return row_products(first[None], second)[0]
    n_rows, length = first.shape[1], LONGEST_FLOAT32_SUM
    is_dense = all(isinstance(side, np.ndarray) or on_gpu(side) for side in (first, second))
    if not is_dense:
        return first @ second.T
    if n_rows <= length:
        return first.dot(second.T)  # `@` holds the GIL while it makes a small product.
    n_parts = n_rows // length
    cut = n_parts * length
    left = first[:, :cut].reshape(len(first), n_parts, length).transpose(1, 0, 2)
    right = second[:, :cut].reshape(len(second), n_parts, length).transpose(1, 2, 0)
    products = (left @ right).sum(axis=0)
    if cut < n_rows:
        products += first[:, cut:] @ second[:, cut:].T
    return products


def code_sums(codes: Array) -> np.ndarray:
    """On the host, the sum of each row of a uint8 matrix whose entries are under 16."""
    if on_gpu(codes):
        return to_host(codes.sum(axis=1, dtype=np.int64))
    # Sums in 16 bits are several times quicker than in 64.
    parts = chunks(codes.shape[1], MAX_UINT16_TERMS)
    sums = (codes[:, part].sum(axis=1, dtype=np.uint16).astype(int) for part in parts)
    return reduce(add, sums)


def segment_sums(vectors: Array, starts: Array) -> Array:
    """The sums along the last axis from each of the ascending `starts`, of which the first is 0."""
    if not on_gpu(vectors):
        return np.add.reduceat(vectors, starts, axis=-1)
    # CuPy's reduceat also takes differences of a running sum, but in too few digits.
    running = vectors.cumsum(axis=-1, dtype=float)
    before_starts = running.take(starts[1:] - 1, axis=-1)
    sums = namespace(vectors).concatenate([before_starts, running[..., -1:]], axis=-1)
    sums[..., 1:] -= sums[..., :-1].copy()
    return sums.astype(vectors.dtype)


def permuted_rows(matrix: Array, rng: np.random.Generator) -> Array:
    """Each row of a matrix shuffled on its own. CuPy has no `permuted`, so it sorts random keys."""
    if not on_gpu(matrix):
        return rng.permuted(matrix, axis=1)
    xp = namespace(matrix)
    keys, found = xp.random.default_rng(int(rng.integers(2**63))), xp.empty_like(matrix)
    for part in chunks(len(matrix), MAX_SORTED_CELLS // matrix.shape[1]):
        order = xp.argsort(keys.random(matrix[part].shape), axis=1)
        found[part] = xp.take_along_axis(matrix[part], order, axis=1)
    return found


def cosine_transform(vectors: Array) -> Array:
    """The orthonormal DCT-II of each row of a matrix."""
    library = import_module("cupyx.scipy.fft" if on_gpu(vectors) else "scipy.fft")
    return library.dct(vectors, norm="ortho")
