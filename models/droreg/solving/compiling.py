"""Read a Pyomo model into a `Program`."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import pyomo.core as pyo

from droreg._util.memory import collector_paused
from droreg.aliases import Component, Expression, Floats, Mask, Model, Variable
from droreg.errors import InputError, NotConvexError
from droreg.lazy import Family, Rows
from droreg.lazy.component import Lazy, lazy_components, stated_components
from droreg.lazy.expressions import Columns, Products, not_finite, to_affine, unfixed, variable_bounds
from droreg.lazy.formulas import Definer
from droreg.lazy.matrices import Affine, fixed_width_matrix, widened
from droreg.solving.program import CompiledFamily, Program, identify, stated_objective_unit, suffix_values
from droreg.solving.quadratic import Quadratic, QuadraticBound, QuadraticBounds, at_most_zero, squares_at_most

_UNDERSTOOD = {
    *(pyo.Block, pyo.Constraint, pyo.Objective, pyo.Var, pyo.Param, pyo.Expression),
    *(pyo.Set, pyo.RangeSet, pyo.SetOf, pyo.Suffix, pyo.BuildAction, pyo.BuildCheck),
    pyo.BooleanVar,  # What is left of logical constraints, once they are transformed.
}
_REMEDIES = {
    "LogicalConstraint": "Apply Pyomo's transformation core.logical_to_linear first.",
    **dict.fromkeys(["Disjunct", "Disjunction"], "Apply Pyomo's transformation gdp.bigm first."),
    "SOSConstraint": 'State them with binary variables. For a Piecewise, give pw_repn="INC".',
}
_NEARLY_WHOLE = 1e-9


@collector_paused()
def compile_model(model: Model) -> Program:
    """Read the model as it is now."""
    if unknown := set(model.collect_ctypes(active=True)) - _UNDERSTOOD:
        kind = min(unknown, key=lambda each: each.__name__)
        example = next(model.component_objects(kind, active=True))
        fault = f"droreg cannot solve a model with {kind.__name__} components, such as {example.name}."
        raise InputError(f"{fault} {_REMEDIES.get(kind.__name__, '')}".strip())
    families = [block for block in lazy_components(model) if not block.is_explicit]
    program = _read(model, families)
    # If an analyst's row uses a listed family's auxiliary variables, its rows are read as explicit ones.
    while shared := [block for block in families if _shares_variables(block, program)]:
        families = [block for block in families if all(block is not other for other in shared)]
        program = _read(model, families)
    return program


def _shares_variables(block: Lazy, program: Program) -> bool:
    own = (component for component in block.placeholders if component.ctype is pyo.Var)
    return block.is_listed and any((program.columns.known(var.values()) >= 0).any() for var in own)


def _read(model: Model, families: Sequence[Lazy]) -> Program:
    variables = list(stated_components(model, pyo.Var, families))
    # Keep fixed variables as columns, for their reduced costs, unless one multiplies another variable.
    if fixed := [variable for variable in variables if variable.fixed]:
        with suppress(InputError):
            return _compile(model, families, variables, as_columns=fixed)
    try:
        return _compile(model, families, variables, as_columns=[])
    except NotConvexError:
        return _compile(model, families, variables, as_columns=[], is_nonlinear=True)


def with_current_objective(program: Program) -> Program:
    """Read a linear objective again. It must hold no new variable."""
    goal = to_affine([(program.objective, program.objective.expr)], program.columns).times(program.sense)
    return replace(program, cost=goal.matrix.toarray()[0], offset=goal.constant.item())


def _compile(
    model: Model,
    blocks: Sequence[Lazy],
    variables: Sequence[Variable],
    as_columns: Sequence[Variable],
    is_nonlinear: bool = False,
) -> Program:
    """Quadratic terms become norms. If the model `is_nonlinear`, they stay as written, like the others."""
    objective = _only_objective(model)
    columns = Columns({id(v): v for v in variables}.values())
    constraints = list(stated_components(model, pyo.Constraint, blocks))
    products: Products = {}
    goal_products: Products = {}
    definer = Definer(columns)

    def read(expressions: Sequence[tuple[Component, Expression]], products: Products) -> Affine:
        return definer.to_affine(expressions) if is_nonlinear else to_affine(expressions, columns, products)

    with unfixed(as_columns):
        rows = _rows(constraints, partial(read, products=products))
        lazy = [(block, block.family()) for block in blocks]
        families = [
            CompiledFamily(block.name, family, columns.of(family.variables), block) for block, family in lazy
        ]
        goal = read([(objective, objective.expr)], goal_products)
        is_folded = [variable.fixed for variable in columns.variables]

    lower, upper, integer = _domains(columns.variables)
    is_linear = ~np.isin(np.arange(len(rows)), list(products))
    if products:
        quadratic = _quadratic_bounds(model, columns, lower, constraints, rows, products)
        families += [CompiledFamily(name, family, np.arange(len(columns))) for name, family in quadratic]
    program = Program(
        model=model,
        columns=columns,
        objective=objective,
        sense=float(objective.sense),
        cost=float(objective.sense) * goal.matrix.toarray()[0],
        offset=float(objective.sense) * goal.constant.item(),
        lower=lower,
        upper=upper,
        integer=integer,
        is_folded=np.array(is_folded, dtype=bool),
        constraints=[constraint for constraint, linear in zip(constraints, is_linear, strict=True) if linear],
        rows=rows.take(is_linear),
        families=families,
        epigraph=None,
        definitions=definer.definitions(),
    )
    if goal_products:
        return _with_epigraph(program, _quadratic(objective, goal_products[0], goal, program.sense))
    return program


def _only_objective(model: Model) -> Component:
    objectives = list(model.component_data_objects(pyo.Objective, active=True))
    if len(objectives) != 1:
        names = f", such as {objectives[0].name} and {objectives[1].name}" if objectives else ""
        raise InputError(
            f"The model needs one active objective and has {len(objectives)}{names}. Add terms to "
            "extra_cost, or deactivate the objectives that a joint one replaces."
        )
    return objectives[0]


def _rows(
    constraints: Sequence[Component], read: Callable[[list[tuple[Component, Expression]]], Affine]
) -> Rows:
    relations = [_relation(constraint) for constraint in constraints]
    bodies = read(list(zip(constraints, (body for _, body, _ in relations), strict=True)))
    lower = np.array([-np.inf if side is None else side for side, _, _ in relations], dtype=np.float64)
    upper = np.array([np.inf if side is None else side for _, _, side in relations], dtype=np.float64)
    if (faulty := np.isnan(lower) | np.isnan(upper)).any():
        raise not_finite(constraints[int(faulty.argmax())])
    return Rows(bodies.matrix, lower - bodies.constant, upper - bodies.constant)


def _relation(constraint: Component) -> tuple[float | None, Expression, float | None]:
    try:
        lower, body, upper = constraint.to_bounded_expression(evaluate_bounds=True)
    except ValueError as error:  # Such as a ranged constraint whose bounds are variables.
        raise InputError(str(error)) from None
    return lower, body, upper


def _domains(variables: Sequence[Variable]) -> tuple[Floats, Floats, Mask]:
    """Return lower and upper bounds, and mark the integers. Only unusual variables are read one by one."""
    bounds = np.array([variable.bounds for variable in variables], dtype=np.float64).reshape(-1, 2)
    bounds = np.where(np.isnan(bounds), [-np.inf, np.inf], bounds)
    plain = {id(pyo.Reals), id(pyo.NonNegativeReals)}
    integer = np.zeros(len(bounds), dtype=bool)
    for at, variable in enumerate(variables):
        if variable.fixed or id(variable.domain) not in plain:
            bounds[at] = variable_bounds(variable)
            integer[at] = variable.is_integer() and not variable.fixed
    # GLPK takes only whole bounds on an integer.
    bounds[integer, 0] = np.ceil(bounds[integer, 0] - _NEARLY_WHOLE) + 0.0
    bounds[integer, 1] = np.floor(bounds[integer, 1] + _NEARLY_WHOLE)
    return bounds[:, 0], bounds[:, 1], integer


def _quadratic(
    owner: Component, terms: list[tuple[float, int, int]], linear: Affine, sign: float
) -> Quadratic:
    table = np.array(terms, dtype=np.float64)
    return Quadratic(owner, sign * table[:, 0], table[:, 1:].astype(np.intp), linear.times(sign))


def _quadratic_bounds(
    model: Model,
    columns: Columns,
    lower: Floats,
    constraints: Sequence[Component],
    rows: Rows,
    products: Products,
) -> list[tuple[str, Family]]:
    units = 1 / suffix_values(model, "scaling_factor", columns, 1.0)
    groups: dict[tuple[str, int], dict[tuple[Hashable, ...], QuadraticBound]] = defaultdict(dict)
    for row, terms in products.items():
        sides = [
            (sign, side) for sign, side in ((1, rows.upper[row]), (-1, rows.lower[row])) if np.isfinite(side)
        ]
        # A quadratic with two sides is never convex, so one of them will be refused.
        for sign, side in sides:
            linear = Affine(widened(rows.matrix[[row]], len(columns)), np.array([-side]))
            bound = at_most_zero(_quadratic(constraints[row], terms, linear, sign), lower, units)
            [(name, index)] = identify([constraints[row]])
            groups[name, bound.norm.length][index] = replace(bound, multiple=sign * bound.multiple)
    return [(name, QuadraticBounds(columns.variables[:], members)) for (name, _), members in groups.items()]


def _with_epigraph(program: Program, goal: Quadratic) -> Program:
    """Return the program with one more column, which is at least the squares in its objective."""
    roots, rest = goal.squares()
    squares = pyo.Var(name="squares", domain=pyo.NonNegativeReals)
    squares.construct()
    column = program.columns.position(squares)
    size = stated_objective_unit(program) or 1.0
    bound = squares_at_most(
        program.objective, roots, Affine(fixed_width_matrix(np.array([[column]]), 1), np.zeros(1)), size
    )
    family = QuadraticBounds(program.columns.variables, {(): bound})
    return replace(
        program,
        cost=np.append(rest.matrix.toarray()[0], 1.0),
        offset=rest.constant.item(),
        lower=np.append(program.lower, 0.0),
        upper=np.append(program.upper, np.inf),
        integer=np.append(program.integer, False),
        is_folded=np.append(program.is_folded, True),
        families=[*program.families, CompiledFamily("_squares_bound", family, np.arange(column + 1))],
        epigraph=column,
    )
