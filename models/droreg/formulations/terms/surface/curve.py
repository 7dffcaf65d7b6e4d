"""A convex or concave curve of one predictor, where three rows between neighbouring points imply all pairs.

Pairs of neighbours would do in exact arithmetic. But across a tiny gap a pair holds within tolerance whatever
the slopes, and then implies nothing. So the slopes are compared with each other, through the chords' slopes.
"""

from collections.abc import Hashable
from functools import partial
from typing import ClassVar

import numpy as np
import pyomo.core as pyo

from droreg.aliases import Component, Expression, Ints, Model
from droreg.formulations.hints import state_size
from droreg.formulations.terms.surface.term import Surface
from droreg.lazy.batch import Rows
from droreg.lazy.chain import Chain, Joints
from droreg.lazy.component import Lazy


class Curve(Surface):
    units: ClassVar = Surface.units | dict.fromkeys(
        ["secant", "convexity[left]", "convexity[right]"], "{y} per {x}"
    )

    def declare_convexity(self, m: Model) -> None:
        m.secant = pyo.Var(m.points, doc="s_i, the slope of the chord to the next point")
        m.convexity = Lazy(
            partial(Neighbours, curvature=self.curvature),
            rule=self.neighbouring_row,
            doc="g_{i+1} − g_i = s_i (X_{i+1} − X_i), with s_i between ξ_i and ξ_{i+1}",
        )
        ends = dict.fromkeys([m.points.first(), m.points.last()])
        m.outer_points = pyo.Set(initialize=list(ends), doc="Where the slope can be steepest")
        state_size(m, m.secant, self._slope_spread)

    def neighbouring_row(self, m: Model, kind: str, i: Hashable) -> Expression:
        j = m.location.following(i)
        [k] = self.predictors
        if kind == "chord":
            return m.value[j] - m.value[i] == m.secant[i] * (m.location[j][k] - m.location[i][k])
        if kind == "left":
            return self.curvature * (m.secant[i] - m.slope[i, k]) >= 0
        return self.curvature * (m.slope[j, k] - m.secant[i]) >= 0

    def pieces(self, m: Model) -> Component:
        return m.outer_points

    def _add_point(self, m: Model, point: Hashable, location: tuple[float, ...]) -> None:
        super()._add_point(m, point, location)
        m.secant.add(point)
        m.outer_points.add(point)


class Neighbours(Chain):
    """`neighbouring_row` as arrays. All the chords come first, then the left rows, then the right ones."""

    _KINDS = ("chord", "left", "right")

    def __init__(self, block: Model, curvature: int) -> None:
        X = block.location.to_numpy().ravel()
        n = len(X)
        self.variables = [*block.value.values(), *block.slope.values(), *block.secant.values()]
        self._order = order = np.argsort(X)
        points = list(block.points)
        self._points = [points[at] for at in order.tolist()]

        here, following = order[:-1], order[1:]
        slope = n  # where their columns start
        secant = 2 * n
        sign = curvature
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

    def examples(self, count: int) -> Ints:
        return (np.arange(len(self._KINDS)) * (len(self._points) - 1))[:count]

    def joints(self) -> Joints:
        """Tight rows give each point's value, slope and secant from those of the point before it."""
        n = len(self._order)
        before, after = np.maximum(np.arange(n) - 1, 0), np.minimum(np.arange(n), n - 2)
        rows = np.column_stack([before, 2 * (n - 1) + before, n - 1 + after])
        return Joints(rows, self._order[:, None] + n * np.arange(3), is_end=np.isin(np.arange(n), (0, n - 1)))

    def label(self, key: Ints) -> tuple[Hashable, ...]:
        kind, link = divmod(key.item(), len(self._points) - 1)
        return self._KINDS[kind], self._points[link]
