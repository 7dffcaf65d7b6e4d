"""Fit one fold at several radii, and predict the rows that were held out."""

from dataclasses import dataclass

import numpy as np

from droreg._util import progress
from droreg._util.deadline import Deadline
from droreg._util.status import SOLVED, Status
from droreg.aliases import Floats
from droreg.errors import InputError
from droreg.fitting.refitting import Refitter
from droreg.formulations.fit import are_constant
from droreg.formulations.formulation import formulation_for
from droreg.options.settings import Settings
from droreg.results.result import Result, SolveError
from droreg.tuning.folds import Fold

_MOST_ENTRIES_KEPT = 2_000_000
_TOUCHING = 1e-5  # of a response's spread


@dataclass(frozen=True, eq=False)
class Trial:
    loss: float
    penalty: float
    mean_slopes: Floats
    predictions: Floats
    shares_below: Floats
    is_constant: bool


class FoldSolver:
    """Fits one fold. A slow fit's model is kept between calls, unless it is large or in another process."""

    def __init__(self, fold: Fold, name: str) -> None:
        self._fold = fold
        self._name = name
        self._refitter = Refitter(fold.train, fold.settings)

    def trials(self, radii: list[float], deadline: Deadline) -> list[Trial | Result]:
        """Solve at each radius in turn. Where the solver fails, its result takes the place of a trial.

        A model that has no optimum, or runs out of time, raises `SolveError`.
        """
        found = [self._trial(radius, deadline) for radius in radii]
        train, settings = self._fold.train, self._fold.settings
        if train.matrix.size > _MOST_ENTRIES_KEPT or not formulation_for(settings).is_slow_to_solve(train):
            self._refitter = Refitter(train, settings)
        return found

    def _trial(self, radius: float, deadline: Deadline) -> Trial | Result:
        deadline.check()
        progress.begin(f"Cross-validating {self._name} at radius {radius:.2g}")
        result = self._refitter.fit(radius, deadline)
        _refuse_what_cannot_be_tuned(result, radius, self._fold.settings)
        if result.status in (Status.UNVERIFIED, Status.ERROR, Status.SOLVER_LIMIT):
            return result
        if result.status not in SOLVED:
            raise SolveError(result)
        fit = result.required_fit
        test = self._fold.test
        predictions = fit.evaluate(test.matrix)
        n_levels = len(fit.outputs) // len(fit.responses)
        spreads = np.repeat([result.spreads[name] for name in fit.responses], n_levels)
        is_below = np.repeat(test.Y, n_levels, axis=1) <= predictions + _TOUCHING * spreads
        return Trial(
            loss=result.loss or 0.0,
            penalty=result.penalty or 0.0,
            mean_slopes=fit.mean_slopes,
            predictions=predictions,
            shares_below=test.weights @ is_below,
            is_constant=bool(are_constant(predictions, spreads).all()),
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
