"""Fits under many weights at once, against a model of its own for each."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import droreg
from droreg._util.deadline import Deadline
from droreg.fitting.reweighting import Weighting, reweighter_for
from droreg.formulations.formulation import formulation_for
from droreg.formulations.sample import as_dataset
from samples import linear_data

COSTS = pd.DataFrame(np.eye(5) + 0.3, ["x0", "x1", "x2", "y0", "y1"], ["x0", "x1", "x2", "y0", "y1"])


def wild_data(seed, n=40):
    rng = np.random.default_rng(seed)
    X = rng.standard_t(3, (n, 3))
    Y = X @ rng.normal(size=(3, 2)) + rng.standard_t(3, (n, 2))
    X, Y = X * [1e-3, 1, 1e4] + [0, 50, 1e6], Y * [1e5, 1e-2] + [1e7, 0]
    return pd.DataFrame(X).add_prefix("x"), pd.DataFrame(Y).add_prefix("y")


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("mlr", {}),
        ("mlr", {"norm": np.inf, "quantile": 0.8}),
        ("mlr", {"norm": 1, "loss": "squared"}),
        ("mlr", {"quantile": [0.4, 0.5, 0.9]}),
        ("decomp", {"expectile": 0.9}),
        ("decomp", {"expectile": [0.45, 0.5], "norm": 1}),
        ("decomp", {"intercept": False, "cost": {"x0": 3, "y1": np.inf}}),
        ("exact", {"quantile": 0.3}),
        ("exact", {"cost_matrix": COSTS}),
    ],
    ids=lambda given: given if isinstance(given, str) else ",".join(given),
)
def test_each_weighting_has_the_optimum_of_its_own_model(model, options):
    X, Y = wild_data(len(str(options)))
    settings = droreg.Settings.checked({"model": model, **options})
    sample = formulation_for(settings).checked_sample(as_dataset(X, Y, None))
    rng = np.random.default_rng(0)
    weights = [rng.exponential(size=len(X)), 1.0 * (rng.random(len(X)) < 0.7)]
    radii = [0.3, 0.0]
    weightings = [Weighting(sample.weights_from(each)) for each in weights]
    found = reweighter_for(sample, settings).fits(weightings, radii, Deadline())
    for own, radius, refit in zip(weights, radii, (found[0][0], found[1][1]), strict=True):
        expected = droreg.fit(model, X, Y, weights=own, radius=radius, **options)
        result = refit.in_place_of(expected)
        assert result.objective == approx(expected.objective, rel=1e-6)
        assert result.scales == approx(expected.scales)
        # The loss is measured again from the fit, so the fit is that optimum too.
        errors = (np.repeat(Y, len(settings.levels), axis=1) - result.predict(X)).reshape(*Y.shape, -1)
        errors /= np.array([result.scales[name] for name in Y])[:, None]
        losses = enumerate(formulation_for(settings).losses)
        assert sum(loss.mean(errors[..., at], own / own.sum()) for at, loss in losses) == approx(result.loss)


def test_tuning_has_the_path_that_a_named_solver_finds_with_a_rare_level_and_a_far_value():
    X, Y = wild_data(1)
    X["kind"] = ["rare", *["usual", "other"] * 19, "usual"]
    X.loc[3, "x1"] = 500
    together, apart = (
        droreg.fit("mlr", X, Y["y0"], cv=3, outliers="keep", solver=solver).path
        for solver in ("auto", "clarabel")
    )
    assert together.radii == approx(apart.radii)
    for name in ("errors", "losses", "penalties"):
        assert getattr(together, name)[:8] == approx(getattr(apart, name)[:8], rel=1e-3)


def test_a_statistic_sees_each_draws_own_figures():
    def figures(result):
        return pd.Series({"objective": result.objective, "upper": result.parts["quantile[0.8]"].penalty})

    X, Y = linear_data(n=60)
    result = droreg.fit("mlr", X, Y["y0"], radius=0.05, quantile=[0.2, 0.8])
    together, apart = (
        droreg.bootstrap(result, X, Y["y0"], draws=9, confidence=0.8, statistic=figures, solver=solver)
        for solver in ("auto", "clarabel")
    )
    assert together["standard_error"].to_numpy() == approx(apart["standard_error"], rel=2e-3)


def test_a_problem_that_is_not_verified_gets_a_model_of_its_own(monkeypatch):
    X, Y = linear_data()
    expected = droreg.fit("mlr", X, Y, cv=2, solver="clarabel").path
    monkeypatch.setattr("droreg.solvers.lockstep.method._MAX_STEPS", 3)
    assert droreg.fit("mlr", X, Y, cv=2).path.errors == approx(expected.errors, rel=1e-9)
