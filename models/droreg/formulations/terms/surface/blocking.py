"""The convexity rows that first block a change of a plane's slope, found without listing the others."""

import numpy as np

from droreg._util.blocks import map_blocks
from droreg.aliases import Floats, Ints
from droreg.formulations.terms.surface.projection import ALLOWED_VIOLATION, Halfspaces

_TILE = 4096


class Blockers:
    """The points of a convex fit, or with a `curvature` of −1 a concave one, that its planes must not cross.

    They are partitioned into groups, and each group offers the one row that blocks a step soonest.
    """

    def __init__(self, points: Floats, values: Floats, curvature: int, n_groups: int) -> None:
        n = len(points)
        self._points = points
        self._values = values
        self._curvature = curvature
        n_groups = min(n_groups, n)
        self._groups = np.resize(np.arange(n), (-(-n // max(n_groups, 1)), n_groups)).T
        lifted = np.vstack([points.T, np.ones(n), values])[:, self._groups]
        # Each product covers whole groups, and few enough of them to stay in the processor's cache.
        parts = np.array_split(np.arange(n_groups), min(1 + self._groups.size // _TILE, n_groups or 1))
        self._tiles = [lifted[:, part].reshape(len(lifted), -1) for part in parts]

    def rows(self, X: Floats, heights: Floats, slopes: Floats, sets: Ints, steps: Floats) -> Halfspaces:
        """Planes have these heights and slopes at X. Return rows on the steps of those in `sets`."""
        sign = self._curvature
        X, heights, slopes, ones = X[sets], heights[sets], slopes[sets], np.ones(len(sets))
        # Times a column (X_j, 1, g_j), these give how far a step raises a plane there, and its room to rise.
        rises = sign * np.column_stack([steps, -(steps * X).sum(axis=1), 0 * ones])
        rooms = sign * np.column_stack([-slopes, (slopes * X).sum(axis=1) - heights, ones])
        length = self._groups.shape[1]

        def soonest(rows: Ints) -> Ints:
            found = []
            for tile in self._tiles:
                ratios = rooms[rows] @ tile
                np.clip(ratios, ALLOWED_VIOLATION, None, out=ratios)
                np.divide(rises[rows] @ tile, ratios, out=ratios)
                found.append(ratios.reshape(len(rows), tile.shape[1] // length, length).argmax(axis=2))
            return np.hstack(found)

        places = np.vstack(map_blocks(soonest, len(sets), 2 * self._tiles[0].shape[1]))
        others = self._groups[np.arange(len(self._groups)), places]
        pairs = Halfspaces(
            sign * (self._points[others] - X[:, None]), sign * (self._values[others] - heights[:, None])
        )
        return pairs.from_inside(slopes)
