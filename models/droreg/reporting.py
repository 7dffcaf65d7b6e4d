"""Turn an attempt into a `Result`, and leave its values on the model."""

import json
from itertools import compress
from typing import Any

import numpy as np
import pyomo.core as pyo

from droreg.aliases import Model
from droreg.catalogue import is_regression
from droreg.fits import ConvexFit, Fit
from droreg.judging import Attempt
from droreg.memory import collector_paused
from droreg.result import ConjugateResult, Result
from droreg.settings import SolveSettings
from droreg.solving.deadline import Deadline
from droreg.solving.program import load
from droreg.solving.sensitivity import fill_suffixes, sensitivity
from droreg.solving.status import Status

_CONSTANT_SHARE = 0.02


@collector_paused()
def report(attempt: Attempt, settings: SolveSettings, deadline: Deadline) -> Result:
    """Duals reach the result, and the model's suffixes, only once they have proved the optimum."""
    session, search, accepted = attempt.session, attempt.search, attempt.accepted
    program, model = session.program, session.program.model
    prices = search.prices if attempt.status is Status.OPTIMAL else None
    load(program.columns, accepted.point if accepted else None)
    held = search.claim[1] if search.claim else session.relaxation.now
    found = sensitivity(program, accepted.point.values, held, prices) if accepted else None
    fill_suffixes(model, found if prices else None)

    fields: dict[str, Any] = {
        "status": attempt.status,
        "message": attempt.message,
        "notes": attempt.notes,
        "conflict": attempt.conflict,
        "model": model.name,
        "model_class": program.model_class,
        "solver": session.controls.solver,
        "cone": session.controls.cone if program.curved_orders else None,
        "rounds": search.rounds,
        "iterations": search.iterations,
        "sensitivity": found,
        **_evidence(attempt),
    }
    if fields.get("gap") is not None:
        fields["gaps"] = (*search.gaps, fields["gap"])
    if form := getattr(model, "conjugate_form", None):
        certificate = tuple(map(pyo.value, model.w.values())) if accepted and form == "dual" else None
        return ConjugateResult(**fields, certificate=certificate, seconds=deadline.elapsed)
    if is_regression(model):
        fields |= _regression_fields(model, attempt, settings)
    return Result(**fields, seconds=deadline.elapsed)


def recorded_settings(model: Model, settings: SolveSettings) -> dict[str, Any]:
    """Return the options that a regression model was built and solved with, as JSON holds them."""
    used = model.settings.model_copy(update={**dict(settings), "norm": model.settings.transport_norm})
    if model.radius.value != model.radius_as_built:  # It is then no rule's or search's.
        used = used.model_copy(update={"radius": float(model.radius.value)})
    return dict(json.loads(used.model_dump_json()))  # This route spells out infinities.


def _evidence(attempt: Attempt) -> dict[str, Any]:
    """Return the figures behind the status. A maximum is bounded from below only by a feasible point."""
    proof, accepted, maximises = attempt.search.proof, attempt.accepted, attempt.session.program.sense < 0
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
        }
    return fields | {"lower_bound": min(lower_bounds, default=None)}


def _regression_fields(model: Model, attempt: Attempt, settings: SolveSettings) -> dict[str, Any]:
    data, units, recorded = model.sample.data, model.units, recorded_settings(model, settings)
    spreads = np.append(units.x.spread, units.y.spread).tolist()
    fields = {
        "radius": pyo.value(model.radius),
        "n_samples": len(data),
        "settings": recorded,
        "edits": attempt.edits,
        "spreads": dict(zip(data.predictors + data.responses, spreads, strict=True)),
        "notes": (*attempt.notes, *data.notes),
    }
    if not (attempt.accepted and (fit := attempt.accepted.fit)):
        return fields
    fields |= {name: value_of(model, name) for name in ("loss", "penalty", "extra_cost")}
    fields["empirical_loss"] = empirical_loss(model, fit) if attempt.edits.components else fields["loss"]
    if isinstance(recorded["radius"], str):
        fields["notes"] = (*_constant_fits(model, fit), *fields["notes"])
    return fields


def value_of(model: Model, name: str) -> float | None:
    """Return a component's value, if an edit has left it one."""
    component = model.component(name)
    value = None if component is None or component.is_indexed() else pyo.value(component, exception=False)
    return None if value is None else float(value)


def empirical_loss(model: Model, fit: Fit) -> float:
    """Return the mean absolute error of a fit on the model's data, in scaled units."""
    sample = model.sample
    return float(sample.weights @ np.abs(sample.Y - fit.evaluate(sample.X)) @ (1 / model.units.y.scale))


def _constant_fits(model: Model, fit: Fit) -> list[str]:
    """Say so if a radius that was chosen for the analyst leaves a response nothing but a constant."""
    fitted = fit.values[:, None] if isinstance(fit, ConvexFit) else fit.evaluate(model.sample.X)
    is_constant = np.ptp(fitted, axis=0) < _CONSTANT_SHARE * model.units.y.spread
    names = ", ".join(compress(fit.responses, is_constant))
    note = f"At this radius the fit of {names} is a constant, to within {_CONSTANT_SHARE:.0%} of its spread."
    return [note] if names else []
