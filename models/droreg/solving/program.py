"""A Pyomo model, compiled to arrays in the model's own units."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyomo.core as pyo
from scipy import sparse

from droreg.aliases import Component, Floats, Ints, Mask, Model, Variable
from droreg.errors import InputError
from droreg.lazy import Affine, Batch, Family, Rows
from droreg.lazy.batches import Matrix
from droreg.lazy.component import lazy_components, stated_components
from droreg.lazy.expressions import Columns, to_affine
from droreg.memory import collector_paused

_UNDERSTOOD = {
    *(pyo.Block, pyo.Constraint, pyo.Objective, pyo.Var, pyo.Param, pyo.Expression),
    *(pyo.Set, pyo.RangeSet, pyo.SetOf, pyo.Suffix, pyo.BuildAction, pyo.BuildCheck),
}


@dataclass(frozen=True, eq=False)
class AttachedFamily:
    """A family, with the program's column for each of its variables."""

    name: str
    family: Family
    columns: Ints

    def find(self, values: Floats, threshold: float = 0.0) -> Ints:
        return self.family.find(values[self.columns], threshold)

    def batch(self, keys: Ints) -> Batch:
        batch = self.family.batch(keys)
        if isinstance(batch, Rows):
            return replace(batch, matrix=self._renumbered(batch.matrix))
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
    """Minimise `cost @ x + offset` over bounds, rows and families. `sense` is −1 if the model maximises."""

    columns: Columns
    objective: Component
    sense: float
    cost: Floats
    offset: float
    lower: Floats
    upper: Floats
    integer: Mask
    constraints: Sequence[Component]
    rows: Rows
    families: Sequence[AttachedFamily]

    def with_current_objective(self) -> Self:
        """Read the objective again. It must hold no new variable."""
        cost, offset = _cost(self.objective, self.columns)
        return replace(self, cost=cost, offset=offset)


@dataclass(frozen=True, eq=False)
class Point:
    """A value for every column, read and written by Pyomo component as flat arrays in index order."""

    columns: Columns
    values: Floats

    def __getitem__(self, component: Component) -> Floats:
        return self.values[self.columns.of(component.values())]

    def __setitem__(self, component: Component, values: Floats | float) -> None:
        self.values[self.columns.of(component.values())] = np.ravel(values)

    def copy(self) -> Self:
        return replace(self, values=self.values.copy())


@collector_paused()
def compile_model(model: Model) -> Program:
    """Read the model as it is now."""
    if unknown := set(model.collect_ctypes(active=True)) - _UNDERSTOOD:
        raise InputError(f"droreg cannot solve a model with {unknown.pop().__name__} components.")
    objectives = list(stated_components(model, pyo.Objective))
    if len(objectives) != 1:
        raise InputError(
            f"The model needs one active objective and has {len(objectives)}. Add terms to extra_cost."
        )
    columns = Columns(stated_components(model, pyo.Var))
    constraints = list(stated_components(model, pyo.Constraint))
    rows = _rows(constraints, columns)
    lazy = [(block.name, block.family()) for block in lazy_components(model) if not block.is_ordinary]
    families = [AttachedFamily(name, family, columns.of(family.variables)) for name, family in lazy]

    cost, offset = _cost(objectives[0], columns)
    lower, upper = np.array([_bounds(variable) for variable in columns.variables]).reshape(-1, 2).T
    return Program(
        columns=columns,
        objective=objectives[0],
        sense=float(objectives[0].sense),
        cost=cost,
        offset=offset,
        lower=lower,
        upper=upper,
        integer=np.array([variable.is_integer() for variable in columns.variables], dtype=bool),
        constraints=constraints,
        rows=rows,
        families=families,
    )


def load(columns: Columns, point: Point | None) -> None:
    """Put a point's values on the model. With no point, clear them, so that old ones cannot pass for new."""
    values = [None] * len(columns) if point is None else point.values.tolist()
    for variable, value in zip(columns.variables, values, strict=True):
        if not variable.fixed:
            variable.set_value(value, skip_validation=True)


def _cost(objective: Component, columns: Columns) -> tuple[Floats, float]:
    goal = to_affine([(objective, objective.expr)], columns).times(np.array([float(objective.sense)]))
    return goal.matrix.toarray()[0], float(goal.constant[0])


def _rows(constraints: Sequence[Component], columns: Columns) -> Rows:
    relations = [constraint.to_bounded_expression(evaluate_bounds=True) for constraint in constraints]
    bodies = to_affine(zip(constraints, (body for _, body, _ in relations), strict=True), columns)
    lower = np.array([-np.inf if side is None else side for side, _, _ in relations], dtype=np.float64)
    upper = np.array([np.inf if side is None else side for _, _, side in relations], dtype=np.float64)
    if (faulty := np.isnan(lower) | np.isnan(upper)).any():
        raise InputError(f"{constraints[int(faulty.argmax())]} holds a number that is NaN or infinite.")
    return Rows(bodies.matrix, lower - bodies.constant, upper - bodies.constant)


def _bounds(variable: Variable) -> tuple[float, float]:
    if not (variable.is_continuous() or variable.is_integer()):
        raise InputError(f"The domain of {variable} is neither a range of reals nor one of integers.")
    lower, upper = variable.bounds
    lower, upper = -np.inf if lower is None else lower, np.inf if upper is None else upper
    if not variable.fixed:
        return lower, upper
    if variable.value is None or not np.isfinite(variable.value):
        raise InputError(f"{variable} is fixed, but not at a finite number.")
    return max(lower, variable.value), min(upper, variable.value)
