"""A Pyomo model as arrays, in the model's own units."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, groupby
from operator import is_
from typing import Self

import numpy as np
import pyomo.core as pyo

from droreg.aliases import Component, Floats, Ints, Mask, Model
from droreg.errors import InputError
from droreg.lazy import Batch, Family, Rows
from droreg.lazy.component import Lazy
from droreg.lazy.expressions import Columns, Point
from droreg.lazy.formulas import Definitions
from droreg.lazy.keys import distinct
from droreg.lazy.scaling import Scaling
from droreg.solvers.problem import Problem

# A component's name, and an index in it.
type Identity = tuple[str, tuple[Hashable, ...]]


@dataclass(frozen=True, eq=False)
class CompiledFamily:
    """A family, with the program's column for each of its variables."""

    name: str
    family: Family
    columns: Ints
    component: Lazy | None = None
    binding_before: Ints | None = None

    @cached_property
    def start(self) -> Ints:
        """The family's first keys, or all if it was listed, and any that were binding in an earlier solve."""
        is_listed = self.component is not None and self.component.is_listed
        keys = self.family.every() if is_listed else self.family.start()
        before = self.binding_before
        if before is None or not len(before):
            return keys
        return distinct(np.concatenate([keys, before]) if len(keys) else before)

    @cached_property
    def example(self) -> Batch | None:
        """A batch of one of its constraints, which shows their kind, or None if it has none."""
        if not len(self.family):
            return None
        return self.batch(self.start[:1] if len(self.start) else self.family.examples(1))

    @property
    def is_linear(self) -> bool:
        return self.example is not None and self.example.linear_rows is not None

    def used_columns(self) -> Ints:
        """Return the columns that any of its constraints may hold."""
        is_whole = 0 < len(self.start) == len(self.family)
        return self.batch(self.start).used_columns() if is_whole else self.columns

    def find(self, values: Floats, threshold: float = 0.0) -> Ints:
        return self.family.find(values[self.columns], threshold)

    def batch(self, keys: Ints) -> Batch:
        batch = self.family.batch(keys)
        if len(batch) != len(keys):
            raise InputError(f"{self.name} gave {len(batch)} constraints for {len(keys)} keys.")
        return batch.renumbered(self.columns, self.name)


@dataclass(frozen=True, eq=False)
class Program:
    """Minimise `cost @ x + offset` over bounds, rows and families. `sense` is −1 if the model maximises.

    `is_folded` marks fixed variables that had to be read as constants, and so are missing from the rows.
    `epigraph` is the column that stands for the squares in a quadratic objective. A nonlinear program has
    `definitions` of some of its columns.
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
    families: Sequence[CompiledFamily]
    epigraph: int | None
    definitions: Definitions

    @property
    def curved_orders(self) -> set[float]:
        examples = (compiled.example for compiled in self.families)
        return {order for batch in examples if batch is not None and (order := batch.curved_order)}

    @property
    def model_class(self) -> str:
        """LP, SOCP, POW (which has power cones) or NLP, after MI if some variables are integer."""
        orders = self.curved_orders
        convex = "POW" if orders - {2} else "SOCP" if orders else "LP"
        continuous = "NLP" if self.definitions else convex
        return f"MI{continuous}" if self.integer.any() else continuous

    @property
    def n_objective_terms(self) -> int:
        """The number of variables in the objective, those inside a nonlinear part included."""
        in_objective = compress(self.definitions.arguments, self.cost[self.definitions.columns])
        return int(np.count_nonzero(self.cost)) + sum(map(len, in_objective))

    @property
    def in_formulas(self) -> Mask:
        """Mark the columns that are defined by a formula, or that one holds."""
        is_marked = np.zeros(len(self.cost), dtype=bool)
        is_marked[self.definitions.columns] = is_marked[self.definitions.used_columns] = True
        return is_marked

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
        return tuple(dict.fromkeys(name for name in names if not is_private(name)))

    @cached_property
    def private_columns(self) -> Mask:
        """Mark the variables whose names start with an underscore, which reports leave out."""
        is_hidden = np.array([is_private(name) for name, _ in self.column_identities], dtype=bool)
        if self.epigraph is not None:
            is_hidden[self.epigraph] = True
        return is_hidden

    @cached_property
    def private_rows(self) -> Mask:
        """Mark the rows of the constraints whose names start with an underscore."""
        return np.array([is_private(name) for name, _ in self.row_identities], dtype=bool)

    def objective_at(self, values: Floats) -> float:
        """Return the objective that is minimised, which is `sense` times the model's."""
        return float(self.cost @ values) + self.offset

    def stated_problem(self, scaling: Scaling) -> Problem:
        """Return all but the families, in a scaling's units."""
        lower, upper = scaling.to_solver(self.lower), scaling.to_solver(self.upper)
        rows, definitions = self.rows.scaled(scaling), self.definitions.scaled(scaling)
        return Problem(self.cost * scaling.unit, lower, upper, self.integer, rows, definitions=definitions)

    def continuous(self) -> Self:
        """Return the program without integrality."""
        return replace(self, integer=np.zeros_like(self.integer))

    def convex_part(self, cost: Floats | None = None) -> Self:
        """Return the program with its defined columns set free, and costing nothing."""
        cost = (self.cost if cost is None else cost).copy()
        cost[self.definitions.columns] = 0.0
        return replace(self, cost=cost, definitions=Definitions())

    def starting_at(self, values: Floats) -> Self:
        start = values.copy()
        self.settle(start)
        return replace(self, definitions=replace(self.definitions, start=start))

    def settle(self, values: Floats) -> None:
        """Set the columns that stand for expressions, so that the rows and the objective are as written."""
        values[self.definitions.columns] = self.definitions.at(values)
        if self.epigraph is not None:
            before = [variable.value for variable in self.columns.variables]
            _assign(self.columns, values.tolist())
            values[self.epigraph] += self.sense * self.objective() - self.objective_at(values)
            _assign(self.columns, before)


