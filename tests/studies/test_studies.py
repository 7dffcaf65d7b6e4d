"""Solver comparison studies."""

import itertools
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from click.testing import CliRunner
from pytest import approx

import drodata
import reference
from droreg.cli import main
from droreg.studies import conduct, isolation, measures
from droreg.studies.runs import read_runs
from droreg.studies.worker import measured
from paths import SCRIPTS
from readers import solve_file
from samples import convex_data, fit, real_optimum

STUDIES = SCRIPTS / "studies"
SMALL = """
models = "mlr"
radii = {radii}
solvers = {solvers}
{more}
[[instances]]
data = "example:linnerud"
"""
BAD_SOLVERS = """
import os, subprocess, sys, time
from dataclasses import replace
import numpy as np
from droreg.solvers.highs import Highs
from droreg.solvers.table import SOLVERS

class Hangs(Highs):
    def solve(self, problem, deadline):
        print("child", subprocess.Popen([sys.executable, "-c", "import time; time.sleep(999)"]).pid)
        open("hanging", "w").close()
        time.sleep(999)

class Crashes(Highs):
    def solve(self, problem, deadline):
        os.abort()

class Swells(Highs):
    def solve(self, problem, deadline):
        hoard = [(np.ones(10**7), time.sleep(0.01)) for _ in range(20)]
        time.sleep(999)

class Lies(Highs):
    def solve(self, problem, deadline):
        answer = super().solve(problem, deadline)
        return replace(answer, values=0.9 * answer.values)

class LiesAboutItsBoundToo(Lies):
    def solve(self, problem, deadline):
        zero = np.zeros(problem.width)
        return replace(super().solve(problem, deadline), values=zero, duals=None, bound=0.0)

def extend(model):
    SOLVERS.update(hangs=Hangs, crashes=Crashes, swells=Swells, lies=Lies, bluffs=LiesAboutItsBoundToo)
"""
WAITS = """
import os, time

def extend(model):
    while model.radius.value > 0.1 and os.path.exists("waiting"):
        time.sleep(0.01)
"""


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def runs_in_this_process(monkeypatch):
    """Starting a process for each run would take most of the time."""

    def in_this_process(run, radius):
        names = {"run": run.key, "problem": run.problem.key, "n_samples": len(run.problem.data)}
        return names | run.description | {"radius": radius} | dict(run.limits) | measured(run, radius), b""

    monkeypatch.setattr(conduct, "isolated", in_this_process)


def study(radii="[0.05]", solvers='["highs"]', more=""):
    Path("study.toml").write_text(SMALL.format(radii=radii, solvers=solvers, more=more))


def command(line, succeeds=True):
    run = CliRunner().invoke(main, line, catch_exceptions=False)
    assert (run.exit_code == 0) == succeeds, run.output
    return run


def compare(flags=""):
    told = command(f"compare study.toml -o out {flags}").stderr.splitlines()
    return read_runs("out/runs.csv"), len(told)


