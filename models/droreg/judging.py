"""Decide what a search has found: recover the fit, verify it, and make its slopes canonical."""

from dataclasses import dataclass, replace
from typing import Self

from droreg.catalogue import is_regression, recover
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


def judge(session: Session, search: Search, settings: SolveSettings, deadline: Deadline) -> Attempt:
    """Hold the search's point against every row and against its bound."""
    candidate, notes = _best_candidate(session, search, settings, deadline)
    status, message = _ending(search, candidate.verdict if candidate else None, deadline)
    violation = candidate.verdict.violation if candidate else None
    if candidate and candidate.verdict.is_feasible:
        return Attempt(session, search, status, message, candidate, notes, violation=violation)
    return Attempt(session, search, status, message, violation=violation)


def _best_candidate(
    session: Session, search: Search, settings: SolveSettings, deadline: Deadline
) -> tuple[Candidate | None, tuple[str, ...]]:
    if search.point is None:
        return None, ()
    model = session.program.model

    def candidate_at(point: Point) -> Candidate:
        fit = recover(model, point) if is_regression(model) else None
        verdict = verify(session.program, session.scaling, point, search.proof, settings.tolerance)
        return Candidate(point, verdict, fit)

    plain = candidate_at(search.point.copy())
    if not (isinstance(plain.fit, ConvexFit) and settings.slopes == "canonical"):
        return plain, ()
    if plain.verdict.is_optimal:
        point, kept = slopes.canonical(session, search.point, deadline)
        if (canonical := candidate_at(point)).verdict.is_optimal:
            note = f"{kept} of {len(model.points)} points keep the solver's slopes."
            return canonical, (note,) if kept else ()
    return plain, ("The slopes are the solver's, not the canonical ones.",)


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
