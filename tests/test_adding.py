"""A new formulation and a new solver, each written here and registered with one line."""

import numpy as np
import pyomo.environ as pyo
from pytest import approx
from scipy import sparse
from scipy.optimize import linprog
from sklearn.linear_model import QuantileRegressor

import droreg
from droreg.formulations.linear import add_linear_fit, scaled_coef
from droreg.formulations.regression import add_objective
from droreg.lazy import norm_bound
from droreg.model_table import MODELS, Entry
from droreg.recovery.linear import read_fit
from droreg.solving.solvers.backend import Abilities, Answer, Backend
from droreg.solving.solvers.table import SOLVERS
from droreg.solving.status import Status
from samples import convex_data, fit, linear_data


def lasso(model):
    add_linear_fit(model)
    model.penalty = pyo.Var(domain=pyo.NonNegativeReals)
    model.penalty_bound = norm_bound(
        rule=lambda m: ([scaled_coef(m, *at) for at in m.coef], m.penalty), order=1
    )
    add_objective(model)


def recover_lasso(model, point):
    found = read_fit(model, point)
    point[model.penalty] = np.abs(found.coef * model.units.slope_scale).sum()
    return found


def test_a_formulation(monkeypatch):
    monkeypatch.setitem(
        MODELS, "lasso", Entry("test_adding:lasso", "test_adding:recover_lasso", is_linear=True)
    )
    X, Y = linear_data(K=1, n=31)
    ours = droreg.DROLinearRegressor("lasso", scale="none", cv=2).fit(X, Y["y0"])
    assert ours.coef_ == approx(QuantileRegressor(alpha=ours.radius_ / 2).fit(X, Y["y0"]).coef_)


class Linprog(Backend):
    abilities, how_to_install = Abilities(), "pip install scipy"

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
        return Answer(Status.OPTIMAL, found.x, np.subtract(*duals.reshape(2, -1)))


def test_a_solver(monkeypatch):
    monkeypatch.setitem(SOLVERS, "linprog", Linprog)
    result = fit("convex", *convex_data(), radius=0.05, solver="linprog")
    assert (result.solver, result.objective) == (
        "linprog",
        approx(fit("convex", *convex_data(), radius=0.05).objective),
    )
