"""What the optional solvers that are Python packages have in common."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from typing import Any, ClassVar

import numpy as np

from droreg._util.deadline import Deadline, reclaim_ctrl_c
from droreg._util.status import Status
from droreg.errors import InputError, SolverMissingError
from droreg.lazy import Rows
from droreg.solvers.backend import Backend, SolverResult
from droreg.solvers.problem import Problem

_POLL_SECONDS = 0.002


class LibraryBackend(Backend):
    """`library` is the package, which is imported only once the solver is used."""

    library: ClassVar[str]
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

    def _set_options(self, set_one: Callable[[str, Any], object], own: Mapping[str, object]) -> None:
        """Set droreg's `own` options, and then the analyst's. One that the solver refuses is an error."""
        for name, value in own.items():
            set_one(name, value)
        for name, value in self.options.native_options.items():
            try:
                set_one(name, value)
            except Exception:  # Each library has its own errors.
                raise self._refusal(name) from None

    def _has_native_option(self, name: str) -> bool:
        return name in map(str.lower, self.options.native_options)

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

    def _too_large(self) -> SolverResult:
        advice = "Get a full one, or choose another solver."
        message = f"The model is too large for {self.options.solver}'s {self._free_licence}. {advice}"
        return SolverResult(Status.ERROR, message=message, is_licence_error=True)

    def remark(self) -> str:
        """No call says which licence is in use, so this tries one variable more than the free one allows."""
        if self._most_free_variables is None:
            return ""
        zeros = np.zeros(self._most_free_variables + 1)
        problem = Problem(zeros, zeros, zeros, zeros > 0, Rows.of(np.zeros((1, 1), dtype=np.intp), 1.0, 0.0))
        try:
            self.load(problem)
            answer = self.solve(problem, Deadline())
        except InputError as error:
            return f"does not work. {error}"
        if answer.is_licence_error:
            return f"has the {self._free_licence}"
        return "" if answer.status is Status.OPTIMAL else f"does not work. {answer.message}"
