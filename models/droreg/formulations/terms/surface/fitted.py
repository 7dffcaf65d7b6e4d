"""A fitted convex or concave term."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from droreg.aliases import Expression, Floats, Ints, Model, Variable
from droreg.formulations.terms.allowed_planes import AllowedPlanes
from droreg.formulations.terms.fitted import Array, FittedTerm
from droreg.formulations.terms.surface.embedding import add_hull, add_planes
from droreg.formulations.terms.surface.planes import Planes
from droreg.formulations.terms.surface.slope_ranges import slope_ranges
from droreg.lazy.matrices import AnyMatrix, dense


class FittedSurface(FittedTerm):
    """The largest of the planes values[i] + ⟨slopes[i], x − points[i]⟩, or if it is concave the smallest."""

    has_free_slopes = True

    kind: Literal["convex", "concave"]
    points: Array
    values: Array
    slopes: Array

    @model_validator(mode="after")
    def _shapes_agree(self) -> Self:
        if not self.points.shape == self.slopes.shape == (*self.values.shape, len(self.predictors)):
            raise ValueError("points and slopes must have a row for each value, and a column per predictor")
        return self

    @property
    def curvature(self) -> int:
        return 1 if self.kind == "convex" else -1

    @property
    def gradients(self) -> Floats:
        return self.slopes[..., None]

    @property
    def training_points(self) -> Floats:
        return self.points

    def evaluate(self, X: AnyMatrix) -> Floats:
        return self.curvature * self._planes().envelope(dense(X))[:, None]

    def pieces_at(self, X: Floats) -> Ints:
        return self._planes().supporting(X)

    def piece_heights(self, X: Floats, pieces: Ints) -> Floats:
        return self.curvature * self._planes().heights(pieces, X)[:, None]

    def in_units(self, x_centre: Floats, x_unit: Floats, y_centre: Floats, y_unit: Floats) -> Self:
        scaled = {
            "points": (self.points - x_centre) / x_unit,
            "values": (self.values - y_centre) / y_unit,
            "slopes": self.slopes * x_unit / y_unit,
        }
        return self.model_copy(update=scaled)

    def embed(self, block: Model, x: Sequence[Variable], y: Sequence[Expression], within_hull: bool) -> None:
        add_planes(block, self, x, y[0])
        if within_hull:
            add_hull(block, dict(zip(self.predictors, x, strict=True)), self.points)

    def slope_ranges(self, X: Floats, allowed: AllowedPlanes, y_spread: float) -> Floats:
        least, greatest = slope_ranges(self, X, allowed, y_spread)[..., None]
        # Its own slope is allowed, though that meets the rows only to a solver's tolerance.
        own = self.slopes_at(X)
        return np.stack([np.minimum(least, own), np.maximum(greatest, own)])

    def _planes(self) -> Planes:
        return Planes(self.points, self.curvature * self.values, self.curvature * self.slopes)
