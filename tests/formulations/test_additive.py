"""The additive model, against CVXPY, against the models that it contains, and in each of its uses."""

import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest
from click.testing import CliRunner
from pytest import approx

import droreg
import reference
from droreg.cli import main
from samples import fit, leveraged_data, optimal

SHAPES = {"concave": "size", "increasing": "size", "convex": "age", "segments": 5}


def houses(n=60, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform([30, 0, 0], [200, 80, 10], (n, 3)), columns=["size", "age", "distance"])
    price = 30 * np.sqrt(X["size"]) + 90 * np.exp(-X["age"] / 20) - 3 * (X["distance"] - 4) ** 2
    return X, (price + 10 * rng.standard_t(4, n)).rename("price")


def expected(X, y, radius, **options):
    def rising(values, slopes):
        return [slopes[0] >= 0]

    return reference.additive(X, y, radius, bends=[-1, 1, 0], segments=5, extra=rising, **options)


@pytest.fixture(scope="module")
def result():
    return fit("additive", *houses(), radius=0.01, **SHAPES)


def test_every_solver_finds_the_optimum(solver):
    X, y = houses()
    found = fit("additive", X, y, radius=0.02, solver=solver, **SHAPES)
    assert found.objective == approx(expected(X, y, 0.02), rel=1e-6)


@pytest.mark.parametrize("loss", [{}, {"loss": "squared"}, {"expectile": 0.8}])
def test_many_rows_are_screened_and_give_the_same_optimum(loss):
    X, y = houses(1500)
    found = fit("additive", X, y, radius=0.005, **SHAPES, **loss)
    assert found.objective == approx(expected(X, y, 0.005, **loss), rel=1e-6)


def test_one_convex_curve_with_a_knot_at_every_value_is_the_convex_fit():
    X, y = houses(30)
    curve = fit("additive", X[["age"]], y, radius=0.02, convex="age", segments=30)
    assert curve.objective == approx(fit("convex", X[["age"]], y, radius=0.02).objective)


def test_one_segment_each_is_median_regression():
    X, y = houses()
    lines = fit("additive", X, y, radius=0, segments=1)
    assert lines.objective == approx(fit("mlr", X, y, radius=0).objective)


def test_curves_are_centred_and_go_on_straight(result):
    X, _ = houses()
    report = droreg.by_row(result, X)
    contributions = report.filter(like="contribution[")
    assert contributions.mean().to_numpy() == approx(0, abs=1e-6)
    assert (contributions.sum(axis=1) + result.fit.intercept).to_numpy() == approx(report["fitted"])
    far = result.predict([[size, 10, 5] for size in (300, 400, 500)]).ravel()
    assert np.diff(far) == approx(100 * result.fit.curves["size"].slopes[-1])


def test_the_group_lasso_drops_a_whole_predictor():
    X, y = houses(200)
    X["noise"] = np.random.default_rng(1).standard_normal(200)
    curves = fit("additive", X, y, radius=0.08, norm="inf", segments=4).fit.curves
    assert [name for name, curve in curves.items() if np.abs(curve.slopes).max() < 1e-8] == ["noise"]


def test_an_edit_of_a_curve_is_honoured_and_named():
    X, y = houses()
    model = droreg.build("additive", X, y, radius=0.01, **SHAPES)
    curve = model.curve["age"]
    model.wear = pyo.Constraint(expr=curve.value[curve.knots.first()] - curve.value[curve.knots.last()] <= 20)
    model.curve["distance"].slope.setlb(-1)
    edited = optimal(droreg.solve(model))
    assert edited.fit.curves["age"].values[[0, -1]] @ [1, -1] == approx(20)
    assert edited.fit.curves["distance"].slopes.min() == approx(-1)
    assert set(edited.edits.components) == {"wear", "curve[distance].slope"}


def test_deactivating_a_curves_shape_frees_it():
    X, y = houses()
    model = droreg.build("additive", X, y, radius=0.01, concave="age")
    model.curve["age"].convexity.deactivate()
    freed = optimal(droreg.solve(model))
    assert freed.objective == approx(fit("additive", X, y, radius=0.01).objective)
    assert freed.fit.curves["age"].shape is None


def test_cutting_the_slopes_loose_from_the_values_is_refused():
    model = droreg.build("additive", *houses(), radius=0.01, segments=5)
    model.curve["age"].chord.deactivate()
    with pytest.raises(droreg.InputError, match="chord"):
        droreg.solve(model)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("additive", {"convex": "age", "concave": "age"}, "both name 'age'"),
        ("additive", {"convex": "age", "linear": "age"}, "predictors that have a curve"),
        ("additive", {"segments": 0}, "segments"),
        ("additive", {"cost_matrix": "mahalanobis"}, "cost_matrix"),
        ("convex", {"segments": 5}, "segments"),
        ("mlr", {"concave": "age"}, "concave"),
    ],
)
def test_what_cannot_apply_is_refused_by_name(model, options, message):
    with pytest.raises(ValueError, match=message):
        droreg.fit(model, *houses(), radius=0.01, **options)


@pytest.mark.usefixtures("short_search")
def test_the_default_fit_leaves_out_bad_leverage_points():
    assert set(fit("additive", *leveraged_data(), segments=4).outliers) == set(range(10))


def test_a_bootstrap_keeps_the_knots(result):
    def knot(draw):
        return draw.fit.curves["age"].knots[2]

    table = droreg.bootstrap(result, *houses(), draws=39, statistic=knot)
    assert table.at["knot", "standard_error"] == approx(0, abs=1e-9)
    assert 0 < table.at["mean_slope[size,price]", "lower"] < table.at["mean_slope[size,price]", "estimate"]


def test_a_curve_through_every_row_has_no_interval():
    X, y = houses(30)
    table = droreg.bootstrap(fit("additive", X, y, radius=0), X, y, draws=39)
    assert set(table["reason"]) == {"no more rows than coefficients"}


@pytest.mark.parametrize("options", [{}, {"quantile": [0.4, 0.6]}])
def test_the_plot_draws_each_curve_within_its_band(options):
    X, y = houses()
    found = fit("additive", X, y, radius=0.01, **SHAPES, **options)
    figure = droreg.plot(found, X, y, kinds="shape", intervals=droreg.bootstrap(found, X, y, draws=39))
    assert [axes.get_xlabel() for axes in figure.axes][:3] == ["size", "age", "distance"]
    for axes in figure.axes:
        band = axes.collections[-1].get_paths()[0]
        assert band.contains_points(axes.lines[0].get_xydata()[1:-1]).all()


def test_the_command_takes_the_shapes(result, tmp_path):
    X, y = houses()
    X.join(y).to_csv(data := tmp_path / "houses.csv", index=False, float_format="%.17g")
    flags = "-y price --radius 0.01 --concave size --increasing size --convex age --segments 5"
    run = CliRunner().invoke(main, f"fit additive {data} {flags} -o {tmp_path / 'fit.json'}")
    assert "Curves" in run.output
    assert droreg.load(tmp_path / "fit.json").predict(X) == approx(result.predict(X))
