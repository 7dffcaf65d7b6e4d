"""The models. Each minimises  loss + radius × penalty  over a sum of terms, under any loss.

Chen and Paschalidis, with B̃ = (−B', I) and its rows b_k:

    minimise    mean ‖y − a − B'x‖₁ + ε × penalty
    decomp      penalty = Σ_k ‖b_k‖_*
    mlr         penalty = ‖absolute column sums of B̃‖_*
    exact       penalty = max over sign vectors s of ‖B̃'s‖_*

Blanchet, Glynn, Yan and Zhou, with any controls z added:

    minimise    mean |y_i − g_i − β'z_i| + ε × max_i ‖(ξ_i, β)‖_*
    convex      g_j ≥ g_i + ⟨ξ_i, X_j − X_i⟩  for all points i and j
    concave     g_j ≤ g_i + ⟨ξ_i, X_j − X_i⟩

Those two under a multiplicative error, with z centred:

    minimise    mean |ln y_i − ln g_i − β'z_i| + ε × max_i ‖(ξ_i / ȳ, β)‖_*

A directional distance function D(x, y), which is concave, rises with inputs x and falls with outputs y:

    distance    minimise  mean |D_i| + ε × max_i ‖ξ_i‖_*,  where each plane rises by 1 along the direction

The same adversary, against a curve f_k for each predictor, whose steepest slope has the size s_k:

    additive    minimise  mean |y − a − Σ_k f_k(x_k) − β'z| + ε × ‖(s, β)‖_*
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from drodata import Dataset, find_column
from drodata.categories import indicator_names, input_names
from droreg.errors import InputError, OptionError
from droreg.formulations.fit import Fit
from droreg.formulations.fits import AdditiveFit, ConvexFit, LinearFit, SumFit
from droreg.formulations.limits import MAX_CURVED, refuse_above
from droreg.formulations.penalties.base import Penalty
from droreg.formulations.penalties.linear import Decomp, Exact, Mlr
from droreg.formulations.penalties.steepest_slope import SteepestSlope
from droreg.formulations.term_sum import TermSum
from droreg.formulations.terms.allowed_planes import named_predictors
from droreg.formulations.terms.base import Term
from droreg.formulations.terms.linear import Affine, Linear
from droreg.formulations.terms.spline.term import Spline
from droreg.formulations.terms.surface.curve import Curve
from droreg.formulations.terms.surface.logarithm import LogCurve, LogSurface
from droreg.formulations.terms.surface.term import Surface
from droreg.options.settings import ModelOptions


@dataclass(frozen=True)
class Preset:
    """A model, without its data or its options.

    Attributes:
        terms: Shares the predictors out among new terms.
        penalty: What the radius multiplies.
        norm: The default transport norm.
        options: Which it takes, of the options that only some models do.
        fit: The class that holds its fitted terms.
        has_outputs: Whether the responses are the outputs of a distance function, and so become predictors.
    """

    terms: Callable[[Dataset | Fit, ModelOptions], list[Term]]
    penalty: type[Penalty]
    norm: float
    options: tuple[str, ...] = ()
    fit: type[TermSum] = SumFit
    has_outputs: bool = False


def affine(names: Dataset | Fit, options: ModelOptions) -> list[Term]:
    return [Affine(names.predictors)]


def shape_and_controls(curvature: int, names: Dataset | Fit, options: ModelOptions) -> list[Term]:
    x, z = curved_and_controls(names, options)
    if not x:
        raise InputError(
            f"A {'convex' if curvature > 0 else 'concave'} fit needs a predictor that is neither linear nor "
            "a category. Use a linear model."
        )
    curve, surface = (LogCurve, LogSurface) if options.is_multiplicative else (Curve, Surface)
    shape = (curve if len(x) == 1 else surface)(x, curvature)
    # Otherwise a control could stand in for the planes' intercepts.
    is_centred = options.is_multiplicative or options.returns is not None
    return [shape, Linear(z, is_centred)] if z else [shape]


def curves_and_controls(names: Dataset | Fit, options: ModelOptions) -> list[Term]:
    x, z = curved_and_controls(names, options)
    refuse_above(
        MAX_CURVED, len(x), "An additive fit", "curves", "Choose fewer predictors, or make some linear."
    )
    convex, concave = named_predictors(options, ("convex", "concave"), x, x, "predictors that have a curve")
    if both := set(convex) & set(concave):
        raise OptionError(
            "convex", f"and concave both name {min(both)!r}. For a straight line, make it linear."
        )
    curvatures = dict.fromkeys(convex, 1) | dict.fromkeys(concave, -1)
    return [Affine(z), *(Spline(name, curvatures.get(name), options.segments) for name in x)]


def curved_and_controls(names: Dataset | Fit, options: ModelOptions) -> tuple[list[str], list[str]]:
    """The controls are the predictors that are named as `linear`, and every category."""
    inputs = input_names(names.predictors, names.categories)
    linear = {find_column(name, inputs, "predictors") for name in options.linear}
    linear.update(each for name, levels in names.categories.items() for each in indicator_names(name, levels))
    return [name for name in names.predictors if name not in linear], [
        name for name in names.predictors if name in linear
    ]


_LINEAR_OPTIONS = ("intercept", "cost_matrix")
_SLOPE_OPTIONS = ("linear", "increasing", "decreasing", "slope", "max_slope")
_SHAPE_OPTIONS = (*_SLOPE_OPTIONS, "rule", "returns", "error")
_DISTANCE_OPTIONS = (*_SLOPE_OPTIONS, "rule", "returns", "direction")
_CURVE_OPTIONS = (*_SLOPE_OPTIONS, "convex", "concave", "segments")

DECOMP = Preset(affine, Decomp, norm=2, options=_LINEAR_OPTIONS, fit=LinearFit)
MLR = Preset(affine, Mlr, norm=2, options=_LINEAR_OPTIONS, fit=LinearFit)
EXACT = Preset(affine, Exact, norm=2, options=_LINEAR_OPTIONS, fit=LinearFit)
CONVEX = Preset(partial(shape_and_controls, 1), SteepestSlope, norm=1, options=_SHAPE_OPTIONS, fit=ConvexFit)
CONCAVE = Preset(
    partial(shape_and_controls, -1), SteepestSlope, norm=1, options=_SHAPE_OPTIONS, fit=ConvexFit
)
ADDITIVE = Preset(curves_and_controls, SteepestSlope, norm=1, options=_CURVE_OPTIONS, fit=AdditiveFit)
DISTANCE = replace(CONCAVE, options=_DISTANCE_OPTIONS, has_outputs=True)
