"""The draws of the weighted bootstrap.

Each draw multiplies the weight of every row, or group, by a standard exponential, and fits again. Unlike
resampling, that drops no row which an extension names, and no level of a category.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from drodata import Dataset
from droreg._util import progress
from droreg._util.deadline import Deadline
from droreg._util.terminal import progress_shown
from droreg.aliases import Floats
from droreg.analysis.rebuilding import solved
from droreg.errors import OptionError
from droreg.formulations.formulation import formulation_for
from droreg.formulations.sample import Sample
from droreg.options.settings import Settings, function_name
from droreg.results.result import Result

type Measure = Callable[[Result, Sample], pd.Series[float]]
type Statistic = Callable[[Result], Any]


def drawn_figures(
    sample: Sample, settings: Settings, measure: Measure, draws: int, counts: bool, deadline: Deadline
) -> pd.DataFrame:
    """Return a row for each draw, with the figures that `measure` takes from its fit."""
    from joblib import Parallel, delayed  # slow to import

    tasks = (
        delayed(_measured)(replace(sample.data, weights=weights), settings, measure, deadline)
        for weights in _drawn_weights(sample, draws, counts, settings.seed)
    )
    found = []
    with progress_shown(not settings.tee):
        for figures in Parallel(settings.n_jobs, return_as="generator")(tasks):
            found.append(figures)
            progress.begin(f"Bootstrap draw {len(found):,} of {draws:,}")
    return pd.DataFrame(found)


def _drawn_weights(sample: Sample, draws: int, counts: bool, seed: int) -> Iterator[Floats]:
    rng = np.random.default_rng(seed)
    weights = sample.data.weights
    units = sample.independent_units()
    # A row that counts twice equals two rows, each with its own exponential.
    copies = (
        np.bincount(units, weights) if counts and sample.data.groups is None else np.ones(units.max() + 1)
    )
    for _ in range(draws):
        yield weights * (rng.gamma(copies) / copies)[units]


def _measured(data: Dataset, settings: Settings, measure: Measure, deadline: Deadline) -> pd.Series[float]:
    sample = formulation_for(settings).checked_sample(data)
    return measure(solved(sample, settings, float(settings.radius), deadline), sample)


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
