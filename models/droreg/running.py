"""Solve a model by each method of its plan in turn, until one gives an answer that stands."""

from collections.abc import Iterator
from dataclasses import fields, replace
from functools import partial
from time import perf_counter

from droreg.aliases import Floats, Model
from droreg.catalogue import edits_of, is_regression
from droreg.judging import ENDINGS, Attempt, fitted_objective, judge
from droreg.lazy.component import lazy_components
from droreg.memory import collector_paused
from droreg.settings import SolveSettings
from droreg.solving import plugin as plugin  # Importing it registers SolverFactory("clarabel").
from droreg.solving import progress
from droreg.solving.compiling import compile_model, with_current_objective
from droreg.solving.conflicts import diagnose
from droreg.solving.controls import Controls
from droreg.solving.deadline import Deadline
from droreg.solving.loop import Session
from droreg.solving.pilot import pilot
from droreg.solving.planning import plan
from droreg.solving.prices import Prices
from droreg.solving.status import Status

_FINAL = Status.OPTIMAL, Status.TIME_LIMIT, Status.INTERRUPTED
_DENIALS = {Status.INFEASIBLE: "feasible point", Status.UNBOUNDED: "finite optimum"}


class Runner:
    """One model, as it is now. What a solver has learnt lasts from one `run` to the next."""

    def __init__(self, model: Model, settings: SolveSettings, keeps_gaps: bool = True) -> None:
        self._measures_gaps = is_regression(model) and (keeps_gaps or progress.is_watched())
        self.edits = edits_of(model)
        self.program = compile_model(model)
        self._settings = settings
        wish = Controls(**{field.name: getattr(settings, field.name) for field in fields(Controls)})
        self._plan = plan(self.program, wish)
        self._sessions: list[Session] = []
        self._prices: Prices | None = None
        self._pilot: Floats | None = None

    def reread_objective(self) -> None:
        """Take up a change to the model that touched nothing but its objective."""
        self.program = with_current_objective(self.program)
        if self._sessions and self._sessions[0].relaxation.backend.abilities.takes_rows_in:
            # Rows that do not bind slow an interior-point method, so it starts again from those that did.
            self.program = self._prices.seeding(self.program) if self._prices else self.program
            self._sessions.clear()
        if self._pilot is not None:  # Other terms are near zero now, and screening afresh finds them sooner.
            self._sessions.clear()
        for session in self._sessions:
            session.program = self.program

    @collector_paused()
    def run(self, deadline: Deadline) -> Attempt:
        """Return the first attempt that ends well, or else the last that has a fit. Notes tell of others."""
        attempts: list[Attempt] = []
        self.search_seconds, start = 0.0, perf_counter()
        if not self._sessions and not any(block.is_listed for block in lazy_components(self.program.model)):
            self._pilot = pilot(self.program, deadline, near=self._pilot)
        for session in self._each_session():
            with deadline.interruptible():
                search = session.search(
                    deadline, partial(fitted_objective, session) if self._measures_gaps else None
                )
            self._prices, self.search_seconds = search.prices, perf_counter() - start
            attempts.append(judge(session, search, self.edits, self._settings, deadline))
            if attempts[-1].status in _FINAL:
                break
        usable = [each for each in attempts if each.accepted or each.status in _FINAL]
        chosen = (usable or attempts)[-1]
        before, after = attempts[: attempts.index(chosen)], attempts[attempts.index(chosen) + 1 :]
        notes = [_note(when, each) for when, some in (("First", before), ("Then", after)) for each in some]
        return replace(_explained(chosen, deadline), notes=(*notes, *chosen.notes))

    def _each_session(self) -> Iterator[Session]:
        for number, controls in enumerate(self._plan):
            if number == len(self._sessions):
                self._sessions.append(Session(self.program, controls, self._pilot))
            yield self._sessions[number]


def _note(when: str, attempt: Attempt) -> str:
    controls = attempt.session.controls
    form = " with native cones" * (controls.cone == "native")
    return f"{when} tried {controls.solver}{form}: {attempt.message}"


def _explained(attempt: Attempt, deadline: Deadline) -> Attempt:
    """Where no point was found, see whether there is none, and why."""
    if attempt.accepted or attempt.status in _FINAL:
        return attempt
    diagnosis = diagnose(attempt.session, deadline)
    if diagnosis.status is Status.INFEASIBLE:
        return attempt.as_infeasible(diagnosis.conflict)
    if diagnosis.status is Status.UNBOUNDED:
        return replace(attempt, status=Status.UNBOUNDED, message=ENDINGS[Status.UNBOUNDED])
    if diagnosis.status is Status.OPTIMAL and attempt.status in _DENIALS:
        message = (
            f"{attempt.session.controls.solver} found no {_DENIALS[attempt.status]}, but HiGHS finds one."
        )
        return replace(attempt, status=Status.ERROR, message=message)
    return attempt
