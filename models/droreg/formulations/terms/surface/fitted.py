"""A fitted convex or concave term, and its rows in another Pyomo model."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
import pyomo.core as pyo
from pydantic import model_validator

from droreg.aliases import Expression, Floats, Ints, Model, Variable
from droreg.formulations.terms.allowed_planes import AllowedPlanes
from droreg.formulations.terms.fitted import Array, Embedding, FittedTerm, significant_terms
from droreg.formulations.terms.surface.planes import Planes, least_products
from droreg.formulations.terms.surface.slope_ranges import TouchingPlanes
from droreg.formulations.terms.surface.surrogate import best_planes, corners, distinct_planes
from droreg.lazy.expressions import dot
from droreg.lazy.matrices import AnyMatrix, dense

_CORNERS_PER_PLANE = 4
_ROOM = 1e-6  # for rounding, in a bound that must not cut the fit off


class FittedSurface(FittedTerm):
    """The largest of the planes values[i] + ⟨slopes[i], x − points[i]⟩, or if it is concave the smallest."""

    has_free_slopes = True
    embeds_exactly = True

    kind: Literal["convex", "concave"]
    points: Array
    values: Array
    slopes: Array

    @model_validator(mode="after")
    def _shapes_agree(self) -> Self:
        shape = (self.values.size, len(self.predictors))
        if not self.points.shape == self.slopes.shape == shape or self.values.ndim != 1:
            raise ValueError(f"points and slopes must have shape {shape}, with a row for each value")
        return self

    @property
    def curvature(self) -> int:
        return 1 if self.kind == "convex" else -1

    @property
    def gradients(self) -> Floats:
        return self.slopes[..., None]

    @property
    def training_points(self) -> Floats:
        return self.points

    def evaluate(self, X: AnyMatrix) -> Floats:
        return self.curvature * self._planes().envelope(dense(X))[:, None]

    def pieces_at(self, X: Floats) -> Ints:
        return self._planes().supporting(X)

    def piece_heights(self, X: Floats, pieces: Ints) -> Floats:
        return self.curvature * self._planes().heights(pieces, X)[:, None]

    def in_units(self, x_centre: Floats, x_unit: Floats, y_centre: Floats, y_unit: Floats) -> Self:
        scaled = {
            "points": (self.points - x_centre) / x_unit,
            "values": (self.values - y_centre) / y_unit,
            "slopes": self.slopes * x_unit / y_unit,
        }
        return self.model_copy(update=scaled)

    def embed(self, block: Model, x: Sequence[Variable], y: Sequence[Expression], how: Embedding) -> float:
        """A concave fit is turned upside down, so that its planes are under it."""
        points, sign = self.points, self.curvature
        kept = distinct_planes(points, self.values, self.slopes)
        intercepts = sign * (self.values - np.einsum("ij,ij->i", self.slopes, points))
        if how.max_planes:
            kept = kept[best_planes(points, intercepts[kept], sign * self.slopes[kept], how.max_planes)]
        planes = Planes(points[kept], sign * self.values[kept], sign * self.slopes[kept])
        heights = planes.envelope(points)
        rises = _add_planes(block, intercepts[kept], sign * self.slopes[kept], x, y[0], sign)
        if how.is_exact:
            # A convex function is furthest above a plane at a corner of the hull.
            at_points = np.column_stack([points, np.ones(len(points)), heights]).T
            less_heights = np.column_stack([sign * self.slopes[kept], intercepts[kept], -np.ones(len(kept))])
            _add_choice(block, rises, -least_products(less_heights, at_points)[1])
        if how.within_hull:
            most = how.max_planes and max(_CORNERS_PER_PLANE * how.max_planes, 4 * len(x))
            _add_hull(block, dict(zip(self.predictors, x, strict=True)), points, most)
        return float(np.abs(self._planes().envelope(points) - heights).max())

    def slope_ranges(self, X: Floats, allowed: AllowedPlanes, y_spread: float) -> Floats:
        least, greatest = TouchingPlanes(self, X, allowed, y_spread).slope_ranges()[..., None]
        # Its own slope is allowed, though that meets the rows only to a solver's tolerance.
        own = self.slopes_at(X)
        return np.stack([np.minimum(least, own), np.maximum(greatest, own)])

    def _planes(self) -> Planes:
        return Planes(self.points, self.curvature * self.values, self.curvature * self.slopes)


def _add_planes(
    block: Model, intercepts: Floats, slopes: Floats, x: Sequence[Variable], y: Expression, sign: int
) -> list[Expression]:
    """Keep `sign` × y above some planes, and return how far above each it is."""
    # With x fixed, a row of one variable is a bound, and GLPK's presolver drops a bound that is within 1e-3
    # of another. So each row holds the mean of two copies of y.
    block.height = pyo.Var([0, 1], doc="The scaled y, less any linear terms")
    block.height_definition = pyo.Constraint(
        [0, 1], rule={at: copy == y for at, copy in block.height.items()}
    )
    block.plane = pyo.Constraint(range(len(intercepts)))
    rises = []
    for i, (intercept, slope) in enumerate(zip(intercepts.tolist(), slopes, strict=True)):
        at_origin = significant_terms(np.append([0.5, 0.5], -sign * slope), [*block.height.values(), *x])
        block.plane[i] = at_origin >= intercept if sign > 0 else at_origin <= -intercept
        rises.append(sign * at_origin - intercept)
    return rises


def _add_choice(block: Model, rises: list[Expression], largest_rises: Floats) -> None:
    """Put y on one of the planes, which a binary picks."""
    block.is_on = pyo.Var(range(len(rises)), domain=pyo.Binary, doc="Whether y is on this plane")
    block.one_plane = pyo.Constraint(expr=dot([1] * len(rises), list(block.is_on.values())) == 1)
    block.on_plane = pyo.Constraint(range(len(rises)))
    for i, (rise, most) in enumerate(zip(rises, largest_rises.tolist(), strict=True)):
        block.on_plane[i] = rise <= (most + _ROOM) * (1 - block.is_on[i])


def _add_hull(block: Model, x: dict[str, Variable], points: Floats, most: int | None) -> None:
    for variable, column in zip(x.values(), points.T, strict=True):
        variable.bounds = float(column.min()), float(column.max())
    if points.shape[1] == 1:
        return
    kept = corners(points, most)
    block.share = pyo.Var(range(len(kept)), domain=pyo.NonNegativeReals, doc="x mixes the data's points")
    shares = list(block.share.values())
    block.hull = pyo.Constraint(list(x))
    for j, column in zip(x, kept.T, strict=True):
        block.hull[j] = x[j] == significant_terms(column, shares)
    block.whole = pyo.Constraint(expr=dot([1] * len(shares), shares) == 1)
