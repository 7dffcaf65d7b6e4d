"""What the robustness bought: the worst-case loss as the shift grows, beside that of the radius-0 fit."""

import math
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
from droreg.result import Fitted, Result
from droreg.settings import MODEL_OPTIONS, Settings
from droreg.solving.deadline import Deadline
from droreg.solving.status import Status
from droreg.units import Units

_SHIFTS = 9
_ADVICE = "Give the same extension again, with --extend (in Python, extend=, or else a baseline=)."


def stress(
    result: Fitted,
    X: api.Table | Dataset,
    Y: api.Table | None = None,
    *,
    weights: str | ArrayLike | None = None,
    table: pd.DataFrame | None = None,
    shifts: ArrayLike | None = None,
    baseline: Fitted | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Return the worst-case loss of `fit` and of `radius_0`, by the Wasserstein distance of the shift.

    The `baseline` is by default a new fit at radius 0, with the result's options and any given here. A result
    keeps no extension, so give `extend` again, with any `table` that it reads. An estimator brings its own.
    The fit is the better from the shift `attrs["break_even"]`, up to `attrs["better_until"]` if that is set.
    """
    evidence = Evidence.of(result, X, Y, weights, table)
    evidence.require_declared_loss("The stress curve is")
    if baseline is None:
        baseline = _at_radius_zero(evidence, {"extend": getattr(result, "extend", None)} | options)
    plain = Evidence.of(baseline, evidence.data, None, None)
    if not np.allclose(plain.units.y.scale, evidence.units.y.scale):
        raise InputError("The baseline must have the fit's scale, or their losses cannot be compared.")

    rate, plain_rate = _rate(evidence, evidence), _rate(plain, evidence)
    excess = 0.0 if evidence.units.is_same_loss(evidence.loss, plain.loss) else evidence.loss - plain.loss
    saving = 0.0 if math.isclose(rate, plain_rate, rel_tol=1e-6) else plain_rate - rate
    break_even = max(excess, 0) / saving if saving > 0 else 0.0 if excess < 0 else None
    better_until = excess / saving if excess < 0 and saving < 0 else None
    if shifts is None:
        reach = max(evidence.result.radius or 0, break_even or 0, better_until or 0)
        shifts = np.linspace(0, 2 * reach or 1, _SHIFTS)
    index = pd.Index(np.ravel(shifts).astype(np.float64), name="shift")
    if not all(0 <= shift < np.inf for shift in index):
        raise InputError("Each shift must be a finite number of at least 0.")
    curve = pd.DataFrame(
        {"fit": evidence.loss + rate * index, "radius_0": plain.loss + plain_rate * index}, index
    )
    curve.attrs = {"break_even": break_even, "better_until": better_until}
    return curve


def _at_radius_zero(evidence: Evidence, given: dict[str, Any]) -> Result:
    """Solve the model that the fit came from, with no robustness. Any other model is refused."""
    result, recorded = evidence.result, evidence.settings.model_dump(include=set(MODEL_OPTIONS))
    if result.edits and given["extend"] is None:
        names = f" ({', '.join(result.edits.components)})" * bool(result.edits.components)
        raise InputError(f"This fit's model was extended or edited{names}. {_ADVICE}")
    deadline = Deadline(Settings.checked(recorded | given | {"model": result.model}).time_limit)

    def solved(options: dict[str, Any]) -> Result:
        if given.get("time_limit"):  # Both solves share it.
            options["time_limit"] = max(deadline.remaining, 1e-9)
        refit = api.fit(result.model, evidence.data, **options)
        if refit.status is not Status.OPTIMAL:
            raise SolveError(refit)
        return refit

    # A fit that was saved before edits were recorded may have had an extension too.
    if result.edits or result.edits is None:
        same = given | recorded | {"radius": result.radius, "slopes": "solver"}
        if not _is_optimum_of(result, solved(same), evidence.units):
            raise InputError(f"The model that was built again has another optimum than this fit's. {_ADVICE}")
    baseline = solved(recorded | given | {"radius": 0})
    if baseline.radius:
        raise InputError("The extension sets the radius, so there is no fit at radius 0. Give a baseline.")
    return baseline


def _is_optimum_of(result: Result, refit: Result, units: Units) -> bool:
    """A fit that was not proven best shows only that the optimum lies within its gap."""
    optimum, objective = refit.objective or 0.0, result.objective or 0.0
    gap = math.inf if result.gap is None else result.gap
    return units.is_same_loss(optimum, float(np.clip(optimum, objective - gap, objective + gap)))


def _rate(evidence: Evidence, judge: Evidence) -> float:
    """Return how fast the loss can rise with the shift, in the judge's norm: κ, or the steepest slope."""
    if isinstance(fit := evidence.fit, LinearFit):
        return float(corner_norms(judge.B_tilde(fit) / judge.costs, judge.order).max())
    return steepest(fit.slopes, judge.units, judge.order)
