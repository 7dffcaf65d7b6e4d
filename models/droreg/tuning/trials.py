"""Fit each fold at several radii, and predict the rows that were held out."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from droreg._util import progress
from droreg._util.deadline import Deadline
from droreg._util.processes import map_processes
from droreg._util.status import SOLVED, Status
from droreg.aliases import Floats
from droreg.fitting.refitting import Refitter
from droreg.fitting.reweighting import Refit, reweighter_for
from droreg.formulations.fit import Fit
from droreg.formulations.formulation import formulation_for
from droreg.options.settings import Settings
from droreg.results.result import Result, SolveError
from droreg.tuning.folds import Fold

_MOST_ENTRIES_KEPT = 2_000_000

# Given the result of a fold's own model, and the radius that was asked for, it may raise an error.
type Check = Callable[[Result, float], None]


@dataclass(frozen=True, eq=False)
class Trial:
    loss: float
    penalty: float
    mean_slopes: Floats
    predictions: Floats

    @classmethod
    def of(cls, fit: Fit, loss: float, penalty: float, fold: Fold) -> Trial:
        predictions = fit.evaluate(fold.test.matrix)
        # A fit that is not positive has no logarithm. It is scored as a bad miss.
        predictions[np.isneginf(predictions)] = fold.sample.Y.min() - np.ptp(fold.sample.Y)
        return cls(loss, penalty, fit.mean_slopes, predictions)


class Trials:
    """The folds of a small linear fit are solved together, unless each `is_exact` to the last digits.

    Other terms have knots or points that follow the training rows, so each fold needs a model of its own.
    """

    def __init__(
        self, folds: list[Fold], settings: Settings, is_exact: bool, check: Check = lambda *_: None
    ) -> None:
        sample = folds[0].sample
        is_linear = formulation_for(settings).is_linear(sample)
        self._folds = folds
        self._n_jobs = settings.n_jobs
        self._reweighter = reweighter_for(sample, settings) if is_linear and not is_exact else None
        self._solvers = [
            _FoldSolver(fold, settings, check, f"fold {number} of {len(folds)}")
            for number, fold in enumerate(folds, 1)
        ]

    def at(self, radii: list[float], deadline: Deadline) -> list[list[Trial | Result]]:
        """Return them by fold and radius. Where the solver fails, its result takes the place of a trial.

        A model that has no optimum, or runs out of time, raises `SolveError`.
        """
        if self._reweighter is None:
            solve = partial(_FoldSolver.trials, radii=radii, deadline=deadline)
            return list(map_processes(solve, self._solvers, self._n_jobs))
        progress.begin("Fitting the folds")
        found = self._reweighter.fits([fold.weighting for fold in self._folds], radii, deadline)
        return [
            solver.completed(own, radii, deadline) for solver, own in zip(self._solvers, found, strict=True)
        ]


class _FoldSolver:
    """A slow fit's model is kept between calls, unless it is large or in another process."""

    def __init__(self, fold: Fold, settings: Settings, check: Check, name: str) -> None:
        self._fold = fold
        self._settings = settings
        self._check = check
        self._name = name
        self._refitter: Refitter | None = None

    def trials(self, radii: list[float], deadline: Deadline) -> list[Trial | Result]:
        found = [self._trial(radius, deadline) for radius in radii]
        sample = self._fold.sample
        is_large = self._fold.share_used * sample.matrix.size > _MOST_ENTRIES_KEPT
        if is_large or not formulation_for(self._settings).is_slow_to_solve(sample):
            self._refitter = None
        return found

    def completed(
        self, known: list[Refit | None], radii: list[float], deadline: Deadline
    ) -> list[Trial | Result]:
        """Fit the radii whose optimum is not known yet."""
        return [
            Trial.of(each.fit, each.losses.sum(), each.penalties.sum(), self._fold)
            if each
            else self._trial(radius, deadline)
            for each, radius in zip(known, radii, strict=True)
        ]

    def _trial(self, radius: float, deadline: Deadline) -> Trial | Result:
        deadline.check()
        progress.begin(f"Fitting {self._name} at radius {radius:.2g}")
        self._refitter = self._refitter or Refitter(*self._fold.training(self._settings))
        result = self._refitter.fit(radius, deadline)
        self._check(result, radius)
        if result.status in (Status.UNVERIFIED, Status.ERROR, Status.SOLVER_LIMIT):
            return result
        if result.status not in SOLVED:
            raise SolveError(result)
        return Trial.of(result.required_fit, result.loss or 0.0, result.penalty or 0.0, self._fold)
