"""A Pyomo model as arrays, in the model's own units."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from operator import is_
from typing import Self, TypeAlias

import numpy as np
from pyomo.common.collections import ComponentMap
from scipy import sparse

from droreg.aliases import Component, Floats, Ints, Mask, Model
from droreg.errors import InputError
from droreg.lazy import Affine, Batch, Deviations, Family, Norms, Rows
from droreg.lazy.batches import Matrix
from droreg.lazy.expressions import Columns

# A component's name, and an index in it.
Identity: TypeAlias = tuple[str, tuple[Hashable, ...]]


@dataclass(frozen=True, eq=False)
class AttachedFamily:
    """A family, with the program's column for each of its variables."""

    name: str
    family: Family
    columns: Ints
    bound_before: Ints | None = None
    is_listed: bool = False

    @cached_property
    def start(self) -> Ints:
        """The family's first keys, or all if it was listed, and any that were binding in an earlier solve."""
        keys, before = self.family.every() if self.is_listed else self.family.start(), self.bound_before
        if before is None or not len(before):
            return keys
        return np.unique(np.concatenate([keys, before]) if len(keys) else before, axis=0)

    @cached_property
    def sample(self) -> Batch | None:
        """One of its constraints, if it has any."""
        keys = self.start if len(self.start) or not len(self.family) else self.family.every()
        return self.batch(keys[:1]) if len(keys) else None

    def identify(self, keys: Ints) -> list[Identity]:
        return [(self.name, self.family.label(key)) for key in keys]

    def find(self, values: Floats, threshold: float = 0.0) -> Ints:
        return self.family.find(values[self.columns], threshold)

    def batch(self, keys: Ints) -> Batch:
        batch = self.family.batch(keys)
        if len(batch) != len(keys):
            raise InputError(f"{self.name} gave {len(batch)} constraints for {len(keys)} keys.")
        if isinstance(batch, Rows):
            if np.isnan([batch.lower, batch.upper]).any():
                raise InputError(f"{self.name} has a bound that is NaN.")
            return replace(batch, matrix=self._renumbered(batch.matrix))
        if isinstance(batch, Deviations):
            return replace(batch, columns=self.columns[batch.columns], bounds=self.columns[batch.bounds])
        entries, bounds = (
            Affine(self._renumbered(part.matrix), part.constant) for part in (batch.entries, batch.bounds)
        )
        return replace(batch, entries=entries, bounds=bounds)

    def _renumbered(self, matrix: Matrix) -> Matrix:
        if not np.isfinite(matrix.data).all():
            raise InputError(f"{self.name} holds a number that is NaN or infinite.")
        shape = (matrix.shape[0], int(self.columns.max(initial=-1)) + 1)
        renumbered = sparse.csr_array(
            (matrix.data.copy(), self.columns[matrix.indices], matrix.indptr.copy()), shape
        )
        renumbered.sum_duplicates()
        return renumbered


