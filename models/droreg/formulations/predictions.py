"""Tell whether a Pyomo expression holds a fit's variables only as its predictions at the training rows.

The variables get two sets of random values. A linear expression is a multiple of one prediction, plus other
terms, if its two values are in the same ratio as that prediction's.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np
from pyomo.core.expr import MonomialTermExpression, identify_variables
from pyomo.core.expr.numvalue import is_potentially_variable
from pyomo.repn import generate_standard_repn

from droreg.aliases import Expression, Floats, Variable
from droreg.formulations.regression import Regression
from droreg.lazy.expressions import Point, to_affine

_SAME = 1e-11


class Predictions:
    """`probes` are two random points. Variables that are fixed count as numbers."""

    def __init__(self, regression: Regression, probes: Sequence[Point]) -> None:
        sample = regression.sample
        columns = probes[0].columns
        for probe, term in product(probes, regression.terms):
            term.tie_variables(regression.block, probe)
        values = np.column_stack([probe.values for probe in probes])
        members = [each for own in regression.fit_variables for each in own.values()]
        self._probed = dict(zip(map(id, members), values[columns.known(members)], strict=True))
        self._heights = {id(each) for own in regression.height_variables for each in own.values()}
        self._made_of_predictions = set[int]()

        cells = product(range(len(sample)), sample.data.responses)
        rows = to_affine(((regression.block, regression.fitted(i, k)) for i, k in cells), columns).matrix
        at_probes = np.asarray(rows @ values)
        self._angles = np.sort(_angles(at_probes))
        self._origin_lines = None
        if len(sample.data.predictors) == 1 and not any(self._probed[each].any() for each in self._heights):
            self._origin_lines = at_probes[:, 0], sample.Y.ravel()
        self._in_predictions = {id(columns.variables[column]) for column in np.unique(rows.indices)}

    def is_of_fit(self, variable: Variable) -> bool:
        """Whether it is one of the fit's variables, or was defined by them."""
        return id(variable) in self._probed

    def sets_the_height(self, expression: Expression) -> bool:
        """Whether it holds the height of the fit. A penalty on the intercept alone does not count."""
        present = set(map(id, self.variables_in(expression)))
        return bool(present & self._heights) and (len(present) > 1 or present <= self._in_predictions)

    def variables_in(self, expression: Expression) -> list[Variable]:
        return list(filter(self.is_of_fit, identify_variables(expression, include_fixed=False)))

    def define(self, variable: Variable, body: Expression) -> None:
        """Follow a variable of the analyst's that a linear equation, with this body, defines by the fit's."""
        terms = generate_standard_repn(body)
        factor = next(
            c for c, each in zip(terms.linear_coefs, terms.linear_vars, strict=True) if each is variable
        )
        if self.are_all_it_sees(body):
            self._made_of_predictions.add(id(variable))
        if self.sets_the_height(body):
            self._heights.add(id(variable))
            self._in_predictions.add(id(variable))
        self._probed[id(variable)] = -self._at_probes(terms.linear_coefs, terms.linear_vars) / factor

    def are_all_it_sees(self, expression: Expression) -> bool:
        if not (is_potentially_variable(expression) and self.variables_in(expression)):
            return True
        terms = generate_standard_repn(expression, quadratic=False)
        values = self._at_probes(terms.linear_coefs, terms.linear_vars)
        if self._is_one(values, terms.constant) if values.any() else terms.is_linear():
            return terms.nonlinear_expr is None or self.are_all_it_sees(terms.nonlinear_expr)
        if expression.is_variable_type() or isinstance(expression, MonomialTermExpression):
            return id(terms.linear_vars[0]) in self._made_of_predictions
        return all(map(self.are_all_it_sees, expression.args))

    def _at_probes(self, coefficients: Sequence[float], variables: Sequence[Variable]) -> Floats:
        pairs = zip(coefficients, variables, strict=True)
        return sum((c * self._probed[id(each)] for c, each in pairs if self.is_of_fit(each)), np.zeros(2))

    def _is_one(self, values: Floats, constant: float) -> bool:
        if self._origin_lines:
            # Through the origin, any multiple of the one coefficient is a multiple of every prediction. So
            # this has to be a prediction itself, or a multiple of its residual.
            fits, responses = self._origin_lines
            is_residual = (
                constant != 0 and np.isclose(fits * constant, -responses * values[0], _SAME, 0).any()
            )
            return bool(is_residual or np.isclose(np.abs(fits), abs(values[0]), _SAME, 0).any())
        angle = _angles(values[None]).item()
        first, last = np.searchsorted(self._angles, [angle - _SAME, angle + _SAME])
        return bool(first < last)


def _angles(pairs: Floats) -> Floats:
    return np.asarray(np.arctan2(pairs[:, 0], pairs[:, 1]) % np.pi)
