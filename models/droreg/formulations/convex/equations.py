"""Blanchet, Glynn, Yan and Zhou's distributionally robust convex regression (DRCR).

    minimise    mean |Y_i − g_i| + δ × max_i ‖ξ_i‖_*
    subject to  g_j ≥ g_i + ⟨ξ_i, X_j − X_i⟩  for all points i and j,  or ≤ for a concave fit.

The fit is the upper envelope of the planes g_i + ⟨ξ_i, x − X_i⟩, or the lower one for a concave fit.

A partially linear fit adds β'z to that, and the adversary moves z too, so its penalty is max_i ‖(ξ_i, β)‖_*.
Under another loss than the absolute one, the penalty is multiplied by that loss's steepest slope L.
"""

from collections.abc import Hashable
from functools import partial

import pyomo.core as pyo

from droreg.aliases import Expression, Model
from droreg.formulations.convex.one_predictor import declare_neighbouring_rows
from droreg.formulations.convex.two_sided import RelaxablePairs
from droreg.formulations.regression import regression_of
from droreg.lazy.component import Lazy
from droreg.lazy.norms.bounds import BoundedVector, norm_bound


def declare_drcr(m: Model, linear: tuple[str, ...], curvature: int, order: float) -> None:
    """`curvature` is 1 for a convex fit and −1 for a concave one. `order` is that of the dual norm."""
    m.points = pyo.Set(initialize=list(m.location), dimen=1, doc="The distinct X_i, by row label")
    m.linear_predictors = pyo.Set(initialize=linear, dimen=1, doc="The columns of z")
    m.value = pyo.Var(m.points, doc="g_i, the fit at a point, in the data's units")
    m.slope = pyo.Var(m.points, m.predictors, doc="ξ_i, in the data's units")
    if len(m.predictors) == 1:
        steepest_at = declare_neighbouring_rows(m, curvature)
    else:
        steepest_at = m.points
        m.convexity = Lazy(
            partial(RelaxablePairs, curvature=curvature),
            rule=plane_is_below if curvature > 0 else plane_is_above,
            doc="The plane at each point supports the fit at every other",
        )
    if m.linear_predictors:
        m.coef = pyo.Var(m.linear_predictors, m.responses, doc="β, in the data's units")
        # ‖(ξ, β)‖_* = ‖(ξ, ‖β‖_*)‖_*, so β need not be repeated at every point.
        m.coef_norm = pyo.Var(domain=pyo.NonNegativeReals, doc="At least L ‖β‖_*")
        m.coef_bound = norm_bound(rule=scaled_coef, order=order, doc="L ‖β‖_* ≤ coef_norm")
    m.penalty = pyo.Var(domain=pyo.NonNegativeReals, doc="At least the steepest slope, L max_i ‖ξ_i‖_*")
    m.penalty_bound = norm_bound(steepest_at, rule=scaled_slope, order=order, doc="L ‖ξ_i‖_* ≤ penalty")


def plane_is_below(m: Model, i: Hashable, j: Hashable) -> Expression:
    X = m.location
    return m.value[j] >= m.value[i] + sum(m.slope[i, k] * (X[j][k] - X[i][k]) for k in m.predictors)


def plane_is_above(m: Model, i: Hashable, j: Hashable) -> Expression:
    X = m.location
    return m.value[j] <= m.value[i] + sum(m.slope[i, k] * (X[j][k] - X[i][k]) for k in m.predictors)


def convex_fit(m: Model, i: int, k: str) -> Expression:
    """g + β'z, the fit at observation i."""
    value = m.value[m.location.of_observation[i]]
    if not m.linear_predictors:
        return value
    sample = regression_of(m).sample
    z = zip(sample.linear, sample.X[i, sample.is_linear].tolist(), strict=True)
    return value + sum(z_j * m.coef[j, k] for j, z_j in z if z_j)


def scaled_slope(m: Model, i: Hashable) -> BoundedVector:
    entries = [slope_price(m, k) * m.slope[i, k] for k in m.predictors]
    return [*entries, m.coef_norm] if m.linear_predictors else entries, m.penalty


def scaled_coef(m: Model) -> BoundedVector:
    return [slope_price(m, j) * m.coef[j, k] for j, k in m.coef], m.coef_norm


def slope_price(m: Model, j: str) -> float:
    """What turns a slope in predictor j, in the data's units, into its entry in the penalty's norm."""
    return float(m.lipschitz.value * m.scale[j] / m.scale[m.responses.first()] / m.transport_cost[j])
