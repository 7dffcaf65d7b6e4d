"""Duals and reduced costs against finite differences, and the naming of conflicts."""

import pickle

import pyomo.environ as pyo
import pytest
from pytest import approx

import droreg
from droreg.lazy import norm_bound
from samples import convex_data, data_for, linear_data, optimal

STEP = 1e-4


def limited_linear(norm):
    """Each entry of `side` is the side of one binding limit. The columns have very different sizes."""
    X, Y = linear_data(n=12, p=2, K=5)
    model = droreg.build("mlr", X * [1, 100], Y * [1, 1, 50, 1, 1], radius=0.1, norm=norm)
    sides = {"budget": -12, "floor": 30, "pin": 900, "band": 4, "ball": 1}
    model.side = side = pyo.Param(sides, initialize=sides, mutable=True)
    coef = model.coef
    model.budget = pyo.Constraint(expr=3 * coef["x0", "y0"] + 1 <= side["budget"])
    model.floor = pyo.Constraint(expr=1000 * coef["x1", "y1"] - 20 >= side["floor"])
    model.pin = pyo.Constraint(expr=model.intercept["y2"] == side["pin"])
    model.band = pyo.Constraint(expr=(side["band"], coef["x0", "y3"], 1000))
    model.ball = norm_bound(
        rule=lambda m: ([m.coef["x0", "y4"] - 6, 100 * m.coef["x1", "y4"] - 6], m.side["ball"]), order=norm
    )
    model.loose = pyo.Constraint(expr=model.intercept["y0"] <= 1000)
    return model


def rate(model, middle, write):
    """Return the central difference of the optimum in one number."""
    step, optima = STEP * max(abs(middle), 1), []
    for value in (middle + step, middle - step):
        write(value)
        optima.append(optimal(droreg.solve(model, tolerance=1e-8)).objective)
    write(middle)
    return (optima[0] - optima[1]) / (2 * step)


def side_rate(model, name):
    return rate(model, model.side[name].value, model.side[name].set_value)


@pytest.mark.parametrize("norm", [1, 2])
def test_duals_are_finite_differences(solver, norm):
    model = limited_linear(norm)
    duals = optimal(droreg.solve(model, solver)).duals["dual"]
    for name in ("budget", "floor", "pin", "band", "ball"):
        expected = side_rate(model, name)
        assert abs(expected) > 1e-5, name
        assert duals[name] == approx(expected, rel=2e-3), name
    assert duals["loose"] == approx(0, abs=1e-9)


@pytest.mark.parametrize("name", ["exact", "convex"])
def test_reduced_costs_are_finite_differences(solver, name):
    X, Y = data_for(name, n=15)
    model = droreg.build(name, X, Y * 20, radius=0.1, norm=1)
    bounded, fixed = (
        (model.coef["x0", "y0"], model.coef["x1", "y1"])
        if name == "exact"
        else (model.value[0], model.slope[1, "x0"])
    )
    bounded.setlb(400)
    fixed.fix(-300)
    table = optimal(droreg.solve(model, solver)).reduced_costs
    for variable, write in ((bounded, bounded.setlb), (fixed, fixed.fix)):
        expected = rate(model, round(table.at[variable.name, "value"]), write)
        assert abs(expected) > 1e-5
        assert table.at[variable.name, "reduced_cost"] == approx(expected, rel=1e-3)


@pytest.mark.parametrize("sign", [1, -1])
def test_dual_and_slack_of_a_quadratic_constraint(solver, sign):
    model = droreg.build("mlr", *linear_data(n=20, K=1), radius=0.1, norm=1)
    squares = (model.coef["x3", "y0"] - 10) ** 2 + model.intercept["y0"] ** 2 - model.coef["x2", "y0"]
    model.side = pyo.Param(["disc"], initialize=9 * sign, mutable=True)
    model.disc = pyo.Constraint(
        expr=squares <= model.side["disc"] if sign > 0 else -squares >= model.side["disc"]
    )
    model.wide = pyo.Constraint(expr=squares <= 109)
    result = optimal(droreg.solve(model, solver))
    assert result.duals.at["disc", "dual"] == approx(side_rate(model, "disc"), rel=2e-3)
    assert result.slacks.loc[["disc", "wide"], "slack"].tolist() == approx([0, 100], abs=1e-4)


def test_signs_follow_a_maximised_objective(solver):
    model = pyo.ConcreteModel()
    model.x, model.y = pyo.Var(bounds=(0, 4)), pyo.Var(bounds=(0, None))
    model.room = pyo.Constraint(expr=model.x + 2 * model.y <= 10)
    model.profit = pyo.Objective(expr=3 * model.x + 4 * model.y, sense=pyo.maximize)
    model.dual, model.rc = pyo.Suffix(direction=pyo.Suffix.IMPORT), pyo.Suffix(direction=pyo.Suffix.IMPORT)
    result = optimal(droreg.solve(model, solver))
    assert (result.duals.at["room", "dual"], result.reduced_costs.at["x", "reduced_cost"]) == approx((2, 1))
    assert (model.dual[model.room], model.rc[model.x]) == approx((2, 1))
    model.x.setlb(11)
    assert (droreg.solve(model, solver).status, len(model.dual)) == ("infeasible", 0)


