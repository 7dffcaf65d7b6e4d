"""Build a model, solve it, or do both."""

from typing import Any, TypeAlias

import pandas as pd
from numpy.typing import ArrayLike

from drodata import Dataset
from droreg.aliases import Model
from droreg.catalogue import declare, solve_settings
from droreg.errors import InputError, SolveError
from droreg.limits import checked_sample
from droreg.reporting import report
from droreg.result import Result
from droreg.running import Runner
from droreg.settings import Settings, SolveSettings
from droreg.solving import progress
from droreg.solving.deadline import Deadline
from droreg.terminal import progress_shown
from droreg.tuning.search import choose_radius

Table: TypeAlias = pd.DataFrame | ArrayLike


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
    sample = checked_sample(data, settings)
    with progress_shown(not settings.tee):
        radius, _ = choose_radius(data, sample, settings, Deadline(settings.time_limit))
    return declare(sample, settings, radius, is_editable=True)


def solve(model: Model, solver: str | None = None, **options: Any) -> Result:
    """Solve a model as it is now, verify the answer, and leave its values on the model's variables.

    The options are the fields of `SolveSettings`. Those not given are the ones given to `build`.
    Infeasibility and a time limit are outcomes, not errors: look at `status`.
    """
    settings = solve_settings(model, options | ({"solver": solver} if solver else {}))
    with progress_shown(not settings.tee):
        return _solved(model, settings, Deadline(settings.time_limit))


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
    sample = checked_sample(data, settings)
    with progress_shown(not settings.tee):
        try:
            radius, path = choose_radius(data, sample, settings, deadline)
        except SolveError as failure:
            return failure.result
        progress.begin("Building the model")
        result = _solved(declare(sample, settings, radius), settings, deadline)
    return result.model_copy(update={"path": path})


def _solved(model: Model, settings: SolveSettings, deadline: Deadline) -> Result:
    progress.begin("Solving")
    return report(Runner(model, settings).run(deadline), settings, deadline)


def as_dataset(
    X: Table | Dataset,
    Y: Table | None,
    weights: str | ArrayLike | None,
    table: pd.DataFrame | None = None,
    groups: str | ArrayLike | None = None,
) -> Dataset:
    if isinstance(X, Dataset):
        if not (Y is None and weights is None and table is None and groups is None):
            raise InputError("A Dataset holds its own Y, weights, table and groups. Give it alone.")
        return X
    if Y is None:
        raise InputError("Y is missing. Give X and Y, or a drodata.Dataset.")
    return Dataset.from_arrays(X, Y, weights=weights, table=table, groups=groups)
