"""The report by row, against CVXPY and Qhull."""

import json

import cvxpy as cp
import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest
from click.testing import CliRunner
from pytest import approx
from scipy.spatial import Delaunay

import drodata
import droreg
import reference
from droreg.cli import main
from samples import convex_data, data_for, fit, linear_data

pytestmark = pytest.mark.usefixtures("short_search")


def reference_range(result, X, y, x, options):
    """The least and greatest slope in x0 of the planes that touch the fit at x."""
    made = result.fit
    slope = cp.Variable(made.points.shape[1])
    height = made.envelope(x[None]).item()
    rows = [made.curvature * (made.values - height - (made.points - x) @ slope) >= -1e-9]
    rows += [slope >= 0] * ("increasing" in options)
    if result.radius:
        whole = cp.hstack([slope, made.coef.ravel()]) if made.linear else slope
        scaled = cp.multiply(whole, X.std(ddof=0).to_numpy() / y.std(ddof=0).item())
        factor = 2 * options.get("quantile", 0.5)
        rows.append(factor * reference.norm(scaled, options.get("norm", 1)) <= result.penalty * (1 + 1e-9))
    return [cp.Problem(sense(slope[0]), rows).solve(cp.CLARABEL) for sense in (cp.Minimize, cp.Maximize)]


@pytest.mark.parametrize(
    ("d", "options"),
    [
        (1, {"radius": 0}),
        (1, {"radius": 0.05, "quantile": 0.8}),
        (2, {"radius": 0}),
        (2, {"radius": 0, "increasing": True}),
        (2, {"radius": 0.03}),
        (2, {"radius": 0.03, "norm": np.inf}),
        (3, {"radius": 0.03, "norm": 2, "linear": "x2"}),
    ],
    ids=str,
)
@pytest.mark.parametrize("model", ["convex", "concave"])
def test_slope_ranges_match_the_reference_at_old_and_new_rows(model, d, options):
    X, y = data_for(model, n=15, d=d)
    result = fit(model, X, y, **options)
    rows = pd.concat([X.head(6), X.head(4).mul(0.6), X.head(1).add(9)], ignore_index=True)
    report = droreg.by_row(result, rows)
    expected = [
        reference_range(result, X, y, x, options) for x in rows[list(result.fit.point_predictors)].to_numpy()
    ]
    assert report[["slope_low[x0]", "slope_high[x0]"]].to_numpy() == approx(np.array(expected), abs=2e-3)
    assert "residual" not in report


def test_rows_keep_their_labels_and_the_columns_agree_with_the_fit():
    X, y = (table.set_axis(list("abcdefghijkl")) for table in convex_data(n=12))
    result = fit("convex", X, y, radius=0.01, quantile=0.2)
    report = droreg.by_row(result, X.join(y).iloc[::-1]).iloc[::-1]
    assert list(report.index) == list(X.index)
    assert report["fitted"].to_numpy() == approx(result.predict(X).ravel())
    assert (report["fitted"] + report["residual"]).to_numpy() == approx(y["y0"])
    assert report["slope[x1]"].to_numpy() == approx(result.subgradients(X)[:, 1])
    assert (report["elasticity[x1]"] * report["fitted"] / X["x1"]).to_numpy() == approx(report["slope[x1]"])
    pd.testing.assert_frame_equal(droreg.by_row(result, X, y["y0"]), report, atol=1e-6)


def test_in_hull_matches_qhull():
    X, y = convex_data(d=3)
    rows = np.vstack([X, np.random.default_rng(0).uniform(X.min() / 1.5, X.max() / 1.5, (60, 3))])
    is_inside = droreg.by_row(fit("convex", X, y, radius=0.05), rows)["in_hull"].tolist()
    assert is_inside == [True] * len(X) + list(Delaunay(X).find_simplex(rows[len(X) :]) >= 0)
    assert 30 < sum(is_inside) < 80


