"""Any solver that Pyomo knows. It is given a plain model of the problem, which is edited in step with it."""

import io
import logging
import math
import re
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TextIO

import numpy as np
import pyomo.environ as pyo
from pyomo.common.log import LoggingIntercept
from pyomo.common.tee import capture_output
from pyomo.common.tempfiles import TempfileManager
from pyomo.contrib.solver.common.base import SolverBase
from pyomo.opt import TerminationCondition as Ending
from pyomo.solvers.plugins.solvers.persistent_solver import PersistentSolver

from droreg._util.deadline import Deadline
from droreg._util.memory import collector_paused
from droreg._util.status import Status
from droreg.aliases import Component, Floats, Ints, Mask, Variable
from droreg.lazy import Rows
from droreg.lazy.expressions import dot, to_relations
from droreg.lazy.matrices import scale_columns
from droreg.solvers.backend import SOLVER_TOLERANCE, Backend, Capabilities, SolverResult
from droreg.solvers.options import SolverOptions
from droreg.solvers.problem import Problem

# Pyomo's temporary files and its capture of output are global, and two solves at once can hang.
_ONE_AT_A_TIME = threading.RLock()
_COMPLAINT = re.compile("unknown|invalid|not a valid|no match|unrecogni|illegal", re.IGNORECASE)
_STATUSES = {
    Ending.optimal: Status.OPTIMAL,
    Ending.locallyOptimal: Status.OPTIMAL,
    Ending.globallyOptimal: Status.OPTIMAL,
    Ending.feasible: Status.OPTIMAL,  # droreg's own verification accepts or rejects the point.
    Ending.infeasible: Status.INFEASIBLE,
    Ending.unbounded: Status.UNBOUNDED,
    Ending.infeasibleOrUnbounded: Status.UNBOUNDED,
    Ending.maxTimeLimit: Status.TIME_LIMIT,
}


