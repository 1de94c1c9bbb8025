"""Contingency tables of codes, which have one row for each column of X."""

import numpy as np

from gpuboruta.backend.arrays import Array, chunks, count_by, namespace, on_gpu

CPU_BATCH_CELLS, GPU_BATCH_CELLS = 2**16, 2**24  # a CPU's cache; few launches


def joint_counts(
    codes: Array,
    n_codes: int,
    other: Array | None = None,
    n_other: int = 1,
    weights: Array | None = None,
) -> Array:
    """Columns x codes x `n_other`: the rows, counted by their code and their value in `other`."""
    xp = namespace(codes)
    size, tables = n_codes * n_other, []
    for part in column_batches(codes):
        cells = codes[part].astype(np.intp)
        if other is not None:
            cells *= n_other
            cells += other
        cells += size * xp.arange(len(cells))[:, None]
        each = None if weights is None else xp.tile(weights, len(cells))
        tables.append(count_by(cells.ravel(), size * len(cells), each))
    return xp.concatenate(tables).reshape(len(codes), n_codes, n_other)


def column_batches(codes: Array) -> list[slice]:
    cells = GPU_BATCH_CELLS if on_gpu(codes) else CPU_BATCH_CELLS
    return chunks(len(codes), cells // codes.shape[1])
