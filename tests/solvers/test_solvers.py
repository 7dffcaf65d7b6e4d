"""One suite for every solver."""

import functools
import signal
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyomo.environ as pyo
import pytest
from pyomo.common import Executable
from pyomo.gdp import Disjunction
from pytest import approx

import droreg
import reference
from droreg._util.status import Status
from droreg.solvers.backend import SolverResult
from droreg.solvers.clarabel import Clarabel
from droreg.solvers.survey import survey
from droreg.solvers.table import SOLVERS
from samples import LINEAR, MODELS, convex_data, data_for, fit, linear_data, optimal, real_data, real_optimum

CONIC = {"clarabel", "gurobi", "ipopt", "cplex", "xpress"}


def small(name="mlr", **options):
    return droreg.build(name, *data_for(name, n=15), radius=0.1, **options)


def few_rows(name):
    return data_for(name, n=12, **({"p": 2, "K": 1} if name in LINEAR else {}))


@functools.cache
def loss_optimum(name, **loss):
    return (reference.linear if name in LINEAR else reference.convex)(name, *few_rows(name), 0.05, **loss)


def with_a_binary(model):
    model.switch = pyo.Var(domain=pyo.Binary)
    model.off = pyo.Constraint(expr=model.coef["x0", "y0"] >= 1 - 20 * model.switch)
    model.extra_cost += 0.01 * model.switch
    return model


@pytest.mark.parametrize("norm", [1, 2, np.inf, 3])
@pytest.mark.parametrize("name", MODELS)
def test_every_model_reaches_the_one_optimum(solver, name, norm):
    result = fit(name, *real_data(name), radius=0.05, norm=norm, solver=solver)
    assert (result.solver, result.objective) == (solver, approx(real_optimum(name, norm), rel=1e-6))
    is_native = solver in (*CONIC, "structured") if norm == 2 else solver == "clarabel"
    if "too large for xpress's Community licence" in "".join(result.notes):
        is_native = False
    assert result.cone == (None if norm in (1, np.inf) else "native" if is_native else "cuts")


@pytest.mark.parametrize("loss", [{"quantile": 0.8}, {"loss": "squared"}, {"expectile": 0.8}], ids=str)
@pytest.mark.parametrize("name", MODELS)
def test_every_loss_reaches_the_one_optimum(solver, name, loss):
    result = fit(name, *few_rows(name), radius=0.05, solver=solver, **loss)
    assert result.objective == approx(loss_optimum(name, **loss), rel=2e-6)


@pytest.mark.parametrize("cone", ["cuts", "lifted"])
def test_every_solver_takes_the_linear_forms(solver, cone):
    result = fit("mlr", *real_data("mlr"), radius=0.05, solver=solver, cone=cone)
    assert (result.cone, result.objective) == (cone, approx(real_optimum("mlr", 2), rel=1e-6))


@pytest.mark.parametrize("name", ["mlr", "convex"])
def test_changes_after_a_solve_equal_a_fresh_build(solver, name):
    def variable(model):
        return model.coef["x0", "y0"] if name == "mlr" else model.value[0]

    def add_row(model):
        model.floor = pyo.Constraint(expr=variable(model) >= 30)

    edits = [
        lambda model: variable(model).fix(20),
        lambda model: variable(model).unfix(),
        lambda model: model.radius.set_value(0.02),
        add_row,
    ]
    model, objectives = small(name), []
    for count, edit in enumerate(edits, 1):
        edit(model)
        fresh = small(name)
        for earlier in edits[:count]:
            earlier(fresh)
        objectives.append(optimal(droreg.solve(model, solver)).objective)
        assert objectives[-1] == approx(optimal(droreg.solve(fresh, "highs")).objective, rel=1e-6)
    assert len(set(np.round(objectives, 4))) == len(edits)


def test_many_optima_give_one_loss_and_the_same_fit_again(solver):
    first, second = (
        fit("convex", [0, 0, 1, 1], [0, 1, 0, 1], radius=0, scale="none", solver=solver) for _ in range(2)
    )
    assert (first.loss, first.fit) == (approx(0.5), second.fit)


@pytest.mark.parametrize("name", ["mlr", "convex"])
@pytest.mark.parametrize(
    "X", [[[1, 5], [2, 5], [4, 5]], [[1, 2]] * 3, [[1, 2]], [[1, 2, 3, 4], [2, 1, 0, 7]]], ids=str
)
def test_degenerate_data_gives_a_finite_fit(solver, name, X):
    y = np.arange(len(X)) ** 2.0
    model = droreg.build(name, X, y, radius=0.1)
    result = optimal(droreg.solve(model, solver))
    expected = (reference.linear if name == "mlr" else reference.convex)(name, X, y, 0.1)
    assert result.objective == approx(expected, rel=1e-6, abs=1e-8)
    assert None not in [
        variable.value for variable in (model.coef if name == "mlr" else model.slope).values()
    ]


