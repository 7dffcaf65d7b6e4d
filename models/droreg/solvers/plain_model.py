"""A `Problem` as a plain Pyomo model, for Pyomo's solver interfaces and its NL writer."""

import numpy as np
import pyomo.environ as pyo

from droreg._util.memory import collector_paused
from droreg.aliases import Component, Expression, Floats, Ints, Mask, Variable
from droreg.lazy import Rows
from droreg.lazy.batch import Cones
from droreg.lazy.expressions import dot, to_relations
from droreg.lazy.matrices import scale_columns
from droreg.solvers.problem import Problem

_HAIR = 3e-8


class PlainModel:
    """Its continuous variables, its rows and its objective are `stretch` times the problem's."""

    def __init__(self, stretch: float = 1.0) -> None:
        self.stretch = stretch
        self.model = model = pyo.ConcreteModel()
        model.x = pyo.VarList()
        model.row = pyo.ConstraintList()
        model.objective = pyo.Objective(expr=0)
        self.columns: list[Variable] = []
        self._rows: list[Component | None] = []
        self._stretches = np.zeros(0)
        self._objective_terms: dict[int, Expression] = {}

    def add_columns(self, lower: Floats, upper: Floats, integer: Mask) -> None:
        stretches = np.where(integer, 1.0, self.stretch)
        self._stretches = np.append(self._stretches, stretches)
        for low, high, is_integer in zip(lower * stretches, upper * stretches, integer, strict=True):
            self.columns.append(column := self.model.x.add())
            column.bounds = (float(low), float(high))
            column.domain = pyo.Integers if is_integer else pyo.Reals

    @collector_paused()
    def add_rows(self, rows: Rows) -> None:
        # Pyomo's interfaces treat empty and free rows differently, so those are left out.
        is_stated = (abs(rows.matrix).sum(axis=1) > 0) & (np.isfinite(rows.lower) | np.isfinite(rows.upper))
        matrix = scale_columns(rows.matrix, self.stretch / self._stretches)
        stretched = Rows(matrix, rows.lower * self.stretch, rows.upper * self.stretch)
        relations = to_relations(stretched.take(is_stated), self.columns)
        self._rows += [self.model.row.add(next(relations)) if stated else None for stated in is_stated]

    def add_cones(self, cones: Cones, for_any_solver: bool = False) -> None:
        """x'x / t ≤ t is convex where t is positive, and an interior-point method meets it best near 0.

        Other solvers, such as SCIP, let t fall a hair below 0, where that bounds nothing. For them the
        divisor is kept positive, and x'x ≤ t² is stated too, which they know as a cone.
        """
        for head, tail in zip(cones.heads.tolist(), cones.tails.tolist(), strict=True):
            t = self.columns[head]
            t.value = 1.0
            squares = sum(self.columns[entry] ** 2 for entry in tail)
            self.model.row.add(squares / (t + _HAIR if for_any_solver else t) <= t)
            if for_any_solver:
                self.model.row.add(squares <= t**2)

    def add_definitions(self, problem: Problem) -> None:
        """A nonlinear objective is stated as it is, since a local solver converges better without a row."""
        starts = problem.definitions.start
        for column, start in zip(self.columns, starts * self._stretches[: len(starts)], strict=False):
            column.set_value(float(start), skip_validation=True)
        unstretched = [x / stretch for x, stretch in zip(self.columns, self._stretches.tolist(), strict=True)]
        in_rows = set(problem.rows.used_columns().tolist())
        for column, expression in problem.definitions.stated_in(unstretched, pyo).items():
            if column in in_rows:
                self.model.row.add(self.columns[column] == self.stretch * expression)
            else:
                self._objective_terms[column] = self.stretch * expression

    def remove_rows(self, positions: Ints) -> None:
        for position in positions[::-1].tolist():
            if (row := self._rows.pop(position)) is not None:
                del self.model.row[row.index()]

    def set_cost(self, cost: Floats) -> None:
        costs = (cost * self.stretch / self._stretches).tolist()
        linear = [column for column in np.flatnonzero(cost).tolist() if column not in self._objective_terms]
        objective = dot([costs[column] for column in linear], [self.columns[column] for column in linear])
        self.model.objective.expr = objective + sum(costs[at] * f for at, f in self._objective_terms.items())

    def set_bounds(self, lower: Floats, upper: Floats) -> None:
        for column, low, high, stretch in zip(self.columns, lower, upper, self._stretches, strict=False):
            column.bounds = float(low * stretch), float(high * stretch)

    def ask_for_duals(self, is_wanted: bool) -> None:
        self.model.del_component("dual")
        if is_wanted:
            self.model.dual = pyo.Suffix(direction=pyo.Suffix.IMPORT)

    def values(self) -> Floats:
        # A variable that is in no row comes back without a value.
        values = np.nan_to_num(np.array([column.value for column in self.columns], dtype=np.float64))
        return values / self._stretches

    def duals(self) -> Floats | None:
        if not (found := self.model.component("dual")):
            return None
        return np.array([0.0 if row is None else found.get(row, 0.0) for row in self._rows])
