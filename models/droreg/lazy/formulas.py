"""Nonlinear expressions, in a form that can be evaluated with NumPy or handed to any solver.

A nonlinear constraint  a'x + f(x) ≤ b  is read as the linear row  a'x + u ≤ b,  where a new column u is
*defined* as f(x). Slacks, duals, scaling and export then treat it as they treat any other row.
"""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from pyomo.core import Var
from pyomo.core import expr as nodes
from pyomo.core.expr.numvalue import is_potentially_variable, value
from scipy import sparse

from droreg.aliases import Expression, Floats, Ints
from droreg.errors import InputError
from droreg.lazy.expressions import PYOMO_ERRORS, Columns, not_finite, to_affine, unreadable, unsupported
from droreg.lazy.matrices import Affine, widened
from droreg.lazy.scaling import Scaling

_OPERATORS = {
    nodes.SumExpression: "+",
    nodes.ProductExpression: "*",
    nodes.DivisionExpression: "/",
    nodes.PowExpression: "**",
    nodes.NegationExpression: "-",
}
_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "+": lambda *terms: sum(terms),
    "*": operator.mul,
    "/": operator.truediv,
    "**": operator.pow,
    "-": operator.neg,
    "abs": abs,
}
_STEP_FUNCTIONS = ("floor", "ceil")
_MAX_DEPTH = 300  # Formulas are walked by recursion.
_STEP = 0.01  # of a variable's unit
_DIRECTIONS = 4


class Call(NamedTuple):
    """An operator, or a function such as "log", with its arguments."""

    name: str
    arguments: tuple[Formula, ...]


# An int is a column, and a float a constant.
type Formula = Call | int | float


def to_formula(owner: object, expression: Expression, columns: Columns, depth: int = 0) -> Formula:
    """Compile an expression. Parameters and fixed variables count as constants. An error names the owner."""
    if depth > _MAX_DEPTH:
        raise unreadable(owner, RecursionError())
    if not is_potentially_variable(expression):
        return _constant(owner, value(expression))
    if expression.is_variable_type():
        return _constant(owner, expression.value) if expression.fixed else columns.position(expression)
    if expression.is_named_expression_type():
        return to_formula(owner, expression.expr, columns, depth + 1)
    if all(variable.fixed for variable in nodes.identify_variables(expression)):
        return _constant(owner, value(expression))
    name = next((name for kind, name in _OPERATORS.items() if isinstance(expression, kind)), None)
    if name is None:
        name = expression.getname()
        if not isinstance(expression, nodes.UnaryFunctionExpression) or name in _STEP_FUNCTIONS:
            raise unsupported(owner, name)
    arguments = tuple(to_formula(owner, argument, columns, depth + 1) for argument in expression.args)
    return _folded(owner, Call(name, arguments))


def _folded(owner: object, call: Call) -> Formula:
    """Work out 0 × f, f ** 0 and whatever then holds no column, since solvers differ on those."""
    is_zero = [isinstance(argument, float) and argument == 0 for argument in call.arguments]
    if call.name == "*" and any(is_zero):
        return 0.0
    if call.name == "**" and is_zero[1]:
        return 1.0
    if all(isinstance(argument, float) for argument in call.arguments):
        with np.errstate(all="ignore"):
            in_numpy = Call(call.name, tuple(np.array(call.arguments, dtype=np.float64)))
            return _constant(owner, _applied(in_numpy, {}, np))
    return call


def _constant(owner: object, number: Any) -> float:
    if isinstance(number, complex) or not np.isfinite(number):
        raise not_finite(owner)
    return float(number)


def _applied(formula: Formula, x: Mapping[int, Any], library: Any) -> Any:
    if isinstance(formula, Call):
        arguments = [_applied(argument, x, library) for argument in formula.arguments]
        try:
            return (_ARITHMETIC.get(formula.name) or getattr(library, formula.name))(*arguments)
        except AttributeError, TypeError, NotImplementedError:
            raise InputError(
                f"This solver cannot take the model's use of {formula.name}. Try another."
            ) from None
    return x[formula] if isinstance(formula, int) else formula


def _parts(formula: Formula) -> Iterator[Formula]:
    yield formula
    for argument in formula.arguments if isinstance(formula, Call) else ():
        yield from _parts(argument)


