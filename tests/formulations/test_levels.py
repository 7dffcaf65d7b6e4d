"""Several quantiles or expectiles in one model."""

import io
import json
import pickle

import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest
from click.testing import CliRunner
from pytest import approx

import drodata
import droreg
import reference
from droreg.cli import main
from readers import solve_file
from samples import MODELS, convex_data, data_for, fit, linear_data, optimal

pytestmark = pytest.mark.usefixtures("short_search")
CLOSE = [0.45, 0.5, 0.55]


@pytest.mark.parametrize("rows", ["generated", "all"])
@pytest.mark.parametrize("model", MODELS)
def test_optimum_matches_the_reference_and_no_level_crosses(model, rows):
    X, Y = data_for(model, n=18)
    result = fit(model, X, Y, radius=0.02, quantile=CLOSE, rows=rows)
    assert result.objective == approx(reference.optimum(model, X, Y, 0.02, quantile=CLOSE))
    own = np.stack([result.parts[f"quantile[{tau}]"].predict(X) for tau in CLOSE], axis=-1)
    assert np.diff(own).min() > -1e-6
    assert result.predict(X) == approx(own.reshape(len(X), -1), abs=1e-6)
    assert result.objective == approx(result.loss + 0.02 * result.penalty)
    assert not result.edits


def test_levels_that_would_cross_cost_more_together():
    X, Y = linear_data(K=1)
    apart = [fit("mlr", X, Y, radius=0, quantile=tau) for tau in (0.7, 0.8)]
    assert (apart[0].predict(X) > apart[1].predict(X) + 0.01).any()
    together = fit("mlr", X, Y, radius=0, quantile=[0.7, 0.8]).objective
    assert together == approx(reference.optimum("mlr", X, Y, 0, quantile=[0.7, 0.8]))
    assert together > sum(each.objective for each in apart) + 1e-5


@pytest.mark.parametrize(
    ("model", "sizes", "options"),
    [
        ("mlr", {"n": 700, "p": 2, "K": 1}, {"quantile": CLOSE}),
        ("mlr", {"n": 20}, {"expectile": [0.4, 0.5]}),
        ("convex", {"n": 55, "d": 2}, {"expectile": [0.5, 0.6]}),
        ("convex", {"n": 40, "d": 2}, {"quantile": CLOSE, "solver": "structured"}),
        ("convex", {"n": 60, "d": 1}, {"quantile": CLOSE, "solver": "knots"}),
    ],
    ids=str,
)
def test_the_fast_paths_find_it(model, sizes, options):
    X, Y = data_for(model, **sizes)
    levels = {name: value for name, value in options.items() if name != "solver"}
    assert fit(model, X, Y, radius=0.01, **options).objective == approx(
        reference.optimum(model, X, Y, 0.01, **levels)
    )


def test_predictions_are_in_order_far_from_the_data():
    X, Y = linear_data(K=2)
    result = fit("mlr", X, Y, radius=0, quantile=[0.9, 0.1, 0.5])
    assert result.fit.outputs[:4] == ("y0[0.1]", "y0[0.5]", "y0[0.9]", "y1[0.1]")
    far = np.vstack([1000 * X, -1000 * X])
    assert (result.parts["quantile[0.1]"].predict(far) > result.parts["quantile[0.9]"].predict(far)).any()
    assert np.diff(result.predict(far).reshape(-1, 2, 3)).min() >= 0


def test_the_model_is_edited_by_its_blocks_and_has_one_radius():
    X, Y = linear_data(K=1)
    model = pickle.loads(pickle.dumps(droreg.build("mlr", X, Y, radius=1, quantile=[0.2, 0.8]).clone()))
    model.radius = 0.05
    assert optimal(droreg.solve(model)).objective == approx(
        reference.optimum("mlr", X, Y, 0.05, quantile=[0.2, 0.8])
    )

    low, high = model.quantile[0.2], model.quantile[0.8]
    model.parallel = pyo.Constraint(low.predictors, rule=lambda _, j: low.coef[j, "y0"] == high.coef[j, "y0"])
    high.coef["x0", "y0"].fix(1)
    result = optimal(droreg.solve(model))
    assert result.fit.fits[0].coef == approx(result.fit.fits[1].coef, abs=1e-6)
    assert result.fit.fits[0].coef[0, 0] == approx(1)
    assert result.edits.components == ("parallel", "quantile[0.8].coef")

    high.deactivate()
    with pytest.raises(droreg.InputError, match=r"quantile\[0.8\] was deactivated"):
        droreg.solve(model)


@pytest.mark.parametrize("model", ["mlr", "convex"])
def test_it_is_tuned_saved_exported_and_plotted(model, tmp_path):
    X, Y = data_for(model, n=20)
    result = fit(model, X, Y, norm=1, quantile=[0.25, 0.75], cv=2)
    result.save(tmp_path / "fit.json")
    assert "fit" not in json.loads((tmp_path / "fit.json").read_text())
    loaded = droreg.load(tmp_path / "fit.json")
    assert loaded == result
    assert "summed over the quantiles 0.25, 0.75" in str(loaded)

    built = droreg.build(model, X, Y, norm=1, quantile=[0.25, 0.75], radius=result.radius)
    droreg.write(built, tmp_path / "m.mps")
    assert solve_file("highs", tmp_path / "m.mps")[0] == approx(result.objective)
    titles = [axes.get_title() for axes in droreg.plot(loaded, X, Y, kinds="fitted").axes]
    assert titles == [f"Fitted against observed\nquantile[{tau}]" for tau in (0.25, 0.75)]


def test_an_analysis_takes_one_level():
    X, Y = convex_data()
    result = fit("convex", X, Y, radius=0.02, quantile=[0.25, 0.75])
    for call in (droreg.embed, lambda fit: droreg.worst_case(fit, X, Y), lambda fit: fit.subgradients(X)):
        with pytest.raises(droreg.InputError, match=r"result.parts\['quantile\[0.75\]'\]"):
            call(result)
    part = result.parts["quantile[0.25]"]
    assert droreg.stress(part, X, Y, shifts=[0.02]).at[0.02, "fit"] == approx(part.objective)


def test_the_estimator_has_a_column_for_each_level():
    X, Y = linear_data(K=1)
    estimator = droreg.DROLinearRegressor(radius=0.01, quantile=[0.1, 0.9]).fit(X, Y["y0"])
    assert estimator.predict(X) == approx(X.to_numpy() @ estimator.coef_.T + estimator.intercept_, abs=1e-6)


def test_the_command_fits_predicts_and_verifies(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line):
        done = CliRunner().invoke(main, line.split())
        assert done.exit_code == 0, done.output
        return done.stdout

    flags = "concave example:engel --radius 0.01 --quantile 0.1 --quantile 0.9"
    objective = json.loads(run(f"fit {flags} -o fit.json --plot fit.png --json"))["objective"]
    predictions = pd.read_csv(io.StringIO(run("predict fit.json example:engel")))
    shares = predictions.ge(drodata.example("engel").Y["foodexp"].to_numpy(), axis="index").mean()
    assert dict(shares) == approx({"foodexp[0.1]": 0.1, "foodexp[0.9]": 0.9}, abs=0.03)

    run(f"export {flags} -o m.lp")
    solution = solve_file("highs", tmp_path / "m.lp")[1]
    assert json.loads(run(f"verify m.lp {solution} example:engel --json"))["objective"] == approx(objective)
