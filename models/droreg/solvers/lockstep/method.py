"""Mehrotra's interior-point method, with each of its steps taken in all the problems at once.

A term is split as r = above − below. Its *parts*, (above, below), are complementary to its *rooms*,
(high − z, z − low), where z is its multiplier. Both are arrays by side, problem and term.
"""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from droreg.aliases import Floats, Mask
from droreg.solvers.interior import cones
from droreg.solvers.lockstep.problems import STEEP, Problems
from droreg.solvers.options import TIGHT

_MAX_STEPS = 40
# Shares of the tolerance. Under a curved norm, a point is far less accurate than its objective.
_AIM = 0.05
_HOPELESS = 1e-6
_FRACTION_TO_BOUNDARY = 0.97
_REGULARISATION = 1e-13  # for collinear columns, as a share of the diagonal
_SIDES = np.array([1.0, -1.0])[:, None, None]


def solve(problems: Problems, tolerance: float) -> Floats:
    """Return each problem's optimum, or NaN where none was verified. Objectives should be of size 1."""
    iterate = _Iterate(problems)
    optima = np.full(problems.cost.shape, np.nan)
    aim = tolerance if tolerance > TIGHT else _AIM * tolerance
    is_open = np.ones(len(optima), dtype=bool)
    with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError):
        for _ in range(_MAX_STEPS):
            iterate.step(is_open)
            if (is_near := is_open & (iterate.gap < aim)).any():
                is_solved = is_near & problems.are_solved(iterate.u, iterate.z, iterate.cone_z, tolerance)
                optima[is_solved] = iterate.u[is_solved]
                is_open &= ~is_solved
            is_open &= iterate.gap > _HOPELESS * tolerance
            if not is_open.any():
                break
    return optima


@dataclass(frozen=True, eq=False)
class _Direction:
    """The changes of the parts and the rooms are shares of their values."""

    u: Floats
    parts: Floats
    rooms: Floats
    cone_s: Floats
    cone_z: Floats


class _Iterate:
    def __init__(self, problems: Problems) -> None:
        self._problems = problems
        self._count, self._n_cones, _ = problems.cone_constants.shape
        low, high = problems.slopes
        self._n_products = 2 * low.shape[1] + self._n_cones
        # Multipliers that start too small take many steps to grow, so those of constraints outweigh the cost.
        price = 3 * np.abs(problems.cost).sum(axis=1, keepdims=True) + 0.03
        n_constraints = problems.is_constraint.sum(axis=1, keepdims=True) + self._n_cones
        products = 1 / self._n_products + problems.is_constraint * price / np.maximum(n_constraints, 1)
        z = np.where(problems.is_constraint, products, (low + high) / 2)

        self.u = np.zeros(problems.cost.shape)
        self._rooms = np.stack([high - z, z - low])
        is_chargeable = self._rooms < STEEP / 2
        self._parts = products / self._rooms + is_chargeable * np.maximum(_SIDES * problems.targets, 0)
        vectors = problems.cone_vectors(self.u)
        self._cone_s, self.cone_z = np.zeros((2, *vectors.shape))
        self._cone_s[:, 0] = np.maximum(2 * np.linalg.norm(vectors, axis=1), 1)
        self.cone_z[:, :1] = self._by_cone(price)
        self._measure()

    def step(self, is_open: Mask) -> None:
        self._linearise()
        predictor = self._direction(0.0, -self._scaling.products)
        mu = (1 - self._length(predictor, 1.0)) ** 3 * self.gap[:, None] / self._n_products
        cone_target = -self._scaling.products - self._scaling.second_order(predictor.cone_s, predictor.cone_z)
        cone_target[:, :1] += self._by_cone(mu)
        corrector = self._direction(mu / self._products - predictor.parts * predictor.rooms, cone_target)
        length = self._length(corrector, _FRACTION_TO_BOUNDARY) * is_open[:, None]

        self.u = self.u + length * corrector.u
        self._parts *= 1 + length * corrector.parts
        self._rooms *= 1 + length * corrector.rooms
        self._cone_s += self._by_cone(length) * corrector.cone_s
        self.cone_z += self._by_cone(length) * corrector.cone_z
        self._measure()

    def _measure(self) -> None:
        self.z = self._problems.slopes[0] + self._rooms[1]
        self._products = self._parts * self._rooms
        in_cones = (self._cone_s * self.cone_z).reshape(self._count, -1)
        self.gap: Floats = self._products.sum(axis=2).sum(axis=0) + in_cones.sum(axis=1)

    def _linearise(self) -> None:
        problems = self._problems
        self._residuals = problems.targets - problems.falls(self.u)
        self._weights = 1 / np.add(*(self._parts / self._rooms))
        self._scaling = cones.ConeScaling(self._cone_s, self.cone_z)
        self._cone_residuals = problems.cone_vectors(self.u) - self._cone_s
        self._hessian = problems.hessian(self._weights, self._scaling)
        diagonals = np.einsum("mii->mi", self._hessian)
        diagonals += _REGULARISATION * (diagonals + 1e-3)

    def _direction(self, shares: Floats | float, cone_target: Floats) -> _Direction:
        """Aim the terms' products at these shares of their values, and change the cones' by `cone_target`."""
        problems, scaling = self._problems, self._scaling
        residuals = self._residuals - np.subtract(*(shares * self._parts))
        cone_dz = scaling.multiplier_change(cone_target) - scaling.weighted(self._cone_residuals)
        gradient = problems.gradient(self.z + self._weights * residuals, self.cone_z + cone_dz)
        du = np.linalg.solve(self._hessian, -gradient[..., None])[..., 0]
        rooms = _SIDES * (self._weights * (problems.falls(du) - residuals)) / self._rooms
        moves = problems.cone_moves(du)
        cone_ds = self._cone_residuals + moves
        return _Direction(du, shares - 1 - rooms, rooms, cone_ds, cone_dz - scaling.weighted(moves))

    def _length(self, direction: _Direction, fraction: float) -> Floats:
        """Return each problem's step, as a column: a fraction of the way to the boundary, and at most 1."""
        in_cones = cones.steepest_fall(
            np.vstack([self._cone_s, self.cone_z]), np.vstack([direction.cone_s, direction.cone_z])
        )
        changes = [direction.parts, direction.rooms, -in_cones.reshape(2, self._count, -1)]
        steepest = np.min([each.min(axis=2, initial=-fraction) for each in changes], axis=(0, 1))
        return np.asarray(-fraction / steepest[:, None])

    def _by_cone(self, by_problem: Floats) -> Floats:
        return by_problem.repeat(self._n_cones, axis=0)