@dataclass(frozen=True, eq=False)
class Definitions:
    """All that is nonlinear in a model. It is empty, and so false, if the model is convex.

    Column `columns[k]` equals `formulas[k]`, which is the nonlinear part of the component `owners[k]`. Once
    it is chosen, `start` is where a local solver begins, with a value for every column of the model.
    """

    columns: Ints = field(default_factory=lambda: np.arange(0))
    formulas: Sequence[Formula] = ()
    owners: Sequence[str] = ()
    start: Floats = field(default_factory=lambda: np.zeros(0))
    scaling: Scaling | None = None

    def __len__(self) -> int:
        return len(self.formulas)

    @property
    def reason(self) -> str:
        """Why the model is nonlinear, for an error message."""
        return f"{self.owners[0]} is neither linear nor a convex quadratic"

    @cached_property
    def arguments(self) -> list[list[int]]:
        """The columns that each formula holds."""
        return [sorted({part for part in _parts(each) if isinstance(part, int)}) for each in self.formulas]

    @cached_property
    def used_columns(self) -> Ints:
        return np.unique([column for own in self.arguments for column in own]).astype(np.intp)

    def owners_of(self, function: str) -> list[str]:
        """Return the components that call this function."""
        return [
            owner
            for owner, formula in zip(self.owners, self.formulas, strict=True)
            if any(isinstance(part, Call) and part.name == function for part in _parts(formula))
        ]

    def scaled(self, scaling: Scaling) -> Self:
        """Return the definitions in a solver's units."""
        return replace(self, scaling=scaling, start=scaling.to_solver(self.start)) if self else self

    def at(self, values: Floats) -> Floats:
        """Evaluate the formulas at one point, or at each column of points. Outside a domain they are NaN."""
        with np.errstate(all="ignore"):
            return np.array(list(self.stated_in(values, np).values()), dtype=np.float64)

    def undefined_at(self, values: Floats) -> Ints:
        """Return the positions of the formulas that have no finite value at a point."""
        return np.flatnonzero(~np.isfinite(self.at(values)))

    def typical_changes(self, unit: Floats, lower: Floats, upper: Floats) -> Floats:
        """Return how much each formula changes near the start, when its variables change by their `unit`.

        A derivative would be huge at the edge of a logarithm's domain, and zero at a product's saddle. So
        this steps both ways along a few fixed directions, and takes the smaller change of each pair.
        """
        start = self.start[:, None]
        steps = _STEP * unit[:, None] * np.random.default_rng(0).standard_normal((len(unit), _DIRECTIONS))
        points = np.hstack([start, start + steps, start - steps])
        values = self.at(points.clip(lower[:, None], upper[:, None]))
        with np.errstate(invalid="ignore"):
            changes = np.abs(values[:, 1:] - values[:, :1])
        changes[~np.isfinite(changes) | (changes == 0)] = np.nan
        sizes = np.fmax.reduce(np.fmin(changes[:, :_DIRECTIONS], changes[:, _DIRECTIONS:]), axis=1)
        return np.asarray(np.nan_to_num(sizes / _STEP, nan=1.0))

    def stated_in(self, variables: Any, library: Any) -> dict[int, Any]:
        """Return each defined column's expression in a solver's `variables`. `library` has its `log`, etc."""
        x = {column: variables[column] for column in self.used_columns.tolist()}
        if self.scaling:
            origin, unit = self.scaling.origin.tolist(), self.scaling.unit.tolist()
            x = {column: origin[column] + unit[column] * variable for column, variable in x.items()}
        expressions = {}
        for column, formula in zip(self.columns.tolist(), self.formulas, strict=True):
            expression = _applied(formula, x, library)
            expressions[column] = (expression - origin[column]) / unit[column] if self.scaling else expression
        return expressions


class Definer:
    """Compiles expressions of any kind, and gives the nonlinear part of each a new column."""

    def __init__(self, columns: Columns) -> None:
        self._columns = columns
        self._defined: list[int] = []
        self._formulas: list[Formula] = []
        self._owners: list[str] = []

    def to_affine(self, expressions: Sequence[tuple[object, Expression]]) -> Affine:
        remainders: dict[int, Expression] = {}
        linear = to_affine(expressions, self._columns, remainders=remainders)
        for row, remainder in remainders.items():
            self._owners.append(owner := str(expressions[row][0]))
            try:
                self._formulas.append(to_formula(owner, remainder, self._columns))
            except PYOMO_ERRORS as error:
                raise (error if isinstance(error, InputError) else unreadable(owner, error)) from None
        new = [self._new_column() for _ in remainders]
        shape = len(expressions), len(self._columns)
        defined = sparse.csr_array(
            (np.ones(len(new)), np.array([list(remainders), new], dtype=np.intp)), shape
        )
        return Affine(sparse.csr_array(widened(linear.matrix, shape[1]) + defined), linear.constant)

    def definitions(self) -> Definitions:
        return Definitions(np.array(self._defined, dtype=np.intp), self._formulas, self._owners)

    def _new_column(self) -> int:
        variable = Var(name=f"_nonlinear_{len(self._defined)}")
        variable.construct()
        self._defined.append(self._columns.position(variable))
        return self._defined[-1]
