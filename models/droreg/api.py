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
    """Return a regression as a Pyomo `ConcreteModel`, to edit and then to `solve` or `write`.

    Args:
        model: `"decomp"`, `"mlr"` or `"exact"` for a linear fit, or `"convex"` or `"concave"`.
        X: The predictors, as a table or an array. Or a `drodata.Dataset`, which stands for all the data.
        Y: The responses, with a row for each row of `X`.
        radius: The Wasserstein radius in scaled units, `"cv"` to cross-validate it, or `"rule"`.
        weights: A weight for each row, or the name of a column of `table` that holds them.
        table: Further columns, which an edit can read from `model.table`.
        groups: A group for each row, or the name of a column of them. Cross-validation keeps a group
            together.
        **options: Fields of `Settings`.

    Raises:
        InputError: An option or an edit cannot be used.
        drodata.DataError: The data cannot be used.
    """
    settings = Settings.checked({"model": model, "radius": radius, **options})
    data = as_dataset(X, Y, weights, table, groups)
    settings = settings.with_columns(data.name_of)
    sample = formulation_for(settings).checked_sample(data)
    with progress_shown(not settings.tee):
        radius, _ = choose_radius(data, sample, settings, Deadline(settings.time_limit))
    return declare(sample, settings, radius, is_editable=True)


def solve(model: Model, solver: str | None = None, **options: Any) -> Result:
    """Solve a model as it is now, verify the answer, and leave its values on the model's variables.

    Infeasibility and a time limit are outcomes, not errors, so look at the result's `status`.

    Args:
        model: A model from `build`, with any edits, or a Pyomo model that holds some as blocks.
        solver: A solver's name. By default it is the one that was given to `build`, or else `"auto"`.
        **options: The fields of `Settings` that concern solving, such as `time_limit`. Those that are not
            given keep the values that `build` had.

    Returns:
        How the solve ended, with the fit. If the model holds several fits, each is in `parts`.

    Raises:
        InputError: An edit cannot be honoured, or the solver is missing or cannot take this model.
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
    """Choose the radius, build the model and solve it, all under one time limit.

    Args:
        model: `"decomp"`, `"mlr"` or `"exact"` for a linear fit, or `"convex"` or `"concave"`.
        X: The predictors, as a table or an array. Or a `drodata.Dataset`, which stands for all the data.
        Y: The responses, with a row for each row of `X`.
        weights: A weight for each row, or the name of a column of `table` that holds them.
        table: Further columns, which an edit can read from `model.table`.
        groups: A group for each row, or the name of a column of them. Cross-validation keeps a group
            together.
        **options: Fields of `Settings`. Without a `radius`, it is cross-validated.

    Returns:
        How the solve ended, with the fit and the `path` of radii that were tried.

    Raises:
        InputError: An option or an edit cannot be used.
        drodata.DataError: The data cannot be used.
    """
    settings = Settings.checked({"model": model, **options})
    deadline = Deadline(settings.time_limit)
    data = as_dataset(X, Y, weights, table, groups)
    settings = settings.with_columns(data.name_of)
    sample = formulation_for(settings).checked_sample(data)
    with progress_shown(not settings.tee):
        try:
            radius, path = choose_radius(data, sample, settings, deadline)
        except SolveError as failure:
            return failure.result
        progress.begin("Building the model")
        result = solve_once(declare(sample, settings, radius), settings.part(SolveSettings), deadline)
    return result.model_copy(update={"path": path})
