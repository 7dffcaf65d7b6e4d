"""A new formulation, a new loss and a new solver, each written here and registered with one line."""

from types import MappingProxyType

import numpy as np
import pyomo.environ as pyo
import pytest
from pytest import approx
from scipy import sparse
from scipy.optimize import linprog
from sklearn.linear_model import QuantileRegressor
from sklearn.metrics import mean_pinball_loss

import droreg
from droreg._util.status import Status
from droreg.formulations.linear.equations import scaled_coef
from droreg.formulations.linear.formulation import LinearFormulation
from droreg.formulations.losses.base import Loss, LossRows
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


class Pinball(Loss):
    name = "pinball loss"
    lipschitz_factor = 0.8

    def of(self, residuals):
        return np.maximum(0.8 * residuals, -0.2 * residuals)

    def declare(self, block, fitted, design):
        return PinballRows(block, fitted, self)


class PinballRows(LossRows):
    units = MappingProxyType({})

    def __init__(self, m, fitted, loss):
        sample, k = m.droreg.sample, m.responses.first()
        self.loss = loss
        m.charge = pyo.Var(range(len(sample)))
        m.charge_bound = pyo.Constraint(
            range(len(sample)),
            (0.8, -0.2),
            rule=lambda m, i, slope: m.charge[i] >= slope * (sample.observed(i, k) - fitted(m, i, k)),
        )
        m.loss = pyo.Expression(expr=sum(w * m.charge[i] for i, w in enumerate(sample.weights)) / m.scale[k])

    def recover(self, block, point, residuals):
        point[block.charge] = self.loss.of(residuals)


class UpperLasso(Lasso):
    def __init__(self, name):
        super().__init__(name)
        self.loss = Pinball()


def test_a_loss_gets_tuning_saving_and_export(monkeypatch, tmp_path):
    monkeypatch.setitem(MODELS, "upper", Entry(f"{__name__}:UpperLasso", "linear"))
    X, Y = linear_data(K=1, n=31)
    result = fit("upper", X, Y, scale="none", cv=2)
    theirs = QuantileRegressor(quantile=0.8, alpha=result.radius).fit(X, Y["y0"])
    assert result.fit.coef[:, 0] == approx(theirs.coef_)
    assert result.empirical_loss == approx(mean_pinball_loss(Y["y0"], theirs.predict(X), alpha=0.8))
    assert "pinball" in result.path.measure

    result.save(tmp_path / "fit.json")
    assert droreg.load(tmp_path / "fit.json") == result
    droreg.write(droreg.build("upper", X, Y, scale="none", radius=result.radius), tmp_path / "model.lp")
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
