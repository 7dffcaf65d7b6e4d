"""Options from TOML files, flags and Python, and the commands for solvers and exports."""

import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from pytest import approx

import drodata
import droreg
from droreg.cli import main
from readers import solve_file
from samples import linear_data, optimal

FIT = "fit mlr example:stackloss"
FLOOR = """
import pyomo.environ as pyo

def extend(model):
    model.floor = pyo.Constraint(expr=model.coef["ACIDCONC", "STACKLOSS"] >= 1)
"""


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(line):
    return CliRunner().invoke(main, line.split(), catch_exceptions=False)


def printed(line):
    done = run(f"{line} --json")
    assert done.exit_code == 0, done.stderr
    return json.loads(done.stdout)


def test_file_flags_and_python_agree():
    Path("sub").mkdir()
    Path("sub/floor.py").write_text(FLOOR)
    Path("sub/run.toml").write_text(
        'solver = "HiGHS"\nradius = 0.1\nnorm = inf\ntime-limit = 60\nthreads = 1\nextend = "floor.py"\n'
        "cost = { AIRFLOW = 2 }\n[solver_options]\nrandom_seed = 7\n",
        encoding="utf-8-sig",
    )
    from_file = printed(f"{FIT} --config sub/run.toml")
    flags = "--solver highs --radius 0.1 --norm inf --time-limit 60 --threads 1 --extend sub/floor.py"
    from_flags = printed(f"{FIT} {flags} --cost AIRFLOW=2 --solver-option random_seed=7")
    in_python = droreg.fit("mlr", drodata.example("stackloss"), **droreg.read_config("sub/run.toml"))
    assert from_file["settings"] == from_flags["settings"] == in_python.settings
    assert in_python.settings["solver_options"] == {"highs": {"random_seed": 7}}
    assert from_file["fit"]["coef"][2] == in_python.fit.coef[2].tolist() == approx([1])


def test_flags_override_the_file_and_native_options_stay_with_their_solver():
    Path("run.toml").write_text('solver = "highs"\nradius = 0.1\n[solver_options]\nrandom_seed = 7\n')
    result = printed(f"{FIT} --config run.toml --radius 0.2 --solver clarabel --solver-option max_iter=99")
    assert (result["radius"], result["solver"]) == (0.2, "clarabel")
    assert result["settings"]["solver_options"] == {"highs": {"random_seed": 7}, "clarabel": {"max_iter": 99}}


def test_solve_inherits_from_build_but_not_another_solvers_words():
    model = droreg.build("mlr", *linear_data(), radius=0.1, solver="clarabel", solver_options={"max_iter": 1})
    assert droreg.solve(model).status == "solver_limit"
    optimal(droreg.solve(model, "highs"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time_limt = 5", "run.toml: time_limt is not an option. Did you mean time_limit?"),
        ("[solvers]\nname = 'glpk'", "solvers is not an option. Did you mean solver?"),
        ("[solver]\nname = 'glpk'", "must be a solver's name"),
        ("solver = glpk", "run.toml is not valid TOML"),
        ("threads = 0", "threads must be a whole number of at least 1"),
        ("solver_options = { presolve = 'off' }", "needs a named solver"),
        ("solver = 'highs'\nsolver_options = { presolve = 'maybe' }", "highs has no option 'presolve', or"),
        ("extend = 'absent.py'", "no extension file"),
    ],
)
def test_faulty_file(text, message):
    Path("run.toml").write_text(text)
    done = run(f"{FIT} --radius 0.1 --config run.toml")
    assert (done.exit_code, message in done.stderr) == (1, True), done.stderr


def test_credentials_reach_no_saved_file():
    options = {"gurobi": {"WLSSecret": "hunter2", "Method": 1}}
    model = droreg.build("mlr", *linear_data(), radius=0.1, solver_options=options)
    droreg.solve(model).save("fit.json")
    droreg.write(model, "m.lp")
    for text in (Path(name).read_text() for name in ("fit.json", "m.lp.json")):
        assert ("hunter2" in text, "Method" in text) == (False, True)


