"""Decide whether to screen, and leave out the suspects if the model fits the rest better without them."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from drodata import Dataset
from droreg._util import progress
from droreg._util.deadline import Deadline
from droreg.aliases import Floats, Mask
from droreg.errors import NotApplicableError
from droreg.fitting.declaring import declare
from droreg.fitting.inspection import inspected
from droreg.fitting.refitting import Refitter
from droreg.formulations.fit import Fit
from droreg.formulations.formulation import formulation_for
from droreg.formulations.sample import Sample
from droreg.options.settings import Settings
from droreg.outliers.columns import ScreenedColumns
from droreg.outliers.suspects import find_suspects

# The suspects must raise the other rows' error by this share, and by more than chance does among few rows.
_LEAST_HARM = 0.1
_HARM_BY_CHANCE = 6  # rows' worth
# The judging radius, times the number of rows. A larger one could flatten a far row's slope in one fit and
# not in the other, which would pass for harm.
_RADIUS_TIMES_ROWS = 0.2
_ROUGH_TOLERANCE = 1e-3
# The judge is a median fit of the model's shape, so that every loss and radius leaves out the same rows.
_JUDGE_OPTIONS = (
    *("model", "intercept", "linear", "increasing", "decreasing", "slope", "convex", "concave", "segments"),
    *("returns", "error", "solver", "solver_options", "threads"),
)
_MOST_ROWS = 5000  # in a linear fit that judges, and ten more for each predictor
_MOST_NAMED = 20


def screened(data: Dataset, settings: Settings, deadline: Deadline) -> tuple[Dataset, Sample]:
    """Return the data with no weight on its outliers, and the sample of the rest."""
    formulation = formulation_for(settings)
    data = formulation.arranged(data)
    sample = formulation.checked_sample(data)
    if not _is_wanted(sample, settings):
        return data, sample
    progress.begin("Looking for outliers")
    judge = Settings.checked(
        {name: getattr(settings, name) for name in _JUDGE_OPTIONS}
        | {"tolerance": max(settings.tolerance, _ROUGH_TOLERANCE)}
    )
    try:
        is_outlier = _outliers(sample, judge, deadline)
    except NotApplicableError as obstacle:
        note = f"The screen for outliers did not run, since {obstacle}."
        return data, replace(sample, data=_with_note(sample.data, note))
    outliers = sample.data.take(is_outlier[sample.observation_of])
    if len(outliers):
        weights = np.where(data.table.index.isin(outliers.table.index), 0, data.weights)
        data = _with_note(replace(data, weights=weights), note_on(outliers.table.index.tolist()))
        sample = sample.of_rows(data)
    return data, replace(sample, outliers=outliers)


def _is_wanted(sample: Sample, settings: Settings) -> bool:
    if settings.outliers != "auto":
        return settings.outliers == "drop"
    if (
        settings.radius != "cv"
        or settings.loss != "absolute"
        or settings.expectile
        or settings.levels != (0.5,)
    ):
        return False
    # An extension that replaces the loss can be tuned only by a `cv_loss`.
    may_replace_loss = settings.extend and settings.cv_loss
    edits = inspected(declare(sample, settings, 0.0))[1].values() if may_replace_loss else ()
    return not any(each.replaces_loss or {"loss", "_residuals"} & set(each.components) for each in edits)


def _outliers(sample: Sample, judge: Settings, deadline: Deadline) -> Mask:
    """Mark the observations to leave out: the wild suspects, and the others too if they do harm."""
    formulation = formulation_for(judge)
    is_curved = not formulation.is_linear(sample)
    cells, is_wild = find_suspects(ScreenedColumns.of(sample), is_curved)
    is_rest = ~np.asarray(cells.any(axis=1))
    is_on_trial = ~is_rest & ~is_wild
    if not is_on_trial.any():
        return is_wild
    most = (formulation.most_points_in_a_fold(sample) or _MOST_ROWS) + 10 * sample.matrix.shape[1]
    weights = _thinned_weights(sample, is_rest, most)
    without = _fit(sample, weights, judge, deadline)
    if without is None:
        raise NotApplicableError("the solver found no fit to judge the rows by")
    rest = np.flatnonzero(weights)

    def error_of_rest(fit: Fit) -> Floats:
        return np.asarray(weights[rest] @ np.abs(sample.Y[rest] - fit.evaluate(sample.matrix[rest])))

    tolerable = error_of_rest(without) * (1 + max(_LEAST_HARM, _HARM_BY_CHANCE / len(sample)))
    judge = judge.model_copy(update={"slopes": "solver"})  # Only the values at its own rows matter now.
    is_outlier = is_wild.copy()
    for is_tried in _trials(sample, is_on_trial, without, is_curved):
        with_them = _fit(sample, weights + _thinned_weights(sample, is_tried, most), judge, deadline)
        # A solver that fails only once the suspects are added shows their harm too.
        is_harmed = True if with_them is None else error_of_rest(with_them) > tolerable
        is_outlier |= is_tried & (cells & is_harmed).any(axis=1)
    return is_outlier


def _trials(sample: Sample, is_suspect: Mask, fit: Fit, is_curved: bool) -> list[Mask]:
    """A shaped fit may bend to the suspects on one side of it at no cost, so each side is tried alone."""
    if not is_curved:
        return [is_suspect]
    is_above = is_suspect.copy()
    is_above[is_suspect] = (sample.Y[is_suspect] > fit.evaluate(sample.X[is_suspect]))[:, 0]
    return [side for side in (is_above, is_suspect & ~is_above) if side.any()]


def _thinned_weights(sample: Sample, is_chosen: Mask, most: int) -> Floats:
    """Return weights for at most so many of the chosen observations, which have the weight of them all."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(is_chosen))[:most]
    weights = np.zeros(len(sample))
    weights[rows] = sample.weights[rows] * sample.weights[is_chosen].sum() / sample.weights[rows].sum()
    return weights


def _fit(sample: Sample, weights: Floats, judge: Settings, deadline: Deadline) -> Fit | None:
    """Fit the observations under other weights."""
    by_row = sample.data.weights * (weights / sample.weights)[sample.observation_of]
    own = sample.of_rows(replace(sample.data, weights=by_row))
    fit = Refitter(own, judge).fit(_RADIUS_TIMES_ROWS / len(own), deadline).fit
    deadline.check()
    return fit


def _with_note(data: Dataset, note: str) -> Dataset:
    return replace(data, notes=(note, *data.notes))


def note_on(outliers: Sequence[Hashable]) -> str:
    labels = ", ".join(map(str, outliers[:_MOST_NAMED]))
    if len(outliers) > _MOST_NAMED:
        labels += f" and {len(outliers) - _MOST_NAMED:,} more, all listed in the result's outliers"
    return (
        f"Left out as outliers, far from the others in x and off their pattern: "
        f"{'row' if len(outliers) == 1 else 'rows'} {labels}. To fit every row, give --outliers keep "
        "(in Python, outliers='keep'). To repeat this fit with its radius given, add --outliers drop."
    )
