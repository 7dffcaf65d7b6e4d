"""The root mean square error, and the loss of the expectile τ, of which it is the case τ = ½:

    ρ(r)² = 2 ω r²,    ω = τ where r > 0, and else 1 − τ.

Each of the three ways to state it bounds an ℓ2 norm by the variable `root_mean_square`.
"""

import math
from collections.abc import Iterable
from functools import cached_property
from typing import ClassVar

import numpy as np
import pyomo.core as pyo
from pyomo.core.expr.numeric_expr import MaxExpression
from scipy import sparse

from droreg._util.blocks import blocks
from droreg.aliases import Expression, Floats, Model
from droreg.formulations.design import Design
from droreg.formulations.hints import state_size
from droreg.formulations.losses.base import Loss, LossRows
from droreg.formulations.losses.split import SplitResiduals
from droreg.formulations.part import regression_of
from droreg.lazy.component import Lazy
from droreg.lazy.expressions import Point
from droreg.lazy.family import Family, GivenBatch
from droreg.lazy.matrices import Affine, Matrix, scale_rows
from droreg.lazy.norms.batch import Norms
from droreg.lazy.norms.bounds import BoundedVector, norm_bound
from droreg.lazy.sums.batch import SumRule
from droreg.lazy.sums.one_sided import OneSidedNorms


class Squared(Loss):
    wasserstein_type: ClassVar[int] = 2

    @property
    def name(self) -> str:
        return "root mean square error"

    @property
    def slopes(self) -> tuple[float, float]:
        return -1.0, 1.0

    def declare(self, block: Model) -> LossRows:
        if design := regression_of(block).design:
            return FactoredSquares(block, design)
        # An expectile needs each residual's two parts. So does the two-sided form, of several predictors.
        return Squares(block) if self.is_symmetric and len(block.predictors) == 1 else SplitSquares(block)


class Expectile(Squared):
    level: float

    @property
    def name(self) -> str:
        return f"loss of the {self.level:g} expectile"

    @property
    def slopes(self) -> tuple[float, float]:
        return -math.sqrt(2 * (1 - self.level)), math.sqrt(2 * self.level)


class Squares(LossRows):
    """The norm has an entry for each weighted residual."""

    def __init__(self, m: Model) -> None:
        super().__init__(m)
        m.root_mean_square = pyo.Var(domain=pyo.NonNegativeReals, doc="At least the loss, in scaled units")
        self._declare_rows(m)
        m.loss = pyo.Expression(expr=m.root_mean_square, doc=f"The {self.loss.name}, in scaled units")
        at_centre = self._loss_of(self.sample.Y - self.y.centre)
        state_size(m, m.root_mean_square, float((self.y.spread / self.y.scale).max()), origin=at_centre)

    def _declare_rows(self, m: Model) -> None:
        m._residuals = norm_bound(rule=self.weighted_terms, order=2, doc="‖√w_i r_ik‖₂ ≤ root_mean_square")

    def weighted_terms(self, m: Model) -> BoundedVector:
        roots = np.sqrt(self.sample.weights).tolist()
        terms = [root / m.scale[k] * self.residual(i, k) for i, root in enumerate(roots) for k in m.responses]
        return terms, m.root_mean_square

    def recover(self, m: Model, point: Point, residuals: Floats) -> None:
        super().recover(m, point, residuals)
        point[m.root_mean_square] = self._loss_of(residuals)

    def _loss_of(self, residuals: Floats) -> float:
        return self.loss.mean(residuals / self.y.scale, self.sample.weights)


class SplitSquares(Squares, SplitResiduals):
    """The norm has an entry for each of a residual's two parts."""

    def _declare_rows(self, m: Model) -> None:
        m._squares = norm_bound(
            rule=self.weighted_terms,
            order=2,
            doc="‖(√(2τ w) above, √(2(1 − τ) w) below)‖₂ ≤ root_mean_square",
        )

    def weighted_terms(self, m: Model) -> BoundedVector:
        low, high = self.loss.slopes
        roots = (np.sqrt(self.sample.weights) / self.y.scale).tolist()
        above = [high * root * self.above[i] for i, root in enumerate(roots)]
        below = [-low * root * self.below[i] for i, root in enumerate(roots)]
        return above + below, m.root_mean_square


