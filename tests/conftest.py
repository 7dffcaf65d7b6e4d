import gc
import os
import shutil
import tempfile
from collections import Counter, defaultdict

import pytest

from droreg.solvers.survey import survey
from droreg.tuning import folds, search
from pairwise import covering_pairs

SOLVERS = ["highs", "clarabel", "structured", "glpk", "gurobi", "ipopt", "cbc", "cplex", "xpress", "scip"]


def pytest_addoption(parser):
    parser.addoption("--every-solver", action="store_true", help="Fail, not skip, where a solver is missing.")
    parser.addoption("--every-combination", action="store_true", help="Run all parameters on every solver.")


def pytest_configure(config):
    if "IDAES_DATA" not in os.environ and shutil.which("ipopt"):  # Importing idaes creates this folder.
        folder = tempfile.TemporaryDirectory()
        os.environ["IDAES_DATA"] = folder.name
        config.add_cleanup(folder.cleanup)


def pytest_collection_modifyitems(config, items):
    """A test of solvers with two further parameters runs on every pair of values, and not on every triple."""
    if config.getoption("--every-combination"):
        return
    by_test = defaultdict(list)
    for item in items:
        if hasattr(item, "callspec") and {"solver", "lp_solver"} & item.callspec.params.keys():
            by_test[item.function].append(item)
    spared = set()
    for group in by_test.values():
        chosen = covering_pairs([_values(item) for item in group]) if len(_values(group[0])) > 2 else None
        spared |= {item for at, item in enumerate(group) if chosen and at not in chosen}
    config.hook.pytest_deselected(items=[item for item in items if item in spared])
    items[:] = [item for item in items if item not in spared]


def _values(item):
    return {name: repr(value) for name, value in item.callspec.params.items()}


def pytest_collection_finish():
    gc.freeze()  # Every full collection would scan the libraries and the tests again.


def pytest_terminal_summary(terminalreporter):
    """Give one line for each reason to skip, such as a missing solver. The failures come after these."""
    skipped = terminalreporter.stats.get("skipped", [])
    reasons = Counter(report.longrepr[-1].removeprefix("Skipped: ") for report in skipped)
    for reason, count in sorted(reasons.items()):
        terminalreporter.write_line(f"Skipped {count}: {reason}")


@pytest.fixture(scope="session")
def need(request):
    """`need(name)` returns the name if that solver is installed."""
    installed = {solver.name for solver in survey() if solver.version}
    give_up = pytest.fail if request.config.getoption("--every-solver") else pytest.skip

    def check(name):
        if name not in installed:
            give_up(f"{name} is not installed")
        return name

    return check


@pytest.fixture
def installed_solvers():
    return [solver.name for solver in survey() if solver.version and solver.name in SOLVERS]


@pytest.fixture(params=SOLVERS)
def solver(request, need):
    return need(request.param)


@pytest.fixture(params=["highs", "glpk", "gurobi", "cbc", "cplex", "xpress", "scip"])
def lp_solver(request, need):
    """One that takes integers, and reads LP and MPS files."""
    return need(request.param)


@pytest.fixture
def short_search(monkeypatch):
    """Cross-validate on one split into folds and on half the radii, where the search is not the subject."""
    monkeypatch.setattr(folds, "_MOST_REPEATS", 1)
    for name, steps in (("_USUAL_STEPS", 5), ("_MOST_STEPS_ABOVE", 1), ("_MOST_STEPS_BELOW", 1)):
        monkeypatch.setattr(search, name, steps)
