"""Bootstrap intervals, against the normal theory of least squares."""

import json

import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest
from click.testing import CliRunner
from pytest import approx

import droreg
from droreg.cli import main
from samples import convex_data, fit, linear_data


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
    printed = pd.DataFrame(json.loads(run.stdout)["bootstrap"]["intervals"]).T
    assert printed.to_numpy() == approx(
        droreg.bootstrap(droreg.load("fit.json"), X, Y, draws=39).to_numpy(), abs=1e-5
    )
