"""A batch is some constraints of one kind, held as arrays. `Rows` is the linear kind.

Every batch becomes linear rows by one route: `write` hands `Piece`s to a `Sink`. The cutting-plane loop, the
export and `rows="all"` differ only in the sink and the `Style` that they give it.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from droreg.aliases import Floats, Ints, Mask
from droreg.errors import InputError
from droreg.lazy.matrices import (
    ROUNDING,
    Matrix,
    absolute,
    fixed_width_matrix,
    largest_in_rows,
    renumbered,
    scale_columns,
    scale_rows,
    stacked,
)
from droreg.lazy.scaling import Scaling


@dataclass(frozen=True, eq=False)
class Style:
    """The choices that are left in turning a batch into rows.

    `cone` is the form of a curved norm, and `accuracy` that of a lifted one. Under "mixed", ℓ2 norms are
    native cones and the others get cuts. The terms of a long sum are grouped around an `estimate` of the
    solution, if there is one. New columns are measured from their values at the origin if `is_shifted`.
    `tags` has, for each constraint, those of the rows that a solve ended with, to write the same rows again.
    """

    cone: str
    accuracy: float = 0.0
    estimate: Floats | None = None
    is_shifted: bool = False
    tags: Sequence[Sequence[Any]] | None = None

    def flat_tags(self) -> tuple[Ints, list[Any]]:
        """Return the constraint that each tag belongs to, and all the tags in one list."""
        tags = self.tags or ()
        return np.repeat(np.arange(len(tags)), list(map(len, tags))), [tag for own in tags for tag in own]


@dataclass(frozen=True, eq=False)
class Cones:
    """`‖x[tails[r]]‖ ≤ x[heads[r]]` for each r, in the ℓp norm with p = `order`."""

    heads: Ints
    tails: Ints
    order: float


@dataclass(frozen=True, eq=False)
class NewColumns:
    """Continuous columns with no upper bound. Column c belongs to constraint `owners[c]` of the batch.

    They are all called `name`, or take turns through `sides`. `unit` is their size in the model's units.
    """

    name: str
    lower: Floats
    owners: Ints
    sides: tuple[str, ...] = ()
    unit: float = 1.0
    cones: tuple[Cones, ...] = ()


@dataclass(frozen=True, eq=False)
class Piece:
    """Scaled rows, over the sink's columns and then any new `columns`.

    Row r is part of constraint `owners[r]` of the batch, and its side moves by `shifts[r]` when that
    constraint's moves by 1. `is_head` marks a row that takes its constraint's own index. A row's tag is what
    `Style.tags` needs to write it again. A solver may drop rows that are `removable`, since they can return.
    """

    rows: Rows
    owners: Ints
    shifts: Floats
    columns: NewColumns | None = None
    is_head: Mask | bool = False
    tags: Sequence[Hashable] | None = None
    removable: bool = False

    @classmethod
    def stack(cls, pieces: Sequence[Piece]) -> Piece:
        """Return the rows of all in turn, with no columns or tags."""
        return cls(
            Rows.stack([piece.rows for piece in pieces]) if len(pieces) > 1 else pieces[0].rows,
            np.concatenate([piece.owners for piece in pieces]),
            np.concatenate([piece.shifts for piece in pieces]),
            is_head=np.concatenate([np.broadcast_to(piece.is_head, len(piece.rows)) for piece in pieces]),
        )


class Sink(Protocol):
    @property
    def width(self) -> int:
        """The number of columns so far."""

    def add(self, piece: Piece) -> None: ...


class Refiner(ABC):
    """Adds to a batch's rows, where those that were written first only approximate it."""

    # Whether its rows can be passed to a solver's row callback.
    offers_rows: ClassVar[bool] = False

    @abstractmethod
    def refine(self, values: Floats, tolerance: float) -> int:
        """Give the sink rows that cut off `values`, in the solver's units. Return how many there were."""

    def offer(self, values: Floats, tolerance: float, choose: Callable[[Rows], Mask]) -> Rows | None:
        """Like `refine`, but add only the rows that are chosen, and return them."""
        raise NotImplementedError


