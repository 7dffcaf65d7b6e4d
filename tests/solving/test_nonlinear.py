"""Nonlinear edits, against convex equivalents, searches over a grid, and SCIP's global optimum."""

import json
import math
import subprocess
from pathlib import Path

import cvxpy as cp
import numpy as np
import pyomo.environ as pyo
import pytest
from click.testing import CliRunner
from pyomo.core.expr.numeric_expr import MaxExpression, MinExpression
from pytest import approx
from scipy.optimize import minimize_scalar

import drodata
import droreg
import reference
from droreg.cli import main
from droreg.solvers.ipopt import Ipopt
from readers import solve_file
from samples import convex_data, linear_data, optimal

DATA = drodata.example("stackloss")
EXTENSION = """
def extend(model):
    import pyomo.environ as pyo
    air, water, _ = model.coef.values()
    model.both = pyo.Constraint(expr=air * water >= 1)
"""


@pytest.fixture(autouse=True)
def has_ipopt(need, tmp_path, monkeypatch):
    need("ipopt")
    monkeypatch.chdir(tmp_path)


def stackloss(**options):
    model = droreg.build("mlr", DATA, **{"radius": 0.05} | options)
    return model, *model.coef.values()


def local(result):
    assert result.status == "locally_optimal", result.message
    assert (result.lower_bound, result.gap, result.bound_source) == (None, None, None)
    return result


def product(model):
    air, water, _ = model.coef.values()
    model.both = pyo.Constraint(expr=air * water >= 1)


def product_optimum(radius=0.05, norm=2):
    """Where both are positive, a product of at least 1 is a convex set."""
    return reference.linear(
        "mlr", DATA.X, DATA.Y, radius, norm, extra=lambda B, _: [B[0, 0] >= cp.inv_pos(B[1, 0])]
    )


@pytest.mark.parametrize("name", ["auto", "scip", "gurobi", "xpress", "ipopt_v2", "scip_direct"])
def test_a_product_on_each_nonlinear_solver(need, name):
    need(name.partition("_")[0].replace("auto", "ipopt"))
    model, *_ = stackloss(norm=1, extend=product)
    result = local(droreg.solve(model, name))
    assert (result.solver, result.model_class) == (name.replace("auto", "ipopt"), "NLP")
    assert result.objective == approx(product_optimum(norm=1), rel=1e-6)
    assert pyo.value(model.objective) == approx(result.objective)


@pytest.mark.parametrize("rows", ["generated", "all"])
@pytest.mark.parametrize("norm", [1, 2, np.inf, 3])
def test_a_logarithm_and_a_ratio_equal_their_linear_forms(norm, rows):
    def solved(is_linear):
        model, air, water, acid = stackloss(norm=norm, rows=rows)
        model.floor = pyo.Constraint(expr=acid >= np.exp(-2) if is_linear else pyo.log(acid) >= -2)
        model.ratio = pyo.Constraint(expr=air == 3 * water if is_linear else air / water == 3)
        return droreg.solve(model)

    result, linear = local(solved(False)), optimal(solved(True))
    assert result.objective == approx(linear.objective, rel=1e-6)
    # log(a) ≥ b moves a's floor by exp(b) for each unit of b.
    assert result.duals.at["floor", "dual"] == approx(linear.duals.at["floor", "dual"] * np.exp(-2), rel=1e-2)
    assert result.slacks.at["floor", "slack"] == approx(0, abs=1e-6)


@pytest.mark.parametrize("sense", [pyo.minimize, pyo.maximize])
def test_an_objective_term_against_a_line_search(sense):
    def with_air_at(value):
        model, air, *_ = stackloss()
        air.fix(value)
        return optimal(droreg.solve(model)).objective + 0.2 * np.exp(value)

    model, air, *_ = stackloss()
    model.extra_cost += 0.2 * pyo.exp(air)
    model.objective.set_value(float(sense) * model.objective.expr)
    model.objective.sense = sense
    best = minimize_scalar(with_air_at, bounds=(-1, 1), options={"xatol": 1e-7}).fun
    result = local(droreg.solve(model))
    assert (result.objective, result.edits.replaces_loss) == (approx(float(sense) * best, rel=1e-6), False)


