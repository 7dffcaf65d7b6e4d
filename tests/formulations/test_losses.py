"""Quantile, squared and expectile losses, against CVXPY, scikit-learn and closed forms."""

import numpy as np
import pyomo.environ as pyo
import pytest
from pytest import approx
from scipy.stats import expectile
from sklearn.linear_model import LinearRegression, QuantileRegressor
from sklearn.metrics import mean_pinball_loss, root_mean_squared_error

import drodata
import droreg
import reference
from readers import solve_file
from samples import LINEAR, MODELS, convex_data, data_for, fit, linear_data, optimal

pytestmark = pytest.mark.usefixtures("short_search")
LOSSES = [{"quantile": 0.85}, {"quantile": 0.2}, {"loss": "squared"}, {"expectile": 0.8}]
each_loss = pytest.mark.parametrize("loss", LOSSES, ids=str)


def sample(model, loss, **sizes):
    X, Y = data_for(model, **sizes)
    return X, Y[["y0"]] if model == "exact" and "quantile" not in loss else Y


@each_loss
@pytest.mark.parametrize("norm", [1, 2, np.inf, 3])
@pytest.mark.parametrize("model", MODELS)
def test_optimum_matches_the_reference(model, norm, loss):
    X, Y = sample(model, loss, n=16)
    weights = np.arange(1, 17)
    result = fit(model, X, Y, radius=0.05, norm=norm, weights=weights, **loss)
    assert result.objective == approx(reference.optimum(model, X, Y, 0.05, p=norm, weights=weights, **loss))
    assert result.objective == approx(result.loss + 0.05 * result.penalty)


@pytest.mark.parametrize("loss", LOSSES[1:], ids=str)
@pytest.mark.parametrize("model", ["mlr", "concave"])
def test_every_solver_finds_it(model, loss, solver):
    X, Y = sample(model, loss, n=12)
    result = fit(model, X, Y, radius=0.05, norm=1, solver=solver, **loss)
    assert result.objective == approx(reference.optimum(model, X, Y, 0.05, p=1, **loss), rel=3e-6)


@each_loss
@pytest.mark.parametrize(
    ("model", "sizes"),
    [("mlr", {"n": 400, "p": 2}), ("convex", {"n": 60, "d": 2}), ("convex", {"n": 60, "d": 1})],
)
def test_the_fast_paths_find_it(model, sizes, loss):
    X, Y = sample(model, loss, **sizes)
    result = fit(model, X, Y, radius=0.02, **loss)
    assert result.objective == approx(reference.optimum(model, X, Y, 0.02, **loss))
    assert result.notes == ()


@pytest.mark.parametrize("norm", [1, 2])
def test_structured_takes_a_long_cone_in_as_few_steps_as_an_lp(norm):
    X, y = convex_data(n=150, d=3)
    squared, absolute = (
        fit("convex", X, y, radius=0.01, norm=norm, solver="structured", loss=loss)
        for loss in ("squared", "absolute")
    )
    assert squared.cone == "native"
    assert squared.iterations < 2 * absolute.iterations
    assert squared.objective == approx(
        fit("convex", X, y, radius=0.01, norm=norm, loss="squared", solver="clarabel").objective
    )


def test_structured_keeps_the_squares_a_cone_beside_a_norm_that_needs_cuts():
    X, y = convex_data(n=30)
    result = fit("convex", X, y, radius=0.01, norm=3, solver="structured", loss="squared")
    assert result.cone == "mixed"
    assert result.objective == approx(reference.convex("convex", X, y, 0.01, p=3, loss="squared"))


