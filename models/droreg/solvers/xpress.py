"""Xpress, through FICO's `xpress` package. It keeps its basis from one solve to the next."""

import warnings
from functools import cached_property
from typing import Any

import numpy as np

from droreg._util.deadline import Deadline
from droreg._util.status import Status
from droreg.aliases import Floats, Ints, Mask
from droreg.errors import LicenceError
from droreg.lazy import Rows
from droreg.lazy.batch import Cones
from droreg.solvers.arrays import as_ranges, finite, without_repeats
from droreg.solvers.backend import SOLVER_TOLERANCE, Capabilities, SolverResult
from droreg.solvers.library_backend import LibraryBackend
from droreg.solvers.options import SolverOptions
from droreg.solvers.problem import Problem

_SIZE_LIMIT_EXCEEDED = "too many rows and columns"
_OPTIONS = {
    **dict.fromkeys(["feastol", "optimalitytol", "miptol", "mipabsstop"], SOLVER_TOLERANCE),
    **dict.fromkeys(["bargapstop", "barprimalstop", "bardualstop"], SOLVER_TOLERANCE),
    **dict.fromkeys(["nlpvalidationtol_a", "nlpvalidationtol_r", "nlpvalidationtarget_r"], SOLVER_TOLERANCE),
    "nlpsolver": 1,  # the local one. A global search can run without end.
    "matrixtol": 1e-12,
    # By default, each new incumbent must be better than the last by 1e-4 of its value.
    "miprelcutoff": 0.0,
    "mipaddcutoff": -SOLVER_TOLERANCE,
}
_SOLUTIONS = {"OPTIMAL": Status.OPTIMAL, "INFEASIBLE": Status.INFEASIBLE, "UNBOUNDED": Status.UNBOUNDED}
_STOPS = {
    **dict.fromkeys(["TIMELIMIT", "CTRLC", "USER"], Status.TIME_LIMIT),
    **dict.fromkeys(["NODELIMIT", "ITERLIMIT", "SOLLIMIT", "WORKLIMIT", "MEMORYERROR"], Status.SOLVER_LIMIT),
}


class Xpress(LibraryBackend):
    capabilities = Capabilities(integers=True, second_order_cones=True, warm_starts=True, nonlinear=True)
    how_to_install = "pip install xpress"
    library = "xpress"
    _most_free_variables = 5000
    _free_licence = (
        "Community licence, which stops at 5,000 variables and rows together, or 200 unless it is linear"
    )

    def __init__(self, options: SolverOptions) -> None:
        super().__init__(options)
        self._is_linear: Mask = np.zeros(0, dtype=bool)  # Its cones and formulas are rows too.

    @cached_property
    def _model(self) -> Any:
        api, options = self._api, self.options
        try:
            with warnings.catch_warnings(action="ignore", category=api.LicenseWarning):
                model = api.problem()
        except (api.ModelError, api.InterfaceError) as error:
            raise LicenceError(f"Xpress is installed, but cannot start: {error}") from None
        model.setOutputEnabled(options.tee)
        common = {"threads": options.threads or -1, "miprelstop": options.accuracy}
        self._set_options(lambda name, value: model.setControl(name.lower(), value), common | _OPTIONS)
        return model

    def add_columns(self, lower: Floats, upper: Floats, integer: Mask) -> None:
        integers = self._model.attributes.cols + np.flatnonzero(integer)
        self._model.addCols(np.zeros(len(lower)), lb=finite(lower), ub=finite(upper))
        if integers.size:
            self._model.chgColType(integers, ["I"] * len(integers))

    def add_rows(self, rows: Rows) -> None:
        matrix = without_repeats(rows.matrix)
        self._model.addRows(*as_ranges(rows), matrix.indptr, matrix.indices, matrix.data)
        self._is_linear = np.append(self._is_linear, np.ones(len(rows), dtype=bool))

    def add_cones(self, cones: Cones) -> None:
        x = self._model.getVariable()
        members = zip(cones.heads.tolist(), cones.tails.tolist(), strict=True)
        self._add_curved([self._api.Sum(x[at] ** 2 for at in tail) <= x[head] ** 2 for head, tail in members])

    def add_definitions(self, problem: Problem) -> None:
        x, start = self._model.getVariable(), problem.definitions.start
        self._add_curved([x[at] == f for at, f in problem.definitions.stated_in(x, self._api).items()])
        self._model.nlpSetInitVal(np.arange(len(start)), start)

    def _add_curved(self, constraints: list[Any]) -> None:
        self._model.addConstraint(constraints)
        self._is_linear = np.append(self._is_linear, np.zeros(len(constraints), dtype=bool))

    def remove_rows(self, positions: Ints) -> None:
        own = np.flatnonzero(self._is_linear)[positions]
        self._model.delRows(own)
        self._is_linear = np.delete(self._is_linear, own)

    def set_cost(self, cost: Floats) -> None:
        self._model.chgObj(np.arange(len(cost)), cost)

    def set_bounds(self, lower: Floats, upper: Floats) -> None:
        for side, bounds in (("L", lower), ("U", upper)):
            self._model.chgBounds(np.arange(len(bounds)), [side] * len(bounds), finite(bounds))

    def _optimize(self, problem: Problem, seconds: float | None, deadline: Deadline) -> None:
        if seconds is not None:
            self._model.setControl("timelimit", seconds)
        self._run_interruptibly(self._model.optimize, self._model.interrupt, deadline)

    def _is_too_large(self, error: Exception) -> bool:
        return _SIZE_LIMIT_EXCEEDED in str(error)

    def _answer(self, problem: Problem) -> SolverResult:
        answer = super()._answer(problem)
        self._model.postSolve()  # A stopped solve leaves the presolved problem in place.
        return answer

    def _ending(self) -> SolverResult:
        found = self._model.attributes
        solution, stop = found.solstatus.name, self._api.StopType(found.stopstatus).name
        status = _STOPS.get(stop) or _SOLUTIONS.get(solution, Status.ERROR)
        if (found.solvestatus.name, solution) == ("COMPLETED", "FEASIBLE"):  # a local optimum
            status = Status.OPTIMAL
        message = f"Xpress reported: solution {solution}, stop {stop}."
        return SolverResult(status, iterations=found.simplexiter, message=message)

    def _values(self, problem: Problem) -> Floats | None:
        has_point = self._model.attributes.solstatus.name in ("OPTIMAL", "FEASIBLE")
        return np.array(self._model.getSolution()) if has_point else None

    def _nodes(self) -> int:
        return int(self._model.attributes.nodes)

    def _bound(self) -> float:
        return float(self._model.attributes.bestbound)

    def _duals(self, is_optimal: bool) -> Floats | None:
        return np.array(self._model.getDuals())[self._is_linear] if is_optimal else None
