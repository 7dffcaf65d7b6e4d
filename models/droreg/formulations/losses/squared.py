"""The root mean square error, and the loss of the expectile τ, in scaled units.

    loss = √(Σ_i w_i Σ_k 2 ω r_ik²),    r = y − fit,    ω = τ where r > 0, and else 1 − τ.

Least squares is τ = ½.
"""

import math
from collections.abc import Iterable
from functools import cached_property
from types import MappingProxyType

import numpy as np
import pyomo.core as pyo
from pyomo.core.expr.numeric_expr import MaxExpression
from scipy import sparse

from droreg._util.blocks import blocks
from droreg.aliases import Expression, Floats, Model
from droreg.formulations.hints import state_size
from droreg.formulations.losses.base import Design, FittedRule, Loss, LossRows
from droreg.formulations.losses.root_mean_square import Squares, squares_by_row
from droreg.lazy.component import Lazy
from droreg.lazy.expressions import Point
from droreg.lazy.family import Family, GivenBatch
from droreg.lazy.matrices import Affine, Matrix, fixed_width_matrix, scale_rows
from droreg.lazy.norms.batch import Norms
from droreg.lazy.sums.batch import SumRule
from droreg.lazy.sums.one_sided import OneSidedNorms


class SquaredLoss(Loss):
    wasserstein_type = 2

    def __init__(self, expectile: float = 0.5) -> None:
        self.name = "root mean square error" if expectile == 0.5 else f"loss of the {expectile:g} expectile"
        self.slopes = -math.sqrt(2 * (1 - expectile)), math.sqrt(2 * expectile)

    def of(self, residuals: Floats) -> Floats:
        low, high = self.slopes
        return np.square(np.maximum(low * residuals, high * residuals))

    def declare(self, block: Model, fitted: FittedRule, design: Design | None) -> LossRows:
        if design is None:
            return squares_by_row(block, fitted, self)
        return FactoredSquares(block, fitted, self, design)


class FactoredSquares(Squares):
    """With a design A, the solver gets a norm that is no longer than A is wide.

    If √w (A, y) = QR, then ‖√w (y − Ab)‖ = ‖R (−b, 1)‖ for every b.

    An expectile weighs every square as it does those of its lighter side. For the rest of the weight on the
    heavier side, each response adds one entry to the norm: the root mean square of its residuals there.
    """

    units = MappingProxyType({**Squares.units, "_heavy_side": "{0}"})

    def __init__(self, m: Model, fitted: FittedRule, loss: Loss, design: Design) -> None:
        self._design = design
        self._light, heavy = sorted(map(abs, loss.slopes))
        self._extra = math.sqrt(heavy**2 - self._light**2)
        self._sign = math.copysign(1, sum(loss.slopes))
        super().__init__(m, fitted, loss)

    def _declare_rows(self, m: Model) -> None:
        if self._extra:
            m._heavy_side = pyo.Var(m.responses, domain=pyo.NonNegativeReals, doc="In the data's units")
            m._heavy_residuals = Lazy(
                self._heavy_family,
                rule=SumRule(self.mean_heavy_square, len(self._sample)),
                doc="Σ_i w_i max(±r_ik, 0)² ≤ _heavy_side[k]², with the sign of the heavier side",
            )
            state_size(m, m._heavy_side, self._y.spread)
        m._residuals = Lazy(
            self._family,
            rule=SumRule(self.mean_square, len(self._sample)),
            doc="Σ_i w_i Σ_k 2ω r_ik² ≤ root_mean_square²",
        )

    def mean_square(self, m: Model, observations: Iterable[int]) -> Expression:
        w = (self._light**2 * self._sample.weights).item
        terms = [w(i) * (self.residual(m, i, k) / m.scale[k]) ** 2 for i in observations for k in m.responses]
        if self._extra:
            terms += [(self._extra * m._heavy_side[k] / m.scale[k]) ** 2 for k in m.responses]
        return sum(terms) <= m.root_mean_square**2

    def mean_heavy_square(self, m: Model, k: str, observations: Iterable[int]) -> Expression:
        w = self._sample.weights.item
        parts = ((i, MaxExpression([self._sign * self.residual(m, i, k), 0])) for i in observations)
        return sum(w(i) * part**2 for i, part in parts) <= m._heavy_side[k] ** 2

    def recover(self, block: Model, point: Point, residuals: Floats) -> None:
        if self._extra:
            point[block._heavy_side] = np.sqrt(
                self._sample.weights @ np.maximum(self._sign * residuals, 0) ** 2
            )
        super().recover(block, point, residuals)

    def _family(self, block: Model) -> Family:
        """`mean_square` as one norm bound."""
        heavy = list(block._heavy_side.values()) if self._extra else []
        variables = [*self._design.variables, *heavy, block.root_mean_square]
        explained, responses, unexplained = self._factors
        prices = 1 / self._y.scale
        parts = [
            Affine(
                sparse.kron(-explained, sparse.diags_array(prices), format="csr"),
                (responses * prices).ravel(),
            ).times(self._light),
            Affine(sparse.csr_array((1, 1)), np.array([self._light * np.linalg.norm(unexplained * prices)])),
        ]
        if heavy:
            columns = len(self._design.variables) + np.arange(len(heavy))[:, None]
            parts.append(
                Affine(fixed_width_matrix(columns, self._extra * prices[:, None]), np.zeros(len(heavy)))
            )
        bound = Affine(fixed_width_matrix(np.array([[len(variables) - 1]]), 1.0), np.zeros(1))
        return GivenBatch(variables, Norms(Affine.stack(parts), bound, 2))

    def _heavy_family(self, block: Model) -> Family:
        design = self._design
        bounds = len(design.variables) + np.arange(len(block.responses))
        terms = design.matrix, self._sample.weights, self._sample.Y.T, design.columns(), bounds
        variables = [*design.variables, *block._heavy_side.values()]
        return GivenBatch(variables, OneSidedNorms(*terms, sign=self._sign), list(block.responses))

    @cached_property
    def _factors(self) -> tuple[Matrix, Floats, Floats]:
        """Return R in three parts: over A, over y beside that, and the rows that hold no variable.

        A sparse design stands for its own R, which would be dense. A dense one is factored a block of rows at
        a time, so that the data is not copied.
        """
        A, Y = self._design.matrix, self._sample.Y
        roots = np.sqrt(self._sample.weights)
        if not isinstance(A, np.ndarray):
            return scale_rows(A, roots), roots[:, None] * Y, Y[:0]
        width = A.shape[1]
        R = np.zeros((0, width + Y.shape[1]))
        for rows in blocks(len(A), min(R.shape[1], 64)):
            part = roots[rows, None] * np.hstack([A[rows], Y[rows]])
            R = np.asarray(np.linalg.qr(np.vstack([R, part]), mode="r"))
        return sparse.csr_array(R[:width, :width]), R[:width, width:], R[width:, width:]