@pytest.mark.parametrize("tau", [0.02, 0.7, 0.99])
@pytest.mark.parametrize("solver", ["auto", "highs", "structured"])
def test_a_tall_expectile_fit_needs_few_rows_and_honours_an_edit(tau, solver, tmp_path):
    X, Y = linear_data(n=1500, p=3, K=2)
    model = droreg.build("decomp", X, Y, radius=0.02, expectile=tau)
    model.mine = pyo.Constraint(expr=model.coef["x0", "y1"] == 1)
    result = optimal(droreg.solve(model, solver))
    expected = reference.linear("decomp", X, Y, 0.02, expectile=tau, extra=lambda coef, _: [coef[0, 1] == 1])
    assert result.objective == approx(expected, rel=1e-6)
    if solver == "auto":
        assert result.rounds <= 3
        droreg.write(model, tmp_path / "m.lp", rows="generated")
        assert len((tmp_path / "m.lp").read_text().splitlines()) < len(X)
        assert solve_file("highs", tmp_path / "m.lp")[0] == approx(expected, rel=1e-5)


@pytest.mark.parametrize(("tau", "line"), [(0.1, (110.14157, 0.40176576)), (0.9, (67.350872, 0.68629948))])
def test_radius_zero_is_quantile_regression(tau, line):
    data = drodata.example("engel")
    ours = droreg.DROLinearRegressor(radius=0, quantile=tau).fit(data.X, data.Y["foodexp"])
    theirs = QuantileRegressor(quantile=tau, alpha=0).fit(data.X, data.Y["foodexp"])
    assert (ours.intercept_, *ours.coef_) == approx(line, rel=1e-6)
    assert ours.coef_ == approx(theirs.coef_, rel=1e-6)


@pytest.mark.parametrize(("n", "p"), [(30, 4), (5000, 10)])
def test_radius_zero_is_least_squares(n, p):
    X, Y = linear_data(n=n, p=p)
    X["x0"] += 1e6
    ours = droreg.DROLinearRegressor(radius=0, loss="squared").fit(X, Y)
    assert ours.coef_ == approx(LinearRegression().fit(X, Y).coef_, abs=1e-5)


def test_a_constant_fit_is_the_samples_expectile():
    X, Y = linear_data(K=1)
    result = fit("mlr", X, Y, radius=100, norm=np.inf, expectile=0.9)
    assert result.predict(X) == approx(expectile(Y["y0"], alpha=0.9), rel=1e-4)


@each_loss
@pytest.mark.parametrize("model", ["mlr", "convex"])
def test_it_is_exported_and_read_back(model, loss, tmp_path):
    built = droreg.build(model, *sample(model, loss, n=12), radius=0.05, norm=1, **loss)
    expected = optimal(droreg.solve(built)).objective
    droreg.write(built, tmp_path / "m.lp")
    objective, values = solve_file("highs", tmp_path / "m.lp")
    assert objective == approx(expected, rel=2e-6)
    assert optimal(droreg.verify(built, tmp_path / "m.lp", values)).objective == approx(expected, rel=2e-6)


@each_loss
@pytest.mark.parametrize("model", ["mlr", "concave"])
def test_an_edit_is_honoured_and_cross_validated(model, loss, tmp_path):
    X, Y = sample(model, loss, n=20)

    def unbiased(m):
        m.unbiased = pyo.Constraint(expr=sum(m.residual(row, "y0") for row in m.table.index) == 0)

    result = fit(model, X, Y, cv=2, extend=unbiased, **loss)
    assert result.predict(X)[:, 0].mean() == approx(Y["y0"].mean(), abs=1e-5)
    assert not result.edits.replaces_loss
    result.save(tmp_path / "fit.json")
    assert droreg.load(tmp_path / "fit.json") == result


@pytest.mark.parametrize(
    ("loss", "score"),
    [
        ({"quantile": 0.9}, lambda y, fit: 2 * mean_pinball_loss(y, fit, alpha=0.9)),
        ({"loss": "squared"}, root_mean_squared_error),
    ],
)
def test_cross_validation_scores_the_models_own_loss(loss, score):
    X, Y = linear_data(K=1, n=60)
    ours, theirs = (fit("mlr", X, Y, scale="none", cv_loss=given, **loss).path for given in (None, score))
    assert ours.errors[:8] == approx(theirs.errors[:8])


