"""Exact restatements, for the problems that readers get wrong as they stand.

Every column keeps its name and its meaning. One that is replaced in the rows gets a row that defines it.
"""

from collections.abc import Iterable
from dataclasses import replace
from itertools import compress

import numpy as np

from droreg.aliases import Floats, Ints, Variable
from droreg.export.named_problem import NamedProblem
from droreg.formulations.regression import Regression
from droreg.lazy import Rows
from droreg.lazy.matrices import Matrix, added, fixed_width_matrix, scale_rows, widened, without_entries

_FAR = 30  # times a column's spread


def uncross(named: NamedProblem) -> None:
    """Give each upper side that is below its lower one a row of its own.

    Readers refuse crossed bounds, or drop one of them and find an optimum of an infeasible model.
    """
    problem = named.problem
    if not problem.has_crossed_bounds:
        return
    rows = problem.rows
    is_crossed_row, is_crossed_column = rows.lower > rows.upper, problem.lower > problem.upper
    parts = [
        Rows(rows.matrix, rows.lower, np.where(is_crossed_row, np.inf, rows.upper)),
        Rows(rows.matrix, np.full(len(rows), -np.inf), rows.upper).take(is_crossed_row),
        Rows.of(np.flatnonzero(is_crossed_column)[:, None], 1.0, upper=problem.upper[is_crossed_column]),
    ]
    named.problem = replace(problem, rows=Rows.stack(parts), upper=np.maximum(problem.lower, problem.upper))
    owners = [*compress(named.row_names, is_crossed_row), *compress(named.column_names, is_crossed_column)]
    named.row_names += named.names.derived(owners, "upper")


def split_free_columns(named: NamedProblem) -> None:
    """Put plus − minus in the place of each. With them, CBC can miss the optimum of a MILP."""
    problem = named.problem
    is_free = np.isinf(problem.lower) & np.isinf(problem.upper) & ~problem.integer
    columns = np.intersect1d(np.flatnonzero(is_free), problem.rows.used_columns())
    parts = np.column_stack([_add_columns(named, columns, role, 0.0) for role in ("plus", "minus")])
    _substitute(named, columns, fixed_width_matrix(parts, [1, -1]))


def centre_heights(named: NamedProblem, regressions: Iterable[Regression]) -> None:
    """Measure a fit's heights at the centre of any linear predictor that is far from 0, such as a year.

    From 0, that predictor's term and the heights are huge and cancel, and readers lose the difference.
    """
    columns, unit = named.program.columns, named.scaling.unit
    for regression in regressions:
        coefs, centres = _far_linear_terms(regression)
        if not coefs:
            continue
        heights = [member for each in regression.height_variables for member in each.values()]
        own, far = columns.known(heights), columns.known(coefs)
        terms = np.column_stack([_add_columns(named, own, "centred", -np.inf), np.tile(far, (len(own), 1))])
        factors = np.column_stack([np.ones(len(own)), -np.outer(1 / unit[own], centres * unit[far])])
        _substitute(named, own, fixed_width_matrix(terms, factors))


def _far_linear_terms(regression: Regression) -> tuple[list[Variable], Floats]:
    """Return the coefficients and the centres of the predictors that are measured from a distant 0."""
    coefs, centres = [], []
    for term in regression.terms:
        if term.curvature == 0 and not term.heights:
            x = regression.units.of_predictors(term.predictors).x
            far = np.flatnonzero(np.abs(x.centre) > _FAR * x.spread)
            coefs += [term.design.variables[at] for at in far]
            centres += x.centre[far].tolist()
    return coefs, np.array(centres)


def _add_columns(named: NamedProblem, columns: Ints, role: str, lower: float) -> Ints:
    """Add a column for each of these, and return their positions."""
    first = named.problem.width
    named.problem = named.problem.with_columns(np.full(len(columns), lower))
    named.column_names += named.names.derived((named.column_names[at] for at in columns), role)
    return first + np.arange(len(columns))


def _substitute(named: NamedProblem, columns: Ints, expressions: Matrix) -> None:
    """Put an expression in the place of each column. The rows that change are scaled afresh."""
    problem = named.problem
    matrix, expressions = problem.matrix, widened(expressions, problem.width)
    replaced = matrix[:, columns]
    matrix = added(without_entries(matrix, np.isin(matrix.indices, columns)), replaced @ expressions)
    definitions = added(fixed_width_matrix(columns[:, None], 1.0), -expressions)
    zeros = np.zeros(len(columns))
    rows = Rows.stack([replace(problem.rows, matrix=matrix), Rows(definitions, zeros, zeros)])

    is_changed = np.append(np.diff(replaced.indptr) > 0, zeros > 0)
    in_file_units = replace(named.scaling, unit=np.ones(problem.width), integer=problem.integer)
    sizes = np.where(is_changed, rows.sizes(in_file_units), 1.0)
    rows = Rows(scale_rows(rows.matrix, 1 / sizes), rows.lower / sizes, rows.upper / sizes)
    named.problem = replace(problem, rows=rows)
    named.row_names += named.names.derived((named.column_names[at] for at in columns), "is")
