"""A lower bound, computed from the rows and from duals that are checked here.

For any multipliers y, and reduced costs r = c − A'y, every feasible x has

    c'x = y'Ax + r'x ≥ Σ_i y_i (the side of row i that y_i's sign picks) + Σ_j r_j (that bound of x_j).

Where that side or bound is infinite, y_i is set to zero, and r_j has to be zero already. In floating point
it never quite is, so an r_j as small as rounding is charged for a move of x_j by its own size plus one unit.
A cone counts as one column: its ray along which r falls fastest.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from droreg._util.deadline import Deadline
from droreg.aliases import Floats, Mask
from droreg.lazy.matrices import ROUNDING, Matrix, absolute, largest_in_rows, scale_rows
from droreg.lazy.norms.lp import dual_order, norm_gradient
from droreg.solvers.backend import SOLVER_TOLERANCE
from droreg.solvers.problem import Problem

_NEGLIGIBLE = 10 * SOLVER_TOLERANCE
_LARGE_COEFFICIENT = 1e4
_REPAIRS = 4
_DAMPING = 1e-14
_LONG_ROW = 1000  # entries


@dataclass(frozen=True)
class DualBound:
    """A lower bound on the minimum. `rounding` is how much of a gap floating point alone can explain."""

    bound: float
    source: str
    rounding: float = 0.0


class DualCertificate:
    """Duals of a problem's rows, and the bound that they prove near `values`. It may be −∞."""

    def __init__(self, problem: Problem, values: Floats, duals: Floats, typical_cost: float) -> None:
        self._problem = problem
        self._values = values
        self._typical_cost = typical_cost
        matrix = problem.matrix
        sides = np.where(duals > 0, problem.rows.lower, problem.rows.upper)
        self.duals, sides = (np.where(np.isfinite(sides), array, 0.0) for array in (duals, sides))
        reduced = problem.cost - matrix.T @ self.duals
        self._rays = _rays(problem, reduced)
        self.reduced: Floats = np.asarray(self._rays @ reduced)
        term_sizes = np.abs(problem.cost) + np.abs(self.duals) @ absolute(matrix)
        self._term_sizes: Floats = np.asarray(absolute(self._rays) @ term_sizes)

        is_rounding = np.abs(self.reduced) <= _NEGLIGIBLE * (
            typical_cost / self._leverage() + self._term_sizes
        )
        reach = np.where(is_rounding, 1 + np.abs(values), np.inf)
        lowest, highest = np.maximum(problem.lower, values - reach), np.minimum(problem.upper, values + reach)
        self.bound = float(self.duals @ sides + self.reduced @ np.where(self.reduced > 0, lowest, highest))
        self._is_stray: Mask = np.isinf(np.where(self.reduced > 0, problem.lower, problem.upper))
        self._charge = float(np.abs(self.reduced[self._is_stray]) @ reach[self._is_stray])

    def _leverage(self) -> Floats:
        """Return, for each column, the factor by which the test for a negligible reduced cost is tightened.

        A norm can have entries far larger than its bound. There, a tiny dual cancels a large reduced cost.
        """
        matrix = self._problem.matrix
        duals = np.abs(self.duals)
        factors = np.maximum(largest_in_rows(matrix) / _LARGE_COEFFICIENT, 1)
        if (factors == 1).all():
            return np.ones(matrix.shape[1])
        reaches = abs(self._rays) @ abs(matrix).sign().T
        weights = np.asarray(reaches @ (duals * factors))
        plain = np.asarray(reaches @ duals)
        return np.asarray(np.divide(weights, plain, out=np.ones(len(plain)), where=plain > 0))

    def rounding(self, origin: Floats) -> float:
        """Return the bound's rounding error once `origin` is added to the values."""
        sizes = np.abs(self._values) + np.abs(np.append(origin, np.zeros(len(self._values) - len(origin))))
        return float(ROUNDING * self._term_sizes @ sizes)

    def repaired(self, allowance: float, deadline: Deadline) -> DualCertificate:
        """Return corrected duals, if stray reduced costs lower the bound by more than `allowance`.

        Interior-point solvers, and those that print few digits, leave reduced costs that should be zero. Each
        step removes them by the least relative change of the duals and the other reduced costs.
        """
        tried = [self]
        while len(tried) <= _REPAIRS and tried[-1]._charge > allowance and not deadline.has_passed:
            try:
                duals = tried[-1].duals + tried[-1]._correction()
            except RuntimeError, MemoryError:  # The system is singular, or too large for SuperLU.
                break
            tried.append(DualCertificate(self._problem, self._values, duals, self._typical_cost))
        return max(tried, key=lambda multipliers: multipliers.bound)

    def _correction(self) -> Floats:
        rows = self._problem.rows
        freedom = np.abs(self.duals) + self._typical_cost * (rows.lower == rows.upper)
        weighted = scale_rows(self._problem.matrix @ self._rays.T, freedom)
        slack = np.where(self._is_stray, 0.0, self.reduced**2)
        damping = _DAMPING * (weighted.power(2).sum(axis=0) + slack) + (_DAMPING * self._typical_cost) ** 2
        # A long row, such as the sum of all residuals, would fill the normal equations. It borders them.
        is_long = np.diff(weighted.indptr) > _LONG_ROW
        short, long = weighted[~is_long], weighted[is_long]
        normal = short.T @ short + sparse.diags_array(slack + damping)
        system = sparse.block_array(
            [[normal, long.T], [long, -sparse.eye_array(long.shape[0])]], format="csc"
        )
        ordering: Any = "COLAMD" if is_long.any() else "MMD_AT_PLUS_A"  # MMD is slow on dense columns.
        factors = splu(system, ordering, diag_pivot_thresh=0, options={"SymmetricMode": True})
        step = factors.solve(np.append(self.reduced * self._is_stray, np.zeros(long.shape[0])))
        return np.asarray(freedom * (weighted @ step[: len(slack)]))


def _rays(problem: Problem, reduced: Floats) -> Matrix:
    """Return each column's direction as a row. A cone's head has its steepest ray, and its tail none."""
    rows = np.arange(problem.width)
    entries = np.ones(problem.width)
    for cones in problem.cones:
        rows[cones.tails] = cones.heads[:, None]
        entries[cones.tails] = -norm_gradient(reduced[cones.tails], dual_order(cones.order))
    return sparse.csr_array((entries, (rows, np.arange(problem.width))), shape=(problem.width,) * 2)
