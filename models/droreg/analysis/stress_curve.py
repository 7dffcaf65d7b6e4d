"""What the robustness bought: the worst-case loss as the shift grows, beside that of the radius-0 fit."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from drodata import Dataset
from droreg import api
from droreg.analysis.evidence import Evidence
from droreg.errors import InputError, SolveError
from droreg.fits import LinearFit
from droreg.formulations.signs import corner_norms
from droreg.recovery.convex import steepest
from droreg.result import Result
from droreg.settings import MODEL_OPTIONS
from droreg.solving.status import Status

_SHIFTS = 9


def stress(
    result: Result,
    X: api.Table | Dataset,
    Y: api.Table | None = None,
    *,
    weights: str | ArrayLike | None = None,
    shifts: ArrayLike | None = None,
    baseline: Result | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Return the worst-case loss of `fit` and of `radius_0`, by the Wasserstein distance of the shift.

    The `baseline` is by default a new fit at radius 0, with the result's options and any given here. A result
    keeps no extension, so give `extend` again. `attrs["break_even"]` is the shift from which the fit is
    better.
    """
    evidence = Evidence.of(result, X, Y, weights)
    if baseline is None:
        options = evidence.settings.model_dump(include=set(MODEL_OPTIONS)) | options | {"radius": 0}
        if (baseline := api.fit(result.model, evidence.data, **options)).status is not Status.OPTIMAL:
            raise SolveError(baseline)
    plain = Evidence.of(baseline, evidence.data, None, None)
    if not np.allclose(plain.units.y.scale, evidence.units.y.scale):
        raise InputError("The baseline must have the fit's scale, or their losses cannot be compared.")

    rate, plain_rate = _rate(evidence, evidence), _rate(plain, evidence)
    is_flatter = plain_rate - rate > 1e-6 * plain_rate
    break_even = max(evidence.loss - plain.loss, 0) / (plain_rate - rate) if is_flatter else None
    if shifts is None:
        shifts = np.linspace(0, 2 * max(result.radius or 0, break_even or 0) or 1, _SHIFTS)
    index = pd.Index(np.ravel(shifts).astype(np.float64), name="shift")
    if not all(0 <= shift < np.inf for shift in index):
        raise InputError("Each shift must be a finite number of at least 0.")
    table = pd.DataFrame(
        {"fit": evidence.loss + rate * index, "radius_0": plain.loss + plain_rate * index}, index
    )
    table.attrs = {"break_even": break_even}
    return table


def _rate(evidence: Evidence, judge: Evidence) -> float:
    """Return how fast the loss can rise with the shift, in the judge's norm: κ, or the steepest slope."""
    if isinstance(fit := evidence.fit, LinearFit):
        return float(corner_norms(judge.B_tilde(fit) / judge.costs, judge.order).max())
    return steepest(fit.slopes, judge.units, judge.order)
