"""A primal-dual iterate for  minimise c'u  subject to  Gu + s = h,  s ≥ 0,  with multipliers z ≥ 0.

Rows can join on the way. One does once the ellipsoid that the barrier draws around its block reaches it,
and it starts with s z = μ.
"""

from dataclasses import replace

import numpy as np

from droreg.aliases import Floats, Mask
from droreg.solvers.interior import cones
from droreg.solvers.interior.blocks import Ellipsoids
from droreg.solvers.interior.linking import Preconditioner
from droreg.solvers.interior.newton import TINY, Constraints, Direction, NewtonEquations
from droreg.solvers.interior.reduction import Reduction, Sides
from droreg.solvers.interior.rows import SplitRows
from droreg.solvers.interior.steering import JAMMED, Steering

_FIRST_PRODUCT = 5.0
_WAY_BACK = 0.1
_REACH = 1.2

# The least shares of the gap that a step aims at, and the gap that each unit of violation calls for.
_BOLDEST = 0.005
_BOLDEST_AS_ROWS_JOIN = 0.05
_GAP_PER_VIOLATION = 2

_STEP_SHARE = 0.99
_SHORT_STEP = 0.3
_STRAGGLERS = 2e-4  # as a share of the rows
_FEWEST_STRAGGLERS = 10
_STRAGGLER_FLOOR = 0.2
_STRAGGLERS_UNTIL_MU = 3e-6

# The dual residuals that directions are refined to.
_REFINE_BELOW_MU = 1e-4
_FEASIBLE = 1e-9
_FINEST = 1e-11


