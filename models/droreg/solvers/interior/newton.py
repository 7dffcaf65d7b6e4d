"""Newton's equations at one iterate, for any change in the products s z that is asked for:

G du + ds = the primal residual,    G'dz = the dual residual,    z ds + s dz = that change.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from droreg.aliases import Floats
from droreg.lazy.matrices import Matrix, fixed_width_matrix
from droreg.solvers.interior import cones
from droreg.solvers.interior.cones import ConeRows, ConeScaling
from droreg.solvers.interior.linking import Preconditioner
from droreg.solvers.interior.normal import NormalEquations
from droreg.solvers.interior.rows import SplitRows

_MAX_REFINEMENTS = 4
# Each row is relaxed by this times its multiplier's step. Two points that nearly coincide leave no interior
# between their rows, and this keeps those rows' weights finite.
_DUAL_REGULARISATION = 1e-12
_EQUATION_WEIGHT = 1e5
_MAX_EQUATION_WEIGHT = 1e10
TINY = 1e-300


@dataclass(frozen=True, eq=False)
class Constraints:
    """Gu + s = h. The first rows are equations, with s = 0. Some runs of s lie in cones. The rest are ≥ 0.

    `cone_matrices` repeats the rows of G for each such run.
    """

    G: SplitRows
    h: Floats
    n_equations: int
    cones: Sequence[ConeRows]
    cone_matrices: Sequence[Matrix]


@dataclass(frozen=True, eq=False)
class Direction:
    """`target` is the change in the products. The longest steps keep s and z in their cones."""

    target: Floats
    u: Floats
    s: Floats
    z: Floats
    max_primal_step: float
    max_dual_step: float

    @property
    def max_step(self) -> float:
        return min(self.max_primal_step, self.max_dual_step)

    @property
    def progress(self) -> float:
        return min(self.max_primal_step, 1) + min(self.max_dual_step, 1)


class NewtonEquations:
    """Each direction starts from the one before, so that it also corrects that one's error.

    An equation has no slack, and is enforced by a large weight on its residual (proximal multipliers).
    """

    def __init__(
        self,
        constraints: Constraints,
        s: Floats,
        z: Floats,
        residuals: tuple[Floats, Floats],
        preconditioner: Preconditioner,
    ) -> None:
        self.constraints = constraints
        self.s = s
        self.z = z
        primal, self._dual_residual = residuals
        self._inverse = np.divide(1, s + _DUAL_REGULARISATION * z, out=np.zeros(len(s)), where=s > 0)
        weights = z * self._inverse
        mu = max(float(s @ z) / max(len(s), 1), TINY)
        weights[: constraints.n_equations] = min(_EQUATION_WEIGHT / mu, _MAX_EQUATION_WEIGHT)
        self.products = s * z
        self._scalings = [(run, ConeScaling(run.of(s), run.of(z))) for run in constraints.cones]
        for run, scaling in self._scalings:
            run.of(weights)[:] = scaling.diagonal
            run.of(self.products)[:] = scaling.products

        # A cone's weights are a diagonal and an outer product. The product is one more row, of weight 1.
        self._G = constraints.G
        self._rank_ones = [_by_cone(scaling.rank_one) for _, scaling in self._scalings]
        for rank_one, matrix in zip(self._rank_ones, constraints.cone_matrices, strict=True):
            self._G = self._G.followed_by(SplitRows.of(rank_one @ matrix, self._G.layout))
        self._weights = np.append(weights, np.ones(len(self._G) - len(s)))
        self._border = self._G.border_rows
        self.normal = NormalEquations(self._G, self._weights, preconditioner)

        self._target = np.zeros(len(s))
        self._du = np.zeros(len(self._dual_residual))
        pairs = zip(self._rank_ones, constraints.cones, strict=True)
        self._ds = np.concatenate([primal, *(rank_one @ primal[run.rows] for rank_one, run in pairs)])
        self._dz = np.zeros(len(self._G))
        self._border_error = np.zeros(len(self._border))
        self._add_to_multipliers(-self._weights * self._ds)

    def direction(self, target: Floats, accuracy: float, refine: bool = False) -> Direction:
        """Return the direction that changes the products by `target`.

        An iterative solver stops at a dual residual of `accuracy`. If asked to `refine`, so does any other.
        """
        if target is not self._target:
            self._set_target(target)
        for _ in range(1 + _MAX_REFINEMENTS if refine else 1):
            residual = self._dual_residual - self._G.transpose_times(self._dz)
            if refine and np.abs(np.append(residual, self._border_error)).max(initial=0) < accuracy:
                break
            self._correct(residual, accuracy)

        height = len(self.s)
        dz = self._dz[:height].copy()
        ds = _DUAL_REGULARISATION * self._dz
        ds[self._border] += self._border_error
        for (run, _), rank_one in zip(self._scalings, self._rank_ones, strict=True):
            ds[run.rows] = 0
            dz[run.rows] += np.asarray(self._dz[height : height + rank_one.shape[0]] @ rank_one)
            height += rank_one.shape[0]
        ds = (ds + self._ds)[: len(dz)]
        ds[: self.constraints.n_equations] = 0
        return Direction(target, self._du, ds, dz, self._max_step(self.s, ds), self._max_step(self.z, dz))

    def second_order(self, direction: Direction) -> Floats:
        """Return the part of a full step's change in the products that these equations leave out."""
        products = direction.s * direction.z
        for run, scaling in self._scalings:
            run.of(products)[:] = scaling.second_order(run.of(direction.s), run.of(direction.z))
        return products

    def _set_target(self, target: Floats) -> None:
        change = target - self._target
        self._target = target
        dz = np.zeros(len(self._G))
        np.multiply(change, self._inverse, out=dz[: len(change)])
        for run, scaling in self._scalings:
            run.of(dz)[:] = scaling.multiplier_change(run.of(change))
        self._add_to_multipliers(dz)

    def _add_to_multipliers(self, dz: Floats) -> None:
        """In the border the change is left to the solve, since cancelling it there would lose digits."""
        self._border_error += dz[self._border] / self._weights[self._border]
        dz[self._border] = 0
        self._dz += dz

    def _correct(self, residual: Floats, accuracy: float) -> None:
        du, y = self.normal.solve(residual, -self._border_error, accuracy)
        moved = self._G.times(du)
        self._du = self._du + du
        self._ds -= moved
        self._border_error += moved[self._border] - y / self._weights[self._border]
        moved *= self._weights
        moved[self._border] = y
        self._dz += moved

    def _max_step(self, values: Floats, changes: Floats) -> float:
        """Return the longest step that leaves the values nonnegative, or in their cones."""
        rises = changes / values
        for run in self.constraints.cones:
            run.of(rises)[:] = -cones.steepest_fall(run.of(values), run.of(changes))
        return -1 / float(rises[self.constraints.n_equations :].min(initial=-1e-9))


def _by_cone(vectors: Floats) -> Matrix:
    """Return a row for each cone, with its vector in the places of that cone's rows."""
    return fixed_width_matrix(np.arange(vectors.size).reshape(vectors.shape), vectors)
