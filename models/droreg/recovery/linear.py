"""Read a linear fit off a point, and make the point's other variables agree with it."""

import numpy as np

from droreg.aliases import Floats, Model
from droreg.fits import LinearFit
from droreg.formulations.signs import augmented, corner_norms
from droreg.norms import column_norm, dual_order, vector_norms
from droreg.solving.compiling import variable_bounds
from droreg.solving.program import Point


def decomp(model: Model, point: Point) -> LinearFit:
    fit = read_fit(model, point)
    point[model.row_norm] = vector_norms(*_priced_B_tilde(model, fit))
    return fit


def mlr(model: Model, point: Point) -> LinearFit:
    fit = read_fit(model, point)
    point[model.magnitude] = np.abs(fit.coef * model.units.slope_scale)
    point[model.penalty] = column_norm(*_priced_B_tilde(model, fit))
    return fit


def exact(model: Model, point: Point) -> LinearFit:
    fit = read_fit(model, point)
    point[model.penalty] = corner_norms(*_priced_B_tilde(model, fit)).max()
    return fit


def read_fit(model: Model, point: Point) -> LinearFit:
    """Read the coefficients, and set the loss from the data. The penalty is left to the caller."""
    sample = model.sample
    coef = point[model.coef].reshape(len(model.predictors), -1)
    # Far from x = 0, a solver's tolerance on the intercept would spoil the fit. So it follows the level.
    level, at_centre = point[model.level], model.units.x.centre @ coef
    lower, upper = np.transpose([variable_bounds(variable) for variable in model.intercept.values()])
    intercept = np.clip(level - at_centre, lower, upper)
    level = np.where(intercept == level - at_centre, level, intercept + at_centre)
    point[model.intercept], point[model.level] = intercept, level
    residuals = sample.Y.T - np.vstack([level, coef]).T @ model.design.T
    point[model.deviation] = (sample.weights * np.abs(residuals)).sum(axis=1)
    return LinearFit(
        predictors=sample.data.predictors,
        responses=sample.data.responses,
        categories=sample.data.categories,
        dates=sample.data.dates,
        exact_codes=sample.data.exact_codes,
        coef=coef,
        intercept=intercept,
    )


def _priced_B_tilde(model: Model, fit: LinearFit) -> tuple[Floats, float]:
    """Return B̃ in scaled units with each column divided by its transport cost, and the dual order."""
    units = model.units
    B_tilde = augmented(fit.coef * units.slope_scale) / np.append(units.x.cost, units.y.cost)
    return B_tilde, dual_order(model.settings.transport_norm)
