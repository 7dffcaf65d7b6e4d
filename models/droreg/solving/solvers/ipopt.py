"""Ipopt, through idaes-pse where that is installed, since it knows where its own build of Ipopt is."""

import math
from importlib.util import find_spec
from typing import Any

from droreg.aliases import Expression, Variable
from droreg.solving.solvers.backend import SOLVER_TOLERANCE, Abilities
from droreg.solving.solvers.bridge import Bridge


class Ipopt(Bridge):
    abilities = Abilities(second_order_cones=True)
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
        limit = {"max_cpu_time": seconds} if math.isfinite(seconds) else {}
        return {
            "tol": SOLVER_TOLERANCE,
            "bound_relax_factor": 0,
            "mu_strategy": "adaptive",
            "max_iter": 1000,
            **limit,
        }

    def _cone(self, head: Variable, tail: list[Variable]) -> Expression:
        """This form is convex where the head is positive, and behaves best near the apex."""
        head.value = 1.0
        return sum(entry**2 for entry in tail) / head <= head
