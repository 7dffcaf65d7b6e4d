"""A primal-dual iterate for  minimise c'u  subject to  Gu + s = h,  s ≥ 0,  with multipliers z ≥ 0.

Rows can be added between steps. One is added once it cuts its block's Dikin ellipsoid, which the barrier's
Hessian defines, and it starts with s z = μ.
"""

from dataclasses import replace

import numpy as np

from droreg.aliases import Floats, Mask
from droreg.solvers.interior import cones
from droreg.solvers.interior.blocks import Ellipsoids
from droreg.solvers.interior.linking import Preconditioner
from droreg.solvers.interior.newton import TINY, Constraints, Direction, NewtonEquations
from droreg.solvers.interior.predictor_corrector import PredictorCorrector
from droreg.solvers.interior.rows import SplitRows
from droreg.solvers.interior.standard_form import Inequalities, StandardForm

_INITIAL_MU = 5.0
_WARM_START_SHIFT = 0.1  # the share of the way back to the first iterate
_LEAST_NEW_SLACK = 0.1  # of μ
_DIKIN_RADIUS = 1.2

# A step aims at σ times the gap. It also leaves this much gap for each unit by which added rows are violated.
_MIN_SIGMA = 0.005
_MIN_SIGMA_WITH_ADDED_ROWS = 0.05
_GAP_PER_VIOLATION = 2

_FRACTION_TO_BOUNDARY = 0.99
_SHORT_STEP = 0.3
_MIN_USEFUL_STEP = 0.05
_MIN_PRODUCT = 0.05  # After a useless step, each s z is raised to this share of μ.

# Stragglers are the few rows that would cut a step short. The step passes them, and they stay positive.
_STRAGGLER_SHARE = 2e-4  # of the rows
_MIN_STRAGGLERS = 10
_STRAGGLER_FLOOR = 0.2  # the share of its s and z that each keeps
_STRAGGLERS_UNTIL_MU = 3e-6

# When directions get iterative refinement, and the dual residuals that they are refined to.
_REFINE_BELOW_MU = 1e-4
_FEASIBLE_RESIDUAL = 1e-9
_MIN_RESIDUAL = 1e-11


