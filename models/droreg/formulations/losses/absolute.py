"""The mean absolute error,  Σ_i w_i ‖y_i − fit_i‖₁,  in scaled units."""

from collections.abc import Hashable, Iterable
from functools import partial
from types import MappingProxyType

import numpy as np
import pyomo.core as pyo

from droreg.aliases import Expression, Floats, Ints, Model
from droreg.formulations.hints import state_size
from droreg.formulations.losses.base import Design, FittedRule, Loss, LossRows
from droreg.formulations.sample import Sample
from droreg.formulations.units import ColumnSizes
from droreg.lazy.component import Lazy
from droreg.lazy.expressions import Point, dot
from droreg.lazy.family import Family
from droreg.lazy.sums.batch import AbsoluteSums, SumRule


class AbsoluteLoss(Loss):
    name = "mean absolute error"
    lipschitz_factor = 1.0

    def of(self, residuals: Floats) -> Floats:
        return np.abs(residuals)

    def declare(self, block: Model, fitted: FittedRule, design: Design | None) -> LossRows:
        return SplitResiduals(block, fitted) if design is None else SummedResiduals(block, fitted, design)


class SplitResiduals(LossRows):
    """Each residual of one response is split into its positive and its negative part."""

    units = MappingProxyType({"_above": "{y}", "_below": "{y}"})

    def __init__(self, m: Model, fitted: FittedRule) -> None:
        self._fitted = fitted
        self._sample: Sample = m.droreg.sample
        self._response = m.responses.first()
        weights = (self._sample.weights / m.scale[self._response]).tolist()

        m.observations = pyo.RangeSet(0, len(self._sample) - 1, doc="The distinct rows, sorted")
        m._above = pyo.Var(m.observations, domain=pyo.NonNegativeReals, doc="How far y is above the fit")
        m._below = pyo.Var(m.observations, domain=pyo.NonNegativeReals, doc="How far y is below the fit")
        m._residuals = pyo.Constraint(m.observations, rule=self.split, doc="y − fit = above − below")
        m.loss = pyo.Expression(
            expr=dot(weights * 2, [*m._above.values(), *m._below.values()]),
            doc="Σ_i w_i (above_i + below_i), the mean of |y − fit| in scaled units",
        )
        self._add_hints(m, m.droreg.units.y)

    def split(self, m: Model, i: int) -> Expression:
        k = self._response
        return self._fitted(m, i, k) + m._above[i] - m._below[i] == self._sample.observed(i, k)

    def recover(self, block: Model, point: Point, residuals: Floats) -> None:
        point[block._above] = np.maximum(residuals, 0)
        point[block._below] = np.maximum(-residuals, 0)

    def _add_hints(self, block: Model, y: ColumnSizes) -> None:
        from_centre = self._sample.Y - y.centre
        state_size(block, block._above, y.spread, origin=np.maximum(from_centre, 0))
        state_size(block, block._below, y.spread, origin=np.maximum(-from_centre, 0))


class SummedResiduals(LossRows):
    """One lazy constraint for each response bounds the sum of its absolute residuals."""

    units = MappingProxyType({"deviation": "{0}"})

    def __init__(self, m: Model, fitted: FittedRule, design: Design) -> None:
        self._fitted = fitted
        self._sample: Sample = m.droreg.sample

        m.deviation = pyo.Var(
            m.responses, domain=pyo.NonNegativeReals, doc="At least the mean |y − fit|, in the data's units"
        )
        m._residuals = Lazy(
            partial(ResidualSums, design=design),
            rule=SumRule(self.mean_absolute_residual, len(self._sample)),
            doc="Σ_i w_i |y_ik − fit_ik| ≤ deviation_k",
        )
        m.loss = pyo.Expression(
            expr=sum(m.deviation[k] / m.scale[k] for k in m.responses),
            doc="The weighted mean of ‖y − fit‖₁, in scaled units",
        )
        y = m.droreg.units.y
        state_size(m, m.deviation, y.spread, origin=self._sample.weights @ np.abs(self._sample.Y - y.centre))

    def mean_absolute_residual(self, m: Model, k: str, observations: Iterable[int]) -> Expression:
        w = self._sample.weights.item
        y = self._sample.observed
        return sum(w(i) * abs(y(i, k) - self._fitted(m, i, k)) for i in observations) <= m.deviation[k]

    def recover(self, block: Model, point: Point, residuals: Floats) -> None:
        point[block.deviation] = (self._sample.weights * np.abs(residuals.T)).sum(axis=1)


class ResidualSums(Family):
    """`mean_absolute_residual` as arrays. The key is the response's position."""

    def __init__(self, block: Model, design: Design) -> None:
        self._responses = list(block.responses)
        self.variables = [*design.variables, *block.deviation.values()]
        columns = np.arange(len(self.variables)).reshape(-1, len(self._responses))
        sample = block.droreg.sample
        self._sums = AbsoluteSums(design.matrix, sample.weights, sample.Y.T, columns[:-1].T, columns[-1])

    def __len__(self) -> int:
        return len(self._responses)

    def batch(self, keys: Ints) -> AbsoluteSums:
        return self._sums.take(keys)

    def start(self) -> Ints:
        return self.every()

    def label(self, key: Ints) -> tuple[Hashable, ...]:
        return (self._responses[key.item()],)
