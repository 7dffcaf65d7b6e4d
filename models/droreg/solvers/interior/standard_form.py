"""Restate a problem as  minimise c'u  subject to  Gu ≤ h,  of which the first rows are equations."""

from dataclasses import dataclass

import numpy as np

from droreg.aliases import Floats, Ints
from droreg.lazy import Rows
from droreg.lazy.matrices import Matrix, scale_rows, structure, widened
from droreg.solvers.interior.cones import ConeRows
from droreg.solvers.interior.layout import find_layout
from droreg.solvers.interior.presolve import Substitution, with_epigraphs_as_equations
from droreg.solvers.problem import Problem

_COST_OF_A_BLOCK = 4.0


@dataclass(frozen=True, eq=False)
class Inequalities:
    """Inequalities `matrix @ u ≤ limits`. Each is `signs` times one side of the problem's row `sources`."""

    matrix: Matrix
    limits: Floats
    sources: Ints
    signs: Floats


class StandardForm:
    """A problem after presolve, with its columns in the order of its `layout`.

    Among sources, the bound of column j counts as row −1 − j. The members of `cones` follow the bounds.
    `cost` is the problem's times `cost_factor`, which makes a block's multipliers about 1.
    """

    def __init__(self, problem: Problem) -> None:
        problem = with_epigraphs_as_equations(problem)
        self._substitution = substitution = Substitution(problem)
        self._members = [np.column_stack([cones.heads, cones.tails]) for cones in problem.cones]
        self._first = rows, sources = self._rows_left(problem)
        n_in_cones = sum(each.size for each in self._members)

        # A coefficient that happens to be zero, as on a grid, still shows which block its row belongs to.
        depends_on = structure(substitution.matrix)
        pattern = structure(structure(widened(rows.matrix, problem.width)) @ depends_on)
        is_head = np.zeros(problem.width, dtype=bool)
        for cones in problem.cones:
            is_head[cones.heads] = True
        is_lazy = (sources >= problem.n_stated) | (np.arange(len(rows)) >= len(rows) - n_in_cones)
        self.layout = find_layout(
            pattern, is_lazy, problem.is_linking @ depends_on > 0, is_head @ depends_on > 0
        )
        self._map = substitution.matrix[:, self.layout.order]

        n_blocks = sum(group.count for group in self.layout.groups)
        self.cost_factor = max(_COST_OF_A_BLOCK * n_blocks / problem.typical_objective, 1.0)
        self.set_cost(problem.cost)
        self.n_equations = int(np.count_nonzero(rows.lower == rows.upper))
        start = int(np.isfinite(np.append(rows.lower, rows.upper)).sum()) - self.n_equations - n_in_cones
        self.cones: list[ConeRows] = []
        for each in self._members:
            self.cones.append(ConeRows(slice(start, start := start + each.size), each.shape[1]))

    def pop_first_inequalities(self) -> Inequalities:
        """Return the rows that the problem started with. They are large, so they are not kept here."""
        first = self.inequalities(*self._first)
        del self._first
        return first

    def _rows_left(self, problem: Problem) -> tuple[Rows, Ints]:
        """Return the rows that were not solved, the bounds and the members of cones, with their sources."""
        others = np.flatnonzero(~self._substitution.is_solved)
        has_bound = np.isfinite(problem.lower) | np.isfinite(problem.upper)
        bounded = np.flatnonzero(has_bound & (problem.lower < problem.upper))
        in_cones = np.concatenate([np.arange(0), *(each.ravel() for each in self._members)])
        bounds = Rows.of(bounded[:, None], 1, problem.lower[bounded], problem.upper[bounded])
        rows = Rows.stack([problem.rows.take(others), bounds, Rows.of(in_cones[:, None], 1, lower=0)])
        return rows, np.concatenate([others, -1 - bounded, -1 - in_cones])

    def set_cost(self, cost: Floats) -> None:
        self.cost: Floats = self.cost_factor * np.asarray(cost @ self._map)
        self._constant = float(cost @ self._substitution.offset)

    def inequalities(self, rows: Rows, sources: Ints) -> Inequalities:
        """Return each equation once, then the finite upper sides of the other rows, and then the lower."""
        offset = self._substitution.offset
        matrix = widened(rows.matrix, len(offset))
        is_equal = rows.lower == rows.upper
        above, below = ~is_equal & (rows.upper < np.inf), ~is_equal & (rows.lower > -np.inf)
        order = np.concatenate([np.flatnonzero(kind) for kind in (is_equal, above, below)])
        signs = np.where(np.arange(len(order)) < len(order) - below.sum(), 1.0, -1.0)
        sides = np.where(signs > 0, rows.upper[order], rows.lower[order])
        limits = signs * (sides - np.asarray(matrix @ offset)[order])
        return Inequalities(scale_rows(matrix[order] @ self._map, signs), limits, sources[order], signs)

    def objective(self, reduced: float) -> float:
        """Return the problem's objective, given c'u."""
        return self._constant + reduced / self.cost_factor

    def values(self, u: Floats) -> Floats:
        return np.asarray(self._map @ u + self._substitution.offset)

    def reduced(self, values: Floats) -> Floats:
        """Return the u that gives these values to the columns that are kept."""
        return values[self._substitution.is_kept][self.layout.order]

    def duals(self, problem: Problem, sources: Ints, signed_multipliers: Floats) -> Floats:
        """Return ∂objective/∂side for the rows of `problem`, which may have gained some since."""
        both = np.zeros(len(problem.rows) + problem.width)  # The bounds count back from the end.
        np.add.at(both, sources, -signed_multipliers / self.cost_factor)
        duals, reduced_costs = np.split(both, [len(problem.rows)])
        self._substitution.complete(problem, duals, reduced_costs[::-1])
        return duals
