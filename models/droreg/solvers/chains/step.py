"""An LP of few columns and many absolute values, solved through its dual.

The dual has a row for each column, and for each term a column t in [−1, 1], which suits the simplex method.
Terms that are far from zero are grouped, and share one t. The answer is optimal for the ungrouped problem if
each group's t is the sign of all its terms.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from droreg._util.deadline import Deadline
from droreg._util.status import Status
from droreg.aliases import Floats, Ints, Mask
from droreg.lazy import Rows
from droreg.lazy.matrices import Matrix, group_means, stacked
from droreg.solvers.backend import SolverResult
from droreg.solvers.highs import Highs
from droreg.solvers.options import SolverOptions
from droreg.solvers.problem import Problem

# Residuals are clipped to this. Only the sign of a larger one matters, and its size costs accuracy.
_MAX_RESIDUAL = 1e4
_GROUP_GROWTH = 1.6
_ZERO = 1e-10
_REWARD = 1e-8
_SIMPLEX = SolverOptions("highs", solver_options={"highs": {"presolve": "off", "solver": "simplex"}})


def grouped(residuals: Floats, cells: Ints, singletons: int) -> Ints:
    """Return each term's group. A cell starts with `singletons` near zero, and its further groups grow."""
    sizes = np.abs(residuals)
    kinds = 3 * cells + np.where(sizes < _ZERO, 0, 1 + (residuals > 0))
    order = np.argsort(kinds + 0.5 * sizes / (1 + sizes))
    is_first = np.diff(kinds[order], prepend=-1) > 0
    places = np.arange(len(order))
    ranks = places - np.maximum.accumulate(places * is_first)
    geometric = np.log(np.maximum(ranks / singletons, 1)) // np.log(_GROUP_GROWTH)
    levels = np.where(ranks < singletons, -1 - ranks, geometric)
    groups = np.empty(len(order), dtype=np.intp)
    groups[order] = np.cumsum(is_first | (np.diff(levels, prepend=0) != 0)) - 1
    return groups


class GroupedLP:
    """Minimise  cost'x + Σ over groups of |Σ weights × (residuals − design x)|  within a problem's rows."""

    def __init__(
        self, problem: Problem, design: Matrix, residuals: Floats, weights: Floats, groups: Ints
    ) -> None:
        self._groups = groups
        self._n_rows = len(problem.rows)
        means, totals = group_means(groups, weights, np.arange(len(groups)), len(groups))
        self._totals = totals
        mean_residuals = means @ residuals.clip(-_MAX_RESIDUAL, _MAX_RESIDUAL)
        every = problem.rows_and_bounds
        lower = every.lower
        upper = every.upper
        is_equal = lower == upper
        below, above = np.flatnonzero(lower > -np.inf), np.flatnonzero(~is_equal & (upper < np.inf))
        self._sides = np.append(below, above)
        self._signs = np.append(~is_equal[below], -np.ones(len(above)))
        columns = stacked([means @ design, every.matrix[self._sides]])
        self._dual = Problem(
            -np.concatenate([mean_residuals, lower[below], upper[above]]),
            np.append(-totals, np.where(self._signs > 0, 0, -np.inf)),
            np.append(totals, np.where(self._signs < 0, 0, np.inf)),
            np.zeros(columns.shape[0], dtype=bool),
            Rows(sparse.csr_array(columns.T), problem.cost, problem.cost),
        )
        self._highs = Highs(_SIMPLEX)
        self._highs.load(self._dual)

    def solve(self, deadline: Deadline) -> SolverResult:
        """Return x as the values. The duals are each term's t, and then the rows'."""
        return self._primal_result(self._highs.solve(self._dual, deadline))

    def with_larger_duals(self, rows: Mask, deadline: Deadline) -> SolverResult:
        """Solve again. Where many duals are optimal, prefer those that are far from zero on these rows."""
        is_rewarded = np.isin(self._sides, np.flatnonzero(rows))
        self._highs.set_cost(
            self._dual.cost - np.append(0 * self._totals, _REWARD * self._signs * is_rewarded)
        )
        return self.solve(deadline)

    def _primal_result(self, answer: SolverResult) -> SolverResult:
        if answer.status is not Status.OPTIMAL or answer.values is None or answer.duals is None:
            return replace(answer, values=None, duals=None)
        group_duals, sides = np.split(answer.values, [len(self._totals)])
        duals = np.bincount(self._sides, sides, self._n_rows)[: self._n_rows]
        return replace(
            answer,
            values=-answer.duals,
            duals=np.append((group_duals / self._totals).clip(-1, 1)[self._groups], duals),
        )
