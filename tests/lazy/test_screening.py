"""Screened residuals, against solves that have every row."""

import cvxpy as cp
import numpy as np
import pyomo.environ as pyo
import pytest
from pytest import approx

import droreg
import reference
from drodata import Dataset
from droreg._util.status import Status
from droreg.formulations.sample import Sample
from droreg.solvers.backend import SolverResult
from droreg.solvers.highs import Highs
from droreg.solving import methods
from readers import solve_file
from samples import LINEAR, awkward_predictors, fit, linear_data, optimal


@pytest.mark.parametrize("seed", range(30))
def test_awkward_data_agrees_with_every_row(seed):
    rng = np.random.default_rng(seed)
    X = awkward_predictors(rng, 700, rng.integers(2, 6))
    noise = [rng.standard_t(1.2, (700, 2)), rng.lognormal(0, 1.5, (700, 2)), np.zeros((700, 2))][seed % 3]
    Y = X @ rng.standard_normal((X.shape[1], 2)) + noise
    Y, weights = Y.round() if seed % 2 else Y, rng.exponential(size=700) ** 2 if seed % 5 == 0 else None
    name, radius, norm = rng.choice(LINEAR), rng.choice([0, 0.01, 0.3]), rng.choice([1, 2, np.inf])
    expected = reference.linear(name, X, Y, radius, norm, weights=weights)
    assert fit(name, X, Y, radius=radius, norm=norm, weights=weights).objective == approx(
        expected, rel=1e-6, abs=1e-8
    )


def test_every_solver_gains_from_it(solver):
    """These 6,000 residuals would be far too many for Gurobi's free licence."""
    X, Y = linear_data(n=3000, K=2)
    expected = fit("mlr", X, Y, radius=0.05, norm=1, rows="all", solver="clarabel").objective
    assert fit("mlr", X, Y, radius=0.05, norm=1, solver=solver).objective == approx(expected, rel=1e-6)


@pytest.mark.parametrize("size", [0, 1, 1000])
def test_any_estimate_gives_the_optimum(monkeypatch, size):
    X, Y = linear_data(n=1500, K=1)
    monkeypatch.setattr(
        methods,
        "initial_estimate",
        lambda program, *_, **__: size * np.sin(np.arange(len(program.cost))),
    )
    result = fit("mlr", X, Y, radius=0.05)
    assert (result.objective, result.rounds > 1) == (
        approx(reference.linear("mlr", X, Y, 0.05), rel=1e-6),
        True,
    )


def test_integers_can_move_the_optimum_far_from_the_estimate():
    X, Y = linear_data(n=1000, K=1)
    model = droreg.build("mlr", X, Y, radius=0.05, norm=1)
    model.side = pyo.Var(domain=pyo.Binary)
    model.far = pyo.Constraint(expr=model.coef["x0", "y0"] == 40 * model.side - 20)
    expected = min(
        reference.linear("mlr", X, Y, 0.05, 1, extra=lambda B, _, at=at: [B[0] == at]) for at in (-20, 20)
    )
    assert optimal(droreg.solve(model)).objective == approx(expected, rel=1e-6)


def test_the_loss_can_be_a_constraint():
    X, Y = linear_data(n=1000, K=1)
    model = droreg.build("mlr", X, Y, radius=0, scale="none")
    model.fits = pyo.Constraint(expr=model.loss <= 2)
    model.objective.expr = model.coef["x0", "y0"]
    B, a = cp.Variable(4), cp.Variable()
    expected = reference.minimum(B[0], [cp.mean(cp.abs(Y["y0"].to_numpy() - X.to_numpy() @ B - a)) <= 2])
    assert optimal(droreg.solve(model)).objective == approx(expected, rel=1e-6)


def test_a_typing_slip_moves_nothing():
    X, Y = linear_data(n=2000, K=1)
    coefficients = []
    for slip in (1e3, 1e12):
        Y.iloc[0] = slip
        coefficients.append(fit("mlr", X, Y, radius=0).fit.coef)
    assert coefficients[1] == approx(coefficients[0], abs=1e-5)


def test_the_model_does_not_grow_with_the_rows():
    models = [droreg.build("mlr", *linear_data(n=n), radius=0.1) for n in (10, 10_000)]
    small, large = (len(list(model.component_data_objects())) for model in models)
    assert small == large


def test_generated_export_is_small_and_keeps_the_value(tmp_path):
    model = droreg.build("mlr", *linear_data(n=3000), radius=0.05, norm=1)
    assert droreg.write(model, tmp_path / "m.lp", rows="generated").n_rows < 1000
    assert solve_file("highs", tmp_path / "m.lp")[0] == approx(droreg.solve(model).objective, rel=1e-6)


def test_cross_validation_matches_that_on_every_row():
    X, Y = linear_data(n=1400, K=1)
    screened, whole = (fit("mlr", X, Y, cv=2, rows=rows).path for rows in ("generated", "all"))
    assert screened.errors == approx(whole.errors, rel=1e-4)


@pytest.mark.parametrize("seed", range(10))
def test_rows_are_sorted_and_merged_as_numpy_would(seed):
    rng = np.random.default_rng(seed)
    cells = rng.integers(0, 2 + seed, (200, 4)).astype(float)
    sample = Sample.of(Dataset.from_arrays(cells[:, :3], cells[:, 3]))
    rows, inverse, counts = np.unique(cells, axis=0, return_inverse=True, return_counts=True)
    assert np.array_equal(np.hstack([sample.X, sample.Y]), rows)
    assert (sample.observation_of.tolist(), sample.weights) == (
        inverse.ravel().tolist(),
        approx(counts / 200),
    )


def test_a_time_limit_leaves_the_estimate_as_a_fit(monkeypatch):
    X, Y = linear_data(n=2000)
    best = fit("mlr", X, Y, radius=0.05, norm=1).objective
    monkeypatch.setattr(Highs, "solve", lambda *_: SolverResult(Status.TIME_LIMIT))
    stopped = droreg.fit("mlr", X, Y, radius=0.05, norm=1)
    assert stopped.status == "time_limit"
    assert stopped.lower_bound < best < stopped.objective < 1.001 * best
