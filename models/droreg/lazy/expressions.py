"""Between Pyomo's linear expressions and sparse arrays."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import count, repeat
from typing import Self

import numpy as np
from pyomo.common.collections import ComponentMap
from pyomo.core.base.var import VarData
from pyomo.core.expr import LinearExpression, MonomialTermExpression
from pyomo.core.expr.numvalue import as_numeric
from pyomo.repn import generate_standard_repn
from scipy import sparse

from droreg.aliases import Component, Expression, Floats, Ints, Variable
from droreg.errors import InputError, NotConvexError
from droreg.lazy.batch import Rows
from droreg.lazy.matrices import Affine

# (coefficient, column, column) for each quadratic term of some expressions.
type Products = dict[int, list[tuple[float, int, int]]]
# A complex constant, such as (−1) ** 0.5, raises one of the last two.
PYOMO_ERRORS = (ValueError, ArithmeticError, RecursionError, AttributeError, TypeError)


class Columns:
    """Numbers Pyomo variables in the order in which it meets them."""

    def __init__(self, variables: Iterable[Variable] = ()) -> None:
        """The first `variables` are distinct."""
        self.variables = list(variables)
        self._positions = dict(zip(map(id, self.variables), count()))
        self._of_component = ComponentMap()

    def __len__(self) -> int:
        return len(self.variables)

    def position(self, variable: Variable) -> int:
        position = self._positions.setdefault(id(variable), len(self.variables))
        if position == len(self.variables):
            self.variables.append(variable)
        return position

    def known(self, variables: Iterable[Variable]) -> Ints:
        """Return positions, with −1 for a variable that has not been met."""
        return np.fromiter(map(self._positions.get, map(id, variables), repeat(-1)), dtype=np.intp)

    def of_component(self, component: Component) -> Ints:
        """Return `known` for the members of a component. They are looked up once."""
        if component not in self._of_component:
            self._of_component[component] = self.known(component.values())
        positions: Ints = self._of_component[component]
        return positions

    def of(self, variables: Iterable[Variable]) -> Ints:
        variables = list(variables)
        positions = self.known(variables)
        for at in np.flatnonzero(positions < 0).tolist():
            positions[at] = self.position(variables[at])
        return positions


@dataclass(frozen=True, eq=False)
class Point:
    """A value for every column, read and written by Pyomo component as flat arrays in index order."""

    columns: Columns
    values: Floats

    def __getitem__(self, component: Component) -> Floats:
        return self.values[self.columns.of_component(component)]

    def __setitem__(self, component: Component, values: Floats | float) -> None:
        self.values[self.columns.of_component(component)] = np.ravel(values)

    def copy(self) -> Self:
        return replace(self, values=self.values.copy())


def dot(coefficients: Sequence[float], variables: Sequence[Variable]) -> Expression:
    """Return Σ coefficient × variable, several times faster than `sum` would."""
    return LinearExpression(linear_coefs=coefficients, linear_vars=variables)


@contextmanager
def unfixed(variables: Sequence[Variable]) -> Iterator[None]:
    """Free fixed variables for a while, so that they are read as variables and not as numbers."""
    try:
        for variable in variables:
            variable.fixed = False
        yield
    finally:
        for variable in variables:
            variable.fixed = True


def variable_bounds(variable: Variable) -> tuple[float, float]:
    """Return the range that a variable's domain, bounds and fixing leave it."""
    if not (variable.is_continuous() or variable.is_integer()):
        raise InputError(f"The domain of {variable} is neither a range of reals nor one of integers.")
    lower, upper = variable.bounds
    lower, upper = -np.inf if lower is None else lower, np.inf if upper is None else upper
    if not variable.fixed:
        return lower, upper
    if variable.value is None or not np.isfinite(variable.value):
        raise InputError(f"{variable} is fixed, but not at a finite number.")
    if variable.is_integer() and variable.value != round(variable.value):
        raise InputError(f"{variable} is an integer variable, but is fixed at {variable.value}.")
    return max(lower, variable.value), min(upper, variable.value)


