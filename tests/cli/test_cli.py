import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from pytest import approx

from droreg.cli import main
from paths import SAVED
from samples import convex_data, fit, linear_data

pytestmark = pytest.mark.usefixtures("short_search")
CLEAN = "x,y\n1,2\n2,4\n3,7\n"


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def droreg(command, succeeds=True):
    run = CliRunner().invoke(main, command, catch_exceptions=False)
    assert (run.exit_code == 0) == succeeds, run.output
    return run


def test_linear_flags_reach_the_model():
    X, Y = linear_data()
    weights = np.arange(len(X)) % 3
    X.join(Y).assign(w=weights).to_csv("data.csv")
    flags = "--radius 0.2 --norm 3 --scale none --no-intercept --cost x1=inf --cost Y0=2 --weights w"
    printed = json.loads(droreg(f"fit exact data.csv -y y0 -y y1 -y y2 {flags} --json").stdout)
    options = {"norm": 3, "scale": "none", "intercept": False, "cost": {"x1": np.inf, "y0": 2}}
    assert printed["objective"] == approx(
        fit("exact", X, Y, radius=0.2, weights=weights, **options).objective
    )
    assert printed["objective"] == approx(printed["loss"] + printed["radius"] * printed["penalty"])
    assert printed["lower_bound"] == approx(printed["objective"])
    assert printed["max_violation"] < 1e-9
    assert (printed["status"], printed["solver"], printed["n_samples"]) == ("optimal", "highs", 20)


def test_convex_flags_reach_the_model_and_the_saved_fit_predicts():
    X, y = convex_data(d=3)
    X.join(y).to_csv("data.csv", index=False)
    (1.5 * X[["x2", "x0", "x1"]]).assign(note="new").to_csv("new.csv", index=False)
    droreg(
        "fit convex data.csv -y y0 --radius rule --increasing x0 --slope x1=-1: --max-slope 0.4 -o fit.json"
    )
    expected = fit("convex", X, y, radius="rule", increasing="x0", slope={"x1": (-1, None)}, max_slope=0.4)
    printed = droreg("predict fit.json new.csv").stdout
    assert pd.read_csv(io.StringIO(printed))[["y0"]].to_numpy() == approx(expected.predict(1.5 * X))
    droreg("predict fit.json new.csv -o out.csv")
    assert Path("out.csv").read_text() == printed


def test_summary_shows_the_fit_and_credits_the_data():
    summary = droreg("fit mlr example:stackloss --radius 0").stdout
    for text in ("optimal", "3 predictors and 21 rows", "AIRFLOW", "0.831884", "-39.6899", "Brownlee"):
        assert text in summary


def test_missing_values_are_dropped_on_request_and_never_predicted_from():
    Path("data.csv").write_text("x,y\n1,2\n-200,9\n2,\n3,6\n")
    summary = droreg("fit mlr data.csv -y y --radius 0 --missing -200 --drop-missing -o fit.json").stdout
    assert "2 of 4 rows" in summary
    assert "Column 'x', row 3" in droreg("predict fit.json data.csv", succeeds=False).stderr
    predicted = pd.read_csv(io.StringIO(droreg("predict fit.json data.csv --skip-missing").stdout))
    assert predicted["y"].tolist() == approx([2, np.nan, 4, 6], nan_ok=True)


def test_a_name_that_looks_like_a_formula_stays_text():
    Path("data.csv").write_text(CLEAN.replace("y", "=1+1"))
    droreg("fit mlr data.csv -y =1+1 --radius 0 -o fit.json")
    assert droreg("predict fit.json data.csv").stdout.startswith("'=1+1\n")


def test_extension_is_honoured_and_its_prints_stay_out_of_the_json():
    Path("data.csv").write_text(CLEAN)
    Path("mine.py").write_text("def extend(model):\n    print('hello')\n    model.coef['x', 'y'].fix(-1)\n")
    assert json.loads(droreg("fit mlr data.csv -y y --extend mine.py --json").stdout)["fit"]["coef"] == [[-1]]