class Iterate:
    """A step replaces the arrays and never writes into them, so earlier ones can be kept."""

    _primal_residual: Floats
    _dual_residual: Floats

    def __init__(self, form: StandardForm, rows: Inequalities, min_gap: float) -> None:
        in_cones = [rows.matrix[run.rows] for run in form.cones]
        G = SplitRows.of(rows.matrix, form.layout)
        self.constraints = Constraints(G, rows.limits, form.n_equations, form.cones, in_cones)
        self.min_gap = min_gap
        self._n_first_rows = len(rows.limits)
        self._cost = form.cost
        self._has_cones = bool(form.cones)
        self._preconditioner = Preconditioner.DIAGONAL
        self._ellipsoids: list[Ellipsoids] = []

        self.u = np.zeros(len(self._cost))
        self.s, self.z = self._cold_start()
        self._update_residuals()

    def warm_start(self, cost: Floats) -> None:
        """Take a new cost, and move a little of the way back to the first iterate, away from the boundary."""
        self._cost = cost
        self._preconditioner = Preconditioner.DIAGONAL
        self._ellipsoids = []
        s, z = self._cold_start()
        self.u = (1 - _WARM_START_SHIFT) * self.u
        self.s = self.s + _WARM_START_SHIFT * (s - self.s)
        self.z = self.z + _WARM_START_SHIFT * (z - self.z)
        self._update_residuals()

    def resume(self, u: Floats, s: Floats, z: Floats) -> None:
        """Go on from an iterate of a similar problem. A row that it did not have yet has NaN."""
        is_new, mu = np.isnan(s), float(np.nanmean(s * z))
        slacks = self.constraints.h - self.constraints.G.times(u)
        self.u, self.s = u, np.where(is_new, np.maximum(np.abs(slacks), _LEAST_NEW_SLACK * mu), s)
        self.z = np.divide(mu, self.s, out=z.copy(), where=is_new)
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
        """The largest violation of a row. A satisfied row counts as 0, whatever its slack variable says."""
        violations = -(self._primal_residual + self.s)
        equations = violations[: self.constraints.n_equations]
        np.abs(equations, out=equations)
        for run in self.constraints.cones:
            run.of(violations)[:] = cones.excess(-run.of(violations))
        return float(violations.max(initial=0.0))

    @property
    def dual_error(self) -> float:
        return float(np.abs(self._dual_residual).max(initial=0.0))

    @property
    def objective_error(self) -> float:
        """A bound on the distance between the primal and the dual objective."""
        return self.gap + float(abs(self._primal_residual @ self.z) + abs(self._dual_residual @ self.u))

    @property
    def primal_objective(self) -> float:
        return float(self._cost @ self.u)

    @property
    def dual_objective(self) -> float:
        return -float(self.constraints.h @ self.z)

    def is_near(self, rows: Inequalities) -> Mask:
        """Mark the inequalities that are violated, or near enough to be soon."""
        return np.asarray(rows.limits - rows.matrix @ self.u < _DIKIN_RADIUS * self._dikin_widths(rows))

    def add_rows(self, rows: Inequalities) -> None:
        slacks = rows.limits - rows.matrix @ self.u
        s = np.maximum(np.maximum(np.abs(slacks), self._dikin_widths(rows)), self.mu * 1e-3)
        z = self.mu / s
        self.s, self.z = np.append(self.s, s), np.append(self.z, z)
        self._primal_residual = np.append(self._primal_residual, slacks - s)
        self._dual_residual = self._dual_residual - z @ rows.matrix
        old = self.constraints
        G = old.G.followed_by(SplitRows.of(rows.matrix, old.G.layout))
        self.constraints = replace(old, G=G, h=np.append(old.h, rows.limits))

    def step(self, only_centre: bool = False) -> None:
        """Take one step. Pure centring steps make z feasible within a few iterations."""
        residuals = self._primal_residual, self._dual_residual
        equations = NewtonEquations(self.constraints, self.s, self.z, residuals, self._preconditioner)
        # An iterative solver may leave a dual residual that is small beside the present one, or beside μ.
        accuracy = max(min(self.dual_error / 20, 0.1), self.mu, _MIN_RESIDUAL)
        method = PredictorCorrector(equations, self.mu, accuracy)
        direction = method.centring() if only_centre else self._towards_optimum(method)
        if only_centre and direction.max_dual_step > 1:
            direction = equations.direction(direction.target, _FEASIBLE_RESIDUAL, refine=True)
        elif self.constraints.n_equations or self.mu < _REFINE_BELOW_MU:
            accuracy = min(accuracy, max(self.dual_error / 100, _MIN_RESIDUAL))
            direction = equations.direction(direction.target, accuracy, refine=True)
        self._preconditioner = equations.normal.linking.preconditioner
        self._ellipsoids = equations.normal.ellipsoids()
        self._move(direction, only_centre)
        self._update_residuals()

    def _towards_optimum(self, method: PredictorCorrector) -> Direction:
        # Closing the gap beyond its tolerance, or before the added rows are met, would only cost accuracy.
        violations = float(np.maximum(-self._primal_residual - self.s, 0)[self._n_first_rows :].sum())
        needed = max(self.min_gap, _GAP_PER_VIOLATION * violations) / max(self.gap, TINY)
        min_sigma = _MIN_SIGMA_WITH_ADDED_ROWS if len(self.s) > self._n_first_rows else _MIN_SIGMA
        direction = method.predicted_and_corrected(max(needed, min_sigma))
        if direction.max_step >= _MIN_USEFUL_STEP:
            return direction
        # After a poor predictor step, its second-order correction does harm.
        return method.centring(1 if self.gap < 2 * self.min_gap else 0.5)

    def _move(self, direction: Direction, only_centre: bool) -> None:
        primal = min(_FRACTION_TO_BOUNDARY * direction.max_primal_step, 1)
        dual = min(_FRACTION_TO_BOUNDARY * direction.max_dual_step, 1)
        shorter = min(primal, dual)
        if not only_centre and (longer := self._step_past_stragglers(direction)) > shorter:
            self.u = self.u + longer * direction.u
            self.s = np.maximum(self.s + longer * direction.s, _STRAGGLER_FLOOR * self.s)
            self.z = np.maximum(self.z + longer * direction.z, _STRAGGLER_FLOOR * self.z)
            return
        # With cones, unequal lengths can leave the duals too rough to prove a bound.
        if self._has_cones and not only_centre and shorter >= _SHORT_STEP:
            primal = dual = shorter
        self.u = self.u + primal * direction.u
        self.s = self.s + primal * direction.s
        self.z = self.z + dual * direction.z
        if shorter < _MIN_USEFUL_STEP:
            self._raise_small_products()

    def _step_past_stragglers(self, direction: Direction) -> float:
        """Return a step that all but a few rows allow. Among very many, some always cut a step short.

        Keeping those few positive costs some feasibility, so it is not done near the end.
        """
        count = int(_STRAGGLER_SHARE * len(self.s))
        only_inequalities = not (self.constraints.cones or self.constraints.n_equations)
        if count < _MIN_STRAGGLERS or not only_inequalities or self.mu < _STRAGGLERS_UNTIL_MU:
            return 0.0
        rises = np.minimum(direction.s / self.s, direction.z / self.z)
        return (1 - _STRAGGLER_FLOOR / 2) / max(-float(np.partition(rises, count)[count]), 1.0)

    def _cold_start(self) -> tuple[Floats, Floats]:
        """Return s and z, for u = 0."""
        h = self.constraints.h
        s = np.maximum(h, 1.0)
        product = _INITIAL_MU * max(float(np.abs(self._cost).sum()) / max(len(h), 1), 1.0)
        z = product / s
        s[: self.constraints.n_equations] = z[: self.constraints.n_equations] = 0
        for run, matrix in zip(self.constraints.cones, self.constraints.cone_matrices, strict=True):
            s[run.rows] = z[run.rows] = 0
            s[run.heads] = np.maximum(2 * np.linalg.norm(run.of(h), axis=1), np.sqrt(run.length))
            # Dual feasibility needs a head's multiplier to match its column's cost, which can be large.
            heads: Floats = np.asarray(matrix[:: run.length].sum(axis=0))
            price = -float(heads @ self._cost) / max(float(heads @ heads), TINY)
            z[run.heads] = np.maximum(product * run.length / s[run.heads], price)
        return s, z

    def _raise_small_products(self) -> None:
        """Move the products that are far below μ away from the boundary, at the price of some feasibility."""
        products = np.where(self.s > 0, self.s * self.z, np.inf)
        factors = np.sqrt(np.maximum(_MIN_PRODUCT * self.mu / products, 1))
        for run in self.constraints.cones:
            factors[run.rows] = 1
        self.s, self.z = self.s * factors, self.z * factors

    def _dikin_widths(self, rows: Inequalities) -> Floats:
        """Return how far each row's activity varies over its block's Dikin ellipsoid."""
        variances = sum(
            (each.variances(rows.matrix) for each in self._ellipsoids), np.zeros(len(rows.limits))
        )
        return np.sqrt(self.mu * variances)

    def _update_residuals(self) -> None:
        G = self.constraints.G
        self._primal_residual = self.constraints.h - G.times(self.u) - self.s
        self._dual_residual = -self._cost - G.transpose_times(self.z)
