"""The residuals of one response, each in two parts:  y − fit = above − below.

A loss that rises with both parts leaves at most one of them positive.
"""

from typing import ClassVar

import numpy as np
import pyomo.core as pyo

from droreg.aliases import Expression, Floats, Model
from droreg.formulations.hints import state_size
from droreg.formulations.losses.base import LossRows
from droreg.lazy.expressions import Point


class SplitResiduals(LossRows):
    """A fast path may use `above`, `below` and `rows`, if the analyst has left them as they are."""

    units: ClassVar = {"_above": "{y}", "_below": "{y}"}

    def __init__(self, m: Model) -> None:
        super().__init__(m)
        self._response = m.responses.first()
        m.observations = pyo.RangeSet(0, len(self.sample) - 1, doc="The distinct rows, sorted")
        m._above = pyo.Var(m.observations, domain=pyo.NonNegativeReals, doc="How far y is above the fit")
        m._below = pyo.Var(m.observations, domain=pyo.NonNegativeReals, doc="How far y is below the fit")
        m._residuals = pyo.Constraint(m.observations, rule=self.split, doc="y − fit = above − below")
        self.above, self.below, self.rows = m._above, m._below, m._residuals

        from_centre = self.sample.Y - self.y.centre
        state_size(m, self.above, self.y.spread, origin=np.maximum(from_centre, 0))
        state_size(m, self.below, self.y.spread, origin=np.maximum(-from_centre, 0))

    def split(self, m: Model, i: int) -> Expression:
        k = self._response
        return self.regression.fitted(i, k) + m._above[i] - m._below[i] == self.sample.observed(i, k)

    def recover(self, m: Model, point: Point, residuals: Floats) -> None:
        point[self.above] = np.maximum(residuals, 0)
        point[self.below] = np.maximum(-residuals, 0)
