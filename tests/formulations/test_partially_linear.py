"""Convex fits with linear predictors and categories."""

import json

import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest
from click.testing import CliRunner
from pytest import approx

import droreg
import reference
from droreg.cli import main
from readers import solve_file
from samples import NORMS, convex_data, fit, optimal


def with_controls(n=20, d=2, sign=1, tied=False):
    X, y = convex_data(n=n, d=d, sign=sign)
    Z = pd.DataFrame(np.random.default_rng(1).normal(5, 2, (n, 2)), columns=["a", "b"])
    return (X.round() if tied else X).join(Z), y.add(2 * Z["a"] - Z["b"], axis="index")


def regions(n=90):
    """No noise: y = x² + 2 years, plus 3 in the north and less 1 in the south."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"region": rng.choice(["east", "north", "south"], n), "years": rng.normal(2000, 3, n)})
    X["x"] = rng.integers(-3, 4, n)
    y = X["x"] ** 2 + 2 * X["years"] + X["region"].map({"east": 0, "north": 3, "south": -1})
    return X, y.rename("y")


@pytest.mark.parametrize("loss", [{}, {"quantile": 0.8}, {"loss": "squared"}], ids=str)
@pytest.mark.parametrize("norm", NORMS[:4])
@pytest.mark.parametrize(("model", "d"), [("convex", 1), ("concave", 2)])
def test_optimum_matches_the_reference_in_any_order_of_columns(model, d, norm, loss):
    X, y = with_controls(d=d, sign=1 if model == "convex" else -1)
    result = fit(model, X.iloc[:, ::-1], y, radius=0.03, norm=norm, linear=["a", "b"], cost={"a": 2}, **loss)
    costs = [*[1] * d, 2, 1]
    assert result.objective == approx(
        reference.convex(model, X, y, 0.03, p=norm, n_linear=2, cost=costs, **loss)
    )
    assert result.notes == ()


@pytest.mark.parametrize(("d", "solver"), [(1, "knots"), (1, "auto"), (2, "structured"), (2, "auto")])
@pytest.mark.parametrize("loss", [{}, {"quantile": [0.4, 0.5]}], ids=str)
def test_many_rows_at_few_points(d, solver, loss):
    X, y = with_controls(n=700, d=d)
    X.iloc[:, :d] = np.sign(X.iloc[:, :d].round())
    result = fit("convex", X, y, radius=0.01, linear=["a", "b"], solver=solver, **loss)
    whole = fit("convex", X, y, radius=0.01, linear=["a", "b"], solver="highs", rows="all", **loss)
    assert result.objective == approx(whole.objective)


def test_a_category_is_linear_without_asking_and_is_shown_as_contrasts(tmp_path):
    X, y = regions()
    result = fit("convex", X, y, radius=0, linear="years")
    assert result.predict(X).ravel() == approx(y, abs=1e-5)
    shown = {line.rsplit(None, 3)[0]: line.split()[-1] for line in str(result).splitlines()[-5:]}
    assert {name: float(number) for name, number in shown.items() if name != "x"} == approx(
        {
            "region=east (baseline)": 0,
            "region=north - east": 3,
            "region=south - east": -1,
            "years (linear)": 2,
        }
    )
    result.save(tmp_path / "fit.json")
    assert droreg.load(tmp_path / "fit.json") == result
    assert result.subgradients(X)[:, result.fit.predictors.index("years")] == approx(2)


def test_the_coefficients_can_be_constrained_and_exported(tmp_path):
    X, y = with_controls()
    model = droreg.build("convex", X, y, radius=0.03, linear=["a", "b"])
    model.equal = pyo.Constraint(expr=model.coef["a", "y0"] == -model.coef["b", "y0"])
    model.value[model.point_at({"x0": 9, "x1": 9})].setlb(-1000)
    expected = reference.convex("convex", X, y, 0.03, n_linear=2, extra=lambda _, xi: [xi[0, 2] == -xi[0, 3]])
    result = optimal(droreg.solve(model))
    assert result.objective == approx(expected)
    assert result.reduced_costs.at["coef[a,y0]", "unit"].endswith("(y0 per a)")
    droreg.write(model, tmp_path / "m.lp")
    assert solve_file("highs", tmp_path / "m.lp")[0] == approx(expected)


def test_increasing_true_covers_every_predictor_that_is_not_linear():
    X, y = with_controls()
    result = fit("convex", X, y, radius=0.01, linear=["a", "b"], increasing=True)
    assert result == fit("convex", X, y, radius=0.01, linear=["a", "b"], increasing=["x0", "x1"]).model_copy(
        update={"settings": result.settings, "seconds": result.seconds}
    )
    assert result.fit.slopes.min() > -1e-9 > result.fit.coef[1, 0]
    assert fit("convex", X, y, radius=0.01, linear=["a", "b"], increasing="b").fit.coef[1, 0] == approx(
        0, abs=1e-9
    )


def test_it_embeds_with_one_level_chosen():
    X, y = regions()
    model = pyo.ConcreteModel()
    model.cost = droreg.embed(fit("convex", X, y, radius=0, linear="years"))
    model.cost.x["years"].fix(2010)
    model.least = pyo.Objective(expr=model.cost.y["y"])
    assert optimal(droreg.solve(model)).objective == approx(2 * 2010 - 1)


def test_it_is_tuned_stressed_and_plotted():
    X, y = with_controls(n=30, d=1)
    result = fit("convex", X, y, linear=["a", "b"], cv=2)
    assert result.fit.coef.ravel() == approx([2, -1], abs=0.3)
    assert droreg.worst_case(result, X, y).loss == approx(result.objective, rel=3e-6)
    assert droreg.stress(result, X, y, shifts=[result.radius]).iat[0, 0] == approx(result.objective)
    curve = droreg.plot(result, X, y).axes[0].lines[0]
    at_means = pd.DataFrame({"x0": curve.get_xdata(), **X[["a", "b"]].mean()})
    assert curve.get_ydata() == approx(result.predict(at_means).ravel())


def test_the_flag_need_not_be_among_the_predictors(tmp_path):
    X, y = with_controls(d=1)
    X.join(y).to_csv(tmp_path / "data.csv", index=False)
    flags = [
        "-y",
        "y0",
        "-x",
        "x0",
        "-x",
        "a",
        "--linear",
        "A",
        "--linear",
        "b",
        "--radius",
        "0.03",
        "--json",
    ]
    run = CliRunner().invoke(main, ["fit", "convex", str(tmp_path / "data.csv"), *flags])
    assert json.loads(run.stdout)["objective"] == approx(reference.convex("convex", X, y, 0.03, n_linear=2))


def test_a_fit_with_nothing_curved_is_refused():
    X, y = with_controls(d=1)
    with pytest.raises(droreg.InputError, match="neither linear nor a category"):
        droreg.fit("convex", X, y, radius=0, linear=list(X))
