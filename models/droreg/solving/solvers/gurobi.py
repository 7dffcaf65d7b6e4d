"""Gurobi, through Pyomo's persistent interface, which passes on only the edits."""

from typing import Any

import numpy as np
import pyomo.environ as pyo

from droreg.lazy import Rows
from droreg.solving.controls import Controls
from droreg.solving.problem import Problem
from droreg.solving.solvers.backend import SOLVER_TOLERANCE, Abilities
from droreg.solving.solvers.bridge import Bridge

_SIZE_LIMIT_EXCEEDED = 10010
_FREE_VARIABLES = 2000
_NO_ROWS = Rows.of(np.zeros((0, 1), dtype=np.intp), 0.0)
_LIMITS = "size-limited licence, which stops at 2,000 variables or rows, or at 200 variables with a cone"


class Gurobi(Bridge):
    abilities = Abilities(integers=True, second_order_cones=True, warm_starts=True)
    how_to_install = "pip install gurobipy"
    _stretch = 1.0

    def _interface(self) -> Any:
        return pyo.SolverFactory("gurobi_persistent_v2")

    def _options(self, seconds: float) -> dict[str, object]:
        return super()._options(seconds) | {
            "FeasibilityTol": SOLVER_TOLERANCE,
            "OptimalityTol": SOLVER_TOLERANCE,
            "IntFeasTol": SOLVER_TOLERANCE,
            "BarQCPConvTol": SOLVER_TOLERANCE,
            "MIPGap": self.controls.accuracy,
            "QCPDual": 1,
        }

    def remark(self) -> str:
        """No call says which licence is in use, so try one variable more than the free one allows."""
        probe, width = Gurobi(Controls("gurobi")), _FREE_VARIABLES + 1
        problem = Problem(np.ones(width), np.zeros(width), np.ones(width), np.zeros(width, bool), _NO_ROWS)
        probe.load(problem)
        message = probe.solve(problem, np.inf).message
        return f"has the {_LIMITS}" if _LIMITS in message else ""

    def _failure(self, error: Exception) -> str:
        if getattr(error, "errno", None) == _SIZE_LIMIT_EXCEEDED:
            return f"the model is too large for its {_LIMITS}. Get a full licence, or choose another solver."
        return super()._failure(error)