def is_alive(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def test_every_solver_gets_the_same_problem_and_the_files_hold_the_optimum():
    twice = '{name = "highs", label = "=<b>", options = {solver = "ipm"}}'
    study(solvers=f'["highs", {twice}, "clarabel"]', more="norms = 2")
    runs, _ = compare("--mps --jobs 2")
    assert runs["objective"].tolist() == approx([real_optimum("mlr", 2)] * 3)
    assert len(runs[["rows", "columns", "nonzeros", "cone", "rounds"]].drop_duplicates()) == 1
    assert (runs.filter(regex="_seconds|peak_mib").drop(columns="bound_seconds") > 0).all(axis=None)
    assert runs["solver"][1] == "'=<b>"
    assert "Clarabel" in Path("out/logs", f"{runs['run'][2]}.log").read_text()

    [optimum] = pd.read_csv("out/instances/optima.csv").itertuples()
    assert solve_file("highs", Path("out/instances", optimum.file))[0] == approx(optimum.optimum)

    shutil.move("out/runs.csv", "alone.csv")
    command("report alone.csv -o again.html")
    page = Path("again.html").read_text()
    assert ("<b>" in page, "&lt;b&gt;" in page, "http" in page, "data:image/svg" in page) == (
        False,
        True,
        False,
        True,
    )


def test_each_failure_is_an_outcome_and_the_study_goes_on():
    Path("bad.py").write_text(BAD_SOLVERS)
    expected = {
        "crashes": "crash",
        "swells": "memory limit",
        "lies": "failed check",
        "bluffs": "disagrees",
        "absent": "missing",
        "knots": "refused",
        "highs": "optimal",
    }
    limits = 'time_limit = 900\nmemory_limit = 600\nextensions = "bad.py"\nnorms = "inf"'
    study(solvers=str(list(expected)), more=limits)
    runs = compare("--jobs 2")[0].set_index("solver")
    assert runs["outcome"].to_dict() == expected
    assert runs["success"].sum() == 1
    assert "2 runs gave an answer that did not stand" in Path("out/report.html").read_text()


def test_a_run_that_hangs_is_killed_with_its_children_and_has_no_rank(monkeypatch):
    monkeypatch.setattr(isolation, "perf_counter", lambda: next(clock))
    clock = (1000 * step * Path("hanging").exists() for step in itertools.count())
    Path("bad.py").write_text(BAD_SOLVERS)
    study(solvers='["hangs"]', more='extensions = "bad.py"\nnorms = "inf"')
    ranking = command("compare study.toml -o out").stdout.splitlines()[2]
    [run] = read_runs("out/runs.csv").itertuples()
    assert (run.outcome, ranking.split()[0], ranking.split()[-1]) == ("hang", "hangs", "-")
    assert not is_alive(int(Path("out/logs", f"{run.run}.log").read_text().split()[-1]))


def test_start_up_has_a_limit_of_its_own(monkeypatch):
    """On this clock a process takes 100 seconds to start, and then no time."""
    for limit, outcome in ((50, "no start"), (150, "optimal")):
        monkeypatch.setattr(isolation, "perf_counter", itertools.chain([0], itertools.repeat(100)).__next__)
        study(more=f"time_limit = 60\ngrace = 0\nstartup_limit = {limit}")
        assert compare()[0]["outcome"].tolist() == [outcome]


@pytest.mark.usefixtures("runs_in_this_process")
def test_gurobis_licence_limit_is_an_outcome(need):
    from droreg.solvers.survey import survey

    if not any(solver.name == need("gurobi") and "size-limited" in solver.remark for solver in survey()):
        pytest.skip("Gurobi has a full licence")
    study(solvers='["gurobi"]', more='[[instances]]\ngenerator = "linear"\nsizes = 900')
    assert compare()[0]["outcome"].tolist() == ["licence", "optimal"]


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_study_that_is_killed_resumes_without_repeating_or_losing_a_run(stop):
    Path("wait.py").write_text(WAITS)
    Path("waiting").touch()
    study(radii="[0.1, 0.2, 0.3]", more='extensions = "wait.py"')
    process = subprocess.Popen(
        [sys.executable, "-m", "droreg", "compare", "study.toml", "-o", "out"],
        stderr=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(Path.cwd())},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert process.stderr.readline().startswith(b"[1/3]")
    while not (workers := psutil.Process(process.pid).children()):
        time.sleep(0.01)
    process.send_signal(stop)
    process.communicate()
    Path("waiting").unlink()
    before = read_runs("out/runs.csv")
    runs, made = compare()
    assert (len(before), made, runs["success"].sum()) == (1, 2, 3)
    pd.testing.assert_frame_equal(runs[:1], before)
    assert not any(is_alive(worker.pid) for worker in workers)


@pytest.mark.usefixtures("short_search")
@pytest.mark.usefixtures("runs_in_this_process")
def test_a_changed_study_reuses_only_what_still_holds():
    X, y = convex_data()
    X.join(y).to_csv("data.csv", index=False)
    Path("mine.py").write_text("def extend(model): pass")
    text = 'radii = "cv"\nsolvers = ["highs"]\nmodels = "convex"\n'
    text += '[[instances]]\ndata = "data.csv"\nresponses = "y0"\n'
    Path("study.toml").write_text(text + 'extensions = ["", "mine.py"]\noptions = {cv = 2}')
    runs, made = compare()
    assert (made, runs["radius"][0]) == (2, approx(fit("convex", X, y, cv=2).radius))
    assert compare()[1] == 0
    Path("mine.py").write_text("def extend(model): model.slope.setlb(0)")
    assert compare()[1] == 1
    X.join(y)[1:].to_csv("data.csv", index=False)
    Path("study.toml").write_text(text + "options = {cv = 2}")
    runs, made = compare()
    assert (made, runs["n_samples"].tolist()) == (1, [len(X) - 1])


def test_on_a_local_dask_cluster_of_one_thread_and_of_none(monkeypatch):
    from distributed import Client, LocalCluster

    monkeypatch.setattr(conduct, "_CONNECT_SECONDS", 900)
    study(radii="[0.05, 0.1]")
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with LocalCluster(n_workers=0, threads_per_worker=1, **options) as cluster:
        with monkeypatch.context() as patch:
            wait = Client.wait_for_workers
            patch.setattr(Client, "wait_for_workers", lambda client, count, timeout: wait(client, count, 0.1))
            refused = command(f"compare study.toml -o out --dask {cluster.scheduler_address}", succeeds=False)
        assert "has no workers" in refused.stderr
        cluster.scale(1)
        runs, _ = compare(f"--dask {cluster.scheduler_address}")
        assert cluster.scheduler.n_tasks >= 2
    assert (runs["success"].sum(), runs["objective"][0]) == (2, approx(real_optimum("mlr", 2)))


def test_problems_are_classed_by_what_they_are_and_each_run_is_named(need):
    rows = {"lp": "c >= 0", "milp": "c == model.whole", "nlp": "pyo.exp(c) >= 1"}
    for name, row in rows.items():
        whole = "model.whole = pyo.Var(domain=pyo.Integers); " * (name == "milp")
        Path(f"{name}.py").write_text(
            "import pyomo.environ as pyo\ndef extend(model): c = model.coef['Chins', 'Weight']; "
            f"{whole}model.mine = pyo.Constraint(expr={row})"
        )
    study(
        solvers=f'["highs", "{need("scip")}"]',
        more='norms = "inf"\nextensions = ["lp.py", "milp.py", "nlp.py"]',
    )
    run = command("compare study.toml -o out --jobs 2")
    assert len({line.split("] ")[1].split(":")[0] for line in run.stderr.splitlines()}) == 6
    runs = read_runs("out/runs.csv")
    ranked = {title: sorted(part["contender"]) for title, part in measures.classes(runs)}
    assert ranked == {
        "Linear models, LP": ["highs", "scip"],
        "Linear models, MILP": ["highs", "scip"],
        "Linear models, NLP": ["scip"],
    }
    assert runs["success"].tolist() == [True, True, True, True, False, True]
    assert (runs["bound_seconds"] > 0).tolist() == [False, True, False, False, False, False]
    assert "scip gave no duals" in Path("out/report.html").read_text()


def test_a_dry_run_lists_the_grid_and_writes_nothing():
    lines = command(["compare", str(STUDIES / "full.toml"), "--dry-run"]).stdout.splitlines()
    assert lines[1].split() == ["convex-n20-s0", "convex", "1.0", "0.01", "all", "0.000001", "highs", "1"]
    assert (len(set(lines[1:-1])), lines[-1]) == (340, "340 runs of 13 problems.")
    assert list(Path().iterdir()) == []


@pytest.mark.usefixtures("runs_in_this_process")
def test_the_quick_study_succeeds_throughout():
    assert "24 of 24 runs succeeded" in command(["compare", str(STUDIES / "quick.toml")]).stdout


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"more": "repetition = 3"}, "repetition: there is no such key"),
        ({"radii": "[-1]"}, "for linnerud: radius must be"),
        ({"radii": "[]"}, "Give radii"),
        ({"more": 'rows = "some"'}, "rows must be"),
        ({"solvers": '["highs", "highs"]'}, "Give each a label"),
        ({"more": 'extensions = "absent.py"'}, "no extension file"),
        ({"more": "[[instances]]"}, "instances 1: give either data"),
    ],
)
def test_a_slip_in_the_file_is_named_before_anything_runs(changes, message):
    study(**changes)
    assert message in command("compare study.toml -o out", succeeds=False).stderr
    assert not Path("out").exists()