class Batch(ABC):
    """Some constraints of one kind, held as arrays. `Rows` is the linear kind."""

    row_name: ClassVar[str]
    """The name of the Pyomo constraint that lists it."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def take(self, positions: Ints) -> Self: ...

    @abstractmethod
    def excess(self, values: Floats) -> Floats:
        """Return how far each constraint is violated beyond rounding. It is negative where there is slack."""

    @abstractmethod
    def sizes(self, scaling: Scaling) -> Floats:
        """Return what each constraint is divided by, so that a tolerance means the same for all of them."""

    @abstractmethod
    def renumbered(self, columns: Ints, owner: str) -> Self:
        """Move column c to `columns[c]`. A number that is not finite is an error that names the `owner`."""

    @abstractmethod
    def used_columns(self) -> Ints: ...

    @abstractmethod
    def write(self, sink: Sink, scaling: Scaling, style: Style) -> Refiner | None:
        """Give the sink these constraints as linear rows. If those are inexact, return their refiner."""

    @abstractmethod
    def written_size(self, style: Style) -> tuple[int, int]:
        """Return about how many rows and nonzeros `write` makes, with no estimate."""

    def auxiliary_values(self, values: Floats) -> Floats:
        """Return the least values of the new columns that listing it adds, given those of its own."""
        return np.empty(0)

    @property
    def linear_rows(self) -> Rows | None:
        """The batch itself, if it is linear rows already."""
        return None

    @property
    def curved_order(self) -> float | None:
        """The p of its ℓp norm, if no finite set of linear rows says the same."""
        return None

    def slacks(self, values: Floats) -> Floats:
        return np.maximum(-self.excess(values), 0.0)

    def violations(self, values: Floats, scaling: Scaling) -> Floats:
        """Return `excess` at the model's values, in the solver's units."""
        return self.excess(values) / self.sizes(scaling)


@dataclass(frozen=True, eq=False)
class Rows(Batch):
    """The linear constraints `lower <= matrix @ x <= upper`.

    Args:
        matrix: A SciPy CSR array. It may leave out the last columns of x.
        lower: Each row's lower side, or minus infinity.
        upper: Each row's upper side, or infinity.
    """

    row_name = "row"

    matrix: Matrix
    lower: Floats
    upper: Floats

    @classmethod
    def of(
        cls, columns: Ints, coefficients: ArrayLike, lower: ArrayLike = -np.inf, upper: ArrayLike = np.inf
    ) -> Self:
        """Make rows that have equally many terms. The arguments are broadcast against each other.

        Args:
            columns: For each row, the positions of its variables among the family's `variables`.
            coefficients: For each row, the coefficients of those variables.
            lower: Each row's lower side.
            upper: Each row's upper side.
        """
        lower, upper = (np.full(len(columns), side, dtype=np.float64) for side in (lower, upper))
        return cls(fixed_width_matrix(columns, coefficients), lower, upper)

    @classmethod
    def stack(cls, batches: Sequence[Rows]) -> Self:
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
        values = values[: self.matrix.shape[1]]
        activity = self.matrix @ values
        beyond = np.maximum(self.lower - activity, activity - self.upper)
        return np.asarray(beyond - ROUNDING * (absolute(self.matrix) @ np.abs(values)))

    def slacks(self, values: Floats) -> Floats:
        return np.where(self.lower == self.upper, 0.0, super().slacks(values))

    def sizes(self, scaling: Scaling) -> Floats:
        # A big M on a binary must not set the scale of the continuous terms beside it.
        return scaling.divisors(largest_in_rows(scale_columns(self.matrix, scaling.unit * ~scaling.integer)))

    def scaled(self, scaling: Scaling) -> Self:
        """Return the rows in the solver's units."""
        sizes = self.sizes(scaling)
        at_origin = self.matrix @ scaling.origin[: self.matrix.shape[1]]
        matrix = scale_rows(scale_columns(self.matrix, scaling.unit), 1 / sizes)
        return type(self)(matrix, (self.lower - at_origin) / sizes, (self.upper - at_origin) / sizes)

    def renumbered(self, columns: Ints, owner: str) -> Self:
        if np.isnan(self.lower).any() or np.isnan(self.upper).any():
            raise InputError(f"{owner} has a bound that is NaN.")
        return replace(self, matrix=renumbered(self.matrix, columns, owner))

    def used_columns(self) -> Ints:
        return self.matrix.indices.astype(np.intp)

    def write(self, sink: Sink, scaling: Scaling, style: Style) -> None:
        owners = np.arange(len(self))
        sink.add(Piece(self.scaled(scaling), owners, 1 / self.sizes(scaling), is_head=True, removable=True))

    def written_size(self, style: Style) -> tuple[int, int]:
        return len(self), self.matrix.nnz

    @property
    def linear_rows(self) -> Self:
        return self
