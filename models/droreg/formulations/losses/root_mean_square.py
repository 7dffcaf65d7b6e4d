"""A squared loss as the ℓ2 norm of a vector with an entry or two for each row."""

from types import MappingProxyType

import numpy as np
import pyomo.core as pyo

from droreg.aliases import Expression, Floats, Model
from droreg.formulations.hints import state_size
from droreg.formulations.losses.base import FittedRule, Loss, LossRows
from droreg.formulations.losses.split import SplitResiduals
from droreg.formulations.sample import Sample
from droreg.lazy.expressions import Point
from droreg.lazy.norms.bounds import BoundedVector, norm_bound


def squares_by_row(m: Model, fitted: FittedRule, loss: Loss) -> LossRows:
    """An expectile needs each residual's two parts. So does the two-sided form, of several predictors."""
    is_plain = loss.is_symmetric and len(m.predictors) == 1
    return (Squares if is_plain else SplitSquares)(m, fitted, loss)


class Squares(LossRows):
    """The loss is the ℓ2 norm of the weighted residuals."""

    units = MappingProxyType({"root_mean_square": "scaled units"})

    def __init__(self, m: Model, fitted: FittedRule, loss: Loss) -> None:
        self._fitted = fitted
        self._loss = loss
        self._sample: Sample = m.droreg.sample
        self._y = m.droreg.units.y

        m.root_mean_square = pyo.Var(domain=pyo.NonNegativeReals, doc="At least the loss, in scaled units")
        self._declare_rows(m)
        m.loss = pyo.Expression(expr=m.root_mean_square, doc=f"The {loss.name}, in scaled units")
        at_centre = self._loss_of(self._sample.Y - self._y.centre)
        state_size(m, m.root_mean_square, float((self._y.spread / self._y.scale).max()), origin=at_centre)

    def _declare_rows(self, m: Model) -> None:
        m._residuals = norm_bound(rule=self.weighted_terms, order=2, doc="‖√w_i r_ik‖₂ ≤ root_mean_square")

    def weighted_terms(self, m: Model) -> BoundedVector:
        roots = np.sqrt(self._sample.weights).tolist()
        terms = [
            root / m.scale[k] * self.residual(m, i, k) for i, root in enumerate(roots) for k in m.responses
        ]
        return terms, m.root_mean_square

    def residual(self, m: Model, i: int, k: str) -> Expression:
        return self._sample.observed(i, k) - self._fitted(m, i, k)

    def recover(self, block: Model, point: Point, residuals: Floats) -> None:
        point[block.root_mean_square] = self._loss_of(residuals)

    def _loss_of(self, residuals: Floats) -> float:
        return self._loss.mean(residuals / self._y.scale, self._sample.weights)


class SplitSquares(Squares):
    """The loss is the ℓ2 norm of both parts of the residuals, each with its own weight."""

    units = MappingProxyType({**Squares.units, **SplitResiduals.units})

    def _declare_rows(self, m: Model) -> None:
        self._parts = SplitResiduals(m, self._fitted)
        m._squares = norm_bound(
            rule=self.weighted_terms,
            order=2,
            doc="‖(√(2τ w) above, √(2(1 − τ) w) below)‖₂ ≤ root_mean_square",
        )

    def weighted_terms(self, m: Model) -> BoundedVector:
        roots = np.sqrt(self._sample.weights) / m.scale[m.responses.first()]
        low, high = self._loss.slopes
        prices = np.append(high * roots, -low * roots).tolist()
        parts = [*m._above.values(), *m._below.values()]
        return [price * part for price, part in zip(prices, parts, strict=True)], m.root_mean_square

    def recover(self, block: Model, point: Point, residuals: Floats) -> None:
        self._parts.recover(block, point, residuals)
        super().recover(block, point, residuals)
