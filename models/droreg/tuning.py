"""Choose the radius: a given number, the rule of thumb, or cross-validation."""

import numpy as np

from droreg.aliases import Floats, Ints
from droreg.catalogue import declare
from droreg.errors import SolveError
from droreg.norms import vector_norms
from droreg.result import RadiusPath, Result
from droreg.running import run
from droreg.sample import Sample
from droreg.settings import Settings
from droreg.solving.deadline import Deadline
from droreg.solving.loop import Session
from droreg.solving.status import Status
from droreg.units import Units

_GRID_POINTS = 10
_GRID_DECADES = 3.6
# Losses this close, in ordinary residuals, count as equal, and the larger radius is taken.
_TIE = 1e-6


def choose_radius(sample: Sample, settings: Settings, deadline: Deadline) -> tuple[float, RadiusPath | None]:
    """Return the radius, with the path that led to it. A fold without an optimum raises `SolveError`."""
    if settings.radius == "rule":
        return len(sample) ** (-2 / max(sample.X.shape[1], 5)), None
    if settings.radius != "cv":
        return settings.radius, None
    units = Units.of(sample, settings)
    radii = _grid(sample, units, settings.transport_norm)
    if len(sample) == 1:  # Nothing can be held out, and every radius gives the same fit.
        return float(radii[0]), None
    folds = _folds(sample, settings)
    predictions = np.empty((len(radii), *sample.Y.shape))
    for train, test in folds:
        predictions[:, test] = _held_out_predictions(sample, train, test, radii, settings, deadline)

    def losses(Y: Floats) -> Floats:
        return np.asarray(np.abs(Y - predictions) @ (1 / units.y.scale) @ sample.weights)

    # Beyond every prediction, a response adds the same to each radius's loss, and a far one would drown it.
    telling = losses(np.clip(sample.Y, predictions.min(axis=0), predictions.max(axis=0)))
    best = np.flatnonzero(telling <= telling.min() + _TIE * units.loss_spread)[0]
    return float(radii[best]), RadiusPath(
        radii=radii.tolist(), errors=losses(sample.Y).tolist(), folds=len(folds)
    )


def _grid(sample: Sample, units: Units, norm: float) -> Floats:
    """Return falling radii, from about the one at which slopes stop being worth their penalty.

    A slope of 1 gains at most its predictor's mean absolute deviation in loss, so that is the norm of those.
    """
    x = units.x
    gains = sample.weights @ np.abs(sample.X - x.centre) / x.scale * np.where(np.isinf(x.cost), 0, x.cost)
    largest = float(vector_norms(gains, norm)) or 1.0
    return largest * np.logspace(0, -_GRID_DECADES, _GRID_POINTS)


def _folds(sample: Sample, settings: Settings) -> list[tuple[Ints, Ints]]:
    from sklearn.model_selection import KFold  # slow to import

    return list(
        KFold(min(settings.cv, len(sample)), shuffle=True, random_state=settings.seed).split(sample.X)
    )


def _held_out_predictions(
    sample: Sample, train: Ints, test: Ints, radii: Floats, settings: Settings, deadline: Deadline
) -> list[Floats]:
    """Solve one model at each radius in turn, and predict the held-out rows from each fit."""
    model = declare(sample.take(train), settings, float(radii[0]))
    session, predictions = None, []
    for radius in radii.tolist():
        model.radius = radius
        if session is None or settings.extend:  # An extension's rows may depend on the radius.
            session = Session(model, settings.solver)
        else:
            session.reread_objective()
        result = run(session, settings, deadline)
        if result.status is not Status.OPTIMAL:
            raise SolveError(_without_a_radius(result, sample))
        predictions.append(result.predict(sample.X[test]))
    return predictions


def _without_a_radius(fold: Result, sample: Sample) -> Result:
    """Report a fold's failure as that of the whole call. The fold's fit and figures are not the data's."""
    cause = "the time ran out." if fold.status is Status.TIME_LIMIT else fold.message
    return Result(
        status=fold.status,
        message=f"in cross-validation, at radius {fold.radius:.3g}, {cause}",
        model=fold.model,
        solver=fold.solver,
        seconds=fold.seconds,
        n_samples=len(sample.data),
        settings=fold.settings,
    )
