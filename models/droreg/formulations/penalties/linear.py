"""Chen and Paschalidis's penalties on a linear fit. Equation numbers are theirs.

With B̃ = (−B', I), the loss at z = (x, y) is ‖B̃z‖₁, and the adversary moves all of z.

    decomp (4)   Σ_k ‖row k of B̃‖_*
    mlr    (5)   ‖absolute column sums of B̃‖_*,  which is (7)
    exact  (1)   κ(B) = max over sign vectors s of ‖B̃'s‖_*

The paper's loss has slopes ±1. Under any other, (4) and (5) are multiplied by its steepest slope L, and the
entries of s in (1) are its least and its greatest slope.
"""

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pyomo.core as pyo

from drodata import Dataset
from droreg.aliases import Component, Expression, Floats, Model
from droreg.errors import InputError, OptionError
from droreg.formulations.hints import mark_linking, state_size
from droreg.formulations.part import regression_of
from droreg.formulations.penalties.base import Meaning, Penalty, penalty_spread
from droreg.formulations.penalties.signs import SignVectors, augmented, corner_norms, count_corners
from droreg.formulations.terms.fitted import FittedTerm
from droreg.lazy.component import Lazy
from droreg.lazy.expressions import Point
from droreg.lazy.matrices import FINEST_SHARE
from droreg.lazy.norms.bounds import BoundedVector, NormRule, norm_bound
from droreg.lazy.norms.lp import column_norm, vector_norms


class LinearPenalty(Penalty):
    """A new one needs only `declare` and `of`."""

    moves_responses = True

    @abstractmethod
    def of(self, B_tilde: Floats, order: float) -> float:
        """Return its value, for a scaled B̃ whose rows' dual norm is the plain norm of this order."""

    def recover(self, m: Model, point: Point, terms: Sequence[FittedTerm]) -> None:
        point[m.penalty] = self.of(*_priced_B_tilde(m, terms))

    def row_norm_factor(self, n_responses: int, norm: float) -> float | None:
        """Return any known m with L Σ_k ‖b_k‖_* ≤ m × penalty, which the out-of-sample bounds need."""
        return None


class Decomp(LinearPenalty):
    """(4), which treats each response on its own."""

    def declare(self, m: Model) -> None:
        transport = regression_of(m).transport
        m.row_norm = pyo.Var(m.responses, domain=pyo.NonNegativeReals, doc="At least ‖b_k‖_*")
        m.penalty_bound = norm_bound(
            m.responses, rule=self.row, order=transport.dual_order, doc="(4): ‖b_k‖_* ≤ row_norm[k]"
        )
        m.penalty = pyo.Expression(expr=sum(m.row_norm[k] for k in m.responses), doc="Σ_k ‖b_k‖_*")
        _state_norm_size(m, m.row_norm, _row_norms_at_zero(m))

    def row(self, m: Model, k: str) -> BoundedVector:
        return _sum_of_rows(m, {k: m.lipschitz}), m.row_norm[k]

    def of(self, B_tilde: Floats, order: float) -> float:
        return self.loss.lipschitz_factor * float(vector_norms(B_tilde, order).sum())

    def recover(self, m: Model, point: Point, terms: Sequence[FittedTerm]) -> None:
        point[m.row_norm] = self.loss.lipschitz_factor * vector_norms(*_priced_B_tilde(m, terms))

    def meaning(self, n_responses: int) -> Meaning:
        return "worst case" if n_responses == 1 else "upper bound"

    def row_norm_factor(self, n_responses: int, norm: float) -> float:
        return 1.0