class Iterate:
    """A step replaces the arrays and never writes into them, so earlier ones can be kept."""

    _primal: Floats
    _dual: Floats

    def __init__(self, reduction: Reduction, sides: Sides, least_gap: float) -> None:
        in_cones = [sides.matrix[run.rows] for run in reduction.cones]
        G = SplitRows.of(sides.matrix, reduction.layout)
        self.constraints = Constraints(G, sides.limits, reduction.n_equations, reduction.cones, in_cones)
        self.least_gap = least_gap
        self._n_first_rows = len(sides.limits)
        self._cost = reduction.cost
        self._preconditioner = Preconditioner.DIAGONAL
        self._ellipsoids: list[Ellipsoids] = []

        self.u = np.zeros(len(self._cost))
        self.s, self.z = self._cold_start()
        self._update_residuals()

    def start_again(self, cost: Floats) -> None:
        """Take a new cost, and move a little of the way back to the first iterate, away from the boundary."""
        self._cost = cost
        self._preconditioner = Preconditioner.DIAGONAL
        self._ellipsoids = []
        s, z = self._cold_start()
        self.u = (1 - _WAY_BACK) * self.u
        self.s = self.s + _WAY_BACK * (s - self.s)
        self.z = self.z + _WAY_BACK * (z - self.z)
        self._update_residuals()

    @property
    def gap(self) -> float:
        return float(self.s @ self.z)

    @property
    def mu(self) -> float:
        return self.gap / max(len(self.s) - self.constraints.n_equations, 1)

    @property
    def size(self) -> float:
        return float(np.abs(self.u).max(initial=0.0) + np.abs(self.z).max(initial=0.0))

    @property
    def primal_error(self) -> float:
        """The largest violation of a row. A row that holds counts as 0, whatever its slack variable says."""
        violations = -(self._primal + self.s)
        equations = violations[: self.constraints.n_equations]
        np.abs(equations, out=equations)
        for run in self.constraints.cones:
            run.of(violations)[:] = cones.excess(-run.of(violations))
        return float(violations.max(initial=0.0))

    @property
    def dual_error(self) -> float:
        return float(np.abs(self._dual).max(initial=0.0))

    @property
    def objective_error(self) -> float:
        """A bound on the distance between the primal and the dual objective."""
        return self.gap + float(abs(self._primal @ self.z) + abs(self._dual @ self.u))

    @property
    def primal_objective(self) -> float:
        return float(self._cost @ self.u)

    @property
    def dual_objective(self) -> float:
        return -float(self.constraints.h @ self.z)

    def reaches(self, sides: Sides) -> Mask:
        """Mark the inequalities that are violated, or near enough to be soon."""
        return np.asarray(sides.limits - sides.matrix @ self.u < _REACH * self._widths(sides))

    def admit(self, sides: Sides) -> None:
        slacks = sides.limits - sides.matrix @ self.u
        s = np.maximum(np.maximum(np.abs(slacks), self._widths(sides)), self.mu * 1e-3)
        z = self.mu / s
        self.s, self.z = np.append(self.s, s), np.append(self.z, z)
        self._primal = np.append(self._primal, slacks - s)
        self._dual = self._dual - z @ sides.matrix
        old = self.constraints
        G = old.G.followed_by(SplitRows.of(sides.matrix, old.G.layout))
        self.constraints = replace(old, G=G, h=np.append(old.h, sides.limits))

    def step(self, only_centre: bool = False) -> None:
        """Take one step. Pure centring steps make z feasible within a few iterations."""
        residuals = self._primal, self._dual
        equations = NewtonEquations(self.constraints, self.s, self.z, residuals, self._preconditioner)
        # An iterative solver may leave a dual residual that is small beside the present one, or beside μ.
        accuracy = max(min(self.dual_error / 20, 0.1), self.mu, _FINEST)
        steering = Steering(equations, self.mu, accuracy)
        direction = steering.to_the_centre() if only_centre else self._onwards(steering)
        if only_centre and direction.dual_room > 1:
            direction = equations.direction(direction.target, _FEASIBLE, refine=True)
        elif self.constraints.n_equations or self.mu < _REFINE_BELOW_MU:
            accuracy = min(accuracy, max(self.dual_error / 100, _FINEST))
            direction = equations.direction(direction.target, accuracy, refine=True)
        self._preconditioner = equations.normal.linking.preconditioner
        self._ellipsoids = equations.normal.ellipsoids()
        self._move(direction, only_centre)
        self._update_residuals()

    def _onwards(self, steering: Steering) -> Direction:
        # A smaller gap than is needed would only cost accuracy. So would one that runs ahead of the rows.
        violations = float(np.maximum(-self._primal - self.s, 0)[self._n_first_rows :].sum())
        needed = max(self.least_gap, _GAP_PER_VIOLATION * violations) / max(self.gap, TINY)
        boldest = _BOLDEST_AS_ROWS_JOIN if len(self.s) > self._n_first_rows else _BOLDEST
        if (direction := steering.to_the_optimum(max(needed, boldest))).room >= JAMMED:
            return direction
        # After a poor predictor step, its second-order correction does harm.
        return steering.to_the_centre(1 if self.gap < 2 * self.least_gap else 0.5)

    def _move(self, direction: Direction, only_centre: bool) -> None:
        primal, dual = (min(_STEP_SHARE * room, 1) for room in (direction.primal_room, direction.dual_room))
        shorter = min(primal, dual)
        floor = 0.0
        if not only_centre and (longer := self._past_stragglers(direction)) > shorter:
            primal = dual = longer
            floor = _STRAGGLER_FLOOR
        # One length for both keeps the residuals in step with the gap. That matters less than a short step.
        elif not only_centre and shorter >= _SHORT_STEP:
            primal = dual = shorter
        s, z = self.s + primal * direction.s, self.z + dual * direction.z
        self.u = self.u + primal * direction.u
        self.s, self.z = (np.maximum(s, floor * self.s), np.maximum(z, floor * self.z)) if floor else (s, z)
        if min(primal, dual) < JAMMED and not floor:
            self._free_jammed_rows()

    def _past_stragglers(self, direction: Direction) -> float:
        """Return a step that all but a few rows allow. Among very many, some always stop a step short.

        Those few are held off the boundary, at the price of some feasibility. So it is not done near the end.
        """
        count = int(_STRAGGLERS * len(self.s))
        is_plain = not (self.constraints.cones or self.constraints.n_equations)
        if count < _FEWEST_STRAGGLERS or not is_plain or self.mu < _STRAGGLERS_UNTIL_MU:
            return 0.0
        rises = np.minimum(direction.s / self.s, direction.z / self.z)
        return (1 - _STRAGGLER_FLOOR / 2) / max(-float(np.partition(rises, count)[count]), 1.0)

    def _cold_start(self) -> tuple[Floats, Floats]:
        """Return s and z, for u = 0."""
        h = self.constraints.h
        s = np.maximum(h, 1.0)
        product = _FIRST_PRODUCT * max(float(np.abs(self._cost).sum()) / max(len(h), 1), 1.0)
        z = product / s
        s[: self.constraints.n_equations] = z[: self.constraints.n_equations] = 0
        for run, matrix in zip(self.constraints.cones, self.constraints.cone_matrices, strict=True):
            s[run.rows] = z[run.rows] = 0
            s[run.heads] = np.maximum(2 * np.linalg.norm(run.of(h), axis=1), np.sqrt(run.length))
            # The heads' multipliers will have to pay for their columns, such as a penalty at a large radius.
            heads: Floats = np.asarray(matrix[:: run.length].sum(axis=0))
            price = -float(heads @ self._cost) / max(float(heads @ heads), TINY)
            z[run.heads] = np.maximum(product * run.length / s[run.heads], price)
        return s, z

    def _free_jammed_rows(self) -> None:
        """Move the products that are far below μ away from the boundary, at the price of some feasibility."""
        products = np.where(self.s > 0, self.s * self.z, np.inf)
        factors = np.sqrt(np.maximum(JAMMED * self.mu / products, 1))
        for run in self.constraints.cones:
            factors[run.rows] = 1
        self.s, self.z = self.s * factors, self.z * factors

    def _widths(self, sides: Sides) -> Floats:
        variances = sum(
            (each.variances(sides.matrix) for each in self._ellipsoids), np.zeros(len(sides.limits))
        )
        return np.sqrt(self.mu * variances)

    def _update_residuals(self) -> None:
        G = self.constraints.G
        self._primal = self.constraints.h - G.times(self.u) - self.s
        self._dual = -self._cost - G.transpose_times(self.z)
