"""Build a model, solve it, or do both."""

from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from drodata import Dataset
from droreg._util import progress
from droreg._util.deadline import Deadline
from droreg._util.terminal import progress_shown
from droreg.aliases import Model
from droreg.fitting.declaring import declare, solve_settings
from droreg.fitting.refitting import solve_once
from droreg.formulations.base import formulation_for
from droreg.formulations.sample import Table, as_dataset
from droreg.options.settings import Settings, SolveSettings
from droreg.results.result import Result, SolveError
from droreg.tuning.search import choose_radius


def build(
    model: str,
    X: Table | Dataset,
    Y: Table | None = None,
    *,
    radius: float | str,
    weights: str | ArrayLike | None = None,
    table: pd.DataFrame | None = None,
    groups: str | ArrayLike | None = None,
    **options: Any,
) -> Model:
    """Return `decomp`, `mlr`, `exact`, `convex` or `concave` as a Pyomo `ConcreteModel`, to edit and solve.

    Give predictors `X` and responses `Y`, or a `Dataset` alone. `table` holds further columns, which become
    part of `model.table`. Cross-validation keeps the rows of one of the `groups` together. The options
    are the fields of `Settings`.
    """
    settings = Settings.checked({"model": model, "radius": radius, **options})
    data = as_dataset(X, Y, weights, table, groups)
    sample = formulation_for(settings).checked_sample(data)
    with progress_shown(not settings.tee):
        radius, _ = choose_radius(data, sample, settings, Deadline(settings.time_limit))
    return declare(sample, settings, radius, is_editable=True)


def solve(model: Model, solver: str | None = None, **options: Any) -> Result:
    """Solve a model as it is now, verify the answer, and leave its values on the model's variables.

    The options are the fields of `SolveSettings`. Those not given are the ones given to `build`.
    Infeasibility and a time limit are outcomes, not errors: look at `status`. A model may hold several
    fits as blocks, under one objective. Each then has its own result in `parts`.
    """
    settings = solve_settings(model, options | ({"solver": solver} if solver else {}))
    with progress_shown(not settings.tee):
        return solve_once(model, settings, Deadline(settings.time_limit))


def fit(
    model: str,
    X: Table | Dataset,
    Y: Table | None = None,
    *,
    weights: str | ArrayLike | None = None,
    table: pd.DataFrame | None = None,
    groups: str | ArrayLike | None = None,
    **options: Any,
) -> Result:
    """Choose the radius, build and solve, under one time limit. The radius is cross-validated by default."""
    settings = Settings.checked({"model": model, **options})
    deadline = Deadline(settings.time_limit)
    data = as_dataset(X, Y, weights, table, groups)
    sample = formulation_for(settings).checked_sample(data)
    with progress_shown(not settings.tee):
        try:
            radius, path = choose_radius(data, sample, settings, deadline)
        except SolveError as failure:
            return failure.result
        progress.begin("Building the model")
        result = solve_once(declare(sample, settings, radius), settings.part(SolveSettings), deadline)
    return result.model_copy(update={"path": path})
