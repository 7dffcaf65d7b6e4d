"""The least and the greatest slope that a convex fit allows at a row x.

They are the extremes of each entry of ξ, among the allowed planes, subject to

    g_j ≥ f(x) + ⟨ξ, X_j − x⟩    for every point j.

A concave fit is turned upside down first.
"""

from functools import partial
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from droreg._util import progress
from droreg._util.blocks import blocks
from droreg.aliases import Floats
from droreg.formulations.terms.allowed_planes import AllowedPlanes
from droreg.formulations.terms.surface.blocking import Blockers
from droreg.formulations.terms.surface.projection import Halfspaces
from droreg.formulations.terms.surface.slope_program import SlopeProgram

if TYPE_CHECKING:
    from droreg.formulations.terms.surface.fitted import FittedSurface

_ENTRIES_PER_LP = 2000


def slope_ranges(surface: FittedSurface, X: Floats, allowed: AllowedPlanes, y_spread: float) -> Floats:
    """Return the least slopes and the greatest, by row and predictor."""
    # Slopes are measured in the range of the fitted values, over the range of their predictor.
    spans = np.ptp(surface.points, axis=0)
    x_span = np.where(spans > 0, spans, 1)
    # The values are only accurate beside the response's spread. In a flat fit, their range is rounding.
    y_span = surface.curvature * max(float(np.ptp(surface.values)), y_spread)
    unit = y_span / x_span
    allowed = allowed.per(unit)

    distinct, row_of = np.unique(X, axis=0, return_inverse=True)
    points, x = ((each - surface.points.mean(axis=0)) / x_span for each in (surface.points, distinct))
    at_rows = surface.evaluate(distinct).ravel()
    values, heights = ((each - surface.values.mean()) / y_span for each in (surface.values, at_rows))
    if len(unit) == 1:
        found = _chord_ranges(points.ravel(), values, x.ravel(), heights).clip(*allowed.box)[..., None]
    else:
        blockers = Blockers(points, values, 1, n_groups=2 * len(unit))
        found = _plane_ranges(blockers, x, heights, surface.slopes_at(distinct)[..., 0] / unit, allowed)
    return np.asarray(np.sort(found * unit, axis=0)[:, row_of.ravel()])


def _chord_ranges(points: Floats, values: Floats, x: Floats, heights: Floats) -> Floats:
    """With one predictor, the range is from the steepest chord on the left to the flattest on the right."""
    order = np.argsort(points)
    bends = np.diff(np.diff(values[order]) / np.diff(points[order]), prepend=-np.inf, append=np.inf)
    knots = order[bends > 1e-7]  # The chord to any other point is between those to two of these.
    ranges = np.empty((2, len(x)))
    for rows in blocks(len(x), len(knots)):
        runs = points[knots] - x[rows, None]
        chords = (values[knots] - heights[rows, None]) / np.where(runs == 0, 1, runs)
        ranges[0, rows] = chords.max(axis=1, where=runs < 0, initial=-np.inf)
        ranges[1, rows] = chords.min(axis=1, where=runs > 0, initial=np.inf)
    return ranges


def _plane_ranges(
    blockers: Blockers, x: Floats, heights: Floats, own: Floats, allowed: AllowedPlanes
) -> Floats:
    """With several predictors, each end of a range is an LP's optimum. `own` has a slope that is allowed."""
    progress.begin("Finding the range of each slope")
    count, width = x.shape
    ranges = np.empty((2, count, width))
    for rows in np.array_split(np.arange(count), min(1 + count * width**2 // _ENTRIES_PER_LP, count)):
        bounds = Halfspaces.of_bounds(*(np.tile(side, (len(rows), 1)) for side in allowed.box))
        blocking = partial(blockers.rows, x[rows], heights[rows], own[rows])
        program = SlopeProgram(own[rows], bounds.from_inside(own[rows]), blocking, allowed)
        for (side, sign), j in product(enumerate((1, -1)), range(width)):
            ranges[side, rows, j] = program.extremes(j, sign)
    return ranges
