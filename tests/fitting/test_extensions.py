"""Quadratic terms, an analyst's lazy rows, and extensions on their way to folds and estimators."""

import pickle

import cvxpy as cp
import numpy as np
import pyomo.environ as pyo
import pytest
from pytest import approx
from sklearn.base import clone

import droreg
import reference
from droreg.lazy import Family, Lazy, Rows, norm_bound
from samples import convex_data, fit, linear_data, optimal


def test_ridge_term(solver):
    X, Y = linear_data(n=15, K=1)
    model = droreg.build("mlr", X, Y, radius=0, scale="none", norm=1)
    model.extra_cost += 0.3 * sum((coef - 1) ** 2 for coef in model.coef.values())
    B, a = cp.Variable(4), cp.Variable()
    expected = reference.minimum(
        cp.mean(cp.abs(Y["y0"].to_numpy() - X.to_numpy() @ B - a)) + 0.3 * cp.sum_squares(B - 1), []
    )
    result = optimal(droreg.solve(model, solver))
    assert (result.objective, result.loss + result.extra_cost) == approx((expected, expected), rel=1e-6)


def test_least_squares_as_an_objective_of_ones_own():
    X, Y = linear_data(K=1)
    X, Y = X * [1e4, 1, 1e-4, 1] + 100, Y * 30 + 1000
    model = droreg.build("mlr", X, Y, radius=0)
    model.objective.expr = sum((model.residual(row, "y0") / model.scale["y0"]) ** 2 for row in X.index) / len(
        X
    )
    design = np.column_stack([(X - X.mean()) / X.std(), np.ones(len(X))])
    expected = np.linalg.lstsq(design, Y)[1].item() / len(X) / Y.var(ddof=0).item()
    assert optimal(droreg.solve(model)).objective == approx(expected, rel=1e-6)


@pytest.mark.parametrize("seed", range(8))
def test_random_convex_quadratic_constraints(seed):
    rng, (X, Y) = np.random.default_rng(seed), linear_data(seed, K=1)
    L, centre, tilt = (
        rng.standard_normal((rng.integers(1, 6), 4)),
        rng.standard_normal(4),
        rng.standard_normal(4),
    )
    model = droreg.build("mlr", X, Y, radius=0.05)
    coef = np.array(list(model.coef.values()), dtype=object)
    model.bowl = pyo.Constraint(expr=sum((L @ (coef - centre)) ** 2) <= 0.1 + tilt @ (coef - centre))
    expected = reference.linear(
        "mlr",
        X,
        Y,
        0.05,
        extra=lambda B, _: [cp.sum_squares(L @ (B[:, 0] - centre)) <= 0.1 + tilt @ (B[:, 0] - centre)],
    )
    assert optimal(droreg.solve(model, ["highs", "clarabel"][seed % 2])).objective == approx(
        expected, rel=1e-6
    )


def test_a_square_that_loses_its_digits_is_refused():
    model = droreg.build("mlr", *linear_data(K=1), radius=0.05)
    model.near = pyo.Constraint(expr=(model.intercept["y0"] - 1.7e9) ** 2 <= 1)
    with pytest.raises(droreg.InputError, match="near squares numbers so large"):
        droreg.solve(model)


def test_a_fixed_variable_may_multiply_another():
    X, Y = linear_data(K=1)
    model = droreg.build("mlr", X, Y, radius=0.05)
    model.price = pyo.Var()
    model.price.fix(2)
    model.spend = pyo.Constraint(expr=model.price * model.coef["x0", "y0"] >= 6)
    result = optimal(droreg.solve(model))
    assert result.objective == approx(reference.linear("mlr", X, Y, 0.05, extra=lambda B, _: [B[0] >= 3]))
    assert model.price.fixed
    assert np.isnan(result.reduced_costs.at["price", "reduced_cost"])


class SlopeGap(Family):
    """The first slope is at least the second less a half, at every point."""

    def __init__(self, model):
        self.variables = list(model.slope.values())

    def __len__(self):
        return len(self.variables) // 2

    def batch(self, keys):
        return Rows.of(np.column_stack([2 * keys, 2 * keys + 1]), [1, -1], lower=-0.5)


def test_lazy_rows_give_the_canonical_slopes_of_stated_ones(tmp_path):
    X, y = convex_data()
    lazy, stated = (droreg.build("convex", X, y, radius=0.02) for _ in range(2))
    lazy.gap = Lazy(SlopeGap)
    stated.gap = pyo.Constraint(stated.points, rule=lambda m, i: m.slope[i, "x0"] - m.slope[i, "x1"] >= -0.5)
    first, second = optimal(droreg.solve(lazy)), optimal(droreg.solve(stated))
    assert (first.notes, second.notes) == ((), ())
    assert first.fit.slopes == approx(second.fit.slopes, abs=1e-6)
    assert droreg.write(lazy, tmp_path / "a.lp").n_rows == droreg.write(stated, tmp_path / "b.lp").n_rows


def test_a_norm_on_some_slopes_leaves_the_others_canonical():
    X, y = convex_data()
    model = droreg.build("convex", X, y, radius=0.02)
    model.near = norm_bound(rule=lambda m: ([m.slope[0, "x0"] - 3, m.slope[0, "x1"] + 3], 0.1), order=2)
    result = optimal(droreg.solve(model))
    assert np.hypot(model.slope[0, "x0"].value - 3, model.slope[0, "x1"].value + 3) <= 0.1 + 1e-6
    assert all(note.startswith("1 of 25") for note in result.notes)


def test_a_family_with_the_wrong_number_of_rows_is_refused():
    class Careless(SlopeGap):
        def batch(self, keys):
            return super().batch(self.every())

    model = droreg.build("convex", *convex_data(), radius=0.02)
    model.gap = Lazy(Careless)
    with pytest.raises(droreg.InputError, match="gap gave 25 constraints for 1 keys"):
        droreg.solve(model)


@pytest.mark.parametrize("estimator", [droreg.DROLinearRegressor, droreg.DROConvexRegressor])
def test_an_extension_file_reaches_every_fold_of_an_estimator(estimator, tmp_path, capsys):
    path = tmp_path / "extension.py"
    path.write_text(
        "import pyomo.environ as pyo\n"
        "def extend(model):\n"
        "    print(len(model.table))\n"
        "    total = sum(model.residual(row, 'y0') for row in model.table.index)\n"
        "    model.high = pyo.Constraint(expr=total == -50)\n"
    )
    X, y = convex_data(n=12)
    fitted = pickle.loads(pickle.dumps(clone(estimator(cv=3, extend=str(path))).fit(X, y["y0"])))
    assert capsys.readouterr().out.split() == ["8"] * 12 * len(fitted.result_.path.radii) + ["12"]
    assert (y["y0"] - fitted.predict(X)).sum() == approx(-50)


def test_a_conflict_in_a_fold_is_named():
    def impossible(model):
        model.coef.setub(0)
        model.floor = pyo.Constraint(expr=model.coef["x0", "y0"] >= 1)

    result = droreg.fit("mlr", *linear_data(), extend=impossible)
    assert (result.status, result.conflict) == ("infeasible", ("floor", "the bounds of coef[x0,y0]"))
    assert fit("mlr", *linear_data(), radius=0.1).conflict == ()
