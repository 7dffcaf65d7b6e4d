"""Whatever limit stops a solver, its incumbent and its gap are kept."""

from functools import cache

import numpy as np
import pyomo.environ as pyo
import pytest
from pytest import approx

import droreg
from droreg._util.deadline import Deadline
from droreg.solvers.highs import Highs
from droreg.solvers.options import SolverOptions
from droreg.solvers.pyomo_backend import PyomoBackend
from samples import linear_data, optimal, real_data, real_optimum

DATA = linear_data(n=15, p=2, K=1)
LIMITS = [
    ("highs", {"mip_max_nodes": 2}),
    ("highs", {"mip_max_improving_sols": 1}),
    ("gurobi", {"NodeLimit": 2}),
    ("gurobi", {"SolutionLimit": 1}),
    ("gurobi", {"WorkLimit": 0.05}),
    ("cbc", {"maxNodes": 2}),
    ("cbc", {"maxSolutions": 1}),
    ("cplex", {"mip.limits.nodes": 2}),
    ("cplex", {"mip limits solutions": 1}),
    ("cplex", {"dettimelimit": 20}),
    ("xpress", {"maxnode": 2}),
    ("xpress", {"maxmipsol": 1}),
    ("xpress", {"worklimit": 0.05}),
    ("scip", {"limits/nodes": 2}),
    ("scip", {"limits/solutions": 1}),
    ("gurobi_direct", {"NodeLimit": 2}),
    ("scip_direct", {"limits/solutions": 1}),
]


def hard_milp(**options):
    """A market-split problem, in which any choice is feasible and none can be proved best in hours."""
    model = droreg.build("mlr", *DATA, radius=0.1, norm=1, **options)
    weights = np.random.default_rng(0).integers(100, size=(7, 60)).tolist()
    model.pick = pyo.Var(range(60), domain=pyo.Binary)
    model.miss = pyo.Var(range(7), (1, -1), domain=pyo.NonNegativeReals)
    model.split = pyo.Constraint(
        range(7),
        rule=lambda m, i: np.dot(weights[i], m.pick) + m.miss[i, 1] - m.miss[i, -1] == sum(weights[i]) // 2,
    )
    model.extra_cost += 0.01 * sum(model.miss.values())
    return model


@cache
def plain():
    """The split can at best cost nothing, so the plain fit's optimum is the bound of every early search."""
    return optimal(droreg.fit("mlr", *DATA, radius=0.1, norm=1)).objective


def assert_keeps_its_fit(result, status):
    assert (result.status, result.predict(DATA[0]).shape) == (status, (15, 1))
    assert result.lower_bound <= plain() + 1e-4 < result.objective
    assert result.gap == approx(result.objective - result.lower_bound)
    return plain()


@pytest.mark.parametrize(("name", "limit"), LIMITS, ids=str)
def test_a_limit_in_the_solvers_own_words(need, name, limit):
    need(name.partition("_")[0])
    assert_keeps_its_fit(
        droreg.solve(hard_milp(), name, solver_options=limit, time_limit=3000), "solver_limit"
    )


def stopped_by_time(solver, **options):
    """No limit is long enough to finish. A slow machine needs a longer one to find a fit and a bound."""
    for seconds in 0.4 * 3.0 ** np.arange(7):
        result = droreg.solve(hard_milp(), solver, time_limit=seconds, **options)
        assert result.status == "time_limit"
        if result.fit is not None and result.lower_bound == approx(plain(), rel=1e-4):
            break
    return result


def test_a_time_limit(lp_solver):
    result = stopped_by_time(lp_solver)
    assert result.lower_bound == approx(assert_keeps_its_fit(result, "time_limit"), rel=1e-4)


@pytest.mark.parametrize("name", ["gurobi_direct", "cplex_direct", "xpress_direct", "cplex_persistent"])
def test_a_time_limit_reaches_pyomos_direct_interfaces(need, name):
    need(name.partition("_")[0])
    assert_keeps_its_fit(stopped_by_time(name, threads=1), "time_limit")


def test_mosek_is_given_parameters_that_it_has():
    """It has no free licence, so this cannot solve."""
    mosek = pytest.importorskip("mosek")
    options = PyomoBackend(SolverOptions("mosek_direct", threads=2))._options(3.0)
    with mosek.Task() as task:
        for name, value in options.items():
            kind, member = name.split(".")
            put = task.putintparam if kind == "iparam" else task.putdouparam
            put(getattr(getattr(mosek, kind), member), value)
        values = task.getdouparam(mosek.dparam.optimizer_max_time), task.getintparam(mosek.iparam.num_threads)
    assert values == (3, 2)


def test_each_milp_round_of_highs_gets_only_the_time_that_is_left(monkeypatch):
    excesses = []
    run = Highs._run

    def watched(self, method, deadline):
        left = deadline.remaining
        status = run(self, method, deadline)
        if self._has_integers:
            excesses.append(self._highs.getOptionValue("time_limit")[1] - left)
        return status

    monkeypatch.setattr(Highs, "_run", watched)
    monkeypatch.setattr(Deadline, "remaining", 50.0)
    model = droreg.build("mlr", *linear_data(), radius=0.1)
    model.coef.domain = pyo.Integers
    optimal(droreg.solve(model, "highs"))
    assert len(excesses) > 1
    assert set(excesses) == {0}


def test_an_estimator_warns_and_keeps_the_fit():
    estimator = droreg.DROLinearRegressor(radius=0.1, solver="clarabel", solver_options={"max_iter": 3})
    with pytest.warns(UserWarning, match="solver_limit"):
        estimator.fit(*real_data("mlr"))
    assert estimator.result_.lower_bound <= real_optimum("mlr", 2, 0.1) < estimator.result_.objective