def test_the_log_stays_out_of_the_json(installed_solvers):
    """In a process of its own, so that what a library prints from C is seen too."""
    script = f"""
import sys
from droreg.cli import main
for solver in {installed_solvers}:
    main([*"{FIT} --radius 0.1 --tee --json --solver".split(), solver], standalone_mode=False)
    print("END OF LOG", file=sys.stderr)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    results = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(each["solver"], each["status"]) for each in results] == [
        (name, "optimal") for name in installed_solvers
    ]
    logs = done.stderr.lower().split("end of log")
    assert [name for name, log in zip(installed_solvers, logs, strict=False) if name not in log] == []


def test_solvers_command(solver):
    line = next(line for line in run("solvers").stdout.splitlines() if line.startswith(solver))
    assert line.split()[1][0].isdigit()


def test_solvers_command_says_how_to_get_the_missing():
    done = subprocess.run(
        [sys.executable, "-m", "droreg", "solvers"],
        capture_output=True,
        text=True,
        env={"PATH": ".", "HOME": "."},
    )
    assert "glpk is missing. To get it: apt install glpk-utils" in done.stdout
    assert (done.returncode, done.stderr) == (0, "")


def test_duals_as_csv():
    Path("floor.py").write_text(FLOOR)
    assert run(f"{FIT} --radius 0.1 --extend floor.py --duals duals.csv").exit_code == 0
    table = pd.read_csv("duals.csv", index_col="name")
    result = droreg.fit("mlr", drodata.example("stackloss"), radius=0.1, extend="floor.py")
    assert table.at["floor", "dual"] == approx(result.duals.at["floor", "dual"])
    assert table.at["coef[ACIDCONC,STACKLOSS]", "value"] == approx(1)


def test_export_solve_elsewhere_verify_and_predict():
    Path("floor.py").write_text(FLOOR)
    table = drodata.example("stackloss").table.assign(w=range(21), note="text")
    table.loc[3, "AIRFLOW"] = -200
    table.to_csv("data.csv", index=False)
    options = "mlr data.csv -y STACKLOSS -x AIRFLOW -x ACIDCONC --weights w --missing -200 --drop-missing"
    options += " --radius 0.05 --cost AIRFLOW=inf --extend floor.py"
    assert "the whole problem" in run(f"export {options} -o m.mps.gz").stdout
    run(f"export {options} -o m.mps")
    objective, solution = solve_file("highs", "m.mps")
    assert objective == approx(printed(f"fit {options}")["objective"])

    assert "has an edit of floor, and this model does not" in run(f"verify m.mps {solution} data.csv").stderr
    result = printed(f"verify m.mps.gz {solution} data.csv --extend floor.py -o fit.json")
    assert (result["status"], result["objective"]) == ("optimal", approx(objective))
    assert len(run("predict fit.json data.csv --skip-missing").stdout.splitlines()) == 22


def test_a_side_file_runs_no_code():
    run("export mlr example:stackloss --radius 0.1 -o m.lp")
    solution = solve_file("highs", "m.lp")[1]
    Path("mine.py").write_text("open('ran', 'w')")
    legend = json.loads(Path("m.lp.json").read_text())
    legend["settings"] |= {"extend": "mine.py", "solver": "no such solver"}
    Path("m.lp.json").write_text(json.dumps(legend))
    assert printed(f"verify m.lp {solution} example:stackloss")["status"] == "optimal"
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o m.lp", "Give --radius"),
        ("--radius 0.1 -o m.csv", "must end in .lp"),
        ("--radius 0.1 -o absent/m.lp", "folder is missing"),
        ("--radius cv --norm 3 -o m.lp", "--rows generated"),
        ("--radius 0.1 --cone cuts -o m.lp", "--cone 'cuts' needs generated rows"),
        ("--radius 0.1 --rows generated --time-limit 1e-9 -o m.lp", "time_limit"),
    ],
)
def test_export_refusals(options, message):
    done = run(f"export mlr example:stackloss {options}")
    assert (done.exit_code != 0, message in done.stderr) == (True, True), done.stderr
    assert list(Path().iterdir()) == []
