"""The convexity rows of a fit with several predictors, as arrays: `plane_is_below` or `plane_is_above`."""

from collections.abc import Hashable, Iterator
from itertools import islice, permutations

import numpy as np
from scipy.spatial import KDTree

from droreg.aliases import Floats, Ints, Model
from droreg.formulations.convex.planes import Planes
from droreg.formulations.regression import regression_of
from droreg.lazy import Family, Rows

_STARTING_NEIGHBOURS = 8
_PAIRS_PER_POINT = 3


class AllPairs(Family):
    """curvature × (g_j − g_i − ⟨ξ_i, X_j − X_i⟩) ≥ 0. The key is (i, j), the positions of two points."""

    def __init__(self, block: Model, curvature: int) -> None:
        self.variables = [*block.value.values(), *block.slope.values()]
        self._points = list(block.points)
        self._curvature = curvature
        self._X: Floats = block.location.to_numpy()
        regression = regression_of(block)
        self._spread = regression.units.x.spread[~regression.sample.is_linear]

    def __len__(self) -> int:
        return len(self._X) * (len(self._X) - 1)

    def batch(self, keys: Ints) -> Rows:
        (i, j) = keys.T
        (n, d) = self._X.shape
        columns = np.column_stack([j, i, n + d * i[:, None] + np.arange(d)])
        coefficients = np.column_stack([np.ones(len(i)), -np.ones(len(i)), self._X[i] - self._X[j]])
        return Rows.of(columns, self._curvature * coefficients, lower=0)

    def every(self) -> Ints:
        return np.argwhere(~np.eye(len(self._X), dtype=bool))

    def examples(self, count: int) -> Ints:
        return np.array(list(islice(permutations(range(len(self._X)), 2), count)))

    def start(self) -> Ints:
        """Pair each point with its nearest neighbours."""
        X = (self._X - self._X[0]) / self._spread
        count = min(_STARTING_NEIGHBOURS + 1, len(X))
        nearest = np.ravel(KDTree(X).query(X, count)[1])
        keys = np.column_stack([np.repeat(np.arange(len(X)), count), nearest])
        return np.asarray(keys[keys[:, 0] != keys[:, 1]])

    def find(self, values: Floats, threshold: float) -> Ints:
        """Return, for each plane i, the points j that it passes furthest above."""
        count = min(_PAIRS_PER_POINT, len(self._X))
        found = [np.zeros((0, 2), dtype=np.intp)]
        for i, slack in self._slacks(values):
            is_short = slack.min(axis=1) < threshold
            i = i[is_short]
            slack = slack[is_short]
            j = np.argpartition(slack, count - 1, axis=1)[:, :count]
            is_tight = np.take_along_axis(slack, j, axis=1) < threshold
            found.append(np.column_stack([i[is_tight.nonzero()[0]], j[is_tight]]))
        return np.vstack(found)

    def nearest(self, values: Floats, held: Ints) -> Ints:
        """For each plane, return its tightest pair that the solver lacks. More would be mostly redundant."""
        n = len(self._X)
        found = []
        places = np.sort(held.reshape(-1, 2) @ [n, 1])
        for i, slack in self._slacks(values):
            first, last = np.searchsorted(places, [i[0] * n, (i[-1] + 1) * n])
            np.put(slack, places[first:last] - i[0] * n, np.inf)
            j = slack.argmin(axis=1)
            found.append(np.column_stack([i, j])[slack[i - i[0], j] < np.inf])
        return np.vstack(found)

    def _slacks(self, values: Floats) -> Iterator[tuple[Ints, Floats]]:
        """Yield some planes i, and their slack at every point j."""
        n = len(self._X)
        g, slopes = np.split(self._curvature * values, [n])
        for i, slack in Planes(self._X, g, slopes.reshape(n, -1)).clearances():
            slack[i - i[0], i] = np.inf
            yield i, slack

    def label(self, key: Ints) -> tuple[Hashable, ...]:
        return self._points[key[0]], self._points[key[1]]
