"""The upper envelope of many planes, without ever holding planes × points numbers."""

from collections.abc import Iterator

import numpy as np

from droreg.aliases import Floats, Ints
from droreg.blocks import blocks


class Planes:
    """Plane i is values[i] + ⟨slopes[i], x − points[i]⟩."""

    def __init__(self, points: Floats, values: Floats, slopes: Floats) -> None:
        self._points, self._values, self._slopes = points, values, slopes
        # Measuring from the middle of the data keeps the digits that a large offset in x would take.
        self._centre = np.median(points, axis=0)
        self._at_centre = values + np.einsum("ij,ij->i", slopes, self._centre - points)

    def clearances(self) -> Iterator[tuple[Ints, Floats]]:
        """Yield blocks of planes (down), and how far above them the value at each point lies (across)."""
        ones = np.ones(len(self._values))
        planes = np.column_stack([-self._slopes, -self._at_centre, ones])
        points = np.vstack([(self._points - self._centre).T, ones, self._values])
        for block in blocks(len(ones), width=len(ones)):
            yield block, planes[block] @ points

    def highest(self, X: Floats) -> Ints:
        """Return the plane on top at each row of X."""
        if X.shape[1] == 1:
            lines, takeovers = _upper_hull(self._slopes[:, 0], self._at_centre)
            return lines[np.searchsorted(takeovers, (X - self._centre)[:, 0])]
        top = np.empty(len(X), dtype=np.intp)
        for rows in blocks(len(X), width=len(self._values)):
            heights = self._at_centre[:, None] + self._slopes @ (X[rows] - self._centre).T
            top[rows] = heights.argmax(axis=0)
        return top

    def envelope(self, X: Floats) -> Floats:
        """Return the height of the plane on top at each row of X."""
        top = self.highest(X)
        return np.asarray(self._values[top] + np.einsum("ij,ij->i", self._slopes[top], X - self._points[top]))


def _upper_hull(slopes: Floats, intercepts: Floats) -> tuple[Ints, Floats]:
    """Return the lines that are ever on top, from left to right, and the x where each next one takes over."""
    order = np.lexsort((intercepts, slopes))
    order = order[np.append(np.diff(slopes[order]) > 0, True)]  # the highest of parallel lines
    slope, intercept = slopes.tolist(), intercepts.tolist()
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
