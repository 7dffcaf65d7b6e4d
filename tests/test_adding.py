"""A new formulation, a new loss and a new solver, each written here and registered with one line."""

from types import MappingProxyType

import cvxpy as cp
import numpy as np
import pyomo.environ as pyo
import pytest
from pytest import approx
from scipy import sparse
from scipy.optimize import linprog
from sklearn.linear_model import QuantileRegressor

import droreg
import reference
from droreg._util.status import Status
from droreg.formulations.linear.equations import scaled_coef
from droreg.formulations.linear.formulation import LinearFormulation
from droreg.formulations.losses.base import Loss, LossRows
from droreg.formulations.losses.table import LOSSES
from droreg.formulations.table import MODELS, Entry
from droreg.lazy import norm_bound
from droreg.solvers.backend import Backend, Capabilities, SolverResult
from droreg.solvers.table import SOLVERS
from readers import solve_file
from samples import convex_data, fit, linear_data


def scaled_coefficients(m):
    return [scaled_coef(m, j, k) for j, k in m.coef], m.penalty


class Lasso(LinearFormulation):
    def declare_penalty(self, block, order):
        block.penalty = pyo.Var(domain=pyo.NonNegativeReals)
        block.penalty_bound = norm_bound(rule=scaled_coefficients, order=1)

    def penalty(self, B_tilde, order):
        return np.abs(B_tilde[:, : -len(B_tilde)]).sum()


def test_a_formulation_gets_tuning_stress_saving_and_export(monkeypatch, tmp_path):
    monkeypatch.setitem(MODELS, "lasso", Entry(f"{__name__}:Lasso", "linear"))
    X, Y = linear_data(K=1, n=31)
    ours = droreg.DROLinearRegressor("lasso", scale="none", cv=2).fit(X, Y["y0"])
    assert ours.coef_ == approx(QuantileRegressor(alpha=ours.radius_ / 2).fit(X, Y["y0"]).coef_)

    ours.result_.save(tmp_path / "fit.json")
    result = droreg.load(tmp_path / "fit.json")
    assert result == ours.result_
    # The stress curve rises by κ, whatever the penalty was. The paper's bounds do not cover this one.
    kappa = np.linalg.norm(np.append(ours.coef_, 1))
    assert droreg.stress(result, X, Y, shifts=[2]).at[2, "fit"] == approx(result.loss + 2 * kappa)
    with pytest.raises(droreg.InputError, match="not lasso"):
        droreg.bounds(result, X, Y)

    droreg.write(droreg.build("lasso", X, Y, scale="none", radius=ours.radius_), tmp_path / "model.lp")
    assert solve_file("highs", tmp_path / "model.lp")[0] == approx(result.objective)


class DeadZone(Loss):
    """Support vector regression's loss, which forgives a residual of up to 1."""

    name = "loss outside the dead zone"

    def of(self, residuals):
        return np.maximum(np.abs(residuals) - 1, 0)

    def declare(self, block, fitted, design):
        return DeadZoneRows(block, fitted, self)


class DeadZoneRows(LossRows):
    units = MappingProxyType({})

    def __init__(self, m, fitted, loss):
        sample, k = m.droreg.sample, m.responses.first()
        self.loss = loss
        m.charge = pyo.Var(range(len(sample)), domain=pyo.NonNegativeReals)
        m.charge_bound = pyo.Constraint(
            range(len(sample)),
            (-1, 1),
            rule=lambda m, i, sign: m.charge[i] >= sign * (sample.observed(i, k) - fitted(m, i, k)) - 1,
        )
        m.loss = pyo.Expression(expr=sum(w * m.charge[i] for i, w in enumerate(sample.weights)))

    def recover(self, block, point, residuals):
        point[block.charge] = self.loss.of(residuals)


def test_a_loss_gets_tuning_saving_and_export(monkeypatch, tmp_path):
    monkeypatch.setitem(LOSSES, "absolute", lambda level: DeadZone())
    X, Y = linear_data(K=1, n=31)
    result = fit("mlr", X, Y, scale="none", norm=1, cv=2)
    b, a = cp.Variable(4), cp.Variable()
    loss = cp.mean(cp.pos(cp.abs(Y["y0"].to_numpy() - X.to_numpy() @ b - a) - 1))
    penalty = cp.maximum(cp.norm(b, "inf"), 1)
    assert result.objective == approx(reference.minimum(loss + result.radius * penalty, []))
    assert "dead zone" in result.path.measure

    result.save(tmp_path / "fit.json")
    assert droreg.load(tmp_path / "fit.json") == result
    built = droreg.build("mlr", X, Y, scale="none", norm=1, radius=result.radius)
    droreg.write(built, tmp_path / "model.lp")
    assert solve_file("highs", tmp_path / "model.lp")[0] == approx(result.objective)


class Linprog(Backend):
    capabilities, how_to_install = Capabilities(), "pip install scipy"

    def version(self):
        return "1"

    def solve(self, problem, deadline):
        sides = np.append(problem.rows.upper, -problem.rows.lower)
        finite, duals = np.isfinite(sides), np.zeros(len(sides))
        matrix = sparse.vstack([problem.matrix, -problem.matrix], format="csr")[finite]
        found = linprog(
            problem.cost, matrix, sides[finite], bounds=np.column_stack([problem.lower, problem.upper])
        )
        duals[finite] = found.ineqlin.marginals
        return SolverResult(Status.OPTIMAL, found.x, np.subtract(*duals.reshape(2, -1)))


def test_a_solver(monkeypatch):
    monkeypatch.setitem(SOLVERS, "linprog", Linprog)
    result = fit("convex", *convex_data(), radius=0.05, solver="linprog")
    assert (result.solver, result.objective) == (
        "linprog",
        approx(fit("convex", *convex_data(), radius=0.05).objective),
    )
