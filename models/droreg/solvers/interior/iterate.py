"""A primal-dual iterate for  minimise c'u  subject to  Gu + s = h,  s ≥ 0,  with multipliers z ≥ 0.

Steps are Mehrotra's, with Gondzio's correctors. Two things let rows join on the way:

- A row joins once the ellipsoid that the barrier draws around its block reaches it, with s z = μ.
- Each product s z aims at μ times the row's leverage in its block, so that rows which say the same share one
  weight and do not push the path aside.

An equation has no slack, and is held by a large weight on its residual (the proximal method of multipliers).
The slacks of some runs of rows may have to lie in a second-order cone, in place of being nonnegative.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import LinAlgError

from droreg.aliases import Floats, Mask
from droreg.lazy.matrices import Matrix
from droreg.solvers.interior import cones
from droreg.solvers.interior.normal import NormalEquations, Pattern
from droreg.solvers.interior.reduction import Reduction, Sides

_FIRST_PRODUCT = 5.0
_REACH = 1.5
_LEAST_LEVERAGE = 0.1
_CONE_LEVERAGE = 0.3  # for each of its rows. With less, steps are cut short by the cone's curved side.
_LEAST_CENTRING = 0.01
_CORRECTORS = 4
_JAMMED = 0.05
_STEP_SHARE = 0.99
_REFINEMENTS = 4
_REFINE_BELOW = 1e-4
# Every row gives way by this much per unit of its multiplier's step. Two points that all but coincide leave
# no interior between their rows, and this keeps those rows' weights finite.
_GIVE = 1e-12
_TINY = 1e-300
# A matrix of at least this order is factored in single precision, twice as fast, while that is accurate.
_WORTH_SINGLE = 600
_ROUGH_SHARE = 3.0
_ROUGH_UNTIL = 1e3  # times the least gap
_EQUATION_WEIGHT = 1e5
_LARGEST_EQUATION_WEIGHT = 1e10


@dataclass(frozen=True, eq=False)
class _Direction:
    u: Floats
    s: Floats
    z: Floats
    primal_room: float
    dual_room: float

    @property
    def progress(self) -> float:
        return min(self.primal_room, 1) + min(self.dual_room, 1)


class Iterate:
    def __init__(self, reduction: Reduction, least_gap: float, threads: int | None) -> None:
        self.sides = reduction.sides
        self._cost = reduction.cost
        self._layout = reduction.layout
        self._threads = threads
        self._equations = slice(reduction.n_equations)
        self._inequalities = slice(reduction.n_equations, None)
        self._cones = reduction.cones
        self.least_gap = least_gap
        order = self._layout.n_linking
        self._workspace = np.empty((order, order), np.float32 if order >= _WORTH_SINGLE else np.float64)
        self._pattern: Pattern | None = None
        self._normal: NormalEquations | None = None

        self.u = np.zeros(len(self._cost))
        self.s = np.maximum(self.sides.limits, 1.0)
        self.z = _FIRST_PRODUCT / self.s
        self.s[self._equations] = self.z[self._equations] = 0
        for rows in self._cones:
            limits = self.sides.limits[rows]
            self.s[rows] = self.z[rows] = 0
            self.s[rows.start] = head = max(2 * float(np.linalg.norm(limits)), 1.0)
            self.z[rows.start] = _FIRST_PRODUCT * len(limits) / head
        self._update_residuals()

    @property
    def gap(self) -> float:
        return float(self.s @ self.z)

    @property
    def mu(self) -> float:
        return self.gap / max(len(self.s[self._inequalities]), 1)

    @property
    def size(self) -> float:
        return float(np.abs(self.u).max() + np.abs(self.z).max(initial=0.0))

    @property
    def primal_error(self) -> float:
        """The largest violation of a row. A row that holds counts as 0, whatever its slack variable says."""
        violations = -(self._primal + self.s)
        violations[self._equations] = np.abs(violations[self._equations])
        for rows in self._cones:
            violations[rows] = cones.excess(-violations[rows])
        return float(violations.max(initial=0.0))

    @property
    def dual_error(self) -> float:
        return float(np.abs(self._dual).max(initial=0.0))

    @property
    def objective_error(self) -> float:
        """A bound on the distance between the primal and the dual objective."""
        return self.gap + float(abs(self._primal @ self.z) + abs(self._dual @ self.u))

    def reaches(self, sides: Sides) -> Mask:
        """Mark the inequalities that are violated, or near enough to be soon."""
        return np.asarray(sides.limits - sides.matrix @ self.u < _REACH * self._widths(sides.matrix))

    def admit(self, sides: Sides) -> None:
        s = np.maximum(np.abs(sides.limits - sides.matrix @ self.u), self._widths(sides.matrix))
        s = np.maximum(s, self.mu * 1e-3)
        self.s, self.z = np.append(self.s, s), np.append(self.z, self.mu / s)
        self.sides = self.sides.followed_by(sides)
        self._pattern = None
        self._update_residuals()

    def step(self, only_centre: bool = False) -> None:
        """Take one step. Pure centring steps make z feasible within a few iterations."""
        s = self.s
        z = self.z
        mu = self.mu
        gap = max(self.gap, _TINY)
        self._inverse = np.divide(1, s + _GIVE * z, out=np.zeros(len(s)), where=s > 0)
        self._weights = z * self._inverse
        self._weights[self._equations] = min(_EQUATION_WEIGHT / max(mu, _TINY), _LARGEST_EQUATION_WEIGHT)
        products = s * z
        self._scalings = [(rows, cones.ConeScaling(s[rows], z[rows])) for rows in self._cones]
        for rows, scaling in self._scalings:
            self._weights[rows] = scaling.diagonal
            products[rows] = scaling.products
        self._pattern = self._pattern or Pattern(self.sides.matrix, self._layout)
        if only_centre or gap < _ROUGH_UNTIL * self.least_gap:
            self._use_double_precision()
        self._normal = self._factored(self._pattern)
        shares = self._weights * self._normal.variances(self._pattern.blocks) + _LEAST_LEVERAGE
        for rows in self._cones:
            shares[rows] = 0
            shares[rows.start] = _CONE_LEVERAGE * (rows.stop - rows.start)
        shares /= shares.mean()

        if not only_centre:
            affine = self._direction(-products, refine=False)
            left = (s + min(affine.primal_room, 1) * affine.s) @ (z + min(affine.dual_room, 1) * affine.z)
            # A smaller gap than is needed would only cost accuracy.
            centre = mu * shares * min(max(float(left / gap) ** 3, _LEAST_CENTRING, self.least_gap / gap), 1)
            direction = self._corrected(centre - products - self._second_order(affine), centre)
        # Leave out the second-order correction after a poor predictor step, where it does harm.
        if only_centre or min(direction.primal_room, direction.dual_room) < _JAMMED:
            centre = mu * shares * (1 if only_centre or gap < 2 * self.least_gap else 0.5)
            direction = self._corrected(centre - products, centre)

        if self._is_rough and not self._is_near_enough(direction):
            self._use_double_precision()
        primal, dual = (min(_STEP_SHARE * room, 1) for room in (direction.primal_room, direction.dual_room))
        if not only_centre:
            primal = dual = min(primal, dual)
        self.u, self.s, self.z = (
            self.u + primal * direction.u,
            s + primal * direction.s,
            z + dual * direction.z,
        )
        if min(primal, dual) < _JAMMED:
            self._free_jammed_rows()
        self._update_residuals()

    @property
    def _is_rough(self) -> bool:
        return self._workspace.dtype == np.float32

    def _use_double_precision(self) -> None:
        if self._is_rough:
            self._workspace = np.empty(self._workspace.shape)

    def _factored(self, pattern: Pattern) -> NormalEquations:
        squares = [np.asarray(scaling.rank_one @ pattern.linking[rows]) for rows, scaling in self._scalings]
        try:
            return NormalEquations(pattern, self._weights, squares, self._workspace, self._threads)
        except LinAlgError:
            if not self._is_rough:
                raise
        self._use_double_precision()
        return self._factored(pattern)

    def _is_near_enough(self, direction: _Direction) -> bool:
        """Whether the dual residual that a direction leaves is small, beside the present one and the gap."""
        left = self._dual - direction.z @ self.sides.matrix
        is_smaller = np.abs(left).max() < max(self.dual_error / 2, self.mu)
        return bool(is_smaller and abs(left @ self.u) < _ROUGH_SHARE * self.gap)

    def _free_jammed_rows(self) -> None:
        """Move the products that are far below μ away from the boundary, at the price of some feasibility."""
        products = np.where(self.s > 0, self.s * self.z, np.inf)
        factors = np.sqrt(np.maximum(_JAMMED * self.mu / products, 1))
        for rows in self._cones:
            factors[rows] = 1
        self.s, self.z = self.s * factors, self.z * factors

    def _corrected(self, target: Floats, centre: Floats) -> _Direction:
        """Return the direction for a change of `target` in s z, with outlying products drawn inwards."""
        refine = (self.mu < _REFINE_BELOW and not self._is_rough) or self._equations.stop > 0
        direction = self._direction(target, refine)
        for _ in range(_CORRECTORS):
            if min(direction.primal_room, direction.dual_room) > 0.9:
                break
            primal, dual = (min(room + 0.3, 1) for room in (direction.primal_room, direction.dual_room))
            products = (self.s + primal * direction.s) * (self.z + dual * direction.z)
            inwards = np.maximum(products.clip(centre / 10, centre * 10) - products, -10 * centre)
            for rows in self._cones:
                inwards[rows] = 0
            target = target + inwards
            trial = self._direction(target, refine)
            if trial.progress < 1.01 * direction.progress:
                break
            direction = trial
        return direction

    def _direction(self, target: Floats, refine: bool) -> _Direction:
        assert self._normal is not None
        G = self.sides.matrix
        du, ds = np.zeros(len(self.u)), self._primal.copy()
        dz = target * self._inverse
        for rows, scaling in self._scalings:
            dz[rows] = scaling.multiplier_change(target[rows])
        dz -= self._weighted(ds)
        for count in range(1 + _REFINEMENTS * refine):
            residual = self._dual - dz @ G
            if count and np.abs(residual).max() < max(1e-11, self.dual_error / 100):
                break
            correction = self._normal.solve(residual)
            moved = np.asarray(G @ correction)
            du, ds, dz = du + correction, ds - moved, dz + self._weighted(moved)
        give = _GIVE * dz
        for rows in self._cones:
            give[rows] = 0
        ds += give
        ds[self._equations] = 0
        return _Direction(du, ds, dz, self._room(self.s, ds), self._room(self.z, dz))

    def _weighted(self, changes: Floats) -> Floats:
        weighted = self._weights * changes
        for rows, scaling in self._scalings:
            weighted[rows] = scaling.weighted(changes[rows])
        return weighted

    def _second_order(self, direction: _Direction) -> Floats:
        products = direction.s * direction.z
        for rows, scaling in self._scalings:
            products[rows] = scaling.second_order(direction.s[rows], direction.z[rows])
        return products

    def _room(self, values: Floats, changes: Floats) -> float:
        """Return the longest step that leaves the values nonnegative, or in their cones."""
        falls = -changes / values
        for rows in self._cones:
            falls[rows] = cones.steepest_fall(values[rows], changes[rows])
        return 1 / float(falls[self._inequalities].max(initial=1e-9))

    def _widths(self, matrix: Matrix) -> Floats:
        if self._normal is None:
            return np.zeros(matrix.shape[0])
        return np.sqrt(self.mu * self._normal.variances(matrix[:, self._layout.n_linking :]))

    def _update_residuals(self) -> None:
        self._primal: Floats = self.sides.limits - self.sides.matrix @ self.u - self.s
        self._dual: Floats = -self._cost - self.z @ self.sides.matrix