@pytest.mark.parametrize("name", ["mlr", "convex"])
def test_wild_units_change_nothing(solver, name):
    X, Y = data_for(name, n=15, **({"p": 3} if name == "mlr" else {"d": 3}))
    wild = X * [1e9, 1e-9, 1] + [0, 0, 1.7e9]
    result = fit(name, wild, Y, radius=0.05, solver=solver)
    assert result.objective == approx(fit(name, X, Y, radius=0.05).objective, rel=1e-6)
    assert ((Y - result.predict(wild)).abs() / Y.std(ddof=0)).mean().sum() == approx(result.loss, rel=1e-5)


@pytest.mark.parametrize("norm", [1, 2])
def test_a_huge_free_slope_is_found_or_the_result_is_not_optimal(solver, norm):
    X, Y = linear_data(n=15, p=2)
    best = fit("mlr", X, Y, radius=0, scale="none").objective
    result = droreg.fit("mlr", X * [1e6, 1e-6], Y, radius=0, scale="none", norm=norm, solver=solver)
    assert result.status != "optimal" or result.objective == approx(best)


@pytest.mark.parametrize("norm", [1, 2])
def test_unbounded(solver, norm):
    model = small(norm=norm)
    model.extra_cost -= 100 * model.coef["x0", "y0"]
    assert droreg.solve(model, solver).status == "unbounded"


def test_objective_term_bounded_only_by_rows_not_yet_generated(solver):
    X, y = convex_data(n=20)
    left, right = X["x0"].idxmin(), X["x0"].idxmax()
    results = []
    for rows, name in (("generated", solver), ("all", "highs")):
        model = droreg.build("convex", X, y, radius=0, rows=rows)
        model.extra_cost -= 1e-3 * (model.slope[left, "x0"] - model.slope[right, "x0"])
        model.slope[:, "x1"].setlb(-5)
        model.slope[:, "x1"].setub(5)
        results.append(optimal(droreg.solve(model, name)).objective)
    assert results[0] == approx(results[1], rel=1e-6)


@pytest.mark.parametrize(
    ("form", "theta", "value"), [("dual", 1, 0), ("primal", 1, 0), ("dual", 4, np.inf), ("primal", 4, np.inf)]
)
def test_conjugate(solver, form, theta, value):
    model = droreg.conjugate([[1, 1], [1, -1]], theta * np.array([-1, 0, 0.5, 0.5]), form)
    assert droreg.solve(model, solver).conjugate == approx(value, abs=1e-7)


@pytest.mark.parametrize("norm", [1, 2])
def test_integers(lp_solver, norm):
    X, Y = data_for("mlr", n=15)
    either = [reference.linear("mlr", X, Y, 0.1, norm, extra=lambda B, _: [B[0, 0] >= 1])]
    either.append(reference.linear("mlr", X, Y, 0.1, norm) + 0.01)
    result = optimal(droreg.solve(with_a_binary(small(norm=norm)), lp_solver))
    assert (result.objective, result.bound_source) == (approx(min(either), rel=1e-6), "solver")


@pytest.mark.usefixtures("short_search")
def test_cross_validation_picks_the_same_radius(solver):
    X, Y = linear_data(n=20, p=2, K=1)
    assert fit("mlr", X, Y, norm=1, cv=2, solver=solver).radius == fit("mlr", X, Y, norm=1, cv=2).radius


def test_common_options_and_the_log(solver, capfd):
    fit("mlr", *real_data("mlr"), radius=0.1, solver=solver, threads=1, time_limit=599.5, tolerance=1e-5)
    assert capfd.readouterr() == ("", "")
    fit("mlr", *real_data("mlr"), radius=0.1, solver=solver, threads=2, tee=True)
    assert solver in capfd.readouterr().out.lower()


ONE_ITERATION = {
    "highs": {"simplex_iteration_limit": 1, "ipm_iteration_limit": 1, "presolve": "off"},
    "clarabel": {"max_iter": 1},
    "structured": {"max_iterations": 1},
    "glpk": {"check": ""},
    "gurobi": {"IterationLimit": 1, "BarIterLimit": 1},
    "ipopt": {"max_iter": 1},
    "cbc": {"maxIterations": 1},
    "cplex": {"simplex.limits.iterations": 1, "lpmethod": 2},
    "xpress": {"LPITERLIMIT": 1},
    "scip": {"limits/solutions": 0},
}


