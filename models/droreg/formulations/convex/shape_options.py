"""What the options ask of a convex fit's shape: which predictors are linear, and the bounds on slopes."""

from collections.abc import Sequence

import numpy as np

from drodata import Dataset, find_column
from drodata.categories import indicator_names, input_names
from droreg.aliases import Floats
from droreg.errors import OptionError
from droreg.options.settings import ModelOptions


def linear_predictors(data: Dataset, options: ModelOptions) -> tuple[str, ...]:
    """Return those that are named as `linear`, and the indicators of every category, in the data's order."""
    inputs = input_names(data.predictors, data.categories)
    chosen = {find_column(name, inputs, "predictors") for name in options.linear}
    for name, levels in data.categories.items():
        chosen.update(indicator_names(name, levels))
    return tuple(name for name in data.predictors if name in chosen)


def slope_bounds(
    options: ModelOptions, predictors: Sequence[str], linear: Sequence[str], slope_scale: Floats
) -> dict[str, tuple[float, float]]:
    """Return the range that the options leave each predictor's slope, in the data's units."""
    cap = np.inf if options.max_slope is None else options.max_slope
    bounds = {
        j: (-cap / scale, cap / scale)
        for j, scale in zip(predictors, slope_scale.ravel().tolist(), strict=True)
    }
    rising, falling = _monotone_predictors(options, predictors, linear)
    limits = [
        *(("increasing", name, 0.0, None) for name in rising),
        *(("decreasing", name, None, 0.0) for name in falling),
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


def _monotone_predictors(
    options: ModelOptions, predictors: Sequence[str], linear: Sequence[str]
) -> tuple[list[str], list[str]]:
    """True names each predictor that is not linear, and is not named for the other direction."""
    if options.increasing is True and options.decreasing is True:
        raise OptionError("increasing", "and decreasing cannot both be true. Name the predictors of one.")
    rising, falling = (
        [] if isinstance(given, bool) else [find_column(name, predictors, "predictors") for name in given]
        for given in (options.increasing, options.decreasing)
    )
    others = [name for name in predictors if name not in (*linear, *rising, *falling)]
    return others if options.increasing is True else rising, others if options.decreasing is True else falling
