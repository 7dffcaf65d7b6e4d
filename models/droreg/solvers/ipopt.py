"""Ipopt, through idaes-pse where that is installed, since it knows where its own build of Ipopt is."""

import math
import os
from importlib.util import find_spec
from typing import Any

import numpy as np
import pyomo.environ as pyo

from droreg._util.deadline import Deadline
from droreg.lazy.batch import Cones
from droreg.solvers.backend import SOLVER_TOLERANCE, Capabilities, SolverResult
from droreg.solvers.problem import Problem
from droreg.solvers.pyomo_backend import PyomoBackend

_THREADS = "OMP_NUM_THREADS"


class Ipopt(PyomoBackend):
    capabilities = Capabilities(second_order_cones=True)
    how_to_install = (
        "pip install idaes-pse and then idaes get-extensions, or conda install -c conda-forge ipopt"
    )
    _stretch = 1.0

    def _interface(self) -> Any:
        if find_spec("idaes") is None:
            return super()._interface()
        from idaes.core.solvers import get_solver  # slow to import

        return get_solver("ipopt")

    def _options(self, seconds: float) -> dict[str, object]:
        # The time of all its threads is added up. Pyomo stops it by the clock.
        limit = {"max_cpu_time": seconds * (self.options.threads or 1)} if math.isfinite(seconds) else {}
        return {
            "tol": SOLVER_TOLERANCE,
            "bound_relax_factor": 0,
            "mu_strategy": "adaptive",
            "max_iter": 1000,
            **limit,
        }

    def _run(self, seconds: float) -> Any:
        """Only its linear algebra has threads. With more than one, a rerun differs in the last digits."""
        before = os.environ.get(_THREADS)
        os.environ[_THREADS] = str(self.options.threads or 1)
        try:
            return super()._run(seconds)
        finally:
            del os.environ[_THREADS]
            os.environ.update({} if before is None else {_THREADS: before})

    def add_cones(self, cones: Cones) -> None:
        """x'x / t ≤ t is convex where t is positive, and behaves best near the apex."""
        for head, tail in zip(cones.heads.tolist(), cones.tails.tolist(), strict=True):
            t = self._columns[head]
            t.value = 1.0
            self._model.row.add(sum(self._columns[entry] ** 2 for entry in tail) / t <= t)

    def solve(self, problem: Problem, deadline: Deadline) -> SolverResult:
        """Ipopt refuses more equations than variables, even consistent ones, so dummy variables are added."""
        is_used = (abs(problem.matrix).sum(axis=0) > 0) & (problem.lower < problem.upper)
        shortfall = np.count_nonzero(problem.rows.lower == problem.rows.upper) + 1 - np.count_nonzero(is_used)
        if shortfall > 0 and self._model.component("spare") is None:
            self._model.spare = pyo.Var(range(shortfall), bounds=(-1, 1))
            self._model.row.add(sum(self._model.spare.values()) <= 1)
        return super().solve(problem, deadline)
