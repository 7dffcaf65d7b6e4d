"""Ipopt. The build that idaes-pse installs comes first, if there is one."""

import math
import os
from collections.abc import Mapping

import numpy as np
import pyomo.environ as pyo

from droreg._util.deadline import Deadline
from droreg.solvers.backend import SOLVER_TOLERANCE, Capabilities, SolverResult
from droreg.solvers.problem import Problem
from droreg.solvers.programs import ampl_options, idaes_setup
from droreg.solvers.pyomo_backend import PyomoBackend

# At its defaults MUMPS delays so many pivots that a convex fit takes several times as long.
_FOR_MUMPS = {"mumps_pivtol": 1e-10, "mumps_pivot_order": 2}
# The adaptive barrier can diverge where a problem is not convex. The start is good, so the barrier begins
# low, and may not push a variable that costs nothing far out.
_IF_NONLINEAR = {"mu_strategy": "monotone", "mu_init": 1e-2, "kappa_d": 0.1}


class Ipopt(PyomoBackend):
    capabilities = Capabilities(second_order_cones=True, nonlinear=True)
    how_to_install = (
        "conda install -c conda-forge ipopt, or pip install idaes-pse and then idaes get-extensions, "
        "which on Debian needs --distro ubuntu2204"
    )
    _program = "ipopt"
    _prefers_idaes = True
    _stretch = 1.0
    _is_nonlinear = False

    @property
    def _threads(self) -> int:
        """Idle OpenMP threads spin, so with more of them than cores a small solve takes minutes."""
        return min(self.options.threads or 1, os.cpu_count() or 1)

    def _environment(self) -> Mapping[str, str]:
        """Only its linear algebra has threads. With more than one, a rerun differs in the last digits."""
        return {**super()._environment(), "OMP_NUM_THREADS": str(self._threads)}

    def version(self) -> str | None:
        """This also learns its options, so that a study does not time that as part of a solve."""
        if version := super().version():
            self._known_options()
        return version

    def _known_options(self) -> frozenset[str]:
        """Before 3.14, as in IDAES's build, its command line takes only some of its options."""
        return ampl_options(self._executable) if self._executable else frozenset()

    def _options(self, seconds: float) -> dict[str, object]:
        # The time of all its threads is added up. Pyomo stops it by the clock.
        limit = {"max_cpu_time": seconds * self._threads} if math.isfinite(seconds) else {}
        tuning = _FOR_MUMPS | (_IF_NONLINEAR if self._is_nonlinear else {})
        return {
            **idaes_setup().ipopt_options,
            "tol": SOLVER_TOLERANCE,
            "bound_relax_factor": 0,
            "mu_strategy": "adaptive",
            "max_iter": 1000,
            **{name: value for name, value in tuning.items() if name in self._known_options()},
            **limit,
        }

    def solve(self, problem: Problem, deadline: Deadline) -> SolverResult:
        """Ipopt refuses more equations than variables, even consistent ones, so dummy variables are added."""
        model = self._plain.model
        self._is_nonlinear = bool(problem.definitions)
        is_used = (abs(problem.matrix).sum(axis=0) > 0) & (problem.lower < problem.upper)
        equations = np.count_nonzero(problem.rows.lower == problem.rows.upper) + len(problem.definitions)
        shortfall = equations + 1 - np.count_nonzero(is_used)
        if shortfall > 0 and model.component("spare") is None:
            model.spare = pyo.Var(range(shortfall), bounds=(-1, 1))
            model.row.add(sum(model.spare.values()) <= 1)
        return super().solve(problem, deadline)
