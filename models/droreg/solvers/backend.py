"""What the loop needs from a solver."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from droreg._util.deadline import Deadline
from droreg._util.status import Status
from droreg.aliases import Floats, Ints, Mask
from droreg.errors import InputError
from droreg.lazy import Rows
from droreg.lazy.batch import Cones
from droreg.solvers.options import SolverOptions
from droreg.solvers.problem import Problem

# Solvers are asked to meet rows and reduced costs this closely, in the units of `Scaling`.
SOLVER_TOLERANCE = 1e-9


@dataclass(frozen=True, eq=False)
class SolverResult:
    """What a solver claims. None of it is trusted until it is verified.

    `UNBOUNDED` includes "unbounded or infeasible". `duals` are ∂objective/∂bound for each row, if the solver
    has any. With integer columns there are none, and `bound` is the solver's own lower bound. If it
    `is_near_enough`, the solver stopped because it had the `NeededBound`, and its values may still violate
    lazy rows.
    """

    status: Status
    values: Floats | None = None
    duals: Floats | None = None
    bound: float | None = None
    iterations: int = 0
    message: str = ""
    is_licence_error: bool = False
    is_near_enough: bool = False
    nodes: int | None = None  # of its search tree, if it had one and says


# A row callback: given values, it offers the lazy rows near them, adds the chosen ones and returns those.
type RowCallback = Callable[[Floats, Callable[[Rows], Mask]], list[Rows]]
# Given values, it repairs them and returns the lower bound that would prove them near enough, in the units of
# the problem's cost. It returns None if the search may not end early, or if the bound `at_best` is too low.
type NeededBound = Callable[[Floats, float], float | None]


@dataclass(frozen=True)
class Capabilities:
    """What a solver can take.

    With `warm_starts` it goes on from its last basis. With a `row_callback` it takes rows while it iterates.
    If it `relaxes_integers`, `set_integers` switches their integrality off and on. If it `restates`, it goes
    on from where it was after a change of coefficients. A `nonlinear` solver takes defined columns. If it
    `is_global`, it also proves that such a problem is infeasible.
    """

    integers: bool = False
    second_order_cones: bool = False
    power_cones: bool = False
    warm_starts: bool = False
    row_callback: bool = False
    needs_chain: bool = False
    relaxes_integers: bool = False
    restates: bool = False
    nonlinear: bool = False
    is_global: bool = False

    def takes_cone(self, order: float) -> bool:
        return self.second_order_cones if order == 2 else self.power_cones


class Backend(ABC):
    """A solver, for one problem that starts empty and is edited between solves.

    `solve` is given the whole problem, so a solver that keeps no copy of its own can ignore the edits.
    """

    capabilities: ClassVar[Capabilities]
    how_to_install: ClassVar[str]

    def __init__(self, options: SolverOptions) -> None:
        self.options = options
        self.row_callback: RowCallback = lambda values, choose: []
        # A solver that knows its gap while it runs reports it here, in the units of the problem's cost.
        self.report_gap: Callable[[float], None] = lambda gap: None
        self.needed_bound: NeededBound = lambda values, at_best: None

    @abstractmethod
    def version(self) -> str | None:
        """Return the solver's version, or None if it is not installed. A broken one raises `InputError`."""

    def remark(self) -> str:
        """Say what limits this installation has, if any."""
        return ""

    @abstractmethod
    def solve(self, problem: Problem, deadline: Deadline) -> SolverResult:
        """Solve until the deadline. Ctrl-C can bring that forward at any moment."""

    def load(self, problem: Problem) -> None:
        """Give an empty backend the columns, rows and costs of a problem."""
        self.add_columns(problem.lower, problem.upper, problem.integer)
        self.add_rows(problem.rows)
        if problem.definitions:
            self.add_definitions(problem)
        self.set_cost(problem.cost)

    def load_and_solve(self, problem: Problem, deadline: Deadline) -> SolverResult:
        self.load(problem)
        return self.solve(problem, deadline)

    def restate(self, problem: Problem) -> None:
        """Take a problem with the same rows and columns as the last, and slightly different numbers."""
        raise NotImplementedError

    def add_columns(self, lower: Floats, upper: Floats, integer: Mask) -> None:
        return

    def add_rows(self, rows: Rows) -> None:
        return

    def add_cones(self, cones: Cones) -> None:
        return

    def add_definitions(self, problem: Problem) -> None:
        return

    def remove_rows(self, positions: Ints) -> None:
        return

    def set_cost(self, cost: Floats) -> None:
        return

    def set_bounds(self, lower: Floats, upper: Floats) -> None:
        return

    def set_integers(self, columns: Ints, is_integer: bool) -> None:
        return

    def log(self, line: str) -> None:
        """For droreg's own methods: add a line to the log that `tee` shows."""
        if self.options.tee:
            print(line, flush=True)

    def _set_options(self, set_one: Callable[[str, Any], object], own: Mapping[str, object]) -> None:
        """Set droreg's `own` options, and then the analyst's. One that the solver refuses is an error."""
        for name, value in own.items():
            set_one(name, value)
        for name, value in self.options.native_options.items():
            try:
                set_one(name, value)
            except Exception:  # Each library has its own errors.
                raise self._refusal(name) from None

    def _refusal(self, option: str) -> InputError:
        value = self.options.native_options[option]
        return InputError(f"{self.options.solver} has no option {option!r}, or it cannot be {value!r}.")
