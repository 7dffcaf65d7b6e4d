"""Blanchet, Glynn, Yan and Zhou's distributionally robust convex regression (DRCR).

    minimise    mean |Y_i − g_i| + δ × max_i ‖ξ_i‖_*
    subject to  g_j ≥ g_i + ⟨ξ_i, X_j − X_i⟩  for all points i and j,  or ≤ for a concave fit.

The fit is the upper envelope of the planes g_i + ⟨ξ_i, x − X_i⟩, or the lower one for a concave fit.
"""

from collections.abc import Hashable
from functools import partial

import pyomo.core as pyo

from droreg.aliases import Expression, Model
from droreg.formulations.convex.all_pairs import AllPairs
from droreg.formulations.convex.one_predictor import declare_neighbouring_rows
from droreg.lazy.component import Lazy
from droreg.lazy.norms.bounds import BoundedVector, norm_bound


def declare_drcr(m: Model, curvature: int, order: float) -> None:
    """`curvature` is 1 for a convex fit and −1 for a concave one. `order` is that of the dual norm."""
    m.points = pyo.Set(initialize=list(m.location), dimen=1, doc="The distinct X_i, by row label")
    m.value = pyo.Var(m.points, doc="g_i, the fit at a point, in the data's units")
    m.slope = pyo.Var(m.points, m.predictors, doc="ξ_i, in the data's units")
    if len(m.predictors) == 1:
        steepest_at = declare_neighbouring_rows(m, curvature)
    else:
        steepest_at = m.points
        m.convexity = Lazy(
            partial(AllPairs, curvature=curvature),
            rule=plane_is_below if curvature > 0 else plane_is_above,
            doc="The plane at each point supports the fit at every other",
        )
    m.penalty = pyo.Var(domain=pyo.NonNegativeReals, doc="At least the steepest slope, max_i ‖ξ_i‖_*")
    m.penalty_bound = norm_bound(steepest_at, rule=scaled_slope, order=order, doc="‖ξ_i‖_* ≤ penalty")


def plane_is_below(m: Model, i: Hashable, j: Hashable) -> Expression:
    X = m.location
    return m.value[j] >= m.value[i] + sum(m.slope[i, k] * (X[j][k] - X[i][k]) for k in m.predictors)


def plane_is_above(m: Model, i: Hashable, j: Hashable) -> Expression:
    X = m.location
    return m.value[j] <= m.value[i] + sum(m.slope[i, k] * (X[j][k] - X[i][k]) for k in m.predictors)


def scaled_slope(m: Model, i: Hashable) -> BoundedVector:
    y = m.responses.first()
    return [m.scale[k] / m.scale[y] / m.transport_cost[k] * m.slope[i, k] for k in m.predictors], m.penalty
