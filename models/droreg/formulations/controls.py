"""Find an analyst's *controls*: variables that a replaced loss adds to the fit, as γ in |y − fit − γz|."""

from collections import Counter
from collections.abc import Iterator

import pyomo.core as pyo
from pyomo.core.expr import PowExpression, ProductExpression, identify_variables

from droreg.aliases import Expression, Model, Variable
from droreg.formulations.regression import Regression

_ROWS_OF_ONE_RESIDUAL = 2  # An absolute value takes two.


def find_controls(model: Model, regression: Regression) -> tuple[str, ...]:
    """Name the continuous variables that stand beside the fit in several residuals, and cost nothing.

    `model` is the whole that is solved, which holds the regression.
    """
    formulation = regression.formulation
    heights = set(map(id, regression.variables(formulation.height_variables)))
    own = set(map(id, regression.variables(formulation.fit_variables)))

    def beside_the_fit(expression: Expression) -> list[Variable]:
        variables = list(identify_variables(expression))
        if not any(id(variable.parent_component()) in heights for variable in variables):
            return []
        return [variable for variable in variables if id(variable.parent_component()) not in own]

    residuals = []
    priced = set[int]()
    for objective in model.component_data_objects(pyo.Objective, active=True):
        for term in _terms(objective.expr):
            if term.polynomial_degree() == 1:
                priced.update(map(id, identify_variables(term)))
            else:
                residuals.append(beside_the_fit(term))
    for row in model.component_data_objects(pyo.Constraint, active=True):
        if len(others := beside_the_fit(row.expr)) > 1:  # One of them stands for the residual.
            residuals.append(others)

    counts = Counter(id(variable) for others in residuals for variable in others)
    found = (
        variable.parent_component()
        for others in residuals
        for variable in others
        if counts[id(variable)] > _ROWS_OF_ONE_RESIDUAL
        and id(variable) not in priced
        and not variable.is_integer()
    )
    declaration = regression.declaration
    return tuple(
        dict.fromkeys(each.name for each in found if not (declaration and declaration.declares(each)))
    )


def _terms(expression: Expression) -> Iterator[Expression]:
    """Yield the linear parts of an expression, and its squares and products of variables one by one."""
    degree = expression.polynomial_degree() if hasattr(expression, "polynomial_degree") else 0
    if degree == 0:
        return
    is_product = isinstance(expression, ProductExpression) and all(map(_is_variable, expression.args))
    if degree == 1 or is_product or isinstance(expression, PowExpression):
        yield expression
        return
    for argument in expression.args:
        yield from _terms(argument)


def _is_variable(expression: Expression) -> bool:
    return not pyo.is_fixed(expression)