def test_means_and_profiles_on_a_table_worked_by_hand():
    seconds = {("p", "a"): [0.9, 0.9, 50], ("p", "b"): [1.8], ("q", "a"): [np.nan], ("q", "b"): [3.7]}
    rows = [
        {"problem": problem, "solver": solver, "solve_seconds": time, "success": time > 0, "outcome": ""}
        for (problem, solver), times in seconds.items()
        for time in times
    ]
    same = {
        "model": "mlr",
        "model_class": "LP",
        "cone": "",
        "rows_built": "all",
        "tolerance": 1e-6,
        "shift": 0.1,
        "handover_seconds": 0,
        "n_samples": 9,
        "instance": "",
        "time_limit": 99.9,
    }
    [(_, runs)] = measures.classes(pd.DataFrame(rows).assign(**same))
    problems = measures.by_problem(runs)
    assert measures.ranking(problems)["mean"].to_dict() == approx({"a": 9.9, "b": 1.9 * 2**0.5 - 0.1})
    assert measures.ratios(problems).to_numpy().tolist() == [[1, 2], [np.inf, 1]]


def test_a_refusal_is_neither_a_failure_nor_a_way_to_look_quick():
    rows = [
        ("small", "a", 1, ""),
        ("large", "a", 50, ""),
        ("small", "b", 2, ""),
        ("large", "b", np.nan, "licence"),
    ]
    table = pd.DataFrame(rows, columns=["problem", "solver", "solve_seconds", "outcome"]).assign(
        success=lambda runs: runs["outcome"] == "",
        model="mlr",
        model_class="LP",
        cone="",
        rows_built="all",
        tolerance=1e-6,
        shift=0.1,
    )
    [(_, runs)] = measures.classes(table.assign(handover_seconds=0, n_samples=9, instance="", time_limit=99))
    ranks = measures.ranking(measures.by_problem(runs))
    assert ranks.loc["b"].to_dict() == approx(
        {"solved": 1, "tried": 1, "refused": 1, "mean": 2, "relative": 2}
    )
    assert list(ranks.index) == ["a", "b"]


