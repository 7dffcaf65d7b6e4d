"""Solvers' programs where IDAES puts them, and broken ones. Each test has a process with its own path."""

import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

from droreg.solvers.programs import find_executable
from paths import SCRIPTS

FIT = """
import logging, sys
import drodata, droreg
logging.basicConfig(filename="mine.log", filemode="w", force=True)
print(droreg.fit("mlr", drodata.example("stackloss"), radius=0.1, solver=sys.argv[1]).status)
logging.warning("still open")
import idaes.logger
idaes.logger.getLogger("mine").warning("IDAES still warns")
"""


@pytest.fixture
def run(tmp_path):
    """Run Python with only an empty folder on the path, and with IDAES's programs in `idaes/bin`."""
    for folder in ("idaes/bin", "path"):
        (tmp_path / folder).mkdir(parents=True)
    usual = os.environ | {"PATH": str(tmp_path / "path"), "IDAES_DATA": str(tmp_path / "idaes")}

    def run(*arguments, without=()):
        environment = {name: value for name, value in usual.items() if name not in without}
        command = [sys.executable, *arguments]
        return subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)

    return run


@pytest.mark.parametrize("name", ["ipopt", "cbc"])
def test_a_solver_that_only_idaes_has_is_used_and_logging_goes_on(need, run, name, tmp_path):
    if not find_spec("idaes"):
        pytest.skip("idaes-pse is not installed")
    (tmp_path / "idaes/bin" / name).symlink_to(find_executable(need(name)).path)
    done = run("-c", "import pyomo.environ as pyo; pyo.SolverFactory('ipopt').available(False)" + FIT, name)
    assert (done.returncode, done.stdout.split("\n")[0]) == (0, "optimal"), done.stderr
    assert "still open" in (tmp_path / "mine.log").read_text()
    assert "IDAES still warns" in done.stdout


def test_solvers_are_listed_with_no_home_folder_and_with_a_broken_program(run, tmp_path):
    complaint = "ipopt: error while loading shared libraries: libgfortran.so.5"
    (broken := tmp_path / "path/ipopt").write_text(f"#!/bin/sh\necho '{complaint}' >&2\nexit 127\n")
    broken.chmod(0o755)
    listed = run("-m", "droreg", "solvers", without=["HOME", "IDAES_DATA"])
    assert listed.returncode == 0, listed.stderr
    assert (complaint in listed.stdout, "cbc is missing" in listed.stdout) == (True, True)
    fit = run("-m", "droreg", "fit", "mlr", "example:stackloss", "--radius", "0.1", "--solver", "ipopt")
    assert (fit.returncode, fit.stderr) == (1, f"Error: {broken} cannot start: {complaint}.\n")


def test_an_ipopt_that_takes_few_options_on_its_command_line(need, run, tmp_path):
    """Like Ipopt 3.13, this one lists and takes only those that Pyomo knows to be safe there."""
    from pyomo.contrib.solver.solvers.ipopt import ipopt_command_line_options as known

    (program := tmp_path / "path/ipopt").write_text(f"""#!{sys.executable}
import os, sys
if sys.argv[1:] == ["-="]:
    sys.exit(print(*{known}, sep="\\n"))
if unknown := {{word.split("=")[0] for word in sys.argv if "=" in word}} - {known}:
    sys.exit(f"Unknown keyword {{unknown}}")
os.execv({find_executable(need("ipopt")).path!r}, sys.argv)
""")
    program.chmod(0o755)
    frontier = run(SCRIPTS / "gallery" / "cost_frontier.py")
    assert "locally_optimal" in frontier.stdout, frontier.stdout + frontier.stderr


@pytest.mark.parametrize("is_broken", [True, False])
def test_idaes_own_ipopt_gives_way_if_it_is_broken_or_switched_off(need, run, is_broken, tmp_path):
    if not find_spec("idaes"):
        pytest.skip("idaes-pse is not installed")
    (tmp_path / "path/ipopt").symlink_to(find_executable(need("ipopt")).path)
    (own := tmp_path / "idaes/bin/ipopt").write_text(f"#!/bin/sh\nexit {127 if is_broken else 1}\n")
    own.chmod(0o755)
    if not is_broken:
        (tmp_path / "idaes/idaes.conf").write_text('{"use_idaes_solvers": false}')
    fit = run("-m", "droreg", "fit", "mlr", "example:stackloss", "--radius", "0.1", "--solver", "ipopt")
    assert fit.returncode == 0, fit.stderr


def test_the_advice_for_ipopt_works_on_debian(run):
    fit = run("-m", "droreg", "fit", "mlr", "example:stackloss", "--radius", "0.1", "--solver", "ipopt")
    assert "idaes get-extensions, which on Debian needs --distro ubuntu2204" in fit.stderr


KILLED_IN_THE_LOCK = """
import multiprocessing, os, signal
import drodata, droreg
from pyomo.common import dependencies, tee

def solve():
    print(droreg.fit("mlr", drodata.example("stackloss"), radius=0.1, solver="glpk").status, flush=True)

def die():
    dependencies.capture_output_lock.acquire()
    os.kill(os.getpid(), signal.SIGKILL)

tee._threading_deadlock = 0.1
for task in (die, solve, die, solve):
    process = multiprocessing.get_context("fork").Process(target=task)
    process.start()
    process.join()
    if task is solve:  # From now on, droreg is imported before each fork.
        droreg.fit
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
def test_a_process_that_is_killed_in_pyomos_lock_blocks_no_other(need):
    need("glpk")
    done = subprocess.run([sys.executable, "-c", KILLED_IN_THE_LOCK], capture_output=True, text=True)
    assert done.stdout.split() == ["optimal"] * 2, done.stderr
