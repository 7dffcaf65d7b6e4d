"""A curve with a value at each of a few knots, and a slope on the segment that starts there:

    value_{j+1} − value_j = slope_j × (knot_{j+1} − knot_j).

It goes on straight past its end knots, and its mean over the rows is 0. The slopes rise if it is convex, and
fall if it is concave. They are variables of their own, since a difference of values says nothing of the slope
across a tiny gap.
"""

from collections.abc import Hashable
from typing import ClassVar, Literal, cast

import numpy as np
import pyomo.core as pyo

from droreg.aliases import Component, Expression, Floats, Model
from droreg.formulations.design import Design
from droreg.formulations.hints import mark_linking, state_size
from droreg.formulations.limits import MAX_KNOTS, refuse_above
from droreg.formulations.part import regression_of
from droreg.formulations.sample import Sample
from droreg.formulations.terms.base import Term
from droreg.formulations.terms.fitted import FittedTerm
from droreg.formulations.terms.spline.fitted import FittedSpline
from droreg.lazy.expressions import Point, dot
from droreg.lazy.matrices import Matrix, dense, fixed_width_matrix

_ROUNDING = 1e-12  # of a cumulative weight
_SHAPE_TOLERANCE = 1e-5  # of a typical slope


class Spline(Term):
    name = "slope"
    variables = ("value", "slope")
    coefficients = ("slope",)
    defining_rows = ("chord",)
    units: ClassVar = dict.fromkeys(["value", "chord", "centring"], "{y}") | dict.fromkeys(
        ["slope", "convexity"], "{y} per {x}"
    )
    is_reweightable = True

    def __init__(self, predictor: str, curvature: int | None, segments: int) -> None:
        super().__init__([predictor])
        self.curvature = curvature
        self._segments = segments

    def declare(self, m: Model) -> None:
        regression = regression_of(m)
        sample = regression.sample
        x = dense(sample.columns(self.predictors)).ravel()
        weights = sample.weights if sample.weights_before_draw is None else sample.weights_before_draw
        self._knots = knots_of(x, weights, self._segments)
        refuse_above(MAX_KNOTS, len(self._knots), "A curve", "knots", "Give fewer segments.")
        basis = hat_functions(x, self._knots)
        self._shares: Floats = np.asarray(weights @ basis)

        if m.component("curve") is None:
            m.curve = pyo.Block(m.predictors, doc="The curve of each predictor")
        curve = self.block(m)
        knots = self._knots.tolist()
        curve.knots = pyo.Set(initialize=knots, doc="In the data's units")
        curve.segments = pyo.Set(initialize=knots[:-1] or knots, doc="Each is named by the knot at its start")
        curve.value = pyo.Var(curve.knots, doc="The curve at a knot, in the data's units")
        curve.slope = pyo.Var(curve.segments, bounds=self._slope_bounds(m), doc="In the data's units")
        curve.chord = pyo.Constraint(curve.segments, rule=self.chord, doc="A slope joins two values")
        values = list(curve.value.values())
        curve.centring = pyo.Constraint(expr=dot(self._shares.tolist(), values) == 0, doc="Its mean is 0")
        if self.curvature:
            curve.convexity = pyo.Constraint(knots[1:-1], rule=self.bend, doc="The slopes are in order")

        self.design = Design(basis, values)
        self._state_sizes(m)

    def chord(self, curve: Model, knot: float) -> Expression:
        if knot == curve.knots.last():
            return pyo.Constraint.Skip
        following = curve.knots.next(knot)
        return curve.value[following] - curve.value[knot] == (following - knot) * curve.slope[knot]

    def bend(self, curve: Model, knot: float) -> Expression:
        return self.curvature * (curve.slope[knot] - curve.slope[curve.knots.prev(knot)]) >= 0

    def block(self, m: Model) -> Model:
        return m.curve[self.predictors[0]]

    def pieces(self, m: Model) -> Component:
        return m.segments

    def gradient(self, m: Model, *piece: Hashable) -> list[Expression]:
        return [m.slope[piece]]

    def recover(self, m: Model, point: Point) -> tuple[FittedTerm, Floats]:
        """The values follow the slopes, so that the curve is continuous whatever the solver's tolerance."""
        curve = self.block(m)
        slopes = point[curve.slope]
        rises = np.append(0, np.cumsum(np.diff(self._knots) * slopes))
        point[curve.value] = values = rises + self._shares @ (point[curve.value] - rises)
        # An edit may have taken its shape away.
        allowed = _SHAPE_TOLERANCE * regression_of(m).units.of_predictors(self.predictors).slope_spread.item()
        has_shape = self.curvature and (self.curvature * np.diff(slopes) >= -allowed).all()
        fitted = FittedSpline(
            predictors=self.predictors,
            knots=self._knots,
            values=values,
            slopes=slopes,
            shape=cast("Literal[-1, 1]", self.curvature) if has_shape else None,
        )
        return fitted, np.asarray(self.design.matrix @ values)[:, None]

    def width(self, sample: Sample) -> int:
        return min(self._segments + 1, len(sample))

    def _slope_bounds(self, m: Model) -> tuple[float, float]:
        allowed = regression_of(m).allowed_planes.of_term(self)
        lower, upper = allowed.lower.item(), allowed.upper.item()
        flattest = min(max(lower, 0.0), upper)  # A constant predictor says nothing of its slope.
        return (lower, upper) if len(self._knots) > 1 else (flattest, flattest)

    def _state_sizes(self, m: Model) -> None:
        units, curve = regression_of(m).units.of_predictors(self.predictors), self.block(m)
        state_size(m, curve.value, units.y.spread)
        state_size(m, curve.slope, units.slope_spread)
        mark_linking(m, curve.value)


def knots_of(x: Floats, weights: Floats, segments: int) -> Floats:
    """Return the distinct values if they are few enough, and else quantiles at equal steps of weight."""
    values, number_of = np.unique(x, return_inverse=True)
    if len(values) <= segments + 1:
        return values
    reached = np.cumsum(np.bincount(number_of, weights))
    shares = np.arange(segments + 1) / segments
    return np.unique(values[np.searchsorted(reached / reached[-1], shares - _ROUNDING)])


def hat_functions(x: Floats, knots: Floats) -> Matrix:
    """Return the matrix that takes the values at the knots to those at x."""
    if len(knots) == 1:
        return fixed_width_matrix(np.zeros((len(x), 1), dtype=np.intp), 1.0)
    left = np.searchsorted(knots[1:-1], x, side="right")
    along = (x - knots[left]) / np.diff(knots)[left]
    basis = fixed_width_matrix(
        np.column_stack([left, left + 1]), np.column_stack([1 - along, along]), len(knots)
    )
    basis.eliminate_zeros()
    return basis
