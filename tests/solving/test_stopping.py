"""Ctrl-C is never lost, and a time limit is kept."""

import json
import signal

import clarabel
import highspy
import pyomo.environ as pyo
import pytest
from click.testing import CliRunner

import droreg
from droreg.cli import main
from droreg.solvers.table import SOLVERS
from samples import data_for, linear_data, optimal


@pytest.fixture(autouse=True)
def usual_handler():
    """A process that was started in the background ignores SIGINT."""
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, handler)


def press_before(monkeypatch, owner, name, swallowed=False):
    function = getattr(owner, name)

    def interrupted(*arguments, **options):
        monkeypatch.setattr(owner, name, function)
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            if not swallowed:
                raise
        return function(*arguments, **options)

    monkeypatch.setattr(owner, name, interrupted)


def status_of_command(solver):
    line = f"fit mlr example:linnerud --radius 0.1 --solver {solver} --json"
    return json.loads(CliRunner().invoke(main, line).stdout)["status"]


def test_ctrl_c_while_clarabel_sets_up(monkeypatch):
    press_before(monkeypatch, clarabel, "DefaultSolver", swallowed=True)
    with pytest.raises(KeyboardInterrupt):
        droreg.fit("mlr", *linear_data(), radius=0.1)
    press_before(monkeypatch, clarabel, "DefaultSolver", swallowed=True)
    assert status_of_command("clarabel") == "interrupted"


def test_ctrl_c_just_before_a_solver_starts(solver, monkeypatch):
    press_before(monkeypatch, SOLVERS[solver], "solve")
    assert status_of_command(solver) == "interrupted"


def test_ctrl_c_while_pyomo_writes_a_solvers_file(need, monkeypatch):
    press_before(monkeypatch, pyo.ConcreteModel, "write")
    assert status_of_command(need("glpk")) == "interrupted"


def test_each_round_of_a_milp_gets_only_the_time_that_is_left(monkeypatch):
    limits, run = [], highspy.Highs.run

    def watched(highs):
        if highspy.HighsVarType.kInteger in highs.getLp().integrality_:
            limits.append(highs.getOptionValue("time_limit")[1])
        return run(highs)

    monkeypatch.setattr(highspy.Highs, "run", watched)
    monkeypatch.setattr(highspy.Highs, "getRunTime", lambda highs: 1000.0)
    model = droreg.build("mlr", *linear_data(K=1), radius=0.1)
    model.coef.domain = pyo.Integers
    optimal(droreg.solve(model, time_limit=100))
    assert len(limits) > 1
    assert max(limits) <= 100


@pytest.mark.parametrize("model", ["mlr", "convex"])
def test_no_fold_is_built_once_the_time_has_run_out(model):
    built = []
    result = droreg.fit(model, *data_for(model), time_limit=1e-9, extend=built.append)
    assert (result.status, built) == ("time_limit", [])
    assert "in cross-validation, the time ran out" in str(result)
