"""The fit, its residual and its slopes at each row of a table."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from drodata import Dataset, numeric_columns
from drodata.columns import as_pandas, require_same_order
from droreg._util.terminal import progress_shown
from droreg.aliases import Floats, Mask
from droreg.analysis.hull import in_hull
from droreg.analysis.pairing import Pairing, dataset_for
from droreg.analysis.sides import check_side, efficiency_ratios, side_of
from droreg.errors import InputError
from droreg.formulations.distance import outputs_of
from droreg.formulations.fit import Fit
from droreg.formulations.formulation import Formulation
from droreg.formulations.limits import check_cells
from droreg.formulations.sample import Table
from droreg.formulations.terms.allowed_planes import AllowedPlanes
from droreg.formulations.terms.surface.fitted import FittedSurface
from droreg.formulations.terms.surface.slope_ranges import TouchingPlanes
from droreg.lazy.matrices import dense
from droreg.results.fingerprints import are_outliers
from droreg.results.result import Fitted, Result, result_of

# Levels that cross by less than this share of the response's spread touch, and each keeps its own slopes.
_TOUCHING = 2e-6
_NO_SLOPE = 1e-8  # of a typical one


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
    fit = result.whole_fit
    require_same_order({"X": X.table if isinstance(X, Dataset) else X, "y": Y})
    if result.options.direction and Y is not None:
        X, Y = dataset_for(result, X, Y), None
    table = _table_of(X)
    rows = fit.matrix(table)
    check_cells(rows.shape[0], 4 * len(fit.predictors) * len(fit.outputs), "A report by row")
    numbers = dense(rows)
    observed = None if result.options.direction else _observed(fit, table, Y)
    if observed is not None and len(observed) != len(numbers):
        raise InputError(f"X has {len(numbers):,} rows, but Y has {len(observed):,}.")

    levels = result.levels
    is_outlier = are_outliers(result, fit, numbers, observed)
    is_inside = _in_hull(result, X, numbers, observed, training, is_outlier)
    labels = table.index if isinstance(table, pd.DataFrame | pd.Series) else pd.RangeIndex(len(numbers))
    columns: dict[str, Any] = {}
    for (name, level), fitted, found in zip(
        levels.items(), *_uncrossed(result, numbers, ranges), strict=True
    ):
        own: dict[str, Any] = _by_response("distance" if result.options.direction else "fitted", fitted, fit)
        if observed is not None:
            own |= _by_response("residual", fit.link(observed) - fit.link(fitted), fit)
            own |= _efficiency_columns(level, observed, fitted, side)
        own["in_hull"] = pd.array([None] * len(numbers) if is_inside is None else is_inside, dtype="boolean")
        if result.options.direction:
            own |= _predictor_columns(fit, found) | _shadow_prices(level, numbers, ranges)
        else:
            divisors = np.where(fitted == 0, np.nan, fitted)[:, None]
            own |= _predictor_columns(
                fit, found | {"elasticity": found["slope"] * numbers[..., None] / divisors}
            )
            own |= _scale_elasticities(level, numbers, side)
        columns |= {f"{name}.{column}" if name else column: values for column, values in own.items()}
    if result.outlier_fingerprints is not None:
        columns["outlier"] = is_outlier
    return pd.DataFrame(columns, labels)


def _uncrossed(result: Result, X: Floats, ranges: bool) -> tuple[Floats, list[dict[str, Floats]]]:
    """Return each level's values and `_by_predictor`. Crossed levels trade places, as in `predict`."""
    levels = list(result.levels.values())
    fitted = result.whole_fit.inverse_link(np.array([each.whole_fit.evaluate(X) for each in levels]))
    found = [_by_predictor(each, X, ranges) for each in levels]
    if len(levels) == 1:
        return fitted, found
    spreads = np.array([result.spreads[name] for name in result.whole_fit.responses])
    order = np.argsort(fitted + _TOUCHING * spreads * np.arange(len(levels))[:, None, None], axis=0)
    tables = np.take_along_axis(
        np.array([list(each.values()) for each in found]), order[:, None, :, None, :], axis=0
    )
    return np.sort(fitted, axis=0), [dict(zip(found[0], own, strict=True)) for own in tables]


