import tracemalloc

import numpy as np
import pyomo.environ as pyo
import pytest
from pytest import approx

import droreg
import reference
from droreg.formulations.terms.surface.planes import Planes
from samples import NORMS, convex_data, data_for, fit, optimal


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize(("model", "d"), [("convex", 1), ("concave", 1), ("convex", 2), ("concave", 3)])
def test_optimum_matches_a_conic_solver_on_all_pairs(model, d, norm):
    X, y = data_for(model, d=d)
    result = fit(model, X, y, radius=0.03, norm=norm)
    assert result.objective == approx(reference.convex(model, X, y, 0.03, norm), rel=1e-7)
    assert result.loss == approx(((y - result.predict(X)) / y.std(ddof=0)).abs().mean().item())
    assert result.notes == ()


@pytest.mark.parametrize("norm", [1, 2, np.inf])
def test_weights_costs_bounds_and_cap(norm):
    X, y = convex_data(1, d=3)
    weights = np.random.default_rng(0).choice([0, 1, 5], len(X))
    result = fit(
        "convex", X, y, radius=0.02, norm=norm, weights=weights, cost={"x0": 3, "x2": np.inf},
        increasing="x0", decreasing=["x1"], slope={"x2": (-0.5, None)}, max_slope=0.6,
    )  # fmt: skip
    expected = reference.convex(
        "convex", X, y, 0.02, norm, weights=weights, cost=[3, 1, np.inf], cap=0.6,
        extra=lambda _, slopes: [slopes[:, 0] >= 0, slopes[:, 1] <= 0, slopes[:, 2] >= -0.5],
    )  # fmt: skip
    assert result.objective == approx(expected, rel=1e-7)
    assert (result.fit.slopes * [1, -1, 1] >= [-1e-12, -1e-12, -0.5 - 1e-12]).all()


@pytest.mark.parametrize(
    ("model", "d", "rows"), [("convex", 2, 40 * 39), ("concave", 3, 40 * 39), ("concave", 1, 3 * 39)]
)
def test_generation_agrees_with_the_full_form(model, d, rows):
    X, y = data_for(model, n=40, d=d)
    generated = fit(model, X, y, radius=0.01)
    full = droreg.build(model, X, y, radius=0.01, rows="all")
    assert len(full.convexity.row) == rows
    assert optimal(droreg.solve(full)).objective == approx(generated.objective, rel=1e-8)
    pyo.assert_optimal_termination(pyo.SolverFactory("highs").solve(full))
    assert pyo.value(full.objective) == approx(generated.objective, rel=1e-7)


@pytest.mark.parametrize("solver", ["highs", "appsi_highs"])
def test_lazy_model_does_not_pass_for_a_fit_elsewhere(solver):
    with pytest.raises(ValueError, match="use_droreg_solve_or_build_with_rows_all"):
        pyo.SolverFactory(solver).solve(droreg.build("convex", *convex_data(), radius=0.1))


def test_square_root_is_concave_and_not_convex():
    x = np.arange(1.0, 21)
    concave = fit("concave", x, np.sqrt(x), radius=0)
    assert concave.loss == approx(0, abs=1e-9)
    assert fit("convex", x, np.sqrt(x), radius=0).loss > 0.05
    assert concave.predict(x + 0.5) == approx(-fit("convex", x, -np.sqrt(x), radius=0).predict(x + 0.5))


def test_repeated_points_are_merged_and_their_responses_kept_apart():
    model = droreg.build("convex", [0, 0, 1, 1], [0, 1, 0, 1], radius=0, scale="none")
    assert list(model.points) == [0, 2]
    assert [model.point_of[row] for row in range(4)] == [0, 0, 2, 2]
    assert optimal(droreg.solve(model)).loss == approx(0.5)


def test_tiny_gaps_in_one_predictor_do_not_break_convexity():
    rng = np.random.default_rng(0)
    x, y = np.repeat(np.linspace(0, 1, 20), 2), rng.standard_normal(40)
    nearly = fit("convex", x + np.tile([0, 1e-11], 20), y, radius=0.001)
    assert nearly.objective == approx(reference.convex("convex", x, y, 0.001), rel=1e-7)


def test_pairs_are_scanned_without_a_square_array():
    X, y = convex_data(n=4000)
    family = droreg.build("convex", X, y, radius=0.1).convexity.family()
    values = np.random.default_rng(0).standard_normal(len(family.variables))
    tracemalloc.start()
    keys = family.find(values, 0.0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(keys) > 4000
    assert peak < 4000**2  # an eighth of one such array


@pytest.mark.parametrize("d", [1, 3])
def test_envelope_equals_the_plain_maximum(d):
    rng = np.random.default_rng(d)
    points, values, X = (
        rng.standard_normal((700, d)),
        rng.standard_normal(700),
        3 * rng.standard_normal((900, d)),
    )
    slopes = (2 * points).round(1)  # many are parallel
    expected = (values + np.einsum("mnd,nd->mn", X[:, None] - points, slopes)).max(axis=1)
    assert Planes(points, values, slopes).envelope(X) == approx(expected)


@pytest.mark.parametrize("rows", ["generated", "all"])
@pytest.mark.parametrize("d", [1, 2])
def test_point_at_pins_the_fit_outside_the_data(d, rows):
    X, y = data_for("concave", d=d)
    far = [6.0] * d
    model = droreg.build("concave", X, y, radius=0.01, scale="none", rows=rows)
    assert model.point_at(X.iloc[3]) == 3
    model.value[model.point_at(far)].fix(-2)
    result = optimal(droreg.solve(model))
    assert result.predict([far]).item() == approx(-2)
    expected = reference.convex(
        "concave", np.vstack([X, far]), np.append(y, 0), 0.01, scale="none",
        weights=[1] * len(X) + [1e-12], extra=lambda values, _: [values[-1] == -2],
    )  # fmt: skip
    assert result.objective == approx(expected, rel=1e-7)


def test_rule_radius_counts_distinct_rows():
    X, y = convex_data(n=32)
    assert fit("convex", np.vstack([X, X]), np.vstack([y, y]), radius="rule").radius == approx(0.25)


def test_absurd_listing_is_refused():
    with pytest.raises(droreg.InputError, match="8,997,000 rows"):
        droreg.build("convex", *convex_data(n=3000), radius=0.1, rows="all")
