"""What the robustness bought: the worst-case loss as the shift grows, beside that of the radius-0 fit."""

import math
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from drodata import Dataset
from droreg._util.terminal import progress_shown
from droreg.analysis.pairing import Pairing
from droreg.analysis.rebuilding import rebuilt, solved
from droreg.errors import InputError
from droreg.formulations.sample import Table
from droreg.results.result import Fitted, Result

_SHIFTS = 9
_ADVICE = "Give the same extension again, with --extend (in Python, extend=, or else a baseline=)."


def stress(
    result: Fitted,
    X: Table | Dataset,
    Y: Table | None = None,
    *,
    weights: str | ArrayLike | None = None,
    table: pd.DataFrame | None = None,
    shifts: ArrayLike | None = None,
    baseline: Fitted | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Return a fit's worst-case loss as the data shifts, beside that of a fit with no robustness.

    Args:
        result: A `Result`, or a fitted estimator.
        X: The predictors that it was fitted to, or their `drodata.Dataset`. Other data is refused.
        Y: The responses that it was fitted to.
        weights: The weights that it was fitted with, if any.
        table: Further columns, if an extension reads them.
        shifts: The Wasserstein distances to report, in scaled units. By default they suit the fit's radius.
        baseline: The fit to compare with. By default it is a new one at radius 0.
        **options: Fields of `Settings` for that new fit. A result keeps no extension, so give `extend` again.
            An estimator brings its own.

    Returns:
        The columns `fit` and `radius_0`, by shift. The fit is the better from the shift
        `attrs["break_even"]`, up to `attrs["better_until"]` if that is set. If `attrs["is_upper_bound"]`, the
        figures only bound the worst cases.
    """
    pairing = Pairing.of(result, X, Y, weights, table)
    levels, units = list(pairing.levels.values()), pairing.units
    for level in levels:
        level.require_declared_loss("The stress curve is")
    if baseline is None:
        baseline = _at_radius_zero(pairing, {"extend": getattr(result, "extend", None)} | options)
    plain = list(Pairing.of(baseline, pairing.data).levels.values())
    if len(plain) != len(levels):
        raise InputError(f"The fit has {len(levels)} levels, and the baseline {len(plain)}.")
    if not np.allclose(plain[0].units.y.scale, units.y.scale):
        raise InputError("The baseline must have the fit's scale, or their losses cannot be compared.")

    # Each worst case is a line in the shift. Both are measured in this fit's transport norm.
    (loss, rate), (plain_loss, plain_rate) = (_line(fits, levels) for fits in (levels, plain))
    excess = 0.0 if units.is_same_loss(loss, plain_loss) else loss - plain_loss
    saving = 0.0 if math.isclose(rate, plain_rate, rel_tol=1e-6) else plain_rate - rate
    break_even = max(excess, 0) / saving if saving > 0 else 0.0 if excess < 0 else None
    better_until = excess / saving if excess < 0 and saving < 0 else None
    if shifts is None:
        reach = max(pairing.result.radius or 0, break_even or 0, better_until or 0)
        shifts = np.linspace(0, 2 * reach or 1, _SHIFTS)
    index = pd.Index(np.ravel(shifts).astype(np.float64), name="shift")
    if not all(0 <= shift < np.inf for shift in index):
        raise InputError("Each shift must be a finite number of at least 0.")
    curve = pd.DataFrame({"fit": loss + rate * index, "radius_0": plain_loss + plain_rate * index}, index)
    curve.attrs = {"break_even": break_even, "better_until": better_until}
    curve.attrs["is_upper_bound"] = len(levels) > 1 or not pairing.is_attained
    return curve


def _line(fits: list[Pairing], levels: list[Pairing]) -> tuple[float, float]:
    """Return the loss of some fits, and its rise for each unit of shift, each summed over the levels."""
    rates = (float(level.rates_by_corner(each.fit).max()) for each, level in zip(fits, levels, strict=True))
    return sum(each.mean_loss for each in fits), sum(rates)


def _at_radius_zero(pairing: Pairing, given: dict[str, Any]) -> Result:
    """Solve the model that the fit came from, with no robustness. Any other model is refused."""
    sample, settings, deadline = rebuilt(pairing, given, _ADVICE)
    with progress_shown(not settings.tee):
        baseline = solved(sample, settings, 0.0, deadline)
    if baseline.radius:
        raise InputError("The extension sets the radius, so there is no fit at radius 0. Give a baseline.")
    return baseline
