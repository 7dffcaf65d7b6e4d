"""Each solver reads a file by itself, and writes its own kind of solution file.

Options are the defaults, but for the two that CBC needs with integer and free variables.
"""

import re
import subprocess
import warnings
from pathlib import Path

import highspy


def solve_file(reader, path):
    """Return the optimum, and the path of the solution."""
    solution = Path(f"{path}.sol")
    return _READERS[reader](str(path), solution), solution


def _highs(path, solution):
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    assert highs.readModel(path) != highspy.HighsStatus.kError
    highs.run()
    assert highs.getModelStatus() == highspy.HighsModelStatus.kOptimal
    highs.writeSolution(str(solution), 0)
    return highs.getObjectiveValue()


def _gurobi(path, solution):
    import gurobipy

    with gurobipy.Env(params={"OutputFlag": 0}) as env, gurobipy.read(path, env) as model:
        model.optimize()
        assert model.Status == gurobipy.GRB.OPTIMAL
        model.write(str(solution))
        return model.ObjVal


def _glpk(path, solution):
    log = _run("glpsol", "--lp" if ".lp" in path else "--freemps", path, "-w", solution)
    text = solution.read_text()
    assert "OPTIMAL" in text, log
    return float(re.search(r"^s .* (\S+)$", text, re.MULTILINE)[1])


def _cbc(path, solution):
    is_mixed = re.search("INTORG|^binary|^general", Path(path).read_text(), re.MULTILINE)
    log = _run(
        "cbc",
        path,
        *(("dualBound", "1e6", "preprocess", "off") if is_mixed else ()),
        "solve",
        "solution",
        solution,
    )
    assert "###" not in log, log  # which starts its complaints about names
    return float(re.fullmatch(r"Optimal - objective value (\S+)", solution.read_text().splitlines()[0])[1])


def _cplex(path, solution):
    import cplex

    with cplex.Cplex() as model:
        for stream in ("log", "results", "warning"):
            getattr(model, f"set_{stream}_stream")(None)
        model.read(path)
        model.solve()
        assert "optimal" in model.solution.get_status_string()
        model.solution.write(str(solution))
        return model.solution.get_objective_value()


def _xpress(path, solution):
    import xpress

    with warnings.catch_warnings(action="ignore", category=xpress.LicenseWarning):
        model = xpress.problem()
    model.setOutputEnabled(False)
    model.readProb(path)
    assert model.optimize()[1] == xpress.SolStatus.OPTIMAL
    model.writeSlxSol(f"{solution}.slx")
    Path(f"{solution}.slx").rename(solution)
    return model.attributes.objval


def _scip(path, solution):
    import pyscipopt

    model = pyscipopt.Model()
    model.hideOutput()
    model.readProblem(path)
    model.optimize()
    assert model.getStatus() == "optimal"
    model.writeBestSol(str(solution))
    return model.getObjVal()


def _run(*command):
    run = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert run.returncode == 0, run.stdout
    return run.stdout


_READERS = {
    "highs": _highs,
    "gurobi": _gurobi,
    "glpk": _glpk,
    "cbc": _cbc,
    "cplex": _cplex,
    "xpress": _xpress,
    "scip": _scip,
}
