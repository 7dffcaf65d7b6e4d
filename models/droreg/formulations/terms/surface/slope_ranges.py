"""The least and the greatest slope that a convex fit allows at a row x.

They are the extremes of each entry of ξ, among the allowed planes, subject to

    g_j ≥ f(x) + ⟨ξ, X_j − x⟩    for every point j.

A concave fit is turned upside down first.
"""

from typing import TYPE_CHECKING

import highspy
import numpy as np

from droreg._util import progress
from droreg._util.blocks import blocks
from droreg.aliases import Floats
from droreg.formulations.terms.allowed_planes import AllowedPlanes

if TYPE_CHECKING:
    from droreg.formulations.terms.surface.fitted import FittedSurface

# Slopes are measured in the range of the fitted values, over the range of their predictor.
_ROUNDING = 1e-10
_BALL_TOLERANCE = 1e-7
_MOST_CUTS = 500
_SETTLED = highspy.HighsModelStatus.kOptimal, highspy.HighsModelStatus.kUnbounded


def slope_ranges(surface: FittedSurface, X: Floats, allowed: AllowedPlanes, y_spread: float) -> Floats:
    """Return the least slopes and the greatest, by row and predictor."""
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
        planes = _SupportingPlanes(points, values, allowed)
        found = np.stack([planes.ranges(*row) for row in zip(x, heights, strict=True)], axis=1)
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


class _SupportingPlanes:
    """One LP over the planes b + ⟨ξ, ·⟩ that are under every point. Each row x only changes its last row."""

    def __init__(self, points: Floats, values: Floats, allowed: AllowedPlanes) -> None:
        progress.begin("Finding the range of each slope")
        lower, upper = allowed.box
        self._allowed = allowed
        self._ball_tolerance = _BALL_TOLERANCE * allowed.prices.sum()  # That is how well HiGHS meets a cut.
        self._columns = np.arange(len(lower) + 1, dtype=np.int32)
        self._highs = highspy.Highs()  # type: ignore[no-untyped-call]
        self._highs.setOptionValue("output_flag", False)
        self._highs.setOptionValue("presolve", "off")
        self._highs.addVars(len(self._columns), np.append(lower, -np.inf), np.append(upper, np.inf))
        for point, value in zip(points, values.tolist(), strict=True):
            self._add_row(np.append(point, 1), value)
        self._n_points = len(points)

    def ranges(self, x: Floats, height: float) -> Floats:
        """Return the least slopes, and the greatest, of the planes that reach this height at x."""
        self._add_row(-np.append(x, 1), _ROUNDING - height)
        found = np.array([[self._extreme(j, sign) for j in range(len(x))] for sign in (1, -1)])
        added = np.arange(self._n_points, self._highs.getNumRow(), dtype=np.int32)
        self._highs.deleteRows(len(added), added)
        return found

    def _extreme(self, j: int, sign: int) -> float:
        """Minimise sign × ξ_j, cutting off any answer that is outside the ball."""
        allowed = self._allowed
        self._highs.changeColsCost(len(self._columns), self._columns, sign * 1.0 * (self._columns == j))
        for _ in range(_MOST_CUTS):
            if (status := self._solve()) != highspy.HighsModelStatus.kOptimal:
                return -sign * np.inf if status == highspy.HighsModelStatus.kUnbounded else np.nan
            slope = np.array(self._highs.getSolution().col_value[:-1])
            if allowed.norms(slope) <= allowed.radius + self._ball_tolerance:
                break
            normal = allowed.normals(slope)
            size = np.abs(normal).max()
            self._add_row(np.append(normal / size, 0), allowed.radius / size)
        return float(slope[j])

    def _solve(self) -> highspy.HighsModelStatus:
        """A row that is just out of reach, by the tolerance of the fit's own solve, is lowered to it."""
        for room in (1e-7, 1e-6, 1e-5):
            self._highs.run()
            if (status := self._highs.getModelStatus()) in _SETTLED:
                break
            upper = self._highs.getRow(self._n_points)[2]
            self._highs.changeRowBounds(self._n_points, -np.inf, upper + room)
            self._highs.clearSolver()
        return status

    def _add_row(self, coefficients: Floats, upper: float) -> None:
        self._highs.addRow(-np.inf, upper, len(self._columns), self._columns, coefficients)
