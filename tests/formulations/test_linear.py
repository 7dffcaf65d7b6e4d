import numpy as np
import pyomo.environ as pyo
import pytest
from pytest import approx

import drodata
import droreg
import reference
from samples import LINEAR, NORMS, fit, linear_data, optimal


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("model", LINEAR)
def test_optimum_matches_a_conic_solver(model, norm):
    X, Y = linear_data()
    result = fit(model, X, Y, radius=0.15, norm=norm)
    assert result.objective == approx(reference.linear(model, X, Y, 0.15, norm), rel=1e-7)
    assert result.objective == approx(result.loss + 0.15 * result.penalty, rel=1e-12)
    assert result.lower_bound == approx(result.objective, rel=1e-7)
    assert result.loss == approx(((Y - result.predict(X)) / Y.std(ddof=0)).abs().sum(axis=1).mean())


@pytest.mark.parametrize("norm", [1, 2, np.inf, 3])
@pytest.mark.parametrize("model", LINEAR)
def test_weights_costs_and_no_intercept_or_scaling(model, norm):
    X, Y = linear_data(1)
    weights = np.random.default_rng(0).choice([0, 0.5, 1, 7], len(X))
    cost = {"x0": 0.3, "x2": np.inf, "y1": 4}
    result = fit(
        model, X, Y, radius=0.4, norm=norm, weights=weights, cost=cost, scale="none", intercept=False
    )
    expected = reference.linear(model, X, Y, 0.4, norm, "none", False, weights, [0.3, 1, np.inf, 1, 1, 4, 1])
    assert result.objective == approx(expected, rel=1e-7)
    assert not result.fit.intercept.any()
    assert result.n_samples == np.count_nonzero(weights)


def test_published_median_regression_of_stack_loss():
    result = fit("mlr", drodata.example("stackloss"), radius=0)
    assert result.fit.intercept == approx([-39.68985507])
    assert result.fit.coef.ravel() == approx([0.83188406, 0.57391304, -0.06086957])


def test_published_median_regression_of_engel():
    result = fit("decomp", drodata.example("engel"), radius=0)
    assert [*result.fit.intercept, *result.fit.coef[0]] == approx([81.4822474, 0.5601806])


def test_exact_objective_is_approached_by_a_distribution_in_the_ball():
    X, Y = linear_data(2)
    result = fit("exact", X, Y, radius=0.3, scale="none")
    B, signs = result.fit.coef, droreg.kappa(result.fit.coef).signs
    direction = np.append(-B @ signs, signs)
    mass = 1e-7
    moved = np.append(X.iloc[0], Y.iloc[0]) + 0.3 / mass * direction / np.linalg.norm(direction)
    losses = np.abs(Y - result.predict(X)).sum(axis=1)
    moved_loss = np.abs(moved[4:] - result.predict([moved[:4]])).sum()
    assert losses.mean() + mass * (moved_loss - losses[0]) == approx(result.objective, rel=1e-5)


@pytest.mark.parametrize("norm", [1, np.inf])
@pytest.mark.parametrize("model", LINEAR)
def test_model_with_all_rows_stands_alone(model, norm):
    X, Y = linear_data()
    built = droreg.build(model, X, Y, radius=0.1, norm=norm, rows="all")
    pyo.assert_optimal_termination(pyo.SolverFactory("highs").solve(built))
    assert pyo.value(built.objective) == approx(fit(model, X, Y, radius=0.1, norm=norm).objective)


@pytest.mark.parametrize("norm", [2, 3])
def test_listed_cone_is_tight_at_the_optimum(norm):
    built = droreg.build("exact", *linear_data(), radius=0.1, norm=norm, rows="all")
    optimal(droreg.solve(built))
    slacks = [cone.uslack() for cone in built.penalty_bound.cone.values()]
    assert len(slacks) == 4
    assert min(slacks) == approx(0, abs=1e-9)


@pytest.mark.parametrize("norm", [1, 2, 3, np.inf])
@pytest.mark.parametrize("model", ["mlr", "exact", "convex"])
def test_every_listed_row_holds_at_the_values_that_a_solve_leaves(model, norm):
    X, Y = linear_data(n=15)
    built = droreg.build(model, X, Y["y0"] if model == "convex" else Y, radius=0.1, norm=norm, rows="all")
    optimal(droreg.solve(built))
    rows = built.component_data_objects(pyo.Constraint, active=True)
    assert min(row.slack() for row in rows) == approx(0, abs=1e-6)


def test_more_predictors_than_rows():
    X, Y = linear_data(n=8, p=20, K=2)
    assert fit("mlr", X, Y, radius=0.2).objective == approx(reference.linear("mlr", X, Y, 0.2), rel=1e-7)


def test_exact_generates_few_of_many_sign_vectors():
    X, Y = linear_data(n=20, p=3, K=16)
    result = fit("exact", X, Y, radius=0.5, norm=np.inf, scale="none")
    assert result.penalty == approx(droreg.kappa(result.fit.coef, np.inf).value)


def test_exact_refuses_too_many_responses():
    with pytest.raises(droreg.InputError, match="limited to 20 responses"):
        droreg.fit("exact", *linear_data(K=21), radius=0.1)
