"""Chen and Paschalidis's multivariate linear models. Equation numbers are theirs.

With B̃ = (−B', I), each minimises  mean ‖y − B'x‖₁ + ε × penalty,  and they differ in the penalty:

    decomp (4)   Σ_k ‖row k of B̃‖_*
    mlr    (5)   ‖absolute column sums of B̃‖_*,  which is (7)
    exact  (1)   κ(B) = max over sign vectors s of ‖(Bs, s)‖_*

‖·‖_* is dual to the transport norm, so it divides each entry by its column's transport cost.
"""

from collections.abc import Hashable, Sequence
from functools import partial

import numpy as np
import pyomo.core as pyo

from droreg.aliases import Component, Expression, Floats, Model
from droreg.formulations.regression import add_objective, penalty_spread, state_size
from droreg.formulations.residuals import AbsoluteResiduals
from droreg.formulations.signs import SignVectors
from droreg.lazy import Lazy, norm_bound
from droreg.lazy.batches import FINEST_SHARE
from droreg.lazy.expressions import dot
from droreg.lazy.norm_bounds import BoundedVector
from droreg.norms import dual_order, vector_norms


def decomp(model: Model) -> None:
    """Declare (4), which treats each response on its own."""
    add_linear_fit(model)

    def row_of_B_tilde(m: Model, k: str) -> BoundedVector:
        entries = [scaled_coef(m, j, k) / m.transport_cost[j] for j in m.predictors]
        return [*entries, 1 / m.transport_cost[k]], m.row_norm[k]

    model.row_norm = pyo.Var(model.responses, domain=pyo.NonNegativeReals, doc="At least ‖b_k‖_*")
    model.penalty_bound = norm_bound(
        model.responses, rule=row_of_B_tilde, order=_dual_order(model), doc="(4): ‖b_k‖_* ≤ row_norm[k]"
    )
    model.penalty = pyo.Expression(expr=sum(model.row_norm.values()), doc="Σ_k ‖b_k‖_*")
    add_objective(model)
    _state_norm_size(model, model.row_norm, at_zero=np.diag(1 / model.units.y.cost))


def mlr(model: Model) -> None:
    """Declare (5), which couples the responses through the column matrix norm (7)."""
    add_linear_fit(model)
    cells = model.predictors, model.responses

    def column_sums(m: Model) -> BoundedVector:
        sums = [sum(m.magnitude[j, k] for k in m.responses) / m.transport_cost[j] for j in m.predictors]
        return [*sums, *(1 / m.transport_cost[k] for k in m.responses)], m.penalty

    model.magnitude = pyo.Var(*cells, domain=pyo.NonNegativeReals, doc="At least |B_jk|, in scaled units")
    model.magnitude_bound = pyo.Constraint(
        *cells,
        (-1, 1),
        rule=lambda m, j, k, sign: sign * scaled_coef(m, j, k) <= m.magnitude[j, k],
        doc="±B_jk ≤ magnitude[j, k]",
    )
    model.penalty = pyo.Var(domain=pyo.NonNegativeReals, doc="At least ‖v‖_*")
    model.penalty_bound = norm_bound(
        rule=column_sums, order=_dual_order(model), doc="(5), (7): ‖v‖_* ≤ penalty, v_j = Σ_k |B̃_kj|"
    )
    add_objective(model)
    state_size(model, model.magnitude, model.units.slope_spread * model.units.slope_scale)
    _state_norm_size(model, model.penalty, at_zero=1 / model.units.y.cost)


def exact(model: Model) -> None:
    """Declare (1) itself, whose worst case is the mean loss plus εκ(B)."""
    add_linear_fit(model)

    def signed_sums(m: Model, signs: Sequence[int]) -> BoundedVector:
        signed = list(zip(signs, m.responses, strict=True))
        Bs = [sum(s * scaled_coef(m, j, k) for s, k in signed) / m.transport_cost[j] for j in m.predictors]
        return [*Bs, *(s / m.transport_cost[k] for s, k in signed)], m.penalty

    model.penalty = pyo.Var(domain=pyo.NonNegativeReals, doc="At least κ(B)")
    model.penalty_bound = Lazy(
        partial(SignVectors, rule=signed_sums, order=_dual_order(model)),
        doc="Theorem II.3: ‖(Bs, s)‖_* ≤ penalty for every sign vector s",
    )
    add_objective(model)
    _state_norm_size(model, model.penalty, at_zero=1 / model.units.y.cost)


def scaled_coef(model: Model, predictor: str, response: str) -> Expression:
    """Return B_jk, the coefficient in scaled units."""
    return model.scale[predictor] / model.scale[response] * model.coef[predictor, response]


def add_linear_fit(model: Model) -> None:
    """Declare the coefficients and the `loss`, which every linear model shares."""
    x, y = model.units.x, model.units.y
    model.coef = pyo.Var(model.predictors, model.responses, doc="B, in the data's units")
    model.intercept = pyo.Var(model.responses, doc="The fit at x = 0, in the data's units. Never penalised")
    # Residuals are taken from the middle of the data. From x = 0, a column of timestamps would swamp them.
    model.level = pyo.Var(model.responses, doc="The fit at the centre of the data")
    coefs = {k: [model.coef[j, k] for j in model.predictors] for k in model.responses}
    model.level_definition = pyo.Constraint(
        model.responses,
        rule=lambda m, k: m.level[k] == m.intercept[k] + dot(x.centre.tolist(), coefs[k]),
        doc="level = intercept + B' centre",
    )
    if not model.settings.intercept:
        model.intercept.fix(0)
    model.design = _design(model.sample.X, x.centre)
    model.deviation = pyo.Var(
        model.responses, domain=pyo.NonNegativeReals, doc="At least the mean |y − fit|, in the data's units"
    )
    model._residuals = Lazy(AbsoluteResiduals, doc="Σ_i w_i |y_i − level − B'(x_i − centre)| ≤ deviation")
    model.loss = pyo.Expression(
        expr=sum(model.deviation[k] / model.scale[k] for k in model.responses),
        doc="The weighted mean of ‖y − fit‖₁, in scaled units",
    )
    model.residual = partial(_residual, model)

    state_size(
        model, model.deviation, y.spread, origin=model.sample.weights @ np.abs(model.sample.Y - y.centre)
    )
    state_size(model, model.coef, model.units.slope_spread)
    state_size(model, model.level, y.spread, origin=y.centre)
    state_size(model, model.intercept, y.spread * max(1, np.abs(x.centre / x.spread).max()), origin=y.centre)


def _design(X: Floats, centre: Floats) -> Floats:
    """Return a column of ones beside the centred X."""
    design = np.ones((len(X), 1 + len(centre)), order="F")
    np.subtract(X, centre, out=design[:, 1:])
    return design


def _residual(model: Model, row: Hashable, response: str) -> Expression:
    """Return y − fit for one row of `model.table`, in the data's units."""
    centred = model.design[model.sample.observation_at(row), 1:].tolist()
    fit = model.level[response] + dot(centred, [model.coef[j, response] for j in model.predictors])
    return model.sample.observed(row, response) - fit


def _dual_order(model: Model) -> float:
    return dual_order(model.settings.transport_norm)


def _state_norm_size(model: Model, norm: Component, at_zero: Floats) -> None:
    origin = vector_norms(at_zero, _dual_order(model))
    state_size(model, norm, np.maximum(penalty_spread(model), FINEST_SHARE * origin), origin)