class FactoredSquares(Squares):
    """With a design A, the solver gets a norm that is no longer than A is wide.

    If √w (A, y) = QR, then ‖√w (y − Ab)‖ = ‖R (−b, 1)‖ for every b.

    An expectile weighs every square as it does those of its lighter side. For the rest of the weight on the
    heavier side, each response adds one entry to the norm: the root mean square of its residuals there.
    """

    units: ClassVar = {"_heavy_side": "{0}"}

    def __init__(self, m: Model, design: Design) -> None:
        loss = regression_of(m).loss
        self._design = design
        self._light, heavy = sorted(map(abs, loss.slopes))
        self._extra = math.sqrt(heavy**2 - self._light**2)
        self._sign = math.copysign(1, sum(loss.slopes))
        super().__init__(m)

    def _declare_rows(self, m: Model) -> None:
        if self._extra:
            m._heavy_side = pyo.Var(m.responses, domain=pyo.NonNegativeReals, doc="In the data's units")
            m._heavy_residuals = Lazy(
                self._heavy_family,
                rule=SumRule(self.mean_heavy_square, len(self.sample)),
                doc="Σ_i w_i max(±r_ik, 0)² ≤ _heavy_side[k]², with the sign of the heavier side",
            )
            state_size(m, m._heavy_side, self.y.spread)
        m._residuals = Lazy(
            self._family,
            rule=SumRule(self.mean_square, len(self.sample)),
            doc="Σ_i w_i Σ_k 2ω r_ik² ≤ root_mean_square²",
        )

    def mean_square(self, m: Model, observations: Iterable[int]) -> Expression:
        w = (self._light**2 * self.sample.weights).item
        terms = [w(i) * (self.residual(i, k) / m.scale[k]) ** 2 for i in observations for k in m.responses]
        if self._extra:
            terms += [(self._extra * m._heavy_side[k] / m.scale[k]) ** 2 for k in m.responses]
        return sum(terms) <= m.root_mean_square**2

    def mean_heavy_square(self, m: Model, k: str, observations: Iterable[int]) -> Expression:
        w = self.sample.weights.item
        parts = ((i, MaxExpression([self._sign * self.residual(i, k), 0])) for i in observations)
        return sum(w(i) * part**2 for i, part in parts) <= m._heavy_side[k] ** 2

    def recover(self, m: Model, point: Point, residuals: Floats) -> None:
        if self._extra:
            point[m._heavy_side] = np.sqrt(self.sample.weights @ np.maximum(self._sign * residuals, 0) ** 2)
        super().recover(m, point, residuals)

    def _family(self, m: Model) -> Family:
        """`mean_square` as one norm bound."""
        heavy = list(m._heavy_side.values()) if self._extra else []
        variables = [*self._design.variables, *heavy, m.root_mean_square]
        explained, responses, unexplained = self._factors
        prices = 1 / self.y.scale
        parts = [
            Affine(
                sparse.kron(-explained, sparse.diags_array(prices), format="csr"),
                (responses * prices).ravel(),
            ).times(self._light),
            Affine(sparse.csr_array((1, 1)), np.array([self._light * np.linalg.norm(unexplained * prices)])),
        ]
        if heavy:
            columns = len(self._design.variables) + np.arange(len(heavy))
            parts.append(Affine.of_columns(columns, self._extra * prices))
        bound = Affine.of_columns(np.array([len(variables) - 1]))
        return GivenBatch(variables, Norms(Affine.stack(parts), bound, 2))

    def _heavy_family(self, m: Model) -> Family:
        design = self._design
        bounds = len(design.variables) + np.arange(len(m.responses))
        terms = design.matrix, self.sample.weights, self.sample.Y.T, design.columns(), bounds
        variables = [*design.variables, *m._heavy_side.values()]
        return GivenBatch(variables, OneSidedNorms(*terms, sign=self._sign), list(m.responses))

    @cached_property
    def _factors(self) -> tuple[Matrix, Floats, Floats]:
        """Return R in three parts: over A, over y beside that, and the rows that hold no variable.

        A sparse design stands for its own R, which would be dense. A dense one is factored a block of rows at
        a time, so that the data is not copied.
        """
        A, Y = self._design.matrix, self.sample.Y
        roots = np.sqrt(self.sample.weights)
        if not isinstance(A, np.ndarray):
            return scale_rows(A, roots), roots[:, None] * Y, Y[:0]
        width = A.shape[1]
        R = np.zeros((0, width + Y.shape[1]))
        for rows in blocks(len(A), min(R.shape[1], 64)):
            part = roots[rows, None] * np.hstack([A[rows], Y[rows]])
            R = np.asarray(np.linalg.qr(np.vstack([R, part]), mode="r"))
        return sparse.csr_array(R[:width, :width]), R[:width, width:], R[width:, width:]