@pytest.mark.parametrize("seed", range(4))
def test_lazy_rows_and_wild_units_with_a_ratio_of_values(seed):
    X, y = convex_data(seed, n=40, d=1 + seed % 3)
    X, y = X * 10.0 ** (4 - 3 * seed), (y + 20) * 10.0 ** (3 * seed - 4)
    low, high = y["y0"].idxmin(), y["y0"].idxmax()
    results = []
    for row in (lambda a, b: a / b <= 1.1, lambda a, b: a <= 1.1 * b):
        model = droreg.build("convex", X, y, radius=0.01)
        model.flat = pyo.Constraint(expr=row(model.value[high], model.value[low]))
        results.append(droreg.solve(model))
    assert local(results[0]).objective == approx(optimal(results[1]).objective, rel=1e-6)
    assert not results[0].notes  # Its slopes are the canonical ones.


def test_a_tall_fit_is_screened():
    X, Y = linear_data(n=30_000, p=3, K=1)
    results = []
    for row in (lambda a: pyo.exp(a) >= np.exp(3), lambda a: a >= 3):
        model = droreg.build("mlr", X, Y, radius=0.01)
        model.floor = pyo.Constraint(expr=row(model.coef["x0", "y0"]))
        results.append(droreg.solve(model))
    assert local(results[0]).objective == approx(optimal(results[1]).objective, rel=1e-6)


def test_starting_values_choose_among_local_optima():
    found = []
    for start in (2, -2):
        model, air, *_ = stackloss()
        model.away = pyo.Constraint(expr=air**2 >= 1)
        air.value = start
        found.append(local(droreg.solve(model)).fit.coef[0, 0])
    assert found == approx([1, -1])


def test_a_steep_start_does_not_loosen_the_tolerance():
    model, air, *_ = stackloss()
    model.cap = pyo.Constraint(expr=pyo.exp(10 * air) <= np.exp(2))
    air.value = 3
    assert local(droreg.solve(model)).fit.coef[0, 0] == approx(0.2, abs=1e-6)


def test_with_no_time_the_start_is_kept_only_if_it_meets_every_row():
    for floor, has_fit in ((-9, True), (2, False)):
        model, air, *_ = stackloss()
        model.floor = pyo.Constraint(expr=pyo.exp(air) >= np.exp(floor))
        result = droreg.solve(model, time_limit=1e-9)
        assert (result.status, result.fit is not None, result.gap) == ("time_limit", has_fit, None)


def test_integers_need_a_solver_that_takes_both(need):
    model, air, *_ = stackloss(norm=1, extend=product)
    air.domain = pyo.Integers
    with pytest.raises(droreg.InputError, match=r"integer variables.* both is neither.*gurobi, xpress, scip"):
        droreg.solve(model)
    result = local(droreg.solve(model, need("scip")))
    best = reference.linear("mlr", DATA.X, DATA.Y, 0.05, 1, extra=lambda B, _: [B[0, 0] == 1, B[1, 0] >= 1])
    assert (result.model_class, result.objective) == ("MINLP", approx(best, rel=1e-6))


@pytest.mark.usefixtures("short_search")
def test_it_is_tuned_saved_and_embedded():
    estimator = droreg.DROLinearRegressor(cv=2, extend=product).fit(DATA.X, DATA.Y["STACKLOSS"])
    result = local(estimator.result_)
    assert result.objective == approx(product_optimum(result.radius), rel=1e-5)
    result.save("fit.json")
    assert local(droreg.load("fit.json")).predict(DATA.X) == approx(result.predict(DATA.X))

    plan = pyo.ConcreteModel()
    plan.fit = droreg.embed(result)
    for name, value in DATA.X.iloc[0].items():
        plan.fit.x[name].fix(value)
    plan.goal = pyo.Objective(expr=plan.fit.y["STACKLOSS"])
    assert optimal(droreg.solve(plan)).objective == approx(result.predict(DATA.X)[0, 0])
    assert len(droreg.bootstrap(result, DATA, draws=9, confidence=0.8, extend=product)) == 4


