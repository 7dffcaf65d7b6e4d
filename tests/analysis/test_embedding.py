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
