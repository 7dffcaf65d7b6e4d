"""Solve a model by each method of its plan in turn, until one gives an answer that stands."""

from collections.abc import Iterator
from dataclasses import fields, replace
from time import perf_counter

from droreg._util import progress
from droreg._util.deadline import Deadline
from droreg._util.memory import collector_paused
from droreg._util.status import LIMITS, SOLVED, Status
from droreg._util.threads import thread_limit
from droreg.aliases import Model
from droreg.fitting.convex_steps import ConvexSteps, has_only_logarithms
from droreg.fitting.inspection import inspected, starts_for
from droreg.fitting.judging import ENDINGS, Attempt, Judge, recover
from droreg.lazy.expressions import Point
from droreg.options.settings import SolveSettings
from droreg.solvers.options import SolverOptions
from droreg.solvers.table import SOLVERS, backend_for
from droreg.solving import plugin as plugin  # Importing it registers SolverFactory("clarabel").
from droreg.solving.compiling import with_current_objective
from droreg.solving.conflicts import diagnose
from droreg.solving.local_search import local_search
from droreg.solving.methods import Methods, Search
from droreg.solving.planning import plan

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
        is_nonlinear_solver = requested.solver == "ipopt" or (
            requested.solver not in ("auto", *SOLVERS)
            and backend_for(requested.solver).capabilities.nonlinear
        )
        self._steps: ConvexSteps | None = None
        self._methods: Methods | None = None
        self._local_plan: list[SolverOptions] = []
        if not is_nonlinear_solver and has_only_logarithms(self.program, self.edits):
            self._steps = ConvexSteps(self.program, self.edits, requested)
        elif self.program.definitions:
            self._local_plan = plan(self.program, requested)
        else:
            self._methods = Methods(self.program, requested)

    def reread_objective(self) -> None:
        """Take up a change to the model that touched nothing but its objective."""
        self.program = with_current_objective(self.program)
        if searcher := self._steps or self._methods:
            searcher.change_objective(self.program)

    @collector_paused()
    def run(self, deadline: Deadline) -> Attempt:
        """Return the first attempt with a final status, or else the last with a fit. Notes name the rest."""
        with thread_limit(self.settings.threads):
            return self._run(deadline)

    def _run(self, deadline: Deadline) -> Attempt:
        attempts: list[Attempt] = []
        start = perf_counter()
        for loop, search in self._searches(deadline):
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

    def _searches(self, deadline: Deadline) -> Iterator[Search]:
        if self._steps:
            yield self._steps.search(deadline)
        elif self._methods:
            repair = self._repaired if self.edits else None
            yield from self._methods.searches(deadline, repair, self._measures_gaps)
        else:
            starts = starts_for(self.program, self.edits, self.settings.threads, deadline)
            yield from (local_search(starts, options, deadline) for options in self._local_plan)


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
