"""The two LPs of Chen and Paschalidis's Theorem II.3.

Both give the conjugate h*(θ) = sup_z θ'z − ‖B̃z‖₁, where b_k is row k of B̃ = (−B', I). It is 0 if θ = B̃'w for
some w in [−1, 1]^K. Otherwise it is infinite: the primal is unbounded and the dual infeasible.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyomo.core as pyo
from numpy.typing import ArrayLike

from droreg.aliases import Expression, Model
from droreg.errors import InputError
from droreg.formulations.penalties.signs import augmented
from droreg.lazy.norms.lp import finite_matrix


@dataclass(frozen=True)
class ConjugateProblem:
    """Marks a model as one of the two LPs."""

    form: str

    def certificate(self, model: Model) -> tuple[float, ...] | None:
        """Return the w with θ = B̃'w that a solution of the dual gives."""
        return tuple(map(pyo.value, model.w.values())) if self.form == "dual" else None


def conjugate(B: ArrayLike, theta: ArrayLike, form: Literal["dual", "primal"] = "dual") -> Model:
    """Return one of the two LPs in Chen and Paschalidis's Theorem II.3, as a model to `solve`.

    Its result also has the value `conjugate`, and for a feasible dual a `certificate`.

    Args:
        B: A p × K matrix of coefficients.
        theta: The point at which to take the loss's conjugate, with p + K entries.
        form: `"dual"` or `"primal"`.
    """
    B_tilde = augmented(finite_matrix(B, "B"))
    theta = np.asarray(theta, dtype=np.float64)
    if theta.shape != B_tilde.shape[1:] or not np.isfinite(theta).all():
        raise InputError(f"theta must be a vector of p + K = {B_tilde.shape[1]} finite numbers.")
    if form not in _FORMS:
        raise InputError(f"form must be 'dual' or 'primal', not {form!r}.")

    model = pyo.ConcreteModel(name=f"conjugate_{form}")
    model.droreg = ConjugateProblem(form)
    model.responses = pyo.RangeSet(0, len(B_tilde) - 1, doc="The rows k of B̃")
    model.columns = pyo.RangeSet(0, len(theta) - 1, doc="The entries j of z = (x, y)")
    entries = {(k, j): entry for k, row in enumerate(B_tilde.tolist()) for j, entry in enumerate(row)}
    model.b = pyo.Param(model.responses, model.columns, initialize=entries, doc="B̃")
    model.theta = pyo.Param(model.columns, initialize=dict(enumerate(theta.tolist())), mutable=True, doc="θ")
    _FORMS[form](model)
    return model


def _primal(model: Model) -> None:
    model.z = pyo.Var(model.columns, doc="A data point (x, y)")
    model.r = pyo.Var(model.responses, doc="At least |b_k'z|")
    model.absolute_residual = pyo.Constraint(
        model.responses, (-1, 1), rule=_absolute_residual, doc="r_k ± b_k'z ≥ 0"
    )
    model.objective = pyo.Objective(
        expr=sum(model.theta[j] * model.z[j] for j in model.columns) - sum(model.r.values()),
        sense=pyo.maximize,
        doc="θ'z − Σ_k r_k",
    )


def _absolute_residual(m: Model, k: int, sign: int) -> Expression:
    return m.r[k] + sign * sum(m.b[k, j] * m.z[j] for j in m.columns) >= 0


def _dual(model: Model) -> None:
    model.q = pyo.Var(model.responses, domain=pyo.NonPositiveReals, doc="The multiplier of r_k − b_k'z ≥ 0")
    model.s = pyo.Var(model.responses, domain=pyo.NonPositiveReals, doc="The multiplier of r_k + b_k'z ≥ 0")
    model.w = pyo.Expression(model.responses, rule=_w, doc="The certificate, θ = B̃'w")
    model.reaches_theta = pyo.Constraint(model.columns, rule=_reaches_theta, doc="Σ_k b_k (s_k − q_k) = θ")
    model.within_cube = pyo.Constraint(model.responses, rule=_within_cube, doc="q_k + s_k = −1")
    model.objective = pyo.Objective(expr=0, doc="Only feasibility is in question")


def _w(m: Model, k: int) -> Expression:
    return m.s[k] - m.q[k]


def _reaches_theta(m: Model, j: int) -> Expression:
    return sum(m.b[k, j] * m.w[k] for k in m.responses) == m.theta[j]


def _within_cube(m: Model, k: int) -> Expression:
    return m.q[k] + m.s[k] == -1


_FORMS = {"dual": _dual, "primal": _primal}