class PyomoBackend(Backend):
    """Drives the solver that the options name. A subclass adds the option names of one solver."""

    capabilities = Capabilities(integers=True)
    how_to_install = "install it so that Pyomo's SolverFactory finds it"
    # Solvers meet rows to about 1e-7 by default. Scaling the values up by this makes that tight enough.
    _stretch = 128.0

    def __init__(self, options: SolverOptions) -> None:
        super().__init__(options)
        self._model = model = pyo.ConcreteModel()
        model.x = pyo.VarList()
        model.row = pyo.ConstraintList()
        model.objective = pyo.Objective(expr=0)
        self._columns: list[Variable] = []
        self._rows: list[Component | None] = []
        self._stretches = np.zeros(0)
        with _pyomo_alone(tee=False):
            self._solver = self._interface()

    def _interface(self) -> Any:
        return pyo.SolverFactory(self.options.solver)

    def _options(self, seconds: float) -> dict[str, object]:
        """Return the solver's own options for the threads and the tolerance."""
        if self.options.threads and isinstance(self._solver, SolverBase):
            self._solver.config.threads = self.options.threads
        # Nearly every solver has an option of this name, and the others report an error.
        elif self.options.threads:
            return {"threads": self.options.threads}
        return {}

    def version(self) -> str | None:
        with _pyomo_alone(tee=False):
            if not self._solver.available(exception_flag=False):
                return None
            return ".".join(map(str, (self._solver.version() or ("?",))[:3]))

    def add_columns(self, lower: Floats, upper: Floats, integer: Mask) -> None:
        stretches = np.where(integer, 1.0, self._stretch)
        self._stretches = np.append(self._stretches, stretches)
        for low, high, is_integer in zip(lower * stretches, upper * stretches, integer, strict=True):
            self._columns.append(column := self._model.x.add())
            column.bounds = (float(low), float(high))
            column.domain = pyo.Integers if is_integer else pyo.Reals

    @collector_paused()
    def add_rows(self, rows: Rows) -> None:
        # Pyomo's interfaces treat empty and free rows differently, so those are left out.
        is_stated = (abs(rows.matrix).sum(axis=1) > 0) & (np.isfinite(rows.lower) | np.isfinite(rows.upper))
        matrix = scale_columns(rows.matrix, self._stretch / self._stretches)
        stretched = Rows(matrix, rows.lower * self._stretch, rows.upper * self._stretch)
        relations = to_relations(stretched.take(is_stated), self._columns)
        self._rows += [self._model.row.add(next(relations)) if stated else None for stated in is_stated]

    def remove_rows(self, positions: Ints) -> None:
        for position in positions[::-1].tolist():
            if (row := self._rows.pop(position)) is not None:
                del self._model.row[row.index()]

    def set_cost(self, cost: Floats) -> None:
        used = np.flatnonzero(cost).tolist()
        cost = cost * self._stretch / self._stretches
        self._model.objective.expr = dot(cost[used].tolist(), [self._columns[column] for column in used])

    def set_bounds(self, lower: Floats, upper: Floats) -> None:
        for column, low, high, stretch in zip(self._columns, lower, upper, self._stretches, strict=False):
            column.bounds = float(low * stretch), float(high * stretch)

    def solve(self, problem: Problem, deadline: Deadline) -> SolverResult:
        if _is_plainly_infeasible(problem):
            return SolverResult(Status.INFEASIBLE)
        self._model.del_component("dual")
        if not problem.integer.any():
            self._model.dual = pyo.Suffix(direction=pyo.Suffix.IMPORT)
        answer = SolverResult(Status.TIME_LIMIT)
        with _pyomo_alone(self.options.tee) as log:
            try:
                with deadline.deferring_ctrl_c(by_raising=True):
                    if seconds := deadline.remaining:
                        answer = self._answer(problem, self._run(seconds))
            except subprocess.TimeoutExpired:
                pass
            except Exception as error:  # Each interface has its own errors.
                message = f"{self.options.solver}: {error}".strip()
                answer = SolverResult(Status.ERROR, message=message, is_licence_error=self._lacks_licence())
        self._heed_complaints(log.getvalue() + answer.message)
        return answer

    def _lacks_licence(self) -> bool:
        try:
            return not self._solver.license_is_valid()
        except Exception:  # Some interfaces do not report it.
            return False

    def _run(self, seconds: float) -> Any:
        if isinstance(self._solver, PersistentSolver):
            self._solver.set_instance(self._model)
        options = self._options(seconds) | {
            name: int(value) if isinstance(value, bool) else value
            for name, value in self.options.native_options.items()
        }
        limit = {"timelimit": math.ceil(seconds)} if math.isfinite(seconds) else {}  # GLPK wants an integer.
        return self._solver.solve(self._model, options=options, tee=True, load_solutions=False, **limit)

    def _answer(self, problem: Problem, results: Any) -> SolverResult:
        if (ending := results.solver.termination_condition) == Ending.userInterrupt:
            raise KeyboardInterrupt
        status = _STATUSES.get(ending, Status.ERROR)
        message = f"{self.options.solver} reported: {ending}."
        has_integers = bool(problem.integer.any())
        if not (status is Status.OPTIMAL or (status is Status.TIME_LIMIT and has_integers)):
            return SolverResult(status, message=message)
        if not len(results.solution):
            lack = f"{self.options.solver} ended without a solution."
            return SolverResult(Status.ERROR if status is Status.OPTIMAL else status, message=lack)

        self._model.solutions.load_from(results)
        # A variable that is in no row comes back without a value.
        values = np.nan_to_num(np.array([column.value for column in self._columns], dtype=np.float64))
        values = np.clip(values / self._stretches, problem.lower, problem.upper)
        if has_integers:
            bound = results.problem.lower_bound
            return SolverResult(
                status, values, bound=None if bound is None else float(bound) / self._stretch, message=message
            )
        duals = np.array([0.0 if row is None else self._model.dual.get(row, 0.0) for row in self._rows])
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


class _Log(io.StringIO):
    def __init__(self, echo: TextIO | None) -> None:
        super().__init__()
        self._echo = echo

    def write(self, text: str) -> int:
        if self._echo:
            self._echo.write(text)
        return super().write(text)


@contextmanager
def _pyomo_alone(tee: bool) -> Iterator[io.StringIO]:
    """Collect what Pyomo and the solver print, and remove their temporary files however they end."""
    with _ONE_AT_A_TIME:
        log = _Log(sys.stdout if tee else None)
        files = TempfileManager.push()
        try:
            with LoggingIntercept(log, "pyomo", logging.ERROR), capture_output(log):
                yield log
        finally:
            while TempfileManager.pop() is not files:
                pass
