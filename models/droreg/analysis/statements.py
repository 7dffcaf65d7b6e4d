"""The worst-case distribution and the out-of-sample bounds, which each formulation works out for itself."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from drodata import Dataset
from droreg.analysis.pairing import Pairing
from droreg.errors import InputError, NotApplicableError, OptionError
from droreg.formulations.limits import check_cells
from droreg.formulations.linear.guarantees import Bounds
from droreg.formulations.sample import Table
from droreg.formulations.worst_case import WorstCase, worst_distribution
from droreg.results.result import Fitted


def worst_case(
    result: Fitted,
    X: Table | Dataset,
    Y: Table | None = None,
    *,
    weights: str | ArrayLike | None = None,
    radius: float | None = None,
) -> WorstCase:
    """Return the distribution near the data under which a fit has its largest loss.

    Args:
        result: A `Result`, or a fitted estimator.
        X: The predictors that it was fitted to, or their `drodata.Dataset`. Other data is refused.
        Y: The responses that it was fitted to.
        weights: The weights that it was fitted with, if any.
        radius: How far the distribution may be from the data. By default it is the fit's own radius.
    """
    pairing = Pairing.of(result, X, Y, weights)
    pairing.require_declared_loss("The worst-case distribution is")
    check_cells(*pairing.fitted.data.X.shape, "The worst-case distribution")
    radius = (pairing.result.radius or 0.0) if radius is None else radius
    if not 0 <= radius < np.inf:
        raise InputError(f"The radius must be a finite number of at least 0, not {radius}.")
    fit, fitted = pairing.fit, pairing.fitted
    if not pairing.formulation.is_attained(len(fit.responses)):
        raise NotApplicableError(
            f"For a {pairing.result.model} fit under the {fitted.loss.name}, only a bound on the worst case "
            "is known, and no distribution."
        )
    return worst_distribution(fit, fitted, radius, pairing.formulation.steepest_ascent(fit, fitted))


def bounds(
    result: Fitted,
    X: Table | Dataset,
    Y: Table | None = None,
    *,
    weights: str | ArrayLike | None = None,
    counts: bool = False,
    confidence: float = 0.95,
    data_bound: float | None = None,
    penalty_bound: float | None = None,
) -> Bounds:
    """Bound a linear fit's loss on new rows, by Chen and Paschalidis's theorems.

    Args:
        result: A `Result`, or a fitted estimator.
        X: The predictors that it was fitted to, or their `drodata.Dataset`. Other data is refused.
        Y: The responses that it was fitted to.
        weights: The weights that it was fitted with, if any.
        counts: Whether each weight is the number of times that its row was seen. If not, they must be equal.
        confidence: The probability with which the bounds hold.
        data_bound: A known bound on the transport norm of any row (x, y), with a 1 added for an intercept. By
            default it is read off the sample, and the bounds are then estimates.
        penalty_bound: Likewise, a bound on the model's penalty, with a column added for an intercept.
    """
    check_confidence(confidence)
    pairing = Pairing.of(result, X, Y, weights)
    check_counts(counts, pairing.fitted.data)
    pairing.require_declared_loss("The out-of-sample bounds are")
    check_cells(*pairing.fitted.data.X.shape, "The data for the bounds")
    found: Bounds = pairing.formulation.bounds(
        pairing.fit, replace(pairing.fitted, counts=counts), confidence, data_bound, penalty_bound
    )
    return found


def check_confidence(confidence: float) -> None:
    if not 0 < confidence < 1:
        raise InputError(f"The confidence must be between 0 and 1, not {confidence}.")


def check_counts(counts: bool, data: Dataset) -> None:
    if counts and len(fractions := data.weights[data.weights % 1 > 0]):
        raise OptionError(
            "counts", f"needs weights that are whole counts of rows, and one is {fractions[0]:g}."
        )
