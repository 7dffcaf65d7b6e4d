"""Build a model, solve it, or do both."""

from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from drodata import Dataset
from droreg._util import progress
from droreg._util.deadline import Deadline, OutOfTime
from droreg._util.terminal import progress_shown
from droreg.aliases import Model
from droreg.errors import OptionError
from droreg.fitting.declaring import declare, solve_settings
from droreg.fitting.inspection import inspected
from droreg.fitting.refitting import solve_once
from droreg.formulations.formulation import settings_for
from droreg.formulations.regression import regressions_in
from droreg.formulations.sample import Sample, Table, as_dataset
from droreg.options.settings import Settings, SolveSettings
from droreg.outliers.screen import screened
from droreg.results.path import RadiusPath
from droreg.results.result import Result, SolveError
from droreg.tuning.conformal import check_enough_rows, with_interval
from droreg.tuning.search import choose_radius, stopped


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
        model: `"decomp"`, `"mlr"` or `"exact"` for a linear fit, or `"convex"`, `"concave"`, `"additive"`
            or `"distance"`.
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
    settings = settings_for(data, settings)
    with progress_shown(not settings.tee):
        data, sample, radius, _ = _prepared(data, settings, Deadline(settings.time_limit))
    built = declare(sample, settings, radius, is_editable=True)
    # An interval needs the folds. An analyst's functions may not pickle, and have no part in it.
    built.droreg_origin = data, settings.model_copy(update={"extend": None, "cv_loss": None})
    return built


def solve(model: Model, solver: str | None = None, **options: Any) -> Result:
    """Solve a model as it is now, verify the answer, and leave its values on the model's variables.

    Infeasibility and a time limit are outcomes, not errors, so look at the result's `status`.

    Args:
        model: A model from `build`, with any edits, or a Pyomo model that holds some as blocks.
        solver: A solver's name. By default it is the one that was given to `build`, or else `"auto"`.
        **options: The fields of `Settings` that concern solving, such as `time_limit`. Those that are not
            given keep the values that `build` had. A model with no edits also takes `interval`.

    Returns:
        How the solve ended, with the fit. If the model holds several fits, each is in `parts`.

    Raises:
        InputError: An edit cannot be honoured, or the solver is missing or cannot take this model.
    """
    stated = {"interval": options.pop("interval")} if "interval" in options else {}
    settings = solve_settings(model, options | ({"solver": solver} if solver else {}))
    deadline = Deadline(settings.time_limit)
    for_interval = _for_interval(model, settings, stated)
    with progress_shown(not settings.tee):
        result = solve_once(model, settings, deadline)
        return with_interval(result, *for_interval, deadline) if for_interval else result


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
    """Screen the rows, choose the radius, build the model and solve it, all under one time limit.

    Args:
        model: `"decomp"`, `"mlr"` or `"exact"` for a linear fit, or `"convex"`, `"concave"`, `"additive"`
            or `"distance"`.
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
    settings = settings_for(data, settings)
    with progress_shown(not settings.tee):
        try:
            data, sample, radius, path = _prepared(data, settings, deadline)
        except SolveError as failure:
            return failure.result
        progress.begin("Building the model")
        result = solve_once(declare(sample, settings, radius), settings.part(SolveSettings), deadline)
        return with_interval(result.model_copy(update={"path": path}), data, sample, settings, deadline)


def _prepared(
    data: Dataset, settings: Settings, deadline: Deadline
) -> tuple[Dataset, Sample, float, RadiusPath | None]:
    """Screen the rows, and choose the radius for those that are kept."""
    if settings.interval:
        check_enough_rows(settings.interval, data)
    try:
        data, sample = screened(data, settings, deadline)
    except OutOfTime:
        raise SolveError(stopped("the screen for outliers", data, settings, deadline)) from None
    return data, sample, *choose_radius(data, sample, settings, deadline)


def _for_interval(
    model: Model, settings: SolveSettings, stated: dict[str, Any]
) -> tuple[Dataset, Sample, Settings] | None:
    """Return what the folds of an interval are made from, if `solve` or `build` was asked for one."""
    built_with = (each.recorded_settings(settings)["interval"] for each in regressions_in(model))
    if not (stated["interval"] if stated else any(built_with)):
        return None
    if not hasattr(model, "droreg_origin") or any(inspected(model)[1].values()):
        raise OptionError(
            "interval",
            "fits the model again to each fold, which cannot be done for an edited model. "
            "Make the edits in a function, and give it to fit as extend=.",
        )
    data, built = model.droreg_origin
    return data, model.droreg.sample, Settings.checked(dict(built) | dict(settings) | stated)
