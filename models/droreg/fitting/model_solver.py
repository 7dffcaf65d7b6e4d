"""Solve a model by each method of its plan in turn, until one gives an answer that stands."""

from collections.abc import Iterator
from copy import copy
from dataclasses import fields, replace
from functools import partial
from time import perf_counter

from droreg._util import progress
from droreg._util.deadline import Deadline
from droreg._util.memory import collector_paused
from droreg._util.status import LIMITS, SOLVED, Status
from droreg._util.threads import thread_limit
from droreg.aliases import Floats, Model
from droreg.fitting.convex_steps import ConvexSteps, Search, has_only_logarithms
from droreg.fitting.inspection import inspected, starts_for
from droreg.fitting.judging import ENDINGS, Attempt, Judge, recover
from droreg.lazy.component import lazy_components
from droreg.lazy.expressions import Point
from droreg.options.settings import SolveSettings
from droreg.solvers.options import SolverOptions
from droreg.solvers.table import SOLVERS, backend_for
from droreg.solving import plugin as plugin  # Importing it registers SolverFactory("clarabel").
from droreg.solving.branching import branch_and_bound
from droreg.solving.compiling import with_current_objective
from droreg.solving.conflicts import diagnose
from droreg.solving.duals import Duals
from droreg.solving.initial_estimate import initial_estimate
from droreg.solving.local_search import local_search
from droreg.solving.loop import CuttingPlaneLoop, LoopResult
from droreg.solving.planning import plan
from droreg.solving.program import Program
from droreg.solving.verification import is_closed

_FINAL = *SOLVED, *LIMITS, Status.INTERRUPTED
_DENIALS = {Status.INFEASIBLE: "feasible point", Status.UNBOUNDED: "finite optimum"}


class ModelSolver:
    """Solves a model as it was when this was made. The basis and the generated rows last between runs."""

    def __init__(self, model: Model, settings: SolveSettings, keeps_gaps: bool = True) -> None:
        self.program, self.edits = inspected(model)
        self.settings = settings
        self.search_seconds = 0.0
        self._measures_gaps = keeps_gaps or progress.is_watched()
        shared = {field.name for field in fields(SolverOptions)} & SolveSettings.model_fields.keys()
        requested = SolverOptions(**{name: getattr(settings, name) for name in shared})
        self._requested = requested
        is_nonlinear_solver = requested.solver == "ipopt" or (
            requested.solver not in ("auto", *SOLVERS)
            and backend_for(requested.solver).capabilities.nonlinear
        )
        self._takes_steps = not is_nonlinear_solver and has_only_logarithms(self.program, self.edits)
        self._plan = [] if self._takes_steps else plan(self.program, requested)
        self._loops: list[CuttingPlaneLoop] = []
        self._duals: Duals | None = None
        self._estimate: Floats | None = None

    def reread_objective(self) -> None:
        """Take up a change to the model that touched nothing but its objective."""
        self.program = with_current_objective(self.program)
        if self._loops and self._loops[0].options.is_structured and not self._loops[0].options.is_loose:
            # Rows that do not bind slow an interior-point method, so it starts again from those that did.
            self.program = self._duals.seed(self.program) if self._duals else self.program
            self._loops.clear()
        # A new objective has other residuals near zero, and screening afresh finds them sooner.
        if self._estimate is not None:
            self._loops.clear()
        for loop in self._loops:
            loop.program = self.program

    @collector_paused()
    def run(self, deadline: Deadline) -> Attempt:
        """Return the first attempt with a final status, or else the last with a fit. Notes name the rest."""
        with thread_limit(self.settings.threads):
            return self._run(deadline)

    def _run(self, deadline: Deadline) -> Attempt:
        attempts: list[Attempt] = []
        start = perf_counter()
        for loop, search in self._searches(deadline):
            self._duals = search.duals
            self.search_seconds = perf_counter() - start
            attempts.append(Judge(loop, search, self.edits, self.settings).attempt(deadline))
            # A limit in one solver's own words does not bind the others that `auto` may try.
            is_passed_over = attempts[-1].status is Status.SOLVER_LIMIT and self.settings.solver == "auto"
            if attempts[-1].status in _FINAL and not is_passed_over:
                break
        usable = [each for each in attempts if each.accepted or each.status in _FINAL]
        chosen = (usable or attempts)[-1]
        at = attempts.index(chosen)
        notes = [
            *(_note("First", each) for each in attempts[:at]),
            *(_note("Then", each) for each in attempts[at + 1 :]),
        ]
        return replace(_explained(chosen, deadline), notes=tuple(notes))

    def _repaired(self, point: Point) -> Point:
        """Return the point of the fits that a point gives. An analyst's lazy rows may not hold there yet."""
        return recover(self.edits, point)[0]

    def _searches(self, deadline: Deadline) -> Iterator[tuple[CuttingPlaneLoop, LoopResult]]:
        """Search by each method of the plan in turn."""
        if self._takes_steps:
            steps = ConvexSteps(self.program, self.edits, partial(self._convex_step, deadline=deadline))
            yield steps.search(self.settings.tolerance)
            return
        if self.program.definitions:
            starts = starts_for(self.program, self.edits, self.settings.threads, deadline)
            yield from (local_search(starts, options, deadline) for options in self._plan)
            return
        last = None
        for loop in self._each_loop(deadline):
            if last and loop.repeats(last):
                continue
            with deadline.interruptible():
                if loop.options.branches:
                    search = branch_and_bound(loop, self.settings.tolerance, deadline)
                else:
                    search = loop.search(
                        deadline, self._repaired if self.edits else None, self._measures_gaps
                    )
            yield loop, search
            last = loop

    def _convex_step(self, program: Program, deadline: Deadline) -> Search:
        """Solve a program that stands for the model. Its points are no fits, so none can be repaired."""
        step = copy(self)
        step.program, step.edits, step._loops, step._takes_steps = program, {}, [], False
        step._plan = plan(program, replace(self._requested, tolerance=self._requested.row_tolerance))
        for loop, search in step._searches(deadline):
            bound, point = search.dual_bound, search.point
            is_proved = (
                bound
                and point
                and is_closed(program, loop.scaling, point.values, bound, loop.options.tolerance)
            )
            if search.status in LIMITS or is_proved:
                return loop, search
        return loop, replace(
            search, status=Status.ERROR if search.status is Status.OPTIMAL else search.status
        )

    def _each_loop(self, deadline: Deadline) -> Iterator[CuttingPlaneLoop]:
        needs_estimate = not any(block.is_listed for block in lazy_components(self.program.model))
        for number, options in enumerate(self._plan):
            if number == len(self._loops):
                if options.screens and needs_estimate:
                    self._estimate = initial_estimate(self.program, deadline, near=self._estimate)
                    needs_estimate = False
                estimate = self._estimate if options.screens else None
                self._loops.append(CuttingPlaneLoop(self.program, options, estimate))
            yield self._loops[number]


