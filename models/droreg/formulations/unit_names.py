"""The unit that each component of a regression model is measured in."""

from collections.abc import Hashable, Sequence

_SCALED = "scaled units"
_SLOPE_ROWS = ("left", "right")
# Fields are the entries of an index. `x` and `y` are the first predictor and the first response.
_UNITS = {
    "coef": "{1} per {0}",
    "intercept": "{0}",
    "level": "{0}",
    "level_definition": "{0}",
    "deviation": "{0}",
    "_above": "{y}",
    "_below": "{y}",
    "value": "{y}",
    "slope": "{y} per {1}",
    "secant": "{y} per {x}",
    "convexity": "{y}",
    **dict.fromkeys(["penalty", "penalty_bound", "row_norm", "magnitude", "magnitude_bound"], _SCALED),
}


def unit_name(
    component: str, index: tuple[Hashable, ...], predictors: Sequence[str], responses: Sequence[str]
) -> str | None:
    """Return the unit of a variable or of a constraint's two sides, or None for an analyst's own."""
    component = component.partition(".")[0]
    if component == "convexity" and len(predictors) == 1 and index[0] in _SLOPE_ROWS:
        component = "secant"
    template = _UNITS.get(component)
    return template and template.format(*index, x=predictors[0], y=responses[0])
