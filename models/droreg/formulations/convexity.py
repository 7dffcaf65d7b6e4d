"""The rows that make values g_i and slopes ξ_i those of one convex function.

`model.curvature` is 1 for a convex function and −1 for a concave one, which turns each inequality round.
"""

from collections.abc import Hashable, Iterator

import numpy as np
from scipy.spatial import KDTree

from droreg.aliases import Floats, Ints, Model
from droreg.formulations.points import locations
from droreg.lazy import Family, Rows
from droreg.lazy.chain import Chain, Joints
from droreg.planes import Planes

_STARTING_NEIGHBOURS = 8
_PAIRS_PER_POINT = 3


class AllPairs(Family):
    """g_j − g_i − ⟨ξ_i, X_j − X_i⟩ ≥ 0. The key is (i, j)."""

    def __init__(self, model: Model) -> None:
        self.variables = [*model.value.values(), *model.slope.values()]
        self._points, self._curvature = list(model.points), model.curvature
        self._X, self._spread = locations(model), model.units.x.spread

    def __len__(self) -> int:
        return len(self._X) * (len(self._X) - 1)

    def batch(self, keys: Ints) -> Rows:
        (i, j), (n, d) = keys.T, self._X.shape
        columns = np.column_stack([j, i, n + d * i[:, None] + np.arange(d)])
        coefficients = np.column_stack([np.ones(len(i)), -np.ones(len(i)), self._X[i] - self._X[j]])
        return Rows.of(columns, self._curvature * coefficients, lower=0)

    def every(self) -> Ints:
        return np.argwhere(~np.eye(len(self._X), dtype=bool))

    def start(self) -> Ints:
        """Pair each point with its nearest neighbours."""
        X = (self._X - self._X[0]) / self._spread
        count = min(_STARTING_NEIGHBOURS + 1, len(X))
        nearest = np.ravel(KDTree(X).query(X, count)[1])
        keys = np.column_stack([np.repeat(np.arange(len(X)), count), nearest])
        return np.asarray(keys[keys[:, 0] != keys[:, 1]])

    def find(self, values: Floats, threshold: float) -> Ints:
        """Return, for each plane i, the points j that it passes furthest above."""
        count, found = min(_PAIRS_PER_POINT, len(self._X)), [np.zeros((0, 2), dtype=np.intp)]
        for i, slack in self._slacks(values):
            is_short = slack.min(axis=1) < threshold
            i, slack = i[is_short], slack[is_short]
            j = np.argpartition(slack, count - 1, axis=1)[:, :count]
            is_tight = np.take_along_axis(slack, j, axis=1) < threshold
            found.append(np.column_stack([i[is_tight.nonzero()[0]], j[is_tight]]))
        return np.vstack(found)

    def nearest(self, values: Floats, held: Ints) -> Ints:
        """Return one more point for each plane. More would mostly say the same, and slow the solver."""
        n, found = len(self._X), []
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


class Neighbours(Chain):
    """With one predictor, three rows between each point i and the next one imply all the pairs:

        chord   g_{i+1} − g_i − (X_{i+1} − X_i) s_i = 0
        left    s_i − ξ_i ≥ 0
        right   ξ_{i+1} − s_i ≥ 0

    Pairs of neighbours would do in exact arithmetic. But across a tiny gap a pair holds within tolerance
    whatever the slopes, which breaks the chain. Here the slopes are compared with each other.
    """

    _KINDS = ("chord", "left", "right")

    def __init__(self, model: Model) -> None:
        X = locations(model).ravel()
        order, n = np.argsort(X), len(X)
        self.variables = [*model.value.values(), *model.slope.values(), *model.secant.values()]
        points = list(model.points)
        self._order, self._points = order, [points[at] for at in order.tolist()]

        here, following = order[:-1], order[1:]
        slope, secant, sign = n, 2 * n, model.curvature
        rise = np.column_stack([np.ones(n - 1), -np.ones(n - 1), X[here] - X[following]])
        self._rows = Rows.stack(
            [
                Rows.of(np.column_stack([following, here, secant + here]), rise, lower=0, upper=0),
                Rows.of(np.column_stack([secant + here, slope + here]), [sign, -sign], lower=0),
                Rows.of(np.column_stack([slope + following, secant + here]), [sign, -sign], lower=0),
            ]
        )

    def __len__(self) -> int:
        return len(self._rows)

    def batch(self, keys: Ints) -> Rows:
        return self._rows.take(keys)

    def joints(self) -> Joints:
        """A point's value follows from the chord before it, its slope from that secant, and then its own."""
        n = len(self._order)
        before, after = np.maximum(np.arange(n) - 1, 0), np.minimum(np.arange(n), n - 2)
        rows = np.column_stack([before, 2 * (n - 1) + before, n - 1 + after])
        return Joints(rows, self._order[:, None] + n * np.arange(3))

    def label(self, key: Ints) -> tuple[Hashable, ...]:
        kind, link = divmod(key.item(), len(self._points) - 1)
        return self._KINDS[kind], self._points[link]