def to_affine(
    expressions: Iterable[tuple[object, Expression]],
    columns: Columns,
    products: Products | None = None,
    remainders: dict[int, Expression] | None = None,
) -> Affine:
    """Compile (owner, expression) pairs. An error names the owner. Fixed variables count as constants.

    Other terms than linear ones are an error, unless they are collected by the expression's position:
    quadratic ones in `products`, or all in `remainders`.
    """
    coefficients: list[float] = []
    variables: list[Variable] = []
    owners: list[object] = []
    constants = []
    starts = [0]
    for owner, expression in expressions:
        row = len(owners)
        owners.append(owner)
        if term := _single_term(expression):
            coefficients.append(term[0])
            variables.append(term[1])
            constants.append(0.0)
            starts.append(len(variables))
            continue
        try:
            terms = generate_standard_repn(as_numeric(expression), quadratic=products is not None)
        except PYOMO_ERRORS as error:
            raise unreadable(owner, error) from None
        if terms.nonlinear_expr is not None:
            if remainders is None:
                raise NotConvexError(
                    f"{owner} is not linear in the variables, so droreg cannot solve this model."
                )
            remainders[row] = terms.nonlinear_expr
        if products is not None and terms.quadratic_vars:
            products[row] = [
                (coefficient, columns.position(first), columns.position(second))
                for coefficient, (first, second) in zip(
                    terms.quadratic_coefs, terms.quadratic_vars, strict=True
                )
            ]
        coefficients.extend(terms.linear_coefs)
        variables.extend(terms.linear_vars)
        constants.append(terms.constant)
        starts.append(len(variables))
    data = np.array(coefficients, dtype=np.float64)
    constant = np.array(constants, dtype=np.float64)
    faulty = ~np.isfinite(constant)
    faulty[np.searchsorted(starts, np.flatnonzero(~np.isfinite(data)), side="right") - 1] = True
    if faulty.any():
        raise not_finite(owners[faulty.argmax()])
    indices = columns.of(variables)
    return Affine(sparse.csr_array((data, indices, starts), shape=(len(owners), len(columns))), constant)


def not_finite(owner: object) -> InputError:
    return InputError(f"{owner} holds a number that is NaN or infinite.")


def unreadable(owner: object, error: Exception) -> InputError:
    """Say which component Pyomo failed to read, and why."""
    if isinstance(error, RecursionError):
        return InputError(f"{owner} is nested too deeply. Give its parts variables of their own.")
    if unknown := re.match(r"Unexpected expression \(type (\w+)\)", str(error)):
        return unsupported(owner, unknown[1])
    cause = "it is complex" if "complex" in str(error) else " ".join(str(error).split()) or "division by zero"
    return InputError(f"{owner} holds a number that has no real value: {cause.removesuffix('.')}.")


def unsupported(owner: object, operation: str) -> InputError:
    return InputError(
        f"{owner} holds {operation}, which droreg cannot give to a solver. "
        "State it with more variables and constraints, and integer ones if it jumps."
    )


def _single_term(expression: Expression) -> tuple[float, Variable] | None:
    """Read a number times a free variable, as most entries of norms are, without Pyomo's slower walk."""
    is_product = type(expression) is MonomialTermExpression
    coefficient, variable = expression.args if is_product else (1.0, expression)
    is_plain = type(coefficient) is float and coefficient != 0 and isinstance(variable, VarData)
    return (coefficient, variable) if is_plain and not variable.fixed else None


def to_expressions(affine: Affine, variables: Sequence[Variable]) -> Iterator[Expression]:
    """Yield each row of `affine` as a Pyomo expression."""
    matrix = affine.matrix
    coefficients = matrix.data.tolist()
    starts = matrix.indptr.tolist()
    terms = [variables[column] for column in matrix.indices.tolist()]
    for start, end, constant in zip(starts, starts[1:], affine.constant.tolist(), strict=False):
        yield dot(coefficients[start:end], terms[start:end]) + constant


def to_relations(rows: Rows, variables: Sequence[Variable]) -> Iterator[Expression]:
    """Yield each row as the argument of a Pyomo constraint."""
    bodies = to_expressions(Affine(rows.matrix, np.zeros(len(rows))), variables)
    for lower, body, upper in zip(rows.lower.tolist(), bodies, rows.upper.tolist(), strict=True):
        yield (body, upper) if lower == upper else (lower, body, upper)