class Mlr(LinearPenalty):
    """(5), which couples the responses through the column matrix norm (7)."""

    def declare(self, m: Model) -> None:
        units, order = regression_of(m).units, regression_of(m).transport.dual_order
        m.magnitude = pyo.Var(
            m.predictors, m.responses, domain=pyo.NonNegativeReals, doc="At least |B_jk|, in scaled units"
        )
        m.magnitude_bound = pyo.Constraint(
            m.predictors, m.responses, (-1, 1), rule=self.magnitude_bound, doc="±B_jk ≤ magnitude[j, k]"
        )
        m.penalty = pyo.Var(domain=pyo.NonNegativeReals, doc="At least ‖v‖_*")
        m.penalty_bound = norm_bound(
            rule=self.column_sums, order=order, doc="(5), (7): ‖v‖_* ≤ penalty, v_j = Σ_k |B̃_kj|"
        )
        state_size(m, m.magnitude, units.slope_spread * units.slope_scale)
        _state_norm_size(m, m.penalty, vector_norms(_row_norms_at_zero(m), order))

    def magnitude_bound(self, m: Model, j: str, k: str, sign: int) -> Expression:
        return sign * scaled_coef(m, j, k) <= m.magnitude[j, k]

    def column_sums(self, m: Model) -> BoundedVector:
        regression = regression_of(m)
        if regression.options.cost_matrix:  # Its norm depends on signs. B̃ has one row, which needs no sum.
            return _sum_of_rows(m, {m.responses.first(): m.lipschitz}), m.penalty
        v = {j: sum(m.magnitude[j, k] for k in m.responses) for j in m.predictors}
        v |= dict.fromkeys(m.responses, 1)
        return [m.lipschitz * entry for entry in regression.transport.priced_expressions(v)], m.penalty

    def of(self, B_tilde: Floats, order: float) -> float:
        return self.loss.lipschitz_factor * column_norm(B_tilde, order)

    def recover(self, m: Model, point: Point, terms: Sequence[FittedTerm]) -> None:
        point[m.magnitude] = np.abs(terms[0].gradients[0] * regression_of(m).units.slope_scale)
        super().recover(m, point, terms)

    def check(self, data: Dataset, subject: str, has_cost_matrix: bool) -> None:
        if has_cost_matrix and len(data.responses) > 1:
            raise OptionError(
                "cost_matrix",
                "cannot be used in mlr with several responses, whose penalty needs a norm that ignores "
                "signs. Use exact or decomp.",
            )

    def meaning(self, n_responses: int) -> Meaning:
        return "worst case" if n_responses == 1 else "upper bound"

    def row_norm_factor(self, n_responses: int, norm: float) -> float:
        return _row_norm_factor(n_responses, norm)


class Exact(LinearPenalty):
    """(1) itself, whose worst case is the mean loss plus εκ(B)."""

    def declare(self, m: Model) -> None:
        order = regression_of(m).transport.dual_order
        m.penalty = pyo.Var(domain=pyo.NonNegativeReals, doc="At least κ(B)")
        m.penalty_bound = Lazy(
            partial(SignVectors, rule=self.signed_sum, order=order, slopes=self.loss.tail_slopes),
            rule=NormRule(self.signed_sum, order),
            doc="Theorem II.3: ‖B̃'s‖_* ≤ penalty for every sign vector s",
        )
        _state_norm_size(m, m.penalty, vector_norms(_row_norms_at_zero(m), order))

    def signed_sum(self, m: Model, *signs: float) -> BoundedVector:
        return _sum_of_rows(m, dict(zip(m.responses, signs, strict=True))), m.penalty

    def of(self, B_tilde: Floats, order: float) -> float:
        return float(corner_norms(B_tilde, order, self.loss.tail_slopes).max())

    def check(self, data: Dataset, subject: str, has_cost_matrix: bool) -> None:
        if self.loss.wasserstein_type != 1 and len(data.responses) > 1:
            raise InputError(
                f"The {self.loss.name} of several responses has no exact model. Use mlr or decomp, "
                "which minimise a bound on the worst case."
            )
        count_corners(len(data.responses))

    def meaning(self, n_responses: int) -> Meaning:
        return "worst case"

    def row_norm_factor(self, n_responses: int, norm: float) -> float:
        return min(n_responses, self.loss.lipschitz_factor * _row_norm_factor(n_responses, norm))


def scaled_coef(m: Model, j: str, k: str) -> Expression:
    """B_jk, in scaled units."""
    return m.scale[j] / m.scale[k] * m.coef[j, k]


def _sum_of_rows(m: Model, s: Mapping[str, float]) -> list[Expression]:
    """Return the vector whose plain norm is ‖Σ_k s_k b_k‖_*."""
    regression = regression_of(m)
    Bs = {j: sum(s[k] * scaled_coef(m, j, k) for k in s) for j in m.predictors}
    # The sum is (−Bs, s). Only a cost matrix can tell that from the paper's (Bs, s).
    sign = -1 if regression.options.cost_matrix else 1
    return regression.transport.priced_expressions(Bs | {k: sign * s[k] for k in s})


def _priced_B_tilde(m: Model, terms: Sequence[FittedTerm]) -> tuple[Floats, float]:
    """Return the arguments of `LinearPenalty.of`."""
    units, transport = regression_of(m).units, regression_of(m).transport
    return transport.priced(augmented(terms[0].gradients[0] * units.slope_scale)), transport.dual_order


def _row_norm_factor(n_responses: int, norm: float) -> float:
    return math.sqrt(n_responses) if norm == 2 else n_responses


def _row_norms_at_zero(m: Model) -> Floats:
    """Return L ‖b_k‖_* where every coefficient is 0."""
    regression = regression_of(m)
    return regression.loss.lipschitz_factor * regression.transport.prices(list(m.responses))


def _state_norm_size(m: Model, norm: Component, at_zero: Floats) -> None:
    state_size(m, norm, np.maximum(penalty_spread(m), FINEST_SHARE * at_zero), at_zero)
    mark_linking(m, norm)
