"""What the loop needs from a solver."""

from dataclasses import dataclass
from typing import Protocol

from droreg.aliases import Floats, Ints, Mask
from droreg.lazy import Rows
from droreg.solving.status import Status

# Solvers are asked to meet rows and reduced costs this closely, in the units of `Scaling`.
SOLVER_TOLERANCE = 1e-9


@dataclass(frozen=True, eq=False)
class Answer:
    """What a solver claims. None of it is trusted until it is verified.

    `UNBOUNDED` includes "unbounded or infeasible". `duals` are ∂objective/∂bound for each row. With
    integer columns there are none, and `bound` is the solver's own lower bound.
    """

    status: Status
    values: Floats | None = None
    duals: Floats | None = None
    bound: float | None = None
    iterations: int = 0
    message: str = ""


class Backend(Protocol):
    """A minimisation that starts empty and is edited between solves. It should keep what it has learnt."""

    def add_columns(self, lower: Floats, upper: Floats, integer: Mask) -> None: ...

    def add_rows(self, rows: Rows) -> None: ...

    def remove_rows(self, positions: Ints) -> None: ...

    def set_cost(self, cost: Floats) -> None: ...

    def set_bounds(self, lower: Floats, upper: Floats) -> None: ...

    def solve(self, seconds: float) -> Answer: ...