@pytest.mark.parametrize("loss", [{"quantile": 0.95}, {"loss": "squared"}], ids=str)
def test_one_wild_predictor_does_not_make_the_fit_a_constant(loss):
    X, Y = linear_data(K=1, n=150, p=2)
    Y["y0"] += 5 * X["x1"]
    clean = fit("mlr", X, Y, **loss)
    X.loc[0, "x0"] = 1e5
    assert fit("mlr", X, Y, **loss).fit.coef[1] == approx(clean.fit.coef[1], rel=0.2)


@pytest.mark.parametrize(
    ("model", "K", "loss", "meaning"),
    [
        ("mlr", 1, {"quantile": 0.9}, "worst case"),
        ("exact", 3, {"quantile": 0.2}, "worst case"),
        ("decomp", 1, {"loss": "squared"}, "worst case"),
        ("convex", 1, {}, "worst case"),
        ("convex", 1, {"quantile": 0.3}, "worst case"),
        ("concave", 1, {"quantile": 0.7}, "worst case"),
        ("mlr", 3, {"loss": "squared"}, "upper bound"),
        ("mlr", 1, {"expectile": 0.7}, "upper bound"),
        ("convex", 1, {"quantile": 0.7}, "upper bound"),
        ("concave", 1, {"loss": "squared"}, "upper bound"),
    ],
)
@pytest.mark.parametrize("norm", [1, 2])
def test_the_objective_is_the_worst_case_where_the_result_says_so(model, K, loss, meaning, norm):
    X, Y = linear_data(K=K) if model in LINEAR else data_for(model)
    result = fit(model, X, Y, radius=0.05, norm=norm, scale="none", **loss)
    assert result.objective_meaning == meaning
    assert ("an upper bound on the worst-case" in str(result)) == (meaning == "upper bound")
    curve = droreg.stress(result, X, Y, shifts=[0.05])
    assert curve.attrs["is_upper_bound"] == (meaning == "upper bound")
    if meaning == "upper bound":
        with pytest.raises(droreg.InputError, match="only a bound"):
            droreg.worst_case(result, X, Y)
        return

    # The distribution lies within the radius, and the loss under it is the objective.
    worst = droreg.worst_case(result, X, Y)
    table = worst.table
    moves = table.to_numpy() - X.join(Y).loc[table.index.get_level_values("row")].to_numpy()
    power = 2 if "loss" in loss else 1
    assert (worst.weights @ np.linalg.norm(moves, norm, axis=1) ** power) ** (1 / power) == approx(0.05)
    residuals = table[Y.columns].to_numpy() - result.predict(table[X.columns])
    assert reference.mean_loss(residuals, worst.weights, **loss).value == approx(result.objective, rel=3e-6)
    assert curve.at[0.05, "fit"] == approx(result.objective)


def test_bounds_carry_the_quantiles_factor_and_are_refused_under_squares():
    X, Y = linear_data(K=1)
    result = fit("mlr", X, Y, radius=0.1, quantile=0.9, scale="none")
    plain = np.linalg.norm([*result.fit.coef.ravel(), 1, *result.fit.intercept])
    assert droreg.bounds(result, X, Y).penalty_bound == approx(1.8 * plain)
    with pytest.raises(droreg.InputError, match="do not hold for the root mean square"):
        droreg.bounds(fit("mlr", X, Y, radius=0.1, loss="squared"), X, Y)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("mlr", {"quantile": 1}, "between 0 and 1"),
        ("mlr", {"quantile": 90}, "between 0 and 1"),
        ("mlr", {"quantile": [0.1, 0.1]}, "different ones"),
        ("mlr", {"expectile": []}, "between 0 and 1"),
        ("mlr", {"quantile": 0.1, "loss": "squared"}, "loss of its own"),
        ("mlr", {"quantile": 0.1, "expectile": 0.2}, "loss of its own"),
        ("exact", {"loss": "squared"}, "several responses has no exact model"),
        ("mlr", {"linear": "x0"}, "for the convex, concave, additive and distance"),
    ],
)
def test_what_names_no_model_is_refused(model, options, message):
    with pytest.raises(droreg.InputError, match=message):
        droreg.fit(model, *linear_data(), radius=0.1, **options)
