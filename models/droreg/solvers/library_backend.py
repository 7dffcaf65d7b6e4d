"""What the optional solvers that are Python packages have in common."""

from abc import abstractmethod
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from typing import Any, ClassVar

import numpy as np

from droreg._util.deadline import Deadline, reclaim_ctrl_c
from droreg._util.status import LIMITS, Status
from droreg.aliases import Floats
from droreg.errors import InputError, SolverMissingError
from droreg.lazy import Rows
from droreg.solvers.arrays import INFINITY
from droreg.solvers.backend import Backend, SolverResult
from droreg.solvers.problem import Problem

_POLL_SECONDS = 0.002


class LibraryBackend(Backend):
    """`library` is the package, which is imported only once the solver is used."""

    library: ClassVar[str]
    _time_option: ClassVar[str] = "timelimit"
    _takes_crossed_bounds: ClassVar[bool] = False
    _free_licence: ClassVar[str]
    _most_free_variables: ClassVar[int | None] = None

    @classmethod
    def has_library(cls) -> bool:
        return find_spec(cls.library) is not None

    @cached_property
    def _api(self) -> Any:
        try:
            return import_module(self.library)
        except (ImportError, OSError) as error:
            raise SolverMissingError(f"{self.library} is installed, but cannot load: {error}") from None

    def version(self) -> str | None:
        return self._version() if self.has_library() else None

    def _version(self) -> str:
        return str(self._api.__version__)

    def solve(self, problem: Problem, deadline: Deadline) -> SolverResult:
        if problem.has_crossed_bounds and not self._takes_crossed_bounds:
            return SolverResult(Status.INFEASIBLE)
        name = self.options.solver
        has_own_limit = self._time_option in map(str.lower, self.options.native_options)
        try:
            self._optimize(problem, None if has_own_limit else min(deadline.remaining, INFINITY), deadline)
        except InputError:
            raise
        except Exception as error:  # Each library has its own errors.
            if not self._is_too_large(error):
                return SolverResult(Status.ERROR, message=f"{name} reported: {error}".strip())
            advice = "Get a full one, or choose another solver."
            message = f"The model is too large for {name}'s {self._free_licence}. {advice}"
            return SolverResult(Status.ERROR, message=message, is_licence_error=True)
        return self._answer(problem)

    def _answer(self, problem: Problem) -> SolverResult:
        answer = self._ending()
        is_optimal = answer.status is Status.OPTIMAL
        if not (is_optimal or answer.status in LIMITS) or (values := self._values(problem)) is None:
            return replace(answer, status=Status.ERROR) if is_optimal else answer
        if problem.integer.any():
            return replace(answer, values=values, bound=self._bound(), nodes=self._nodes())
        duals = None if problem.definitions else self._duals(is_optimal)
        return replace(answer, values=values, duals=duals)

    @abstractmethod
    def _optimize(self, problem: Problem, seconds: float | None, deadline: Deadline) -> None:
        """Run the solver. There are no `seconds` to set if the analyst gave a native time limit."""

    @abstractmethod
    def _ending(self) -> SolverResult:
        """Return the status, the iterations and the message of the last run."""

    @abstractmethod
    def _values(self, problem: Problem) -> Floats | None: ...

    @abstractmethod
    def _bound(self) -> float:
        """Return the lower bound of the search tree."""

    @abstractmethod
    def _nodes(self) -> int:
        """Return how many of its nodes were explored."""

    def _duals(self, is_optimal: bool) -> Floats | None:
        return None

    def _is_too_large(self, error: Exception) -> bool:
        """Whether the error says that the model is past the size of a free licence."""
        return False

    def _run_interruptibly(
        self, run: Callable[[], object], stop: Callable[[], object], deadline: Deadline
    ) -> None:
        """Run the solver on another thread, so that this one is free to see Ctrl-C and `stop` it."""
        with deadline.deferring_ctrl_c(), ThreadPoolExecutor(1) as pool:
            solving = pool.submit(run)
            while not wait([solving], _POLL_SECONDS).done:
                reclaim_ctrl_c()
                if deadline.was_interrupted:
                    stop()
            solving.result()

    def remark(self) -> str:
        """No call says which licence is in use, so this tries one variable more than the free one allows."""
        if self._most_free_variables is None:
            return ""
        zeros = np.zeros(self._most_free_variables + 1)
        problem = Problem(zeros, zeros, zeros, zeros > 0, Rows.of(np.zeros((1, 1), dtype=np.intp), 1.0, 0.0))
        try:
            answer = self.load_and_solve(problem, Deadline())
        except InputError as error:
            return f"does not work. {error}"
        if answer.is_licence_error:
            return f"has the {self._free_licence}"
        return "" if answer.status is Status.OPTIMAL else f"does not work. {answer.message}"
