"""Fit one fold at several radii, and judge each fit on the rows that were held out."""

from dataclasses import dataclass

import numpy as np
from pyomo.repn import generate_standard_repn

from droreg.aliases import Floats
from droreg.catalogue import declare
from droreg.errors import InputError, SolveError
from droreg.fits import LinearFit
from droreg.reporting import empirical_loss, report, value_of
from droreg.result import Result
from droreg.running import Runner
from droreg.settings import Settings
from droreg.solving import progress
from droreg.solving.deadline import Deadline
from droreg.solving.program import Program, load
from droreg.solving.status import Status
from droreg.tuning.folds import Fold


@dataclass(frozen=True, eq=False)
class Trial:
    """One fit. `coefficients` are a convex fit's mean slopes."""

    loss: float
    penalty: float
    coefficients: Floats
    predictions: Floats


def trials(fold: Fold, radii: list[float], deadline: Deadline, name: str) -> list[Trial | Result]:
    """Solve a fold at each radius in turn. Where the solver fails, its result takes the place of a trial.

    A model that has no optimum, or runs out of time, raises `SolveError`.
    """
    settings, runner = fold.settings, None
    found: list[Trial | Result] = []
    for radius in radii:
        progress.begin(f"Cross-validating {name} at radius {radius:.2g}")
        if runner is None or settings.extend:  # An extension may build the radius into its rows as a number.
            deadline.check()
            model = declare(fold.train, settings, radius)
            runner = Runner(model, settings, keeps_gaps=False)
            _refuse_what_cannot_be_tuned(runner, radius)
        else:
            model.radius = radius
            runner.reread_objective()
        attempt = runner.run(deadline)
        if attempt.status not in (Status.OPTIMAL, Status.UNVERIFIED, Status.ERROR):
            raise SolveError(report(attempt, settings, deadline))
        if attempt.status is not Status.OPTIMAL or not (attempt.accepted and (fit := attempt.accepted.fit)):
            found.append(report(attempt, settings, deadline))
            runner = None
            continue
        load(runner.program.columns, attempt.accepted.point)
        loss, penalty = value_of(model, "loss"), value_of(model, "penalty")
        if runner.edits.components and not model.units.is_same_loss(empirical_loss(model, fit), loss):
            _require_own_score(settings)
        coefficients = fit.coef if isinstance(fit, LinearFit) else fit.slopes.mean(axis=0)[:, None]
        found.append(Trial(loss or 0.0, penalty or 0.0, np.asarray(coefficients), fit.evaluate(fold.test.X)))
    return found


def _refuse_what_cannot_be_tuned(runner: Runner, radius: float) -> None:
    model, edits = runner.program.model, runner.edits
    if model.radius.value != radius:
        raise InputError("The extension sets the radius, so it cannot be cross-validated. Give a radius.")
    if edits.controls:
        raise InputError(
            f"The extension's loss adds {', '.join(edits.controls)} to the fit, which cross-validation "
            "cannot carry over to held-out rows. Make those columns predictors, or give a radius."
        )
    if edits.components and not _minimises_declared_loss(runner.program):
        _require_own_score(model.settings)


def _minimises_declared_loss(program: Program) -> bool:
    """Whether the objective still holds a positive multiple of the loss that the formulation declared."""
    terms = generate_standard_repn(program.model.declaration.loss)
    multiples = program.cost[program.columns.known(terms.linear_vars)] / np.array(terms.linear_coefs)
    return bool(len(multiples) and multiples[0] > 0 and np.allclose(multiples, multiples[0], atol=0))


def _require_own_score(settings: Settings) -> None:
    if settings.cv_loss is None:
        raise InputError(
            "The extension replaces the loss, or the objective that holds it, so the mean absolute error is "
            "not this model's loss. Give a radius, or in Python a cv_loss= that scores held-out rows."
        )
