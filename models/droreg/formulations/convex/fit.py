"""A convex or concave fit: how it predicts, prints and embeds."""

from collections.abc import Mapping
from functools import partial
from itertools import compress
from typing import Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import Field, field_validator, model_validator

from drodata.categories import indicator_names
from droreg.aliases import Floats, Ints, Mask, Model
from droreg.errors import InputError
from droreg.formulations.convex.drawing import draw_curve, draw_slopes, draw_surface
from droreg.formulations.convex.embedding import add_hull, add_planes
from droreg.formulations.convex.hull import in_hull
from droreg.formulations.convex.planes import Planes
from droreg.formulations.embedded_rows import significant_terms
from droreg.formulations.fit import Array, Fit, Panel, Subject
from droreg.formulations.units import Units
from droreg.lazy.matrices import AnyMatrix, dense
from droreg.lazy.norms.lp import vector_norms


class ConvexFit(Fit):
    """The function g(x) + coef'z, where g is the largest of some planes, or for a concave fit the smallest.

    Attributes:
        kind: `"convex"` or `"concave"`.
        points: The distinct rows of x, each of which has a plane.
        values: Each plane's height at its point.
        slopes: Each plane's slope in each column of x.
        linear: The predictors z, which enter linearly.
        coef: Their coefficients, as a column.
    """

    slopes_title = "Mean slopes"
    free_slopes = True

    kind: Literal["convex", "concave"]
    points: Array
    values: Array
    slopes: Array
    linear: tuple[str, ...] = ()
    coef: Array = Field(default_factory=lambda: np.zeros((0, 1)))

    @field_validator("coef")
    @classmethod
    def _as_a_column(cls, coef: Floats) -> Floats:
        """JSON does not keep the shape of an empty array."""
        return coef.reshape(-1, 1)

    @model_validator(mode="after")
    def _shapes_agree(self) -> Self:
        if len(self.responses) != 1:
            raise ValueError("responses must be one name")
        if self.linear != tuple(compress(self.predictors, self.is_linear)) or self.coef.size != len(
            self.linear
        ):
            raise ValueError("linear must be some of the predictors, in order, and each must have a coef")
        shape = (self.values.size, len(self.point_predictors))
        return self._require_shapes(points=shape, slopes=shape, values=shape[:1])

    @property
    def curvature(self) -> int:
        return 1 if self.kind == "convex" else -1

    @property
    def usual_side(self) -> Literal["cost", "output"]:
        return "cost" if self.kind == "convex" else "output"

    @property
    def is_linear(self) -> Mask:
        return np.isin(self.predictors, self.linear)

    @property
    def point_predictors(self) -> tuple[str, ...]:
        """The predictors in x, which are the columns of `points` and `slopes`."""
        return tuple(compress(self.predictors, ~self.is_linear))

    @property
    def gradients(self) -> Floats:
        """Each plane's slope in every predictor, the linear ones too."""
        gradients = np.empty((len(self.values), len(self.predictors)))
        gradients[:, ~self.is_linear] = self.slopes
        gradients[:, self.is_linear] = self.coef.T
        return gradients

    def evaluate(self, X: AnyMatrix) -> Floats:
        X = dense(X)
        return (self.envelope(X[:, ~self.is_linear]) + self.linear_part(X))[:, None]

    def envelope(self, x: Floats) -> Floats:
        """Return g, at rows that hold only the `point_predictors`."""
        return self.curvature * self._planes().envelope(x)

    def linear_part(self, X: Floats) -> Floats:
        return np.asarray(X[:, self.is_linear] @ self.coef.ravel())

    def supporting_planes(self, X: Floats) -> Ints:
        """Return the plane that gives the fit at each row: at one of the points, its own."""
        return self._planes().supporting(X[:, ~self.is_linear])

    def plane_heights(self, X: Floats, planes: Ints) -> Floats:
        """Return the height of one plane of g at each row."""
        offsets = X[:, ~self.is_linear] - self.points[planes]
        return np.asarray(self.values[planes] + np.einsum("ij,ij->i", self.slopes[planes], offsets))

    def subgradients(self, X: pd.DataFrame | ArrayLike) -> Floats:
        return self.slopes_at(self.numbers(X))[..., 0]

    def slopes_at(self, X: Floats) -> Floats:
        return self.gradients[self.supporting_planes(X), :, None]

    def estimates(self, X: AnyMatrix, weights: Floats, new_rows: Floats | None) -> pd.Series[float]:
        if new_rows is not None:
            raise InputError(f"The bootstrap is not valid for a {self.kind} fit's value at a point.")
        means = self._contrasts(np.tensordot(weights, self.slopes_at(dense(X)), 1))
        named = self._named("mean_slope", self.point_predictors, means[~self.is_linear])
        return pd.Series(named | self._named("coef", self.linear, means[self.is_linear]))

    def subjects(self, new_rows: Floats | None) -> list[Subject]:
        return list(np.argsort(self.is_linear, kind="stable").tolist())

    def in_hull(self, X: Floats) -> Mask:
        return in_hull(self.points, X[:, ~self.is_linear])

    @property
    def mean_slopes(self) -> Floats:
        return np.asarray(self.gradients.mean(axis=0)[:, None])

    def lipschitz_constant(self, units: Units, order: float, slopes: tuple[float, float]) -> float:
        return max(map(abs, slopes)) * steepest(self.gradients, units, order)

    def summary_table(self, x_spreads: Floats, y_spreads: Floats) -> tuple[pd.DataFrame, Floats]:
        """A level of a category is shown as its contrast with the first level."""
        title = f"Slopes at {len(self.values):,} point{'s' * (len(self.values) != 1)}"
        columns = pd.Index(["lowest", "median", "highest"], name=title)
        slopes = self._contrasts(np.quantile(self.gradients, [0, 0.5, 1], axis=0).T)
        table = pd.DataFrame(slopes, pd.Index(self.predictors), columns)
        labels = {name: f"{name} (linear)" for name in self.linear}
        for name, levels in self.categories.items():
            indicators = list(indicator_names(name, levels))
            labels |= {each: f"{each} - {levels[0]}" for each in indicators}
            labels[indicators[0]] = f"{indicators[0]} (baseline)"
        return table.rename(index=labels), np.outer(1 / x_spreads, y_spreads)

    def in_units(self, centre: Mapping[str, float], unit: Mapping[str, float]) -> Self:
        (x_centre, y_centre), (x_unit, y_unit) = self._by_role(centre), self._by_role(unit)
        is_curved = ~self.is_linear
        scaled = {
            "points": (self.points - x_centre[is_curved]) / x_unit[is_curved],
            "values": (self.values + self.linear_part(x_centre[None]) - y_centre) / y_unit,
            "slopes": self.slopes * x_unit[is_curved] / y_unit,
            "coef": self.coef * x_unit[self.is_linear, None] / y_unit,
        }
        return self.model_copy(update=scaled)

    def embed(self, block: Model, within_hull: bool) -> None:
        x = {name: block.scaled_x[name] for name in self.point_predictors}
        z = [block.scaled_x[name] for name in self.linear]
        g = block.scaled_y[self.responses[0]] - significant_terms(self.coef.ravel(), z)
        add_planes(block, list(x.values()), g, self.points, self.values, self.slopes, self.curvature)
        if within_hull:
            add_hull(block, x, self.points)

    def panels(self) -> dict[str, Panel]:
        panels: dict[str, Panel] = {
            "shape": partial(draw_curve if self.points.shape[1] == 1 else draw_surface, self)
        }
        return panels | ({"coefficients": partial(draw_slopes, self)} if len(self.predictors) > 1 else {})

    def _planes(self) -> Planes:
        return Planes(self.points, self.curvature * self.values, self.curvature * self.slopes)


def steepest(slopes: Floats, units: Units, order: float) -> float:
    """Return max_i ‖ξ_i‖_* for slopes in the data's units."""
    return float(vector_norms(slopes * units.slope_scale.ravel() / units.x.cost, order).max())
