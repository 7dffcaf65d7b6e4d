"""Gurobi, through gurobipy's matrix interface. It keeps its basis from one solve to the next."""

import signal
from functools import cached_property
from typing import Any

import numpy as np

from droreg._util.deadline import Deadline
from droreg._util.status import Status
from droreg.aliases import Floats, Ints, Mask
from droreg.errors import LicenceError
from droreg.lazy import Rows
from droreg.lazy.batch import Cones
from droreg.lazy.matrices import widened
from droreg.solvers.backend import SOLVER_TOLERANCE, Capabilities, SolverResult
from droreg.solvers.library_backend import LibraryBackend
from droreg.solvers.options import SolverOptions
from droreg.solvers.problem import Problem

_SIZE_LIMIT_EXCEEDED = 10010
_OPTIONS = {
    "FeasibilityTol": SOLVER_TOLERANCE,
    "OptimalityTol": SOLVER_TOLERANCE,
    "IntFeasTol": SOLVER_TOLERANCE,
    "BarQCPConvTol": SOLVER_TOLERANCE,
    "QCPDual": 1,
}
_INTERRUPTED = 11
_STATUSES = {
    2: Status.OPTIMAL,
    3: Status.INFEASIBLE,
    4: Status.UNBOUNDED,  # or infeasible
    5: Status.UNBOUNDED,
    9: Status.TIME_LIMIT,
    _INTERRUPTED: Status.TIME_LIMIT,
    13: Status.OPTIMAL,  # Gurobi missed a tolerance. droreg's own verification accepts or rejects the point.
    # Iterations, nodes, solutions, a target objective, work and memory.
    **dict.fromkeys((7, 8, 10, 15, 16, 17), Status.SOLVER_LIMIT),
}


class Gurobi(LibraryBackend):
    capabilities = Capabilities(
        integers=True, second_order_cones=True, warm_starts=True, nonlinear=True, is_global=True
    )
    how_to_install = "pip install gurobipy"
    library = "gurobipy"
    _takes_crossed_bounds = True
    _most_free_variables = 2000
    _free_licence = (
        "size-limited licence, which stops at 2,000 variables or rows, or at 200 unless it is linear"
    )

    def __init__(self, options: SolverOptions) -> None:
        super().__init__(options)
        self._columns: list[Any] = []
        self._rows: list[list[Any]] = []  # Gurobi's constraints have one side, so a row may take two.

    @cached_property
    def _model(self) -> Any:
        options = self.options
        environment = self._api.Env(empty=True)
        common = {
            "OutputFlag": int(options.tee),
            "Threads": options.threads or 0,
            "MIPGap": options.accuracy,
        }
        # Licence options only take effect before the environment starts.
        self._set_options(environment.setParam, common | _OPTIONS)
        try:
            return self._api.Model(env=environment.start())
        except self._api.GurobiError as error:
            raise LicenceError(f"Gurobi is installed, but cannot start: {error}") from None

    def _version(self) -> str:
        return ".".join(map(str, self._api.gurobi.version()))

    def add_columns(self, lower: Floats, upper: Floats, integer: Mask) -> None:
        self._columns += self._model.addMVar(
            len(lower), lower, upper, vtype=np.where(integer, "I", "C")
        ).tolist()

    def add_rows(self, rows: Rows) -> None:
        matrix = widened(rows.matrix, len(self._columns))
        is_equal = rows.lower == rows.upper
        added: list[list[Any]] = [[] for _ in range(len(rows))]
        for sense, sides, applies in (
            ("=", rows.upper, is_equal),
            ("<", rows.upper, ~is_equal),
            (">", rows.lower, ~is_equal),
        ):
            if len(chosen := np.flatnonzero(applies & np.isfinite(sides))):
                constraints = self._model.addMConstr(matrix[chosen], self._columns, sense, sides[chosen])
                for row, constraint in zip(chosen.tolist(), constraints.tolist(), strict=True):
                    added[row].append(constraint)
        self._rows += added

    def add_cones(self, cones: Cones) -> None:
        for head, tail in zip(cones.heads.tolist(), cones.tails.tolist(), strict=True):
            members = [self._columns[column] for column in (head, *tail)]
            squares = self._api.QuadExpr()
            squares.addTerms([-1.0] + [1.0] * len(tail), members, members)
            self._model.addQConstr(squares, "<", 0.0)

    def add_definitions(self, problem: Problem) -> None:
        self._model.setParam("QCPDual", 0)  # With it, Gurobi refuses a model that is not convex.
        for column, expression in problem.definitions.stated_in(self._columns, self._api.nlfunc).items():
            self._model.addConstr(self._columns[column] == expression)

    def remove_rows(self, positions: Ints) -> None:
        gone = set(positions.tolist())
        self._model.remove([constraint for row in gone for constraint in self._rows[row]])
        self._rows = [constraints for row, constraints in enumerate(self._rows) if row not in gone]

    def set_cost(self, cost: Floats) -> None:
        self._set("Obj", cost)

    def set_bounds(self, lower: Floats, upper: Floats) -> None:
        self._set("LB", lower)
        self._set("UB", upper)

    def _set(self, attribute: str, numbers: Floats) -> None:
        self._model.setAttr(attribute, self._columns[: len(numbers)], numbers.tolist())

    def _optimize(self, problem: Problem, seconds: float | None, deadline: Deadline) -> None:
        if seconds is not None:
            self._model.setParam("TimeLimit", seconds)
        self._model.optimize()
        if self._model.Status == _INTERRUPTED:  # Gurobi takes Ctrl-C for itself.
            signal.raise_signal(signal.SIGINT)

    def _is_too_large(self, error: Exception) -> bool:
        return getattr(error, "errno", None) == _SIZE_LIMIT_EXCEEDED

    def _ending(self) -> SolverResult:
        code, iterations = self._model.Status, int(self._model.IterCount)
        message = f"Gurobi reported status {code}."
        return SolverResult(_STATUSES.get(code, Status.ERROR), iterations=iterations, message=message)

    def _values(self, problem: Problem) -> Floats | None:
        return np.array(self._model.getAttr("X", self._columns)) if self._model.SolCount else None

    def _nodes(self) -> int:
        return int(self._model.NodeCount)

    def _bound(self) -> float:
        return float(self._model.ObjBound)

    def _duals(self, is_optimal: bool) -> Floats | None:
        try:
            duals = self._model.getAttr("Pi", [constraint for row in self._rows for constraint in row])
        except self._api.GurobiError:  # With cones, Gurobi sometimes has no duals.
            return None
        rows = np.repeat(np.arange(len(self._rows)), list(map(len, self._rows)))
        return np.bincount(rows, duals, len(self._rows)).astype(np.float64)
