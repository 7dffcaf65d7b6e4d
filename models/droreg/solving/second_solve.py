"""Duals for a solver that gives a point alone.

Dropping rows can only lower a minimum, and at an optimum it is enough to keep the rows that bind. So the
duals of that smaller problem prove the point optimal, if it is.
"""

from dataclasses import replace

import numpy as np

from droreg._util.deadline import Deadline
from droreg._util.status import Status
from droreg.aliases import Floats
from droreg.solvers.backend import SolverResult
from droreg.solvers.options import SolverOptions
from droreg.solvers.problem import Problem
from droreg.solvers.table import backend_for

_BINDING = 1e-4  # A row with less slack than this, in the solver's units, is kept.
_SAME = 1e-8


def second_solver(problem: Problem) -> str:
    return "clarabel" if problem.cones else "highs"


def duals_at(problem: Problem, values: Floats, threads: int | None, deadline: Deadline) -> Floats | None:
    """Return a dual for each row. If the binding rows leave a gap, all the rows are solved."""
    objective = float(problem.cost @ values)
    is_binding = problem.rows.excess(values) > -_BINDING
    for is_kept in (is_binding, np.ones_like(is_binding)):
        answer = _solved(replace(problem, rows=problem.rows.take(is_kept)), threads, deadline)
        if answer.status is not Status.OPTIMAL or answer.values is None or answer.duals is None:
            continue
        if is_kept.all() or problem.cost @ answer.values >= objective - _SAME * (1 + abs(objective)):
            duals = np.zeros(len(is_kept))
            duals[is_kept] = answer.duals
            return duals
    return None


def _solved(problem: Problem, threads: int | None, deadline: Deadline) -> SolverResult:
    name = second_solver(problem)
    backend = backend_for(name)(SolverOptions(name, threads=threads))
    backend.load(problem)
    return backend.solve(problem, deadline)