@dataclass(frozen=True, eq=False)
class Program:
    """Minimise `cost @ x + offset` over bounds, rows and families. `sense` is −1 if the model maximises.

    `is_folded` marks fixed variables that had to be read as constants, and so are missing from the rows.
    `epigraph` is the column that stands for the squares in a quadratic objective.
    """

    model: Model
    columns: Columns
    objective: Component
    sense: float
    cost: Floats
    offset: float
    lower: Floats
    upper: Floats
    integer: Mask
    is_folded: Mask
    constraints: Sequence[Component]
    rows: Rows
    families: Sequence[AttachedFamily]
    epigraph: int | None

    @property
    def curved_orders(self) -> set[float]:
        samples = (attached.sample for attached in self.families)
        return {sample.order for sample in samples if isinstance(sample, Norms) and sample.is_curved}

    @property
    def model_class(self) -> str:
        """LP, SOCP or POW (which has power cones), after MI if some variables are integer."""
        orders = self.curved_orders
        return "MI" * bool(self.integer.any()) + ("POW" if orders - {2} else "SOCP" if orders else "LP")

    @cached_property
    def linking(self) -> Ints:
        """The columns that the model's `linking` suffix marks as tying otherwise separate parts together."""
        return np.flatnonzero(suffix_values(self.model, "linking", self.columns, 0))

    @cached_property
    def column_identities(self) -> list[Identity]:
        return identify(self.columns.variables)

    @cached_property
    def row_identities(self) -> list[Identity]:
        return identify(self.constraints)

    @cached_property
    def constraint_names(self) -> tuple[str, ...]:
        """The names of the families and of the components that the rows come from."""
        names = [name for name, _ in self.row_identities] + [family.name for family in self.families]
        return tuple(dict.fromkeys(name for name in names if not name.startswith("_")))

    @cached_property
    def private_columns(self) -> Mask:
        """Mark the variables whose names start with an underscore, which reports leave out."""
        is_private = np.array([name.startswith("_") for name, _ in self.column_identities], dtype=bool)
        if self.epigraph is not None:
            is_private[self.epigraph] = True
        return is_private

    @cached_property
    def private_rows(self) -> Mask:
        """Mark the rows of the constraints whose names start with an underscore."""
        return np.array([name.startswith("_") for name, _ in self.row_identities], dtype=bool)

    def settle(self, values: Floats) -> None:
        """Give the epigraph the value that makes `cost @ values + offset` the objective as it is written."""
        if self.epigraph is not None:
            before = [variable.value for variable in self.columns.variables]
            _assign(self.columns, values.tolist())
            values[self.epigraph] += self.sense * self.objective() - (self.cost @ values + self.offset)
            _assign(self.columns, before)


@dataclass(frozen=True, eq=False)
class Point:
    """A value for every column, read and written by Pyomo component as flat arrays in index order."""

    columns: Columns
    values: Floats

    def __getitem__(self, component: Component) -> Floats:
        return self.values[self.columns.of_component(component)]

    def __setitem__(self, component: Component, values: Floats | float) -> None:
        self.values[self.columns.of_component(component)] = np.ravel(values)

    def copy(self) -> Self:
        return replace(self, values=self.values.copy())


def load(columns: Columns, point: Point | None) -> None:
    """Put a point's values on the model. With no point, clear them, so that old ones cannot pass for new."""
    _assign(columns, [None] * len(columns) if point is None else point.values.tolist())


def _assign(columns: Columns, values: Sequence[float | None]) -> None:
    for variable, value in zip(columns.variables, values, strict=True):
        if not variable.fixed:
            variable.set_value(value, skip_validation=True)


def suffix_values(model: Model, name: str, columns: Columns, default: float) -> Floats:
    """Return each column's entry in one of the model's suffixes, or else its parent's."""
    suffix, values = model.component(name) or {}, np.full(len(columns) + 1, default, dtype=np.float64)
    owners, entries = list(suffix.keys()), list(suffix.values())
    positions = columns.known(owners)
    for at in np.flatnonzero(positions < 0).tolist():
        if owners[at].is_indexed():
            values[columns.of_component(owners[at])] = entries[at]
    values[positions] = entries
    return values[:-1]  # The last took the entries of what is no column.


def objective_factor(program: Program, default: float) -> float:
    """Return the objective's `scaling_factor`."""
    suffix, objective = program.model.component("scaling_factor") or ComponentMap(), program.objective
    return float(suffix.get(objective, suffix.get(objective.parent_component(), default)))


def identify(members: Iterable[Component]) -> list[Identity]:
    """Return the identity of each variable or constraint."""
    identities = []
    for _, group in groupby(members, key=lambda member: id(member.parent_component())):
        siblings = list(group)
        parent = siblings[0].parent_component()
        is_whole = len(parent) == len(siblings) and all(map(is_, siblings, parent.values()))
        name, indices = parent.name, parent.keys() if is_whole else (member.index() for member in siblings)
        identities += [(name, () if i is None else i if type(i) is tuple else (i,)) for i in indices]
    return identities