def test_tables_state_units_hide_private_parts_and_outlive_the_model():
    model = limited_linear(norm=2)
    result = pickle.loads(pickle.dumps(optimal(droreg.solve(model))))
    assert result.slacks.at["loose", "slack"] == approx(1000 - model.intercept["y0"].value)
    assert result.slacks.loc[["loose", "level_definition[y1]"], "unit"].tolist() == ["as written", "y1"]
    assert result.reduced_costs.at["coef[x1,y0]", "unit"] == "scaled objective per unit (y0 per x1)"
    assert result.duals.at["penalty_bound", "dual"] == approx(-0.1)
    assert not any(name.startswith("_") for name in [*result.duals.index, *result.reduced_costs.index])


def test_lazy_rows_have_slacks_by_their_labels():
    X, y = convex_data(n=8)
    model = droreg.build("convex", X, y, radius=0.1)
    slack = optimal(droreg.solve(model)).slacks.at["convexity[2,5]", "slack"]
    plane = model.value[2] + sum(model.slope[2, x] * (X.at[5, x] - X.at[2, x]) for x in X)
    assert slack == approx(pyo.value(model.value[5] - plane))


def test_no_duals_with_integers_until_they_are_fixed(tmp_path):
    model = limited_linear(norm=1)
    model.switch = pyo.Var(domain=pyo.Binary)
    model.extra_cost += model.switch
    result = optimal(droreg.solve(model))
    assert result.slacks.at["budget", "slack"] == approx(0, abs=1e-8)
    with pytest.raises(droreg.InputError, match="no duals with integer"):
        _ = result.duals
    model.switch.fix()
    assert droreg.solve(model).reduced_costs.at["switch", "reduced_cost"] == approx(1)
    result.save(tmp_path / "fit.json")
    with pytest.raises(droreg.InputError, match="keeps no slacks or duals"):
        _ = droreg.load(tmp_path / "fit.json").slacks


@pytest.mark.parametrize("norm", [1, 2])
@pytest.mark.parametrize(
    ("limit", "conflict"),
    [
        (lambda m, v: m.add_component("high", pyo.Constraint(expr=v <= 0)), ("low", "high")),
        (lambda m, v: v.setub(0), ("low", "the bounds of coef[x0,y0]")),
        (lambda m, v: v.fix(0), ("low", "the fixed value of coef[x0,y0]")),
        (lambda m, v: m.add_component("high", pyo.Constraint(expr=v**2 <= 0.5)), ("low", "high")),
        (lambda m, v: m.add_component("never", pyo.Constraint(expr=v - v >= 1)), ("never",)),
        (lambda m, v: setattr(m.level["y0"], "bounds", (1, 0)), ("the bounds of level[y0]",)),
    ],
)
def test_conflict_is_named(solver, norm, limit, conflict):
    model = droreg.build("mlr", *linear_data(n=15), radius=0.1, norm=norm)
    model.low = pyo.Constraint(expr=model.coef["x0", "y0"] >= 1)
    model.innocent = pyo.Constraint(expr=model.coef["x0", "y0"] + model.coef["x1", "y0"] <= 0)
    limit(model, model.coef["x0", "y0"])
    result = droreg.solve(model, solver)
    assert (result.status, result.conflict, result.fit) == ("infeasible", conflict, None)
    assert ", ".join(conflict) in result.message


def test_conflict_with_a_lazy_family(solver):
    model = droreg.build("convex", [0, 1, 2, 3], [0, 1, 4, 9], radius=0.1)
    model.hump = pyo.Constraint(expr=model.value[1] >= (model.value[0] + model.value[2]) / 2 + 1)
    assert droreg.solve(model, solver).conflict == ("hump", "convexity")


def test_conflict_that_only_integers_cause(lp_solver):
    model = droreg.build("mlr", *linear_data(n=15), radius=0.1, norm=1)
    model.count = pyo.Var(domain=pyo.Integers)
    model.link = pyo.Constraint(expr=model.coef["x0", "y0"] == model.count)
    model.between = pyo.Constraint(expr=(0.2, model.coef["x0", "y0"], 0.8))
    result = droreg.solve(model, lp_solver)
    assert (result.status, result.conflict) == ("infeasible", ("link", "between"))


@pytest.mark.parametrize(("name", "borrowed"), [("mlr", "slope"), ("convex", "level")])
def test_a_name_from_the_other_kind_of_model_is_the_analysts_own(name, borrowed, tmp_path):
    model = droreg.build(name, *data_for(name), radius=0.1)
    model.add_component(borrowed, mine := pyo.Var(bounds=(1, 2)))
    model.extra_cost += mine
    assert "as written" in optimal(droreg.solve(model)).reduced_costs.at[borrowed, "unit"]
    assert droreg.write(model, tmp_path / "m.lp").variables[borrowed].unit is None
