"""A primal-dual iterate for  minimise c'u  subject to  Gu + s = h,  s ≥ 0,  with multipliers z ≥ 0.

Steps are Mehrotra's, with Gondzio's correctors. Two things let rows join on the way:

- A row joins once the ellipsoid that the barrier draws around its block reaches it, with s z = μ.
- Each product s z aims at μ times the row's leverage in its block, so that rows which say the same share one
  weight and do not push the path aside.
"""

from dataclasses import replace

import numpy as np

from droreg.aliases import Floats, Mask
from droreg.solvers.interior import cones
from droreg.solvers.interior.linking import LinkingSolver
from droreg.solvers.interior.newton import Constraints, Direction, NewtonEquations
from droreg.solvers.interior.reduction import Reduction, Sides
from droreg.solvers.interior.rows import SplitRows

_FIRST_PRODUCT = 5.0
_REACH = 1.2
_LEAST_LEVERAGE = 0.2
_CONE_LEVERAGE = 0.3  # for each of its rows. With less, steps are cut short by the cone's curved side.
_LEAST_CENTRING = 0.1
_CORRECTORS = 3
_JAMMED = 0.05
_STEP_SHARE = 0.99
_REFINE_BELOW = 1e-4
_FINEST = 1e-11
_FEASIBLE = 1e-9
_TINY = 1e-300
_ROUGH = 1.0
_DUAL_LEAD = 1
_PRIMAL_LEAD = 1
_GAIN = 0.4
_BOX = 5
_POWER = 3
_ACC = 20
_NEW = 1


