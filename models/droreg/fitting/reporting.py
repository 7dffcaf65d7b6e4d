"""Turn an attempt into a `Result`, and leave its values on the model."""

from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
import pyomo.core as pyo

from droreg._util.deadline import Deadline
from droreg._util.memory import collector_paused
from droreg._util.status import SOLVED
from droreg.aliases import Floats, Model
from droreg.fitting.judging import Attempt
from droreg.fitting.tables import Tables, UnitNames
from droreg.formulations.conjugate import ConjugateProblem
from droreg.formulations.edits import Edits
from droreg.formulations.fit import CONSTANT_SHARE, Fit, are_constant
from droreg.formulations.fits import LevelFits
from droreg.formulations.levels import Levels
from droreg.formulations.regression import Regression, regressions_in
from droreg.lazy.component import lazy_components
from droreg.options.settings import SolveSettings
from droreg.results.fingerprints import fingerprints_of
from droreg.results.reading import Reading
from droreg.results.result import ConjugateResult, Result
from droreg.solving.program import is_private, load_values
from droreg.solving.sensitivity import fill_suffixes, sensitivity

_SHARED_BY_LEVELS = (
    *("model", "n_samples", "n_groups", "reading", "scales", "centres", "spreads"),
    *("outliers", "outlier_fingerprints"),
)


@collector_paused()
def report(attempt: Attempt, settings: SolveSettings, deadline: Deadline, with_tables: bool = True) -> Result:
    loop = attempt.loop
    search = attempt.search
    accepted = attempt.accepted
    program = loop.program
    model = loop.program.model
    load_values(program.columns, accepted.point if accepted else None)
    for lazy in lazy_components(model):
        lazy.load_auxiliary_values()
    _load_booleans(model)
    shared: dict[str, Any] = {
        "status": attempt.status,
        "message": attempt.message,
        "conflict": attempt.conflict,
        "model_class": program.model_class,
        "solver": loop.options.solver,
        "cone": loop.options.cone if program.curved_orders else None,
        "rounds": search.rounds,
        "iterations": search.iterations,
    }
    whole: dict[str, Any] = shared | _evidence(attempt) | {"model": model.name, "notes": attempt.notes}
    if whole.get("gap") is not None:
        whole["gaps"] = (*search.gaps, whole["gap"])
    if with_tables:
        whole["tables"] = _tables(attempt)

    parts = {}
    for regression in attempt.edits:
        own = _regression_fields(regression, attempt, settings)
        if regression.block is model:
            whole |= own | {"notes": (*attempt.notes, *own["notes"])}
        else:
            objective = _value(regression.block, "objective") if accepted else None
            name = regression.block.getname(fully_qualified=True, relative_to=model)
            parts[name] = Result(**shared, **own, objective=objective, seconds=deadline.elapsed)
    if accepted and with_tables and attempt.edits:
        whole["variables"] = _own_variables(model)
    declared_as = getattr(model, "droreg", None)
    if isinstance(declared_as, Levels):
        whole |= _sum_of_levels(declared_as, parts, attempt, settings)
    if isinstance(declared_as, ConjugateProblem):
        certificate = declared_as.certificate(model) if accepted else None
        return ConjugateResult(**whole, certificate=certificate, seconds=deadline.elapsed)
    return Result(**whole, parts=parts, seconds=deadline.elapsed)


def _load_booleans(model: Model) -> None:
    for boolean in model.component_data_objects(pyo.BooleanVar):
        if (binary := boolean.get_associated_binary()) is not None and not boolean.fixed:
            boolean.value = None if binary.value is None else bool(round(binary.value))


def _tables(attempt: Attempt) -> Tables | None:
    """Duals reach the result, and the model's suffixes, only at an optimum."""
    program = attempt.loop.program
    search = attempt.search
    accepted = attempt.accepted
    duals = search.duals if attempt.status in SOLVED else None
    snapshot = search.last_dual[1] if search.last_dual else attempt.loop.relaxation.now
    found = sensitivity(program, accepted.point.values, snapshot, duals) if accepted else None
    fill_suffixes(program.model, found if duals else None)
    return Tables(found, UnitNames(attempt.edits), has_duals=duals is not None) if found else None


def _evidence(attempt: Attempt) -> dict[str, Any]:
    """Return the figures behind the status. A maximum is bounded from below only by a feasible point."""
    dual_bound = attempt.search.dual_bound
    accepted = attempt.accepted
    maximises = attempt.loop.program.sense < 0
    lower_bounds = [dual_bound.bound] if dual_bound and not maximises else []
    fields: dict[str, Any] = {"bound_source": dual_bound.source if dual_bound else None}
    if accepted:
        verification = accepted.verification
        # Rounding can put a bound a hair above the objective.
        if dual_bound or (maximises and not attempt.loop.program.definitions):
            lower_bounds.append(verification.objective)
        fields |= {
            "objective": verification.objective,
            "gap": max(verification.gap or 0.0, 0.0) if dual_bound else None,
            "max_violation": verification.violation,
        }
    return fields | {"lower_bound": min(lower_bounds, default=None)}