def test_native_options_reach_the_solver_and_a_stopped_solver_says_so(solver):
    result = droreg.solve(small(norm=1), solver, solver_options=ONE_ITERATION[solver])
    assert result.status == ("error" if solver == "glpk" else "solver_limit")
    assert solver in result.message.lower()


def test_misspelt_native_option_is_an_error(solver):
    with pytest.raises(droreg.InputError, match=f"{solver} has no option 'tolerence'"):
        droreg.solve(small(), solver, solver_options={"tolerence": 1})


def test_threads_solve_at_once_and_leave_no_files(solver, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    stdout = sys.stdout
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda _: optimal(droreg.solve(small(norm=1), solver)), range(3)))
    assert len({result.objective for result in results}) == 1
    assert (list(tmp_path.iterdir()), sys.stdout) == ([], stdout)


@pytest.fixture
def slow_model(solver):
    if solver in (
        "gurobi",
        "cplex",
        "xpress",
    ):  # A free licence takes nothing large, so this is hard and not large.
        model, rng = small(norm=1), np.random.default_rng(0)
        model.pick = pyo.Var(range(60), domain=pyo.Binary)
        weights = rng.integers(100, size=(7, 60)).tolist()
        model.split = pyo.Constraint(
            range(7), rule=lambda m, i: np.dot(weights[i], m.pick) == sum(weights[i]) // 2
        )
        return model
    return droreg.build("convex", *convex_data(n=8000 if solver == "structured" else 900, d=4), radius=0.001)


def test_more_threads_than_a_solver_has(need):
    optimal(droreg.solve(small(), need("scip"), threads=96))
    optimal(droreg.solve(small(), need("ipopt"), threads=1024))


def test_time_limit(solver, slow_model):
    assert droreg.solve(slow_model, solver, time_limit=0.8).status == "time_limit"


def test_ctrl_c_ends_a_solve_and_leaves_no_files(solver, slow_model, request, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, handler))
    timer = threading.Timer(0.8, signal.pthread_kill, [threading.get_ident(), signal.SIGINT])
    request.addfinalizer(timer.cancel)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        droreg.solve(slow_model, solver, time_limit=60)
    optimal(droreg.solve(small(), solver))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("model", "picked", "model_class"),
    [
        (lambda: small(norm=1), "highs", "LP"),
        (small, "clarabel", "SOCP"),
        (lambda: small("convex", norm=2), "structured", "SOCP"),
        (lambda: small(norm=3), "highs", "POW"),
        (lambda: with_a_binary(small(norm=1)), "highs", "MILP"),
        (lambda: with_a_binary(small()), "clarabel", "MISOCP"),
    ],
)
def test_auto_picks_by_class_and_says_so(model, picked, model_class):
    result = optimal(droreg.solve(model()))
    assert (result.solver, result.model_class) == (picked, model_class)
    assert f"{picked} (picked for this {model_class})" in str(result)


def test_auto_goes_on_when_its_first_choice_fails(monkeypatch):
    monkeypatch.setattr(Clarabel, "solve", lambda *_: SolverResult(Status.ERROR, message="It broke."))
    result = optimal(droreg.solve(small()))
    assert result.solver == "highs"
    assert "It broke." in result.notes[0]


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (
            lambda: with_a_binary(small()),
            {"solver": "ipopt"},
            "ipopt cannot take integer variables, such as switch",
        ),
        (lambda: with_a_binary(small()), {"solver": "clarabel"}, "These can: highs, glpk, gurobi"),
        (lambda: with_a_binary(small()), {"cone": "native"}, "clarabel cannot take integer"),
        (small, {"solver": "glpk", "cone": "native"}, "one of: clarabel, structured, gurobi, ipopt"),
        (lambda: small(norm=3), {"solver": "gurobi", "cone": "native"}, "one of: clarabel"),
        (lambda: small(norm=3), {"cone": "lifted"}, "Only the ℓ2 norm"),
        (small, {"solver": "hihgs"}, "There is no solver 'hihgs'"),
        (small, {"solver_options": {"gurobbi": {"Method": 1}}}, "There is no solver 'gurobbi'"),
    ],
)
def test_unsuitable_pairing_is_refused(model, options, message):
    with pytest.raises(droreg.InputError, match=message):
        droreg.solve(model(), **options)


