"""Branch and bound over a few integers, against brute force and against HiGHS's own search."""

import itertools

import numpy as np
import pyomo.environ as pyo
import pytest
from pytest import approx

import droreg
import reference
from droreg._util import deadline
from droreg.solving import branching
from samples import convex_data, linear_data, optimal


def with_selection(model, most):
    slopes, at = (model.slope, 1) if hasattr(model, "slope") else (model.coef, 0)
    model.is_used = pyo.Var(model.predictors, domain=pyo.Binary)
    model.few = pyo.Constraint(expr=sum(model.is_used.values()) <= most)
    model.switch = pyo.ConstraintList()
    for index, slope in slopes.items():
        for sign in (1, -1):
            model.switch.add(sign * slope <= 100 * model.is_used[index[at]])
    return model


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("name", "options"),
    [("mlr", {"p": 2}), ("convex", {"p": 1}), ("convex", {"p": 2}), ("convex", {"p": 1, "loss": "squared"})],
    ids=str,
)
def test_the_best_subset_is_that_of_brute_force(name, options, seed):
    X, Y = linear_data(seed, p=4, K=2) if name == "mlr" else convex_data(seed, n=20, d=4)
    loss = options.get("loss", "absolute")
    model = with_selection(droreg.build(name, X, Y, radius=0.02, norm=options["p"], loss=loss), most=2)
    result = optimal(droreg.solve(model))
    best = min(
        reference.optimum(name, X[list(pair)], Y, 0.02, **options) for pair in itertools.combinations(X, 2)
    )
    assert result.objective == approx(best, rel=2e-6)
    assert result.lower_bound == approx(best, rel=2e-6)
    assert set(result.variables.values()) <= {0, 1}
    assert not any("tried" in note for note in result.notes)


def test_a_whole_number_coefficient_matches_highs():
    model = droreg.build("mlr", *linear_data(), radius=0.05)
    model.whole = pyo.Var(range(2), domain=pyo.Integers, bounds=(-3.5, 3))
    model.rounded = pyo.Constraint(range(2), rule=lambda m, j: m.coef[f"x{j}", "y0"] == m.whole[j])
    ours, theirs = (optimal(droreg.solve(model, solver)) for solver in ("auto", "highs"))
    assert (ours.solver, ours.model_class) == ("clarabel", "MISOCP")
    assert ours.objective == approx(theirs.objective, rel=2e-6)
    assert ours.variables == theirs.variables


def test_integers_that_cannot_be_met_are_infeasible():
    model = droreg.build("mlr", *linear_data(), radius=0.05)
    model.switch = pyo.Var(domain=pyo.Binary)
    model.half = pyo.Constraint(expr=2 * model.switch == 1)
    assert droreg.solve(model).status == "infeasible"


def test_a_time_limit_keeps_the_incumbent_and_a_true_bound(monkeypatch):
    X, Y = linear_data(p=8, K=1)
    model = with_selection(droreg.build("mlr", X, Y, radius=0.02), most=8)
    model.extra_cost += 0.03 * sum(model.is_used.values())
    best = optimal(droreg.solve(model)).objective
    clock, solve = [0], branching._solve

    def a_node_takes_a_second(*arguments):
        found = solve(*arguments)
        clock[0] += 1
        return found

    monkeypatch.setattr(branching, "_solve", a_node_takes_a_second)
    monkeypatch.setattr(deadline, "perf_counter", lambda: clock[0])
    stopped = droreg.solve(model, time_limit=4)
    assert stopped.status == "time_limit"
    assert stopped.lower_bound < best < stopped.objective
    assert np.isin(list(stopped.variables.values()), [0, 1]).all()
