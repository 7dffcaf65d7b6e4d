"""Any solver that Pyomo knows. It is given a plain model of the problem, which is edited in step with it."""

import math
import re
import subprocess
from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pyomo.environ as pyo
from pyomo.contrib.solver.common.base import SolverBase
from pyomo.opt import TerminationCondition as Ending
from pyomo.solvers.plugins.solvers.direct_or_persistent_solver import DirectOrPersistentSolver
from pyomo.solvers.plugins.solvers.persistent_solver import PersistentSolver

from droreg._util.deadline import Deadline
from droreg._util.status import LIMITS, Status
from droreg.aliases import Floats, Ints, Mask
from droreg.errors import SolverMissingError
from droreg.lazy import Rows
from droreg.lazy.batch import Cones
from droreg.solvers.backend import SOLVER_TOLERANCE, Backend, Capabilities, SolverResult
from droreg.solvers.options import SolverOptions
from droreg.solvers.plain_model import PlainModel
from droreg.solvers.problem import Problem
from droreg.solvers.programs import Executable, find_executable
from droreg.solvers.pyomo_isolation import pyomo_alone

_COMPLAINT = re.compile("unknown|invalid|not a valid|no match|unrecogni|illegal", re.IGNORECASE)
_STATUSES = {
    Ending.optimal: Status.OPTIMAL,
    Ending.locallyOptimal: Status.OPTIMAL,
    Ending.globallyOptimal: Status.OPTIMAL,
    Ending.infeasible: Status.INFEASIBLE,
    Ending.unbounded: Status.UNBOUNDED,
    Ending.infeasibleOrUnbounded: Status.UNBOUNDED,
    Ending.maxTimeLimit: Status.TIME_LIMIT,
    Ending.maxIterations: Status.SOLVER_LIMIT,
    Ending.maxEvaluations: Status.SOLVER_LIMIT,
}
# Pyomo has no one word for the other limits. Each of these stands for one, if a solution comes with it.
_VAGUE_ENDINGS = (Ending.feasible, Ending.other, Ending.unknown, Ending.minFunctionValue, Ending.error)


class _OptionNames(NamedTuple):
    time_limit: str
    threads: str
    gap: str


# Pyomo's older direct and persistent interfaces take `timelimit`, and never read it.
_OPTION_NAMES = {
    "cplex": _OptionNames("timelimit", "threads", "mip_tolerances_mipgap"),
    "gurobi": _OptionNames("TimeLimit", "Threads", "MIPGap"),
    "mosek": _OptionNames("dparam.optimizer_max_time", "iparam.num_threads", "dparam.mio_tol_rel_gap"),
    "xpress": _OptionNames("timelimit", "threads", "miprelstop"),
}


