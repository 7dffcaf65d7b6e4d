"""Restate a problem in the part of the LP and MPS formats on which readers agree."""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from scipy import sparse

from droreg.aliases import Ints
from droreg.export.named_problem import NamedProblem
from droreg.lazy import Rows
from droreg.lazy.batch import Cones
from droreg.lazy.matrices import fixed_width_matrix, scale_rows, without_entries
from droreg.solvers.highs import SMALLEST_COEFFICIENT
from droreg.solvers.problem import Problem


@dataclass(frozen=True, eq=False)
class PortableProblem:
    """A problem that every reader takes: no objective constant, no free or empty row, no unused column, and
    no lower side above its upper one.

    Columns are in the order in which an LP file first names them, so that a reader numbers them the same in
    either format. `origins` are their positions in the named problem.
    """

    problem: Problem
    column_names: list[str]
    row_names: list[str]
    cone_names: list[str]
    origins: Ints
    n_rows: int


def portable(named: NamedProblem, is_nl: bool = False) -> PortableProblem:
    """An NL file has an order of its own, and other readers."""
    problem, row_names = _uncrossed(named)
    column_names = named.column_names
    if problem.integer.any() and not (is_nl or problem.cones):
        is_split = np.isinf(problem.lower) & np.isinf(problem.upper) & ~problem.integer
        is_split &= np.isin(np.arange(problem.width), problem.rows.used_columns())
        problem = _with_signed_parts(problem, np.flatnonzero(is_split))
        names = list(compress(column_names, is_split))
        row_names = row_names + named.names.derived(names, "parts")
        column_names = column_names + named.names.derived(names, "plus") + named.names.derived(names, "minus")
    if (
        is_free := np.isinf(problem.rows.lower) & np.isinf(problem.rows.upper) & (problem.rows.lower < 0)
    ).any():
        problem = replace(problem, rows=problem.rows.take(~is_free))
        row_names = list(compress(row_names, ~is_free))
    problem.rows.matrix.data[np.abs(problem.rows.matrix.data) <= SMALLEST_COEFFICIENT] = 0
    problem.rows.matrix.eliminate_zeros()
    if not row_names:
        problem = replace(problem, rows=Rows.of(np.zeros((1, 0), dtype=np.intp), 0.0, upper=0))
        row_names = named.names.of("nothing", [()])
    if named.program.offset or not problem.cost.any() or not np.diff(problem.rows.matrix.indptr).all():
        problem = _with_constant(problem, named.program.offset)
        column_names = column_names + named.names.of("constant", [()])

    order = np.arange(problem.width)
    if not is_nl:
        order = _order_of_mention(problem)
        problem = _reordered(problem, order)
    n_rows = len(row_names) + len(named.cone_names)
    return PortableProblem(
        problem, [column_names[c] for c in order], row_names, named.cone_names, order, n_rows
    )


def _uncrossed(named: NamedProblem) -> tuple[Problem, list[str]]:
    """Give each upper side that is below its lower one a row of its own. Return the rows' names too.

    Readers refuse crossed bounds, or drop one of them and find an optimum of an infeasible model.
    """
    problem = named.problem
    if not problem.has_crossed_bounds:
        return problem, named.row_names
    rows = problem.rows
    is_crossed_row, is_crossed_column = rows.lower > rows.upper, problem.lower > problem.upper
    parts = [
        Rows(rows.matrix, rows.lower, np.where(is_crossed_row, np.inf, rows.upper)),
        Rows(rows.matrix, np.full(len(rows), -np.inf), rows.upper).take(is_crossed_row),
        Rows.of(np.flatnonzero(is_crossed_column)[:, None], 1.0, upper=problem.upper[is_crossed_column]),
    ]
    owners = [*compress(named.row_names, is_crossed_row), *compress(named.column_names, is_crossed_column)]
    problem = replace(problem, rows=Rows.stack(parts), upper=np.maximum(problem.lower, problem.upper))
    return problem, named.row_names + named.names.derived(owners, "upper")


def _with_signed_parts(problem: Problem, columns: Ints) -> Problem:
    """Put plus − minus in the place of these free columns in every row, and define each by a row of its own.

    CBC can call a MILP infeasible, or miss its optimum, if its rows hold free columns.
    """
    plus, minus = problem.width + np.arange(2 * len(columns)).reshape(2, -1)
    own = problem.matrix[:, columns]
    others = without_entries(problem.matrix, np.isin(problem.matrix.indices, columns))
    matrix = sparse.hstack([others, own, -own], format="csr")
    definitions = Rows.of(np.column_stack([columns, plus, minus]), [1, -1, 1], lower=0, upper=0)
    rows = Rows.stack([replace(problem.rows, matrix=matrix), definitions])
    return replace(problem.with_columns(np.zeros(2 * len(columns))), rows=rows)


def _order_of_mention(problem: Problem) -> Ints:
    matrix = problem.matrix
    matrix.sort_indices()
    mentions = np.concatenate([np.flatnonzero(problem.cost), matrix.indices])
    first = np.full(problem.width, len(mentions))
    np.minimum.at(first, mentions, np.arange(len(mentions)))
    return np.argsort(first)[: np.count_nonzero(first < len(mentions))]


def _with_constant(problem: Problem, offset: float) -> Problem:
    """Add a column that is fixed at the objective's constant, and put it on both sides of each empty row."""
    rows = problem.rows
    constant = np.array([offset])
    is_empty = (np.diff(rows.matrix.indptr) == 0).astype(np.float64)
    problem = problem.with_columns(constant, offset)
    problem.cost[-1] = 1.0
    column = scale_rows(fixed_width_matrix(np.full((len(rows), 1), problem.width - 1), 1), is_empty)
    return replace(
        problem,
        rows=Rows(problem.matrix + column, rows.lower + offset * is_empty, rows.upper + offset * is_empty),
    )


def _reordered(problem: Problem, order: Ints) -> Problem:
    position = np.zeros(problem.width, dtype=np.intp)
    position[order] = np.arange(len(order))
    return Problem(
        problem.cost[order],
        problem.lower[order],
        problem.upper[order],
        problem.integer[order],
        Rows(problem.matrix[:, order], problem.rows.lower + 0.0, problem.rows.upper + 0.0),  # −0 becomes 0.
        tuple(Cones(position[cones.heads], position[cones.tails], cones.order) for cones in problem.cones),
    )
