"""Newton's equations at one iterate, for any change in the products s z that is asked for:

G du + ds = the primal residual,    G'dz = the dual residual,    z ds + s dz = that change.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from droreg.aliases import Floats
from droreg.lazy.matrices import Matrix
from droreg.solvers.interior import cones
from droreg.solvers.interior.cones import ConeRows, ConeScaling
from droreg.solvers.interior.linking import LinkingSolver
from droreg.solvers.interior.normal import NormalEquations
from droreg.solvers.interior.rows import SplitRows

_REFINEMENTS = 4
# Every row gives way by this much per unit of its multiplier's step. Two points that all but coincide leave
# no interior between their rows, and this keeps those rows' weights finite.
_GIVE = 1e-12
_EQUATION_WEIGHT = 1e5
_LARGEST_EQUATION_WEIGHT = 1e10
_TINY = 1e-300


@dataclass(frozen=True, eq=False)
class Constraints:
    """Gu + s = h. The first rows are equations, with s = 0. Some runs of s lie in cones, and the rest are ≥ 0.

    `cone_matrices` repeats the rows of G for each such run.
    """

    G: SplitRows
    h: Floats
    n_equations: int
    cones: Sequence[ConeRows]
    cone_matrices: Sequence[Matrix]


@dataclass(frozen=True, eq=False)
class Direction:
    """`target` is the change in the products. The rooms are the longest steps that keep s and z valid."""

    target: Floats
    u: Floats
    s: Floats
    z: Floats
    primal_room: float
    dual_room: float

    @property
    def room(self) -> float:
        return min(self.primal_room, self.dual_room)

    @property
    def progress(self) -> float:
        return min(self.primal_room, 1) + min(self.dual_room, 1)


class NewtonEquations:
    """Each direction starts from the one before, so that it also corrects that one's error.

    An equation has no slack, and is held by a large weight on its residual: the proximal method of multipliers.
    """

    def __init__(
        self,
        constraints: Constraints,
        s: Floats,
        z: Floats,
        residuals: tuple[Floats, Floats],
        linking: LinkingSolver,
    ) -> None:
        self._constraints = constraints
        self._s = s
        self._z = z
        primal, self._dual_residual = residuals
        self._inverse = np.divide(1, s + _GIVE * z, out=np.zeros(len(s)), where=s > 0)
        self._weights = z * self._inverse
        mu = max(float(s @ z) / max(len(s), 1), _TINY)
        self._weights[: constraints.n_equations] = min(_EQUATION_WEIGHT / mu, _LARGEST_EQUATION_WEIGHT)
        self.products = s * z
        self._scalings = [(run, ConeScaling(run.of(s), run.of(z))) for run in constraints.cones]
        for run, scaling in self._scalings:
            run.of(self._weights)[:] = scaling.diagonal
            run.of(self.products)[:] = scaling.products

        G = self._with_rank_one_rows()
        self._n_border = len(G.border_rows)
        weights = np.append(self._weights, np.ones(len(G) - len(s)))
        self.normal = NormalEquations(G, weights, linking)

        self._target = np.zeros(len(s))
        self._du = np.zeros(len(self._dual_residual))
        self._ds = primal.copy()
        self._dz = np.zeros(len(s))
        self._border_error = np.zeros(len(constraints.G.border_rows))
        self._add_to_multipliers(-self._weighted(primal))

    def direction(self, target: Floats, accuracy: float, refine: bool = False) -> Direction:
        """Return the direction that changes the products by `target`.

        An iterative solver stops at a dual residual of `accuracy`. If asked to `refine`, so does any other.
        """
        change = target - self._target
        self._target = target
        dz = change * self._inverse
        for run, scaling in self._scalings:
            run.of(dz)[:] = scaling.multiplier_change(run.of(change))
        self._add_to_multipliers(dz)
        for count in range(1 + _REFINEMENTS * refine):
            residual = self._dual_residual - self._constraints.G.transpose_times(self._dz)
            if count and max(np.abs(residual).max(), np.abs(self._border_error).max(initial=0)) < accuracy:
                break
            self._correct(residual, accuracy)

        ds = _GIVE * self._dz
        for run in self._constraints.cones:
            ds[run.rows] = 0
        ds += self._ds
        ds[self._constraints.G.border_rows] += self._border_error
        ds[: self._constraints.n_equations] = 0
        return Direction(target, self._du, ds, self._dz, self._room(self._s, ds), self._room(self._z, self._dz))

    def second_order(self, direction: Direction) -> Floats:
        """Return the part of a full step's change in the products that these equations leave out."""
        products = direction.s * direction.z
        for run, scaling in self._scalings:
            run.of(products)[:] = scaling.second_order(run.of(direction.s), run.of(direction.z))
        return products

    def _add_to_multipliers(self, dz: Floats) -> None:
        """In the border the change is left to the solve, since adding it here and cancelling it loses digits."""
        border = self._constraints.G.border_rows
        self._border_error += dz[border] / self._weights[border]
        dz[border] = 0
        self._dz = self._dz + dz

    def _correct(self, residual: Floats, accuracy: float) -> None:
        G = self._constraints.G
        border = G.border_rows
        border_right = np.append(-self._border_error, np.zeros(self._n_border - len(border)))
        du, y = self.normal.solve(residual, border_right, accuracy)
        moved = G.times(du)
        dz = self._weighted(moved)
        dz[border] = y[: len(border)]
        self._border_error += moved[border] - dz[border] / self._weights[border]
        self._du = self._du + du
        self._ds -= moved
        dz += self._dz
        self._dz = dz

    def _with_rank_one_rows(self) -> SplitRows:
        """A cone's weights are a diagonal and an outer product. That is one more row, of weight 1."""
        G = self._constraints.G
        for (run, scaling), matrix in zip(self._scalings, self._constraints.cone_matrices, strict=True):
            height = matrix.shape[0]
            arrays = scaling.rank_one.ravel(), np.arange(height), np.arange(0, height + 1, run.length)
            G = G.followed_by(SplitRows.of(sparse.csr_array(arrays) @ matrix, G.layout))
        return G

    def _weighted(self, changes: Floats) -> Floats:
        weighted = self._weights * changes
        for run, scaling in self._scalings:
            run.of(weighted)[:] = scaling.weighted(run.of(changes))
        return weighted

    def _room(self, values: Floats, changes: Floats) -> float:
        """Return the longest step that leaves the values nonnegative, or in their cones."""
        rises = changes / values
        for run in self._constraints.cones:
            run.of(rises)[:] = -cones.steepest_fall(run.of(values), run.of(changes))
        return -1 / float(rises[self._constraints.n_equations :].min(initial=-1e-9))
