"""GLPK, through its `glpsol` program."""

import re
from dataclasses import replace

from droreg._util.status import Status
from droreg.solvers.backend import Capabilities, SolverResult
from droreg.solvers.pyomo_backend import PyomoBackend

_BOUND = re.compile(r"^\+.* >= +(\S+e[+-]\d+)", re.MULTILINE)
_NODES = re.compile(r"^\+.*\(\d+; (\d+)\)", re.MULTILINE)  # those that are open, and those that are done


class Glpk(PyomoBackend):
    capabilities = Capabilities(integers=True)
    how_to_install = "apt install glpk-utils, brew install glpk, or conda install -c conda-forge glpk"
    _program = "glpsol"

    def _options(self, seconds: float) -> dict[str, object]:
        """It has one thread, and closes its gap unless it is told otherwise."""
        return {"nopresol": ""}  # Its presolver loosens the tolerance on rows.

    def _with_log(self, answer: SolverResult, log: str) -> SolverResult:
        """When it stops early, Pyomo gives neither the reason nor the bound. It never gives the nodes."""
        if counts := _NODES.findall(log):
            answer = replace(answer, nodes=int(counts[-1]))
        if answer.status is not Status.SOLVER_LIMIT:
            return answer
        status = Status.TIME_LIMIT if "TIME LIMIT EXCEEDED" in log else Status.OPTIMAL
        bounds = _BOUND.findall(log)
        return replace(answer, status=status, bound=float(bounds[-1]) / self._stretch if bounds else None)
