"""A linear fit's loss rises fastest along B̃'s, from a row whose residuals have signs s that attain κ."""

import numpy as np

from droreg.formulations.fitted_data import FittedData
from droreg.formulations.linear.fit import LinearFit
from droreg.formulations.linear.signs import corner_norms, corner_slopes
from droreg.formulations.worst_case import Ascent, rounded_residuals
from droreg.lazy.norms.lp import vector_norms

_SAME_NORM = 1 - 1e-9


def steepest_ascent(fit: LinearFit, fitted: FittedData) -> Ascent:
    low, high = slopes = fitted.loss.slopes
    priced = fit.priced_B_tilde(fitted.units)
    norms = corner_norms(priced, fitted.dual_order, slopes)
    kappa = float(norms.max())
    best = corner_slopes(np.array([norms.argmax()]), len(priced), slopes)[0]

    # A row moves along its own residuals' corner if that attains κ, and else along the nearest best one.
    residuals = rounded_residuals(fitted)
    is_nearer_opposite = (residuals @ best < 0) & fitted.loss.is_symmetric
    nearest = np.where(is_nearer_opposite, -1, 1)[:, None] * best
    own = np.where(residuals == 0, nearest, np.where(residuals > 0, high, low))
    can_attain = vector_norms(own @ priced, fitted.dual_order) >= kappa * _SAME_NORM
    corners = np.where(can_attain[:, None], own, nearest)
    return Ascent(kappa, ((own - corners) * residuals).sum(axis=1), lambda rows: corners[rows] @ priced)
