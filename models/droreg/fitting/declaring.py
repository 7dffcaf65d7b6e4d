"""Make a Pyomo model from a sample and its settings."""

from collections.abc import Mapping

import pyomo.core as pyo
from pyomo.core.base.component import ComponentBase
from pyomo.core.expr.relational_expr import RelationalExpression

from droreg._util.memory import collector_paused
from droreg.aliases import Model
from droreg.errors import InputError, OptionError
from droreg.formulations.edits import declared_in
from droreg.formulations.levels import Levels
from droreg.formulations.regression import Regression, regressions_in
from droreg.formulations.sample import Sample
from droreg.lazy.component import lazy_components
from droreg.options.settings import Settings, SolveSettings


def declare(sample: Sample, settings: Settings, radius: float, is_editable: bool = False) -> Model:
    """Return the model that the settings name, with the analyst's extension.

    A model that an analyst never gets to see needs no record of how it was declared.
    """
    with collector_paused():
        model = pyo.ConcreteModel(name=settings.model)
        kind = Levels if settings.has_list_of_levels else Regression
        kind(sample, settings).declare(model, radius)
        if is_editable or settings.extend:
            for declared in declared_in(model):
                declared.keep_declaration()
        if settings.extend:
            _refuse_if_detached(settings.extend(model), model)
        if settings.rows == "all":
            for block in lazy_components(model):
                block.list_rows()
    return model


def solve_settings(model: Model, options: Mapping[str, object]) -> SolveSettings:
    """Return the options, and for the rest those that the model's fits were built with."""
    built: dict[str, object] = {}
    for regression in regressions_in(model):
        for name, value in regression.solve_options:
            is_stated = name not in options and value != SolveSettings.model_fields[name].default
            if is_stated and built.setdefault(name, value) != value:
                raise OptionError(name, "differs between the fits in this model. Give the one to use.")
    return SolveSettings.checked({**built, **options})


def _refuse_if_detached(returned: object, model: Model) -> None:
    """A clone or a constraint that `extend` returns, and has not put on the model, would be ignored."""
    for part in returned if isinstance(returned, list | tuple) else [returned]:
        if isinstance(part, RelationalExpression) or (
            isinstance(part, ComponentBase) and part is not model and part.model() is not model
        ):
            raise InputError(
                f"extend returned a {type(part).__name__} that is not part of the model, and would be "
                "ignored. It must edit the model that it is given, and not a clone."
            )