def test_the_commands_exit_0():
    Path("mine.py").write_text(EXTENSION)
    model = "mlr example:stackloss --radius 0.05 --extend mine.py"
    runs = [CliRunner().invoke(main, f"fit {model} --json -o fit.json --duals duals.csv")]
    runs.append(CliRunner().invoke(main, "predict fit.json example:stackloss"))
    runs.append(CliRunner().invoke(main, f"export {model} -o model.nl"))
    subprocess.run(
        ["ipopt", "model.nl", "-AMPL", "tol=1e-9", "bound_relax_factor=0"], capture_output=True, check=True
    )
    runs.append(
        CliRunner().invoke(main, "verify model.nl model.sol example:stackloss --extend mine.py --json")
    )
    assert [(run.exit_code, run.stderr) for run in runs] == [(0, "")] * 4
    for printed in (json.loads(runs[0].stdout), json.loads(runs[3].stdout)):
        assert (printed["status"], printed["objective"]) == ("locally_optimal", approx(product_optimum()))


@pytest.mark.parametrize("is_nonlinear", [False, True])
def test_scip_reads_the_nl_file(need, is_nonlinear):
    model, air, *_ = stackloss(norm=1)
    model.extra_cost += 7 + int(is_nonlinear) * pyo.exp(air)
    droreg.write(model, "model.nl")
    assert solve_file(need("scip"), "model.nl")[0] == approx(droreg.solve(model).objective, rel=1e-6)


def test_only_a_proof_is_called_infeasible(need):
    model, air, water, _ = stackloss(norm=1)
    model.never = pyo.Constraint(expr=pyo.exp(air) + pyo.exp(-air) <= 1)
    result = droreg.solve(model)
    assert (result.status, result.fit, "There may be one" in result.message) == ("error", None, True)
    assert droreg.solve(model, need("scip")).status == "infeasible"
    model.high, model.low = pyo.Constraint(expr=water >= 1), pyo.Constraint(expr=water <= 0)
    assert droreg.solve(model).conflict == ("high", "low")


def test_an_objective_that_falls_ever_more_slowly_has_no_optimum():
    model, *_ = stackloss(norm=1)
    model.t = pyo.Var(bounds=(1, None))
    model.extra_cost -= pyo.log(model.t)
    assert droreg.solve(model).status in ("error", "unbounded")


def test_a_solver_that_breaks_a_nonlinear_row_is_caught(monkeypatch):
    monkeypatch.setattr(Ipopt, "add_definitions", lambda *_: None)
    result = droreg.solve(stackloss(extend=product)[0])
    assert (result.status, result.fit, "violates both" in result.message) == ("unverified", None, True)


@pytest.mark.parametrize(
    ("row", "act", "message"),
    [
        (
            lambda a: pyo.log(a) >= 0,
            lambda m: droreg.solve(m, "highs"),
            "mine is neither.*highs cannot.*ipopt",
        ),
        (lambda a: pyo.log(a) >= 0, lambda m: droreg.write(m, "m.mps"), r"mine is neither.*\.nl"),
        (lambda a: pyo.floor(a) >= 0, droreg.solve, "mine holds floor"),
        (lambda a: pyo.Expr_if(a >= 0, a, 0) >= 1, droreg.solve, "mine holds Expr_if"),
        (lambda a: pyo.log(a - 1e6) >= 0, droreg.solve, "mine has no value at any starting point"),
    ],
)
def test_refusals_name_the_constraint(row, act, message):
    model, air, *_ = stackloss()
    model.mine = pyo.Constraint(expr=row(air))
    with pytest.raises(droreg.InputError, match=message):
        act(model)


def test_auto_says_how_to_install_ipopt(monkeypatch):
    monkeypatch.setattr(Ipopt, "version", lambda _: None)
    with pytest.raises(droreg.InputError, match=r"both is neither.*ipopt is not installed.*idaes"):
        droreg.solve(stackloss(extend=product)[0])


@pytest.mark.parametrize("outer", [sum, lambda squares: pyo.sqrt(sum(squares))])
def test_a_control_inside_a_nonlinear_loss_is_not_left_out_of_predictions(outer):
    X, y = convex_data(n=15, d=1)
    y += 5
    model = droreg.build("convex", X, y, radius=0.01)
    model.gamma = pyo.Var()
    model.value.setlb(0.1)
    errors = (np.log(y["y0"][i]) - pyo.log(model.value[i]) - model.gamma * (i % 2 + 1) for i in y.index)
    model.gamma.bounds = -1, 1
    model.loss.expr = outer(error**2 for error in errors)
    with pytest.raises(droreg.InputError, match="adds gamma to the fit"):
        local(droreg.solve(model)).predict(X)


