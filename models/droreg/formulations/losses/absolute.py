"""The mean absolute error, and the loss of the quantile τ, of which it is the case τ = ½:

ρ(r) = 2 max(τ r, (τ − 1) r) = |r| + (2τ − 1) r.
"""

from collections.abc import Iterable
from typing import ClassVar

import numpy as np
import pyomo.core as pyo

from droreg.aliases import Expression, Floats, Model
from droreg.formulations.design import Design
from droreg.formulations.hints import state_size
from droreg.formulations.losses.base import Loss, LossRows
from droreg.formulations.losses.split import SplitResiduals
from droreg.formulations.part import regression_of
from droreg.lazy.component import Lazy
from droreg.lazy.expressions import Point, dot
from droreg.lazy.family import Family, GivenBatch
from droreg.lazy.sums.batch import AbsoluteSums, SumRule


class Absolute(Loss):
    @property
    def name(self) -> str:
        return "mean absolute error"

    @property
    def slopes(self) -> tuple[float, float]:
        return -1.0, 1.0

    def declare(self, block: Model) -> LossRows:
        design = regression_of(block).design
        return SummedResiduals(block, design) if design else SplitSum(block)

    def comparable(self, Y: Floats, low: Floats, high: Floats) -> Floats:
        """Past the range of the predictions, a response adds the same to the loss of each."""
        return np.clip(Y, low, high)


class Quantile(Absolute):
    level: float

    @property
    def name(self) -> str:
        return f"loss of the {self.level:g} quantile"

    @property
    def slopes(self) -> tuple[float, float]:
        return 2 * (self.level - 1), 2 * self.level


class SplitSum(SplitResiduals):
    """The loss is a weighted sum of the two parts of each residual."""

    def __init__(self, m: Model) -> None:
        super().__init__(m)
        low, high = self.loss.slopes
        w = self.sample.weights / self.y.scale
        above, below = list(self.above.values()), list(self.below.values())
        m.loss = pyo.Expression(
            expr=dot((high * w).tolist(), above) + dot((-low * w).tolist(), below),
            doc="Σ_i w_i (2τ above_i + 2(1 − τ) below_i), in scaled units",
        )


class SummedResiduals(LossRows):
    """One lazy constraint for each response bounds the sum of its absolute residuals."""

    units: ClassVar = dict.fromkeys(["deviation", "mean_residual", "mean_residual_definition"], "{0}")

    def __init__(self, m: Model, design: Design) -> None:
        super().__init__(m)
        self._design = design
        self._tilt = sum(self.loss.slopes) / 2  # 2τ − 1
        weights, from_centre = self.sample.weights, self.sample.Y - self.y.centre

        m.deviation = pyo.Var(
            m.responses, domain=pyo.NonNegativeReals, doc="At least the mean |y − fit|, in the data's units"
        )
        m._residuals = Lazy(
            self._family,
            rule=SumRule(self.mean_absolute_residual, len(self.sample)),
            doc="Σ_i w_i |y_ik − fit_ik| ≤ deviation_k",
        )
        state_size(m, m.deviation, self.y.spread, origin=weights @ np.abs(from_centre))
        loss = sum(m.deviation[k] / m.scale[k] for k in m.responses)
        if self._tilt:
            self._declare_mean_residual(m)
            state_size(m, m.mean_residual, self.y.spread, origin=weights @ from_centre)
            loss += self._tilt * sum(m.mean_residual[k] / m.scale[k] for k in m.responses)
        m.loss = pyo.Expression(
            expr=loss, doc="The weighted mean of Σ_k |r_k| + (2τ − 1) r_k, in scaled units"
        )

    def mean_absolute_residual(self, m: Model, k: str, observations: Iterable[int]) -> Expression:
        w = self.sample.weights.item
        return sum(w(i) * abs(self.residual(i, k)) for i in observations) <= m.deviation[k]

    def recover(self, m: Model, point: Point, residuals: Floats) -> None:
        point[m.deviation] = (self.sample.weights * np.abs(residuals.T)).sum(axis=1)
        if self._tilt:
            point[m.mean_residual] = self.sample.weights @ residuals

    def _declare_mean_residual(self, m: Model) -> None:
        mean_row = np.asarray(self.sample.weights @ self._design.matrix).tolist()
        mean_y = (self.sample.weights @ self.sample.Y).tolist()
        m.mean_residual = pyo.Var(m.responses, doc="The mean of y − fit, in the data's units")
        m.mean_residual_definition = pyo.Constraint(m.responses)
        for at, k in enumerate(m.responses):
            mean_fit = dot(mean_row, self._design.variables[at :: len(mean_y)])
            m.mean_residual_definition[k] = m.mean_residual[k] + mean_fit == mean_y[at]

    def _family(self, m: Model) -> Family:
        """`mean_absolute_residual` as arrays."""
        design = self._design
        bounds = len(design.variables) + np.arange(len(m.responses))
        sums = AbsoluteSums(design.matrix, self.sample.weights, self.sample.Y.T, design.columns(), bounds)
        return GivenBatch([*design.variables, *m.deviation.values()], sums, list(m.responses))