def test_an_edited_fit_has_no_range_and_keeps_its_own_variables(tmp_path):
    def one_steep_point(m):
        m.is_steep = pyo.Var([0, 1], domain=pyo.Binary)
        m.one = pyo.Constraint(expr=m.is_steep[0] + 2 * m.is_steep[1] == 2)
        m.steep = pyo.Constraint(expr=m.slope[m.point_of[0], "x0"] >= m.is_steep[1])

    X, y = convex_data(n=12)
    fit("convex", X, y, radius=0.01, extend=one_steep_point).save(tmp_path / "fit.json")
    result = droreg.load(tmp_path / "fit.json")
    assert result.variables == approx({"is_steep[0]": 0, "is_steep[1]": 1})
    report = droreg.by_row(result, X)
    assert report.filter(regex="low|high").isna().all(axis=None)
    assert report.at[0, "slope[x0]"] > 1 - 1e-6


def test_a_linear_fit_of_several_responses_names_them():
    X, Y = linear_data()
    result = fit("mlr", X, Y, radius=0.1)
    report = droreg.by_row(result, X, Y)
    assert report["residual[y2]"].to_numpy() == approx(Y["y2"] - result.predict(X)[:, 2])
    assert report["slope_high[x1,y2]"].to_numpy() == approx(result.fit.coef[1, 2])
    assert report["in_hull"].all()


def test_a_linear_fit_needs_its_training_rows_to_place_new_ones():
    X, Y = linear_data()
    result = fit("mlr", X, Y, radius=0.1)
    new = pd.DataFrame([X.mean(), X.max()])
    assert droreg.by_row(result, new)["in_hull"].isna().all()
    assert droreg.by_row(result, X + 1, Y)["in_hull"].isna().all()
    assert droreg.by_row(result, new, training=X)["in_hull"].tolist() == [True, False]


def test_the_command_explains_several_levels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in (
        "fit mlr example:engel --radius 0.05 --quantile 0.2 --quantile 0.8 -o fit.json",
        "explain fit.json example:engel --by-row rows.csv --bootstrap 39 --plot all.png --json",
    ):
        run = CliRunner().invoke(main, line.split())
        assert run.exit_code == 0, run.output
    result, data = droreg.load("fit.json"), drodata.example("engel")
    fitted = pd.read_csv("rows.csv")[["quantile[0.2].fitted", "quantile[0.8].fitted"]]
    assert fitted.to_numpy() == approx(result.predict(data.X))
    fields = json.loads(run.stdout)
    slope = fields["bootstrap"]["intervals"]["quantile[0.8].coef[income,foodexp]"]
    assert slope["lower"] < result.parts["quantile[0.8]"].fit.coef.item() < slope["upper"]
    assert fields["is_upper_bound"]
    assert droreg.stress(result, data, shifts=[0.05]).at[0.05, "fit"] == approx(result.objective)


def test_the_command_labels_each_row_as_the_file_does(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    drodata.example("stackloss").table.to_csv("plant.csv", index=False)
    for line in (
        "fit concave plant.csv -y STACKLOSS --radius 0.01 -o fit.json",
        "explain fit.json plant.csv --by-row rows.csv",
    ):
        run = CliRunner().invoke(main, line.split())
        assert run.exit_code == 0, run.output
    report = pd.read_csv("rows.csv", index_col=0)
    table = drodata.read_table("plant.csv")
    assert list(report.index) == list(table.index)
    assert (report["fitted"] + report["residual"]).to_numpy() == approx(table["STACKLOSS"])


def test_without_ranges_the_other_columns_are_the_same():
    X, y = convex_data(n=12)
    result = fit("convex", X, y, radius=0.01)
    whole = droreg.by_row(result, X, y)
    expected = whole.drop(columns=whole.filter(regex="slope_(low|high)").columns)
    pd.testing.assert_frame_equal(droreg.by_row(result, X, y, ranges=False), expected)
