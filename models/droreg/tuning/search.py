"""Search a grid of radii, which grows for as long as the best one is at its edge."""

import math
from functools import partial
from typing import Any

import numpy as np

from drodata import Dataset
from droreg._util.deadline import Deadline, OutOfTime
from droreg._util.status import STOPS
from droreg.aliases import Floats
from droreg.errors import InputError
from droreg.formulations.fit import are_constant
from droreg.formulations.formulation import formulation_for
from droreg.formulations.predictors import centred
from droreg.formulations.sample import Sample
from droreg.formulations.transport import Transport
from droreg.formulations.units import Units
from droreg.options.settings import Settings
from droreg.results.path import RadiusPath
from droreg.results.result import Result, SolveError
from droreg.tuning.folds import Fold, HeldOut, make_folds
from droreg.tuning.scores import MeanLoss, OwnScore, Score, usual_ranges
from droreg.tuning.trials import Trial, Trials

# Step s of the grid is the first radius over _RATIO ** s.
_RATIO = 10**0.4
_USUAL_STEPS = 10
_MOST_STEPS_ABOVE = 6
_MOST_STEPS_BELOW = 10
_MOST_STEPS_FOR_OUTLIERS = 30
# Where a fit is slow, the search starts at the steps that are most often best, and goes only where it gains.
_LIKELY_STEPS = range(2, 5)
_LIKELY_STEPS_IF_SHAPED = range(3, 6)
_WORTH_A_SLOW_FIT = 1e-3
_CLEARLY_WORSE = 0.02
_ROUGH_TOLERANCE = 1e-3  # Enough to rank radii.
# These are shares of a typical error. Of radii that tie, the larger is taken.
_TIE = 1e-6
_WORTH_GOING_ON = 1e-4
_TOUCHING = 1e-5  # of a response's spread


def choose_radius(
    data: Dataset, sample: Sample, settings: Settings, deadline: Deadline
) -> tuple[float, RadiusPath | None]:
    """Return the radius, with the path that led to it. A fold without an optimum raises `SolveError`."""
    formulation = formulation_for(settings)
    if settings.radius == "rule":
        return _rule_radius(len(sample), sample), None
    if settings.radius != "cv":
        return settings.radius, None
    units = Units.of(sample, settings)
    first = _first_radius(sample, units, formulation.transport(sample))
    if len(sample) == 1:  # There are too few rows to hold any out.
        return first, None

    try:
        folds = make_folds(data, sample, settings, deadline, may_thin=True)
        own = settings.cv_loss
        score: Score = OwnScore(own, sample) if own else MeanLoss(formulation.losses, sample, units)
        if is_slow := formulation.is_slow_to_solve(sample, _steps_for_outliers(sample, units) > 0):
            settings = settings.model_copy(update={"tolerance": max(settings.tolerance, _ROUGH_TOLERANCE)})
        search = _GridSearch(folds, score, first, units, settings)
        likely = _LIKELY_STEPS if formulation.is_linear(sample) else _LIKELY_STEPS_IF_SHAPED
        steps = likely if is_slow else range(search.usual_steps)
        while steps:
            search.take(steps, deadline)
            steps = search.next_steps(is_slow)
    except SolveError as failure:
        raise SolveError(_without_a_radius(failure.result, sample)) from None
    except OutOfTime:
        raise SolveError(stopped("cross-validation", sample.data, settings, deadline)) from None
    # More rows need less protection. A radius that was tuned on a subsample shrinks as the rule's does.
    shrinkage = 1 / _rule_radius(search.share_used, sample) if search.share_used < 1 else 1.0
    path = search.path(shrinkage)
    return path.radii[search.best], path


def _rule_radius(count: float, sample: Sample) -> float:
    """Return the rate of Blanchet, Glynn, Yan and Zhou's theory, for this many rows."""
    return float(count ** (-2 / max(len(sample.point_predictors), 5)))


