"""Place a fit in another Pyomo model.

Solvers drop tiny coefficients and have absolute tolerances. So the fit is stated on scaled variables, and one
row ties each of those to its variable in the data's units.
"""

import math
from numbers import Integral

import pyomo.core as pyo

from drodata.categories import indicator_names
from droreg.aliases import Component, Expression, Model, Variable
from droreg.errors import InputError, OptionError
from droreg.formulations.hints import add_hint_suffixes, state_size
from droreg.formulations.term_sum import TermSum
from droreg.formulations.terms.fitted import Embedding
from droreg.results.result import Fitted, result_of

_NEXT_TO_NOTHING = 1e-11


def embed(
    result: Fitted, *, within_hull: bool = True, exact: bool | None = None, max_planes: int | None = None
) -> Component:
    """Return a fit as a Pyomo block of linear constraints, to add to a model of your own.

    A linear fit gives equations. A convex fit gives y ≥ fit(x), which is tight where y is minimised, and a
    concave one gives y ≤ fit(x). An additive fit gives y = fit(x), with binaries.

    Args:
        result: A `Result`, or a fitted estimator.
        within_hull: Whether to keep x in the convex hull of a convex or concave fit's points, since such a
            fit says little away from its data. An additive fit is kept between each curve's end knots.
        exact: Whether y equals the fit whichever way the objective presses. That takes binaries, and needs
            `within_hull`. It is the default for an additive fit alone.
        max_planes: Keep at most so many planes of a convex or concave fit, and four times as many corners of
            its hull.

    Returns:
        A block with the variables `x[predictor]` and `y[response]`, in the data's units. Each equals
        `centre[column]` plus `unit[column]` times its `scaled_x` or `scaled_y`, whose size is about 1.
        `deviation` is the largest error over the fit's points, in the response's units.
    """
    result = result_of(result)
    fit = result.one_level("An embedding is")
    how = _checked(fit, within_hull, exact, max_planes)
    levels = {name: indicator_names(name, own) for name, own in fit.categories.items()}
    indicators = [indicator for own in levels.values() for indicator in own]
    columns = fit.predictors + fit.responses
    centre = {name: result.centres.get(name, 0.0) for name in columns} | dict.fromkeys(indicators, 0.0)
    unit = {name: result.spreads.get(name, 1.0) for name in columns} | dict.fromkeys(indicators, 1.0)

    block = pyo.Block(concrete=True)
    block.predictors = pyo.Set(initialize=fit.predictors)
    block.responses = pyo.Set(initialize=fit.responses)
    block.columns = pyo.Set(initialize=columns)
    block.centre = pyo.Param(block.columns, initialize=centre, doc="The middle of the data")
    block.unit = pyo.Param(block.columns, initialize=unit, doc="Data units per unit of a scaled variable")
    block.x = pyo.Var(block.predictors, doc="The inputs")
    block.y = pyo.Var(block.responses, doc="The fit, or for a convex or concave one a bound on it")
    block.scaled_x = pyo.Var(block.predictors, doc="(x − centre) / unit")
    block.scaled_y = pyo.Var(block.responses, doc="(y − centre) / unit")
    block.rounding = pyo.Var(
        block.columns, bounds=(0, _NEXT_TO_NOTHING), doc="Keeps presolvers off conversion"
    )
    block.conversion = pyo.Constraint(block.columns, rule=_conversion, doc="x = centre + unit × scaled_x")
    block.deviation = pyo.Param(initialize=fit.embed(block, how), doc="The largest error over the points")
    _add_hints(block)

    block.one_level = pyo.Constraint(pyo.Any, doc="A categorical predictor takes one of its levels")
    for name, own in levels.items():
        block.one_level[name] = sum(block.scaled_x[indicator] for indicator in own) == 1
    for indicator in indicators:
        block.x[indicator].domain = block.scaled_x[indicator].domain = pyo.Binary
    return block


def _checked(fit: TermSum, within_hull: bool, exact: bool | None, max_planes: int | None) -> Embedding:
    if max_planes is not None and (not isinstance(max_planes, Integral) or max_planes < 1):
        raise OptionError("max_planes", f"must be a whole number of at least 1, not {max_planes!r}.")
    is_exact = fit.is_embedded_exactly if exact is None else exact
    if is_exact and fit.curvature != 0 and not within_hull:
        advice = "" if fit.curvature is None else " Or give exact=False, for a bound on y."
        raise InputError(f"An exact embedding needs bounded predictors. Give within_hull=True.{advice}")
    if is_exact and (others := [term.kind for term in fit.terms if not term.embeds_exactly]):
        raise OptionError("exact", f"cannot be true of a {others[0]} term.")
    if not is_exact and fit.is_embedded_exactly and fit.curvature is None:
        raise OptionError("exact", "can be false only if every curve is convex, or every curve concave.")
    return Embedding(within_hull, is_exact, max_planes)


def _pair(block: Model, column: str) -> tuple[Variable, Variable]:
    is_input = column in block.predictors
    return (
        (block.x[column], block.scaled_x[column]) if is_input else (block.y[column], block.scaled_y[column])
    )


def _conversion(block: Model, column: str) -> Expression:
    """The row is divided by √unit, so that neither coefficient is too small or too large for a solver.

    It has a third variable, since CBC's presolver would use a row of two to undo the scaling.
    """
    in_data_units, scaled = _pair(block, column)
    root = math.sqrt(block.unit[column])
    return in_data_units / root - root * (scaled + block.rounding[column]) == block.centre[column] / root


def _add_hints(block: Model) -> None:
    """`droreg.solve` reads these, and then takes rows in the data's units as well as scaled ones."""
    add_hint_suffixes(block)
    state_size(block, block.rounding, 1.0)
    for column in block.columns:
        in_data_units, scaled = _pair(block, column)
        state_size(block, in_data_units, block.unit[column], origin=block.centre[column])
        state_size(block, scaled, 1.0)
