"""One LP over the slopes of many planes, each of which is in a small convex set of its own.

The sets are given as for a projection. Their rows, and tangents to the ball, are added as they are violated.
"""

import highspy
import numpy as np

from droreg.aliases import Floats, Ints, Mask
from droreg.formulations.terms.allowed_planes import AllowedPlanes
from droreg.formulations.terms.surface.projection import ALLOWED_VIOLATION, BlockingRows, Halfspaces

_FAR = 1e6  # A step that would gain by going further than this is taken to be unbounded.
_BALL_TOLERANCE = 1e-8
_MAX_ROUNDS = 500
_MAX_RATIOS = 50
_NO_SLOPE = 1e-7
_OPTIONS: dict[str, bool | float | str] = {
    "output_flag": False,
    "presolve": "off",
    "primal_feasibility_tolerance": ALLOWED_VIOLATION,
    "dual_feasibility_tolerance": ALLOWED_VIOLATION,
    "small_matrix_value": 1e-12,
    "simplex_dual_edge_weight_strategy": 1,  # Devex, which needs no new start after rows are added
}


class SlopeProgram:
    """Its columns are the steps from `inside`, and then the ball's radius."""

    def __init__(self, inside: Floats, rows: Halfspaces, blocking: BlockingRows, ball: AllowedPlanes) -> None:
        self._inside = inside
        self._blocking = blocking
        self._ball = ball
        self._sets = np.arange(len(inside))
        self._highs = highspy.Highs()  # type: ignore[no-untyped-call]
        for name, value in _OPTIONS.items():
            self._highs.setOptionValue(name, value)
        far = np.full(inside.size + 1, _FAR)
        self._highs.addVars(len(far), -far, far)
        self._add(self._sets, rows, np.isfinite(rows.rooms))

    def extremes(self, j: int, sign: int) -> Floats:
        """Return entry j of the slope that minimises `sign` times it, in each set. A failure gives NaN."""
        cost = np.zeros(self._inside.shape)
        cost[:, j] = sign
        slopes = self._cheapest(cost)
        reduced_costs = np.reshape(self._highs.getSolution().col_dual[:-1], slopes.shape)
        return np.where(
            (np.abs(reduced_costs) > 10 * ALLOWED_VIOLATION).any(axis=1), -sign * np.inf, slopes[:, j]
        )

    def least_ratios(self, top: Floats, bottom: Floats) -> Floats:
        """Return the least ⟨top, ξ⟩ / ⟨bottom, ξ⟩ in each set, where neither is negative, or NaN.

        Dinkelbach's method minimises ⟨top − ratio × bottom, ξ⟩, at the least ratio so far.
        """
        ratios = np.full(len(self._inside), np.inf)
        for _ in range(_MAX_RATIOS):
            is_known = np.isfinite(ratios)[:, None]
            cost = np.where(is_known, top - np.where(is_known, ratios[:, None], 0) * bottom, -bottom)
            slopes = self._cheapest(cost / np.abs(cost).max(axis=1, keepdims=True))
            if np.isnan(slopes).any():
                break
            above, below = np.maximum(slopes @ top, 0), slopes @ bottom
            above[(above < _NO_SLOPE) | (below > _FAR / 2)] = 0
            found = np.divide(above, below, out=np.full(len(ratios), np.inf), where=below > _NO_SLOPE)
            if not (found < ratios * (1 - _BALL_TOLERANCE)).any():
                return ratios
            ratios = np.minimum(ratios, found)
        return np.full(len(ratios), np.nan)

    def flattest(self) -> Floats:
        """Return slopes of which the largest norm is as small as it can be. A failure gives NaN."""
        self._highs.changeColBounds(self._inside.size, 0, np.inf)
        return self._minimise(np.append(np.zeros(self._inside.size), 1), cuts_ball=True)

    def _cheapest(self, cost: Floats) -> Floats:
        """Return the slope of least cost in each set, within the ball as it is."""
        radius = max(self._ball.radius, float(self._ball.norms(self._inside).max()))
        self._highs.changeColBounds(self._inside.size, *[min(radius, _FAR)] * 2)
        return self._minimise(np.append(cost, 0), cuts_ball=not self._ball.is_box)

    def _minimise(self, cost: Floats, cuts_ball: bool) -> Floats:
        highs, ball, inside = self._highs, self._ball, self._inside
        highs.changeColsCost(len(cost), np.arange(len(cost), dtype=np.int32), cost)
        steps = np.full(inside.shape, np.nan)
        for _ in range(_MAX_ROUNDS):
            if not self._is_solved():
                return np.full(inside.shape, np.nan)
            *flat, radius = highs.getSolution().col_value
            before, steps = steps, np.reshape(flat, inside.shape)
            # A set whose step has not moved since its rows were last added needs no more.
            if not len(sets := self._sets[(steps != before).any(axis=1)]):
                break
            rows = self._blocking(sets, steps[sets])
            count = self._add(sets, rows, rows.slacks(steps[sets]) < -10 * ALLOWED_VIOLATION)
            if cuts_ball:
                normals = ball.normals(inside + steps)[:, None]
                tangents = Halfspaces(normals, -np.vecdot(normals, inside[:, None]))
                is_outside = ball.norms(inside + steps) > radius * (1 + _BALL_TOLERANCE) + ALLOWED_VIOLATION
                count += self._add(self._sets, tangents, is_outside[:, None], less_radius=True)
            if not count:
                break
        return np.asarray(inside + steps)

    def _is_solved(self) -> bool:
        """An old basis can be too ill-conditioned to go on from."""
        for _ in range(2):
            self._highs.run()
            if self._highs.getModelStatus() == highspy.HighsModelStatus.kOptimal:
                return True
            self._highs.clearSolver()
        return False

    def _add(self, sets: Ints, rows: Halfspaces, is_added: Mask, less_radius: bool = False) -> int:
        owners = sets[is_added.nonzero()[0]]
        count, width = len(owners), self._inside.shape[1]
        columns = np.column_stack(
            [owners[:, None] * width + np.arange(width), np.full(count, self._inside.size)]
        )
        entries = np.column_stack([rows.normals[is_added], np.full(count, -float(less_radius))])
        starts = np.arange(count, dtype=np.int32) * (width + 1)
        self._highs.addRows(
            count,
            np.full(count, -np.inf),
            rows.rooms[is_added],
            entries.size,
            starts,
            columns.ravel().astype(np.int32),
            entries.ravel(),
        )
        return count
