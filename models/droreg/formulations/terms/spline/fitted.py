"""A fitted curve of an additive fit, and its rows in another Pyomo model."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
import pyomo.core as pyo
from pydantic import model_validator

from droreg.aliases import Expression, Floats, Ints, Model, Variable
from droreg.errors import OptionError
from droreg.formulations.terms.fitted import Array, Embedding, FittedTerm, significant_terms

_STRAIGHT = 1e-7  # A knot that is this near the chord, as a share of the response's spread, is no corner.


class FittedSpline(FittedTerm):
    """A continuous, piecewise linear curve, which goes on straight past its end knots.

    Attributes:
        knots: Where it may bend, in rising order.
        values: Its value at each knot. Its mean over the training rows is 0.
        slopes: Its slope on each segment between two knots.
        shape: 1 if it was made to be convex, and −1 if concave.
    """

    embeds_exactly = True

    kind: Literal["additive"] = "additive"
    knots: Array
    values: Array
    slopes: Array
    shape: Literal[-1, 1] | None = None

    @model_validator(mode="after")
    def _shapes_agree(self) -> Self:
        count = self.knots.size
        if (self.knots.shape, self.values.shape, self.slopes.shape) != (
            (count,),
            (count,),
            (max(count - 1, 1),),
        ):
            raise ValueError("a curve must have a value at each knot, and a slope between each two")
        if len(self.predictors) != 1 or not count or (np.diff(self.knots) < 0).any():
            raise ValueError("a curve must have one predictor, and knots in rising order")
        return self

    @property
    def curvature(self) -> int | None:
        return self.shape

    @property
    def gradients(self) -> Floats:
        return self.slopes[:, None, None]

    def pieces_at(self, X: Floats) -> Ints:
        return np.searchsorted(self.knots[1:-1], X[:, 0], side="right")

    def piece_heights(self, X: Floats, pieces: Ints) -> Floats:
        return np.asarray(self.values[pieces] + self.slopes[pieces] * (X[:, 0] - self.knots[pieces]))[:, None]

    def in_units(self, x_centre: Floats, x_unit: Floats, y_centre: Floats, y_unit: Floats) -> Self:
        scaled = {
            "knots": (self.knots - x_centre) / x_unit,
            "values": (self.values - y_centre) / y_unit,
            "slopes": self.slopes * x_unit / y_unit,
        }
        return self.model_copy(update=scaled)

    def embed(self, block: Model, x: Sequence[Variable], y: Sequence[Expression], how: Embedding) -> None:
        if how.max_planes:
            raise OptionError(
                "max_planes", "is for convex and concave fits. Fit this one with fewer segments."
            )
        if how.within_hull:
            x[0].bounds = float(self.knots[0]), float(self.knots[-1])
        corners = self._corners(y_spread=1)
        if how.is_exact:
            _add_segments(block, self.knots[corners], self.values[corners], x[0], y[0])
            return
        lines = corners[:-1] or corners
        block.line = pyo.Constraint(range(len(lines)))
        for number, at in enumerate(lines):
            height = self.values.item(at) + self.slopes.item(at) * (x[0] - self.knots.item(at))
            block.line[number] = self.shape * (y[0] - height) >= 0

    def bends(self, y_spread: float) -> Floats:
        return self.knots[self._corners(y_spread)[1:-1]]

    def _corners(self, y_spread: float) -> list[int]:
        """Return the end knots, and those at which it bends. An optimal curve is straight through most."""
        corners = [0]
        for at in range(1, len(self.knots) - 1):
            start = corners[-1]
            straight_on = self.values[start] + self.slopes[start] * (self.knots[at + 1] - self.knots[start])
            if abs(self.values[at + 1] - straight_on) > _STRAIGHT * y_spread:
                corners.append(at)
        return sorted({*corners, len(self.knots) - 1})


def _add_segments(block: Model, knots: Floats, values: Floats, x: Variable, y: Expression) -> None:
    """The incremental form: x fills the segments from the left, and a binary says that one is full."""
    count = len(knots) - 1
    block.fill = pyo.Var(range(count), bounds=(0, 1), doc="The share of a segment that is left of x")
    block.is_full = pyo.Var(range(count - 1), domain=pyo.Binary)
    block.order = pyo.ConstraintList(doc="A segment is entered only once the one before it is full")
    for at, is_full in block.is_full.items():
        block.order.add(is_full <= block.fill[at])
        block.order.add(block.fill[at + 1] <= is_full)
    fills = list(block.fill.values())
    block.across = pyo.Constraint(expr=x == knots.item(0) + significant_terms(np.diff(knots), fills))
    block.up = pyo.Constraint(expr=y == values.item(0) + significant_terms(np.diff(values), fills))
