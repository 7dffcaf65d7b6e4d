"""Declare a regression model by its name, and read its fit."""

from collections.abc import Mapping
from pkgutil import resolve_name

from droreg.aliases import Model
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


def declare(sample: Sample, settings: Settings, radius: float) -> Model:
    """Return the model that the settings name, with the analyst's extension."""
    with collector_paused():
        model = new_model(sample, settings, radius)
        resolve_name(MODELS[settings.model].declare)(model)
        if settings.extend:
            settings.extend(model)
        if settings.rows == "all":
            for block in lazy_components(model):
                block.list_rows()
    return model


def recover(model: Model, point: Point) -> Fit:
    """Read the fit off a point, and make the point's other variables agree with it."""
    fit: Fit = resolve_name(MODELS[model.settings.model].recover)(model, point)
    return fit
