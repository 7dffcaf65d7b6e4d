"""Fit one fold at several radii, and judge each fit on the rows that were held out."""

from dataclasses import dataclass

import numpy as np
import pyomo.core as pyo

from droreg.aliases import Floats
from droreg.catalogue import declare
from droreg.errors import SolveError
from droreg.fits import LinearFit
from droreg.reporting import report
from droreg.running import Runner
from droreg.settings import Settings
from droreg.solving import progress
from droreg.solving.deadline import Deadline
from droreg.solving.program import load
from droreg.solving.status import Status
from droreg.tuning.folds import Fold


@dataclass(frozen=True, eq=False)
class Trial:
    """One fit. `coefficients` are a convex fit's mean slopes."""

    loss: float
    penalty: float
    coefficients: Floats
    predictions: Floats


def trials(fold: Fold, radii: list[float], settings: Settings, deadline: Deadline, name: str) -> list[Trial]:
    """Solve one model at each radius in turn. One that has no optimum raises `SolveError`."""
    model, runner, found = declare(fold.train, settings, radii[0]), None, []
    for radius in radii:
        progress.begin(f"Cross-validating {name} at radius {radius:.2g}")
        model.radius = radius
        if runner is None or settings.extend:  # An extension's rows may depend on the radius.
            runner = Runner(model, settings, keeps_gaps=False)
        else:
            runner.reread_objective()
        attempt = runner.run(deadline)
        if attempt.status is not Status.OPTIMAL or not (attempt.accepted and (fit := attempt.accepted.fit)):
            raise SolveError(report(attempt, settings, deadline))
        load(runner.program.columns, attempt.accepted.point)
        coefficients = fit.coef if isinstance(fit, LinearFit) else fit.slopes.mean(axis=0)[:, None]
        loss, penalty = pyo.value(model.loss), pyo.value(model.penalty)
        found.append(Trial(loss, penalty, np.asarray(coefficients), fit.evaluate(fold.test.X)))
    return found