@pytest.fixture
def path_holds_only(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    Executable("glpsol").rehash()
    yield tmp_path
    monkeypatch.undo()
    Executable("glpsol").rehash()


def test_missing_solver_says_how_to_install_it(path_holds_only):
    with pytest.raises(droreg.InputError, match=r"glpk is not installed.*glpk-utils"):
        droreg.solve(small(), "glpk")


@pytest.mark.parametrize("exit_code", [0, 1])
def test_solver_that_exits_without_a_solution(path_holds_only, exit_code):
    program = path_holds_only / "glpsol"
    program.write_text(f'#!/bin/sh\necho "GLPSOL--GLPK LP/MIP Solver 5.0"\nexit {exit_code}\n')
    program.chmod(0o755)
    Executable("glpsol").rehash()
    result = droreg.solve(small(), "glpk")
    assert (result.status, result.fit) == ("error", None)
    assert "glpk" in result.message


@pytest.mark.parametrize("name", ["gurobi", "cplex", "xpress"])
def test_a_free_licences_size_limit_has_its_own_message(need, name):
    model = droreg.build("mlr", *linear_data(n=700), radius=0.1, rows="all", norm=1)
    result = droreg.solve(model, need(name))
    is_limited = "licence" in next(solver.remark for solver in survey() if solver.name == name)
    assert result.status == ("error" if is_limited else "optimal")
    assert ("licence, which stops at" in result.message) == is_limited


@pytest.mark.parametrize(("name", "norm"), [("scip", 1), ("scip", 2), ("scip_direct", 1)])
def test_a_solver_with_no_duals_is_verified_by_a_second_solve(need, name, norm):
    need("scip")
    result, own = (optimal(droreg.solve(small(norm=norm), each, cone="cuts")) for each in (name, "highs"))
    assert (result.bound_source, "second solve, by highs" in str(result)) == ("highs duals", True)
    assert result.duals.at["penalty_bound", "dual"] == approx(own.duals.at["penalty_bound", "dual"])


@pytest.mark.parametrize(("share", "status"), [(1, "optimal"), (0.9, "unverified")])
def test_a_second_solve_takes_cones_and_proves_only_an_optimum(monkeypatch, share, status):
    class NoDuals(Clarabel):
        def solve(self, problem, deadline):
            answer = super().solve(problem, deadline)
            return SolverResult(answer.status, share * answer.values)

    monkeypatch.setitem(SOLVERS, "mine", NoDuals)
    result = droreg.solve(small(), "mine", cone="native")
    assert (result.status, result.bound_source) == (status, "clarabel duals")
    assert result.lower_bound == approx(droreg.solve(small()).objective)


def test_highs_takes_another_native_count_of_threads():
    for threads in (1, 2, 1):
        optimal(droreg.solve(small(norm=1), "highs", solver_options={"threads": threads}))


def test_an_integer_with_fractional_bounds(lp_solver):
    model = small(norm=1)
    model.count = pyo.Var(domain=pyo.Integers, bounds=(0.5, 3.5))
    model.extra_cost -= model.count
    assert optimal(droreg.solve(model, lp_solver)).variables == {"count": 3}


def test_a_disjunction_once_it_is_transformed():
    def optimum(low, high):
        model = small(norm=1)
        model.coef["x0", "y0"].bounds = low, high
        return model, optimal(droreg.solve(model)).objective

    model, free = optimum(-9, 9)
    coef = model.coef["x0", "y0"]
    low, high = coef.value - 1, coef.value + 1
    model.apart = Disjunction(expr=[[coef <= low], [coef >= high]])
    pyo.TransformationFactory("gdp.bigm").apply_to(model)
    assert (
        free < optimal(droreg.solve(model)).objective == approx(min(optimum(-9, low)[1], optimum(high, 9)[1]))
    )


def test_logical_constraints_once_they_are_transformed():
    model = small(norm=1)
    model.first, model.second = pyo.BooleanVar(), pyo.BooleanVar()
    model.one = pyo.LogicalConstraint(expr=model.first.xor(model.second))
    with pytest.raises(droreg.InputError, match=r"LogicalConstraint.*core\.logical_to_linear"):
        droreg.solve(model)
    pyo.TransformationFactory("core.logical_to_linear").apply_to(model)
    model.extra_cost += 2 * model.first.get_associated_binary() + model.second.get_associated_binary()
    assert optimal(droreg.solve(model)).extra_cost == approx(1)
    assert (model.first.value, model.second.value) == (False, True)


@pytest.mark.parametrize(
    "name",
    [
        "cbc",
        "appsi_highs",
        "gurobi_persistent",
        "gurobi_direct",
        "ipopt_v2",
        "cplex_direct",
        "xpress_direct",
        "scip_direct",
    ],
)
def test_other_pyomo_solvers_work_by_name_alone(need, name, monkeypatch):
    need(name.removeprefix("appsi_").partition("_")[0])
    monkeypatch.delitem(SOLVERS, "cbc")
    result = fit("convex", *real_data("convex"), radius=0.05, solver=name)
    assert result.objective == approx(real_optimum("convex", 1), rel=1e-6)
