"""The fit, its residual and its slopes at each row of a table."""

from contextlib import suppress

import numpy as np
import pandas as pd

from drodata import Dataset, numeric_columns
from drodata.columns import as_pandas
from droreg._util.terminal import progress_shown
from droreg.aliases import Floats
from droreg.analysis.pairing import Pairing, levels_of
from droreg.errors import InputError
from droreg.formulations.base import formulation_named
from droreg.formulations.convex.hull import in_hull
from droreg.formulations.fit import Fit
from droreg.formulations.sample import Table
from droreg.options.settings import ModelOptions
from droreg.results.result import Fitted, Result, result_of

_BY_PREDICTOR = ("slope", "slope_low", "slope_high", "elasticity")


def by_row(
    result: Fitted, X: Table | Dataset, Y: Table | None = None, *, training: Table | Dataset | None = None
) -> pd.DataFrame:
    """Report a fit at each row: its value, residual, efficiency, slopes and elasticities.

    Args:
        result: A `Result`, or a fitted estimator.
        X: Rows of predictors, which may be new, or a `drodata.Dataset`.
        Y: Their responses, unless `X` holds them by name. Without any, there is no residual or efficiency.
        training: The predictors that a linear fit was fitted to. It keeps no rows, so it needs them to say
            whether new ones are `in_hull`.

    Returns:
        A table in the data's units, with the row labels of `X`. With several quantiles, each column's name
        starts with its quantile's, as in `quantile[0.9].fitted`.
    """
    reports = [
        _report(each, X, Y, training).add_prefix(name and f"{name}.")
        for name, each in levels_of(result_of(result)).items()
    ]
    return pd.concat(reports, axis="columns")


def _report(
    result: Result, X: Table | Dataset, Y: Table | None, training: Table | Dataset | None
) -> pd.DataFrame:
    fit = result.whole_fit
    options = ModelOptions.among(result.settings)
    table = _table_of(X)
    numbers = fit.numbers(table)
    fitted = fit.evaluate(numbers)

    columns = _by_response("fitted", fitted, fit)
    if (observed := _observed(fit, table, Y)) is not None:
        if len(observed) != len(fitted):
            raise InputError(f"X has {len(fitted):,} rows, but Y has {len(observed):,}.")
        columns |= _by_response("residual", observed - fitted, fit)
        if options.quantile or options.expectile:
            columns |= _by_response("efficiency", _ratio(observed, fitted), fit)
    report = pd.DataFrame(columns, table.index if isinstance(table, pd.DataFrame | pd.Series) else None)
    is_inside = fit.in_hull(numbers)
    if is_inside is None and training is not None:
        is_inside = in_hull(fit.numbers(_table_of(training)), numbers)
    elif is_inside is None and observed is not None and _was_fitted(result, X, numbers, observed):
        is_inside = np.ones(len(numbers), dtype=bool)
    report["in_hull"] = pd.Series(is_inside, report.index, dtype="boolean")

    slopes = fit.slopes_at(numbers)
    low, high = _slope_ranges(result, options, numbers) if fit.free_slopes else (slopes, slopes)
    elasticities = _ratio(slopes * numbers[..., None], fitted[:, None])
    columns = {}
    for at, predictor in enumerate(fit.predictors):
        for name, values in zip(_BY_PREDICTOR, (slopes, low, high, elasticities), strict=True):
            columns |= _by_response(name, values[:, at], fit, predictor)
    return pd.concat([report, pd.DataFrame(columns, report.index)], axis="columns")


def _table_of(data: Table | Dataset) -> Table:
    return data.table if isinstance(data, Dataset) else as_pandas(data)


def _was_fitted(result: Result, given: Table | Dataset, X: Floats, Y: Floats) -> bool:
    """Whether these are the training rows: there are as many, and the fit has its training loss on them."""
    if len(X) != result.n_samples:
        return False
    weights = given.weights if isinstance(given, Dataset) else None
    with suppress(InputError):
        return bool(Pairing.of(result, X, Y, weights))
    return False


def _observed(fit: Fit, table: Table, Y: Table | None) -> Floats | None:
    if Y is not None:
        return numeric_columns(Y.to_frame(fit.responses[0]) if isinstance(Y, pd.Series) else Y, fit.responses)
    has_responses = isinstance(table, pd.DataFrame) and set(fit.responses) <= set(map(str, table.columns))
    return numeric_columns(table, fit.responses) if has_responses else None


def _slope_ranges(result: Result, options: ModelOptions, X: Floats) -> tuple[Floats, Floats]:
    """A result does not keep an analyst's rows, and a fit from an older file does not say if it had any."""
    fit = result.required_fit
    if result.edits is None or result.edits:
        unknown = np.full((*X.shape, len(fit.responses)), np.nan)
        return unknown, unknown
    penalty = result.penalty if result.radius and result.penalty is not None else np.inf
    with progress_shown(True):
        return formulation_named(result.model, options).slope_ranges(fit, X, result.scales, penalty)


def _by_response(name: str, values: Floats, fit: Fit, *index: str) -> dict[str, Floats]:
    """Name each column of `values`. The only response is not named."""
    indices = [(*index, response) for response in fit.responses] if len(fit.responses) > 1 else [index]
    names = (f"{name}[{','.join(each)}]" if each else name for each in indices)
    return dict(zip(names, values.T, strict=True))


def _ratio(top: Floats, bottom: Floats) -> Floats:
    return top / np.where(bottom == 0, np.nan, bottom)
