"""Place a fit in another Pyomo model.

Solvers drop tiny coefficients and have absolute tolerances. So the fit is stated on scaled variables, and one
row ties each of those to its variable in the data's units.
"""

import math

import pyomo.core as pyo

from drodata.categories import indicator_names
from droreg.aliases import Component, Expression, Model, Variable
from droreg.formulations.hints import add_hint_suffixes, state_size
from droreg.results.result import Fitted, result_of

_NEXT_TO_NOTHING = 1e-11


def embed(result: Fitted, *, within_hull: bool = True) -> Component:
    """Return a fit as a Pyomo block of linear constraints, to add to a model of your own.

    A linear fit gives equations. A convex fit gives y ≥ fit(x), which is tight where y is minimised, and a
    concave one gives y ≤ fit(x).

    Args:
        result: A `Result`, or a fitted estimator.
        within_hull: Whether to keep x in the convex hull of a convex or concave fit's points, since such a
            fit says little away from its data.

    Returns:
        A block with the variables `x[predictor]` and `y[response]`, in the data's units. Each equals
        `centre[column]` plus `unit[column]` times its `scaled_x` or `scaled_y`, whose size is about 1.
    """
    result = result_of(result)
    fit = result.one_level("An embedding is")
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
    fit.embed(block, within_hull)
    _add_hints(block)

    block.one_level = pyo.Constraint(pyo.Any, doc="A categorical predictor takes one of its levels")
    for name, own in levels.items():
        block.one_level[name] = sum(block.scaled_x[indicator] for indicator in own) == 1
    for indicator in indicators:
        block.x[indicator].domain = block.scaled_x[indicator].domain = pyo.Binary
    return block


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
