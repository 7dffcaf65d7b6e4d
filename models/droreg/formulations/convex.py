"""Blanchet, Glynn, Yan and Zhou's distributionally robust convex regression (DRCR).

    minimise    mean |Y_i − g_i| + δ × max_i ‖ξ_i‖_*
    subject to  g_j ≥ g_i + ⟨ξ_i, X_j − X_i⟩  for all points i and j,  or ≤ for a concave fit.

The fit is the upper envelope of the planes g_i + ⟨ξ_i, x − X_i⟩, or the lower one for a concave fit.
"""

from collections.abc import Hashable, Sequence
from functools import partial

import numpy as np
import pandas as pd
import pyomo.core as pyo
from numpy.typing import ArrayLike

from drodata import find_column, numeric_columns
from droreg.aliases import Expression, Model
from droreg.errors import InputError
from droreg.formulations.convexity import AllPairs, Neighbours
from droreg.formulations.points import locate_points
from droreg.formulations.regression import add_objective, penalty_spread, state_size
from droreg.lazy import Lazy, norm_bound
from droreg.lazy.component import lazy_components
from droreg.lazy.expressions import dot
from droreg.lazy.norm_bounds import BoundedVector
from droreg.norms import dual_order
from droreg.settings import OptionError

_BY_POINT = ("convexity", "penalty_bound")


def drcr(model: Model) -> None:
    """Declare the convex or the concave model, as the settings say."""
    if len(model.responses) != 1:
        raise InputError(f"A {model.name} fit takes one response, not {len(model.responses)}.")
    response, bounds = model.responses.first(), _slope_bounds(model)
    model.curvature = 1 if model.settings.model == "convex" else -1
    model.location, model.point_of, observed_at = locate_points(model.sample)

    def scaled_slope(m: Model, i: Hashable) -> BoundedVector:
        factors = ((j, m.scale[j] / m.scale[response] / m.transport_cost[j]) for j in m.predictors)
        return [factor * m.slope[i, j] for j, factor in factors], m.penalty

    model.points = pyo.Set(initialize=list(model.location), dimen=1, doc="The distinct X_i, by row label")
    model.value = pyo.Var(model.points, doc="g_i, the fit at a point, in the data's units")
    model.slope = pyo.Var(
        model.points, model.predictors, bounds=lambda _, i, j: bounds[j], doc="ξ_i, in the data's units"
    )
    if len(model.predictors) == 1:
        model.secant = pyo.Var(model.points, doc="s_i, the slope of the chord to the next point")
        model.convexity = Lazy(
            Neighbours, doc="g_{i+1} − g_i = s_i (X_{i+1} − X_i), with s_i between ξ_i and ξ_{i+1}"
        )
        ends = dict.fromkeys([model.points.first(), model.points.last()])
        model.outer_points = steepest = pyo.Set(initialize=list(ends), doc="Where the slope can be steepest")
        state_size(model, model.secant, model.units.slope_spread)
    else:
        model.convexity = Lazy(AllPairs, doc="g_j ≥ g_i + ⟨ξ_i, X_j − X_i⟩, or ≤ for a concave fit")
        steepest = model.points
    model.penalty = pyo.Var(domain=pyo.NonNegativeReals, doc="At least the steepest slope, max_i ‖ξ_i‖_*")
    model.penalty_bound = norm_bound(
        steepest,
        rule=scaled_slope,
        order=dual_order(model.settings.transport_norm),
        doc="‖ξ_i‖_* ≤ penalty",
    )
    _add_loss(model, observed_at)
    add_objective(model)

    model.residual, model.point_at = partial(_residual, model), partial(_point_at, model)
    model.linking = pyo.Suffix(direction=pyo.Suffix.LOCAL, doc="Variables that tie the points together")
    for variable in (model.value, model.penalty):
        model.linking.set_value(variable, 1, expand=False)
    state_size(model, model.penalty, penalty_spread(model))
    state_size(model, model.value, model.units.y.spread, origin=model.units.y.centre)
    state_size(model, model.slope, model.units.slope_spread)


