"""A convex or concave surface, with a value g_i and a slope ξ_i at each distinct row X_i of its predictors:

    g_j ≥ g_i + ⟨ξ_i, X_j − X_i⟩    for all points i and j,  or ≤ if it is concave.

It is the upper envelope of the planes g_i + ⟨ξ_i, x − X_i⟩, or if it is concave the lower one.
"""

from collections.abc import Collection, Hashable, Sequence
from functools import partial
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd
import pyomo.core as pyo
from numpy.typing import ArrayLike

from drodata import numeric_columns
from droreg.aliases import Component, Expression, Floats, Model
from droreg.errors import InputError
from droreg.formulations.design import Design
from droreg.formulations.hints import mark_linking, state_size
from droreg.formulations.limits import MAX_CURVED, refuse_above
from droreg.formulations.part import regression_of
from droreg.formulations.terms.base import OptimalFace, Term
from droreg.formulations.terms.fitted import FittedTerm
from droreg.formulations.terms.surface.canonical import canonical_slopes
from droreg.formulations.terms.surface.fitted import FittedSurface
from droreg.formulations.terms.surface.planes import Planes
from droreg.formulations.terms.surface.points import locate_points
from droreg.formulations.terms.surface.two_sided import RelaxablePairs
from droreg.lazy.component import Lazy
from droreg.lazy.expressions import Point, dot
from droreg.lazy.matrices import fixed_width_matrix

if TYPE_CHECKING:
    from droreg.formulations.regression import Regression

# A value further under the envelope than this share of the response's spread is more than solver tolerance.
_BELOW_ENVELOPE = 5e-7


