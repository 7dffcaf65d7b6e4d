"""Inputs on which regression tools have failed their users, through each interface and on each solver."""

import itertools
import json
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest
from click.testing import CliRunner
from pytest import approx

import droreg
from droreg.cli import main
from droreg.cli.options import flag
from droreg.solvers.glpk import Glpk
from samples import LINEAR, convex_data, data_for, fit, linear_data, optimal


def by_model(model, X, Y, **options):
    return droreg.solve(droreg.build(model, X, Y, **options))


def by_estimator(model, X, Y, **options):
    estimator = droreg.DROLinearRegressor if model in LINEAR else droreg.DROConvexRegressor
    try:
        return estimator(model, **options).fit(X, Y).result_
    except droreg.SolveError as failure:
        return failure.result


def by_command(model, X, Y, **options):
    X.join(Y).to_csv("data.csv")  # with its index, as an unnamed first column
    flags = [f"{flag(name)}={value}" for name, value in options.items()]
    run = CliRunner().invoke(main, ["fit", model, "data.csv", *(f"-y{name}" for name in Y), *flags, "--json"])
    if not run.stdout:
        raise ValueError(run.stderr)
    return droreg.Result.model_validate(json.loads(run.stdout))


@pytest.fixture(params=[by_model, by_estimator, by_command])
def interface(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return request.param


@pytest.fixture
def solve(interface, solver):
    """Return an optimal fit, by one interface and one solver."""
    return lambda *arguments, **options: optimal(interface(*arguments, solver=solver, **options))


def tables(x, y):
    return pd.DataFrame(x, dtype=float).add_prefix("x"), pd.DataFrame({"y": y}, dtype=float)


@pytest.mark.parametrize(
    ("shape", "sign", "option"), [("convex", 1, "increasing"), ("concave", -1, "decreasing")]
)
def test_predictions_are_the_fitted_values_and_no_pair_is_violated(solve, shape, sign, option):
    X, y = convex_data(n=40, sign=sign)
    found = solve(shape, X, y, radius=0.01, **{option: "x0"}).fit
    assert found.predict(X.sort_values("x0")).ravel() == approx(found.values, abs=1e-6)
    rises = np.einsum("id,ijd->ij", found.slopes, found.points - found.points[:, None])
    assert (sign * (found.values[:, None] + rises - found.values)).max() < 1e-6
    assert (sign * found.slopes[:, 0]).min() > -1e-7


def test_a_square_root_is_concave_and_not_convex(solve):
    X, y = tables(np.arange(1, 21), np.sqrt(np.arange(1, 21)))
    concave, mirrored = solve("concave", X, y, radius=0), solve("convex", X, -y, radius=0)
    assert concave.loss < 1e-7 < 0.05 < solve("convex", X, y, radius=0).loss
    assert concave.predict(X) == approx(-mirrored.predict(X), abs=1e-6)


@pytest.mark.parametrize("model", ["mlr", "convex"])
def test_many_optima_give_one_loss_and_one_answer(solve, model):
    first, again = (
        solve(model, *tables([0, 0, 1, 1], [0, 1, 0, 1]), radius=0, scale="none") for _ in range(2)
    )
    assert (first.loss, first.fit) == (approx(0.5), again.fit)


@pytest.mark.parametrize("model", ["mlr", "concave"])
@pytest.mark.parametrize(
    ("x", "y"),
    [
        ([[1, 7], [2, 7], [4, 7]], [2, 4, 8]),
        ([[1, 2]] * 3, [3] * 3),
        ([[1, 2]], [3]),
        ([[1, 0, 5, 2], [0, 1, 3, 7]], [1, 2]),
        ([[1, 2], [2, 4], [4, 8]], [1, 2, 4]),
        ([[0, 1], [1e-9, 1], [1, 5], [2, 3]], [3, 3, 3, 3]),
    ],
    ids=["constant column", "identical rows", "one row", "wide", "collinear", "near repeats, flat"],
)
def test_degenerate_data_is_fitted_exactly(solve, model, x, y):
    X, Y = tables(x, y)
    assert solve(model, X, Y, radius=1e-3).predict(X).ravel() == approx(y, abs=1e-5)


@pytest.mark.parametrize("model", ["mlr", "convex"])
def test_wild_units_and_awkward_names_change_nothing(solve, model):
    X, y = convex_data(n=15, d=5)
    odd = (X * [1e9, 1e-9, 1000, 1, 1] + [0, 0, 1.7e9, 0, 0]).set_axis(
        ["a b", "a_b", "β", "2019", "n" * 300], axis=1
    )
    result, plain = solve(model, odd, y, radius=0.05), fit(model, X, y, radius=0.05)
    assert result.objective == approx(plain.objective)
    assert np.abs(result.predict(odd.iloc[:, ::-1]) - y.to_numpy()).mean() == approx(
        plain.loss * y.std(ddof=0).item(), abs=1e-3
    )


@pytest.mark.parametrize(("model", "radius"), [("mlr", 0), ("mlr", 0.01), ("concave", 0)])
def test_a_typing_slip_leaves_the_other_rows_fitted(interface, solver, model, radius):
    x = np.linspace(0, 1, 21)
    X, y = tables(x, np.where(x == 0.5, 1e12, 1 + x))
    result = interface(model, X, y, radius=radius, solver=solver)
    assert result.predict(X).ravel()[x != 0.5] == approx(1 + x[x != 0.5], abs=1e-4)
    # The slip makes the penalty 1e10 times the other residuals, and Clarabel's cone lacks those digits.
    assert result.status == "optimal" or (solver, radius, result.status) == ("clarabel", 0.01, "unverified")


def test_a_far_bound_that_binds_is_reached(solve):
    Path("far.py").write_text(
        "def extend(m):\n    m.intercept['y'].setub(1e6)\n    m.extra_cost += -2 * m.intercept['y']\n"
    )
    result = solve("mlr", *tables([-1, 0, 1], [1, 0, 2]), radius=0.1, norm=1, scale="none", extend="far.py")
    assert result.fit.intercept == approx([1e6])


def test_a_clash_is_infeasible_and_named(interface, solver):
    Path("clash.py").write_text(
        "import pyomo.environ as pyo\n"
        "def extend(m):\n"
        "    m.high = pyo.Constraint(expr=m.coef['x0', 'y0'] >= 1)\n"
        "    m.low = pyo.Constraint(expr=m.coef['x0', 'y0'] <= 0)\n"
    )
    result = interface("mlr", *linear_data(), radius=0.1, extend="clash.py", solver=solver)
    assert (result.status, result.conflict) == ("infeasible", ("high", "low"))


def test_a_term_that_only_lazy_rows_bound(solve):
    Path("reward.py").write_text(
        "def extend(m):\n    m.extra_cost += -0.001 * m.slope[m.point_at([0, 0]), 'x0']\n"
    )
    X, y = convex_data(n=20)
    expected = fit("convex", X, y, radius=0, extend="reward.py", rows="all", solver="highs")
    assert solve("convex", X, y, radius=0, extend="reward.py").objective == approx(expected.objective)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_cell_that_is_no_number_is_named(interface, bad):
    X, Y = linear_data()
    X.loc[7, "x2"] = bad
    with pytest.raises(ValueError, match=r"'x2', row [79]"):  # A file counts its header, and starts from 1.
        interface("mlr", X, Y, radius=0.1)
    with pytest.raises(ValueError, match="radius must be"):
        interface("mlr", *linear_data(), radius=bad)


def test_one_time_limit_covers_a_path_of_radii(interface):
    try:
        result = interface("convex", *convex_data(n=450, d=4), radius="cv", time_limit=0.2)
    except droreg.SolveError as failure:
        result = failure.result
    assert (result.status, "in cross-validation" in result.message) == ("time_limit", True)


def test_a_missing_solver_is_named(interface, monkeypatch):
    monkeypatch.setattr(Glpk, "version", lambda self: None)
    with pytest.raises(ValueError, match=r"glpk is not installed.*glpk-utils"):
        interface("mlr", *linear_data(), radius=0.1, solver="glpk")


def test_100_000_unsorted_rows_with_ties(interface):
    rng = np.random.default_rng(0)
    x = rng.integers(3000, size=100_000) / 1000
    X, y = tables(x, (x**2 + rng.standard_normal(len(x))).round(1))
    grid = np.linspace(0.2, 2.8, 20)
    assert optimal(interface("convex", X, y, radius=1e-4)).predict(grid).ravel() == approx(grid**2, abs=0.06)


def test_the_minimum_of_a_fitted_bowl_is_zero(solve):
    x = np.array(list(itertools.product([-1, 0, 1], repeat=2)))
    model = pyo.ConcreteModel()
    model.bowl = droreg.embed(solve("convex", *tables(x, (x**2).sum(axis=1)), radius=0))
    model.height = pyo.Objective(expr=model.bowl.y["y"])
    pyo.SolverFactory("highs").solve(model)
    assert model.height() == approx(0, abs=1e-6)


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is Linux's")
@pytest.mark.parametrize(
    ("shape", "call", "message"),
    [
        ((100_000, 3), "fit('convex', X[:, 1:], X[:, 0])", "limited to 50,000 distinct points.*sample"),
        ((1_100_000, 2), "fit('convex', X[:, 1], X[:, 0])", "limited to 1,000,000 distinct rows"),
        ((50, 200), "fit('concave', X[:, 1:], X[:, 0])", "limited to 100 predictors"),
        ((50, 42), "fit('exact', X[:, :2], X[:, 2:])", "limited to 20 responses.*mlr"),
        ((5, 1100), "fit('mlr', X[:, 50:], X[:, :50])", "limited to 20,000 coefficients"),
        (
            (10_000, 3),
            "write(droreg.build('convex', X[:, 1:], X[:, 0], radius=1), 'm.lp')",
            "100,0.*generated",
        ),
    ],
)
def test_past_a_limit_it_refuses_within_little_memory(shape, call, message, tmp_path):
    code = f"""
import re, resource, numpy, droreg.api, droreg.export.writing, psutil
X = numpy.random.default_rng(0).random({shape})
resource.setrlimit(resource.RLIMIT_DATA, (psutil.Process().memory_info().data + 2**29,) * 2)
try:
    droreg.{call}
except droreg.InputError as error:
    print(bool(re.search({message!r}, str(error))) or error)
"""
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=tmp_path)
    assert (run.stdout, run.stderr, list(tmp_path.iterdir())) == ("True\n", "", [])


def objective_of(model):
    return fit(model, *data_for(model, n=260), radius=0.05).objective


def test_processes_get_the_same_answers():
    models = ["mlr", "convex"] * 2
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        assert list(pool.map(objective_of, models)) == list(map(objective_of, models))
