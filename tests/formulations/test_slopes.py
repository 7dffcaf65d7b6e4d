import itertools

import cvxpy as cp
import numpy as np
import pyomo.environ as pyo
import pytest
from pytest import approx

import droreg
import reference
from samples import convex_data, data_for, fit, optimal


def scaled(result, X, y):
    x_scale, y_scale = X.std(ddof=0).to_numpy(), y.std(ddof=0).item()
    return result.fit.points / x_scale, result.fit.values / y_scale, result.fit.slopes * x_scale / y_scale


def supporting(points, values, sign):
    slopes = cp.Variable(points.shape)
    rows = [
        sign * (values - values[i] - (points - points[i]) @ slopes[i]) >= -1e-9 for i in range(len(values))
    ]
    return slopes, rows


def nearest_to_trend(points, values, sign, norm, bound, extra=lambda _: []):
    trend = np.linalg.lstsq(np.column_stack([points, np.ones(len(points))]), values)[0][:-1]
    slopes, rows = supporting(points, values, sign)
    rows += [reference.norm(slopes[i], norm) <= bound + 1e-9 for i in range(len(values))]
    reference.minimum(cp.sum_squares(slopes - np.tile(trend, (len(values), 1))), rows + extra(slopes))
    return slopes.value


@pytest.mark.parametrize("norm", [1, 2, np.inf])
@pytest.mark.parametrize(("model", "d"), [("convex", 1), ("concave", 1), ("convex", 2), ("concave", 3)])
def test_slopes_are_the_nearest_to_the_trend(model, d, norm):
    X, y = data_for(model, d=d)
    result = fit(model, X, y, radius=0.01, norm=norm)
    points, values, slopes = scaled(result, X, y)
    sign = 1 if model == "convex" else -1
    assert slopes == approx(nearest_to_trend(points, values, sign, norm, result.penalty), abs=2e-4)
    assert result.objective == approx(fit(model, X, y, radius=0.01, norm=norm, slopes="solver").objective)


@pytest.mark.parametrize("norm", [1, 2])
@pytest.mark.parametrize("d", [1, 2])
def test_at_radius_zero_the_bound_is_the_least_that_the_values_allow(d, norm):
    X, y = convex_data(d=d)
    result = fit("convex", X, y, radius=0, norm=norm)
    slopes, rows = supporting(*scaled(result, X, y)[:2], sign=1)
    steepest = cp.max(cp.hstack([reference.norm(slopes[i], norm) for i in range(len(X))]))
    assert result.penalty == approx(reference.minimum(steepest, rows), rel=1e-5)


def test_canonical_slopes_predict_better_than_a_vertex():
    errors = {"canonical": 0, "solver": 0}
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X = rng.lognormal(size=(400, 2))
        y = np.sqrt(X.prod(axis=1, keepdims=True)) + 0.2 * rng.standard_normal((400, 1))  # Cobb–Douglas
        for slopes in errors:
            result = fit("concave", X[:60], y[:60], radius=1e-5, slopes=slopes)
            errors[slopes] += np.abs(result.predict(X[60:]) - y[60:]).mean().item()
    assert errors["canonical"] < 0.7 * errors["solver"]


def test_unscaled_columns_of_very_different_sizes_get_canonical_slopes():
    rng = np.random.default_rng(0)
    X = rng.lognormal(sigma=1.5, size=(80, 1)) * rng.lognormal(sigma=0.3, size=(80, 3)) * [1e4, 1e6, 1e2]
    y = X.prod(axis=1) ** 0.3 * rng.lognormal(sigma=0.1, size=80)
    assert fit("concave", X, y, radius=0.05, scale="none").notes == ()


def test_an_analysts_row_on_one_point_bounds_its_slope():
    X, y = convex_data()
    model = droreg.build("convex", X, y, radius=0.01)
    model.returns = pyo.Constraint(model.points, rule=lambda m, i: m.slope[i, "x0"] + m.slope[i, "x1"] <= 1)
    result = optimal(droreg.solve(model))
    points, values, slopes = scaled(result, X, y)
    to_data = y.std(ddof=0).item() / X.std(ddof=0).to_numpy()
    assert result.notes == ()
    assert slopes == approx(
        nearest_to_trend(points, values, 1, 1, result.penalty, lambda s: [s @ to_data <= 1]), abs=2e-4
    )


def test_points_that_an_analyst_ties_keep_the_solvers_slopes():
    model = droreg.build("convex", *convex_data(), radius=0.01)
    model.tie = pyo.Constraint(expr=model.slope[0, "x0"] + model.slope[1, "x0"] == 3)
    model.extra_cost += 0.001 * model.slope[2, "x1"]
    result = optimal(droreg.solve(model))
    assert pyo.value(model.tie.body) == approx(3)
    assert result.notes == ("3 of 25 points keep the solver's slopes.",)


@pytest.mark.parametrize("d", [1, 3])
@pytest.mark.parametrize("model", ["convex", "concave"])
def test_the_subgradient_at_a_point_is_its_own_slope(model, d):
    result = fit(model, *data_for(model, n=40, d=d), radius=0)
    points, slopes = result.fit.points, result.fit.slopes
    assert np.array_equal(result.subgradients(points), slopes)
    assert np.array_equal(result.subgradients(points * (1 + 1e-15)), slopes)


@pytest.mark.parametrize("d", [1, 2, 3])
def test_subgradients_depend_on_neither_the_solver_nor_the_other_rows(solver, d):
    """Between the points of a grid many planes meet."""
    rng = np.random.default_rng(d)
    X = np.array(list(itertools.product(range([9, 4, 3][d - 1]), repeat=d)), dtype=float)
    y, weights = -np.square(X - 1.2).sum(axis=1), rng.uniform(1, 2, len(X))
    new = np.vstack([X, X + 0.5, X + np.eye(d)[0] / 2, rng.uniform(-1, 5, (30, d))])
    result, other = (fit("concave", X, y, weights=weights, radius=0, solver=s) for s in ("highs", solver))
    slopes = result.subgradients(new)
    assert other.subgradients(new) == approx(slopes, abs=1e-4)
    assert np.array_equal(np.vstack([result.subgradients([row]) for row in new]), slopes)
    rises = np.einsum("ik,ijk->ij", slopes, new - new[:, None])
    assert (result.predict(new) + rises + 1e-5 >= result.predict(new).T).all()