def test_a_run_without_an_optimum_fails_and_saves_nothing():
    Path("data.csv").write_text(CLEAN)
    Path("mine.py").write_text("def extend(model):\n    model.coef['x', 'y'].bounds = 1, 0\n")
    run = droreg("fit mlr data.csv -y y --radius 0 --extend mine.py --json -o fit.json", succeeds=False)
    assert json.loads(run.stdout)["status"] == "infeasible"
    assert "infeasible" in run.stderr
    assert not Path("fit.json").exists()


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        ("x,y\n1,2\nNaN,3\n", "-y y", "Column 'x', row 3: the value is missing or NaN. Use --drop-missing"),
        ("x,y\n1,2\n2,n.a.\n", "-y y", "Column 'y', row 3: 'n.a.' is not a number"),
        ("x,y\n1,2\n2,inf\n", "-y y", "Column 'y', row 3: the value is infinite"),
        ("", "-y y", "data.csv: the file is empty"),
        ("x,y\n", "-y y", "header but no rows"),
        ("y\n1\n", "-y y", "At least one predictor"),
        (CLEAN, "-y price", "'price' is not one of the columns. The columns are 'x', 'y'."),
        (CLEAN, "-y y -x y", "both a predictor and a response"),
        (CLEAN, "", "Name a response column with -y"),
        (
            CLEAN,
            "-y y --radius -1",
            "--radius must be a finite number of at least 0, 'cv' or 'rule', not '-1'",
        ),
        (CLEAN, "-y y --time-limit soon", "--time-limit must be a positive number"),
        (CLEAN, "-y y --cost x", "--cost must be written COL=C"),
        (CLEAN, "-y y --slope x=0:1", "--slope is for the convex"),
        (CLEAN, "-y y --extend absent.py", "no extension file absent.py"),
        (CLEAN, "-y y --extend data.csv", "data.csv, line 1: NameError"),
        (CLEAN, "-y y -o data.csv", "also an input"),
        (CLEAN, "-y y -o absent/fit.json", "folder is missing"),
    ],
)
def test_bad_input_gets_a_message(content, arguments, message):
    Path("data.csv").write_text(content)
    run = droreg(f"fit mlr data.csv {arguments} --json", succeeds=False)
    assert message in run.stderr
    assert (run.stdout, Path("data.csv").read_text()) == ("", content)


def test_predicting_from_a_stopped_fit_warns():
    saved = json.loads((SAVED / "v1-convex.json").read_text())
    Path("fit.json").write_text(json.dumps(saved | {"status": "time_limit"}))
    Path("data.csv").write_text(CLEAN)
    assert "status is time_limit" in droreg("predict fit.json data.csv").stderr


def test_a_missing_file_gets_a_message():
    assert "absent.csv: No such file" in droreg("fit mlr absent.csv -y y", succeeds=False).stderr
    assert "absent.json: No such file" in droreg("predict absent.json example:engel", succeeds=False).stderr


def test_real_process_prints_nothing_but_json():
    command = [
        sys.executable,
        "-m",
        "droreg",
        "fit",
        "concave",
        "example:engel",
        "--radius",
        "0.01",
        "--json",
    ]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert (json.loads(run.stdout)["status"], run.stderr) == ("optimal", "")


def test_redirected_output_is_utf8_whatever_the_code_page(tmp_path):
    (tmp_path / "data.csv").write_text("β,y\n1,2\n2,5\n4,7\n", encoding="utf-8")
    command = [
        sys.executable,
        "-m",
        "droreg",
        "fit",
        "mlr",
        tmp_path / "data.csv",
        "-y",
        "y",
        "--radius",
        "0",
    ]
    run = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True)
    assert (run.returncode, "β" in run.stdout.decode()) == (0, True)
