"""What the options ask of a convex fit's shape: which predictors are linear, and the bounds on slopes."""

from collections.abc import Sequence

import numpy as np

from drodata import Dataset, find_column
from drodata.categories import indicator_names, input_names
from droreg.errors import OptionError
from droreg.formulations.regression import Regression
from droreg.options.settings import ModelOptions


def linear_predictors(data: Dataset, options: ModelOptions) -> tuple[str, ...]:
    """Return those that are named as `linear`, and the indicators of every category, in the data's order."""
    inputs = input_names(data.predictors, data.categories)
    chosen = {find_column(name, inputs, "predictors") for name in options.linear}
    for name, levels in data.categories.items():
        chosen.update(indicator_names(name, levels))
    return tuple(name for name in data.predictors if name in chosen)


def with_linear(predictors: Sequence[str], linear: str | Sequence[str], columns: Sequence[str]) -> list[str]:
    """Return the predictors that were chosen among a file's columns, and then any other that is `linear`."""
    if not linear:
        return list(predictors)
    chosen = {find_column(name, columns, "columns") for name in predictors}
    names = ModelOptions.checked({"linear": linear}).linear
    return [*predictors, *(name for name in names if find_column(name, columns, "columns") not in chosen)]


def slope_bounds(regression: Regression) -> dict[str, tuple[float, float]]:
    """Return the range that the options leave each predictor's slope, in the data's units."""
    options = regression.formulation.options
    predictors = regression.sample.data.predictors
    bounds = {}
    cap = np.inf if options.max_slope is None else options.max_slope
    for j, scale in zip(predictors, regression.units.slope_scale.ravel().tolist(), strict=True):
        bounds[j] = -cap / scale, cap / scale
    limits = [
        *(
            ("increasing", name, 0.0, None)
            for name in _named(regression, options.increasing, options.decreasing)
        ),
        *(
            ("decreasing", name, None, 0.0)
            for name in _named(regression, options.decreasing, options.increasing)
        ),
        *(("slope", name, low, high) for name, (low, high) in options.slope.items()),
    ]
    for option, name, low, high in limits:
        j = find_column(name, predictors, "predictors")
        low = bounds[j][0] if low is None else max(low, bounds[j][0])
        high = bounds[j][1] if high is None else min(high, bounds[j][1])
        if not (low <= high and low < np.inf and high > -np.inf):
            raise OptionError(option, f"leaves {j!r} no slope: it would be from {low:g} to {high:g}.")
        bounds[j] = low, high
    return bounds


def _named(
    regression: Regression, given: tuple[str, ...] | bool, opposite: tuple[str, ...] | bool
) -> list[str]:
    """True names each predictor that is not linear, and is not named for the opposite direction."""
    if given is not True:
        return list(given or ())
    if opposite is True:
        raise OptionError("increasing", "and decreasing cannot both be true. Name the predictors of one.")
    sample = regression.sample
    others = {find_column(name, sample.data.predictors, "predictors") for name in opposite or ()}
    return [name for name in sample.point_predictors if name not in others]
