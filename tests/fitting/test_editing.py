import itertools

import cvxpy as cp
import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest
from pytest import approx

import droreg
import reference
from samples import LINEAR, MODELS, data_for, fit, linear_data, optimal


@pytest.mark.parametrize("name", LINEAR)
def test_constraints_bounds_and_fixing_are_in_the_datas_units(name):
    X, Y = linear_data()
    model = droreg.build(name, X, Y, radius=0.1)
    model.budget = pyo.Constraint(expr=sum(model.coef[x, "y0"] for x in model.predictors) <= -3)
    model.coef["x1", "y1"].setlb(2)
    model.intercept["y2"].fix(1)
    result = optimal(droreg.solve(model))
    expected = reference.linear(
        name, X, Y, 0.1, extra=lambda B, a: [cp.sum(B[:, 0]) <= -3, B[1, 1] >= 2, a[2] == 1]
    )
    assert result.objective == approx(expected, rel=1e-7)
    assert pyo.value(model.objective) == approx(result.objective)
    assert model.coef["x1", "y1"].value == result.fit.coef[1, 1]


@pytest.mark.parametrize("name", ["mlr", "convex"])
def test_residuals_and_unused_columns_are_at_hand(name):
    X, Y = data_for(name)
    X.index = Y.index = [f"row {n}" for n in range(len(X))]
    model = droreg.build(name, X, Y, radius=0.05, table=pd.DataFrame({"group": np.arange(len(X)) % 2}))
    odd = model.table.index[model.table["group"] == 1]
    model.parity = pyo.Constraint(expr=sum(model.residual(row, "y0") for row in odd) == 9)
    result = optimal(droreg.solve(model))
    assert (Y - result.predict(X))["y0"].iloc[1::2].sum() == approx(9)


def test_binaries_pick_the_best_subset():
    X, Y = linear_data(K=1)
    model = droreg.build("mlr", X, Y, radius=0.05)
    model.used = pyo.Var(model.predictors, domain=pyo.Binary)
    model.link = pyo.Constraint(
        model.predictors, (-1, 1), rule=lambda m, x, sign: sign * m.coef[x, "y0"] <= 1e4 * m.used[x]
    )
    model.extra_cost += 0.15 * sum(model.used.values())
    result = optimal(droreg.solve(model))
    subsets = [list(s) for size in range(1, 5) for s in itertools.combinations(X.columns, size)]
    best = min(reference.linear("mlr", X[s], Y, 0.05) + 0.15 * len(s) for s in subsets)
    assert (result.objective, result.bound_source) == (approx(best), "solver")
    assert result.objective == approx(result.loss + 0.05 * result.penalty + result.extra_cost)


def test_an_analysts_variable_takes_the_scale_of_its_rows():
    X, Y = linear_data(K=1)
    model = droreg.build("mlr", X * 1e12, Y, radius=0.05)
    model.size = pyo.Var(bounds=(0, 1e-13))
    model.link = pyo.Constraint(model.predictors, (-1, 1), rule=lambda m, x, s: s * m.coef[x, "y0"] <= m.size)
    expected = reference.linear("mlr", X, Y, 0.05, extra=lambda B, _: [cp.abs(B) <= 0.1])
    assert optimal(droreg.solve(model)).objective == approx(expected, rel=1e-7)


@pytest.mark.parametrize("name", MODELS)
def test_a_change_after_a_solve_equals_a_fresh_build(name):
    X, Y = data_for(name)
    model = droreg.build(name, X, Y, radius=0.2)
    components = len(list(model.component_data_objects()))
    variable = model.coef["x0", "y0"] if name in LINEAR else model.value[0]
    variable.fix(50)
    pinned = optimal(droreg.solve(model))
    variable.unfix()
    model.radius = 0.02
    result = optimal(droreg.solve(model))
    assert result.objective < pinned.objective
    assert (result.radius, result.objective) == (0.02, approx(fit(name, X, Y, radius=0.02).objective))
    assert len(list(model.component_data_objects())) == components


@pytest.mark.parametrize("name", ["exact", "convex"])
def test_a_clone_is_independent(name):
    model = droreg.build(name, *data_for(name), radius=0.05)
    clone = model.clone()
    clone.miss = pyo.Constraint(expr=clone.residual(0, "y0") == 20)
    free = optimal(droreg.solve(model))
    assert optimal(droreg.solve(clone)).objective > free.objective
    assert pyo.value(model.objective) == approx(free.objective)
    assert pyo.value(clone.residual(0, "y0")) == approx(20)


@pytest.mark.parametrize("name", MODELS)
def test_components_are_documented(name):
    model = droreg.build(name, *data_for(name), radius=0.1)
    assert type(model) is pyo.ConcreteModel
    assert [c.name for c in model.component_objects(descend_into=False) if not c.doc] == []


@pytest.mark.parametrize(
    ("component", "message"),
    [
        (lambda m: pyo.Constraint(expr=m.intercept["y0"] ** 3 <= 1), "mine is neither linear nor"),
        (lambda m: pyo.Constraint(expr=m.intercept["y0"] ** 2 >= 1), "mine is neither linear nor"),
        (lambda m: pyo.Constraint(expr=m.intercept["y0"] ** 2 == 1), "mine is neither linear nor"),
        (
            lambda m: pyo.Constraint(expr=m.level["y0"] * m.level["y1"] <= 1),
            "mine is neither linear nor",
        ),
        (lambda m: pyo.Constraint(expr=(m.level["y0"], m.level["y1"], 1)), "mine"),
        (
            lambda m: pyo.Constraint(expr=float("nan") * m.intercept["y0"] <= 1),
            "mine holds a number that is NaN",
        ),
        (lambda m: pyo.Objective(expr=m.intercept["y0"]), "one active objective and has 2"),
        (lambda m: pyo.SOSConstraint(var=m.magnitude, sos=1), "SOSConstraint"),
    ],
)
def test_what_cannot_be_honoured_is_refused(component, message):
    model = droreg.build("mlr", *linear_data(), radius=0.1)
    model.mine = component(model)
    with pytest.raises(droreg.InputError, match=message):
        droreg.solve(model, "highs")
