"""Losses of one response, stated on the two parts of each residual:  y − fit = above − below.

A loss that rises with both parts leaves at most one of them positive.
"""

from types import MappingProxyType

import numpy as np
import pyomo.core as pyo

from droreg.aliases import Expression, Floats, Model
from droreg.formulations.hints import state_size
from droreg.formulations.losses.base import FittedRule, LossRows
from droreg.formulations.sample import Sample
from droreg.lazy.expressions import Point, dot


class SplitResiduals(LossRows):
    units = MappingProxyType({"_above": "{y}", "_below": "{y}"})

    def __init__(self, m: Model, fitted: FittedRule) -> None:
        self._fitted = fitted
        self._sample: Sample = m.droreg.sample
        self._response = m.responses.first()

        m.observations = pyo.RangeSet(0, len(self._sample) - 1, doc="The distinct rows, sorted")
        m._above = pyo.Var(m.observations, domain=pyo.NonNegativeReals, doc="How far y is above the fit")
        m._below = pyo.Var(m.observations, domain=pyo.NonNegativeReals, doc="How far y is below the fit")
        m._residuals = pyo.Constraint(m.observations, rule=self.split, doc="y − fit = above − below")

        y = m.droreg.units.y
        from_centre = self._sample.Y - y.centre
        state_size(m, m._above, y.spread, origin=np.maximum(from_centre, 0))
        state_size(m, m._below, y.spread, origin=np.maximum(-from_centre, 0))

    def split(self, m: Model, i: int) -> Expression:
        k = self._response
        return self._fitted(m, i, k) + m._above[i] - m._below[i] == self._sample.observed(i, k)

    def recover(self, block: Model, point: Point, residuals: Floats) -> None:
        point[block._above] = np.maximum(residuals, 0)
        point[block._below] = np.maximum(-residuals, 0)


class SplitSum(SplitResiduals):
    """The loss is a weighted sum of the parts."""

    def __init__(self, m: Model, fitted: FittedRule, slopes: tuple[float, float]) -> None:
        super().__init__(m, fitted)
        weights = self._sample.weights / m.scale[self._response]
        prices = np.append(slopes[1] * weights, -slopes[0] * weights).tolist()
        m.loss = pyo.Expression(
            expr=dot(prices, [*m._above.values(), *m._below.values()]),
            doc="Σ_i w_i (2τ above_i + 2(1 − τ) below_i), in scaled units",
        )
