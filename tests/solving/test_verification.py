"""A solver that claims an optimum is not believed."""

from dataclasses import replace

import numpy as np
import pyomo.environ as pyo
import pytest
from scipy.sparse.linalg import splu

import droreg
from droreg.solvers.highs import Highs
from droreg.solvers.table import SOLVERS
from droreg.solving import dual_bound
from samples import data_for, fit, linear_data


def solve_with(monkeypatch, backend, model):
    monkeypatch.setitem(SOLVERS, "faulty", backend)
    return droreg.solve(model, "faulty")


def tampering(change):
    class Tampering(Highs):
        def solve(self, problem, deadline):
            return change(super().solve(problem, deadline))

    return Tampering


def nudge_first_column(amount):
    return tampering(
        lambda answer: replace(answer, values=answer.values + amount * (np.arange(len(answer.values)) == 0))
    )


def without_an_intercept(**options):
    """Its first column is a coefficient that can move without breaking any row."""
    return droreg.build("mlr", *linear_data(), radius=0.1, intercept=False, **options)


def test_feasible_but_worse_point_is_caught(monkeypatch):
    best = droreg.solve(without_an_intercept())
    result = solve_with(monkeypatch, nudge_first_column(1e-3), without_an_intercept())
    assert result.status == "unverified"
    assert "from the proven bound" in result.message
    assert result.max_violation < 1e-9
    assert result.lower_bound <= best.objective < result.objective


def test_worse_point_is_caught_beside_a_far_outlier(monkeypatch):
    X, Y = linear_data(K=1)
    Y.iloc[0] = 1e12
    best = fit("mlr", X, Y, radius=0, intercept=False)
    result = solve_with(
        monkeypatch, nudge_first_column(0.1), droreg.build("mlr", X, Y, radius=0, intercept=False)
    )
    assert result.objective == pytest.approx(best.objective, rel=1e-10)
    assert result.status == "unverified"


@pytest.mark.parametrize("name", ["mlr", "exact", "convex"])
def test_optimum_of_another_objective_is_caught(monkeypatch, name):
    class Distracted(Highs):
        def set_cost(self, cost):
            super().set_cost(cost * np.random.default_rng(0).uniform(0.2, 5, len(cost)))

    X, Y = data_for(name)
    result = solve_with(monkeypatch, Distracted, droreg.build(name, X, Y, radius=0.1))
    best = fit(name, X, Y, radius=0.1).objective
    assert result.status == "unverified"
    assert result.objective > best
    assert result.lower_bound is None or result.lower_bound <= best


@pytest.mark.parametrize("factor", [0, 0.5, 1.01, -1])
def test_wrong_duals_never_prove_too_much(monkeypatch, factor):
    class WrongTwice(nudge_first_column(1e-3)):
        def solve(self, problem, deadline):
            answer = super().solve(problem, deadline)
            return replace(answer, duals=factor * answer.duals)

    best = droreg.solve(without_an_intercept())
    result = solve_with(monkeypatch, WrongTwice, without_an_intercept())
    assert result.status == "unverified"
    assert result.lower_bound is None or result.lower_bound <= best.objective
    with pytest.raises(droreg.SolveError):
        _ = result.duals


def test_duals_with_few_digits_are_repaired(monkeypatch):
    backend = tampering(lambda answer: replace(answer, duals=answer.duals.round(6)))
    result = solve_with(monkeypatch, backend, without_an_intercept())
    assert result.status == "optimal"
    assert result.lower_bound <= droreg.solve(without_an_intercept()).objective


def test_duals_are_repaired_beside_a_long_row_in_little_memory(monkeypatch):
    class Rounded(Highs):
        def solve(self, problem, deadline):
            answer = super().solve(problem, deadline)
            return replace(
                answer, duals=answer.duals * np.random.default_rng(0).normal(1, 1e-7, len(answer.duals))
            )

    def watched(system, *arguments, **options):
        sizes.append(system.nnz)
        return splu(system, *arguments, **options)

    sizes = []
    monkeypatch.setitem(SOLVERS, "highs", Rounded)
    monkeypatch.setattr(dual_bound, "splu", watched)
    fit("mlr", *linear_data(n=1500, K=1), radius=0.1, norm=1, rows="all")
    assert 0 < max(sizes) < 100 * 1500


def test_point_that_breaks_a_row_is_withheld_and_the_row_named(monkeypatch):
    model = without_an_intercept()
    model.pin = pyo.Constraint(expr=model.coef["x0", "y0"] == 1)
    result = solve_with(monkeypatch, nudge_first_column(1e-3), model)
    assert (result.status, result.fit, result.objective) == ("unverified", None, None)
    assert "violates pin" in result.message
