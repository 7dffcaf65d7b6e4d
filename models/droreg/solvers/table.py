"""The table of solvers."""

from pyomo.opt import SolverFactory

from droreg.errors import SolverMissingError
from droreg.solvers.backend import Backend
from droreg.solvers.cbc import Cbc
from droreg.solvers.clarabel import Clarabel
from droreg.solvers.cplex import Cplex
from droreg.solvers.glpk import Glpk
from droreg.solvers.gurobi import Gurobi
from droreg.solvers.highs import Highs
from droreg.solvers.ipopt import Ipopt
from droreg.solvers.knots import Knots
from droreg.solvers.programs import find_executable
from droreg.solvers.pyomo_backend import PyomoBackend
from droreg.solvers.scip import Scip
from droreg.solvers.structured import Structured
from droreg.solvers.xpress import Xpress

SOLVERS: dict[str, type[Backend]] = {
    "highs": Highs,
    "clarabel": Clarabel,
    "structured": Structured,
    "knots": Knots,
    "glpk": Glpk,
    "gurobi": Gurobi,
    "ipopt": Ipopt,
    "cbc": Cbc,
    "cplex": Cplex,
    "xpress": Xpress,
    "scip": Scip,
}


def backend_for(name: str) -> type[Backend]:
    """Return the table's entry, or the bridge to any other solver that Pyomo knows."""
    if entry := SOLVERS.get(name):
        # These two are often installed as a program alone.
        is_program = issubclass(entry, Cplex | Scip) and not entry.has_library() and find_executable(name)
        return PyomoBackend if is_program else entry
    if name in SolverFactory or find_executable(name):  # Pyomo takes any other program for an AMPL solver.
        return PyomoBackend
    raise SolverMissingError(
        f"There is no solver {name!r}. Choose from {', '.join(['auto', *SOLVERS])}, or any that Pyomo knows."
    )
