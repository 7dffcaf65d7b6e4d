"""The solver for one predictor, against HiGHS on the full model."""

import numpy as np
import pyomo.environ as pyo
import pytest
from pytest import approx

import droreg
from droreg.solvers.chains import search
from samples import awkward_predictors, convex_data, fit, optimal


def random_case(seed):
    rng = np.random.default_rng(seed)
    x = awkward_predictors(rng, rng.integers(5, 400), 1).ravel()
    x[0] = x.max() + np.abs(x).max() * 1e-3 + 1e-3
    z = (x - x.mean()) / x.std()
    y = (
        rng.choice([0, 1, -1]) * z**2
        + rng.choice([0, 1]) * z
        + rng.choice([0, 0.01, 1]) * rng.standard_t(2, len(x))
    )
    options = {
        "radius": rng.choice([0, 1e-3, 0.1, 3]),
        "weights": rng.exponential(size=len(x)) if rng.random() < 0.3 else None,
        "increasing": ["x"] * rng.integers(2),
        "max_slope": 1 if rng.random() < 0.3 else None,
    }
    return (rng.choice(["convex", "concave"]), x, y.round() if rng.random() < 0.3 else y), options


@pytest.mark.parametrize("seed", range(40))
def test_random_problems_agree_with_highs_on_every_row(seed):
    arguments, options = random_case(seed)
    expected = fit(*arguments, **options, solver="highs", rows="all").objective
    assert fit(*arguments, **options, solver="knots").objective == approx(expected, rel=1e-6, abs=1e-8)


def middle(model):
    return list(model.points)[len(model.points) // 2 + 1]


@pytest.mark.parametrize(
    "component",
    [
        lambda m: pyo.Constraint(expr=sum(m.residual(row, "y0") for row in m.table.index) == 40),
        lambda m: pyo.Constraint(expr=m.value[m.point_at([0.3])] == -1),
        lambda m: pyo.Constraint(
            expr=m.slope[m.point_at([0.101]), "x0"] >= m.slope[m.point_at([0.1]), "x0"] + 3
        ),
        lambda m: pyo.Constraint(expr=m.secant[m.point_at([0.1001])] >= m.secant[m.point_at([0.1])] + 3),
        lambda m: pyo.Constraint(expr=m.loss + m.slope[middle(m), "x0"] <= -3),
        lambda m: pyo.Constraint(expr=m.penalty <= 0.3),
        lambda m: pyo.Constraint(expr=m.value[middle(m)] ** 2 + m.slope[middle(m), "x0"] ** 2 <= 1e-4),
        lambda m: m.value[middle(m)].fix(-1),
        lambda m: m.slope[middle(m), "x0"].setlb(2),
    ],
)
def test_an_analysts_edits_are_honoured(component):
    model = droreg.build("convex", *convex_data(n=300, d=1), radius=0.02)
    free = droreg.solve(model, "knots").objective
    model.mine = component(model)
    expected = optimal(droreg.solve(model, "highs")).objective
    assert optimal(droreg.solve(model, "knots")).objective == approx(expected, rel=1e-6)
    assert expected > free * 1.0001


def test_its_duals_are_finite_differences():
    model = droreg.build("convex", *convex_data(n=300, d=1), radius=0.02)
    model.level = pyo.Param(initialize=-1, mutable=True)
    model.mine = pyo.Constraint(expr=model.value[middle(model)] <= model.level)
    before = optimal(droreg.solve(model, "knots"))
    model.level = -1 + 1e-5
    change = droreg.solve(model, "highs").objective - before.objective
    assert before.duals.at["mine", "dual"] == approx(change / 1e-5, rel=1e-3)


def test_an_infeasible_model_names_its_conflict():
    model = droreg.build("convex", *convex_data(n=60, d=1), radius=0.02, increasing="x0")
    model.mine = pyo.Constraint(expr=model.slope[middle(model), "x0"] <= -1)
    result = droreg.solve(model, "knots")
    assert (result.status, result.conflict[0]) == ("infeasible", "mine")


def test_a_tied_response_takes_few_rounds():
    rng = np.random.default_rng(0)
    x = rng.standard_normal(4000)
    result = fit("convex", x, 1.0 * (rng.random(len(x)) < x**2 / 4), radius=1e-3)
    assert (result.solver, result.notes) == ("knots", ())
    assert result.iterations < 20


def test_auto_goes_on_with_highs_and_says_why(monkeypatch):
    monkeypatch.setattr(search, "_MAX_ROUNDS", 1)
    result = fit("convex", *convex_data(n=1100, d=1), radius=0.001)
    assert (result.solver, result.notes[0][:17]) == ("highs", "First tried knots")


def test_other_models_are_refused():
    with pytest.raises(droreg.InputError, match="one predictor"):
        droreg.fit("convex", *convex_data(), radius=0.1, solver="knots")
