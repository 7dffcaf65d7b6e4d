"""Decide what a search has found: recover the fit, verify it, and make its slopes canonical."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from pyomo.core.expr import identify_variables

from droreg.aliases import Model
from droreg.catalogue import is_regression, recover
from droreg.edits import FIT_VARIABLES, Edits
from droreg.errors import InputError
from droreg.fits import ConvexFit, Fit
from droreg.recovery import slopes
from droreg.settings import SolveSettings
from droreg.solving.deadline import Deadline
from droreg.solving.loop import Search, Session
from droreg.solving.program import Point
from droreg.solving.status import Status
from droreg.solving.verification import Verdict, verify

ENDINGS = {
    Status.OPTIMAL: "every row holds and the gap to the bound is closed.",
    Status.INFEASIBLE: "no point meets all the constraints.",
    Status.UNBOUNDED: "the objective can be improved without end.",
}
STOPS = {Status.TIME_LIMIT: "the time ran out.", Status.INTERRUPTED: "Ctrl-C stopped the solve."}
_NAMES_SHOWN = 8
_DEFINING_ROWS = ("convexity", "level_definition")  # Without these, the variables describe no one function.


@dataclass(frozen=True, eq=False)
class Candidate:
    point: Point
    verdict: Verdict
    fit: Fit | None


@dataclass(frozen=True, eq=False)
class Attempt:
    """How one search ended. A candidate is `accepted` only if it meets every row."""

    session: Session
    search: Search
    status: Status
    message: str
    edits: Edits
    accepted: Candidate | None = None
    notes: tuple[str, ...] = ()
    conflict: tuple[str, ...] = ()
    violation: float | None = None

    def as_infeasible(self, conflict: tuple[str, ...]) -> Self:
        message = ENDINGS[Status.INFEASIBLE]
        if conflict:
            more = f", and {len(conflict) - _NAMES_SHOWN} more" * (len(conflict) > _NAMES_SHOWN)
            message += f" The conflict is in: {', '.join(conflict[:_NAMES_SHOWN])}{more}."
        search = replace(self.search, proof=None)
        return replace(self, search=search, status=Status.INFEASIBLE, message=message, conflict=conflict)


def fitted_objective(session: Session, point: Point) -> float:
    """Return the objective of the fit that a point gives. An analyst's lazy rows may not hold there yet."""
    program, point = session.program, point.copy()
    recover(program.model, point)
    return float(program.cost @ point.values)


def judge(
    session: Session, search: Search, edits: Edits, settings: SolveSettings, deadline: Deadline
) -> Attempt:
    """Hold the search's point against every row and against its bound."""
    candidate, notes = _best_candidate(session, search, edits, settings, deadline)
    status, message = _ending(search, candidate.verdict if candidate else None, deadline)
    violation = candidate.verdict.violation if candidate else None
    if candidate and candidate.verdict.is_feasible:
        return Attempt(session, search, status, message, edits, candidate, notes, violation=violation)
    return Attempt(session, search, status, message, edits, violation=violation)


def _best_candidate(
    session: Session, search: Search, edits: Edits, settings: SolveSettings, deadline: Deadline
) -> tuple[Candidate | None, tuple[str, ...]]:
    if search.point is None:
        return None, ()
    model = session.program.model

    def verdict_on(point: Point) -> Verdict:
        return verify(session.program, session.scaling, point, search.proof, settings.tolerance)

    def candidate_at(found: Point) -> Candidate:
        recovered, tried = found.copy(), []
        fit = recover(model, recovered) if is_regression(model) else None
        for point in _blends(model, recovered, found) if edits.components else [recovered]:
            tried.append(Candidate(point, verdict_on(point), fit))
            if tried[-1].verdict.is_optimal:
                return tried[-1]
        feasible = [candidate for candidate in tried if candidate.verdict.is_feasible]
        return min(feasible, key=lambda c: session.program.sense * c.verdict.objective, default=tried[0])

    plain = candidate_at(search.point)
    loosened = [name for name in edits.components if name in _DEFINING_ROWS]
    if loosened and not plain.verdict.is_optimal and verdict_on(search.point.copy()).is_optimal:
        raise InputError(
            f"{loosened[0]} was edited, and the optimum is then no {model.name} fit of the data. Restore it, "
            "or solve the model as it stands with droreg.write and another tool."
        )
    if not (isinstance(plain.fit, ConvexFit) and settings.slopes == "canonical"):
        return plain, ()
    if plain.verdict.is_optimal:
        point, kept = slopes.canonical(session, search.point, deadline)
        if (canonical := candidate_at(point)).verdict.is_optimal:
            note = f"{kept} of {len(model.points)} points keep the solver's slopes."
            return canonical, (note,) if kept else ()
    return plain, ("The slopes are the solver's, not the canonical ones.",)


def _blends(model: Model, recovered: Point, found: Point) -> Iterator[Point]:
    """Yield the recovered point, and then the same with the solver's penalty, loss or both.

    Recovery gives those the values that the fit implies. An edit, such as a fixed penalty, can rule them out.
    """
    yield recovered
    columns = found.columns
    is_loss, is_fit = np.zeros((2, len(columns)), dtype=bool)
    is_loss[columns.known(identify_variables(model.declaration.loss))] = True
    for component in filter(lambda c: c is not None, map(model.component, FIT_VARIABLES)):
        is_fit[columns.of_component(component)] |= model.declaration.declares(component)
    for is_solvers in (~is_fit & ~is_loss, is_loss, ~is_fit):
        yield Point(columns, np.where(is_solvers, found.values, recovered.values))


def _ending(search: Search, verdict: Verdict | None, deadline: Deadline) -> tuple[Status, str]:
    if verdict and verdict.is_optimal:
        return Status.OPTIMAL, ENDINGS[Status.OPTIMAL]
    if search.status is Status.TIME_LIMIT:
        has_fit = verdict and verdict.is_feasible
        found = "The fit is valid, but not proven best." if has_fit else "There is no fit."
        status = Status.INTERRUPTED if deadline.was_interrupted else Status.TIME_LIMIT
        return status, f"{STOPS[status]} {found}"
    if verdict is None:
        return search.status, ENDINGS.get(search.status, f"the solver failed. {search.message}")
    if not verdict.is_feasible:
        fault = f"the point found violates {verdict.culprit} by {verdict.violation:.1e}."
    elif verdict.gap is None:
        fault = "the point found is feasible, but the solver's duals prove no bound."
    else:
        fault = f"the point found is feasible, but {verdict.gap:.1e} from the proven bound."
    return Status.UNVERIFIED, fault
