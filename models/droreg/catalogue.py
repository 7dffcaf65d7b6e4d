"""The regression models, by name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from droreg.aliases import Model
from droreg.fits import Fit
from droreg.formulations import convex, linear
from droreg.formulations.regression import new_model
from droreg.lazy.component import lazy_components
from droreg.memory import collector_paused
from droreg.recovery import convex as recover_convex
from droreg.recovery import linear as recover_linear
from droreg.recovery import slopes
from droreg.sample import Sample
from droreg.settings import Settings, SolveSettings
from droreg.solving.deadline import Deadline
from droreg.solving.loop import Session
from droreg.solving.program import Point


@dataclass(frozen=True)
class Formulation:
    """How to declare a model, read its fit off a point, and choose among the slopes that are optimal."""

    declare: Callable[[Model], None]
    recover: Callable[[Model, Point], Fit]
    canonical: Callable[[Session, Point, Deadline], tuple[Point, int]] | None = None


FORMULATIONS = {
    "decomp": Formulation(linear.decomp, recover_linear.decomp),
    "mlr": Formulation(linear.mlr, recover_linear.mlr),
    "exact": Formulation(linear.exact, recover_linear.exact),
    "convex": Formulation(convex.drcr, recover_convex.drcr, slopes.canonical),
    "concave": Formulation(convex.drcr, recover_convex.drcr, slopes.canonical),
}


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
        FORMULATIONS[settings.model].declare(model)
        if settings.extend:
            settings.extend(model)
        if settings.rows == "all":
            for block in lazy_components(model):
                block.list_rows()
    return model
