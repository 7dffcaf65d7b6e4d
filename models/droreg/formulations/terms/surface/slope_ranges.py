"""The least and the greatest slope that a convex fit allows at a row x.

They are the extremes of each entry of ξ, among the allowed planes, subject to

    g_j ≥ f(x) + ⟨ξ, X_j − x⟩    for every point j.

A concave fit is turned upside down first.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from droreg._util import progress
from droreg._util.blocks import blocks
from droreg.aliases import Floats, Ints
from droreg.formulations.terms.allowed_planes import AllowedPlanes
from droreg.formulations.terms.surface.blocking import Blockers
from droreg.formulations.terms.surface.projection import Halfspaces
from droreg.formulations.terms.surface.slope_program import SlopeProgram

if TYPE_CHECKING:
    from droreg.formulations.terms.surface.fitted import FittedSurface

_ENTRIES_PER_LP = 2000


class TouchingPlanes:
    """The allowed planes that touch a surface at each of some rows, and that cross it nowhere."""

    def __init__(self, surface: FittedSurface, X: Floats, allowed: AllowedPlanes, y_spread: float) -> None:
        # Slopes are measured in the range of the fitted values, over the range of their predictor.
        spans = np.ptp(surface.points, axis=0)
        x_span = np.where(spans > 0, spans, 1)
        # The values are only accurate beside the response's spread. In a flat fit, their range is rounding.
        y_span = surface.curvature * max(float(np.ptp(surface.values)), y_spread)
        self._surface = surface
        self._unit = y_span / x_span
        self._allowed = allowed.per(self._unit)

        self._distinct, row_of = np.unique(X, axis=0, return_inverse=True)
        self._row_of = row_of.ravel()
        at_rows = surface.evaluate(self._distinct).ravel()
        centre, middle = surface.points.mean(axis=0), surface.values.mean()
        self._points, self._x = ((each - centre) / x_span for each in (surface.points, self._distinct))
        self._values, self._heights = ((each - middle) / y_span for each in (surface.values, at_rows))

        normals, limits = allowed.rows_at(self._distinct, at_rows, surface.curvature)
        lengths = np.linalg.norm(normals * self._unit, axis=2)
        lengths[lengths == 0] = 1
        self._rows = Halfspaces(normals * self._unit / lengths[..., None], limits / lengths)

    def slope_ranges(self) -> Floats:
        """Return the least slopes and the greatest, by row and predictor."""
        found = np.empty((2, *self._x.shape))
        if len(self._unit) == 1 and not self._rows.rooms.size:
            chords = _chord_ranges(self._points.ravel(), self._values, self._x.ravel(), self._heights)
            found[..., 0] = chords.clip(*self._allowed.box)
        else:
            for rows, program in self._programs():
                for (side, sign), j in product(enumerate((1, -1)), range(len(self._unit))):
                    found[side, rows, j] = program.extremes(j, sign)
        return np.asarray(np.sort(found * self._unit, axis=0)[:, self._row_of])

    def price_ranges(self, pairs: Sequence[tuple[int, int]]) -> Floats:
        """Return the least and the greatest −ξ_j / ξ_k, by row and pair, where ξ_j ≥ 0 ≥ ξ_k."""
        found = np.empty((2, len(self._x), len(pairs)))
        axes = np.diag(np.sign(self._unit))
        for rows, program in self._programs():
            for at, (j, k) in enumerate(pairs):
                least, inverse = (
                    program.least_ratios(axes[j], -axes[k]),
                    program.least_ratios(-axes[k], axes[j]),
                )
                with np.errstate(divide="ignore"):
                    found[:, rows, at] = np.array([least, 1 / inverse]) * self._unit[j] / self._unit[k]
        return found[:, self._row_of]

    def _programs(self) -> Iterator[tuple[Ints, SlopeProgram]]:
        """Yield some of the rows, and the LP over their planes."""
        progress.begin("Finding the range of each slope")
        count, width = self._x.shape
        own = self._surface.slopes_at(self._distinct)[..., 0] / self._unit
        blockers = Blockers(self._points, self._values, 1, n_groups=2 * width)
        for rows in np.array_split(np.arange(count), min(1 + count * width**2 // _ENTRIES_PER_LP, count)):
            bounds = Halfspaces.of_bounds(*(np.tile(side, (len(rows), 1)) for side in self._allowed.box))
            stated = bounds.followed_by(self._rows.take(rows)).from_inside(own[rows])
            blocking = partial(blockers.rows, self._x[rows], self._heights[rows], own[rows])
            yield rows, SlopeProgram(own[rows], stated, blocking, self._allowed)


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
