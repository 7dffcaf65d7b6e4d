"""Read a convex fit off a point, and make the point's other variables agree with it."""

import numpy as np

from droreg.aliases import Floats, Model
from droreg.fits import ConvexFit
from droreg.formulations.points import locations
from droreg.norms import dual_order, vector_norms
from droreg.planes import Planes
from droreg.solving.program import Point
from droreg.units import Units

# In ordinary residuals. A value further than this under the envelope is not just a solver's tolerance.
_SUNKEN = 5e-7


def drcr(model: Model, point: Point) -> ConvexFit:
    """Any planes give a convex function, so this finds a fit even where the loop stopped early."""
    X, sign, data = locations(model), model.curvature, model.sample.data
    values, slopes = point[model.value], point[model.slope].reshape(X.shape)
    planes = Planes(X, sign * values, sign * slopes)
    envelope = sign * planes.envelope(X)
    if (sunken := sign * (envelope - values) > _SUNKEN * model.units.y.spread).any():
        slopes = np.where(sunken[:, None], slopes[planes.highest(X)], slopes)
        values = np.where(sunken, envelope, values)
        point[model.value], point[model.slope] = values, slopes

    fit = ConvexFit(
        kind=model.settings.model,
        predictors=data.predictors,
        responses=data.responses,
        dates=data.dates,
        points=X,
        values=values,
        slopes=slopes,
    )
    residuals = model.sample.Y - fit.evaluate(model.sample.X)
    point[model._above], point[model._below] = np.maximum(residuals, 0), np.maximum(-residuals, 0)
    point[model.penalty] = steepest(slopes, model.units, dual_order(model.settings.transport_norm))
    return fit


def steepest(slopes: Floats, units: Units, order: float) -> float:
    """Return max_i ‖ξ_i‖_* for slopes in the data's units."""
    return float(vector_norms(slopes * units.slope_scale.ravel() / units.x.cost, order).max())
