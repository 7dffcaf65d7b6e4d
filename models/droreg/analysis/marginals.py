"""What a small change in a predictor is worth at each row: slopes, elasticities and shadow prices."""

from dataclasses import replace

import numpy as np

from droreg._util.terminal import progress_shown
from droreg.aliases import Floats
from droreg.analysis.sides import side_of
from droreg.formulations.distance import outputs_of
from droreg.formulations.formulation import Formulation
from droreg.formulations.terms.allowed_planes import AllowedPlanes
from droreg.formulations.terms.surface.fitted import FittedSurface
from droreg.formulations.terms.surface.slope_ranges import TouchingPlanes
from droreg.results.result import Result

_NO_SLOPE = 1e-8  # of a typical one

# Arrays by row and response, under the kind of figure and the columns that it is for.
type Figures = dict[tuple[str, ...], Floats]


def marginals(level: Result, X: Floats, fitted: Floats, ranges: bool, side: str | None) -> Figures:
    """Return the figures of one quantile or expectile, whose values at `X` are `fitted`."""
    [fit] = level.required_fit.by_level
    slopes = fit.slopes_at(X)
    kinds = {"contribution": fit.contributions(X), "slope": slopes}
    if ranges:
        kinds["slope_low"], kinds["slope_high"] = _slope_ranges(level, X, slopes)
    if level.options.is_distance:
        of_several = _shadow_prices(level, X, ranges)
    else:
        kinds["elasticity"] = slopes * X[..., None] / _nonzero(fitted)[:, None]
        of_several = _scale_elasticities(level, X, side)
    of_each: Figures = {
        (kind, predictor): values[:, at]
        for at, predictor in enumerate(fit.predictors)
        for kind, values in kinds.items()
        if values is not None
    }
    return of_each | of_several


def _slope_ranges(level: Result, X: Floats, slopes: Floats) -> Floats | tuple[Floats, Floats]:
    """Return the least and the greatest slopes that the fit allows."""
    [fit] = level.required_fit.by_level
    if not fit.has_free_slopes:
        return slopes, slopes
    if (allowed := _allowed_planes(level)) is None:
        return np.full((2, *slopes.shape), np.nan)
    with progress_shown(True):
        return fit.slope_ranges(X, allowed, level.spreads[fit.responses[0]])


def _allowed_planes(level: Result) -> AllowedPlanes | None:
    """A result does not keep an analyst's rows, and a fit from an older file does not say if it had any."""
    if level.edits is None or level.edits:
        return None
    [fit] = level.required_fit.by_level
    formulation = Formulation(level.model, level.options)
    scales = (np.array([level.scales[name] for name in names]) for names in (fit.predictors, fit.responses))
    allowed = formulation.allowed_planes(fit, 1 / fit.slope_sizes(*scales)[:, 0])
    if level.radius and level.penalty is not None:
        return replace(allowed, radius=level.penalty / formulation.loss.lipschitz_factor)
    return allowed


def _scale_elasticities(level: Result, X: Floats, side: str | None) -> Figures:
    """Above 1, it pays to be larger. For a cost, that is where it rises less than in proportion."""
    [fit] = level.required_fit.by_level
    if (found := fit.scale_elasticities(X)) is None:
        return {}
    is_cost = side_of(fit, side) == "cost"
    return {("scale_elasticity",): (1 / _nonzero(found) if is_cost else found)[:, None]}


def _shadow_prices(level: Result, X: Floats, ranges: bool) -> Figures:
    """Return how much of each output one more unit of each input is worth, at the same distance."""
    [fit] = level.required_fit.by_level
    surface, outputs = fit.terms[0], outputs_of(level.options)
    assert isinstance(surface, FittedSurface)
    x, names, spread = fit.own(surface, X), surface.predictors, level.spreads[fit.responses[0]]
    pairs = [
        (j, names.index(output)) for j, name in enumerate(names) if name not in outputs for output in outputs
    ]
    slopes = np.abs(surface.slopes_at(x)[..., 0])
    slopes[slopes * [level.spreads[name] for name in names] < _NO_SLOPE * spread] = 0
    with np.errstate(divide="ignore", invalid="ignore"):
        prices = np.reshape([slopes[:, j] / slopes[:, k] for j, k in pairs], (len(pairs), len(x))).T
    kinds = {"shadow_price": prices}
    if ranges:
        low, high = np.full((2, *prices.shape), np.nan)
        if allowed := _allowed_planes(level):
            planes = TouchingPlanes(surface, x, fit.left_for(surface, allowed), spread)
            with progress_shown(True):
                low, high = planes.price_ranges(pairs)
        # Its own price is allowed, though that meets the rows only to a solver's tolerance.
        kinds["shadow_price_low"] = np.where(prices < low, prices, low)
        kinds["shadow_price_high"] = np.where(prices > high, prices, high)
    return {
        (kind, names[j], names[k]): values[:, [at]]
        for at, (j, k) in enumerate(pairs)
        for kind, values in kinds.items()
    }


def _nonzero(divisors: Floats) -> Floats:
    return np.where(divisors == 0, np.nan, divisors)