class Surface(Term):
    name = "slope"
    variables: ClassVar[tuple[str, ...]] = ("value", "slope")
    heights = ("value",)
    defining_rows: ClassVar[tuple[str, ...]] = ("convexity",)
    is_pointwise = True
    units: ClassVar = dict.fromkeys(["value", "convexity", "returns_to_scale"], "{y}") | {
        "slope": "{y} per {1}",
        "normalisation": "steps of the direction",
    }
    curvature: int

    def __init__(self, predictors: Sequence[str], curvature: int) -> None:
        super().__init__(predictors)
        self.curvature = curvature

    def declare(self, m: Model) -> None:
        regression = regression_of(m)
        m.location, m.point_of = locate_points(regression.sample)
        m.point_at = partial(self.point_at, regression)
        m.points = pyo.Set(initialize=list(m.location), dimen=1, doc="The distinct X_i, by row label")
        m.value = pyo.Var(m.points, doc="g_i, the fit at a point, in the data's units")
        m.slope = pyo.Var(m.points, m.predictors, doc="ξ_i, in the data's units")
        units = regression.units.of_predictors(self.predictors)
        self._slope_spread, self._value_spread = units.slope_spread, units.y.spread.item()
        self.declare_convexity(m)
        if regression.allowed_planes.returns:
            m.returns_to_scale = pyo.Constraint(m.points, doc="The sign of each plane's height at x = 0")
        if regression.allowed_planes.direction is not None:
            m.normalisation = pyo.Constraint(m.points, doc="Each plane rises by 1 along the direction")
        self._restrict_planes(m, m.points)

        state_size(m, m.value, units.y.spread, origin=units.y.centre)
        state_size(m, m.slope, self._slope_spread)
        mark_linking(m, m.value)
        self._point_numbers = regression.sample.point_numbers
        indicators = fixed_width_matrix(self._point_numbers[:, None], 1.0)
        self.design = Design(indicators, list(m.value.values()))

    def declare_convexity(self, m: Model) -> None:
        m.convexity = Lazy(
            partial(RelaxablePairs, curvature=self.curvature),
            rule=self.plane_is_below if self.curvature > 0 else self.plane_is_above,
            doc="The plane at each point supports the fit at every other",
        )

    def plane_is_below(self, m: Model, i: Hashable, j: Hashable) -> Expression:
        X = m.location
        return m.value[j] >= m.value[i] + sum(m.slope[i, k] * (X[j][k] - X[i][k]) for k in m.predictors)

    def plane_is_above(self, m: Model, i: Hashable, j: Hashable) -> Expression:
        X = m.location
        return m.value[j] <= m.value[i] + sum(m.slope[i, k] * (X[j][k] - X[i][k]) for k in m.predictors)

    def fitted(self, i: int, k: int) -> Expression:
        return self.design.variables[self._point_numbers[i]]

    def pieces(self, m: Model) -> Component:
        return m.points

    def gradient(self, m: Model, *piece: Hashable) -> list[Expression]:
        return [m.slope[*piece, k] for k in self.predictors]

    def recover(self, m: Model, point: Point) -> tuple[FittedTerm, Floats]:
        """Any planes give a convex function, so this finds one even where the solve stopped early."""
        sign = self.curvature
        X = m.location.to_numpy()
        values = point[m.value]
        slopes = point[m.slope].reshape(X.shape)
        planes = Planes(X, sign * values, sign * slopes)
        envelope = sign * planes.envelope(X)
        if (is_below := sign * (envelope - values) > _BELOW_ENVELOPE * self._typical_values(values)).any():
            point[m.slope] = slopes = np.where(is_below[:, None], slopes[planes.highest(X)], slopes)
            point[m.value] = values = np.where(is_below, envelope, values)
        fitted = FittedSurface(
            kind="convex" if sign > 0 else "concave",
            predictors=self.predictors,
            points=X,
            values=values,
            slopes=slopes,
        )
        return fitted, envelope[self._point_numbers, None]

    def check_columns(self, n_responses: int, subject: str) -> None:
        advice = "Choose fewer, or use a linear model."
        refuse_above(MAX_CURVED, len(self.predictors), subject, "predictors", advice)

    def canonical(self, m: Model, point: Point, face: OptimalFace) -> tuple[Point, tuple[str, ...]]:
        return canonical_slopes(m, self.curvature, point, face)

    def point_at(self, regression: Regression, x: dict[str, float] | pd.Series | ArrayLike) -> Hashable:
        """Return the point at `x`, given by name or in the predictors' order. A new point has no loss."""
        m = regression.block
        row = pd.DataFrame([x]) if isinstance(x, dict | pd.Series) else np.reshape(x, (1, -1))
        location = tuple(numeric_columns(row, self.predictors)[0].tolist())
        point: Hashable | None = m.location.find(location)
        if point is not None:
            return point
        families = map(m.component, ("convexity", "penalty_bound"))
        listed = [family for family in families if isinstance(family, Lazy) and family.is_listed]
        if edited := [family.name for family in listed if family.is_edited]:
            raise InputError(
                f"The rows of {edited[0]} were edited. Add points with point_at before editing them."
            )
        point = f"at({', '.join(map(repr, location))})"
        self._add_point(m, point, location)
        for family in listed:
            family.list_rows()
        return point

    def _add_point(self, m: Model, point: Hashable, location: tuple[float, ...]) -> None:
        m.points.add(point)
        m.location.add(point, location)
        m.value.add(point)
        for j, spread in zip(self.predictors, self._slope_spread.ravel().tolist(), strict=True):
            m.scaling_factor[m.slope.add((point, j))] = 1 / spread
        self._restrict_planes(m, [point])

    def _restrict_planes(self, m: Model, points: Collection[Hashable]) -> None:
        """Make the planes at these points ones that the options allow."""
        allowed = regression_of(m).allowed_planes.of_term(self)
        for j, bounds in allowed.finite_bounds(self).items():
            for i in points:
                m.slope[i, j].bounds = bounds
        low, high = allowed.intercepts(self.curvature)
        for i in points if allowed.returns else ():
            intercept = m.value[i] - dot(list(m.location[i]), self.gradient(m, i))
            m.returns_to_scale[i] = intercept == 0 if low == high else (low, intercept, high)
        if allowed.direction is not None:
            for i in points:
                m.normalisation[i] = dot(allowed.direction.tolist(), self.gradient(m, i)) == 1

    def _typical_values(self, values: Floats) -> Floats | float:
        """Return the size that each value's accuracy is measured against."""
        return self._value_spread
