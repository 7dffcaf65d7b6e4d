"""Sparse matrices, and affine expressions held as one."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from droreg.aliases import Floats, Ints, Mask
from droreg.errors import InputError

type Matrix = sparse.csr_array[np.float64, tuple[int, int]]
type AnyMatrix = Floats | Matrix

# A sum of floats is known to about this share of its terms' sizes, so less than that is no violation.
ROUNDING = 4 * float(np.finfo(np.float64).eps)
# A unit smaller than this share of a quantity would ask a solver for more digits than a float has.
FINEST_SHARE = 1e-5


def dense(matrix: AnyMatrix) -> Floats:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def spread_over(matrix: AnyMatrix, columns: Ints) -> Matrix:
    """Return `matrix` with column c moved to `columns[c]`, or in row r to `columns[r, c]`."""
    if isinstance(matrix, np.ndarray):
        return fixed_width_matrix(np.broadcast_to(columns, matrix.shape), matrix)
    moved = np.broadcast_to(columns, matrix.shape)[row_of_entries(matrix), matrix.indices]
    return sparse.csr_array((matrix.data, moved, matrix.indptr), (matrix.shape[0], int(columns.max()) + 1))


def added(one: Matrix, other: Matrix) -> Matrix:
    """Return the sum of two matrices, as wide as the wider."""
    width = max(one.shape[1], other.shape[1])
    return widened(one, width) + widened(other, width)


def widened(matrix: Matrix, width: int) -> Matrix:
    """Return `matrix` with empty columns added on the right."""
    if matrix.shape[1] == width:
        return matrix
    return sparse.csr_array((matrix.data, matrix.indices, matrix.indptr), shape=(matrix.shape[0], width))


def with_entries(matrix: Matrix, data: Floats) -> Matrix:
    """Return `matrix` with other stored entries. On a small one, SciPy's constructor takes far longer."""
    changed = copy(matrix)
    # Some methods change these arrays in place.
    changed.data, changed.indices, changed.indptr = data, matrix.indices.copy(), matrix.indptr.copy()
    return changed


def absolute(matrix: Matrix) -> Matrix:
    return with_entries(matrix, np.abs(matrix.data))


def scale_rows(matrix: Matrix, factors: Floats) -> Matrix:
    """Return `matrix` with each row multiplied by its factor."""
    return with_entries(matrix, matrix.data * np.repeat(factors, np.diff(matrix.indptr)))


def scale_columns(matrix: Matrix, factors: Floats) -> Matrix:
    """Return `matrix` with each column multiplied by its factor."""
    return with_entries(matrix, matrix.data * factors[matrix.indices])


def row_of_entries(matrix: Matrix) -> Ints:
    """Return the row of each stored entry."""
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def without_entries(matrix: Matrix, is_dropped: Mask) -> Matrix:
    """Return `matrix` less some of its stored entries."""
    kept = np.flatnonzero(~is_dropped)
    starts = np.searchsorted(kept, matrix.indptr).astype(matrix.indptr.dtype)
    return sparse.csr_array((matrix.data[kept], matrix.indices[kept], starts), shape=matrix.shape)


def group_means(groups: Ints, weights: Floats, members: Ints, width: int) -> tuple[Matrix, Floats]:
    """Return the matrix that takes `width` terms to each group's weighted mean, and each group's weight.

    Term `members[r]` is in `groups[r]`, with `weights[r]`.
    """
    totals = np.bincount(groups, weights).astype(np.float64)
    return sparse.csr_array((weights / totals[groups], (groups, members)), (len(totals), width)), totals


def structure(matrix: Matrix) -> Matrix:
    """Return a matrix with 1 for each stored entry, even one that is zero."""
    return with_entries(matrix, np.ones(len(matrix.data)))


def largest_in_rows(matrix: Matrix) -> Floats:
    """Return the size of each row's largest coefficient."""
    largest = np.zeros(matrix.shape[0])
    filled = np.diff(matrix.indptr) > 0
    largest[filled] = np.maximum.reduceat(np.abs(matrix.data), matrix.indptr[:-1][filled])
    return largest


def stacked(matrices: Sequence[Matrix]) -> Matrix:
    """Return the matrices one above the other, as wide as the widest."""
    width = max(matrix.shape[1] for matrix in matrices)
    ends = np.cumsum([0, *(matrix.nnz for matrix in matrices)])
    # SciPy's own `vstack` is slower, and keeps 64-bit indices, which slow every product.
    index: Any = np.int32 if max(ends[-1], width) < 2**31 else np.int64
    data = np.concatenate([matrix.data for matrix in matrices], dtype=np.float64)
    columns = np.concatenate([matrix.indices for matrix in matrices], dtype=index)
    shifted = (matrix.indptr[1:] + index(end) for matrix, end in zip(matrices, ends, strict=False))
    starts = np.concatenate([np.zeros(1, index), *shifted], dtype=index)
    return sparse.csr_array((data, columns, starts), shape=(len(starts) - 1, width))


def renumbered(matrix: Matrix, columns: Ints, owner: str) -> Matrix:
    """Return `matrix` with column c moved to `columns[c]`. A number that is not finite is `owner`'s fault."""
    if not np.isfinite(matrix.data).all():
        raise InputError(f"{owner} holds a number that is NaN or infinite.")
    shape = (matrix.shape[0], int(columns.max(initial=-1)) + 1)
    moved = sparse.csr_array((matrix.data.copy(), columns[matrix.indices], matrix.indptr.copy()), shape)
    moved.sum_duplicates()
    return moved


def fixed_width_matrix(columns: Ints, coefficients: ArrayLike, width: int = 0) -> Matrix:
    """Return the matrix whose row r has `coefficients[r]` in `columns[r]`. It is at least `width` wide."""
    count, terms = columns.shape
    data = np.broadcast_to(np.asarray(coefficients, dtype=np.float64), columns.shape).flatten()
    shape = (count, int(columns.max(initial=width - 1)) + 1)
    return sparse.csr_array((data, columns.flatten(), np.arange(count + 1) * terms), shape=shape)


@dataclass(frozen=True, eq=False)
class Affine:
    """The expressions `matrix @ x + constant`. The matrix may leave out the last columns of x."""

    matrix: Matrix
    constant: Floats

    @classmethod
    def stack(cls, parts: Sequence[Affine]) -> Self:
        return cls(
            stacked([part.matrix for part in parts]), np.concatenate([part.constant for part in parts])
        )

    @classmethod
    def of_columns(cls, columns: Ints, coefficients: Floats | float = 1.0) -> Self:
        """Return the expressions `coefficients[r] × x[columns[r]]`."""
        return cls(
            fixed_width_matrix(columns[:, None], np.reshape(coefficients, (-1, 1))), np.zeros(len(columns))
        )

    def renumbered(self, columns: Ints, owner: str) -> Self:
        return replace(self, matrix=renumbered(self.matrix, columns, owner))

    def at(self, values: Floats) -> Floats:
        return np.asarray(self.matrix @ values[: self.matrix.shape[1]] + self.constant)

    def take(self, positions: Ints) -> Self:
        return replace(self, matrix=self.matrix[positions], constant=self.constant[positions])

    def times(self, factors: Floats | float) -> Self:
        factors = np.broadcast_to(factors, self.constant.shape)
        return replace(self, matrix=scale_rows(self.matrix, factors), constant=self.constant * factors)
