"""Each solver reads a file by itself, at its defaults, and writes its own kind of solution file."""

import re
import subprocess
import warnings
from math import inf
from pathlib import Path

import highspy


def solve_file(reader, path):
    """Return the optimum, which is infinite for an infeasible problem, and the path of the solution."""
    solution = Path(f"{path}.sol")
    return _READERS[reader](str(path), solution), solution


def _highs(path, solution):
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    assert highs.readModel(path) != highspy.HighsStatus.kError
    highs.run()
    if highs.getModelStatus() == highspy.HighsModelStatus.kInfeasible:
        return inf
    assert highs.getModelStatus() == highspy.HighsModelStatus.kOptimal
    highs.writeSolution(str(solution), 0)
    return highs.getObjectiveValue()


def _gurobi(path, solution):
    import gurobipy

    with gurobipy.Env(params={"OutputFlag": 0}) as env, gurobipy.read(path, env) as model:
        model.optimize()
        if model.Status == gurobipy.GRB.INF_OR_UNBD:
            model.Params.DualReductions = 0
            model.optimize()
        if model.Status == gurobipy.GRB.INFEASIBLE:
            return inf
        assert model.Status == gurobipy.GRB.OPTIMAL
        model.write(str(solution))
        return model.ObjVal


def _glpk(path, solution):
    log = _run("glpsol", "--lp" if ".lp" in path else "--freemps", path, "-w", solution)
    if re.search("HAS NO (PRIMAL |INTEGER )?FEASIBLE SOLUTION", log):
        return inf
    text = solution.read_text()
    assert "OPTIMAL" in text, log
    return float(re.search(r"^s .* (\S+)$", text, re.MULTILINE)[1])


def _cbc(path, solution):
    log = _run("cbc", path, "solve", "solution", solution)
    assert "###" not in log, log  # which starts its complaints about names
    if re.match("(Integer i|I)nfeasible", solution.read_text()):
        return inf
    return float(re.fullmatch(r"Optimal - objective value (\S+)", solution.read_text().splitlines()[0])[1])


def _cplex(path, solution):
    import cplex

    with cplex.Cplex() as model:
        for stream in ("log", "results", "warning"):
            getattr(model, f"set_{stream}_stream")(None)
        model.read(path)
        model.solve()
        if model.solution.get_status_string().endswith("infeasible"):
            return inf
        assert "optimal" in model.solution.get_status_string()
        model.solution.write(str(solution))
        return model.solution.get_objective_value()


def _xpress(path, solution):
    import xpress

    with warnings.catch_warnings(action="ignore", category=xpress.LicenseWarning):
        model = xpress.problem()
    model.setOutputEnabled(False)
    model.readProb(path)
    if (status := model.optimize()[1]) == xpress.SolStatus.INFEASIBLE:
        return inf
    assert status == xpress.SolStatus.OPTIMAL
    model.writeSlxSol(f"{solution}.slx")
    Path(f"{solution}.slx").rename(solution)
    return model.attributes.objval


def _scip(path, solution):
    import pyscipopt

    model = pyscipopt.Model()
    model.hideOutput()
    model.readProblem(path)
    model.optimize()
    if model.getStatus() == "infeasible":
        return inf
    assert model.getStatus() == "optimal"
    model.writeBestSol(str(solution))
    return model.getObjVal()


def _ipopt(path, solution):
    log = _run("ipopt", path, "-AMPL", "tol=1e-9", "bound_relax_factor=0")
    Path(path).with_suffix(".sol").rename(solution)
    if "local infeasibility" in log:
        return inf
    assert re.search("EXIT: (Optimal|Solved To Acceptable)", log), log[-200:]
    return float(re.search(r"^Objective\.+: +\S+ +(\S+)", log, re.MULTILINE)[1])


def _run(*command):
    run = subprocess.run(command, capture_output=True, text=True, timeout=600)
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
    "ipopt": _ipopt,
}
