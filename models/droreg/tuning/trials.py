"""Fit each fold at several radii, and predict the rows that were held out."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from droreg._util import progress
from droreg._util.deadline import Deadline
from droreg._util.processes import map_processes
from droreg._util.status import SOLVED, Status
from droreg.aliases import Floats
from droreg.fitting.refitting import Refitter
from droreg.fitting.reweighting import Refit, Reweighter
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
        return cls(loss, penalty, fit.mean_slopes, fit.evaluate(fold.test.matrix))


class Trials:
    """Fits all the folds together by any `reweighter`, and what that leaves by a model for each fold."""

    def __init__(
        self,
        folds: list[Fold],
        settings: Settings,
        reweighter: Reweighter | None = None,
        check: Check = lambda *_: None,
    ) -> None:
        self._folds = folds
        self._n_jobs = settings.n_jobs
        self._reweighter = reweighter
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
            [solver.trial(radius, deadline, refit) for radius, refit in zip(radii, refits, strict=True)]
            for solver, refits in zip(self._solvers, found, strict=True)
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
        found = [self.trial(radius, deadline) for radius in radii]
        sample = self._fold.sample
        is_large = self._fold.share_used * sample.matrix.size > _MOST_ENTRIES_KEPT
        if is_large or not formulation_for(self._settings).is_slow_to_solve(sample):
            self._refitter = None
        return found

    def trial(self, radius: float, deadline: Deadline, known: Refit | None = None) -> Trial | Result:
        if known:
            return Trial.of(known.fit, known.losses.sum(), known.penalties.sum(), self._fold)
        deadline.check()
        progress.begin(f"Fitting {self._name} at radius {radius:.2g}")
        self._refitter = self._refitter or self._fold.refitter(self._settings)
        result = self._refitter.fit(radius, deadline)
        self._check(result, radius)
        if result.status in (Status.UNVERIFIED, Status.ERROR, Status.SOLVER_LIMIT):
            return result
        if result.status not in SOLVED:
            raise SolveError(result)
        return Trial.of(result.required_fit, result.loss or 0.0, result.penalty or 0.0, self._fold)
