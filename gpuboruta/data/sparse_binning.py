"""Binning a sparse matrix from its stored cells alone, to the codes of its dense form."""

from typing import Any

import numpy as np

from gpuboruta.data.binning import MIN_REPEATS, Binned, bin_columns
from gpuboruta.data.sparse_codes import SparseColumns

# Zeros that are binned with each column's stored cells, and stand for all the others.
MIN_ZEROS = 2 * MIN_REPEATS


def bin_sparse(matrix: Any) -> Binned:
    """Of a CSC matrix of floats with no duplicate cells. The codes are `SparseColumns`."""
    n_rows, n_columns = matrix.shape
    n_stored = np.diff(matrix.indptr)
    codes, zero_codes = np.empty(matrix.nnz, np.uint8), np.empty(n_columns, np.uint8)
    found = np.empty((3, n_columns), bool)
    size_classes = np.log2(n_stored + MIN_ZEROS).astype(int)
    for size_class in np.unique(size_classes):  # Columns of like length share an array.
        is_member = size_classes == size_class
        length = min(n_stored[is_member].max() + MIN_ZEROS, n_rows)
        length += (n_rows - length) % MIN_REPEATS  # Runs are then sampled as in the dense form.
        is_stored = np.arange(length) < n_stored[is_member, None]
        cells = slice(None) if is_member.all() else np.repeat(is_member, n_stored)
        numbers = np.zeros(is_stored.shape, matrix.dtype)
        numbers[is_stored] = matrix.data[cells]
        own, *own_found = bin_columns(numbers, n_hidden_zeros=n_rows - length)
        codes[cells], zero_codes[is_member] = own[is_stored], own[:, -1]
        found[:, is_member] = own_found
    return Binned(SparseColumns.of_codes(matrix, codes, zero_codes), *found)  # type: ignore[arg-type]