def load_values(columns: Columns, point: Point | None) -> None:
    """Put a point's values on the model. With no point, clear them, so that old ones cannot pass for new."""
    _assign(columns, [None] * len(columns) if point is None else point.values.tolist())


def _assign(columns: Columns, values: Sequence[float | None]) -> None:
    for variable, value in zip(columns.variables, values, strict=True):
        if not variable.fixed:
            variable.set_value(value, skip_validation=True)


def is_private(name: str) -> bool:
    """Whether a component, or a block that holds it, has a name that starts with an underscore."""
    return name.startswith("_") or "._" in name


def suffix_values(model: Model, name: str, columns: Columns, default: float) -> Floats:
    """Return each column's entry in the suffixes of this name, or else its parent's. Outer blocks prevail."""
    values = np.full(len(columns) + 1, default, dtype=np.float64)
    for suffix in reversed(_suffixes(model, name)):
        owners = list(suffix.keys())
        entries = list(suffix.values())
        positions = columns.known(owners)
        for at in np.flatnonzero(positions < 0).tolist():
            if owners[at].is_indexed():
                values[columns.of_component(owners[at])] = entries[at]
        values[positions] = entries
    return values[:-1]  # Position −1 collected the entries of what is not a column.


def stated_objective_unit(program: Program) -> float | None:
    """Return 1 / the objective's `scaling_factor`. Without one, use those of deactivated objectives."""
    suffixes = _suffixes(program.model, "scaling_factor")
    own = program.objective, program.objective.parent_component()
    for objectives in (own, list(program.model.component_data_objects(pyo.Objective))):
        if factors := [suffix[each] for suffix in suffixes for each in objectives if each in suffix]:
            return 1 / float(max(factors))
    return None


def _suffixes(model: Model, name: str) -> list[Component]:
    found = (block.component(name) for block in model.block_data_objects(active=True))
    return [suffix for suffix in found if suffix is not None and suffix.ctype is pyo.Suffix]


def identify(members: Iterable[Component]) -> list[Identity]:
    """Return the identity of each variable or constraint."""
    identities = []
    for _, group in groupby(members, key=lambda member: id(member.parent_component())):
        siblings = list(group)
        parent = siblings[0].parent_component()
        is_whole = len(parent) == len(siblings) and all(map(is_, siblings, parent.values(), strict=True))
        name = parent.name
        indices = parent.keys() if is_whole else (member.index() for member in siblings)
        identities += [(name, () if i is None else i if type(i) is tuple else (i,)) for i in indices]
    return identities
