"""Declare a regression model by its name, and read its fit."""

from collections.abc import Mapping
from pkgutil import resolve_name

from pyomo.core.base.component import ComponentBase
from pyomo.core.expr.relational_expr import RelationalExpression

from droreg.aliases import Model
from droreg.edits import Declaration, Edits
from droreg.errors import InputError
from droreg.fits import Fit
from droreg.formulations.regression import new_model
from droreg.lazy.component import lazy_components
from droreg.memory import collector_paused
from droreg.model_table import MODELS
from droreg.sample import Sample
from droreg.settings import Settings, SolveSettings
from droreg.solving.program import Point


def is_regression(model: Model) -> bool:
    """Whether `droreg.build` made the model."""
    return isinstance(getattr(model, "settings", None), Settings)


def solve_settings(model: Model, options: Mapping[str, object]) -> SolveSettings:
    """Return the options, and for the rest those that the model was built with."""
    built = model.settings.model_dump(include=set(SolveSettings.model_fields)) if is_regression(model) else {}
    return SolveSettings.checked({**built, **options})


def declare(sample: Sample, settings: Settings, radius: float, is_editable: bool = False) -> Model:
    """Return the model that the settings name, with the analyst's extension.

    A model that an analyst never gets to see needs no record of how it was declared.
    """
    with collector_paused():
        model = new_model(sample, settings, radius)
        resolve_name(MODELS[settings.model].declare)(model)
        model.declaration = Declaration(model) if is_editable or settings.extend else None
        if settings.extend:
            _refuse_if_detached(settings.extend(model), model)
        if settings.rows == "all":
            for block in lazy_components(model):
                block.list_rows()
    return model


def edits_of(model: Model) -> Edits:
    """Return what was done to a model since it was declared. What cannot be honoured raises `InputError`."""
    declaration: Declaration | None = model.declaration if is_regression(model) else None
    return declaration.edits() if declaration else Edits()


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


def recover(model: Model, point: Point) -> Fit:
    """Read the fit off a point, and make the point's other variables agree with it."""
    fit: Fit = resolve_name(MODELS[model.settings.model].recover)(model, point)
    return fit
