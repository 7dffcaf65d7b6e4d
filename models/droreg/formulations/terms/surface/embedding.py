"""A convex or concave fit as linear rows, for another Pyomo model."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pyomo.core as pyo
from scipy.spatial import ConvexHull, KDTree, QhullError

from droreg.aliases import Expression, Floats, Ints, Model, Variable
from droreg.formulations.terms.fitted import significant_terms
from droreg.lazy.expressions import dot

if TYPE_CHECKING:
    from droreg.formulations.terms.surface.fitted import FittedSurface

# Planes that are this close over the data, as a share of the response's spread or the fit's range, are one.
_SAME_PLANE = 1e-7
_MOST_HULL_DIMENSIONS = 5  # Past this, finding the corners takes longer than keeping every point.


def add_planes(block: Model, surface: FittedSurface, x: Sequence[Variable], y: Expression) -> None:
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
    for one, other in sorted(KDTree(planes[first]).query_pairs(1, p=np.inf)):
        is_kept[other] &= not is_kept[one]
    return np.asarray(first[is_kept])


def add_hull(block: Model, x: dict[str, Variable], points: Floats) -> None:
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
        return points[np.sort(ConvexHull((points - points[0]) / spans).vertices)]
    except QhullError:  # The points lie in a plane.
        return points
