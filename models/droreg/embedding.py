"""Place a fit in another Pyomo model."""

from typing import Any

import numpy as np
import pyomo.core as pyo
from scipy.spatial import ConvexHull, KDTree, QhullError

from drodata.categories import indicator_names
from droreg.aliases import Component, Floats, Ints
from droreg.fits import ConvexFit, LinearFit
from droreg.lazy.expressions import dot
from droreg.result import Fitted, result_of

# Planes that are this close over the data, as a share of the fitted values' range, count as one.
_SAME_PLANE = 1e-7
_MOST_HULL_DIMENSIONS = 5  # Past this, finding the corners takes longer than keeping every point.


def embed(result: Fitted, *, within_hull: bool = True) -> Component:
    """Return a block with `x[predictor]` and `y[response]`, in the data's units, to add to any model.

    A linear fit gives equations. A convex fit gives y ≥ fit(x), which is tight where y is minimised, and a
    concave one y ≤ fit(x). Those say little away from the data, so x is kept `within_hull` of its points.
    """
    fit = result_of(result).whole_fit
    block = pyo.Block(concrete=True)
    block.predictors = pyo.Set(initialize=fit.predictors)
    block.responses = pyo.Set(initialize=fit.responses)
    block.x = pyo.Var(block.predictors, doc="The inputs")
    block.y = pyo.Var(block.responses, doc="The fit, or for a convex or concave one a bound on it")
    if isinstance(fit, LinearFit):
        _add_equations(block, fit)
    else:
        _add_planes(block, fit)
        if within_hull:
            _add_hull(block, fit.points)
    return block


def _add_equations(block: Any, fit: LinearFit) -> None:
    x, lines = list(block.x.values()), zip(fit.intercept.tolist(), fit.coef.T.tolist(), strict=True)
    fits = {k: intercept + dot(coef, x) for k, (intercept, coef) in zip(fit.responses, lines, strict=True)}
    block.equation = pyo.Constraint(block.responses, rule=lambda b, k: b.y[k] == fits[k])
    block.one_level = pyo.Constraint(pyo.Any, doc="A categorical predictor takes one of its levels")
    for name, levels in fit.categories.items():
        chosen = [block.x[indicator] for indicator in indicator_names(name, levels)]
        for variable in chosen:
            variable.domain = pyo.Binary
        block.one_level[name] = sum(chosen) == 1


def _add_planes(block: Any, fit: ConvexFit) -> None:
    x, y, kept = list(block.x.values()), block.y[fit.responses[0]], _distinct_planes(fit)
    intercepts = (fit.values - np.einsum("ij,ij->i", fit.slopes, fit.points))[kept].tolist()
    slopes = fit.slopes[kept].tolist()

    def plane(_: Any, i: int) -> Any:
        gap = y - dot(slopes[i], x)
        return gap >= intercepts[i] if fit.kind == "convex" else gap <= intercepts[i]

    block.plane = pyo.Constraint(range(len(kept)), rule=plane)


def _distinct_planes(fit: ConvexFit) -> Ints:
    low, high = fit.points.min(axis=0), fit.points.max(axis=0)
    at_centre = fit.values + np.einsum("ij,ij->i", fit.slopes, (low + high) / 2 - fit.points)
    planes = np.column_stack([at_centre, fit.slopes * np.where(high > low, high - low, 1)])
    planes = (planes - planes[0]) / (_SAME_PLANE * (np.ptp(fit.values) or 1.0))
    first = np.sort(np.unique(planes.round(), axis=0, return_index=True)[1])
    is_kept = np.ones(len(first), dtype=bool)
    for one, other in sorted(KDTree(planes[first]).query_pairs(1, p=np.inf)):  # Rounding parts some.
        is_kept[other] &= not is_kept[one]
    return first[is_kept]


def _add_hull(block: Any, points: Floats) -> None:
    for variable, column in zip(block.x.values(), points.T, strict=True):
        variable.bounds = float(column.min()), float(column.max())
    if points.shape[1] == 1:
        return
    corners = _corners(points)
    block.share = pyo.Var(range(len(corners)), domain=pyo.NonNegativeReals, doc="x mixes the data's points")
    shares, columns = list(block.share.values()), dict(zip(block.predictors, corners.T.tolist(), strict=True))
    block.hull = pyo.Constraint(block.predictors, rule=lambda b, j: b.x[j] == dot(columns[j], shares))
    block.whole = pyo.Constraint(expr=dot([1] * len(shares), shares) == 1)


def _corners(points: Floats) -> Floats:
    spans = np.ptp(points, axis=0)
    if points.shape[1] > _MOST_HULL_DIMENSIONS or not spans.all():
        return points
    try:
        return points[np.sort(ConvexHull((points - points[0]) / spans).vertices)]
    except QhullError:  # The points lie in a plane.
        return points
