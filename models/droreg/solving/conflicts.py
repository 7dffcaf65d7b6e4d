"""Check that a program is infeasible, and find constraints that conflict.

HiGHS does both, whichever solver was asked. The conflict is narrowed by halving (Junker's QuickXplain), which
needs nothing but feasibility, and so works with integer variables too.
"""

from dataclasses import dataclass

import numpy as np

from droreg._util.deadline import Deadline
from droreg._util.status import Status
from droreg.aliases import Ints
from droreg.solvers.highs import Highs
from droreg.solvers.options import SolverOptions
from droreg.solvers.problem import Problem
from droreg.solving.loop import CuttingPlaneLoop
from droreg.solving.program import is_private

_REFEREE = SolverOptions(solver="highs", cone="cuts")
# The search may take this long, or as long as the solve did.
_SECONDS = 5.0


@dataclass(frozen=True)
class Diagnosis:
    """The `status` that HiGHS finds. If it is infeasible, `conflict` is an irreducible set, or empty."""

    status: Status
    conflict: tuple[str, ...] = ()


class _Undecided(Exception):
    pass


def diagnose(loop: CuttingPlaneLoop, deadline: Deadline) -> Diagnosis:
    """Solve the feasibility problem of a program for which the loop found no point.

    Of a nonlinear program, this solves the convex part. If that is infeasible, so is the whole.
    """
    deadline = Deadline(min(deadline.remaining, max(_SECONDS, deadline.elapsed)))
    if (loop.options.solver, loop.options.cone) != (_REFEREE.solver, _REFEREE.cone):
        loop = CuttingPlaneLoop(loop.program.convex_part(), _REFEREE, loop.estimate)
    if (status := loop.search(deadline).status) is not Status.INFEASIBLE:
        return Diagnosis(status)
    suspects = _Suspects(loop, deadline)
    try:
        return Diagnosis(status, tuple(map(suspects.name, sorted(suspects.conflict().tolist()))))
    except _Undecided:
        return Diagnosis(status)


class _Suspects:
    """Tests subsets of the *suspects*: the stated rows, then the families, then the variables' bounds.

    Private components, whose names start with an underscore, are in every subset.
    """

    def __init__(self, loop: CuttingPlaneLoop, deadline: Deadline) -> None:
        self._program = program = loop.program
        self._problem = loop.relaxation.problem
        self._deadline = deadline
        self._first_family = len(program.rows)
        self._first_column = self._first_family + len(program.families)
        families = loop.relaxation.now.sources.families
        self._of_row = np.where(families < 0, np.arange(len(families)), self._first_family + families)
        is_bounded = np.isfinite(program.lower) | np.isfinite(program.upper)
        self._is_suspect = np.concatenate(
            [
                ~program.private_rows,
                np.array([not is_private(compiled.name) for compiled in program.families], dtype=bool),
                is_bounded & ~program.private_columns,
                np.zeros(self._problem.width - len(is_bounded), dtype=bool),
            ]
        )

    def name(self, suspect: int) -> str:
        if suspect < self._first_family:
            return str(self._program.constraints[suspect])
        if suspect < self._first_column:
            return self._program.families[suspect - self._first_family].name
        variable = self._program.columns.variables[suspect - self._first_column]
        return f"the {'fixed value' if variable.fixed else 'bounds'} of {variable}"

    def conflict(self) -> Ints:
        # Where there is a choice, the earlier suspects are blamed. An analyst's rows come last in a model.
        suspects = np.flatnonzero(self._is_suspect)
        rows = suspects[suspects < self._first_family]
        others = suspects[suspects >= self._first_family]
        return self._narrow(suspects[:0], np.append(rows[::-1], others[::-1]), may_suffice=True)

    def _narrow(self, given: Ints, suspects: Ints, may_suffice: bool) -> Ints:
        """Return an irreducible subset of `suspects` that is infeasible together with those `given`."""
        if may_suffice and not self._can_hold(given):
            return suspects[:0]
        if len(suspects) <= 1:
            return suspects
        first, second = np.array_split(suspects, 2)
        second = self._narrow(np.append(given, first), second, may_suffice=True)
        return np.append(self._narrow(np.append(given, second), first, may_suffice=bool(len(second))), second)

    def _can_hold(self, suspects: Ints) -> bool:
        holds = ~self._is_suspect
        whole = self._problem
        holds[suspects] = True
        is_bounded = holds[self._first_column :]
        lower, upper = np.where(is_bounded, whole.lower, -np.inf), np.where(is_bounded, whole.upper, np.inf)
        part = Problem(
            np.zeros(whole.width), lower, upper, whole.integer, whole.rows.take(holds[self._of_row])
        )
        status = Highs(_REFEREE).load_and_solve(part, self._deadline).status
        if self._deadline.has_passed or status in (Status.TIME_LIMIT, Status.ERROR):
            raise _Undecided
        return status is Status.OPTIMAL
