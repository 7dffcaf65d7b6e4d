"""StoNED: split a least-squares fit's residuals into noise and inefficiency, by the method of moments.

With s = 1 for a cost and −1 for an output,  s × residual + μ = u + v,  where the noise v is N(0, σ_v²), and
the inefficiency u is |N(0, σ_u²)| with the mean μ.
"""

import math

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import erfcx

from drodata import Dataset
from droreg.aliases import Floats
from droreg.analysis.pairing import Pairing, dataset_for
from droreg.analysis.sides import check_side, efficiency_ratios, side_of
from droreg.errors import NotApplicableError, OptionError
from droreg.formulations.sample import Sample, Table
from droreg.results.result import Fitted, Result, result_of

# The names of the mean scores, each with the least and the most that it can be.
MEAN_SCORES = {"mean_inefficiency": (0.0, math.inf), "mean_efficiency": (0.0, 1.0)}

_MEAN = math.sqrt(2 / math.pi)  # of |N(0, 1)|, whose variance and third central moment follow
_VARIANCE = 1 - 2 / math.pi
_THIRD_MOMENT = _MEAN * (4 / math.pi - 1)
_ROUNDING = 1e-5  # of the response's spread


def efficiency(
    result: Fitted,
    X: Table | Dataset,
    Y: Table | None = None,
    *,
    weights: str | ArrayLike | None = None,
    side: str | None = None,
) -> pd.DataFrame:
    """Return each row's inefficiency, efficiency and target, by StoNED's split of a least-squares fit.

    Args:
        result: A `Result`, or a fitted estimator.
        X: The predictors that it was fitted to, or their `drodata.Dataset`. Other data is refused.
        Y: The responses that it was fitted to.
        weights: The weights that it was fitted with, if any.
        side: Whether the response is a `"cost"` or an `"output"`. By default only a convex fit is a cost.

    Returns:
        The columns `inefficiency`, which is E[u | residual], `efficiency` and `target`, by row. A distance
        has only the first. `attrs` has `sigma_u`, `sigma_v`, and the `mean` of u.

    Raises:
        InputError: The residuals are skewed the wrong way, or so much that they leave no room for noise.
    """
    result = result_of(result)
    data = dataset_for(result, X, Y, weights)
    return _scores(result, result.draw or Pairing.of(result, data).sample, data, side)


def mean_scores(result: Result, sample: Sample, side: str | None) -> dict[str, float]:
    """Return the weighted means of the scores of the rows that were fitted."""
    scores = _scores(result, sample, sample.data, side).drop(columns="target", errors="ignore")
    if scores.isna().any(axis=None) and result.draw is None:
        raise NotApplicableError("A mean efficiency needs every response and every target to be positive.")
    # A draw may move a small firm's target below zero, where its ratio has passed 0.
    means = np.average(scores.fillna(0), axis=0, weights=sample.data.weights)
    return dict(zip(MEAN_SCORES, means.tolist(), strict=False))


def _scores(result: Result, sample: Sample, data: Dataset, side: str | None) -> pd.DataFrame:
    """Score the rows of `data`, by the split of the residuals of `sample`."""
    check_side(side)
    fit = result.one_level("Efficiency is")
    _refuse_what_has_no_split(result, side)
    side = side_of(fit, side)
    sign = 1 if side == "cost" else -1
    errors = sign * (sample.Y - fit.evaluate(sample.matrix))[:, 0]
    if result.draw is None:
        spread = 1 if sample.is_log else result.spreads[fit.responses[0]]
        _refuse_if_unsplit(errors, sample.weights, sign, spread)
    sigma_u, sigma_v = _deviations(errors, sample.weights)

    y = data.Y.to_numpy()[:, 0]
    mean = _MEAN * sigma_u
    residuals = fit.link(y) - fit.evaluate(data.X.to_numpy())[:, 0]
    u = _expected_inefficiency(sign * residuals + mean, sigma_u, sigma_v)
    scores = pd.DataFrame({"inefficiency": u}, data.table.index)
    if not result.options.is_distance:
        target = fit.inverse_link(fit.link(y) - sign * u)
        scores["efficiency"] = efficiency_ratios(y, target, side)
        scores["target"] = target
    scores.attrs = {"sigma_u": sigma_u, "sigma_v": sigma_v, "mean": mean}
    return scores


def _refuse_what_has_no_split(result: Result, side: str | None) -> None:
    options = result.options
    if options.loss != "squared" or options.expectile or (result.edits and result.edits.replaces_loss):
        raise NotApplicableError(
            "Efficiency splits the residuals of a least-squares fit. Give loss='squared', or take a "
            "quantile's scores from by_row."
        )
    if len(result.required_fit.responses) > 1:
        raise NotApplicableError("Efficiency is for one response. For several outputs, fit a distance.")
    if options.returns and not options.is_multiplicative:
        raise NotApplicableError(
            "Efficiency moves the fit by a constant, which would break its returns to scale. Give "
            "error='multiplicative', or no returns."
        )
    if options.is_distance and side == "cost":
        raise OptionError("side", "cannot be 'cost' for a distance.")


def _moments(errors: Floats, weights: Floats) -> tuple[float, float]:
    centred = errors - weights @ errors
    return float(weights @ centred**2), float(weights @ centred**3)


def _refuse_if_unsplit(errors: Floats, weights: Floats, sign: int, spread: float) -> None:
    second, third = _moments(errors, weights)
    if math.sqrt(second) <= _ROUNDING * spread:
        raise NotApplicableError("The fit passes through every row, so there are no residuals to split.")
    skewness = f"Their skewness is {sign * third / second**1.5:.2g}"
    if third <= 0:
        side, tail = ("a cost", "above") if sign > 0 else ("an output or a distance", "below")
        raise NotApplicableError(
            f"The residuals are skewed the wrong way for {side}, so there are no scores. {skewness}, and "
            f"inefficiency would give them a long tail {tail} the fit."
        )
    if not _deviations(errors, weights)[1]:
        raise NotApplicableError(
            f"The residuals are more skewed than inefficiency alone could make them, so there are no scores. "
            f"{skewness}. Look for outliers, or for errors that grow with size."
        )


def _deviations(errors: Floats, weights: Floats) -> tuple[float, float]:
    """Return σ_u and σ_v. Moments that allow no split, as in some draws of a bootstrap, give the nearest."""
    second, third = _moments(errors, weights)
    sigma_u = math.cbrt(max(third, 0) / _THIRD_MOMENT)
    if _VARIANCE * sigma_u**2 >= second:
        return math.sqrt(second / _VARIANCE), 0.0
    return sigma_u, math.sqrt(second - _VARIANCE * sigma_u**2)


def _expected_inefficiency(total: Floats, sigma_u: float, sigma_v: float) -> Floats:
    """Return E[u | u + v], which is the mean of a normal distribution that is cut off at 0."""
    if not (sigma_u and sigma_v):
        return np.maximum(total, 0) * bool(sigma_u)
    sigma = math.hypot(sigma_u, sigma_v)
    centre, width = total * (sigma_u / sigma) ** 2, sigma_u * sigma_v / sigma
    # This is pdf / cdf, in a form that does not underflow.
    return np.asarray(centre + width * _MEAN / erfcx(-centre / width / math.sqrt(2)))
