"""The fit, its residual and its slopes at each row of a table."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from drodata import Dataset, numeric_columns
from drodata.columns import as_pandas, require_same_order
from droreg.aliases import Floats, Mask
from droreg.analysis.hull import in_hull
from droreg.analysis.marginals import Figures, marginals
from droreg.analysis.pairing import Pairing, dataset_for
from droreg.analysis.sides import check_side, efficiency_ratios, side_of
from droreg.errors import InputError
from droreg.formulations.fit import Fit
from droreg.formulations.limits import check_cells
from droreg.formulations.sample import Table
from droreg.lazy.matrices import dense
from droreg.results.fingerprints import are_outliers
from droreg.results.result import Fitted, Result, result_of

# Levels that cross by less than this share of the response's spread touch, and each keeps its own slopes.
_TOUCHING = 2e-6


def by_row(
    result: Fitted,
    X: Table | Dataset,
    Y: Table | None = None,
    *,
    training: Table | Dataset | None = None,
    side: str | None = None,
    ranges: bool = True,
) -> pd.DataFrame:
    """Report a fit at each row: its value, residual, efficiency, slopes and elasticities.

    Args:
        result: A `Result`, or a fitted estimator.
        X: Rows of predictors, which may be new, or a `drodata.Dataset`.
        Y: Their responses, unless `X` holds them by name. Without any, there is no residual or efficiency.
        training: The predictors that a linear fit was fitted to. It keeps no rows, so it needs them to say
            whether new ones are `in_hull`.
        side: Whether the response is a `"cost"`, so that less is more efficient, or an `"output"`. By default
            a level below ½ is a cost, and one above is an output. At ½, only a convex fit is a cost.
        ranges: Whether to give `slope_low` and `slope_high`, which take most of the time for a convex fit.

    Returns:
        A table in the data's units, with the row labels of `X`. With several quantiles, each column's name
        starts with its quantile's, as in `quantile[0.9].fitted`.
    """
    check_side(side)
    result = result_of(result)
    fit, is_distance = result.whole_fit, result.options.is_distance
    require_same_order({"X": X.table if isinstance(X, Dataset) else X, "y": Y})
    if is_distance and Y is not None:
        X, Y = dataset_for(result, X, Y), None
    table = _table_of(X)
    rows = fit.matrix(table)
    check_cells(rows.shape[0], 4 * len(fit.predictors) * len(fit.outputs), "A report by row")
    numbers = dense(rows)
    observed = None if is_distance else _observed(fit, table, Y)
    if observed is not None and len(observed) != len(numbers):
        raise InputError(f"X has {len(numbers):,} rows, but Y has {len(observed):,}.")

    levels = result.levels
    is_outlier = are_outliers(result, fit, numbers, observed)
    is_inside = _in_hull(result, X, numbers, observed, training, is_outlier)
    labels = table.index if isinstance(table, pd.DataFrame | pd.Series) else pd.RangeIndex(len(numbers))
    columns: dict[str, Any] = {}
    for (name, level), fitted, found in zip(
        levels.items(), *_uncrossed(result, numbers, ranges, side), strict=True
    ):
        own: dict[str, Any] = _by_response("distance" if is_distance else "fitted", fitted, fit)
        if observed is not None:
            own |= _by_response("residual", fit.link(observed) - fit.link(fitted), fit)
            own |= _efficiency_columns(level, observed, fitted, side)
        own["in_hull"] = pd.array([None] * len(numbers) if is_inside is None else is_inside, dtype="boolean")
        for (kind, *index), values in found.items():
            own |= _by_response(kind, values, fit, *index)
        columns |= {f"{name}.{column}" if name else column: values for column, values in own.items()}
    if result.outlier_fingerprints is not None:
        columns["outlier"] = is_outlier
    return pd.DataFrame(columns, labels)


def _uncrossed(result: Result, X: Floats, ranges: bool, side: str | None) -> tuple[Floats, list[Figures]]:
    """Return each level's values and marginals. Crossed levels trade places, as in `predict`."""
    fit, levels = result.whole_fit, result.levels.values()
    linked = np.array([each.whole_fit.evaluate(X) for each in levels])
    fitted = fit.inverse_link(linked)
    found = [marginals(each, X, own, ranges, side) for each, own in zip(levels, fitted, strict=True)]
    if len(levels) == 1:
        return fitted, found
    spreads = np.array([result.spreads[name] for name in fit.responses])
    heights = np.nan_to_num(fitted, nan=-np.inf)
    order = np.argsort(heights + _TOUCHING * spreads * np.arange(len(levels))[:, None, None], axis=0)
    tables = np.take_along_axis(np.array([list(each.values()) for each in found]), order[:, None], axis=0)
    return fit.inverse_link(np.sort(linked, axis=0)), [
        dict(zip(found[0], own, strict=True)) for own in tables
    ]


def _efficiency_columns(result: Result, observed: Floats, fitted: Floats, side: str | None) -> dict[str, Any]:
    options = result.options
    if not (side or options.quantile or options.expectile):
        return {}
    [level] = options.levels
    [fit] = result.required_fit.by_level
    side = side_of(fit, side, level)
    return {**_by_response("efficiency", efficiency_ratios(observed, fitted, side), fit), "side": side}


def _in_hull(
    result: Result,
    given: Table | Dataset,
    X: Floats,
    Y: Floats | None,
    training: Table | Dataset | None,
    is_outlier: Mask,
) -> Mask | None:
    fit = result.required_fit.by_level[0]
    if (points := fit.terms[0].training_points) is not None:
        return in_hull(points, fit.own(fit.terms[0], X))
    if training is not None:
        points = fit.numbers(_table_of(training))
        return in_hull(points[~are_outliers(result, fit, points)], X)
    if Y is None or (~is_outlier).sum() != result.n_samples or not _was_fitted(result, given, X, Y):
        return None
    is_inside = ~is_outlier
    if is_outlier.any():
        is_inside[is_outlier] = in_hull(X[~is_outlier], X[is_outlier])
    return is_inside


def _table_of(data: Table | Dataset) -> Table:
    return data.table if isinstance(data, Dataset) else as_pandas(data)


def _was_fitted(result: Result, given: Table | Dataset, X: Floats, Y: Floats) -> bool:
    """Whether the fit has its training loss on these rows."""
    weights = given.weights if isinstance(given, Dataset) else None
    with suppress(InputError):
        return bool(Pairing.of(result, X, Y, weights))
    return False


def _observed(fit: Fit, table: Table, Y: Table | None) -> Floats | None:
    if Y is not None:
        Y = as_pandas(Y)
        return numeric_columns(Y.to_frame(fit.responses[0]) if isinstance(Y, pd.Series) else Y, fit.responses)
    has_responses = isinstance(table, pd.DataFrame) and set(fit.responses) <= set(map(str, table.columns))
    return numeric_columns(table, fit.responses) if has_responses else None


def _by_response(name: str, values: Floats, fit: Fit, *index: str) -> dict[str, Floats]:
    """Name each column of `values`. The only response is not named."""
    indices = [(*index, response) for response in fit.responses] if len(fit.responses) > 1 else [index]
    names = (f"{name}[{','.join(each)}]" if each else name for each in indices)
    return dict(zip(names, values.T, strict=True))
