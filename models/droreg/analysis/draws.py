"""The draws of the weighted bootstrap.

Each draw multiplies the weight of every row, or group, by a standard exponential, and fits again. Unlike
resampling, that drops no row which an extension names, and no level of a category.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import batched
from typing import Any

import numpy as np
import pandas as pd

from droreg._util import progress
from droreg._util.deadline import Deadline
from droreg._util.processes import map_processes
from droreg._util.terminal import progress_shown
from droreg.aliases import Floats
from droreg.analysis.rebuilding import solved
from droreg.analysis.stoned import mean_scores
from droreg.errors import OptionError
from droreg.fitting.reweighting import Refit, Weighting, is_reweightable, reweighter_for
from droreg.formulations.sample import Sample
from droreg.options.settings import Settings, function_name
from droreg.results.result import Result

_DRAWS_TOGETHER = 200

type Measure = Callable[[Result, Sample], dict[str, float]]
type Statistic = Callable[[Result], Any]


def drawn_figures(
    result: Result,
    sample: Sample,
    settings: Settings,
    measure: Measure,
    draws: int,
    counts: bool,
    deadline: Deadline,
) -> pd.DataFrame:
    """Return a row for each draw, with the figures that `measure` takes from its fit."""
    size = _DRAWS_TOGETHER if is_reweightable(sample, settings) else 1
    groups = batched(_drawn_weights(sample, draws, counts, settings.seed), size, strict=False)
    measured = partial(
        _measured, result.model_copy(update={"tables": None}), sample, settings, measure, deadline
    )
    found = []
    with progress_shown(not settings.tee):
        for figures in map_processes(measured, groups, settings.n_jobs):
            found += figures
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


def _measured(
    result: Result,
    sample: Sample,
    settings: Settings,
    measure: Measure,
    deadline: Deadline,
    draws: Sequence[Floats],
) -> list[dict[str, float]]:
    """Fit some draws, each of which is a weight for each row of the data."""
    radius = float(settings.radius)
    weightings = [Weighting(sample.weights_from(weights)) for weights in draws]
    reweighter = reweighter_for(sample, settings)
    refits: Sequence[Sequence[Refit | None]] = (
        reweighter.fits(weightings, [radius], deadline) if reweighter else [[None]] * len(draws)
    )
    figures = []
    for row_weights, weighting, [refit] in zip(draws, weightings, refits, strict=True):
        own = replace(
            sample,
            data=replace(sample.data, weights=row_weights),
            weights=weighting.weights,
            weights_before_draw=sample.weights,
        )
        drawn = refit.in_place_of(result) if refit else solved(own, settings, radius, deadline)
        figures.append(measure(drawn.model_copy(update={"draw": own}), own))
    return figures


def figures_of(
    result: Result,
    sample: Sample,
    new_rows: Floats | None,
    efficiency: bool | str,
    statistic: Statistic | None,
) -> dict[str, float]:
    figures = result.required_fit.estimates(sample.matrix, sample.weights, new_rows)
    if efficiency:
        figures |= mean_scores(result, sample, None if efficiency is True else efficiency)
    if statistic is None:
        return figures
    own: object = statistic(result)
    numbers = np.asarray(own)
    if numbers.dtype.kind not in "fiub" or not (isinstance(own, pd.Series) or numbers.size == 1):
        raise OptionError("statistic", f"must return a number or a Series of numbers, not {own!r:.60}.")
    names = (
        list(map(str, own.index)) if isinstance(own, pd.Series) else [function_name(statistic, "statistic")]
    )
    for name, number in zip(names, numbers.astype(np.float64).ravel().tolist(), strict=True):
        if name in figures:
            raise OptionError("statistic", f"returns {name!r}, and the table has that name already.")
        figures[name] = number
    return figures


def check_finite(drawn: pd.DataFrame, estimates: pd.Series[float]) -> None:
    every = pd.concat([drawn, estimates.to_frame().T])
    if len(faulty := every.columns[~np.isfinite(every.to_numpy()).all(axis=0)]):
        raise OptionError("statistic", f"must give a finite {faulty[0]!r} for the fit and for every draw.")