class Iterate:
    """A step replaces the arrays and never writes into them, so a shallow copy can go its own way."""

    def __init__(self, reduction: Reduction, least_gap: float) -> None:
        sides = reduction.sides
        in_cones = [sides.matrix[run.rows] for run in reduction.cones]
        G = SplitRows.of(sides.matrix, reduction.layout)
        self.constraints = Constraints(G, sides.limits, reduction.n_equations, reduction.cones, in_cones)
        self.least_gap = least_gap
        self._cost = reduction.cost
        self._linking = LinkingSolver()
        self._equations: NewtonEquations | None = None

        self.u = np.zeros(len(self._cost))
        self.s = np.maximum(sides.limits, 1.0)
        self.z = _FIRST_PRODUCT / self.s
        self.s[: reduction.n_equations] = self.z[: reduction.n_equations] = 0
        for run in reduction.cones:
            self.s[run.rows] = self.z[run.rows] = 0
            self.s[run.heads] = np.maximum(2 * np.linalg.norm(run.of(sides.limits), axis=1), 1.0)
            self.z[run.heads] = _FIRST_PRODUCT * run.length / self.s[run.heads]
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
    def expected_bound(self) -> float:
        """The dual objective that centring would lead to, if the residuals cost nothing to remove."""
        return float(self._cost @ self.u) - self.gap

    @property
    def dual_objective(self) -> float:
        return -float(self.constraints.h @ self.z)

    def reaches(self, sides: Sides) -> Mask:
        """Mark the inequalities that are violated, or near enough to be soon."""
        return np.asarray(sides.limits - sides.matrix @ self.u < _REACH * self._widths(sides))

    def admit(self, sides: Sides) -> None:
        slacks = sides.limits - sides.matrix @ self.u
        s = np.maximum(np.maximum(np.abs(slacks), self._widths(sides)), self.mu * 1e-3)
        z = _NEW * self.mu / s
        self.s, self.z = np.append(self.s, s), np.append(self.z, z)
        self._primal = np.append(self._primal, slacks - s)
        self._dual = self._dual - z @ sides.matrix
        old = self.constraints
        G = old.G.followed_by(SplitRows.of(sides.matrix, old.G.layout))
        self.constraints = replace(old, G=G, h=np.append(old.h, sides.limits))

    def step(self, only_centre: bool = False) -> None:
        """Take one step. Pure centring steps make z feasible within a few iterations."""
        s = self.s
        z = self.z
        gap = max(self.gap, _TINY)
        self._equations = None  # This frees the last step's factors first.
        self._equations = equations = NewtonEquations(
            self.constraints, s, z, (self._primal, self._dual), self._linking
        )
        products = equations.products
        aims = self.mu * self._shares(equations)
        accuracy = max(min(0.1, max(self.dual_error / _ACC, self.mu)), _FINEST)
        rough = max(_ROUGH * accuracy, self.mu)

        if not only_centre:
            affine = equations.direction(-products, rough)
            left = (s + min(affine.primal_room, 1) * affine.s) @ (z + min(affine.dual_room, 1) * affine.z)
            # A smaller gap than is needed would only cost accuracy.
            centre = aims * min(max(float(left / gap) ** _POWER, _LEAST_CENTRING, self.least_gap / gap), 1)
            direction = self._corrected(centre - products - equations.second_order(affine), centre, rough)
        # Leave out the second-order correction after a poor predictor step, where it does harm.
        if only_centre or direction.room < _JAMMED:
            centre = aims * (1 if only_centre or gap < 2 * self.least_gap else 0.5)
            direction = self._corrected(centre - products, centre, rough)
        if only_centre and direction.dual_room > 1:
            direction = equations.direction(direction.target, _FEASIBLE, refine=True)
        elif self.constraints.n_equations or self.mu < _REFINE_BELOW:
            direction = equations.direction(
                direction.target, min(accuracy, max(_FINEST, self.dual_error / 100)), refine=True
            )
        elif self._linking.is_iterative and rough > accuracy:
            direction = equations.direction(direction.target, accuracy)

        primal, dual = (min(_STEP_SHARE * room, 1) for room in (direction.primal_room, direction.dual_room))
        if not only_centre:
            primal, dual = min(primal, dual * _DUAL_LEAD), min(dual, primal * _PRIMAL_LEAD)
        self.u = self.u + primal * direction.u
        self.s = s + primal * direction.s
        self.z = z + dual * direction.z
        if min(primal, dual) < _JAMMED:
            self._free_jammed_rows()
        self._update_residuals()

    def _shares(self, equations: NewtonEquations) -> Floats:
        """Return the multiple of μ that each product aims at."""
        shares = equations.normal.leverages()[: len(self.s)] + _LEAST_LEVERAGE
        for run in self.constraints.cones:
            shares[run.rows] = 0
            shares[run.heads] = _CONE_LEVERAGE * run.length
        return np.asarray(shares / shares.mean())

    def _corrected(self, target: Floats, centre: Floats, accuracy: float) -> Direction:
        """Return the direction for a change of `target` in s z, with outlying products drawn inwards."""
        assert self._equations is not None
        direction = self._equations.direction(target, accuracy)
        for _ in range(_CORRECTORS):
            if direction.room > 0.9:
                break
            primal, dual = (min(room + _GAIN, 1) for room in (direction.primal_room, direction.dual_room))
            products = (self.s + primal * direction.s) * (self.z + dual * direction.z)
            inwards = np.maximum(products.clip(centre / _BOX, centre * _BOX) - products, -_BOX * centre)
            for run in self.constraints.cones:
                inwards[run.rows] = 0
            trial = self._equations.direction(direction.target + inwards, accuracy)
            if trial.progress < 1.01 * direction.progress:
                break
            direction = trial
        return direction

    def _free_jammed_rows(self) -> None:
        """Move the products that are far below μ away from the boundary, at the price of some feasibility."""
        products = np.where(self.s > 0, self.s * self.z, np.inf)
        factors = np.sqrt(np.maximum(_JAMMED * self.mu / products, 1))
        for run in self.constraints.cones:
            factors[run.rows] = 1
        self.s, self.z = self.s * factors, self.z * factors

    def _widths(self, sides: Sides) -> Floats:
        if self._equations is None:
            return np.zeros(len(sides.limits))
        return np.sqrt(self.mu * self._equations.normal.variances(sides.matrix))

    def _update_residuals(self) -> None:
        G = self.constraints.G
        self._primal: Floats = self.constraints.h - G.times(self.u) - self.s
        self._dual: Floats = -self._cost - G.transpose_times(self.z)
