"""The mean absolute error, and the loss of the quantile τ, in scaled units.

    loss = Σ_i w_i Σ_k 2 max(τ r_ik, (τ − 1) r_ik) = Σ_i w_i Σ_k (|r_ik| + (2τ − 1) r_ik),    r = y − fit.

The absolute error is τ = ½.
"""

from collections.abc import Iterable
from functools import partial
from types import MappingProxyType

import numpy as np
import pyomo.core as pyo

from droreg.aliases import Expression, Floats, Model
from droreg.formulations.hints import state_size
from droreg.formulations.losses.base import Design, FittedRule, Loss, LossRows
from droreg.formulations.losses.split import SplitSum
from droreg.formulations.sample import Sample
from droreg.formulations.units import ColumnSizes
from droreg.lazy.component import Lazy
from droreg.lazy.expressions import Point, dot
from droreg.lazy.family import Family, GivenBatch
from droreg.lazy.sums.batch import AbsoluteSums, SumRule


class AbsoluteLoss(Loss):
    def __init__(self, quantile: float = 0.5) -> None:
        self.name = "mean absolute error" if quantile == 0.5 else f"loss of the {quantile:g} quantile"
        self.slopes = 2 * (quantile - 1), 2 * quantile

    def of(self, residuals: Floats) -> Floats:
        low, high = self.slopes
        return np.maximum(low * residuals, high * residuals)

    def declare(self, block: Model, fitted: FittedRule, design: Design | None) -> LossRows:
        if design is None:
            return SplitSum(block, fitted, self.slopes)
        return SummedResiduals(block, fitted, design, tilt=sum(self.slopes) / 2)

    def comparable(self, Y: Floats, low: Floats, high: Floats) -> Floats:
        """Past the range of the predictions, a response adds the same to the loss of each."""
        return np.clip(Y, low, high)


class SummedResiduals(LossRows):
    """One lazy constraint for each response bounds the sum of its absolute residuals."""

    units = MappingProxyType(dict.fromkeys(["deviation", "mean_residual", "mean_residual_definition"], "{0}"))

    def __init__(self, m: Model, fitted: FittedRule, design: Design, tilt: float) -> None:
        """`tilt` is 2τ − 1."""
        self._fitted = fitted
        self._tilt = tilt
        self._sample: Sample = m.droreg.sample

        m.deviation = pyo.Var(
            m.responses, domain=pyo.NonNegativeReals, doc="At least the mean |y − fit|, in the data's units"
        )
        m._residuals = Lazy(
            partial(_residual_sums, design=design),
            rule=SumRule(self.mean_absolute_residual, len(self._sample)),
            doc="Σ_i w_i |y_ik − fit_ik| ≤ deviation_k",
        )
        loss = sum(m.deviation[k] / m.scale[k] for k in m.responses)
        if tilt:
            self._declare_mean_residual(m, design)
            loss += tilt * sum(m.mean_residual[k] / m.scale[k] for k in m.responses)
        m.loss = pyo.Expression(
            expr=loss, doc="The weighted mean of Σ_k |r_k| + (2τ − 1) r_k, in scaled units"
        )
        self._add_hints(m, m.droreg.units.y)

    def _declare_mean_residual(self, m: Model, design: Design) -> None:
        mean_row = np.asarray(self._sample.weights @ design.matrix).tolist()
        mean_y = (self._sample.weights @ self._sample.Y).tolist()
        m.mean_residual = pyo.Var(m.responses, doc="The mean of y − fit, in the data's units")
        m.mean_residual_definition = pyo.Constraint(m.responses)
        for at, k in enumerate(m.responses):
            mean_fit = dot(mean_row, design.variables[at :: len(mean_y)])
            m.mean_residual_definition[k] = m.mean_residual[k] + mean_fit == mean_y[at]

    def mean_absolute_residual(self, m: Model, k: str, observations: Iterable[int]) -> Expression:
        w = self._sample.weights.item
        y = self._sample.observed
        return sum(w(i) * abs(y(i, k) - self._fitted(m, i, k)) for i in observations) <= m.deviation[k]

    def recover(self, block: Model, point: Point, residuals: Floats) -> None:
        point[block.deviation] = (self._sample.weights * np.abs(residuals.T)).sum(axis=1)
        if self._tilt:
            point[block.mean_residual] = self._sample.weights @ residuals

    def _add_hints(self, block: Model, y: ColumnSizes) -> None:
        from_centre = self._sample.Y - y.centre
        state_size(block, block.deviation, y.spread, origin=self._sample.weights @ np.abs(from_centre))
        if self._tilt:
            state_size(block, block.mean_residual, y.spread, origin=self._sample.weights @ from_centre)


def _residual_sums(block: Model, design: Design) -> Family:
    """`mean_absolute_residual` as arrays."""
    sample = block.droreg.sample
    bounds = len(design.variables) + np.arange(len(block.responses))
    sums = AbsoluteSums(design.matrix, sample.weights, sample.Y.T, design.columns(), bounds)
    return GivenBatch([*design.variables, *block.deviation.values()], sums, list(block.responses))
