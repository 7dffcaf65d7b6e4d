"""Find out whether a loss of the analyst's own sees the fit as droreg predicts it.

It can fail to in two ways. It can add *controls*, as γ in |y − fit − γz|. Or it can put the fit's variables
together differently, as in ln y − ln value − coef·z. Predictions would be wrong after either.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import filterfalse, islice
from typing import Self

import numpy as np
import pyomo.core as pyo
from pyomo.common.collections import ComponentMap, ComponentSet
from pyomo.core.expr import (
    DivisionExpression,
    PowExpression,
    ProductExpression,
    UnaryFunctionExpression,
    identify_variables,
)
from pyomo.repn import generate_standard_repn

from droreg.aliases import Component, Expression, Variable
from droreg.formulations.predictions import Predictions
from droreg.formulations.regression import Regression, regressions_in
from droreg.lazy.component import Lazy
from droreg.lazy.expressions import Point

_ROWS_OF_ONE_RESIDUAL = 2  # An absolute value takes two.
_MOST_PENALTIES = 4  # on the same variables


@dataclass(frozen=True, eq=False)
class _Clause:
    """The body of a `row`, or a nonlinear term of the objective.

    `effects` has each of its variables: 1 if a rise makes the row easier to meet, −1 if harder, and else 0.
    """

    expression: Expression
    row: Component | None
    is_linear: bool
    effects: ComponentMap

    @classmethod
    def of(cls, expression: Expression, row: Component | None = None) -> Self:
        terms = generate_standard_repn(expression, quadratic=False)
        side = 0 if row is None else row.has_lb() - row.has_ub()
        effects = ComponentMap(zip(terms.linear_vars, side * np.sign(terms.linear_coefs), strict=True))
        effects.update((variable, 0) for variable in terms.nonlinear_vars)
        return cls(expression, row, terms.nonlinear_expr is None, effects)

    @property
    def is_equation(self) -> bool:
        return self.row is not None and bool(self.row.equality)

    @property
    def is_listed(self) -> bool:
        return self.row is not None and isinstance(self.row.parent_block(), Lazy)


class ReplacedLoss:
    """The objective and the analyst's `rows`, as they bear on one fit. `probes` are as for `Predictions`."""

    def __init__(
        self, regression: Regression, objective: Component, rows: Sequence[Component], probes: Sequence[Point]
    ) -> None:
        assert regression.declaration is not None
        self._declaration = regression.declaration
        self._model = regression.block.model()
        self._predictions = Predictions(regression, probes)
        terms = [_Clause.of(term) for term in _terms(objective.expr)]
        self._priced = ComponentSet(each for term in terms if term.is_linear for each in term.effects)
        stated = [_Clause.of(row.body, row) for row in rows]
        self._in_use = ComponentSet(each for clause in (*terms, *stated) for each in clause.effects)
        self._clauses = [term for term in terms if not term.is_linear] + self._without_definitions(stated)
        self._of_loss = self._clauses_of_loss()

    def controls(self) -> tuple[str, ...]:
        """Name the variables that stand beside the fit in several residuals, and do not just bound them."""
        residuals = [
            clause for clause in self._of_loss if self._predictions.sets_the_height(clause.expression)
        ]
        beside = ComponentSet(each for clause in residuals for each in self._others(clause))
        # A control may come in through equations such as shift_i = γ z_i.
        equations = [
            clause
            for clause in self._of_loss
            if clause.is_equation and any(each in beside for each in clause.effects)
        ]
        shared = [*self._shared(residuals), *self._shared(equations)]
        components = ComponentSet(variable.parent_component() for variable in shared)
        return tuple(each.name for each in components if not self._declaration.declares(each))

    def sees_predictions(self) -> bool:
        """Whether it takes the fit's height only within predictions, and does not pass those over."""
        predictions = self._predictions
        # The listed rows of a lazy block are droreg's, though they may hold sums of predictions.
        own = [clause.expression for clause in self._of_loss if not clause.is_listed]
        others = list(filterfalse(predictions.are_all_it_sees, own))
        # Without the height, these are penalties, unless many hold the same variables as residuals do.
        repeats = Counter(frozenset(map(id, predictions.variables_in(each))) for each in others)
        if (
            any(map(predictions.sets_the_height, others))
            or max(repeats.values(), default=0) > _MOST_PENALTIES
        ):
            return False
        uses_declared_loss = any(each in self._in_use for each in identify_variables(self._declaration.loss))
        if uses_declared_loss or not any(map(predictions.variables_in, own)):
            return True
        # The data may be in hard constraints instead, such as |y − fit| ≤ 5.
        return self._predicts_in(self._of_loss, 1) or self._predicts_in(
            self._clauses, _ROWS_OF_ONE_RESIDUAL + 1
        )

    def _predicts_in(self, clauses: Sequence[_Clause], count: int) -> bool:
        of_fit = filter(self._predictions.variables_in, (clause.expression for clause in clauses))
        return len(list(islice(filter(self._predictions.are_all_it_sees, of_fit), count))) == count

    def _others(self, clause: _Clause) -> list[Variable]:
        return [each for each in clause.effects if not self._predictions.is_of_fit(each)]

    def _without_definitions(self, rows: list[_Clause]) -> list[_Clause]:
        """Follow each variable that an equation defines by the fit's, and return the other rows."""
        while True:
            rest = []
            for row in rows:
                others = self._others(row)
                if row.is_linear and row.is_equation and len(others) == 1 < len(row.effects):
                    self._predictions.define(others[0], row.expression)
                else:
                    rest.append(row)
            if len(rest) == len(rows):
                return rest
            rows = rest

    def _clauses_of_loss(self) -> list[_Clause]:
        """Return those that are nonlinear, and the rows that variables of no fit connect to the objective."""
        fits = regressions_in(self._model)
        of_fits = ComponentSet(own for each in fits for own in each.fit_variables)
        clauses_with = defaultdict(list)
        for clause in self._clauses:
            for variable in self._others(clause):
                if variable.parent_component() not in of_fits:
                    clauses_with[id(variable)].append(clause)
        found = dict.fromkeys(clause for clause in self._clauses if not clause.is_linear)
        waiting = [*self._priced, *(each for clause in found for each in clause.effects)]
        while waiting:
            for clause in clauses_with.pop(id(waiting.pop()), ()):
                if clause not in found:
                    found[clause] = None
                    waiting += clause.effects
        return list(found)

    def _shared(self, clauses: Sequence[_Clause]) -> Iterator[Variable]:
        """Yield the variables that are in more than one residual, less bounds such as t in ±r_i ≤ t."""
        effects = ComponentMap()
        for clause in clauses:
            for variable in self._others(clause):
                effects.setdefault(variable, Counter())[clause.effects[variable]] += 1
        for variable, counts in effects.items():
            is_bound = set(counts) in ({1}, {-1}) and variable in self._priced
            is_switch = variable.is_binary() and len(counts) == 1
            if counts.total() > _ROWS_OF_ONE_RESIDUAL and not (is_bound or is_switch):
                yield variable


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
