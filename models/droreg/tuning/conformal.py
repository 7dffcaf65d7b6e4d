"""Cross-conformal prediction: widen a fit by the errors of the folds' fits on their held-out rows."""

import math

import numpy as np
import pandas as pd

from drodata import Dataset
from droreg._util.deadline import Deadline, OutOfTime
from droreg._util.status import SOLVED, STOPS, Status
from droreg.aliases import Floats
from droreg.errors import OptionError
from droreg.formulations.sample import Sample
from droreg.options.settings import Settings
from droreg.results.prediction_interval import PredictionInterval, outer_levels
from droreg.results.result import Result, SolveError
from droreg.tuning.folds import HeldOut, make_folds
from droreg.tuning.trials import Trials

_ROUNDING = 1e-9


def check_enough_rows(level: float, data: Dataset, is_scored: bool = False) -> None:
    """Of m scores the largest holds a new one with probability m / (m + 1), and no margin can do better."""
    has_weight = data.weights > 0
    count = has_weight.sum() if data.groups is None else len(pd.unique(data.groups[has_weight]))
    if count < (needed := max(math.ceil(level / (1 - level) - _ROUNDING), 2)):
        noun = ("held-out " if is_scored else "") + ("rows" if data.groups is None else "groups")
        raise OptionError("interval", f"{level:g} needs at least {needed:,} {noun}, and there are {count:,}.")


def with_interval(
    result: Result, data: Dataset, sample: Sample, settings: Settings, deadline: Deadline
) -> Result:
    """Add the interval that the settings ask for. If a fold has no optimum, the status says so."""
    if settings.interval is None or result.status not in SOLVED:
        return result
    update: dict[str, object]
    try:
        update = {"interval": _interval(settings.interval, result, data, sample, settings, deadline)}
    except (OutOfTime, SolveError) as failure:
        status = deadline.status if deadline.has_passed else Status.ERROR
        cause = STOPS[status] if deadline.has_passed else f"a fold ended as {failure}"
        update = {"status": status, "message": f"the fit was found, but for its interval {cause}"}
    update |= {"settings": result.settings | {"interval": settings.interval}, "seconds": deadline.elapsed}
    return result.model_copy(update=update)


def _interval(
    level: float, result: Result, data: Dataset, sample: Sample, settings: Settings, deadline: Deadline
) -> PredictionInterval:
    fit = result.whole_fit
    is_scored = np.zeros(len(sample.data), dtype=bool)
    folds, fresh_rows = [], []
    # The radius was chosen to suit one draw of the folds, whose errors are therefore too small.
    redrawn = settings.model_copy(update={"seed": settings.seed ^ 1})
    for fold in make_folds(data, sample, redrawn, deadline):
        if not is_scored[fold.is_test].all():  # Repeated splits hold a row out again, but it is scored once.
            folds.append(fold)
            fresh_rows.append(~is_scored[fold.is_test])
            is_scored |= fold.is_test
    check_enough_rows(level, sample.data.take(is_scored), is_scored=True)

    found = Trials(folds, settings, is_exact=True).at([result.radius or 0.0], deadline)
    scores, weights = [], []
    for fold, [trial], is_fresh in zip(folds, found, fresh_rows, strict=True):
        if isinstance(trial, Result):
            raise SolveError(trial)
        scores.append(_scores(trial.predictions, fold.test)[is_fresh])
        weights.append(fold.test.row_weights[is_fresh])
    if sample.outliers:
        # New rows may be outliers too. These were held out of the final fit, and keep their share.
        outliers = sample.of_rows(sample.outliers)
        scores.append(_scores(fit.evaluate(outliers.matrix), outliers))
        weights.append(sample.outliers.weights * is_scored.mean())
    all_weights = np.concatenate(weights)
    margins = tuple(_margin(level, own, all_weights) for own in np.vstack(scores).T)
    return PredictionInterval(level=level, margins=margins, n_scored=len(all_weights))


def _scores(predictions: Floats, test: HeldOut | Sample) -> Floats:
    """Return how far each row's responses lie outside the outer levels."""
    lowest, highest = outer_levels(predictions, test.Y.shape[1])
    return np.maximum(lowest - test.Y, test.Y - highest)[test.observation_of]


def _margin(level: float, scores: Floats, weights: Floats) -> float:
    """Under equal weights this is the ⌈(m + 1) level⌉-th smallest of the m scores."""
    order = np.argsort(scores)
    ranks = np.cumsum(weights[order]) / weights.mean()
    at = int(np.searchsorted(ranks, (len(scores) + 1) * level * (1 - _ROUNDING)))
    return float(scores[order[min(at, len(scores) - 1)]])
