"""A fit inside another Pyomo model, subgradients, and the worked examples."""

import runpy

import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest
from pytest import approx
from scipy.spatial import Delaunay

import drodata
import droreg
from paths import SCRIPTS
from samples import convex_data, data_for, fit


def optimum(result, sense, x=None, **options):
    model = pyo.ConcreteModel()
    model.fit = droreg.embed(result, **options)
    for variable, value in zip(model.fit.x.values(), [] if x is None else x, strict=False):
        model.add_component(f"at {variable.index()}", pyo.Constraint(expr=variable == value))
    model.goal = pyo.Objective(expr=sum(model.fit.y.values()), sense=sense)
    return droreg.solve(model)


@pytest.mark.parametrize("name", ["mlr", "convex", "concave"])
def test_the_block_gives_the_predictions(name):
    X, Y = data_for(name)
    result, sense = fit(name, X, Y, radius=0.02), pyo.maximize if name == "concave" else pyo.minimize
    for x in (X[:5].to_numpy() + X[5:10].to_numpy()) / 2:
        assert optimum(result, sense, x).objective == approx(result.predict([x]).sum())


def test_inputs_stay_within_the_hull_unless_told_otherwise():
    X, y = convex_data()
    result, hull = fit("convex", X, y, radius=0.02), Delaunay(X)
    trials = np.random.default_rng(0).uniform(X.min(), X.max(), (25, 2))
    is_inside = [optimum(result, pyo.minimize, x).status == "optimal" for x in trials]
    assert is_inside == list(hull.find_simplex(trials) >= 0) != [True] * 25
    far = optimum(result, pyo.minimize, [50, 50], within_hull=False)
    assert far.objective == approx(result.predict([[50, 50]]).item())


def test_duplicate_planes_are_removed():
    x = np.random.default_rng(0).uniform(-1, 1, 200)
    result = fit("convex", x, np.abs(x), radius=0.001)
    assert len(droreg.embed(result).plane) <= 4
    assert [optimum(result, pyo.minimize, [at]).objective for at in (-0.5, 0.25)] == approx([0.5, 0.25])


def test_a_categorical_input_takes_one_level():
    X = pd.DataFrame({"side": list("aabbcc")})
    result = fit("mlr", X, [1, 1, 5, 5, 2, 2], radius=0.001)
    assert optimum(result, pyo.maximize).objective == approx(5, abs=1e-4)


@pytest.mark.parametrize("sense", [pyo.minimize, pyo.maximize])
@pytest.mark.parametrize(
    ("name", "options"), [("convex", {"exact": True}), ("concave", {"exact": True}), ("additive", {})]
)
def test_an_exact_block_gives_the_predictions_whichever_way_it_is_pressed(name, options, sense):
    X, y = convex_data(d=3, sign=-1 if name == "concave" else 1)
    result = fit(name, X, y, radius=0.01, linear="x2")
    for x in (X[:3].to_numpy() + X[5:8].to_numpy()) / 2:
        assert optimum(result, sense, x, **options).objective == approx(result.predict([x]).item(), abs=1e-5)


def test_an_exact_convex_block_is_highest_at_one_of_its_points():
    X, y = convex_data()
    result = fit("convex", X, y, radius=0.01)
    assert optimum(result, pyo.maximize, exact=True).objective == approx(result.predict(X).max(), abs=1e-5)


def test_convex_curves_need_no_binaries():
    X, y = convex_data()
    result = fit("additive", X, y, radius=0.01, convex=["x0", "x1"])
    assert not any(
        each.is_binary() for each in droreg.embed(result, exact=False).component_data_objects(pyo.Var)
    )
    least = result.fit.intercept.item() + sum(curve.values.min() for curve in result.fit.curves.values())
    assert optimum(result, pyo.minimize, exact=False).objective == approx(least, abs=1e-5)


@pytest.mark.parametrize(("name", "sense"), [("convex", pyo.minimize), ("concave", pyo.maximize)])
def test_few_planes_stray_by_the_deviation_that_is_reported(name, sense):
    X, Y = data_for(name, n=30)
    result = fit(name, X, Y, radius=0.01)
    block = droreg.embed(result, max_planes=2)
    assert (len(block.plane), len(block.share) <= 8) == (2, True)
    found = [optimum(result, sense, x, max_planes=2, within_hull=False).objective for x in X.to_numpy()]
    assert np.abs(found - result.predict(X).ravel()).max() == approx(block.deviation.value, rel=1e-6)
    assert block.deviation.value > droreg.embed(result, max_planes=10).deviation.value > 0


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("convex", {"exact": True, "within_hull": False}, "bounded predictors"),
        ("convex", {"max_planes": 0}, "at least 1"),
        ("additive", {"exact": False}, "every curve is convex"),
        ("additive", {"max_planes": 3}, "fewer segments"),
    ],
)
def test_an_embedding_that_cannot_be_given_is_refused(name, options, message):
    with pytest.raises(ValueError, match=message):
        droreg.embed(fit(name, *convex_data(), radius=0.01), **options)


def test_subgradients_are_finite_differences():
    X, y = convex_data(sign=-1)
    estimator = droreg.DROConvexRegressor("concave", radius=0.01).fit(X, y["y0"])
    new = 0.9 * X
    changes = [(estimator.predict(new + 1e-7 * step) - estimator.predict(new)) / 1e-7 for step in np.eye(2)]
    assert estimator.subgradients(new) == approx(np.transpose(changes), abs=1e-5)


def example(name):
    return runpy.run_path(str(SCRIPTS / "gallery" / f"{name}.py"))


def test_the_call_curve_passes_the_butterfly_check_that_a_spline_fails():
    table = example("call_curve")["compare"]()
    assert table.at["droreg", "cheapest butterfly"] > -1e-9
    assert table.at["smoothing spline", "cheapest butterfly"] < -1e-3
    assert table.at["droreg", "mean error"] < table.at["quotes", "mean error"] / 2


def test_the_production_plan_is_the_best_on_a_fine_grid():
    script = example("production_plan")
    production, X = script["production_function"](), drodata.example("cobb_douglas").X
    grid = np.stack(np.meshgrid(*np.linspace(X.min(), X.max(), 500).T), axis=-1).reshape(-1, 2)
    is_allowed = (grid @ [*script["PRICES"].values()] <= script["BUDGET"]) & (
        Delaunay(X).find_simplex(grid) >= 0
    )
    best = production.predict(grid[is_allowed]).max()
    assert best <= script["best_plan"](production).output() <= best * 1.003


@pytest.mark.usefixtures("short_search")
def test_the_robust_fit_beats_least_squares_on_the_whole():
    errors = example("outliers")["held_out_errors"]()
    assert (errors.loc["droreg"] / errors.loc["least squares"]).mean() < 1
