"""Search a convex program by each method of its plan. What a solver has learnt lasts between searches."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from droreg._util.deadline import Deadline
from droreg._util.status import LIMITS, Status
from droreg.aliases import Floats
from droreg.lazy.component import lazy_components
from droreg.solvers.options import SolverOptions
from droreg.solving.branching import branch_and_bound
from droreg.solving.duals import Duals
from droreg.solving.initial_estimate import initial_estimate
from droreg.solving.loop import CuttingPlaneLoop, LoopResult
from droreg.solving.near_enough import Repair
from droreg.solving.planning import plan
from droreg.solving.program import Program

type Search = tuple[CuttingPlaneLoop, LoopResult]


class Methods:
    def __init__(self, program: Program, requested: SolverOptions) -> None:
        self._program = program
        self._tolerance = requested.tolerance
        self._plan = plan(program, requested)
        self._loops: list[CuttingPlaneLoop] = []
        self._duals: Duals | None = None
        self._estimate: Floats | None = None

    def change_objective(self, program: Program) -> None:
        """Go on to a program that differs in nothing else."""
        self._program = program
        if self._loops and self._loops[0].options.is_structured and not self._loops[0].options.is_loose:
            self._start_again()  # Rows that do not bind slow an interior-point method.
        # A new objective has other residuals near zero, and screening afresh finds them sooner.
        if self._estimate is not None:
            self._loops.clear()
        for loop in self._loops:
            loop.program = self._program

    def change_numbers(self, program: Program) -> None:
        """Go on to a program that differs a little in its costs, its bounds and its stated rows."""
        has_new_cost = not np.array_equal(program.cost, self._program.cost)
        self._program = program
        # A basis is a good start for any cost, and an interior point is not.
        if (
            len(self._loops) == 1
            and self._loops[0].can_restate
            and not (has_new_cost and self._plan[0].is_structured)
        ):
            self._loops[0].restate(program)
        else:
            self._start_again()

    def searches(
        self, deadline: Deadline, repair: Repair | None = None, keeps_gaps: bool = False
    ) -> Iterator[Search]:
        last = None
        for loop in self._each_loop(deadline):
            if last and loop.repeats(last):
                continue
            with deadline.interruptible():
                if loop.options.branches:
                    found = branch_and_bound(loop, self._tolerance, deadline)
                else:
                    found = loop.search(deadline, repair, keeps_gaps)
            self._duals = found.duals
            yield loop, found
            last = loop

    def first_proved(self, deadline: Deadline) -> Search:
        """Return the first search that closes its gap or reaches a limit, or else the last."""
        for loop, found in self.searches(deadline):
            if found.status in LIMITS or (loop.is_closed(found) and not _breaks_bounds(loop, found)):
                return loop, found
        return loop, replace(found, status=Status.ERROR) if found.status is Status.OPTIMAL else found

    def _start_again(self) -> None:
        """Keep only the rows that were binding."""
        self._program = self._duals.seed(self._program) if self._duals else self._program
        self._loops.clear()

    def _each_loop(self, deadline: Deadline) -> Iterator[CuttingPlaneLoop]:
        needs_estimate = not any(block.is_listed for block in lazy_components(self._program.model))
        for number, options in enumerate(self._plan):
            if number == len(self._loops):
                if options.screens and needs_estimate:
                    self._estimate = initial_estimate(self._program, deadline, near=self._estimate)
                    needs_estimate = False
                estimate = self._estimate if options.screens else None
                self._loops.append(CuttingPlaneLoop(self._program, options, estimate))
            yield self._loops[number]


def _breaks_bounds(loop: CuttingPlaneLoop, found: LoopResult) -> bool:
    """A point that is restored from relaxed rows may."""
    assert found.point is not None
    shortfalls = (loop.program.lower - found.point.values) / loop.scaling.unit
    return loop.options.relaxes and bool(shortfalls.max() > loop.options.row_tolerance)
