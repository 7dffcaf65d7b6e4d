"""Equations that only define absolute values.

An equation  a'x + p u − q v = b,  whose u and v are in no other row, prices the residual e = b − a'x. It adds
tilt × e + weight × |e|  to the cost, and its dual is  tilt + weight × t,  with t in [−1, 1].
"""

from dataclasses import replace

import numpy as np

from droreg.aliases import Floats
from droreg.lazy.matrices import Matrix
from droreg.solvers.problem import Problem


class SplitEquations:
    """A problem's terms. `rest` is the problem without their rows, and with their own columns left out."""

    def __init__(self, problem: Problem) -> None:
        entries = problem.matrix.tocoo()
        rows = problem.rows
        is_part = np.bincount(entries.col, minlength=problem.width) == 1
        is_part &= np.isfinite(problem.lower) & (problem.upper == np.inf) & (problem.cost > 0)
        parts = np.full((2, len(rows)), -1)
        factors = np.zeros((2, len(rows)))
        for side, sign in enumerate((1, -1)):
            found = is_part[entries.col] & (sign * entries.data > 0)
            parts[side, entries.row[found]] = entries.col[found]
            factors[side, entries.row[found]] = sign * entries.data[found]
        is_term = (parts >= 0).all(axis=0) & (rows.lower == rows.upper)
        self.rows = np.flatnonzero(is_term)
        self._parts = parts[:, is_term]
        self._factors = factors[:, is_term]
        self._least = problem.lower[self._parts]
        self._sides = rows.upper[is_term]

        is_other = np.ones(problem.width, dtype=bool)
        is_other[self._parts] = False
        self.other_rows = np.flatnonzero(~is_term)
        self.other_columns = np.flatnonzero(is_other)
        matrix = problem.matrix[:, self.other_columns]
        self.design: Matrix = matrix[self.rows]
        up, down = problem.cost[self._parts] / self._factors
        self.tilts = (up - down) / 2
        self.weights = (up + down) / 2
        self.targets: Floats = (
            self._sides - self._least[0] * self._factors[0] + self._least[1] * self._factors[1]
        )
        self.rest = Problem(
            problem.cost[is_other] - self.tilts @ self.design,
            problem.lower[is_other],
            problem.upper[is_other],
            problem.integer[is_other],
            replace(rows, matrix=matrix).take(~is_term),
        )

    def residuals(self, values: Floats) -> Floats:
        return np.asarray(self.targets - self.design @ values)

    def whole(self, values: Floats) -> Floats:
        """Return values of the rest with the terms' own columns put back."""
        whole = np.empty(len(values) + self._parts.size)
        whole[self.other_columns] = values
        left = self._sides - self.design @ values
        least = self._least * self._factors
        whole[self._parts] = np.maximum(least, [left + least[1], least[0] - left]) / self._factors
        return whole
