"""The unit that each component of a regression model is measured in."""

from collections.abc import Hashable, Sequence

_SCALED = "scaled units"
_SLOPE_ROWS = ("left", "right")
# Fields are the entries of an index. `x` and `y` are the first predictor and the first response.
_PENALTY_UNITS = {"penalty": _SCALED, "penalty_bound": _SCALED}
_LINEAR_UNITS = {
    "coef": "{1} per {0}",
    **dict.fromkeys(["intercept", "level", "level_definition", "deviation"], "{0}"),
    **dict.fromkeys(["row_norm", "magnitude", "magnitude_bound"], _SCALED),
    **_PENALTY_UNITS,
}
_CONVEX_UNITS = {
    "slope": "{y} per {1}",
    "secant": "{y} per {x}",
    **dict.fromkeys(["value", "convexity", "_above", "_below"], "{y}"),
    **_PENALTY_UNITS,
}


def unit_name(
    component: str,
    index: tuple[Hashable, ...],
    predictors: Sequence[str],
    responses: Sequence[str],
    is_linear: bool,
) -> str | None:
    """Return the unit of a variable or of a constraint's two sides, or None for an analyst's own."""
    component = component.partition(".")[0]
    if not is_linear and component == "convexity" and len(predictors) == 1 and index[0] in _SLOPE_ROWS:
        component = "secant"
    template = (_LINEAR_UNITS if is_linear else _CONVEX_UNITS).get(component)
    return template and template.format(*index, x=predictors[0], y=responses[0])
