"""Bootstrap intervals, against the normal theory of least squares."""

import json

import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest
from click.testing import CliRunner
from pytest import approx
from statsmodels.regression.linear_model import OLS

import droreg
from droreg.cli import main
from samples import convex_data, fit, linear_data
from support.designs import DESIGNS, levels


def widths(intervals):
    return intervals["upper"] - intervals["lower"]


def normal_data(n):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, 2))
    return X, X @ [2, -1] + rng.standard_normal(n)


def test_least_squares_gets_the_width_of_its_standard_errors():
    X, y = normal_data(400)
    result = fit("mlr", X, y, radius=0, loss="squared")
    intervals = droreg.bootstrap(result, X, y, draws=299, confidence=0.9, at=[[3, 4]])
    assert list(intervals.index) == ["intercept[y]", "coef[x0,y]", "coef[x1,y]", "prediction[0,y]"]
    assert intervals["estimate"].iloc[-1] == approx(result.predict([[3, 4]]).item())
    assert widths(intervals).to_numpy() == approx(2 * 1.645 / 20 * np.sqrt([1, 1, 1, 26]), rel=0.2)
    assert "population's optimum at radius 0" in intervals.attrs["note"]


def test_copies_of_a_row_count_once_if_they_are_a_group():
    X, y = (np.repeat(part, 9, axis=0) for part in normal_data(50))
    result = fit("mlr", X, y, radius=0, loss="squared")
    by_rows, by_groups = (
        widths(droreg.bootstrap(result, X, y, draws=99, confidence=0.8, groups=groups))
        for groups in (None, np.arange(450) // 9)
    )
    assert (by_groups / by_rows).mean() == approx(3, rel=0.25)


def test_an_extension_is_needed_again_and_holds_in_every_draw():
    def through_a_row(model):
        model.coef["x0", "y0"].fix(0.5)
        model.through = pyo.Constraint(expr=model.residual(3, "y0") == 0)

    X, Y = linear_data(K=1)
    result = fit("mlr", X, Y, radius=0.05, extend=through_a_row)
    with pytest.raises(droreg.InputError, match="same extension"):
        droreg.bootstrap(result, X, Y, draws=39)
    intervals = droreg.bootstrap(result, X, Y, draws=39, extend=through_a_row, at=X.loc[[3]])
    assert widths(intervals)[["coef[x0,y0]", "prediction[0,y0]"]].to_numpy() == approx(0, abs=1e-6)
    assert widths(intervals)["coef[x1,y0]"] > 0.1


def test_the_seed_decides_and_the_number_of_processes_does_not():
    X, Y = linear_data(K=2)
    result = fit("mlr", X, Y, radius=0.05)
    one, two, other = (
        droreg.bootstrap(result, X, Y, draws=9, confidence=0.8, **own)
        for own in ({}, {"n_jobs": 2}, {"seed": 1})
    )
    pd.testing.assert_frame_equal(one, two)
    assert not np.allclose(one["lower"], other["lower"])


def test_a_convex_fit_has_mean_slopes_and_no_pointwise_interval():
    X, y = convex_data()
    result = fit("convex", X, y, radius=0.05, linear="x1")
    intervals = droreg.bootstrap(result, X, y, draws=9, confidence=0.8)
    assert list(intervals.index) == ["mean_slope[x0,y0]", "coef[x1,y0]"]
    assert intervals["estimate"].to_numpy() == approx(result.subgradients(X).mean(axis=0))
    with pytest.raises(droreg.InputError, match="value at a point"):
        droreg.bootstrap(result, X, y, at=X)
    with pytest.raises(droreg.InputError, match="at least 39 draws"):
        droreg.bootstrap(result, X, y, draws=20)


def test_the_command_gives_the_same_intervals(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, Y = linear_data(K=1)
    X.join(Y).to_csv("data.csv", index=False)
    CliRunner().invoke(main, ["fit", "mlr", "data.csv", "-y", "y0", "--radius", "0.05", "-o", "fit.json"])
    run = CliRunner().invoke(main, ["explain", "fit.json", "data.csv", "--bootstrap", "39", "--json"])
    printed = pd.DataFrame.from_dict(json.loads(run.stdout)["bootstrap"]["intervals"], "index")
    expected = droreg.bootstrap(droreg.load("fit.json"), X, Y, draws=39)
    pd.testing.assert_frame_equal(printed.rename_axis("name"), expected, atol=1e-5)


FEW = {"draws": 9, "confidence": 0.8}


def reasons(model, X, y=None, at=None, **options):
    """Return why each figure that has no interval has none."""
    data = {name: options.pop(name) for name in ("weights", "groups") if name in options}
    result = fit(model, X, y, **data, **{"radius": 0} | options)
    intervals = droreg.bootstrap(result, X, y, at=at, **data, **FEW)
    is_empty = intervals["reason"] != ""
    assert intervals[["lower", "upper", "standard_error"]].isna().eq(is_empty, axis="index").all(axis=None)
    return intervals["reason"][is_empty].to_dict()


@pytest.mark.parametrize("groups", [None, np.arange(40) % 8])
def test_units_order_and_the_scale_of_the_weights_change_no_interval(groups):
    X, y = normal_data(40)
    weights = np.random.default_rng(1).integers(500, 3000, 40)

    def intervals(rows, unit, weight_unit):
        data = {"weights": weight_unit * weights[rows], "groups": None if groups is None else groups[rows]}
        result = fit("mlr", unit * X[rows], y[rows], radius=0.02, loss="squared", **data)
        return droreg.bootstrap(result, unit * X[rows], y[rows], **data, **FEW).drop(columns="reason")

    other = intervals(slice(None, None, -1), 1e6, 1e-3).mul([1, 1e6, 1e6], axis="index")
    assert other.to_numpy() == approx(intervals(slice(None), 1, 1).to_numpy(), abs=1e-3)


def test_counts_stand_for_repeated_rows():
    X, y = normal_data(30)
    counts = np.arange(30) % 5 * 10 + 1
    result = fit("mlr", X, y, weights=counts, radius=0, loss="squared")
    intervals = droreg.bootstrap(result, X, y, weights=counts, counts=True, draws=99, confidence=0.8)
    A, residuals = np.column_stack([np.ones(30), X]), y - result.predict(X).ravel()
    bread = np.linalg.inv(A.T * counts @ A)
    sandwich = bread @ (A.T * counts * residuals**2 @ A) @ bread
    assert intervals["standard_error"].to_numpy() == approx(np.sqrt(np.diag(sandwich)), rel=0.2)
    with pytest.raises(droreg.InputError, match="counts needs weights that are whole"):
        droreg.bootstrap(result, X, y, weights=counts / 2, counts=True)


def test_the_bounds_take_weights_for_counts_only_if_told_to():
    X, y = normal_data(30)
    result = fit("mlr", X, y, radius=0.1)
    assert droreg.bounds(result, X, y, weights=np.full(30, 1000)) == droreg.bounds(result, X, y)
    counts = np.arange(1, 31)
    result = fit("mlr", X, y, weights=counts, radius=0.1)
    assert droreg.bounds(result, X, y, weights=counts, counts=True).n_samples == counts.sum()
    with pytest.raises(droreg.InputError, match="counts=True"):
        droreg.bounds(result, X, y, weights=counts)


def test_a_panels_slope_has_the_clustered_error_of_statsmodels_and_its_fixed_effects_have_none():
    rng = np.random.default_rng(0)
    firms = np.arange(400) // 10
    x, noise = rng.standard_normal((2, 40, 10)).cumsum(axis=2).reshape(2, -1)
    X, y = pd.DataFrame({"x": x, "firm": pd.Categorical(firms)}), x + firms % 7 + noise
    result = fit("mlr", X, y, groups=firms, radius=0, loss="squared")
    with pytest.raises(droreg.InputError, match=r"groups must be given again.*40 groups"):
        droreg.bootstrap(result, X, y)
    intervals = droreg.bootstrap(result, X, y, groups=firms, draws=149)

    ols = OLS(y, pd.get_dummies(X, dtype=float))
    clustered = ols.fit(cov_type="cluster", cov_kwds={"groups": firms}).bse["x"]
    assert intervals.at["coef[x,y]", "standard_error"] == approx(clustered, rel=0.15)
    assert clustered > 1.5 * ols.fit().bse["x"]
    assert intervals.drop("coef[x,y]")["reason"].str.startswith("under 5 groups inform firm=").all()


@pytest.mark.parametrize(
    "option", [{"quantile": 0.9}, {"loss": "squared"}, {"radius": 0}, {"norm": 1}, {"outliers": "drop"}]
)
def test_an_option_of_the_fit_may_be_repeated_but_not_changed(option):
    X, y = normal_data(30)
    result = fit("mlr", X, y, radius=0.1)
    for analysis in (droreg.bootstrap, droreg.stress):
        with pytest.raises(droreg.InputError, match=f"{next(iter(option))} must be the fit's own"):
            analysis(result, X, y, **option)
    options = {"radius": 0.1} | option
    assert len(droreg.stress(fit("mlr", X, y, **options), X, y, **options))


@pytest.mark.parametrize("model", ["mlr", "concave"])
def test_a_rare_level_has_no_interval_however_it_is_coded(model):
    data = DESIGNS["rare levels"].sample(0)
    expected = {f"coef[level={name},y]": f"under 5 rows inform level={name}" for name in ("L03", "L04")}
    assert reasons(model, data) == expected
    X = data.X.drop(columns="level=L00").astype(float)
    assert reasons("mlr", X, data.Y, at=X.iloc[[0, -1]]) == expected | {
        "prediction[1,y]": "under 5 rows inform level=L04"
    }


def test_a_tail_needs_rows_beyond_it():
    X, y = normal_data(60)
    found = reasons("mlr", X, y, quantile=[0.5, 0.99])
    assert found == {
        f"quantile[0.99].{name}": "under 5 rows beyond the quantile"
        for name in ("intercept[y]", "coef[x0,y]", "coef[x1,y]")
    }


@pytest.mark.parametrize("radius", [0, 0.1])
def test_what_collinear_columns_leave_open_has_no_interval(radius):
    data = DESIGNS["collinear"].sample(0)
    found = reasons("mlr", data, at=[[1, 1, 1, 2], [1, 1, 1, 0]], radius=radius)
    assert list(found) == ["coef[x1,y]", "coef[x2,y]", "coef[x3,y]", "prediction[1,y]"]
    assert all("collinear" in reason for reason in found.values())


def test_few_groups_wide_data_and_one_heavy_row_give_no_interval():
    X, y = normal_data(40)
    assert set(reasons("mlr", X, y, groups=np.arange(40) % 4).values()) == {"under 5 groups"}
    assert set(reasons("mlr", X.reshape(10, 8).repeat(2, axis=1), y[:10], radius=0.1).values()) == {
        "no more rows than coefficients"
    }
    heavy = reasons("mlr", X, y, weights=np.r_[1e4, np.ones(39)], at=X[:1])
    assert "too few rows decide it" in heavy["prediction[0,y]"]


@pytest.mark.parametrize(
    "name", ["median, skewed predictors", "skewed weights", "six groups", "levels of ten, quantile 0.9"]
)
def test_ordinary_designs_get_every_interval(name):
    design = DESIGNS[name]
    assert reasons("mlr", design.sample(0), **design.options) == {}


def test_a_mean_of_five_rows_gets_students_interval():
    y = np.r_[[1.0, 2, 4, 7, 11], np.zeros(5)]
    X = np.repeat([[1.0], [0]], 5, axis=0)
    result = fit("mlr", X, y, radius=0, loss="squared", intercept=False)
    row = droreg.bootstrap(result, X, y, draws=199).iloc[1]
    assert row["standard_error"] == approx(np.std(y[:5], ddof=1) / np.sqrt(5), rel=0.2)
    assert (row["upper"] - row["estimate"]) / row["standard_error"] == approx(2.776, rel=0.05)


def test_an_interval_stops_at_a_bound_that_the_draws_meet():
    design = DESIGNS["binding bounds"]
    data = design.sample(0)
    result = fit("mlr", data, **design.options)
    intervals = droreg.bootstrap(result, data, draws=39, extend=design.options["extend"])
    assert intervals.loc[["coef[x1,y]", "coef[x2,y]"], "lower"].tolist() == approx([0, 0], abs=1e-9)
    assert intervals.at["coef[x2,y]", "upper"] > 0.1


def test_a_statistic_gets_the_interval_of_the_same_figure_and_is_marked_unchecked():
    def returns_to_scale(result):
        return result.fit.coef.sum()

    X, y = normal_data(80)
    result = fit("mlr", X, y, radius=0, loss="squared", intercept=False)
    intervals = droreg.bootstrap(result, X, y, at=[[1, 1]], statistic=returns_to_scale, **FEW)
    own, built_in = intervals.loc["returns_to_scale"], intervals.loc["prediction[0,y]"]
    assert own.iloc[:4].tolist() == approx(built_in.iloc[:4].tolist(), rel=0.1)
    assert own["reason"].startswith("unchecked")
    means = droreg.bootstrap(
        result, X, y, statistic=lambda each: droreg.by_row(each, X).filter(like="slope[").mean(), **FEW
    )
    assert means["estimate"]["slope[x1]"] == approx(means["estimate"]["coef[x1,y]"])


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        ("high", "a number or a Series"),
        (np.ones(2), "a number or a Series"),
        (np.nan, "finite 'statistic'"),
        (pd.Series({"intercept[y]": 1.0}), "has that name already"),
    ],
)
def test_a_statistic_that_gives_no_numbers_is_refused(returned, message):
    X, y = normal_data(30)
    with pytest.raises(droreg.InputError, match=message):
        droreg.bootstrap(fit("mlr", X, y, radius=0), X, y, statistic=lambda result: returned, **FEW)


