"""The loss variables of a fit."""

import numpy as np

from droreg.aliases import Floats, Model
from droreg.solving.program import Point


def set_residuals(model: Model, point: Point, fitted: Floats) -> None:
    """Replace the solver's residuals by those of the `fitted` values against the data."""
    residuals = model.sample.Y - fitted
    point[model._above], point[model._below] = np.maximum(residuals, 0), np.maximum(-residuals, 0)