def nothing(model):
    model.nothing = pyo.Param(initialize=0, mutable=True)
    return model.nothing


@pytest.mark.parametrize("name", ["ipopt", "scip"])
@pytest.mark.parametrize("vanishes", [lambda m, b: 0 * b, lambda m, b: b**0 - 1, lambda m, b: nothing(m) * b])
def test_a_term_that_vanishes(need, name, vanishes):
    model, a, b, c = stackloss()
    model.mine = pyo.Constraint(expr=pyo.exp(1 * a + vanishes(model, b) + 1 * c) <= 2)
    assert local(droreg.solve(model, need(name))).objective == approx(0.267769, abs=1e-6)


def piecewise(model, a, **options):
    a.bounds = 0, 2
    model.charge = pyo.Var()
    points = {"pw_pts": [0, 0.5, 1, 2], "f_rule": [0, 1, 0, 3], "pw_constr_type": "EQ"}
    model.mine = pyo.Piecewise(model.charge, a, **points, **options)
    return model.charge


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda m, a: MaxExpression([a, 2 * a]), "mine holds MaxExpression"),
        (lambda m, a: pyo.exp(MinExpression([a, 2 * a])), "mine holds MinExpression"),
        (lambda m, a: math.prod(1 + a / 600 for _ in range(600)), "mine is nested too deeply"),
        (lambda m, a: math.prod(1 + a / 350 for _ in range(350)), "mine is nested too deeply"),
        (lambda m, a: pyo.exp(a) / nothing(m), "mine holds a number that has no real value"),
        (lambda m, a: a + pyo.log(nothing(m) * a), "mine holds a number that has no real value"),
    ],
)
def test_what_pyomo_cannot_read_is_refused_by_name(body, message):
    model, a, *_ = stackloss()
    model.mine = pyo.Constraint(expr=body(model, a) <= 2)
    with pytest.raises(droreg.InputError, match=message):
        droreg.solve(model)


def test_the_remedy_for_a_piecewise_function_works():
    model, a, *_ = stackloss()
    model.extra_cost += piecewise(model, a)
    with pytest.raises(droreg.InputError, match=r'such as mine\..*pw_repn="INC"'):
        droreg.solve(model)
    model, a, *_ = stackloss()
    model.extra_cost += piecewise(model, a, pw_repn="INC")
    optimal(droreg.solve(model))
    assert a.value == approx(1)


def test_xpress_takes_a_variable_power(need):
    objectives = []
    for name in ("ipopt", need("xpress")):
        model, a, *_ = stackloss()
        a.setlb(0.01)
        model.power = pyo.Var(bounds=(1, 2))
        model.extra_cost += 0.1 * a**model.power
        objectives.append(local(droreg.solve(model, name, time_limit=600)).objective)
    assert objectives[0] == approx(objectives[1])


@pytest.mark.parametrize("cone", ["auto", "native"])
@pytest.mark.parametrize("reader", ["scip", "ipopt"])
def test_a_cone_at_its_apex_holds_in_an_nl_file(need, reader, cone):
    model = droreg.build("convex", DATA, radius=5, norm=2)
    droreg.write(model, "model.nl", cone=cone)
    objective, solution = solve_file(need(reader), "model.nl")
    assert objective == approx(reference.convex("convex", DATA.X, DATA.Y, 5, p=2), rel=1e-5)
    assert optimal(droreg.verify(model, "model.nl", solution)).objective == approx(objective, rel=1e-5)


def test_scips_solution_of_an_nl_file_has_its_integers(need):
    model, a, *_ = stackloss(norm=1)
    model.x0, model.count = pyo.Var(domain=pyo.Binary), pyo.Var(domain=pyo.Integers, bounds=(2, 5))
    model.mine = pyo.Constraint(expr=a == 0.5 * model.x0 + 0.1 * model.count)
    droreg.write(model, "model.nl")
    verified = optimal(droreg.verify(model, "model.nl", solve_file(need("scip"), "model.nl")[1]))
    assert verified.variables == droreg.solve(model).variables
