"""Which solvers are installed here."""

from dataclasses import dataclass

from droreg.solvers.backend import Capabilities
from droreg.solvers.options import SolverOptions
from droreg.solvers.table import SOLVERS, backend_for

# These have no entry of their own, and are listed only where they are found.
_OTHERS = ("scip", "cplex", "xpress", "mosek")


@dataclass(frozen=True)
class Installation:
    """`version` is None for a solver that is missing, and `remark` then says how to get it."""

    name: str
    version: str | None
    capabilities: Capabilities
    remark: str


def survey() -> list[Installation]:
    """Return droreg's own solvers, and any common ones that Pyomo finds."""
    found = [_look_for(name) for name in (*SOLVERS, *_OTHERS)]
    return [solver for solver in found if solver.version or solver.name in SOLVERS]


def _look_for(name: str) -> Installation:
    backend = backend_for(name)(SolverOptions(name))
    version = backend.version()
    remark = backend.remark() if version else f"is missing. To get it: {backend.how_to_install}"
    return Installation(name, version, backend.capabilities, remark)
