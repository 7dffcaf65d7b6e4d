"""Run a session to a verified `Result`."""

import json
from dataclasses import dataclass, replace
from typing import Any

import pyomo.core as pyo

from droreg.aliases import Model
from droreg.catalogue import FORMULATIONS
from droreg.fits import Fit
from droreg.result import ConjugateResult, Result
from droreg.settings import Settings, SolveSettings
from droreg.solving.deadline import Deadline
from droreg.solving.loop import Search, Session
from droreg.solving.program import Point, load
from droreg.solving.proof import Proof
from droreg.solving.status import Status
from droreg.solving.verification import Verdict, verify

_ENDINGS = {
    Status.OPTIMAL: "every row holds and the gap to the bound is closed.",
    Status.INFEASIBLE: "no point meets all the constraints.",
    Status.UNBOUNDED: "the objective can be improved without end.",
}


@dataclass(frozen=True, eq=False)
class _Candidate:
    point: Point
    verdict: Verdict
    fit: Fit | None = None
    notes: tuple[str, ...] = ()


def run(session: Session, settings: SolveSettings, deadline: Deadline) -> Result:
    """Search, verify, and leave the answer's values on the model."""
    model, program = session.model, session.program
    search = session.search(deadline)
    candidate = _best_candidate(session, search, settings, deadline)
    accepted = candidate if candidate and candidate.verdict.is_feasible else None
    load(program.columns, accepted.point if accepted else None)

    status, message = _ending(search, candidate.verdict if candidate else None)
    fields: dict[str, Any] = {
        "status": status,
        "message": message,
        "model": model.name,
        "solver": session.solver,
        "rounds": search.rounds,
        "iterations": search.iterations,
        **_evidence(search.proof, accepted, maximises=program.sense < 0),
    }
    if form := getattr(model, "conjugate_form", None):
        certificate = tuple(map(pyo.value, model.w.values())) if accepted and form == "dual" else None
        return ConjugateResult(**fields, certificate=certificate, seconds=deadline.elapsed)
    if is_regression(model):
        fields |= _regression_fields(model, settings, has_values=accepted is not None)
    return Result(**fields, seconds=deadline.elapsed)


def is_regression(model: Model) -> bool:
    """Whether `droreg.build` made the model."""
    return isinstance(getattr(model, "settings", None), Settings)


def _best_candidate(
    session: Session, search: Search, settings: SolveSettings, deadline: Deadline
) -> _Candidate | None:
    if search.point is None:
        return None
    model = session.model
    formulation = FORMULATIONS[model.settings.model] if is_regression(model) else None

    def judge(point: Point, *notes: str) -> _Candidate:
        fit = formulation.recover(model, point) if formulation else None
        verdict = verify(session.program, session.scaling, point, search.proof, settings.tolerance)
        return _Candidate(point, verdict, fit, notes)

    plain = judge(search.point.copy())
    if not (formulation and formulation.canonical and settings.slopes == "canonical"):
        return plain
    if plain.verdict.is_optimal:
        point, kept = formulation.canonical(session, search.point, deadline)
        note = f"{kept} of {len(model.points)} points keep the solver's slopes."
        if (canonical := judge(point, *[note] * bool(kept))).verdict.is_optimal:
            return canonical
    return replace(plain, notes=("The slopes are the solver's, not the canonical ones.",))


def _ending(search: Search, verdict: Verdict | None) -> tuple[Status, str]:
    if verdict and verdict.is_optimal:
        return Status.OPTIMAL, _ENDINGS[Status.OPTIMAL]
    if search.status is Status.TIME_LIMIT:
        found = (
            "The fit is valid, but not proven best."
            if verdict and verdict.is_feasible
            else "There is no fit."
        )
        return search.status, f"the time ran out. {found}"
    if verdict is None:
        return search.status, _ENDINGS.get(search.status, f"the solver failed. {search.message}")
    if not verdict.is_feasible:
        fault = f"its point violates {verdict.culprit} by {verdict.violation:.1e}"
    elif verdict.gap is None:
        fault = "its duals prove no bound"
    else:
        fault = f"its point is {verdict.gap:.1e} from the proven bound"
    return Status.UNVERIFIED, f"the solver finished, but {fault}."


def _evidence(proof: Proof | None, accepted: _Candidate | None, maximises: bool) -> dict[str, Any]:
    """Return the figures behind the status. A maximum is bounded from below only by a feasible point."""
    lower_bounds = [proof.bound] if proof and not maximises else []
    fields: dict[str, Any] = {"bound_source": proof.source if proof else None}
    if accepted:
        verdict = accepted.verdict
        if proof or maximises:  # Rounding can put a bound a hair above the objective.
            lower_bounds.append(verdict.objective)
        fields |= {
            "objective": verdict.objective,
            "gap": None if verdict.gap is None else max(verdict.gap, 0.0),
            "max_violation": verdict.violation,
            "fit": accepted.fit,
            "notes": accepted.notes,
        }
    return fields | {"lower_bound": min(lower_bounds, default=None)}


def _regression_fields(model: Model, settings: SolveSettings, has_values: bool) -> dict[str, Any]:
    used = model.settings.model_copy(update={**dict(settings), "norm": model.settings.transport_norm})
    parts = ("loss", "penalty", "extra_cost") if has_values else ()
    return {
        "radius": pyo.value(model.radius),
        "n_samples": len(model.table),
        "settings": json.loads(used.model_dump_json()),  # This route spells out infinities.
        **{name: pyo.value(model.component(name)) for name in parts},
    }
