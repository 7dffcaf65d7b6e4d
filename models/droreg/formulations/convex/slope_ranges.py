"""The least and the greatest slope that a convex fit allows at a row x.

They are the extremes of each entry of ξ, within its bounds and the penalty's ball, subject to

    g_j ≥ f(x) + ⟨ξ, X_j − x⟩    for every point j.

A concave fit is turned upside down first.
"""

import highspy
import numpy as np

from droreg._util import progress
from droreg._util.blocks import blocks
from droreg.aliases import Floats
from droreg.formulations.convex.fit import ConvexFit
from droreg.formulations.convex.projection import Ball
from droreg.lazy.norms.lp import norm_gradient, remaining_norm, vector_norms

# Slopes are measured in the range of the fitted values, over the range of their predictor.
_ROUNDING = 1e-10
_BALL_TOLERANCE = 1e-7
_MOST_CUTS = 500
_SETTLED = highspy.HighsModelStatus.kOptimal, highspy.HighsModelStatus.kUnbounded


def slope_ranges(
    fit: ConvexFit, X: Floats, bounds: Floats, ball: Ball, y_spread: float
) -> tuple[Floats, Floats]:
    """`bounds` has a low and a high for each predictor. A linear predictor's range is its coefficient."""
    is_curved = ~fit.is_linear
    own = fit.slopes_at(X)[..., 0]
    x_span = np.where(np.ptp(fit.points, axis=0) > 0, np.ptp(fit.points, axis=0), 1)
    # The values are only accurate beside the response's spread. In a flat fit, their range is rounding.
    y_span = fit.curvature * max(float(np.ptp(fit.values)), y_spread)
    unit = y_span / x_span

    distinct, row_of = np.unique(X[:, is_curved], axis=0, return_inverse=True)
    points, x = ((each - fit.points.mean(axis=0)) / x_span for each in (fit.points, distinct))
    values, heights = ((each - fit.values.mean()) / y_span for each in (fit.values, fit.envelope(distinct)))
    used = float(vector_norms(np.append(fit.coef.ravel() * ball.weights[fit.is_linear], 0), ball.order))
    ball = Ball(
        (ball.weights[is_curved] * np.abs(unit)), ball.order, remaining_norm(ball.radius, used, ball.order)
    )
    # The ball lies within this box, and for the ℓ∞ norm or one predictor it is the box.
    side = np.divide(ball.radius, ball.weights, out=np.full(len(unit), np.inf), where=ball.weights > 0)
    lower, upper = np.sort(bounds[is_curved].T / unit, axis=0).clip(-side, side)

    if len(unit) == 1:
        found = _chord_ranges(points.ravel(), values, x.ravel(), heights).clip(lower, upper)[..., None]
    else:
        planes = _SupportingPlanes(points, values, lower, upper, ball)
        found = np.stack([planes.ranges(*row) for row in zip(x, heights, strict=True)], axis=1)
    low, high = own.copy(), own.copy()
    least, greatest = np.sort(found * unit, axis=0)[:, row_of.ravel()]
    # The fit's own slope is allowed, though it meets the rows only to a solver's tolerance.
    low[:, is_curved] = np.minimum(least, own[:, is_curved])
    high[:, is_curved] = np.maximum(greatest, own[:, is_curved])
    return low, high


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

    def __init__(self, points: Floats, values: Floats, lower: Floats, upper: Floats, ball: Ball) -> None:
        progress.begin("Finding the range of each slope")
        self._ball = ball
        self._ball_tolerance = _BALL_TOLERANCE * ball.weights.sum()  # That is how well HiGHS meets a cut.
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
        ball = self._ball
        self._highs.changeColsCost(len(self._columns), self._columns, sign * 1.0 * (self._columns == j))
        for _ in range(_MOST_CUTS):
            if (status := self._solve()) != highspy.HighsModelStatus.kOptimal:
                return -sign * np.inf if status == highspy.HighsModelStatus.kUnbounded else np.nan
            slope = np.array(self._highs.getSolution().col_value[:-1])
            if vector_norms(ball.weights * slope, ball.order) <= ball.radius + self._ball_tolerance:
                break
            normal = ball.weights * norm_gradient(ball.weights * slope, ball.order)
            size = np.abs(normal).max()
            self._add_row(np.append(normal / size, 0), ball.radius / size)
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