def _note(when: str, attempt: Attempt) -> str:
    options = attempt.loop.options
    form = " with native cones" if options.cone == "native" else ""
    return f"{when} tried {options.solver}{form}: {attempt.message}"


def _explained(attempt: Attempt, deadline: Deadline) -> Attempt:
    """If an attempt found no point, have HiGHS say whether the model is infeasible or unbounded."""
    if attempt.accepted or attempt.status in _FINAL or attempt.search.is_licence_error:
        return attempt
    diagnosis = diagnose(attempt.loop, deadline)
    if diagnosis.status is Status.INFEASIBLE:
        return attempt.as_infeasible(diagnosis.conflict)
    if attempt.loop.program.definitions:
        return _with_advice(attempt)
    if diagnosis.status is Status.UNBOUNDED:
        return replace(attempt, status=Status.UNBOUNDED, message=ENDINGS[Status.UNBOUNDED])
    if diagnosis.status is Status.OPTIMAL and attempt.status in _DENIALS:
        message = f"{attempt.loop.options.solver} found no {_DENIALS[attempt.status]}, but HiGHS finds one."
        return replace(attempt, status=Status.ERROR, message=message)
    return attempt


def _with_advice(attempt: Attempt) -> Attempt:
    """A local solver that finds no point has not shown that there is none."""
    loop = attempt.loop
    if attempt.status is Status.UNBOUNDED or loop.relaxation.backend.capabilities.is_global:
        return attempt
    message = attempt.message
    if attempt.status is Status.INFEASIBLE:
        message = (
            f"{loop.options.solver} found no point that meets the nonlinear constraints. There may be one."
        )
    advice = (
        "Give the variables other starting values or tighter bounds, or name a global solver such as scip."
    )
    if kinked := loop.program.definitions.owners_of("abs"):
        advice = (
            f"{kinked[0]} holds abs, which has a kink. Write |v| as a variable t, with t >= v and t >= -v."
        )
    status = Status.ERROR if attempt.status is Status.INFEASIBLE else attempt.status
    return replace(attempt, status=status, message=f"{message} {advice}")
