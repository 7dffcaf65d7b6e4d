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
# Errors this close are equal but for the solver's tolerance, and the more robust radius is taken.
_TIE = 1e-6


def choose_radius(sample: Sample, settings: Settings, deadline: Deadline) -> tuple[float, RadiusPath | None]:
    """Return the radius, with the path that led to it. A fold without an optimum raises `SolveError`."""
    if settings.radius == "rule":
        return len(sample) ** (-2 / max(sample.X.shape[1], 5)), None
    if settings.radius != "cv":
        return settings.radius, None
    radii = radius_grid(sample, settings)
    if len(sample) == 1:  # Nothing can be held out, and every radius gives the same fit.
        return float(radii[0]), None
    folds = _folds(sample, settings)
    errors = np.sum([_held_out_loss(sample, *fold, radii, settings, deadline) for fold in folds], axis=0)
    best = np.flatnonzero(errors <= errors.min() * (1 + _TIE))[0]
    return float(radii[best]), RadiusPath(radii=radii.tolist(), errors=errors.tolist(), folds=len(folds))


def radius_grid(sample: Sample, settings: Settings) -> Floats:
    """Return falling radii, from about the one at which slopes stop being worth their penalty.

    A slope of 1 gains at most its predictor's mean absolute deviation in loss, so that is the norm of those.
    """
    x = Units.of(sample, settings).x
    gains = sample.weights @ np.abs(sample.X - x.centre) / x.scale * np.where(np.isinf(x.cost), 0, x.cost)
    largest = float(vector_norms(gains, settings.transport_norm)) or 1.0
    return largest * np.logspace(0, -_GRID_DECADES, _GRID_POINTS)


def _folds(sample: Sample, settings: Settings) -> list[tuple[Ints, Ints]]:
    from sklearn.model_selection import KFold  # slow to import

    return list(
        KFold(min(settings.cv, len(sample)), shuffle=True, random_state=settings.seed).split(sample.X)
    )


def _held_out_loss(
    sample: Sample, train: Ints, test: Ints, radii: Floats, settings: Settings, deadline: Deadline
) -> list[float]:
    """Solve one model at each radius in turn, and return this fold's share of the loss on all the rows."""
    model = declare(sample.take(train), settings, float(radii[0]))
    scale, session, losses = Units.of(sample, settings).y.scale, None, []
    for radius in radii.tolist():
        model.radius = radius
        if session is None or settings.extend:  # An extension's rows may depend on the radius.
            session = Session(model, settings.solver)
        else:
            session.reread_objective()
        result = run(session, settings, deadline)
        if result.status is not Status.OPTIMAL:
            raise SolveError(_without_a_radius(result, sample))
        residuals = (sample.Y[test] - result.predict(sample.X[test])) / scale
        losses.append(float(sample.weights[test] @ np.abs(residuals).sum(axis=1)))
    return losses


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
