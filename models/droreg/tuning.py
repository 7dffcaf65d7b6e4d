"""Choose the radius: a given number, the rule of thumb, or cross-validation."""

import numpy as np

from drodata import Dataset
from droreg.aliases import Floats
from droreg.catalogue import declare
from droreg.errors import SolveError
from droreg.folds import Fold, make_folds
from droreg.norms import vector_norms
from droreg.reporting import report
from droreg.result import RadiusPath, Result
from droreg.running import Runner
from droreg.sample import Sample
from droreg.settings import Settings
from droreg.solving.deadline import Deadline
from droreg.solving.status import Status
from droreg.units import Units

_GRID_POINTS = 10
_GRID_DECADES = 3.6
# Losses this close, in ordinary residuals, count as equal, and the larger radius is taken.
_TIE = 1e-6


def choose_radius(
    data: Dataset, sample: Sample, settings: Settings, deadline: Deadline
) -> tuple[float, RadiusPath | None]:
    """Return the radius, with the path that led to it. A fold without an optimum raises `SolveError`."""
    if settings.radius == "rule":
        return len(sample) ** (-2 / max(sample.X.shape[1], 5)), None
    if settings.radius != "cv":
        return settings.radius, None
    units = Units.of(sample, settings)
    radii = _grid(sample, units, settings.transport_norm)
    if len(sample) == 1:  # Nothing can be held out.
        return float(radii[0]), None

    folds = make_folds(data, sample, settings)
    try:
        losses = [_losses(fold.test, _predictions(fold, radii, settings, deadline), units) for fold in folds]
    except SolveError as failure:
        raise SolveError(_without_a_radius(failure.result, sample)) from None
    whole, telling = np.average(losses, axis=0, weights=[fold.weight for fold in folds])
    best = np.flatnonzero(telling <= telling.min() + _TIE * units.loss_spread)[0]
    return float(radii[best]), RadiusPath(radii=radii.tolist(), errors=whole.tolist(), folds=len(folds))


def _grid(sample: Sample, units: Units, norm: float) -> Floats:
    """Return falling radii, from about the one at which slopes stop being worth their penalty.

    A slope of 1 gains at most its predictor's mean absolute deviation in loss, so that is the norm of those.
    """
    x = units.x
    gains = sample.weights @ np.abs(sample.X - x.centre) / x.scale * np.where(np.isinf(x.cost), 0, x.cost)
    largest = float(vector_norms(gains, norm)) or 1.0
    return largest * np.logspace(0, -_GRID_DECADES, _GRID_POINTS)


def _predictions(fold: Fold, radii: Floats, settings: Settings, deadline: Deadline) -> Floats:
    """Solve one model at each radius in turn, and predict the held-out rows from each fit."""
    model, runner, predictions = declare(fold.train, settings, float(radii[0])), None, []
    for radius in radii.tolist():
        model.radius = radius
        if runner is None or settings.extend:  # An extension's rows may depend on the radius.
            runner = Runner(model, settings)
        else:
            runner.reread_objective()
        attempt = runner.run(deadline)
        if attempt.status is not Status.OPTIMAL or not (attempt.accepted and attempt.accepted.fit):
            raise SolveError(report(attempt, settings, deadline))
        predictions.append(attempt.accepted.fit.predict(fold.test.X))
    return np.array(predictions)


def _losses(test: Sample, predictions: Floats, units: Units) -> list[Floats]:
    """Return the loss at each radius, and the part of it that tells the radii apart.

    Beyond every prediction, a response adds the same to each loss, and a far one would drown the rest.
    """
    within_reach = np.clip(test.Y, predictions.min(axis=0), predictions.max(axis=0))
    return [np.abs(Y - predictions) @ (1 / units.y.scale) @ test.weights for Y in (test.Y, within_reach)]


def _without_a_radius(fold: Result, sample: Sample) -> Result:
    """Report a fold's failure as that of the whole call. The fold's fit and figures are not the data's."""
    was_stopped = fold.status in (Status.TIME_LIMIT, Status.INTERRUPTED)
    cause = f"{fold.message.partition('.')[0]}." if was_stopped else fold.message
    return Result(
        status=fold.status,
        message=f"in cross-validation, at radius {fold.radius:.3g}, {cause}",
        model=fold.model,
        solver=fold.solver,
        conflict=fold.conflict,
        seconds=fold.seconds,
        n_samples=len(sample.data),
        settings=fold.settings,
    )
