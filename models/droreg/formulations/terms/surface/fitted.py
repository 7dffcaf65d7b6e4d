"""A fitted convex or concave term, and its rows in another Pyomo model."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
import pyomo.core as pyo
import scipy  # It loads each of its packages on first use.
from pydantic import model_validator

from droreg.aliases import Expression, Floats, Ints, Model, Variable
from droreg.formulations.terms.allowed_planes import AllowedPlanes
from droreg.formulations.terms.fitted import Array, FittedTerm, significant_terms
from droreg.formulations.terms.surface.planes import Planes
from droreg.formulations.terms.surface.slope_ranges import slope_ranges
from droreg.lazy.expressions import dot
from droreg.lazy.matrices import AnyMatrix, dense

# Planes that are this close over the data, as a share of the response's spread or the fit's range, are one.
_SAME_PLANE = 1e-7
_MOST_HULL_DIMENSIONS = 5  # Past this, finding the corners takes longer than keeping every point.


class FittedSurface(FittedTerm):
    """The largest of the planes values[i] + ⟨slopes[i], x − points[i]⟩, or if it is concave the smallest."""

    has_free_slopes = True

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

    def embed(self, block: Model, x: Sequence[Variable], y: Sequence[Expression], within_hull: bool) -> None:
        _add_planes(block, self, x, y[0])
        if within_hull:
            _add_hull(block, dict(zip(self.predictors, x, strict=True)), self.points)

    def slope_ranges(self, X: Floats, allowed: AllowedPlanes, y_spread: float) -> Floats:
        least, greatest = slope_ranges(self, X, allowed, y_spread)[..., None]
        # Its own slope is allowed, though that meets the rows only to a solver's tolerance.
        own = self.slopes_at(X)
        return np.stack([np.minimum(least, own), np.maximum(greatest, own)])

    def _planes(self) -> Planes:
        return Planes(self.points, self.curvature * self.values, self.curvature * self.slopes)


def _add_planes(block: Model, surface: FittedSurface, x: Sequence[Variable], y: Expression) -> None:
    points, values, slopes = surface.points, surface.values, surface.slopes
    kept = _distinct_planes(points, values, slopes)
    intercepts = (values - np.einsum("ij,ij->i", slopes, points))[kept]
    # With x fixed, a row of one variable is a bound, and GLPK's presolver drops a bound that is within 1e-3
    # of another. So each row holds the mean of two copies of y.
    block.height = pyo.Var([0, 1], doc="The scaled y, less any linear terms")
    block.height_definition = pyo.Constraint(
        [0, 1], rule={at: copy == y for at, copy in block.height.items()}
    )
    block.plane = pyo.Constraint(range(len(kept)))
    for i, (intercept, slope) in enumerate(zip(intercepts.tolist(), slopes[kept], strict=True)):
        at_origin = significant_terms(np.append([0.5, 0.5], -slope), [*block.height.values(), *x])
        block.plane[i] = at_origin >= intercept if surface.curvature > 0 else at_origin <= intercept


def _distinct_planes(points: Floats, values: Floats, slopes: Floats) -> Ints:
    low, high = points.min(axis=0), points.max(axis=0)
    at_centre = values + np.einsum("ij,ij->i", slopes, (low + high) / 2 - points)
    planes = np.column_stack([at_centre, slopes * np.where(high > low, high - low, 1)])
    planes = (planes - planes[0]) / (_SAME_PLANE * max(np.ptp(values), 1.0))
    first = np.sort(np.unique(planes.round(), axis=0, return_index=True)[1])
    is_kept = np.ones(len(first), dtype=bool)
    # Rounding can split near pairs.
    for one, other in sorted(scipy.spatial.KDTree(planes[first]).query_pairs(1, p=np.inf)):
        is_kept[other] &= not is_kept[one]
    return np.asarray(first[is_kept])


def _add_hull(block: Model, x: dict[str, Variable], points: Floats) -> None:
    for variable, column in zip(x.values(), points.T, strict=True):
        variable.bounds = float(column.min()), float(column.max())
    if points.shape[1] == 1:
        return
    corners = _corners(points)
    block.share = pyo.Var(range(len(corners)), domain=pyo.NonNegativeReals, doc="x mixes the data's points")
    shares = list(block.share.values())
    block.hull = pyo.Constraint(list(x))
    for j, column in zip(x, corners.T, strict=True):
        block.hull[j] = x[j] == significant_terms(column, shares)
    block.whole = pyo.Constraint(expr=dot([1] * len(shares), shares) == 1)


def _corners(points: Floats) -> Floats:
    spans = np.ptp(points, axis=0)
    if points.shape[1] > _MOST_HULL_DIMENSIONS or not spans.all():
        return points
    try:
        return points[np.sort(scipy.spatial.ConvexHull((points - points[0]) / spans).vertices)]
    except scipy.spatial.QhullError:  # The points lie in a plane.
        return points
