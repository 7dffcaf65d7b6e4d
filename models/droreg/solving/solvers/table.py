"""The table of solvers."""

import shutil

from pyomo.opt import SolverFactory

from droreg.errors import InputError
from droreg.solving.solvers.backend import Backend
from droreg.solving.solvers.bridge import Bridge
from droreg.solving.solvers.cbc import Cbc
from droreg.solving.solvers.clarabel import Clarabel
from droreg.solving.solvers.glpk import Glpk
from droreg.solving.solvers.gurobi import Gurobi
from droreg.solving.solvers.highs import Highs
from droreg.solving.solvers.ipopt import Ipopt
from droreg.solving.solvers.knots import Knots
from droreg.solving.solvers.structured import Structured

SOLVERS: dict[str, type[Backend]] = {
    "highs": Highs,
    "clarabel": Clarabel,
    "structured": Structured,
    "knots": Knots,
    "glpk": Glpk,
    "gurobi": Gurobi,
    "ipopt": Ipopt,
    "cbc": Cbc,
}


def backend_for(name: str) -> type[Backend]:
    """Return the table's entry, or the bridge to any other solver that Pyomo knows."""
    if name in SOLVERS:
        return SOLVERS[name]
    if name in SolverFactory or shutil.which(name):  # Pyomo takes any other program for an AMPL solver.
        return Bridge
    raise InputError(
        f"There is no solver {name!r}. Choose from {', '.join(['auto', *SOLVERS])}, or any that Pyomo knows."
    )
