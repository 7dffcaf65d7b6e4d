"""Remove columns from a problem: those that are fixed, and those that an equation can be solved for.

What is left is in new variables u, with  x = Tu + t.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from droreg.aliases import Floats, Ints, Mask
from droreg.lazy import Rows
from droreg.lazy.matrices import Matrix, scale_rows
from droreg.solvers.backend import SOLVER_TOLERANCE
from droreg.solvers.problem import Problem

_MIN_PIVOT = 1e-3
_MAX_PIVOT_ROWS = 4  # Every row with a pivot's column gains the entries of its equation.


@dataclass(frozen=True, eq=False)
class _Pivots:
    """Column `columns[r]` is solved for in row `rows[r]`, and is in none of the other rows here."""

    rows: Ints
    columns: Ints
    coefficients: Floats


class Substitution:
    """`matrix` is T and `offset` is t. `is_kept` marks the columns that remain, as u."""

    def __init__(self, problem: Problem) -> None:
        is_fixed = problem.lower == problem.upper
        self._rounds = _pivot_rounds(problem, ~is_fixed & ~problem.is_linking)
        self.is_kept: Mask = ~is_fixed
        self.is_solved: Mask = np.zeros(len(problem.rows), dtype=bool)
        self.offset: Floats = np.where(is_fixed, problem.lower, 0.0)
        for pivots in self._rounds:
            self.is_kept[pivots.columns] = False
            self.is_solved[pivots.rows] = True

        identity = sparse.eye_array(problem.width, format="csr")
        self.matrix: Matrix = identity[:, self.is_kept]
        # pivot = (side − the rest of its row) / its coefficient. The rest may contain later rounds' pivots.
        for pivots in reversed(self._rounds):
            equations = scale_rows(problem.matrix[pivots.rows], 1 / pivots.coefficients)
            sides = problem.rows.upper[pivots.rows] / pivots.coefficients
            self.offset[pivots.columns] = sides - equations @ self.offset
            self.matrix = self.matrix - identity[:, pivots.columns] @ (equations @ self.matrix)

    def complete(self, problem: Problem, duals: Floats, reduced_costs: Floats) -> None:
        """Fill in the duals of the equations that were solved, to leave their pivots these reduced costs."""
        for pivots in self._rounds:
            residual = problem.cost - duals @ problem.matrix - reduced_costs
            duals[pivots.rows] = residual[pivots.columns] / pivots.coefficients


def with_epigraphs_as_equations(problem: Problem) -> Problem:
    """Turn  a'x ≤ t  into an equation, where t has a cost and no other row, so that t can be substituted.

    That is valid if the bounds of x imply the lower bound of t, which is then dropped.
    """
    entries = problem.matrix.tocoo()
    rows = problem.rows
    is_singleton = np.bincount(entries.col, minlength=problem.width) == 1
    is_one_sided = np.isinf(rows.lower) & np.isfinite(rows.upper)
    is_bound = (
        (is_singleton & (problem.cost > 0))[entries.col] & is_one_sided[entries.row] & (entries.data < 0)
    )
    is_bound &= ~problem.is_linking[entries.col]

    ends = np.where(entries.data > 0, problem.lower[entries.col], problem.upper[entries.col])
    ends[is_bound] = problem.lower[entries.col[is_bound]]
    least = np.bincount(entries.row, entries.data * np.where(entries.data != 0, ends, 0), len(rows))
    is_tight = (np.bincount(entries.row, is_bound, len(rows)) == 1) & (least >= rows.upper - SOLVER_TOLERANCE)
    lower = problem.lower.copy()
    lower[entries.col[is_bound & is_tight[entries.row]]] = -np.inf
    return replace(problem, lower=lower, rows=replace(rows, lower=np.where(is_tight, rows.upper, rows.lower)))


def _pivot_rounds(problem: Problem, is_candidate: Mask) -> list[_Pivots]:
    """In each round, take a column from each equation that has one in no other equation that is left."""
    counts = np.bincount(problem.matrix.indices, minlength=problem.width)
    is_candidate = is_candidate & (counts <= _MAX_PIVOT_ROWS)
    equations = np.flatnonzero(problem.rows.lower == problem.rows.upper)
    rounds = []
    while len(equations):
        pivots = _pivots(problem.rows, equations, is_candidate, counts)
        if not len(pivots.rows):
            break
        rounds.append(pivots)
        equations = np.setdiff1d(equations, pivots.rows, assume_unique=True)
        if len(rounds) == _MAX_PIVOT_ROWS:  # A long chain of equations would fill the rows in.
            break
    return rounds


def _pivots(rows: Rows, equations: Ints, is_candidate: Mask, counts: Ints) -> _Pivots:
    entries = rows.matrix[equations].tocoo()
    is_singleton = is_candidate & (np.bincount(entries.col, minlength=len(counts)) == 1)
    usable = np.flatnonzero(is_singleton[entries.col] & (np.abs(entries.data) >= _MIN_PIVOT))
    usable = usable[np.argsort(counts[entries.col[usable]], kind="stable")]
    chosen = usable[np.unique(entries.row[usable], return_index=True)[1]]
    return _Pivots(equations[entries.row[chosen]], entries.col[chosen].astype(np.intp), entries.data[chosen])
