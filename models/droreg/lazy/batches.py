"""Constraints as arrays: linear rows, bounds on norms, and bounds on long sums of absolute values."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from droreg.aliases import Floats, Ints, Mask
from droreg.norms import vector_norms

Matrix: TypeAlias = "sparse.csr_array[np.float64, tuple[int, int]]"

# A sum of floats is known to about this share of its terms' sizes, so less than that is no violation.
ROUNDING = 4 * float(np.finfo(np.float64).eps)
# A unit smaller than this share of a quantity would ask a solver for more digits than a float has.
FINEST_SHARE = 1e-5


def widened(matrix: Matrix, width: int) -> Matrix:
    """Return `matrix` with empty columns added on the right."""
    if matrix.shape[1] == width:
        return matrix
    return sparse.csr_array((matrix.data, matrix.indices, matrix.indptr), shape=(matrix.shape[0], width))


def scale_rows(matrix: Matrix, factors: Floats) -> Matrix:
    """Return `matrix` with each row multiplied by its factor."""
    data = matrix.data * np.repeat(factors, np.diff(matrix.indptr))
    return sparse.csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def scale_columns(matrix: Matrix, factors: Floats) -> Matrix:
    """Return `matrix` with each column multiplied by its factor."""
    scaled = matrix.copy()
    scaled.data *= factors[scaled.indices]
    return scaled


def largest_in_rows(matrix: Matrix) -> Floats:
    """Return the size of each row's largest coefficient."""
    largest = np.zeros(matrix.shape[0])
    filled = np.diff(matrix.indptr) > 0
    largest[filled] = np.maximum.reduceat(np.abs(matrix.data), matrix.indptr[:-1][filled])
    return largest


def stacked(matrices: Sequence[Matrix]) -> Matrix:
    """Return the matrices one above the other, as wide as the widest."""
    width = max(matrix.shape[1] for matrix in matrices)
    return sparse.vstack([widened(matrix, width) for matrix in matrices], format="csr")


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
    def stack(cls, parts: Sequence["Affine"]) -> Self:
        return cls(
            stacked([part.matrix for part in parts]), np.concatenate([part.constant for part in parts])
        )

    def at(self, values: Floats) -> Floats:
        return np.asarray(self.matrix @ values[: self.matrix.shape[1]] + self.constant)

    def take(self, positions: Ints) -> Self:
        return replace(self, matrix=self.matrix[positions], constant=self.constant[positions])

    def times(self, factors: Floats | float) -> Self:
        factors = np.broadcast_to(factors, self.constant.shape)
        return replace(self, matrix=scale_rows(self.matrix, factors), constant=self.constant * factors)


@dataclass(frozen=True, eq=False)
class Rows:
    """The constraints `lower ≤ matrix @ x ≤ upper`. The matrix may leave out the last columns of x."""

    matrix: Matrix
    lower: Floats
    upper: Floats

    @classmethod
    def of(
        cls, columns: Ints, coefficients: ArrayLike, lower: ArrayLike = -np.inf, upper: ArrayLike = np.inf
    ) -> Self:
        """Make rows with equally many terms. Row r has `coefficients[r]` in `columns[r]`; all broadcast."""
        lower, upper = (np.full(len(columns), side, dtype=np.float64) for side in (lower, upper))
        return cls(fixed_width_matrix(columns, coefficients), lower, upper)

    @classmethod
    def stack(cls, batches: Sequence["Rows"]) -> Self:
        return cls(
            stacked([batch.matrix for batch in batches]),
            np.concatenate([batch.lower for batch in batches]),
            np.concatenate([batch.upper for batch in batches]),
        )

    def __len__(self) -> int:
        return len(self.lower)

    def take(self, positions: Ints | Mask) -> Self:
        return type(self)(self.matrix[positions], self.lower[positions], self.upper[positions])

    def excess(self, values: Floats) -> Floats:
        """Return how far each row is violated beyond rounding. It is negative where the row has slack."""
        values = values[: self.matrix.shape[1]]
        activity = self.matrix @ values
        beyond = np.maximum(self.lower - activity, activity - self.upper)
        return np.asarray(beyond - ROUNDING * (abs(self.matrix) @ np.abs(values)))


@dataclass(frozen=True, eq=False)
class Norms:
    """The constraints `‖vector r‖ ≤ bounds[r]`, where `entries` lists vectors of one length in turn."""

    entries: Affine
    bounds: Affine
    order: float

    def __len__(self) -> int:
        return len(self.bounds.constant)

    @property
    def length(self) -> int:
        """The number of entries in each vector."""
        return len(self.entries.constant) // len(self)

    @property
    def is_curved(self) -> bool:
        """Whether no finite set of linear rows says the same."""
        return 1 < self.order < np.inf and self.length > 1

    def take(self, positions: Ints) -> Self:
        entries = (positions[:, None] * self.length + np.arange(self.length)).ravel()
        return type(self)(self.entries.take(entries), self.bounds.take(positions), self.order)

    def vectors(self, values: Floats) -> Floats:
        return self.entries.at(values).reshape(len(self), self.length)

    def excess(self, values: Floats) -> Floats:
        """Return how far each norm is above its bound, beyond rounding."""
        return (1 - ROUNDING) * vector_norms(self.vectors(values), self.order) - self.bounds.at(values)


@dataclass(frozen=True, eq=False)
class Deviations:
    """The constraints `weights @ |targets[r] − design @ x[columns[r]]| ≤ x[bounds[r]]`.

    `known` keeps what has been worked out from the design and the weights, for every batch taken from this.
    """

    design: Floats
    weights: Floats
    targets: Floats
    columns: Ints
    bounds: Ints
    known: dict[str, Floats] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.bounds)

    def take(self, positions: Ints) -> Self:
        return replace(
            self,
            targets=self.targets[positions],
            columns=self.columns[positions],
            bounds=self.bounds[positions],
        )

    def residuals(self, values: Floats) -> Floats:
        """Return the terms inside the absolute values, with a row for each sum."""
        fitted = values[self.columns] @ self.design.T
        return np.subtract(self.targets, fitted, out=fitted)

    def sums(self, values: Floats) -> Floats:
        return np.array([(self.weights * np.abs(terms)).sum() for terms in self.residuals(values)])

    def excess(self, values: Floats) -> Floats:
        """Return how far each sum is above its bound, beyond rounding."""
        return (1 - ROUNDING) * self.sums(values) - values[self.bounds]


Batch: TypeAlias = Rows | Norms | Deviations
