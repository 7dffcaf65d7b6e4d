"""The root mean square error, and the loss of the expectile τ, in scaled units.

    loss = √(Σ_i w_i Σ_k 2 ω r_ik²),    r = y − fit,    ω = τ where r > 0, and else 1 − τ.

Least squares is τ = ½.
"""

import math
from collections.abc import Hashable, Iterable
from functools import cached_property

import numpy as np
import pyomo.core as pyo
from scipy import sparse

from droreg._util.blocks import blocks
from droreg.aliases import Expression, Floats, Ints, Model
from droreg.formulations.hints import state_size
from droreg.formulations.limits import refuse_above
from droreg.formulations.losses.base import Design, FittedRule, Loss, LossRows
from droreg.formulations.losses.root_mean_square import Squares, squares_by_row
from droreg.lazy.component import Lazy
from droreg.lazy.expressions import Point
from droreg.lazy.family import Family
from droreg.lazy.matrices import Affine, fixed_width_matrix
from droreg.lazy.norms.batch import Norms
from droreg.lazy.sums.batch import SumRule

# Each is part of two Pyomo rows.
MAX_EXPECTILE_TERMS = 3_000_000


class SquaredLoss(Loss):
    wasserstein_type = 2

    def __init__(self, expectile: float = 0.5) -> None:
        self.name = "root mean square error" if expectile == 0.5 else f"loss of the {expectile:g} expectile"
        self.slopes = -math.sqrt(2 * (1 - expectile)), math.sqrt(2 * expectile)

    def of(self, residuals: Floats) -> Floats:
        return np.square(self.sizes(residuals))

    def sizes(self, residuals: Floats) -> Floats:
        """Return √(2ω) |r|."""
        low, high = self.slopes
        return np.maximum(low * residuals, high * residuals)

    def declare(self, block: Model, fitted: FittedRule, design: Design | None) -> LossRows:
        if design is None:
            return squares_by_row(block, fitted, self)
        if not self.is_symmetric:
            terms = int(np.count_nonzero(design.matrix)) * len(block.responses)
            advice = "Fit a sample of the rows, or a quantile, which has no such limit."
            refuse_above(MAX_EXPECTILE_TERMS, terms, "An expectile fit", "terms in its residuals", advice)
            return SignedSquares(block, fitted, self)
        return FactoredSquares(block, fitted, self, design)


class SignedSquares(Squares):
    """An expectile weighs a residual by its sign, so each gets a variable for its weighted size."""

    _loss: SquaredLoss

    def _declare_rows(self, m: Model) -> None:
        m.observations = pyo.RangeSet(0, len(self._sample) - 1, doc="The distinct rows, sorted")
        m._size = pyo.Var(m.observations, m.responses, doc="At least √(2ω) |y − fit|")
        m._size_bound = pyo.Constraint(m.observations, m.responses, (0, 1), rule=self.size_bound)
        super()._declare_rows(m)
        state_size(m, m._size, self._y.spread)

    def size_bound(self, m: Model, i: int, k: str, side: int) -> Expression:
        return m._size[i, k] >= self._loss.slopes[side] * self.residual(m, i, k)

    def term(self, m: Model, i: int, k: str) -> Expression:
        return m._size[i, k]

    def recover(self, block: Model, point: Point, residuals: Floats) -> None:
        point[block._size] = self._loss.sizes(residuals)
        super().recover(block, point, residuals)


class FactoredSquares(Squares):
    """With a design A, the solver gets a norm that is no longer than A is wide.

    If √w (A, y) = QR, then ‖√w (y − Ab)‖ = ‖R (−b, 1)‖ for every b.
    """

    def __init__(self, m: Model, fitted: FittedRule, loss: SquaredLoss, design: Design) -> None:
        self._design = design
        super().__init__(m, fitted, loss)

    def _declare_rows(self, m: Model) -> None:
        m._residuals = Lazy(
            self._family,
            rule=SumRule(self.mean_square, len(self._sample)),
            doc="Σ_i w_i Σ_k r_ik² ≤ root_mean_square²",
        )

    def mean_square(self, m: Model, observations: Iterable[int]) -> Expression:
        w = self._sample.weights.item
        terms = (w(i) * (self.residual(m, i, k) / m.scale[k]) ** 2 for i in observations for k in m.responses)
        return sum(terms) <= m.root_mean_square**2

    def _family(self, block: Model) -> Family:
        return FactoredNorm(block, self._design, self._factor, self._y.scale)

    @cached_property
    def _factor(self) -> Floats:
        """R, worked out a block of rows at a time so that the data is not copied."""
        A, Y = self._design.matrix, self._sample.Y
        width = A.shape[1] + Y.shape[1]
        R = np.zeros((0, width))
        for rows in blocks(len(A), min(width, 64)):
            part = np.sqrt(self._sample.weights[rows, None]) * np.hstack([A[rows], Y[rows]])
            R = np.asarray(np.linalg.qr(np.vstack([R, part]), mode="r"))
        return R


class FactoredNorm(Family):
    """`mean_square` as one norm bound."""

    def __init__(self, block: Model, design: Design, R: Floats, scales: Floats) -> None:
        self.variables = [*design.variables, block.root_mean_square]
        width = design.matrix.shape[1]
        explained = sparse.kron(-R[:width, :width], sparse.diags_array(1 / scales), format="csr")
        # The rows of R past the design's width hold no variable, so one entry stands for them all.
        matrix = sparse.vstack([explained, sparse.csr_array((1, explained.shape[1]))], format="csr")
        constant = np.append(R[:width, width:] / scales, np.linalg.norm(R[width:, width:] / scales))
        bound = Affine(fixed_width_matrix(np.array([[len(design.variables)]]), 1.0), np.zeros(1))
        self._norm = Norms(Affine(sparse.csr_array(matrix), constant), bound, 2)

    def __len__(self) -> int:
        return 1

    def batch(self, keys: Ints) -> Norms:
        return self._norm.take(keys)

    def start(self) -> Ints:
        return self.every()

    def label(self, key: Ints) -> tuple[Hashable, ...]:
        return ()
