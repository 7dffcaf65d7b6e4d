"""Restate a problem in the part of the LP and MPS formats on which readers agree."""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from droreg.aliases import Ints
from droreg.export.named_problem import NamedProblem
from droreg.lazy import Rows
from droreg.lazy.batch import Cones
from droreg.lazy.matrices import fixed_width_matrix, scale_rows
from droreg.solvers.highs import SMALLEST_COEFFICIENT
from droreg.solvers.problem import Problem


@dataclass(frozen=True, eq=False)
class PortableProblem:
    """A problem that every reader takes: no objective constant, no free or empty row and no unused column.

    Columns are in the order in which an LP file first names them, so that a reader numbers them the same in
    either format. `origins` are their positions in the named problem.
    """

    problem: Problem
    column_names: list[str]
    row_names: list[str]
    cone_names: list[str]
    origins: Ints
    n_rows: int


def portable(named: NamedProblem, is_reordered: bool = True) -> PortableProblem:
    problem = named.problem
    row_names = named.row_names
    column_names = named.column_names
    is_free = np.isneginf(problem.rows.lower) & np.isinf(problem.rows.upper)
    if is_free.any():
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
    if is_reordered:
        order = _order_of_mention(problem)
        problem = _reordered(problem, order)
    n_rows = len(row_names) + len(named.cone_names)
    return PortableProblem(
        problem, [column_names[c] for c in order], row_names, named.cone_names, order, n_rows
    )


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
