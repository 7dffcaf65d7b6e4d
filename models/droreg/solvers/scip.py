"""SCIP, through PySCIPOpt. It keeps no basis and gives no duals, so each solve starts from a new model."""

from itertools import pairwise
from typing import Any

import numpy as np

from droreg._util.deadline import Deadline
from droreg._util.status import Status
from droreg.aliases import Floats
from droreg.solvers.arrays import finite, without_repeats
from droreg.solvers.backend import SOLVER_TOLERANCE, Capabilities, SolverResult
from droreg.solvers.library_backend import LibraryBackend
from droreg.solvers.problem import Problem

_OPTIONS = dict.fromkeys(["numerics/feastol", "limits/absgap"], SOLVER_TOLERANCE)
_MAX_THREADS = 64
_STATUSES = {
    "optimal": Status.OPTIMAL,
    "gaplimit": Status.OPTIMAL,
    "infeasible": Status.INFEASIBLE,
    "unbounded": Status.UNBOUNDED,
    "inforunbd": Status.UNBOUNDED,
    "timelimit": Status.TIME_LIMIT,
    "userinterrupt": Status.TIME_LIMIT,
}


class Scip(LibraryBackend):
    capabilities = Capabilities(integers=True, nonlinear=True, is_global=True)
    how_to_install = "pip install pyscipopt"
    library = "pyscipopt"
    _time_option = "limits/time"

    def _version(self) -> str:
        model = self._api.Model(createscip=True, defaultPlugins=False)
        return f"{model.getMajorVersion()}.{model.getMinorVersion()}.{model.getTechVersion()}"

    def _optimize(self, problem: Problem, seconds: float | None, deadline: Deadline) -> None:
        self._model = model = self._configured_model()
        self._columns = self._state(problem, model)
        if seconds is not None:
            model.setParam(self._time_option, min(seconds, deadline.remaining))  # Stating it took some.
        # Its log reaches Python only while it holds the interpreter's lock.
        optimize = model.optimize if self.options.tee else model.optimizeNogil
        self._run_interruptibly(optimize, model.interruptSolve, deadline)

    def _ending(self) -> SolverResult:
        ending, iterations = self._model.getStatus(), self._model.getNLPIterations()
        status = _STATUSES.get(ending, Status.SOLVER_LIMIT if ending.endswith("limit") else Status.ERROR)
        return SolverResult(status, iterations=iterations, message=f"SCIP reported: {ending}.")

    def _values(self, problem: Problem) -> Floats | None:
        if not self._model.getNSols():
            return None
        best = self._model.getBestSol()
        values = np.array([self._model.getSolVal(best, column) for column in self._columns])
        return values.clip(problem.lower, problem.upper)

    def _nodes(self) -> int:
        return int(self._model.getNTotalNodes())

    def _bound(self) -> float:
        return float(self._model.getDualbound())

    def _configured_model(self) -> Any:
        options = self.options
        model = self._api.Model()
        if options.tee:
            model.redirectOutput()
        model.hideOutput(not options.tee)
        common = {
            "lp/threads": min(options.threads or 0, _MAX_THREADS),
            "limits/gap": options.accuracy,
            "misc/catchctrlc": False,  # Its own handler prints to standard output.
        }
        self._set_options(model.setParam, common | _OPTIONS)
        return model

    def _state(self, problem: Problem, model: Any) -> list[Any]:
        """Give the model the problem, and return its variables."""
        api = self._api
        lower, upper = finite(problem.lower), finite(problem.upper)
        columns = zip(
            np.where(problem.integer, "I", "C").tolist(), lower, upper, problem.cost.tolist(), strict=True
        )
        x = [model.addVar("", *column) for column in columns]

        matrix = without_repeats(problem.matrix)
        monomials = [api.scip.Term(variable) for variable in x]
        terms = [monomials[column] for column in matrix.indices.tolist()]
        entries = matrix.data.tolist()
        lower, upper = finite(problem.rows.lower), finite(problem.rows.upper)
        for (start, end), low, high in zip(pairwise(matrix.indptr.tolist()), lower, upper, strict=True):
            body = api.Expr(dict(zip(terms[start:end], entries[start:end], strict=True)))
            model.addCons(api.ExprCons(body, low, high))
        for column, expression in problem.definitions.stated_in(x, api).items():
            model.addCons(x[column] == expression)
        return x