class PyomoBackend(Backend):
    """Drives the solver that the options name. A subclass adds the option names of one solver."""

    capabilities = Capabilities(integers=True, nonlinear=True)
    how_to_install = "install it so that Pyomo's SolverFactory finds it"
    _program: ClassVar[str | None] = None  # where that is not the solver's name
    _prefers_idaes: ClassVar[bool] = False
    # Solvers meet rows to about 1e-7 by default. Scaling the values up by this makes that tight enough.
    _stretch: ClassVar[float] = 128.0

    def __init__(self, options: SolverOptions) -> None:
        super().__init__(options)
        self._plain = PlainModel(self._stretch)
        self._gives_duals = True

    @cached_property
    def _executable(self) -> Executable | None:
        return find_executable(self._program or self.options.solver, self._prefers_idaes)

    @cached_property
    def _solver(self) -> Any:
        solver = self._interface()
        # Pyomo remembers that a program was missing, and knows nothing of IDAES's.
        if self._executable and hasattr(solver, "set_executable"):
            solver.set_executable(self._executable.path, validate=False)
        return solver

    def _interface(self) -> Any:
        return pyo.SolverFactory(self.options.solver)

    def _environment(self) -> Mapping[str, str]:
        return self._executable.environment if self._executable else {}

    def _options(self, seconds: float) -> dict[str, object]:
        """Return the solver's own options for the time, the threads and the tolerance."""
        threads = self.options.threads
        names = _OPTION_NAMES.get(self.options.solver.partition("_")[0])
        if names and isinstance(self._solver, DirectOrPersistentSolver):
            own = {names.time_limit: seconds, names.threads: threads, names.gap: self.options.accuracy}
            return {name: value for name, value in own.items() if value not in (None, math.inf)}
        if isinstance(self._solver, SolverBase):
            self._solver.config.threads = threads
            if "rel_gap" in self._solver.config:
                self._solver.config.rel_gap = self.options.accuracy
            return {}
        # Nearly every solver has an option of this name, and the others report an error.
        return {"threads": threads} if threads else {}

    def version(self) -> str | None:
        if self._executable and self._executable.fault:
            raise SolverMissingError(f"{self._executable.path} cannot start: {self._executable.fault}.")
        if self._program and not self._executable:
            return None
        with pyomo_alone(self._environment()):
            if not self._solver.available(exception_flag=False):
                return None
            return ".".join(map(str, (self._solver.version() or ("?",))[:3]))

    def add_columns(self, lower: Floats, upper: Floats, integer: Mask) -> None:
        self._plain.add_columns(lower, upper, integer)

    def add_rows(self, rows: Rows) -> None:
        self._plain.add_rows(rows)

    def add_cones(self, cones: Cones) -> None:
        self._plain.add_cones(cones)

    def add_definitions(self, problem: Problem) -> None:
        self._plain.add_definitions(problem)

    def remove_rows(self, positions: Ints) -> None:
        self._plain.remove_rows(positions)

    def set_cost(self, cost: Floats) -> None:
        self._plain.set_cost(cost)

    def set_bounds(self, lower: Floats, upper: Floats) -> None:
        self._plain.set_bounds(lower, upper)

    def solve(self, problem: Problem, deadline: Deadline) -> SolverResult:
        if _is_plainly_infeasible(problem):
            return SolverResult(Status.INFEASIBLE)
        answer = SolverResult(Status.TIME_LIMIT)
        with pyomo_alone(self._environment(), self.options.tee) as log:
            try:
                with deadline.deferring_ctrl_c(by_raising=True):
                    if not deadline.has_passed:
                        answer = self._answer(problem, self._results(problem, deadline))
            except subprocess.TimeoutExpired:
                pass
            except Exception as error:  # Each interface has its own errors.
                message = f"{self.options.solver}: {error}".strip()
                answer = SolverResult(Status.ERROR, message=message, is_licence_error=self._lacks_licence())
        self._heed_complaints(log.getvalue() + answer.message)
        return self._with_log(answer, log.getvalue())

    def _with_log(self, answer: SolverResult, log: str) -> SolverResult:
        """Add what the solver's log says and Pyomo leaves out."""
        return answer

    def _lacks_licence(self) -> bool:
        try:
            return not self._solver.license_is_valid()
        except Exception:  # Some interfaces do not report it.
            return False

    def _results(self, problem: Problem, deadline: Deadline) -> Any:
        asks_for_duals = self._gives_duals and not problem.integer.any()
        self._plain.ask_for_duals(asks_for_duals)
        try:
            return self._run(deadline.remaining)
        except NotImplementedError:  # An interface shows that it has no duals only once it is asked.
            if not asks_for_duals:
                raise
            self._gives_duals = False
            return self._results(problem, deadline)

    def _run(self, seconds: float) -> Any:
        model = self._plain.model
        if isinstance(self._solver, PersistentSolver):
            self._solver.set_instance(model)
        options = self._options(seconds) | {
            name: int(value) if isinstance(value, bool) else value
            for name, value in self.options.native_options.items()
        }
        limit = {"timelimit": math.ceil(seconds)} if math.isfinite(seconds) else {}  # GLPK wants an integer.
        return self._solver.solve(model, options=options, tee=True, load_solutions=False, **limit)

    def _answer(self, problem: Problem, results: Any) -> SolverResult:
        ending = results.solver.termination_condition
        if ending in (Ending.userInterrupt, Ending.resourceInterrupt):
            raise KeyboardInterrupt
        has_solution = bool(len(results.solution))
        status = Status.SOLVER_LIMIT if ending in _VAGUE_ENDINGS and has_solution else _STATUSES.get(ending)
        message = f"{self.options.solver} reported: {ending}."
        if status is Status.OPTIMAL and not has_solution:
            return SolverResult(Status.ERROR, message=f"{self.options.solver} ended without a solution.")
        if status not in (Status.OPTIMAL, *LIMITS) or not has_solution:
            return SolverResult(status or Status.ERROR, message=message)

        results.solver.status = pyo.SolverStatus.ok  # Pyomo loads no incumbent that comes with a complaint.
        self._plain.model.solutions.load_from(results)
        values = np.clip(self._plain.values(), problem.lower, problem.upper)
        if problem.integer.any():
            bound = results.problem.lower_bound
            bound = None if bound is None else float(bound) / self._stretch
            return SolverResult(status, values, bound=bound, message=message)
        duals = self._plain.duals() if status is Status.OPTIMAL else None
        return SolverResult(status, values, duals, message=message)

    def _heed_complaints(self, log: str) -> None:
        """Some solvers only mention in their log that they have no such option, and go on."""
        for line in filter(_COMPLAINT.search, log.splitlines()):
            for name in self.options.native_options:
                if re.search(rf"\b{re.escape(name)}\b", line, re.IGNORECASE) and "command line" not in line:
                    raise self._refusal(name)


def _is_plainly_infeasible(problem: Problem) -> bool:
    """Whether a bound or a row fails on its own. Several interfaces raise on that."""
    rows = problem.rows
    is_empty = abs(problem.rows.matrix).sum(axis=1) == 0
    is_unmet = np.maximum(rows.lower, -rows.upper) > SOLVER_TOLERANCE
    return problem.has_crossed_bounds or bool((is_empty & is_unmet).any())
