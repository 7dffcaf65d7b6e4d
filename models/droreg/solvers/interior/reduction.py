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
class Sides:
    """Inequalities `matrix @ u ≤ limits`. Each is `signs` times one side of the problem's row `sources`."""

    matrix: Matrix
    limits: Floats
    sources: Ints
    signs: Floats


class Reduction:
    """In `sides`, the bound of column j counts as row −1 − j. The last of them lie in `cones`.

    `cost` is the problem's times `cost_factor`, which makes a block's multipliers about 1.
    """

    def __init__(self, problem: Problem) -> None:
        problem = with_epigraphs_as_equations(problem)
        self._substitution = substitution = Substitution(problem)
        others = np.flatnonzero(~substitution.is_solved)
        bounded = np.flatnonzero(np.isfinite([problem.lower, problem.upper]).any(axis=0))
        bounded = bounded[problem.lower[bounded] < problem.upper[bounded]]
        members = [np.column_stack([cones.heads, cones.tails]) for cones in problem.cones]
        in_cones = np.concatenate([np.arange(0), *(each.ravel() for each in members)])
        bounds = Rows.of(bounded[:, None], 1, problem.lower[bounded], problem.upper[bounded])
        rows = Rows.stack([problem.rows.take(others), bounds, Rows.of(in_cones[:, None], 1, lower=0)])
        sources = np.concatenate([others, -1 - bounded, -1 - in_cones])
        is_cone = np.arange(len(rows)) >= len(rows) - len(in_cones)

        reaches = structure(substitution.matrix)
        # A coefficient that happens to be zero, as on a grid, still shows which block its row belongs to.
        pattern = structure(structure(widened(rows.matrix, problem.width)) @ reaches)
        is_head = np.isin(np.arange(problem.width), [head for each in members for head in each[:, 0]])
        is_lazy = (sources >= problem.n_stated) | is_cone
        self.layout = find_layout(pattern, is_lazy, problem.is_linking @ reaches > 0, is_head @ reaches > 0)
        self._map = substitution.matrix[:, self.layout.order]

        n_blocks = sum(group.count for group in self.layout.groups)
        self.cost_factor = max(_COST_OF_A_BLOCK * n_blocks / problem.ordinary_objective, 1.0)
        self.set_cost(problem.cost)
        self.n_equations = int(np.count_nonzero(rows.lower == rows.upper))
        self.sides = self.sides_of(rows, sources)
        ends = len(self.sides.limits) - len(in_cones) + np.cumsum([0, *(each.size for each in members)])
        self.cones = [
            ConeRows(slice(start, end), each.shape[1])
            for start, end, each in zip(ends.tolist(), ends[1:].tolist(), members, strict=False)
        ]

    def set_cost(self, cost: Floats) -> None:
        self.cost: Floats = self.cost_factor * np.asarray(cost @ self._map)
        self._constant = float(cost @ self._substitution.offset)

    def sides_of(self, rows: Rows, sources: Ints) -> Sides:
        """Return each equation once, then the finite upper sides of the other rows, and then the lower."""
        offset = self._substitution.offset
        matrix = widened(rows.matrix, len(offset))
        is_equal = rows.lower == rows.upper
        above, below = ~is_equal & (rows.upper < np.inf), ~is_equal & (rows.lower > -np.inf)
        order = np.concatenate([np.flatnonzero(kind) for kind in (is_equal, above, below)])
        signs = np.where(np.arange(len(order)) < len(order) - below.sum(), 1.0, -1.0)
        limits = np.where(signs > 0, rows.upper[order], rows.lower[order]) - (matrix @ offset)[order]
        return Sides(scale_rows(matrix[order] @ self._map, signs), signs * limits, sources[order], signs)

    def objective(self, reduced: float) -> float:
        """Return the problem's objective, given c'u."""
        return self._constant + reduced / self.cost_factor

    def values(self, u: Floats) -> Floats:
        return np.asarray(self._map @ u + self._substitution.offset)

    def duals(self, problem: Problem, sources: Ints, signed_multipliers: Floats) -> Floats:
        """Return ∂objective/∂side for the rows of `problem`, which may have gained some since."""
        both = np.zeros(len(problem.rows) + problem.width)  # The bounds count back from the end.
        np.add.at(both, sources, -signed_multipliers / self.cost_factor)
        duals, reduced_costs = np.split(both, [len(problem.rows)])
        self._substitution.complete(problem, duals, reduced_costs[::-1])
        return duals