def _add_loss(model: Model, observed_at: Sequence[Hashable]) -> None:
    """Add the weighted mean absolute residual, given each observation's point."""
    sample, y, observed = model.sample, model.units.y, model.sample.Y.ravel().tolist()
    model.observations = pyo.RangeSet(0, len(sample) - 1, doc="The distinct rows, sorted")
    model._above = above = pyo.Var(
        model.observations, domain=pyo.NonNegativeReals, doc="How far y is above g"
    )
    model._below = below = pyo.Var(
        model.observations, domain=pyo.NonNegativeReals, doc="How far y is below g"
    )
    model._residuals = pyo.Constraint(
        model.observations,
        rule=lambda m, i: dot((1, 1, -1), (m.value[observed_at[i]], above[i], below[i])) == observed[i],
        doc="y − g = above − below, so |y − g| ≤ above + below",
    )
    model.loss = pyo.Expression(
        expr=dot((sample.weights / y.scale).tolist() * 2, [*above.values(), *below.values()]),
        doc="The weighted mean of |y − g|, in scaled units",
    )
    state_size(model, above, y.spread, origin=np.maximum(sample.Y - y.centre, 0))
    state_size(model, below, y.spread, origin=np.maximum(y.centre - sample.Y, 0))


def _slope_bounds(model: Model) -> dict[str, tuple[float, float]]:
    """Return the range that the options leave each predictor's slope, in the data's units."""
    settings, bounds = model.settings, {}
    cap = np.inf if settings.max_slope is None else settings.max_slope
    for j, scale in zip(model.predictors, model.units.slope_scale.ravel().tolist(), strict=True):
        bounds[j] = -cap / scale, cap / scale
    limits = [
        *(("increasing", name, 0.0, None) for name in settings.increasing),
        *(("decreasing", name, None, 0.0) for name in settings.decreasing),
        *(("slope", name, low, high) for name, (low, high) in settings.slope.items()),
    ]
    for option, name, low, high in limits:
        j = find_column(name, model.predictors, "predictors")
        low = bounds[j][0] if low is None else max(low, bounds[j][0])
        high = bounds[j][1] if high is None else min(high, bounds[j][1])
        if not (low <= high and low < np.inf and high > -np.inf):
            raise OptionError(option, f"leaves {j!r} no slope: it would be from {low:g} to {high:g}.")
        bounds[j] = low, high
    return bounds


def _residual(model: Model, row: Hashable, response: str) -> Expression:
    """Return y − fit for one row of `model.table`, in the data's units."""
    return model.sample.observed(row, response) - model.value[model.point_of[row]]


def _point_at(model: Model, x: "dict[str, float] | pd.Series | ArrayLike") -> Hashable:
    """Return the point at `x`, given by name or in the predictors' order. A new point has no loss."""
    row = pd.DataFrame([x]) if isinstance(x, dict | pd.Series) else np.reshape(x, (1, -1))
    location = tuple(numeric_columns(row, list(model.predictors))[0].tolist())
    known: Hashable | None = model.location.find(location)
    if known is not None:
        return known
    point = f"at({', '.join(map(repr, location))})"
    _add_point(model, point, location)
    return point


def _add_point(model: Model, point: Hashable, location: tuple[float, ...]) -> None:
    listed = [block for block in lazy_components(model) if block.is_listed and block.name in _BY_POINT]
    if edited := [block.name for block in listed if block.is_edited]:
        raise InputError(
            f"The rows of {edited[0]} were edited. Add points with point_at before editing them."
        )
    model.points.add(point)
    model.location.add(point, location)
    model.value.add(point)
    for j, spread in zip(model.predictors, model.units.slope_spread.ravel().tolist(), strict=True):
        model.scaling_factor[model.slope.add((point, j))] = 1 / spread
    if len(location) == 1:
        model.secant.add(point)
        model.outer_points.add(point)
    for block in listed:
        block.list_rows()
