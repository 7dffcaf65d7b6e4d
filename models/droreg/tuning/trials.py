"""Fit one fold at several radii, and predict the rows that were held out."""

from dataclasses import dataclass

from droreg._util import progress
from droreg._util.deadline import Deadline
from droreg._util.status import Status
from droreg.aliases import Floats
from droreg.errors import InputError
from droreg.fitting.refitting import Refitter
from droreg.options.settings import Settings
from droreg.results.result import Result, SolveError
from droreg.tuning.folds import Fold


@dataclass(frozen=True, eq=False)
class Trial:
    loss: float
    penalty: float
    mean_slopes: Floats
    predictions: Floats


def trials(fold: Fold, radii: list[float], deadline: Deadline, name: str) -> list[Trial | Result]:
    """Solve a fold at each radius in turn. Where the solver fails, its result takes the place of a trial.

    A model that has no optimum, or runs out of time, raises `SolveError`.
    """
    refitter = Refitter(fold.train, fold.settings)
    found: list[Trial | Result] = []
    for radius in radii:
        deadline.check()
        progress.begin(f"Cross-validating {name} at radius {radius:.2g}")
        result = refitter.fit(radius, deadline)
        _refuse_what_cannot_be_tuned(result, radius, fold.settings)
        if result.status in (Status.UNVERIFIED, Status.ERROR):
            found.append(result)
        elif result.status is Status.OPTIMAL:
            fit = result.required_fit
            found.append(
                Trial(
                    result.loss or 0.0, result.penalty or 0.0, fit.mean_slopes, fit.evaluate(fold.test.matrix)
                )
            )
        else:
            raise SolveError(result)
    return found


def _refuse_what_cannot_be_tuned(result: Result, radius: float, settings: Settings) -> None:
    if result.radius != radius:
        raise InputError("The extension sets the radius, so it cannot be cross-validated. Give a radius.")
    if result.edits and result.edits.controls:
        raise InputError(
            f"The extension's loss adds {', '.join(result.edits.controls)} to the fit, "
            "which cross-validation cannot carry over to held-out rows. Make those columns predictors, "
            "or give a radius."
        )
    if result.edits and result.edits.replaces_loss and settings.cv_loss is None:
        raise InputError(
            "The extension replaces the loss, or the objective that holds it, so cross-validation would "
            "score the wrong one. Give a radius, or in Python a cv_loss= that scores held-out rows."
        )
