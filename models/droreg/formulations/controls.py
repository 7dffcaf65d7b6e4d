"""Find an analyst's *controls*: variables that a replaced loss adds to the fit, as γ in |y − fit − γz|."""

from collections import Counter
from collections.abc import Iterator

import pyomo.core as pyo
from pyomo.core.expr import (
    DivisionExpression,
    PowExpression,
    ProductExpression,
    UnaryFunctionExpression,
    identify_variables,
)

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
    """Yield the linear parts of an expression, and its powers, products and functions one by one."""
    degree = expression.polynomial_degree() if hasattr(expression, "polynomial_degree") else 0
    if degree == 0:
        return
    if degree == 1:
        yield expression
        return
    parts = [term for argument in expression.args for term in _terms(argument)]
    # The root of a sum of squares is a function too, but it holds many residuals.
    is_one_residual = sum(part.polynomial_degree() != 1 for part in parts) <= _ROWS_OF_ONE_RESIDUAL
    if _bends(expression) and is_one_residual:
        yield expression
    else:
        yield from (part for part in parts if not _bends(expression) or part.polynomial_degree() != 1)


def _bends(expression: Expression) -> bool:
    """Whether the outermost operation is nonlinear."""
    if isinstance(expression, ProductExpression):
        return not any(map(pyo.is_fixed, expression.args))
    if isinstance(expression, DivisionExpression):
        return not pyo.is_fixed(expression.args[1])
    return isinstance(expression, PowExpression | UnaryFunctionExpression)
