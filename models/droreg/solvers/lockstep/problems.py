"""Problems in a few free variables u. Every array but a `design` has a first axis for the problems.

    minimise    offset + cost'u + Σ_i max(low_i r_i, high_i r_i),    with each term r_i affine in u
    subject to  ‖tail‖₂ ≤ head,    for some vectors (head, *tail) that are affine in u

A constraint r_i ≤ 0 is a term with the slopes 0 and `STEEP`.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from droreg.aliases import Floats, Mask
from droreg.lazy.matrices import AnyMatrix
from droreg.solvers.interior import cones

STEEP = 1e6
_ROW_TOLERANCE = 1e-8
_ABSOLUTE_SHARE = 0.01  # of the tolerance, for an objective near zero


class SharedDesign:
    """A matrix A that every problem has, with the products that make A' diag(d) A one multiplication."""

    def __init__(self, matrix: AnyMatrix) -> None:
        self.matrix = matrix
        self.length, self.width = matrix.shape
        first, second = np.triu_indices(self.width)
        self._products = matrix[:, first] * matrix[:, second]
        self._places = np.empty((self.width, self.width), dtype=np.intp)
        self._places[first, second] = self._places[second, first] = np.arange(len(first))

    def grams(self, weights: Floats) -> Floats:
        """Return A' diag(d) A for each row d of `weights`."""
        return np.asarray(weights @ self._products).take(self._places, axis=1)


@dataclass(frozen=True, eq=False)
class Terms:
    """The terms  r = targets − design @ u. `low` and `high` are broadcast to the shape of `targets`."""

    design: SharedDesign
    targets: Floats
    low: Floats | float
    high: Floats | float

    def times(self, u: Floats) -> Floats:
        return np.asarray(u @ self.design.matrix.T)

    def transposed_times(self, z: Floats) -> Floats:
        return np.asarray(z.reshape(-1, self.design.length) @ self.design.matrix)

    def gram(self, weights: Floats) -> Floats:
        return self.design.grams(weights.reshape(-1, self.design.length))


@dataclass(frozen=True, eq=False)
class MappedTerms(Terms):
    """Several blocks of terms,  r = targets − design @ maps @ u. The blocks are the second axis."""

    maps: Floats

    def times(self, u: Floats) -> Floats:
        return (
            super().times(np.matvec(self.maps, u[:, None]).reshape(-1, self.design.width)).reshape(len(u), -1)
        )

    def transposed_times(self, z: Floats) -> Floats:
        return np.asarray(np.vecmat(super().transposed_times(z).reshape(len(z), -1), _stacked(self.maps)))

    def gram(self, weights: Floats) -> Floats:
        products = super().gram(weights).reshape(*self.maps.shape[:3], -1) @ self.maps
        return np.asarray(_stacked(self.maps).mT @ _stacked(products))


@dataclass(frozen=True, eq=False)
class Problems:
    """The cones' vectors are `cone_constants + cone_maps @ u`, by problem, cone and entry.

    Methods take and return the terms of a problem as one row, and the vector of each cone as one row.
    """

    offset: Floats
    cost: Floats
    terms: list[Terms]
    cone_maps: Floats
    cone_constants: Floats

    @cached_property
    def targets(self) -> Floats:
        return self._joined([each.targets for each in self.terms])

    @cached_property
    def slopes(self) -> tuple[Floats, Floats]:
        low = self._joined([np.broadcast_to(each.low, each.targets.shape) for each in self.terms])
        return low, self._joined([np.broadcast_to(each.high, each.targets.shape) for each in self.terms])

    @cached_property
    def is_constraint(self) -> Mask:
        return np.asarray(self.slopes[1] == STEEP)

    def falls(self, u: Floats) -> Floats:
        """Return how far u lowers each term."""
        return self._joined([each.times(u) for each in self.terms])

    def cone_moves(self, u: Floats) -> Floats:
        """Return how far u moves each cone's vector."""
        return np.asarray(np.matvec(self.cone_maps, u[:, None])).reshape(-1, self.cone_maps.shape[2])

    def cone_vectors(self, u: Floats) -> Floats:
        return self.cone_moves(u) + self.cone_constants.reshape(-1, self.cone_maps.shape[2])

    def gradient(self, z: Floats, cone_z: Floats) -> Floats:
        """Return that of the Lagrangian, under these multipliers."""
        gradient = self.cost - np.vecmat(cone_z.reshape(len(z), -1), _stacked(self.cone_maps))
        for terms, own in self._slices:
            gradient -= terms.transposed_times(z[:, own])
        return np.asarray(gradient)

    def hessian(self, weights: Floats, scaling: cones.ConeScaling) -> Floats:
        """Return the matrix of Newton's equations, given the weight of each term and each cone."""
        maps = _stacked(self.cone_maps)
        axes = np.vecmat(scaling.rank_one.reshape(self.cone_constants.shape), self.cone_maps)
        weighted = np.hstack([scaling.diagonal.reshape(*maps.shape[:2], 1) * maps, axes])
        hessian = np.hstack([maps, axes]).mT @ weighted
        for terms, own in self._slices:
            hessian += terms.gram(weights[:, own])
        return np.asarray(hessian)

    def are_solved(self, u: Floats, z: Floats, cone_z: Floats, tolerance: float) -> Mask:
        """Mark the problems in which u is feasible, and these multipliers prove it near enough to optimal.

        With z from low to high, and `cone_z` in the cones, the Lagrangian is nowhere above the objective. Its
        gradient is never quite zero, so that is charged for a move of u by its own size plus 1.
        """
        low, high = self.slopes
        z = z.clip(low, high)
        r = self.targets - self.falls(u)
        charges = np.maximum(low * r, high * r) * ~self.is_constraint
        vectors = self.cone_vectors(u)
        gaps = (
            np.abs(charges - z * r).sum(axis=1)
            + np.abs(np.vecdot(cone_z, vectors)).reshape(len(u), -1).sum(axis=1)
            + np.vecdot(np.abs(self.gradient(z, cone_z)), 1 + np.abs(u))
        )
        # A far outlier adds a huge constant to the objective, beside which any error would look small.
        sizes = np.minimum(self.offset + np.vecdot(self.cost, u) + charges.sum(axis=1), 1) + _ABSOLUTE_SHARE
        violations = np.hstack([r * self.is_constraint, cones.excess(vectors).reshape(len(u), -1)])
        return np.asarray((gaps <= tolerance * sizes) & (violations <= _ROW_TOLERANCE).all(axis=1))

    def _joined(self, arrays: list[Floats]) -> Floats:
        return np.hstack([array.reshape(len(self.cost), -1) for array in arrays])

    @cached_property
    def _slices(self) -> list[tuple[Terms, slice]]:
        ends = np.cumsum([0, *(each.targets[0].size for each in self.terms)]).tolist()
        return list(zip(self.terms, map(slice, ends[:-1], ends[1:], strict=True), strict=True))


def _stacked(maps: Floats) -> Floats:
    """Put each problem's matrices one above the other."""
    return maps.reshape(len(maps), maps.shape[1] * maps.shape[2], maps.shape[3])
