"""Where a convex fit's loss rises fastest: up its steepest plane, or for a concave fit down it."""

import numpy as np

from droreg.aliases import Floats, Ints
from droreg.formulations.convex.fit import ConvexFit
from droreg.formulations.fitted_data import FittedData
from droreg.formulations.worst_case import Ascent, rounded_residuals
from droreg.lazy.norms.lp import vector_norms

_SAME_NORM = 1 - 1e-7  # Many slopes rest on the penalty, each to a solver's tolerance.


def steepest_ascent(fit: ConvexFit, fitted: FittedData) -> Ascent:
    units = fitted.units
    X = fitted.data.X.to_numpy()
    priced = fit.gradients * units.slope_scale.ravel() / units.x.cost
    norms = vector_norms(priced, fitted.dual_order)
    # Far out, a convex fit is above every response and a concave one below.
    tail_slope = fitted.loss.slopes[fit.curvature < 0]

    # A row follows its own plane if that is as steep as any, and else the steepest.
    own = fit.supporting_planes(X)
    planes = np.where(norms[own] >= _SAME_NORM * norms.max(), own, norms.argmax())
    to_plane = (fit.plane_heights(X, own) - fit.plane_heights(X, planes)) / units.y.scale
    residuals = rounded_residuals(fitted).ravel()
    wasted = fitted.loss.of(residuals) - tail_slope * (residuals + to_plane)

    def gradients(rows: Ints) -> Floats:
        return np.column_stack([-tail_slope * priced[planes[rows]], np.zeros(len(rows))])

    return Ascent(abs(tail_slope) * float(norms.max()), wasted, gradients)
