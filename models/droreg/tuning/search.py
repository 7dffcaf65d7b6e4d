"""Search a grid of radii, which grows for as long as the best one is at its edge."""

from typing import Any

import numpy as np

from drodata import Dataset
from droreg.aliases import Floats
from droreg.errors import SolveError
from droreg.judging import STOPS
from droreg.norms import vector_norms
from droreg.result import RadiusPath, Result
from droreg.sample import Sample
from droreg.settings import Settings
from droreg.solving.deadline import Deadline
from droreg.tuning.folds import Fold, make_folds
from droreg.tuning.trials import Trial, trials
from droreg.units import Units

# Step s of the grid is the first radius over _RATIO ** s.
_RATIO = 10**0.4
_USUAL_STEPS = 10
_FIRST_STEP, _LAST_STEP = -6, 19
# With this many coefficients a fit is slow, so the search ends once the error has risen this far.
_MANY_COEFFICIENTS = 200
_CLEARLY_WORSE = 1.02
# Errors this close, in ordinary residuals, count as equal, and the larger radius is taken.
_TIE = 1e-6
_WORTH_GOING_ON = 1e-4  # a share of the error


def choose_radius(
    data: Dataset, sample: Sample, settings: Settings, deadline: Deadline
) -> tuple[float, RadiusPath | None]:
    """Return the radius, with the path that led to it. A fold without an optimum raises `SolveError`."""
    if settings.radius == "rule":
        return _rule(len(sample), sample), None
    if settings.radius != "cv":
        return settings.radius, None
    units = Units.of(sample, settings)
    first = _first_radius(sample, units, settings.transport_norm)
    if len(sample) == 1:  # Nothing can be held out.
        return first, None

    search = _Search(make_folds(data, sample, settings), first, units, settings)
    is_slow = settings.is_linear and sample.X.shape[1] * sample.Y.shape[1] >= _MANY_COEFFICIENTS
    steps = range(3 if is_slow else _USUAL_STEPS)
    try:
        while steps:
            search.take(steps, deadline)
            steps = search.next_steps()
    except SolveError as failure:
        raise SolveError(_without_a_radius(failure.result, sample)) from None
    # More rows need less protection. A radius that was tuned on a subsample shrinks as the rule's does.
    path = search.path(shrinkage=1 / _rule(search.share_used, sample))
    return path.radii[search.best], path


def _rule(count: float, sample: Sample) -> float:
    return float(count ** (-2 / max(sample.X.shape[1], 5)))


def _first_radius(sample: Sample, units: Units, norm: float) -> float:
    """Return about the radius at which slopes stop being worth their penalty.

    A slope of 1 gains at most its predictor's mean absolute deviation in loss, so that is the norm of those.
    """
    x = units.x
    gains = sample.weights @ np.abs(sample.X - x.centre) / x.scale * np.where(np.isinf(x.cost), 0, x.cost)
    return float(vector_norms(gains, norm)) or 1.0


class _Search:
    """The trials so far, by step and then by fold."""

    def __init__(self, folds: list[Fold], first: float, units: Units, settings: Settings) -> None:
        self._folds, self._first, self._units, self._settings = folds, first, units, settings
        self._weights = [fold.weight for fold in folds]
        self._trials: dict[int, tuple[Trial, ...]] = {}
        self.share_used = float(np.mean([fold.share_used for fold in folds]))

    def take(self, steps: range, deadline: Deadline) -> None:
        from joblib import Parallel, delayed  # slow to import

        radii = [self._first / _RATIO**step for step in steps]
        by_fold = Parallel(self._settings.n_jobs)(
            delayed(trials)(fold, radii, self._settings, deadline, f"fold {number} of {len(self._folds)}")
            for number, fold in enumerate(self._folds, 1)
        )
        self._trials = dict(
            sorted((self._trials | dict(zip(steps, zip(*by_fold, strict=True), strict=True))).items())
        )
        errors = [self._errors_of(number) for number in range(len(self._folds))]
        self._by_fold = np.array(errors)[:, 0]
        self._errors, self._telling = np.average(errors, axis=0, weights=self._weights)

    @property
    def best(self) -> int:
        return int(np.argmax(self._telling <= self._telling.min() + _TIE * self._units.loss_spread))

    def next_steps(self) -> range:
        first, last, telling = min(self._trials), max(self._trials), self._telling
        # A far response would swamp the error, so it counts as no more than an ordinary one.
        ordinary = min(self._errors.min(), float((self._units.y.spread / self._units.y.scale).sum()))
        gain = max(_WORTH_GOING_ON * ordinary, _TIE * self._units.loss_spread)
        if last < _USUAL_STEPS - 1 and telling[-1] - telling.min() <= (_CLEARLY_WORSE - 1) * ordinary:
            return range(last + 1, last + 2)
        if last < _LAST_STEP and telling[-1] < telling[:-1].min() - gain:
            return range(last + 1, last + 3)
        if first > _FIRST_STEP and telling[0] < telling[1:].min() - gain:
            return range(first - 2, first)
        return range(0)

    def path(self, shrinkage: float) -> RadiusPath:
        def mean(name: str) -> Any:
            table = [[getattr(trial, name) for trial in row] for row in self._trials.values()]
            return np.mean(table, axis=1).tolist()

        cv = self._settings.cv
        count = min(cv, len(self._folds)) if isinstance(cv, int) else len(self._folds)
        return RadiusPath(
            radii=tuple(shrinkage * self._first / _RATIO**step for step in self._trials),
            errors=self._errors.tolist(),
            folds=count,
            repeats=len(self._folds) // count,
            standard_errors=(self._by_fold.std(axis=0) / np.sqrt(max(count - 1, 1))).tolist(),
            losses=mean("loss"),
            penalties=mean("penalty"),
            coefficients=mean("coefficients"),
            subsample=max(len(fold.train.data) for fold in self._folds) if self.share_used < 1 else None,
        )

    def _errors_of(self, number: int) -> list[Floats]:
        """Return a fold's error at each radius, and the part of it that tells the radii apart.

        Beyond every prediction, a response adds the same to each error, and a far one would drown the rest.
        """
        test = self._folds[number].test
        predictions = np.array([row[number].predictions for row in self._trials.values()])
        within_reach = np.clip(test.Y, predictions.min(axis=0), predictions.max(axis=0))
        return [
            np.abs(Y - predictions) @ (1 / self._units.y.scale) @ test.weights for Y in (test.Y, within_reach)
        ]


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
        settings=fold.settings,
    )
