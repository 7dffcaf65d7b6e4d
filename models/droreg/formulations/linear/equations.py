"""Chen and Paschalidis's multivariate linear models. Equation numbers are theirs.

With B̃ = (−B', I), each minimises  mean ‖y − B'x‖₁ + ε × penalty,  and they differ in the penalty:

    decomp (4)   Σ_k ‖row k of B̃‖_*
    mlr    (5)   ‖absolute column sums of B̃‖_*,  which is (7)
    exact  (1)   κ(B) = max over sign vectors s of ‖(Bs, s)‖_*

‖·‖_* is dual to the transport norm, so it divides each entry by its column's transport cost.
The paper's loss has slopes ±1. Under any other, (4) and (5) are multiplied by its steepest slope L, and the
entries of s in (1) are its least and its greatest slope.
"""

from functools import partial

import numpy as np
import pyomo.core as pyo

from droreg.aliases import Expression, Model
from droreg.formulations.linear.signs import SignVectors
from droreg.formulations.regression import regression_of
from droreg.lazy.component import Lazy
from droreg.lazy.expressions import dot
from droreg.lazy.norms.bounds import BoundedVector, NormRule, norm_bound


def declare_coefficients(m: Model) -> None:
    m.coef = pyo.Var(m.predictors, m.responses, doc="B, in the data's units")
    m.intercept = pyo.Var(m.responses, doc="The fit at x = 0, in the data's units. Never penalised")
    # Residuals are taken from the middle of the data. From x = 0, a column of timestamps would swamp them.
    m.level = pyo.Var(m.responses, doc="The fit at the centre of the data")
    m.level_definition = pyo.Constraint(
        m.responses, rule=level_definition, doc="level = intercept + B' centre"
    )


def level_definition(m: Model, k: str) -> Expression:
    centre = regression_of(m).units.x.centre
    return m.level[k] == m.intercept[k] + dot(centre.tolist(), [m.coef[j, k] for j in m.predictors])


def linear_fit(m: Model, i: int, k: str) -> Expression:
    """level_k + B_k'(x_i − centre), the fit of response k at observation i."""
    regression = regression_of(m)
    x = regression.sample.predictors_at(i) - regression.units.x.centre
    names = regression.sample.data.predictors
    used = np.flatnonzero(x).tolist()
    return m.level[k] + dot(x[used].tolist(), [m.coef[names[at], k] for at in used])


def scaled_coef(m: Model, j: str, k: str) -> Expression:
    """B_jk, in scaled units."""
    return m.scale[j] / m.scale[k] * m.coef[j, k]


def declare_decomp_penalty(m: Model, order: float) -> None:
    """(4), which treats each response on its own."""
    m.row_norm = pyo.Var(m.responses, domain=pyo.NonNegativeReals, doc="At least ‖b_k‖_*")
    m.penalty_bound = norm_bound(
        m.responses, rule=row_of_B_tilde, order=order, doc="(4): ‖b_k‖_* ≤ row_norm[k]"
    )
    m.penalty = pyo.Expression(expr=sum(m.row_norm[k] for k in m.responses), doc="Σ_k ‖b_k‖_*")


def row_of_B_tilde(m: Model, k: str) -> BoundedVector:
    b = [scaled_coef(m, j, k) / m.transport_cost[j] for j in m.predictors]
    return [m.lipschitz * entry for entry in (*b, 1 / m.transport_cost[k])], m.row_norm[k]


def declare_mlr_penalty(m: Model, order: float) -> None:
    """(5), which couples the responses through the column matrix norm (7)."""
    m.magnitude = pyo.Var(
        m.predictors, m.responses, domain=pyo.NonNegativeReals, doc="At least |B_jk|, in scaled units"
    )
    m.magnitude_bound = pyo.Constraint(
        m.predictors, m.responses, (-1, 1), rule=magnitude_bound, doc="±B_jk ≤ magnitude[j, k]"
    )
    m.penalty = pyo.Var(domain=pyo.NonNegativeReals, doc="At least ‖v‖_*")
    m.penalty_bound = norm_bound(
        rule=column_sums, order=order, doc="(5), (7): ‖v‖_* ≤ penalty, v_j = Σ_k |B̃_kj|"
    )


def magnitude_bound(m: Model, j: str, k: str, sign: int) -> Expression:
    return sign * scaled_coef(m, j, k) <= m.magnitude[j, k]


def column_sums(m: Model) -> BoundedVector:
    v = [sum(m.magnitude[j, k] for k in m.responses) / m.transport_cost[j] for j in m.predictors]
    v += [1 / m.transport_cost[k] for k in m.responses]
    return [m.lipschitz * entry for entry in v], m.penalty


def declare_exact_penalty(m: Model, order: float, slopes: tuple[float, float]) -> None:
    """(1) itself, whose worst case is the mean loss plus εκ(B)."""
    m.penalty = pyo.Var(domain=pyo.NonNegativeReals, doc="At least κ(B)")
    m.penalty_bound = Lazy(
        partial(SignVectors, rule=signed_sums, order=order, slopes=slopes),
        rule=NormRule(signed_sums, order),
        doc="Theorem II.3: ‖(Bs, s)‖_* ≤ penalty for every sign vector s",
    )


def signed_sums(m: Model, *signs: float) -> BoundedVector:
    s = dict(zip(m.responses, signs, strict=True))
    Bs = [sum(s[k] * scaled_coef(m, j, k) for k in m.responses) / m.transport_cost[j] for j in m.predictors]
    return [*Bs, *(s[k] / m.transport_cost[k] for k in m.responses)], m.penalty
