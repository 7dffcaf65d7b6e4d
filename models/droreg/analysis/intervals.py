"""Confidence intervals from the draws of a bootstrap, for the figures that the data can support."""

import math
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from drodata import Dataset
from droreg.aliases import Floats
from droreg.analysis.draws import Statistic, check_finite, drawn_figures, figures_of
from droreg.analysis.pairing import Pairing, check_confidence, check_counts
from droreg.analysis.rebuilding import rebuilt
from droreg.analysis.stoned import MEAN_SCORES
from droreg.analysis.support import UNCHECKED, supports
from droreg.errors import InputError, OptionError
from droreg.formulations.sample import Table
from droreg.results.result import Fitted

_ADVICE = "Give the same extension again, with --extend (in Python, extend=)."
_TIE = 1e-5  # of the draws' range


def bootstrap(
    result: Fitted,
    X: Table | Dataset,
    Y: Table | None = None,
    *,
    weights: str | ArrayLike | None = None,
    table: pd.DataFrame | None = None,
    groups: str | ArrayLike | None = None,
    counts: bool = False,
    draws: int = 999,
    confidence: float = 0.95,
    at: Table | None = None,
    efficiency: bool | str = False,
    statistic: Statistic | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Return confidence intervals for a fit's coefficients, its mean slopes, or an additive fit's curves.

    The radius is held fixed, so the intervals are for the population's optimum at that radius.

    Args:
        result: A `Result`, or a fitted estimator.
        X: The predictors that it was fitted to, or their `drodata.Dataset`. Other data is refused.
        Y: The responses that it was fitted to.
        weights: The weights that it was fitted with, if any.
        table: Further columns, if an extension reads them.
        groups: A group for each row, or the name of a column of them. A group's rows are drawn together.
            A fit that had groups needs them.
        counts: Whether each weight is the number of times that its row was seen. If not, only the ratios of
            the weights matter.
        draws: How many reweighted samples to fit.
        confidence: The probability that an interval should hold the true value.
        at: Rows of predictors at which to add intervals for a linear or additive fit's predictions.
        efficiency: Whether to add intervals for the means of the scores that `droreg.efficiency` gives. To
            name the side, give `"cost"` or `"output"`.
        statistic: A function of a `Result` that returns a number or a Series, to add intervals for.
        **options: `seed`, `n_jobs` and the options of `solve`. An edited fit needs its `extend` again.

    Returns:
        The columns `estimate`, `lower`, `upper`, `standard_error` and `reason`, by names such as
        `coef[income,foodexp]`. Where the data cannot support an interval it is empty, and `reason` says why.
    """
    _check_tails(draws, confidence)
    if efficiency not in (True, False, "cost", "output"):
        raise OptionError("efficiency", f"must be True, False, 'cost' or 'output', not {efficiency!r}.")
    if isinstance(X, Dataset) and groups is not None:
        X = replace(X, groups=Dataset.from_table(X.table, X.responses, X.predictors, groups=groups).groups)
        groups = None
    pairing = Pairing.of(result, X, Y, weights, table, groups)
    _check_units(pairing, counts)
    given = {"extend": getattr(result, "extend", None)} | options
    sample, settings, deadline = rebuilt(pairing, given, _ADVICE)
    new_rows = None if at is None else pairing.result.whole_fit.numbers(at)
    measure = partial(figures_of, new_rows=new_rows, efficiency=efficiency, statistic=statistic)

    estimates = pd.Series(measure(pairing.result, sample))
    found = supports(pairing.result, sample, new_rows, counts, estimates.index)
    intervals = pd.DataFrame(
        {"estimate": estimates, "lower": np.nan, "upper": np.nan, "standard_error": np.nan}
    )
    if found["inflation"].notna().any():
        drawn = drawn_figures(pairing.result, sample, settings, measure, draws, counts, deadline)
        check_finite(drawn, estimates)
        drawn = drawn[estimates.index]
        intervals["standard_error"] = drawn.std() * found["inflation"]
        margins = stdtrit(found["degrees_of_freedom"], (1 + confidence) / 2) * intervals["standard_error"]
        margins += _biases(found["bias"], intervals["standard_error"])
        is_constrained = bool(pairing.result.edits) or settings.bounds_slopes
        intervals["lower"] = -_upper_ends(-estimates, -drawn, margins, confidence, is_constrained) + 0.0
        intervals["upper"] = _upper_ends(estimates, drawn, margins, confidence, is_constrained)
    intervals["reason"] = found["reason"]
    for name in estimates.index.intersection(list(MEAN_SCORES)) if efficiency else ():
        intervals.loc[name, ["lower", "upper"]] = intervals.loc[name, ["lower", "upper"]].clip(
            *MEAN_SCORES[name]
        )
        if intervals.at[name, "reason"] == UNCHECKED:
            intervals.at[name, "reason"] = ""
    intervals.attrs["note"] = (
        f"{100 * confidence:g}% intervals from {draws:,} draws, for the population's optimum at radius "
        f"{settings.radius:.6g}."
    )
    return intervals.rename_axis("name")


def _upper_ends(
    estimates: pd.Series[float],
    drawn: pd.DataFrame,
    margins: pd.Series[float],
    confidence: float,
    is_constrained: bool,
) -> Floats:
    """Return the further of the t interval's end and the percentile's, which follows a skew."""
    # Draws fall short of the estimate much as that does of the truth, which matters in a tail.
    shortfalls = np.maximum(estimates - drawn.mean(), 0)
    ends = np.maximum(
        estimates + shortfalls + margins, np.quantile(drawn, (1 + confidence) / 2, axis=0, method="weibull")
    )
    # Under constraints, draws that pile up at their greatest value have met one, and no optimum is past it.
    greatest = drawn.max()
    is_bound = is_constrained & ((drawn >= greatest - _TIE * (greatest - drawn.min())).sum() > 1)
    return np.asarray(np.where(is_bound & margins.notna(), np.maximum(greatest, estimates), ends))


def _biases(known: pd.Series[float], errors: pd.Series[float]) -> pd.Series[float]:
    """A statistic may hold any of the slopes, so it gets as many standard errors as the worst of them."""
    worst = (known / errors[errors > 0]).max()
    return known.fillna(np.nan_to_num(worst) * errors)


def _check_tails(draws: int, confidence: float) -> None:
    check_confidence(confidence)
    fewest = math.ceil(2 / (1 - confidence) - 1 - 1e-9)
    if not isinstance(draws, Integral) or draws < fewest:
        raise InputError(f"A confidence of {confidence} needs a whole number of at least {fewest} draws.")


def _check_units(pairing: Pairing, counts: bool) -> None:
    check_counts(counts, pairing.data)
    if pairing.result.n_groups and pairing.data.groups is None:
        raise OptionError(
            "groups",
            f"must be given again. The fit's rows came in {pairing.result.n_groups:,} groups, and intervals "
            "that ignored them would be too narrow.",
        )