def _regression_fields(regression: Regression, attempt: Attempt, settings: SolveSettings) -> dict[str, Any]:
    block = regression.block
    data = regression.sample.data
    units = regression.units
    edits = attempt.edits[regression]
    recorded = regression.recorded_settings(settings)

    def by_column(x: Floats, y: Floats) -> dict[str, float]:
        return dict(zip(data.predictors + data.responses, np.append(x, y).tolist(), strict=True))

    fields: dict[str, Any] = {
        "model": regression.formulation.name,
        "radius": pyo.value(block.radius),
        "n_samples": len(data),
        "n_groups": None if data.groups is None else len(pd.unique(data.groups)),
        "outliers": regression.sample.outlier_labels,
        "settings": recorded,
        "reading": Reading.of(regression.formulation.as_given(data)),
        "edits": edits,
        "objective_meaning": regression.objective_meaning,
        "scales": by_column(units.x.scale, units.height.scale),
        "centres": by_column(units.x.centre, units.height.centre),
        "spreads": by_column(units.x.spread, units.height.spread),
        "notes": (*attempt.fit_notes.get(regression, ()), *data.notes),
    }
    if (outliers := regression.sample.outliers) is not None:
        fields["outlier_fingerprints"] = fingerprints_of(outliers, fields["centres"], fields["spreads"])
    if attempt.accepted is None:
        return fields
    fields["fit"] = fit = attempt.accepted.fits[regression]
    fields |= {name: _value(block, name) for name in ("loss", "penalty", "extra_cost")}
    fields["empirical_loss"] = regression.empirical_loss(fit) if edits.components else fields["loss"]
    if not units.is_same_loss(fields["empirical_loss"], fields["loss"]):
        fields["edits"] = edits.model_copy(update={"replaces_loss": True})
    if fields["edits"].replaces_loss or {"objective", "penalty", "penalty_bound"} & set(edits.components):
        fields["objective_meaning"] = None
    if isinstance(recorded["radius"], str) and not regression.options.is_distance:
        fields["notes"] = (*_constant_fits(regression, fit), *fields["notes"])
    return fields


def _own_variables(model: Model) -> dict[str, float]:
    """Return the values of the variables that an analyst added, less the private ones."""
    declared = [variable for each in regressions_in(model) for variable in each.variables]
    declared += [component for lazy in lazy_components(model) for component in lazy.placeholders]
    known = set(map(id, declared))
    return {
        member.getname(fully_qualified=True, relative_to=model): float(member.value)
        for variable in model.component_objects(pyo.Var, active=True)
        if id(variable) not in known and not is_private(variable.name)
        for member in variable.values()
        if member.value is not None
    }


def _value(block: Model, name: str) -> float | None:
    """Return a component's value, if an edit has left it one."""
    component = block.component(name)
    if component is None or component.is_indexed():
        return None
    value = pyo.value(component, exception=False)
    return None if value is None else float(value)


def _constant_fits(regression: Regression, fit: Fit) -> list[str]:
    """Say so if a radius that was chosen for the analyst leaves a response nothing but a constant."""
    is_constant = are_constant(fit.evaluate(regression.sample.matrix), regression.units.y.spread)
    names = ", ".join(compress(fit.responses, is_constant))
    note = f"At this radius the fit of {names} is a constant, to within {CONSTANT_SHARE:.0%} of its spread."
    return [note] if names else []


def _sum_of_levels(
    levels: Levels, parts: dict[str, Result], attempt: Attempt, settings: SolveSettings
) -> dict[str, Any]:
    """Return the figures of several quantiles or expectiles together."""
    first, *_ = results = list(parts.values())
    meanings = {each.objective_meaning for each in results}
    fields: dict[str, Any] = {name: getattr(first, name) for name in _SHARED_BY_LEVELS} | {
        "radius": pyo.value(levels.block.radius),
        "settings": levels.recorded_settings(settings),
        "notes": tuple(dict.fromkeys([*attempt.notes, *(note for each in results for note in each.notes)])),
        "objective_meaning": next(each for each in (None, "upper bound", "worst case") if each in meanings),
        "edits": Edits.of_whole(
            levels.edited_components(), {name: each.edits or Edits() for name, each in parts.items()}
        ),
    }
    if attempt.accepted:
        for name in ("loss", "penalty", "extra_cost", "empirical_loss"):
            fields[name] = sum(getattr(each, name) or 0.0 for each in results)
        fields["extra_cost"] += _value(levels.block, "extra_cost") or 0.0
        fits = [each.required_fit for each in results]
        fields["fit"] = LevelFits.of(levels.option, list(levels.regressions), fits)
    return fields
