"""Place a fit in another Pyomo model."""

import pyomo.core as pyo

from drodata.categories import indicator_names
from droreg.aliases import Component
from droreg.results.result import Fitted, result_of


def embed(result: Fitted, *, within_hull: bool = True) -> Component:
    """Return a fit as a Pyomo block of linear constraints, to add to a model of your own.

    A linear fit gives equations. A convex fit gives y ≥ fit(x), which is tight where y is minimised, and a
    concave one gives y ≤ fit(x).

    Args:
        result: A `Result`, or a fitted estimator.
        within_hull: Whether to keep x in the convex hull of a convex or concave fit's points, since such a
            fit says little away from its data.

    Returns:
        A block with the variables `x[predictor]` and `y[response]`, in the data's units.
    """
    fit = result_of(result).whole_fit
    block = pyo.Block(concrete=True)
    block.predictors = pyo.Set(initialize=fit.predictors)
    block.responses = pyo.Set(initialize=fit.responses)
    block.x = pyo.Var(block.predictors, doc="The inputs")
    block.y = pyo.Var(block.responses, doc="The fit, or for a convex or concave one a bound on it")
    fit.embed(block, within_hull)
    block.one_level = pyo.Constraint(pyo.Any, doc="A categorical predictor takes one of its levels")
    for name, levels in fit.categories.items():
        chosen = [block.x[indicator] for indicator in indicator_names(name, levels)]
        for variable in chosen:
            variable.domain = pyo.Binary
        block.one_level[name] = sum(chosen) == 1
    return block
