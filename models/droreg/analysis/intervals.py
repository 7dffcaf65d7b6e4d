"""Confidence intervals by the weighted bootstrap.

Each draw multiplies the weight of every row, or group, by a standard exponential, and fits again. Unlike
resampling, that drops no row which an extension names, and no level of a category.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from drodata import Dataset
from droreg._util import progress
from droreg._util.deadline import Deadline
from droreg._util.terminal import progress_shown
from droreg.aliases import Floats, Ints
from droreg.analysis.pairing import Pairing
from droreg.analysis.rebuilding import rebuilt_settings, solved
from droreg.analysis.statements import check_confidence
from droreg.errors import InputError
from droreg.formulations.base import formulation_for
from droreg.formulations.predictors import predictor_matrix
from droreg.formulations.sample import Table
from droreg.options.settings import Settings
from droreg.results.result import Fitted, result_of

_FEW = 50
_ADVICE = "Give the same extension again, with --extend (in Python, extend=)."


def bootstrap(
    result: Fitted,
    X: Table | Dataset,
    Y: Table | None = None,
    *,
    weights: str | ArrayLike | None = None,
    table: pd.DataFrame | None = None,
    groups: str | ArrayLike | None = None,
    draws: int = 999,
    confidence: float = 0.95,
    at: Table | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Return confidence intervals for a fit's coefficients, or for a convex fit's mean slopes.

    The radius is held fixed, so the intervals are for the population's optimum at that radius.

    Args:
        result: A `Result`, or a fitted estimator.
        X: The predictors that it was fitted to, or their `drodata.Dataset`. Other data is refused.
        Y: The responses that it was fitted to.
        weights: The weights that it was fitted with, if any.
        table: Further columns, if an extension reads them.
        groups: A group for each row, or the name of a column of them. A group's rows are drawn together.
        draws: How many reweighted samples to fit.
        confidence: The probability that an interval should hold the true value.
        at: Rows of predictors at which to add intervals for a linear fit's predictions.
        **options: Fields of `Settings`, such as `seed` and `n_jobs`. An edited fit needs its `extend` again.

    Returns:
        The columns `estimate`, `lower` and `upper`, by names such as `coef[income,foodexp]`.
    """
    _check_tails(draws, confidence)
    if isinstance(X, Dataset) and groups is not None:
        X = replace(X, groups=Dataset.from_table(X.table, X.responses, X.predictors, groups=groups).groups)
        groups = None
    pairing = Pairing.of_levels(result, X, Y, weights, table, groups)[0].as_whole(result_of(result))
    data = pairing.fitted.data
    numbers = None if data.groups is None else pd.factorize(data.groups, sort=True)[0]
    count, noun = (len(data), "rows") if numbers is None else (numbers.max() + 1, "groups")
    if count < 2:
        raise InputError(f"A bootstrap needs at least two {noun}.")
    given = {"extend": getattr(result, "extend", None)} | options
    settings, deadline = rebuilt_settings(pairing, given, _ADVICE)
    new_rows = None if at is None else pairing.fit.numbers(at)
    estimates = pairing.fit.estimates(predictor_matrix(data.X, None), pairing.fitted.weights, new_rows)

    from joblib import Parallel, delayed  # slow to import

    tasks = (
        delayed(_estimates)(replace(data, weights=drawn), settings, new_rows, deadline)
        for drawn in _drawn_weights(data.weights, numbers, draws, settings.seed)
    )
    found = []
    with progress_shown(not settings.tee):
        for values in Parallel(settings.n_jobs, return_as="generator")(tasks):
            found.append(values)
            progress.begin(f"Bootstrap draw {len(found):,} of {draws:,}")
    tails = np.array([1 - confidence, 1 + confidence]) / 2
    lower, upper = np.quantile(found, tails, axis=0, method="weibull")
    intervals = pd.DataFrame({"estimate": estimates, "lower": lower, "upper": upper})
    intervals.attrs["note"] = (
        f"{100 * confidence:g}% intervals from {draws:,} draws, for the population's optimum at radius "
        f"{settings.radius:.6g}." + f" With only {count} {noun} they may be too narrow." * int(count < _FEW)
    )
    return intervals.rename_axis("name")


def _check_tails(draws: int, confidence: float) -> None:
    check_confidence(confidence)
    fewest = math.ceil(2 / (1 - confidence) - 1 - 1e-9)
    if not isinstance(draws, Integral) or draws < fewest:
        raise InputError(f"A confidence of {confidence} needs a whole number of at least {fewest} draws.")


def _drawn_weights(weights: Floats, groups: Ints | None, draws: int, seed: int) -> Iterator[Floats]:
    rng = np.random.default_rng(seed)
    are_counts = not (weights % 1).any()
    for _ in range(draws):
        if groups is not None:
            yield weights * rng.exponential(size=groups.max() + 1)[groups]
        else:
            # A row of weight 2 equals two rows, each with its own draw.
            yield rng.gamma(weights) if are_counts else weights * rng.exponential(size=len(weights))


def _estimates(data: Dataset, settings: Settings, new_rows: Floats | None, deadline: Deadline) -> Floats:
    sample = formulation_for(settings).checked_sample(data)
    refit = solved(sample, settings, float(settings.radius), deadline)
    return np.asarray(refit.required_fit.estimates(sample.matrix, sample.weights, new_rows))
