"""Build the model of a result again. A result keeps no extension, so one that it had is given again."""

import math
from typing import Any

import numpy as np

from droreg._util.deadline import Deadline
from droreg._util.status import SOLVED, Status
from droreg._util.terminal import progress_shown
from droreg.analysis.pairing import Pairing
from droreg.errors import InputError, OptionError
from droreg.fitting.refitting import Refitter
from droreg.formulations.formulation import formulation_for
from droreg.formulations.sample import Sample
from droreg.formulations.units import Units
from droreg.options.settings import ModelOptions, Settings
from droreg.results.result import Result, SolveError

_DEFINING = {*ModelOptions.model_fields, "model", "radius", "outliers", "interval"}


def rebuilt(pairing: Pairing, given: dict[str, Any], advice: str) -> tuple[Sample, Settings, Deadline]:
    """Return what a new fit needs. The options `given` must not make another model than the fit's."""
    result = pairing.result
    recorded = dict(result.options)
    _refuse_another_model(pairing, given)
    if result.edits and given["extend"] is None:
        names = f" ({', '.join(result.edits.components)})" if result.edits.components else ""
        raise InputError(f"This fit's model was extended or edited{names}. {advice}")
    slopes = {"slopes": result.settings.get("slopes", "canonical")}
    settled = {"model": result.model, "radius": result.radius or 0.0, "target": None}
    settings = Settings.checked(slopes | given | recorded | settled)
    deadline = Deadline(settings.time_limit)
    sample = formulation_for(settings).checked_sample(pairing.data)

    # A fit that was saved before edits were recorded may have had an extension too.
    if result.edits or result.edits is None:
        own = settings.model_copy(update={"slopes": "solver"})
        with progress_shown(not settings.tee):
            refit = solved(sample, own, result.radius or 0.0, deadline)
        if not _is_optimum_of(result, refit, pairing.units):
            raise InputError(f"The model that was built again has another optimum than this fit's. {advice}")
    return sample, settings, deadline


def _refuse_another_model(pairing: Pairing, given: dict[str, Any]) -> None:
    """An option that says which fit it is may be repeated, but not changed."""
    result = pairing.result
    own = Settings.checked({"model": result.model}).recorded() | result.settings
    for name in (name for name in given if name in _DEFINING):
        asked = Settings.checked({"model": result.model, name: given[name]})
        value = asked.with_columns(pairing.data.name_of).recorded()[name]
        if value != own[name] and (name, value) not in (("radius", result.radius), ("norm", None)):
            raise OptionError(name, f"must be the fit's own, {own[name]!r}. To change it, fit again.")


def solved(sample: Sample, settings: Settings, radius: float, deadline: Deadline) -> Result:
    refit = Refitter(sample, settings).fit(radius, deadline)
    if refit.status not in SOLVED:
        raise SolveError(refit)
    return refit


def _is_optimum_of(result: Result, refit: Result, units: Units) -> bool:
    """A fit that was not proven best shows only that the optimum lies within its gap."""
    optimum = refit.objective or 0.0
    objective = result.objective or 0.0
    gap = math.inf if result.gap is None else result.gap
    if result.status is Status.LOCALLY_OPTIMAL:
        gap = 0.0
    return units.is_same_loss(optimum, float(np.clip(optimum, objective - gap, objective + gap)))
