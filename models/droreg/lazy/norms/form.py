"""What the forms of a norm bound share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from droreg.aliases import Floats, Ints
from droreg.lazy.batch import Cones, Rows
from droreg.lazy.matrices import Affine, fixed_width_matrix
from droreg.lazy.norms.vectors import BoundedVectors


@dataclass(frozen=True, eq=False)
class Facets:
    """Rows of a form. Row r belongs to norm `owners[r]`, and its side moves by `shifts[r]` with the bound."""

    rows: Rows
    owners: Ints
    shifts: Floats

    @classmethod
    def stack(cls, parts: Sequence[Facets]) -> Self:
        owners = [part.owners for part in parts]
        shifts = [part.shifts for part in parts]
        return cls(Rows.stack([part.rows for part in parts]), np.concatenate(owners), np.concatenate(shifts))


class Form(ABC):
    """Norm bounds as rows over new columns, of which each norm has `width`.

    Every row combines *terms*: the entries, the bounds and the new columns. `entries`, `bounds` and `own`
    hold the terms' numbers, with a row for each norm.
    """

    column_name: ClassVar[str]
    cones: tuple[Cones, ...] = ()

    def __init__(self, norms: BoundedVectors, first_free_column: int, width: int) -> None:
        self.norms = norms
        count = len(norms)
        self.columns = first_free_column + np.arange(count * width).reshape(count, width)
        self.lower = np.zeros((count, width))
        own_terms = Affine(fixed_width_matrix(self.columns.reshape(-1, 1), 1), np.zeros(self.columns.size))
        self._terms = Affine.stack([norms.entries, norms.bounds, own_terms])
        self._owners = np.concatenate([np.repeat(np.arange(count), n) for n in (norms.length, 1, width)])

        ends = count * norms.length, count * (norms.length + 1)
        entries, bounds, own = np.split(np.arange(len(self._owners)), ends)
        self.entries = entries.reshape(count, -1)
        self.bounds = bounds[:, None]
        self.own = own.reshape(count, width)

    @abstractmethod
    def facets(self) -> Facets:
        """Return the rows of the form."""

    def _at_most_zero(self, *terms: tuple[ArrayLike, Ints]) -> Facets:
        """Return Σ coefficient × term ≤ 0, with a row for each place in the broadcast arrays."""
        flat = [np.ravel(array) for array in np.broadcast_arrays(*(part for term in terms for part in term))]
        return self._combine(np.column_stack(flat[0::2]), np.column_stack(flat[1::2]))

    def _zero(self, *terms: tuple[ArrayLike, Ints]) -> Facets:
        facets = self._at_most_zero(*terms)
        facets.rows.lower[:] = facets.rows.upper
        return facets

    def _combine(self, coefficients: ArrayLike, terms: Ints) -> Facets:
        combinations = fixed_width_matrix(terms, coefficients, len(self._owners))
        upper = -np.asarray(combinations @ self._terms.constant)
        rows = Rows(combinations @ self._terms.matrix, np.full(len(terms), -np.inf), upper)
        owners = self._owners[terms[:, 0]]
        on_bounds = np.where(terms == self.bounds[owners], coefficients, 0.0)
        return Facets(rows, owners, -np.asarray(on_bounds.sum(axis=1), dtype=np.float64))
