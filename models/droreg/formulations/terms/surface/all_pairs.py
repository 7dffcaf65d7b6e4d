"""The convexity rows of a surface, as arrays: its `plane_is_below` or `plane_is_above`."""

from collections.abc import Hashable, Iterable
from itertools import islice, permutations

import numpy as np
import scipy  # It loads each of its packages on first use.

from droreg import thresholds
from droreg.aliases import Floats, Ints, Model
from droreg.formulations.limits import MAX_EXACT_POINTS
from droreg.formulations.terms.surface.planes import Planes
from droreg.lazy import Family, Rows
from droreg.lazy.keys import distinct

_STARTING_NEIGHBOURS = 10
_STARTING_AT_RANDOM = 3
_PAIRS_PER_POINT = 3


class AllPairs(Family):
    """curvature × (g_j − g_i − ⟨ξ_i, X_j − X_i⟩) ≥ 0. The key is (i, j), the positions of two points."""

    def __init__(self, block: Model, curvature: int) -> None:
        self.variables = [*block.value.values(), *block.slope.values()]
        self._points = list(block.points)
        self._curvature = curvature
        self._X: Floats = block.location.to_numpy()

    def __len__(self) -> int:
        return len(self._X) * (len(self._X) - 1)

    def batch(self, keys: Ints) -> Rows:
        (i, j) = keys.T
        columns = np.column_stack([j, i, self._slope_columns(i)])
        coefficients = np.column_stack([np.ones(len(i)), -np.ones(len(i)), self._X[i] - self._X[j]])
        return Rows.of(columns, self._curvature * coefficients, lower=0)

    def every(self) -> Ints:
        return np.argwhere(~np.eye(len(self._X), dtype=bool))

    def examples(self, count: int) -> Ints:
        return np.array(list(islice(permutations(range(len(self._X)), 2), count)))

    def start(self) -> Ints:
        """Pair each point with its nearest neighbours, and a few others that hold its plane from afar."""
        n = len(self._X)
        X = _evenly_spread(self._X)
        nearest = np.reshape(scipy.spatial.KDTree(X).query(X, min(_STARTING_NEIGHBOURS + 1, n))[1], (n, -1))
        others = np.hstack([nearest, np.random.default_rng(0).integers(n, size=(n, _STARTING_AT_RANDOM))])
        keys = distinct(np.column_stack([np.repeat(np.arange(n), others.shape[1]), others.ravel()]))
        return np.asarray(keys[keys[:, 0] != keys[:, 1]])

    def find(self, values: Floats, threshold: float) -> Ints:
        """Return, for each plane i, the points j that it passes furthest above."""
        planes, ceilings = self._planes(values)
        keys = self._own_points()
        for _ in range(_PAIRS_PER_POINT):
            j, slacks = planes.nearest_ceilings(ceilings, keys)
            if not len(i := np.flatnonzero(slacks < threshold)):
                break
            keys = np.vstack([keys, np.column_stack([i, j[i]])])
            if len(self._X) > thresholds.PAIR_RESCAN_MAX_POINTS:
                break
        return keys[len(self._X) :]

    def nearest(self, values: Floats, held: Ints) -> Ints:
        """For each plane, return its tightest pair that the solver lacks. More would be mostly redundant."""
        planes, ceilings = self._planes(values)
        # So many points are only ever fitted to a loose tolerance.
        precision = np.float32 if len(self._X) > MAX_EXACT_POINTS else np.float64
        j, slacks = planes.nearest_ceilings(
            ceilings, np.vstack([self._own_points(), held.reshape(-1, 2)]), precision
        )
        return np.column_stack([np.arange(len(j)), j])[slacks < np.inf]

    def _own_points(self) -> Ints:
        return np.repeat(np.arange(len(self._X)), 2).reshape(-1, 2)

    def _planes(self, values: Floats) -> tuple[Planes, Floats]:
        """Return the planes, and the height that they must not pass at each point, times the curvature."""
        heights = self._curvature * values[: len(self._X)]
        return Planes(self._X, heights, self._slopes(values)), heights

    def _slopes(self, values: Floats) -> Floats:
        return self._curvature * values[len(self._X) :][: self._X.size].reshape(self._X.shape)

    def _slope_columns(self, points: Ints) -> Ints:
        n, d = self._X.shape
        return np.asarray(n + d * points[:, None] + np.arange(d))

    def labels(self, keys: Ints) -> Iterable[Iterable[Hashable]]:
        """An array takes a tenth of the memory that tuples would."""
        return np.asarray(np.fromiter(self._points, object, len(self._points))[keys])

    def label(self, key: Ints) -> tuple[Hashable, ...]:
        return self._points[key[0]], self._points[key[1]]


def _evenly_spread(X: Floats) -> Floats:
    """Return uncorrelated normal scores, among which a point has near neighbours on every side."""
    ordered = np.sort(X, axis=0)
    below = [
        np.searchsorted(*pair) + np.searchsorted(*pair, "right") for pair in zip(ordered.T, X.T, strict=True)
    ]
    scores = scipy.special.ndtri(np.transpose(below) / (2 * len(X)))
    axes, sizes, _ = np.linalg.svd(scores - scores.mean(axis=0), full_matrices=False)
    return np.asarray(axes * (sizes > 1e-8 * sizes[0]))