def _first_radius(sample: Sample, units: Units, transport: Transport) -> float:
    """Return about the radius above which the best fit is a constant.

    A slope of 1 lowers the loss by at most its predictor's mean absolute deviation, so this is the norm of
    those.
    """
    x = units.x
    distances: Any = abs(centred(sample.matrix, x.centre))
    return transport.rough_cost(sample.weights @ distances / x.scale) or 1.0


def _steps_for_outliers(sample: Sample, units: Units) -> int:
    """A far value inflates its predictor's spread, and the radius that suits the rest shrinks to match."""
    inflation = max(float((units.x.spread / usual_ranges(sample)).max()), 1.0)
    return min(round(math.log(inflation, _RATIO)), _MOST_STEPS_FOR_OUTLIERS)


class _GridSearch:
    """The trials so far, by step and then by fold. One at which the solver failed on a fold is left out."""

    def __init__(
        self, folds: list[Fold], score: Score, first: float, units: Units, settings: Settings
    ) -> None:
        self._folds = folds
        check = partial(_refuse_what_cannot_be_tuned, settings=settings)
        self._fold_trials = Trials(folds, settings, is_exact=False, check=check)
        self._n_levels = len(settings.levels)
        self._spreads = np.repeat(units.y.spread, self._n_levels)
        self._score = score
        self._first = first
        self._settings = settings
        self._trials: dict[int, tuple[Trial, ...]] = {}
        self._tried: list[int] = []
        self._failures: list[Result] = []
        self.usual_steps = _USUAL_STEPS + _steps_for_outliers(folds[0].sample, units)
        self.share_used = float(np.mean([fold.share_used for fold in folds]))

    def take(self, steps: range, deadline: Deadline) -> None:
        radii = [self._first / _RATIO**step for step in steps]
        by_fold = self._fold_trials.at(radii, deadline)
        self._tried.extend(steps)
        for step, row in zip(steps, zip(*by_fold, strict=True), strict=True):
            self._failures += [each for each in row if isinstance(each, Result)][:1]
            if all(isinstance(each, Trial) for each in row):
                self._trials[step] = row
        if not self._trials:
            raise SolveError(self._failures[0])
        self._trials = dict(sorted(self._trials.items()))
        scores = [
            self._score.of(fold.test, np.array([row[number].predictions for row in self._trials.values()]))
            for number, fold in enumerate(self._folds)
        ]
        self._by_fold = np.array([score.errors for score in scores])
        means = np.average([score[:3] for score in scores], 0, [fold.weight for fold in self._folds])
        self._errors, self._comparable, typical = means
        self._typical = float(typical[self._comparable.argmin()])
        self._n_outliers = sum(score.n_outliers for score in scores)

    @property
    def best(self) -> int:
        errors = self._comparable
        is_for_outliers = min(self.usual_steps - 1, list(self._trials)[errors.argmin()]) >= _USUAL_STEPS
        tie = max(_TIE, self._score.margin * is_for_outliers) * self._typical
        return int(np.argmax(errors <= errors.min() + tie))

    def next_steps(self, is_slow: bool) -> range:
        first = min(self._tried)
        last = max(self._tried)
        errors = self._comparable
        # Errors can stay level for some steps before they fall: under a far value, or while the fit is flat.
        may_fall = (
            last < _LIKELY_STEPS[-1] + self.usual_steps - _USUAL_STEPS or len(errors) < 2 or self._is_flat
        )
        if (
            may_fall
            and last + 1 < self.usual_steps
            and errors[-1] - errors.min() <= _CLEARLY_WORSE * self._typical
        ):
            return range(last + 1, last + 2)
        if len(errors) < 2:
            return range(0)
        count, share = (1, _WORTH_A_SLOW_FIT) if is_slow else (2, _WORTH_GOING_ON)
        gain = share * self._typical
        has_room = last + 1 < self.usual_steps + _MOST_STEPS_BELOW
        if last in self._trials and has_room and errors[-1] < errors[:-1].min() - gain:
            return range(last + 1, last + 1 + count)
        if first in self._trials and first > -_MOST_STEPS_ABOVE and errors[0] < errors[1:].min() - gain:
            return range(first - count, first)
        return range(0)

    @property
    def _is_flat(self) -> bool:
        """Whether the fits at the least radius so far are all but constant."""
        return all(
            are_constant(trial.predictions, self._spreads).all() for trial in self._trials[max(self._trials)]
        )

    def _shares_below(self) -> Any:
        def share(trial: Trial, test: HeldOut) -> Floats:
            Y = np.repeat(test.Y, self._n_levels, axis=1)
            return np.asarray(test.weights @ (trial.predictions + _TOUCHING * self._spreads >= Y))

        tests = [fold.test for fold in self._folds]
        table = [list(map(share, row, tests, strict=True)) for row in self._trials.values()]
        return np.average(table, 1, [fold.weight for fold in self._folds]).tolist()

    def path(self, shrinkage: float) -> RadiusPath:
        def mean(name: str) -> Any:
            table = [[getattr(trial, name) for trial in row] for row in self._trials.values()]
            return np.mean(table, axis=1).tolist()

        cv = self._settings.cv
        count = min(cv, len(self._folds)) if isinstance(cv, int) else len(self._folds)
        return RadiusPath(
            radii=tuple(shrinkage * self._first / _RATIO**step for step in self._trials),
            errors=self._errors.tolist(),
            measure=self._score.name,
            skipped=tuple(shrinkage * (failure.radius or 0) for failure in self._failures),
            n_outliers=math.ceil(self._n_outliers / (len(self._folds) // count)),
            folds=count,
            repeats=len(self._folds) // count,
            standard_errors=(self._by_fold.std(axis=0) / np.sqrt(max(count - 1, 1))).tolist(),
            losses=mean("loss"),
            penalties=mean("penalty"),
            coefficients=mean("mean_slopes"),
            shares_below=self._shares_below() if self._settings.quantile else (),
            subsample=max(int(fold.is_train.sum()) for fold in self._folds) if self.share_used < 1 else None,
        )


def _refuse_what_cannot_be_tuned(result: Result, radius: float, settings: Settings) -> None:
    if result.radius != radius:
        raise InputError("The extension sets the radius, so it cannot be cross-validated. Give a radius.")
    if result.edits and result.edits.obstacle:
        raise InputError(f"{result.edits.obstacle} Or give a radius, since cross-validation has to predict.")
    if result.edits and result.edits.replaces_loss and settings.cv_loss is None:
        raise InputError(
            "The extension replaces the loss, or the objective that holds it, so cross-validation would "
            "score the wrong one. Give a radius, or in Python a cv_loss= that scores held-out rows."
        )


def stopped(stage: str, data: Dataset, settings: Settings, deadline: Deadline) -> Result:
    """Return the result of a call whose time ran out before it had a radius."""
    return Result(
        status=deadline.status,
        message=f"in {stage}, {STOPS[deadline.status]}",
        model=settings.model,
        solver=settings.solver,
        seconds=deadline.elapsed,
        n_samples=int(np.count_nonzero(data.weights)),
    )


def _without_a_radius(fold: Result, sample: Sample) -> Result:
    """Report a fold's failure as that of the whole call. The fold's fit and figures are not the data's."""
    return Result(
        status=fold.status,
        message=f"in cross-validation, at radius {fold.radius:.3g}, {STOPS.get(fold.status, fold.message)}",
        model=fold.model,
        solver=fold.solver,
        conflict=fold.conflict,
        seconds=fold.seconds,
        n_samples=len(sample.data),
        outliers=sample.outlier_labels,
        notes=sample.data.notes if sample.outliers else (),
        settings=fold.settings,
    )
