"""How a solve can end."""

from enum import StrEnum


class Status(StrEnum):
    """How a solve ended. Members equal their text: `result.status == "optimal"`."""

    OPTIMAL = "optimal"
    LOCALLY_OPTIMAL = "locally_optimal"
    INFEASIBLE = "infeasible"
    UNBOUNDED = "unbounded"
    TIME_LIMIT = "time_limit"
    SOLVER_LIMIT = "solver_limit"
    INTERRUPTED = "interrupted"
    UNVERIFIED = "unverified"
    ERROR = "error"


SOLVED = Status.OPTIMAL, Status.LOCALLY_OPTIMAL
LIMITS = Status.TIME_LIMIT, Status.SOLVER_LIMIT
STOPS = {
    Status.TIME_LIMIT: "the time ran out.",
    Status.SOLVER_LIMIT: "the solver reached a limit of its own.",
    Status.INTERRUPTED: "Ctrl-C stopped the solve.",
}