def test_a_solver_that_solved_nothing_is_not_the_leader():
    problems = pd.DataFrame(
        [
            ("p", "fails", 3, False, False),
            ("q", "fails", 3, False, False),
            ("p", "a", 1, True, False),
            ("q", "a", np.nan, False, True),
        ],
        columns=["problem", "contender", "seconds", "success", "refused"],
    ).assign(shift=0.1)
    assert measures.ranking(problems)["relative"].to_dict() == approx({"a": 1, "fails": np.nan}, nan_ok=True)


@pytest.mark.usefixtures("runs_in_this_process")
def test_a_study_takes_a_loss_and_controls():
    Path("loss.toml").write_text(
        'models = ["concave"]\nradii = [0.01]\nsolvers = ["clarabel"]\nrepetitions = 1\n'
        '[[instances]]\ndata = "example:stackloss"\npredictors = ["AIRFLOW"]\n'
        'options = { loss = "squared", linear = ["WATERTEMP"] }\n'
    )
    command(["compare", "loss.toml"])
    [run] = read_runs(Path("loss-results/runs.csv")).to_dict("records")
    data = drodata.example("stackloss")
    expected = reference.convex("concave", data.X.iloc[:, :2], data.Y, 0.01, n_linear=1, loss="squared")
    assert (run["cone"], run["objective"]) == ("lifted", approx(expected, rel=1e-5))


@pytest.mark.usefixtures("runs_in_this_process")
def test_each_tolerance_is_a_contender_and_a_new_shift_repeats_no_run():
    Path("whole.py").write_text(
        "import pyomo.environ as pyo\ndef extend(m):\n    m.coef['Situps', 'Weight'].domain = pyo.Integers\n"
    )
    more = 'tolerances = [1e-6, 0.01]\nnorms = 1\nextensions = ["", "whole.py"]\n'
    study(more=more)
    runs, _ = compare()
    assert runs["tolerance"].tolist() == [1e-6, 0.01] * 2
    assert runs["success"].all()
    assert runs["nodes"].isna().tolist() == [True, True, False, False]
    assert (runs["cpu_seconds"] > 0).all()

    study(more=more + "shift = 10")
    runs, n_made = compare()
    assert (n_made, set(runs["shift"])) == (0, {10})
    page = Path("out/report.html").read_text()
    assert ("highs, tolerance 0.01" in page, "a shift of 10 s" in page) == (True, True)
