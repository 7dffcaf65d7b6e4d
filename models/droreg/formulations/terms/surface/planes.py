"""The upper envelope of many planes, without ever holding planes × points numbers."""

import math
from collections.abc import Iterator

import numpy as np
import scipy  # It loads each of its packages on first use.

from droreg._util.blocks import blocks, map_blocks
from droreg.aliases import Floats, Ints

# Planes this close, as a share of a typical difference in value, differ only by a solver's tolerance.
_TIED = 1e-6
_EQUALLY_NEAR = 1 + 1e-9
_TILE = 4096  # columns


class Planes:
    """Plane i is values[i] + ⟨slopes[i], x − points[i]⟩."""

    def __init__(self, points: Floats, values: Floats, slopes: Floats) -> None:
        self._points = points
        self._values = values
        self._slopes = slopes
        # Measuring from the middle of the data keeps the digits that a large offset in x would take.
        self._centre = np.median(points, axis=0)
        self._at_centre = values + np.einsum("ij,ij->i", slopes, self._centre - points)

    def nearest_ceilings(
        self, ceilings: Floats, skipped: Ints | None = None, precision: type[np.floating] = np.float64
    ) -> tuple[Ints, Floats]:
        """Return, for each plane, the point whose ceiling is least far above it, and how far that is.

        `skipped` lists pairs of a plane and a point to pass over.
        """
        ones = np.ones(len(self._values))
        level = np.median(ceilings)
        planes = np.column_stack([-self._slopes, level - self._at_centre, ones])
        points = np.vstack([(self._points - self._centre).T, ones, ceilings - level])
        return least_products(planes.astype(precision), points.astype(precision), skipped)

    def highest(self, X: Floats) -> Ints:
        """Return the plane on top at each row of X."""
        if X.shape[1] == 1:
            lines, takeovers = _upper_hull(self._slopes[:, 0], self._at_centre)
            return lines[np.searchsorted(takeovers, (X - self._centre)[:, 0])]
        points = np.column_stack([X - self._centre, np.ones(len(X))])
        return least_products(points, -np.vstack([self._slopes.T, self._at_centre]))[0]

    def supporting(self, X: Floats) -> Ints:
        """Return a plane on top at each row of X, chosen so that rounding cannot decide.

        At one of the points, it is that point's own. Elsewhere, of the planes that tie for the top, it is
        that of the nearest point, and of points that are equally near, the first.
        """
        spreads = self._points.std(axis=0)
        points, new = ((Z - self._centre) / np.where(spreads > 0, spreads, 1.0) for Z in (self._points, X))
        deviations = np.abs(self._values - np.median(self._values))
        tolerance = _TIED * np.quantile(deviations[deviations > 0], 0.75) if deviations.any() else 0.0
        chosen = np.empty(len(X), dtype=np.intp)
        for rows, planes, heights in self._contenders(X):
            is_tied = heights >= heights.max(axis=1, keepdims=True) - tolerance
            row, place = is_tied.nonzero()
            distances = np.full(heights.shape, np.inf)
            distances[row, place] = np.square(points[planes[row, place]] - new[rows[row]]).sum(axis=1)
            is_nearest = distances <= _EQUALLY_NEAR * distances.min(axis=1, keepdims=True)
            chosen[rows] = planes[np.arange(len(rows)), is_nearest.argmax(axis=1)]
        offsets, nearest = scipy.spatial.KDTree(self._points).query(
            X, p=np.inf, distance_upper_bound=np.finfo(float).tiny
        )
        return np.where(offsets == 0, nearest, chosen)

    def _contenders(self, X: Floats) -> Iterator[tuple[Ints, Ints, Floats]]:
        """Yield some rows of X (down), the planes that can be on top at each (across), and their heights."""
        centred = X - self._centre
        count = len(self._values)
        if X.shape[1] == 1:  # Only the points on either side can.
            order = np.argsort(self._points[:, 0])
            right = np.searchsorted(self._points[order, 0], X[:, 0])
            planes = order[np.column_stack([right - 1, right]).clip(0, count - 1)]
            yield np.arange(len(X)), planes, self._at_centre[planes] + self._slopes[planes, 0] * centred
            return
        for rows in blocks(len(X), width=count):
            heights = self._at_centre + centred[rows] @ self._slopes.T
            yield rows, np.broadcast_to(np.arange(count), heights.shape), heights

    def envelope(self, X: Floats) -> Floats:
        """Return the height of the plane on top at each row of X."""
        return self.heights(self.highest(X), X)

    def heights(self, planes: Ints, X: Floats) -> Floats:
        """Return the height of one plane at each row of X."""
        rises = np.einsum("ij,ij->i", self._slopes[planes], X - self._points[planes])
        return np.asarray(self._values[planes] + rises)


def _upper_hull(slopes: Floats, intercepts: Floats) -> tuple[Ints, Floats]:
    """Return the lines that are ever on top, from left to right, and the x where each next one takes over."""
    order = np.lexsort((intercepts, slopes))
    order = order[np.append(np.diff(slopes[order]) > 0, True)]  # the highest of parallel lines
    slope = slopes.tolist()
    intercept = intercepts.tolist()
    lines: list[int] = []
    starts: list[float] = []
    for line in order.tolist():
        start = -np.inf
        while lines:
            start = (intercept[lines[-1]] - intercept[line]) / (slope[line] - slope[lines[-1]])
            if start > starts[-1]:
                break
            lines.pop()
            starts.pop()
        lines.append(line)
        starts.append(start)
    return np.array(lines), np.array(starts[1:])


def least_products(left: Floats, right: Floats, skipped: Ints | None = None) -> tuple[Ints, Floats]:
    """Return the column of each row's least entry of `left @ right`, and that entry.

    `skipped` lists places (row, column) to pass over. A row that has no other gets infinity.
    """
    places = np.zeros(len(left), dtype=np.intp)
    least = np.full(len(left), np.inf)
    width = math.ceil(right.shape[1] / math.ceil(right.shape[1] / _TILE))
    tiles = [
        np.ascontiguousarray(right[:, first : first + width]) for first in range(0, right.shape[1], width)
    ]
    # Sorted by tile and then by row, the skipped places of one product are a run.
    down, across = np.zeros((2, 0), dtype=np.intp) if skipped is None else skipped.T
    codes = np.sort((across // width * len(left) + down) * width + across % width)

    def search(rows: Ints) -> None:
        own = slice(rows[0], rows[-1] + 1)
        firsts = (np.arange(len(tiles)) * len(left) + rows[0]) * width
        runs = np.searchsorted(codes, [firsts, firsts + len(rows) * width]).T.tolist()
        found = np.empty((len(tiles), len(rows)), dtype=np.intp)
        entries = np.empty(found.shape)
        products = np.empty((len(rows), width), dtype=left.dtype)
        for at, (tile, (start, end)) in enumerate(zip(tiles, runs, strict=True)):
            if tile.shape[1] < width:
                products[:, tile.shape[1] :] = np.inf
            np.matmul(left[own], tile, out=products[:, : tile.shape[1]])
            products.put(codes[start:end] - firsts[at], np.inf)
            found[at] = products.argmin(axis=1)
            entries[at] = products[rows - rows[0], found[at]]
        best = entries.argmin(axis=0), rows - rows[0]
        places[own], least[own] = best[0] * width + found[best], entries[best]

    map_blocks(search, len(left), width)
    return places, least
