"""The two-sided form, and loose tolerances, against solvers that are given the model's own rows."""

import numpy as np
import pyomo.environ as pyo
import pytest
from pytest import approx

import droreg
import reference
from droreg.formulations import limits
from droreg.formulations.terms.surface import planes
from droreg.solving.compiling import compile_model
from droreg.solving.relaxed_families import RelaxedFamilies
from samples import convex_data, fit, optimal

LOSSES = [{}, {"quantile": 0.85}, {"loss": "squared"}, {"expectile": 0.2}]


def is_relaxed(model):
    return bool(RelaxedFamilies(compile_model(model), relaxes=True))


@pytest.mark.parametrize("loss", LOSSES, ids=str)
@pytest.mark.parametrize(
    ("model", "norm", "n_linear"), [("convex", 1, 0), ("concave", 2, 0), ("concave", 1, 1)]
)
def test_it_has_the_references_optimum(model, norm, n_linear, loss):
    X, y = convex_data(n=30, d=3, sign=1 if model == "convex" else -1)
    X.iloc[:6] = X.iloc[6:12].to_numpy()  # These points are merged, and keep their values on both sides.
    built = droreg.build(model, X, y, radius=0.02, norm=norm, linear=["x2"] * n_linear, **loss)
    result = optimal(droreg.solve(built, "structured"))
    assert is_relaxed(built)
    assert not result.notes
    assert result.objective == approx(
        reference.convex(model, X, y, 0.02, norm, n_linear=n_linear, **loss), 1e-6
    )


@pytest.mark.parametrize(
    ("model", "loss", "expected"),
    [
        ("convex", {"expectile": 0.9}, False),
        ("convex", {"expectile": 0.1}, True),
        ("concave", {"expectile": 0.9}, True),
        ("concave", {"expectile": 0.1}, False),
        ("convex", {"quantile": 0.9}, True),
    ],
)
def test_it_is_not_used_where_floors_are_dear_to_move(model, loss, expected):
    assert is_relaxed(droreg.build(model, *convex_data(n=20), radius=0.02, **loss)) == expected


def loosen_one_slope(m):
    for point in list(m.points)[1:]:
        m.slope[point, "x0"].bounds = -0.5, 0.5


def add_ridge(m):
    m.extra_cost.expr = 1e-3 * sum(slope**2 for slope in m.slope.values())


def drop_a_residual(m):
    m._residuals[3].deactivate()


@pytest.mark.parametrize(
    ("edit", "stays_relaxed"),
    [
        (lambda m: m.value[3].fix(0), True),
        (lambda m: m.add_component("mine", pyo.Constraint(expr=m.value[1] + m.slope[2, "x0"] >= 9)), True),
        (lambda m: m.value[m.point_at([0.1, 0.2])].setlb(3), True),
        (lambda m: m.add_component("mine", pyo.Constraint(expr=m.penalty <= 0.5)), True),
        (loosen_one_slope, False),
        (add_ridge, False),
        (drop_a_residual, False),
    ],
)
def test_it_is_used_only_where_it_is_exact(edit, stays_relaxed):
    model = droreg.build("convex", *convex_data(n=60), radius=0.02)
    free = droreg.solve(model, "structured").objective
    edit(model)
    expected = optimal(droreg.solve(model, "clarabel")).objective
    result = optimal(droreg.solve(model, "structured"))
    assert is_relaxed(model) == stays_relaxed
    assert not any("tried" in note for note in result.notes)
    assert result.objective == approx(expected, rel=1e-6)
    assert expected != approx(free, rel=1e-5)


def test_its_duals_are_the_models():
    model = droreg.build("convex", *convex_data(n=60), radius=0.02)
    model.mine = pyo.Constraint(expr=model.value[1] >= 9)
    ours, simplex = (droreg.solve(model, solver) for solver in ("structured", "highs"))
    assert ours.duals.at["mine", "dual"] == approx(simplex.duals.at["mine", "dual"], rel=1e-5)
    pairs = ours.duals.index.str.startswith("convexity")
    assert (ours.duals["dual"] * ours.slacks["slack"])[pairs].abs().sum() < 1e-6


@pytest.mark.parametrize("solver", ["structured", "highs"])
@pytest.mark.parametrize("options", [{}, {"norm": 2}, {"quantile": 0.8, "increasing": "x0"}], ids=str)
def test_a_loose_tolerance_gives_a_convex_fit_and_a_true_bound_in_fewer_steps(solver, options):
    X, y = convex_data(n=150, d=3)
    exact, loose = (
        fit("convex", X, y, radius=0.02, solver=solver, tolerance=t, **options) for t in (1e-6, 1e-2)
    )
    assert loose.iterations < exact.iterations
    assert loose.lower_bound <= exact.objective * (1 + 1e-8) <= loose.objective * (1 + 1e-6)
    assert loose.gap <= 0.0101 * loose.objective
    points, values, slopes = loose.fit.points, loose.fit.values, loose.fit.slopes
    planes = values[:, None] + np.einsum("ik,ijk->ij", slopes, points - points[:, None])
    assert (planes - values).max() < 1e-5


def test_a_loose_tolerance_does_not_loosen_an_analysts_row():
    model = droreg.build("convex", *convex_data(n=220), radius=0.02, tolerance=0.01)
    model.mine = pyo.Constraint(expr=model.value[1] + model.value[2] == 3)
    optimal(droreg.solve(model))
    assert model.mine() == approx(3, abs=1e-3)


def test_the_limit_on_points_names_the_tolerance_that_would_do(monkeypatch):
    monkeypatch.setattr(limits, "MAX_EXACT_POINTS", 20)
    with pytest.raises(droreg.InputError, match=r"limited to 20 distinct points.*tolerance of 0\.001"):
        droreg.fit("convex", *convex_data(n=25), radius=0.1)
    assert len(fit("convex", *convex_data(n=25), radius=0.1, tolerance=1e-3).fit.points) == 25


@pytest.mark.parametrize("tile", [7, 40, 4096])
def test_the_tiled_scan_matches_the_whole_product(tile, monkeypatch):
    monkeypatch.setattr(planes, "_TILE", tile)
    rng = np.random.default_rng(tile)
    left, right = rng.standard_normal((30, 4)), rng.standard_normal((4, 83))
    is_skipped = rng.random((30, 83)) < 0.5
    whole = np.where(is_skipped, np.inf, left @ right)
    places, least = planes.least_products(left, right, np.argwhere(is_skipped))
    assert places.tolist() == whole.argmin(axis=1).tolist()
    assert least == approx(whole.min(axis=1))