def _by_predictor(result: Result, X: Floats, ranges: bool) -> dict[str, Floats]:
    """Return some arrays by row, predictor and response, under the names of their columns."""
    [fit] = result.required_fit.by_level
    slopes = fit.slopes_at(X)
    found = {"contribution": fit.contributions(X), "slope": slopes}
    if ranges:
        found["slope_low"], found["slope_high"] = _slope_ranges(result, X, slopes)
    return {name: values for name, values in found.items() if values is not None}


def _slope_ranges(result: Result, X: Floats, slopes: Floats) -> Iterable[Floats]:
    """Return the least and the greatest slopes that the fit allows."""
    [fit] = result.required_fit.by_level
    if not fit.has_free_slopes:
        return slopes, slopes
    if (allowed := _allowed_planes(result)) is None:
        return np.full((2, *slopes.shape), np.nan)
    with progress_shown(True):
        return fit.slope_ranges(X, allowed, result.spreads[fit.responses[0]])


def _allowed_planes(result: Result) -> AllowedPlanes | None:
    """A result does not keep an analyst's rows, and a fit from an older file does not say if it had any."""
    if result.edits is None or result.edits:
        return None
    [fit] = result.required_fit.by_level
    formulation = Formulation(result.model, result.options)
    scales = (np.array([result.scales[name] for name in names]) for names in (fit.predictors, fit.responses))
    allowed = formulation.allowed_planes(fit, 1 / fit.slope_sizes(*scales)[:, 0])
    if result.radius and result.penalty is not None:
        return replace(allowed, radius=result.penalty / formulation.loss.lipschitz_factor)
    return allowed


def _scale_elasticities(result: Result, X: Floats, side: str | None) -> dict[str, Floats]:
    """Above 1, it pays to be larger. For a cost, that is where it rises less than in proportion."""
    [fit] = result.required_fit.by_level
    if (found := fit.scale_elasticities(X)) is None:
        return {}
    is_cost = side_of(fit, side) == "cost"
    return {"scale_elasticity": 1 / np.where(found == 0, np.nan, found) if is_cost else found}


def _shadow_prices(result: Result, X: Floats, ranges: bool) -> dict[str, Floats]:
    """Return how much of each output one more unit of each input is worth, at the same distance."""
    [fit] = result.required_fit.by_level
    surface, outputs = fit.terms[0], outputs_of(result.options)
    assert isinstance(surface, FittedSurface)
    x, names, spread = fit.own(surface, X), surface.predictors, result.spreads[fit.responses[0]]
    pairs = [
        (j, names.index(output)) for j, name in enumerate(names) if name not in outputs for output in outputs
    ]
    slopes = np.abs(surface.slopes_at(x)[..., 0])
    slopes[slopes * [result.spreads[name] for name in names] < _NO_SLOPE * spread] = 0
    with np.errstate(divide="ignore", invalid="ignore"):
        prices = np.reshape([slopes[:, j] / slopes[:, k] for j, k in pairs], (len(pairs), len(x))).T
    found = {"shadow_price": prices}
    if ranges:
        low, high = np.full((2, *prices.shape), np.nan)
        if allowed := _allowed_planes(result):
            with progress_shown(True):
                low, high = TouchingPlanes(surface, x, fit.left_for(surface, allowed), spread).price_ranges(
                    pairs
                )
        # Its own price is allowed, though that meets the rows only to a solver's tolerance.
        found["shadow_price_low"] = np.where(prices < low, prices, low)
        found["shadow_price_high"] = np.where(prices > high, prices, high)
    return {
        f"{kind}[{names[j]},{names[k]}]": values[:, at]
        for at, (j, k) in enumerate(pairs)
        for kind, values in found.items()
    }


def _predictor_columns(fit: Fit, kinds: dict[str, Floats]) -> dict[str, Floats]:
    columns: dict[str, Floats] = {}
    for at, predictor in enumerate(fit.predictors):
        for name, values in kinds.items():
            columns |= _by_response(name, values[:, at], fit, predictor)
    return columns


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