def test_the_command_prints_the_reason_and_its_json_has_no_nan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    DESIGNS["rare levels"].sample(0).table[["x", "level", "y"]].to_csv("data.csv", index=False)
    CliRunner().invoke(main, "fit mlr data.csv -y y --radius 0 -o fit.json")
    line = "explain fit.json data.csv --bootstrap 3 --confidence 0.5"
    assert "under 5 rows inform level=L04" in CliRunner().invoke(main, line).stdout
    assert "under 5 groups" in CliRunner().invoke(main, f"{line} --groups level").stdout
    printed = json.loads(CliRunner().invoke(main, f"{line} --json").stdout)["bootstrap"]["intervals"]
    assert printed["coef[level=L04,y]"]["lower"] is None


def test_many_levels_give_the_same_intervals_sparse_or_dense(monkeypatch):
    data = levels(350, np.random.default_rng(0), sizes=(5,) * 70)
    result = fit("mlr", data, radius=0.01, loss="squared")
    from_sparse = droreg.bootstrap(result, data, draws=3, confidence=0.5)
    monkeypatch.setattr("droreg.thresholds.SPARSE_MIN_COLUMNS", 1000)
    from_dense = droreg.bootstrap(result, data, draws=3, confidence=0.5)
    assert from_sparse["lower"].notna().all()
    pd.testing.assert_frame_equal(from_sparse, from_dense, atol=1e-2)


def test_a_frontiers_mean_slope_allows_for_the_steep_slopes_at_its_edge():
    x = np.r_[1, 1.001, np.linspace(1.1, 10, 198)]
    y = np.r_[0, 2, x[2:] + 1] + np.sin(np.arange(200)) / 100
    result = fit("concave", x[:, None], y, radius=0)
    [row] = droreg.bootstrap(result, x[:, None], y, draws=3, confidence=0.5).itertuples()
    assert row.lower < 1 < 5 < row.estimate
