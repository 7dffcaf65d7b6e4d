"""Nothing is silent about a screened fit, and all that follows it uses the same rows."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from pytest import approx

import droreg
from droreg.cli import main
from droreg.studies.grid import problems_of, runs_of
from droreg.studies.study import Study
from droreg.studies.worker import measured
from readers import solve_file
from samples import fit, leveraged_data

pytestmark = pytest.mark.usefixtures("short_search")
X, y = leveraged_data(n=60, bad=3)
DROP = {"radius": 0.01, "outliers": "drop"}


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.join(y).to_csv("data.csv", index=False)

    def output(line):
        ended = CliRunner().invoke(main, line, catch_exceptions=False)
        assert ended.exit_code == 0, ended.output
        return " ".join(ended.stdout.split())

    return output


def test_the_summary_names_the_rows_and_the_estimator_warns():
    with pytest.warns(UserWarning, match="rows 0, 1, 2. To fit every row.*outliers='keep'"):
        estimator = droreg.DROLinearRegressor(cv=2).fit(X, y)
    assert estimator.outliers_ == [0, 1, 2]
    summary = " ".join(str(estimator.result_).split())
    assert all(part in summary for part in ("57 rows", "rows 0, 1, 2.", "--outliers keep", "--outliers drop"))


@pytest.mark.parametrize(
    ("model", "options"), [("mlr", {}), ("convex", {}), ("mlr", {"quantile": [0.4, 0.6]})]
)
def test_a_saved_fit_knows_its_outliers_under_any_order_and_labels(model, options, tmp_path):
    days = pd.date_range("2020-01-01", periods=60)
    result = fit(model, X.set_axis(days), y.set_axis(days), **DROP, **options)
    assert result.outliers == list(days[:3])
    result.save(tmp_path / "fit.json")
    saved = droreg.load(tmp_path / "fit.json")
    assert saved == result

    backwards = X.to_numpy()[::-1], y.to_numpy()[::-1]
    by_hand = fit(model, X[3:], y[3:], radius=0.01, **options)
    few = {"draws": 3, "confidence": 0.5}
    for given in (backwards, (X[3:], y[3:])):
        assert droreg.stress(saved, *given).to_numpy() == approx(
            droreg.stress(by_hand, X[3:], y[3:]).to_numpy()
        )
    pd.testing.assert_frame_equal(
        droreg.bootstrap(saved, *backwards, **few), droreg.bootstrap(by_hand, X[3:], y[3:], **few)
    )
    for given in (backwards, backwards[:1]):
        assert np.flatnonzero(droreg.by_row(saved, *given)["outlier"]).tolist() == [57, 58, 59]
    assert not droreg.by_row(saved, X + 0.01, y)["outlier"].any()


def test_the_other_analyses_leave_them_out_too():
    result = fit("mlr", X, y, **DROP)
    assert droreg.bounds(result, X, y).n_samples == 57
    assert droreg.worst_case(result, X, y).loss == approx(result.objective, rel=1e-5)
    for report in (droreg.by_row(result, X, y), droreg.by_row(result, X, training=X)):
        assert report["in_hull"].tolist() == [False] * 3 + [True] * 57
    with pytest.raises(droreg.InputError, match="not the data that was fitted"):
        droreg.stress(result, X, y.mask(y.index == 0, -6))


@pytest.mark.parametrize(("columns", "options"), [(1, {}), (3, {}), (1, {"quantile": [0.2, 0.8]})])
def test_plots_mark_them(columns, options):
    own = X.sum(axis=1).to_frame("x") if columns == 1 else X
    result = fit("convex", own, y, interval=0.8, **DROP, **options)
    figure = droreg.plot(result, own, y, kinds=["shape", "fitted", "interval"])
    panels = [axes for axes in figure.axes if axes.get_label() != "<colorbar>"]
    marks = [
        len(dots.get_offsets())
        for axes in panels
        for dots in axes.collections
        if dots.get_label() == "outliers"
    ]
    assert marks == [3] * len(panels)


def test_a_built_model_has_the_kept_rows():
    model = droreg.build("mlr", X, y, radius="cv", cv=2)
    assert (len(model.table), droreg.solve(model.clone()).outliers) == (57, [0, 1, 2])


def test_the_commands_agree_on_the_rows(run):
    assert "rows 2, 3, 4." in run("fit mlr data.csv -y y --cv 2 -o fit.json")
    run("explain fit.json data.csv --by-row rows.csv")
    assert pd.read_csv("rows.csv")["outlier"].tolist() == [True] * 3 + [False] * 57
    assert json.loads(run("fit mlr data.csv -y y --cv 2 --outliers keep --json"))["n_samples"] == 60

    assert "rows 2, 3, 4." in run("export mlr data.csv -y y --norm 1 --radius cv --cv 2 -o model.lp")
    solve_file("highs", "model.lp")
    verified = json.loads(run("verify model.lp model.lp.sol data.csv --json"))
    assert (verified["status"], verified["outliers"]) == ("optimal", [2, 3, 4])


def test_the_runs_of_a_study_have_the_rows_that_the_radius_was_tuned_on(run, tmp_path):
    instance = {"data": "data.csv", "responses": "y"}
    study = Study(instances=[instance], models="mlr", norms=1, radii="cv", solvers=["highs"])
    [only] = runs_of(study, problems_of(study, tmp_path))
    row = measured(only, 0.01)
    assert row["objective"] == approx(fit("mlr", X, y, norm=1, **DROP).objective)
    assert "rows 2, 3, 4." in row["message"]
