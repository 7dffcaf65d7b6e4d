"""The figures that a bootstrap takes from each fit: its own estimates, and an analyst's statistic."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from droreg.aliases import Floats
from droreg.errors import OptionError
from droreg.formulations.sample import Sample
from droreg.options.settings import function_name
from droreg.results.result import Result

type Statistic = Callable[[Result], Any]


def figures_of(
    result: Result, sample: Sample, new_rows: Floats | None, statistic: Statistic | None
) -> pd.Series[float]:
    figures: pd.Series[float] = result.required_fit.estimates(sample.matrix, sample.weights, new_rows)
    if statistic is None:
        return figures
    own: object = statistic(result)
    numbers = np.asarray(own)
    if numbers.dtype.kind not in "fiub" or not (isinstance(own, pd.Series) or numbers.size == 1):
        raise OptionError("statistic", f"must return a number or a Series of numbers, not {own!r:.60}.")
    names = (
        list(map(str, own.index)) if isinstance(own, pd.Series) else [function_name(statistic, "statistic")]
    )
    joined: pd.Series[float] = pd.concat([figures, pd.Series(numbers.ravel(), names, np.float64)])
    if len(repeated := joined.index[joined.index.duplicated()]):
        raise OptionError("statistic", f"returns {repeated[0]!r}, and the table has that name already.")
    return joined


def check_finite(drawn: pd.DataFrame, estimates: pd.Series[float]) -> None:
    every = pd.concat([drawn, estimates.to_frame().T])
    if len(faulty := every.columns[~np.isfinite(every.to_numpy()).all(axis=0)]):
        raise OptionError("statistic", f"must give a finite {faulty[0]!r} for the fit and for every draw.")
