"""The table of solvers."""

import shutil

from pyomo.opt import SolverFactory

from droreg.errors import SolverMissingError
from droreg.solvers.backend import Backend
from droreg.solvers.cbc import Cbc
from droreg.solvers.clarabel import Clarabel
from droreg.solvers.glpk import Glpk
from droreg.solvers.gurobi import Gurobi
from droreg.solvers.highs import Highs
from droreg.solvers.ipopt import Ipopt
from droreg.solvers.knots import Knots
from droreg.solvers.pyomo_backend import PyomoBackend
from droreg.solvers.structured import Structured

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
        return PyomoBackend
    raise SolverMissingError(
        f"There is no solver {name!r}. Choose from {', '.join(['auto', *SOLVERS])}, or any that Pyomo knows."
    )
