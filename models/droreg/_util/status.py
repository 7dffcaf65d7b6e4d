"""How a solve can end."""

from enum import StrEnum


class Status(StrEnum):
    """Only `OPTIMAL` promises an optimum. Members equal their text: `result.status == "optimal"`."""

    OPTIMAL = "optimal"
    INFEASIBLE = "infeasible"
    UNBOUNDED = "unbounded"
    TIME_LIMIT = "time_limit"
    INTERRUPTED = "interrupted"
    UNVERIFIED = "unverified"
    ERROR = "error"


STOPS = {Status.TIME_LIMIT: "the time ran out.", Status.INTERRUPTED: "Ctrl-C stopped the solve."}
