"""Clarabel through Pyomo's own `SolverFactory`, on models that are not regressions."""

import pyomo.environ as pyo
import pytest
from pyomo.contrib.solver.common.factory import SolverFactory
from pytest import approx

import droreg.solving.plugin  # noqa: F401


@pytest.fixture
def model():
    model = pyo.ConcreteModel()
    model.x, model.y, model.t = pyo.Var(), pyo.Var(), pyo.Var(bounds=(0, 2))
    model.cone = pyo.Constraint(expr=model.x**2 + model.y**2 <= model.t**2)
    model.goal = pyo.Objective(expr=3 * model.x + 4 * model.y, sense=pyo.maximize)
    return model


def test_legacy_factory_loads_values_and_suffixes(model):
    model.cap = pyo.Constraint(expr=model.t <= 1)
    model.dual, model.rc = pyo.Suffix(direction=pyo.Suffix.IMPORT), pyo.Suffix(direction=pyo.Suffix.IMPORT)
    solver = pyo.SolverFactory("clarabel")
    assert solver.available()
    pyo.assert_optimal_termination(solver.solve(model))
    assert (model.x.value, model.y.value) == approx((0.6, 0.8))
    assert (model.dual[model.cap], model.dual[model.cone], model.rc[model.t]) == approx((5, 2.5, 0), abs=1e-6)


def test_new_factory_with_a_quadratic_objective(model):
    model.goal.expr -= (model.x - 1) ** 2 + 10 * model.y**2
    model.cone.deactivate()
    results = SolverFactory("clarabel").solve(model, load_solutions=False, solver_options={"max_iter": 50})
    assert (results.incumbent_objective, results.objective_bound) == approx((5.65, 5.65))
    assert model.x.value is None
    assert results.solution_loader.get_vars([model.x])[model.x] == approx(2.5, rel=1e-4)


def test_infeasible(model):
    model.x.setlb(3)
    results = pyo.SolverFactory("clarabel").solve(model, load_solutions=False)
    assert results.solver.termination_condition == "infeasible"
