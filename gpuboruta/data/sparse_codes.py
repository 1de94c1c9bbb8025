"""The codes of a sparse matrix, and any function of them, at a cost that follows the non-zeros.

A screen only needs functions of a column's code, and their products with a few vectors. The first
are small tables, and the second follow from the vectors' sums by code.
"""

from dataclasses import dataclass, field
from typing import Any, Self, TypeGuard

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from scipy import sparse

from gpuboruta.backend.arrays import transposed
from gpuboruta.backend.trees import N_CODES


@dataclass
class _Cells:
    """The rows of each column's stored cells, by code. All other rows have the code of zero."""

    rows: np.ndarray
    starts: np.ndarray  # in `rows`, of each of columns x codes, and then the end
    zero_codes: np.ndarray  # of each column
    n_rows: int
    counts: np.ndarray = field(init=False)  # of rows: columns x codes
    _latest: tuple[np.ndarray, np.ndarray] | None = None  # vectors, and their sums

    def __post_init__(self) -> None:
        self.counts = np.diff(self.starts).reshape(-1, N_CODES).astype(np.float32)
        self.counts[self._zeros] += self.n_rows - self.counts.sum(axis=1)

    @property
    def _zeros(self) -> tuple[np.ndarray, np.ndarray]:
        return np.arange(len(self.zero_codes)), self.zero_codes

    def sums(self, by_rows: np.ndarray, totals: np.ndarray | None) -> np.ndarray:
        """Columns x codes x vectors, from rows x vectors and each vector's total."""
        if self._latest is not None and self._latest[0] is by_rows:  # as for a trend and its curve
            return self._latest[1]
        contiguous = by_rows if by_rows.flags.c_contiguous else transposed(by_rows.T)
        totals = np.ones(self.n_rows, np.float32) @ contiguous if totals is None else totals
        parts = np.ones(len(self.rows), np.float32), self.rows, self.starts
        stored = sparse.csr_array(parts, (self.counts.size, self.n_rows)) @ contiguous
        sums = stored.reshape(*self.counts.shape, -1)
        sums[self._zeros] += totals - sums.sum(axis=1)
        self._latest = by_rows, sums
        return sums

    def pick(self, part: slice) -> "_Cells":
        first, stop, _ = part.indices(len(self.zero_codes))
        starts = self.starts[first * N_CODES : stop * N_CODES + 1]
        rows = self.rows[starts[0] : starts[-1]]
        return _Cells(rows, starts - starts[0], self.zero_codes[part], self.n_rows)


class SparseColumns(NDArrayOperatorsMixin):
    """Acts as an array of columns x rows whose entries depend only on each cell's code.

    It takes arithmetic with its own kind and with a number for each column, sums along the rows,
    and matrix products over them. `np.asarray` gives the dense array.
    """

    def __init__(self, cells: _Cells, table: np.ndarray) -> None:
        self._cells, self._table = cells, table  # columns x codes
        self.shape = (len(table), cells.n_rows)

    @classmethod
    def of_codes(cls, matrix: Any, codes: np.ndarray, zero_codes: np.ndarray) -> Self:
        """`codes` are those of the stored cells of a CSC `matrix`."""
        n_rows, n_columns = matrix.shape
        columns = np.repeat(np.arange(n_columns, dtype=np.int32), np.diff(matrix.indptr))
        keys = (columns * N_CODES + codes).astype(np.min_scalar_type(n_columns * N_CODES))
        starts = np.r_[0, np.bincount(keys, minlength=n_columns * N_CODES).cumsum()]
        rows = matrix.indices[np.argsort(keys, kind="stable")]
        cells = _Cells(rows, starts.astype(rows.dtype), zero_codes, n_rows)
        return cls(cells, (np.arange(N_CODES) * (cells.counts > 0)).astype(np.uint8))

    @property
    def nbytes(self) -> int:
        return self._cells.rows.nbytes + self._cells.starts.nbytes + self._cells.counts.nbytes

    @property
    def T(self) -> "_Transposed":
        return _Transposed(self)

    @property
    def ndim(self) -> int:
        return 2

    def __len__(self) -> int:
        return len(self._table)

    def __getitem__(self, columns: slice | np.ndarray) -> Any:
        """Some columns: sparse for a slice, and else dense."""
        if isinstance(columns, slice):
            return type(self)(self._cells.pick(columns), self._table[columns])
        return np.asarray(self)[columns]

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return self.take(np.arange(self.shape[1]), axis=1)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if ufunc is np.matmul and inputs[0] is self:
            return self.products(inputs[1])
        if any(np.shape(other)[-1:] not in ((), (1,)) for other in inputs if not is_sparse(other)):
            return ufunc(*map(np.asarray, inputs))  # The rows of one code then differ.
        tables = (other._table if is_sparse(other) else other for other in inputs)
        return type(self)(self._cells, ufunc(*tables))

    def astype(self, dtype: Any) -> Self:
        return type(self)(self._cells, self._table.astype(dtype))

    def max(self) -> Any:
        return self._table[self._cells.counts > 0].max()

    def sum(self, axis: int) -> np.ndarray:
        """Along the rows, whatever `axis` says."""
        return (self._table * self._cells.counts).sum(axis=1)

    def take(self, rows: np.ndarray, axis: int) -> np.ndarray:
        """Dense columns x these distinct rows."""
        cells, numbers = self._cells, np.arange(len(self))
        dense = np.repeat(self._table[numbers, cells.zero_codes][:, None], len(rows), axis=1)
        places = np.full(cells.n_rows, -1, np.int32)
        places[rows] = np.arange(len(rows))
        places = places.take(cells.rows)
        taken = np.flatnonzero(places >= 0)
        keys = np.repeat(np.arange(self._table.size, dtype=np.int32), np.diff(cells.starts))[taken]
        dense[keys // N_CODES, places[taken]] = self._table.ravel().take(keys)
        return dense

    def sums_by_code(self, by_rows: np.ndarray, totals: np.ndarray) -> np.ndarray:
        """Columns x codes x vectors, from rows x vectors and each vector's total."""
        return self._cells.sums(by_rows, totals)

    def products(self, by_rows: np.ndarray, totals: np.ndarray | None = None) -> np.ndarray:
        """Columns x vectors, with rows x vectors, whose `totals` may be known already."""
        return (self._table[:, None, :] @ self._cells.sums(by_rows, totals))[:, 0]


@dataclass(frozen=True)
class _Transposed:
    """Only for `vectors @ columns.T`."""

    columns: SparseColumns
    __array_ufunc__ = None

    def __rmatmul__(self, vectors: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(self.columns.products(vectors.T).T)


def is_sparse(columns: object) -> TypeGuard[SparseColumns]:
    return isinstance(columns, SparseColumns)


def dense(columns: Any) -> Any:
    """Columns x rows as a plain array, on their own device."""
    return np.asarray(columns) if is_sparse(columns) else columns
