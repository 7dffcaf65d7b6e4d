"""CPLEX, through IBM's `cplex` package. It keeps its basis from one solve to the next."""

import re
import signal
import sys
from functools import cached_property, reduce
from itertools import pairwise
from typing import Any

import numpy as np

from droreg._util.deadline import Deadline
from droreg._util.status import Status
from droreg.aliases import Floats, Ints, Mask
from droreg.lazy import Rows
from droreg.lazy.batch import Cones
from droreg.solvers.arrays import as_ranges, finite, without_repeats
from droreg.solvers.backend import SOLVER_TOLERANCE, Capabilities, SolverResult
from droreg.solvers.library_backend import LibraryBackend
from droreg.solvers.problem import Problem

_SIZE_LIMIT_EXCEEDED = 1016
_OPTIONS = {
    "simplex.tolerances.feasibility": SOLVER_TOLERANCE,
    "simplex.tolerances.optimality": SOLVER_TOLERANCE,
    "mip.tolerances.integrality": SOLVER_TOLERANCE,
    "mip.tolerances.absmipgap": SOLVER_TOLERANCE,
    "barrier.qcpconvergetol": SOLVER_TOLERANCE / 10,
    "preprocessing.qcpduals": 2,
    "read.datacheck": 0,
}
_INTERRUPTED = (13, 113, 114)
_STATUSES = {
    # 5, 6 and 115 miss a tolerance. droreg's own verification accepts or rejects the point.
    **dict.fromkeys((1, 5, 6, 101, 102, 115), Status.OPTIMAL),
    **dict.fromkeys((3, 103), Status.INFEASIBLE),
    **dict.fromkeys((2, 4, 118, 119), Status.UNBOUNDED),  # or infeasible
    **dict.fromkeys((11, 107, 108, *_INTERRUPTED), Status.TIME_LIMIT),
    **dict.fromkeys((10, 12, 21, 22, 25, 104, 105, 106, 111, 112, 131, 132), Status.SOLVER_LIMIT),
}


class Cplex(LibraryBackend):
    capabilities = Capabilities(integers=True, second_order_cones=True, warm_starts=True)
    how_to_install = "pip install cplex"
    library = "cplex"
    _most_free_variables = 1000
    _free_licence = "Community Edition's licence, which stops at 1,000 variables or rows"

    @cached_property
    def _model(self) -> Any:
        options = self.options
        model = self._api.Cplex()
        log = sys.stdout if options.tee else None
        for stream in ("log", "results", "warning", "error"):
            getattr(model, f"set_{stream}_stream")(log)
        self.log(f"CPLEX {model.get_version()}")
        common = {"threads": options.threads or 0, "mip.tolerances.mipgap": options.accuracy}

        def set_parameter(name: str, value: object) -> None:
            # The interactive optimiser puts spaces in a name, and Pyomo underscores.
            reduce(getattr, re.split(r"[ ._]", name.lower()), model.parameters).set(value)

        self._set_options(set_parameter, common | _OPTIONS)
        return model

    def add_columns(self, lower: Floats, upper: Floats, integer: Mask) -> None:
        # Any types at all would make it a MIP, which has no duals.
        types = "".join(np.where(integer, "I", "C")) if integer.any() else ""
        self._model.variables.add(lb=finite(lower), ub=finite(upper), types=types)

    def add_rows(self, rows: Rows) -> None:
        senses, sides, ranges = as_ranges(rows)
        matrix = without_repeats(rows.matrix)
        columns, entries = matrix.indices.tolist(), matrix.data.tolist()
        bodies = [[columns[start:end], entries[start:end]] for start, end in pairwise(matrix.indptr.tolist())]
        self._model.linear_constraints.add(bodies, senses, sides, [-width for width in ranges])

    def add_cones(self, cones: Cones) -> None:
        for head, tail in zip(cones.heads.tolist(), cones.tails.tolist(), strict=True):
            members = [head, *tail]
            self._model.quadratic_constraints.add(quad_expr=[members, members, [-1.0] + [1.0] * len(tail)])

    def remove_rows(self, positions: Ints) -> None:
        self._model.linear_constraints.delete(positions.tolist())

    def set_cost(self, cost: Floats) -> None:
        self._model.objective.set_linear(list(enumerate(cost.tolist())))

    def set_bounds(self, lower: Floats, upper: Floats) -> None:
        self._model.variables.set_lower_bounds(list(enumerate(finite(lower))))
        self._model.variables.set_upper_bounds(list(enumerate(finite(upper))))

    def _optimize(self, problem: Problem, seconds: float | None, deadline: Deadline) -> None:
        if seconds is not None:
            self._model.parameters.timelimit.set(seconds)
        self._model.solve()
        if self._model.solution.get_status() in _INTERRUPTED:  # CPLEX takes Ctrl-C for itself.
            signal.raise_signal(signal.SIGINT)

    def _is_too_large(self, error: Exception) -> bool:
        return _SIZE_LIMIT_EXCEEDED in error.args

    def _ending(self) -> SolverResult:
        solution = self._model.solution
        status = _STATUSES.get(solution.get_status(), Status.ERROR)
        message = f"CPLEX reported: {solution.get_status_string()}."
        return SolverResult(status, iterations=solution.progress.get_num_iterations(), message=message)

    def _values(self, problem: Problem) -> Floats | None:
        solution = self._model.solution
        return None if solution.get_solution_type() == solution.type.none else np.array(solution.get_values())

    def _nodes(self) -> int:
        return int(self._model.solution.progress.get_num_nodes_processed())

    def _bound(self) -> float:
        return float(self._model.solution.MIP.get_best_objective())

    def _duals(self, is_optimal: bool) -> Floats | None:
        solution = self._model.solution
        has_duals = is_optimal and solution.get_solution_type() != solution.type.primal
        return np.array(solution.get_dual_values()) if has_duals else None
