from itertools import count, groupby

import numpy as np
import pyomo.environ as pyo
import pytest
from pytest import approx
from sklearn.metrics import mean_pinball_loss, mean_squared_error
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit

import drodata
import droreg
from droreg._util.status import Status
from droreg.formulations import formulation
from droreg.solvers.backend import SolverResult
from droreg.solvers.highs import Highs
from samples import convex_data, data_for, fit, linear_data


def fresh_fit_errors(model, X, Y, weights, radii, **options):
    order = np.argsort(X["x0"].to_numpy())
    X, Y, weights = X.iloc[order], Y.iloc[order], weights[order]
    scale = np.sqrt(np.average((Y - np.average(Y, 0, weights)) ** 2, 0, weights))
    errors = np.zeros(len(radii))
    for train, test in KFold(3, shuffle=True, random_state=4).split(X):
        for at, radius in enumerate(radii):
            result = fit(
                model, X.iloc[train], Y.iloc[train], weights=weights[train], radius=radius, **options
            )
            errors[at] += weights[test] @ np.abs((Y.iloc[test] - result.predict(X.iloc[test])) / scale).sum(
                axis=1
            )
    return errors / weights.sum()


def cap_that_follows_the_radius(model):
    model.cap = pyo.Constraint(expr=model.coef["x0", "y0"] >= 10 * model.radius)


@pytest.mark.parametrize(
    ("model", "options"), [("mlr", {}), ("convex", {}), ("mlr", {"extend": cap_that_follows_the_radius})]
)
def test_path_equals_fresh_fits_in_each_fold(model, options):
    X, Y = data_for(model, n=60)
    weights = np.random.default_rng(0).uniform(1, 2, len(X))  # Unequal weights make each fit unique.
    result = fit(model, X, Y, weights=weights, cv=3, seed=4, **options)
    expected = fresh_fit_errors(model, X, Y, weights, result.path.radii, **options)
    assert result.path.errors == approx(expected, rel=1e-3)
    assert expected[result.path.radii.index(result.radius)] == approx(expected.min(), rel=1e-3)
    assert result.fit == fit(model, X, Y, weights=weights, radius=result.radius, **options).fit


def test_a_splitter_sees_the_rows_as_given():
    seen = []
    fit(
        "mlr",
        *linear_data(),
        cv=TimeSeriesSplit(2),
        extend=lambda model: seen.append(list(model.table.index)),
    )
    assert [rows for rows, _ in groupby(seen)] == [list(range(end)) for end in (10, 20, 30)]


@pytest.mark.parametrize("cv", [1, 2.5, "many", [], [([0], [])], [([0], [99])], KFold(50)])
def test_unusable_splits_are_refused(cv):
    with pytest.raises(droreg.InputError, match=r"^cv "):
        droreg.fit("mlr", *linear_data(), cv=cv)


def test_an_extension_sees_the_radius_of_every_fit():
    seen = []
    result = fit("mlr", *linear_data(n=60), extend=lambda m: seen.append((len(m.table), m.radius.value)))
    assert sorted(seen) == sorted([(48, radius) for radius in result.path.radii] * 5 + [(60, result.radius)])


def test_the_radius_as_a_number_and_as_a_parameter_give_one_choice():
    def capped(as_number):
        def extend(model):
            radius = pyo.value(model.radius) if as_number else model.radius
            model.cap = pyo.Constraint(expr=model.coef["AIRFLOW", "STACKLOSS"] <= 1 - radius)

        return fit("mlr", drodata.example("stackloss"), extend=extend)

    assert capped(True).radius == capped(False).radius < 0.2


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda m: m.radius.set_value(0.5), "sets the radius"),
        (lambda m: m.loss.set_value(sum(m.residual(row, "y0") ** 2 for row in m.table.index)), "cv_loss="),
        (lambda m: m.loss.set_value(m.loss.expr + 0.1 * m.residual(m.table.index[0], "y0")), "cv_loss="),
        (lambda m: m.objective.set_value(m.penalty), "cv_loss="),
        (lambda m: m._residuals.deactivate(), "cv_loss="),
    ],
)
@pytest.mark.parametrize("model", ["mlr", "convex"])
def test_what_would_be_tuned_on_the_wrong_loss_is_refused(model, edit, message):
    with pytest.raises(droreg.InputError, match=message):
        droreg.fit(model, *data_for(model), extend=edit)


@pytest.mark.usefixtures("short_search")
def test_a_term_added_to_the_objective_is_tuned_like_an_extra_cost():
    def adding_to(name):
        def extend(model):
            model.component(name).expr += 0.01 * model.coef["x0", "y0"]

        return fit("mlr", *linear_data(), cv=2, extend=extend).path.errors

    assert adding_to("objective") == approx(adding_to("extra_cost"))


@pytest.mark.parametrize("weights", [None, np.arange(1.0, 31)])
def test_cv_loss_gets_the_held_out_rows_in_the_datas_units(weights):
    X, Y = data_for("convex", n=30, tied=True)
    halves, w = (np.arange(15), np.arange(15, 30)), np.ones(30) if weights is None else weights
    estimator = droreg.DROLinearRegressor(cv=[halves, halves[::-1]], cv_loss=mean_squared_error)
    result = estimator.fit(X, Y, weights).result_
    squares = np.zeros(30)
    for train, test in (halves, halves[::-1]):
        own = fit("mlr", X.iloc[train], Y.iloc[train], weights=w[train], radius=result.radius)
        squares[test] = (Y.iloc[test] - own.predict(X.iloc[test]))["y0"] ** 2
    assert min(result.path.errors) == approx(np.average(squares, weights=w), rel=1e-3)
    assert "the mean_squared_error" in str(result)


def test_a_replaced_loss_is_tuned_by_cv_loss():
    def upper_quantile(model):
        mean_residual = sum(model.residual(row, "y0") for row in model.table.index) / len(model.table)
        model.loss.expr += 0.8 * mean_residual / model.scale["y0"]

    X, Y = linear_data(n=100, K=1)
    result = fit("mlr", X, Y, extend=upper_quantile, cv_loss=lambda y, p: mean_pinball_loss(y, p, alpha=0.9))
    assert (result.predict(X) + 1e-6 < Y).mean().item() == approx(0.1, abs=0.04)
    assert result.radius < 0.1


@pytest.mark.parametrize("returned", [np.nan, None, [1, 2], "low"])
def test_a_cv_loss_that_gives_no_number_is_refused(returned):
    with pytest.raises(droreg.InputError, match="cv_loss must return one finite number"):
        droreg.fit("mlr", *linear_data(), cv_loss=lambda y, prediction: returned)


def spoilt(kind, X, y, rng):
    X, y = X.copy(), y.copy()
    if "cell" in kind:
        X[0, 0] = 1e9 if "far" in kind else 9999
    if "rows" in kind:
        X[1:3] += 20
    if "responses" in kind:
        y[-len(y) // 10 :] += 20 * y.std() * rng.choice([-1, 1], len(y) // 10)
    return X, y


@pytest.mark.parametrize(
    "kind", ["cell", "far cell", "rows", "responses", "rows and responses", "cell and responses"]
)
@pytest.mark.parametrize(("model", "d"), [("mlr", 5), ("convex", 3), ("concave", 1)])
def test_tuning_is_no_worse_than_radius_zero_under_outliers_that_are_kept(model, d, kind):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((1100, d))
    y = X.sum(axis=1) + 0.3 * rng.standard_normal(len(X))
    train = spoilt(kind, X[:100], y[:100], rng)
    tuned, plain = (
        np.abs(
            fit(model, *train, radius=radius, cv=3, outliers="keep").predict(X[100:]).ravel() - y[100:]
        ).mean()
        for radius in ("cv", 0)
    )
    assert tuned < 1.04 * plain


@pytest.mark.parametrize("whole_row", [False, True])
def test_a_mistyped_row_is_left_out_of_the_score_and_counted(whole_row):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200, 5))
    y = X.sum(axis=1) + rng.standard_normal(200)
    X[0, 0] = 9999
    if whole_row:
        X[0], y[0] = 9999, 9999
    result = fit("mlr", X, y, outliers="keep")
    assert result.path.n_outliers == 1
    assert "without 1 row far out" in str(result)
    errors = [
        np.abs(each.predict(X[1:]).ravel() - y[1:]).mean() for each in (result, fit("mlr", X, y, radius=0))
    ]
    assert errors[0] < 1.02 * errors[1]


def test_a_radius_at_which_the_solver_fails_is_skipped(monkeypatch):
    solve, calls = Highs.solve, count()
    monkeypatch.setattr(
        Highs, "solve", lambda *given: SolverResult(Status.ERROR) if next(calls) == 2 else solve(*given)
    )
    X, Y = linear_data()
    result = fit("mlr", X, Y, norm=1, cv=2, solver="highs")
    whole = fit("mlr", X, Y, norm=1, cv=2, solver="highs").path
    assert result.path.skipped == (whole.radii[2],)
    assert result.path.radii == whole.radii[:2] + whole.radii[3:]
    assert "The solver failed at 1 more" in " ".join(str(result).split())


@pytest.mark.parametrize("model", ["mlr", "convex"])
def test_a_chosen_fit_that_is_a_constant_says_so(model):
    X, Y = data_for(model)
    assert fit(model, X, Y, cv=2).notes == ()
    steady = fit(model, X, Y, cv=2, cv_loss=lambda y, prediction: prediction.std(axis=0).sum())
    assert f"the fit of {', '.join(Y)} is a constant" in steady.notes[0]


def test_few_rows_are_split_several_times():
    trained = set()
    result = fit("mlr", *linear_data(n=20), extend=lambda model: trained.add(tuple(model.table.index)))
    assert (result.path.folds, result.path.repeats, len(trained)) == (5, 3, 15 + 1)


@pytest.mark.usefixtures("short_search")
def test_folds_depend_on_the_seed_and_not_on_row_order():
    X, Y = data_for("convex", tied=True)
    path = fit("convex", X, Y).path
    assert fit("convex", X[::-1], Y[::-1]).path == path
    assert fit("convex", X, Y, seed=1).path != path


def test_noise_gets_a_large_radius_and_signal_a_small_one():
    rng = np.random.default_rng(0)
    X, noise = rng.standard_normal((40, 15)), rng.standard_normal(40)
    assert fit("mlr", X, noise).radius > 5 * fit("mlr", X, X.sum(axis=1) + 0.1 * noise).radius


def test_grid_follows_unscaled_predictors():
    X, Y = linear_data()
    plain, large = (fit("mlr", unit * X, Y, scale="none", norm=np.inf, cv=2) for unit in (1, 1000))
    assert large.path.radii == approx(1000 * np.array(plain.path.radii))


def test_the_grid_grows_until_the_best_radius_is_inside():
    rng = np.random.default_rng(0)
    base, small = rng.standard_normal((2, 60))
    X = np.column_stack([base, base + 1e-3 * small])  # Only huge coefficients reach the signal.
    result = fit("mlr", X, small + 0.05 * rng.standard_normal(60), norm=np.inf)
    assert result.path.radii[-1] <= result.radius < result.path.radii[9]
    assert min(result.path.errors) < 0.1


def test_the_grid_grows_upwards_for_pure_noise():
    rng = np.random.default_rng(3)
    result = fit("mlr", rng.standard_normal((30, 1)), rng.standard_normal(30))
    assert len(result.path.radii) > 10
    assert list(result.path.radii) == sorted(result.path.radii, reverse=True)
    assert result.radius > 1  # The usual grid starts at about 0.8.


def test_the_path_keeps_the_means_of_the_folds_fits():
    X, Y = linear_data()
    halves = np.arange(15), np.arange(15, 30)
    path = fit("mlr", X, Y, cv=[halves, halves[::-1]]).path
    own = [fit("mlr", X.iloc[rows], Y.iloc[rows], radius=path.radii[4]) for rows in halves]
    assert path.table.iloc[4][["loss", "penalty"]].tolist() == approx(
        np.mean([[each.loss, each.penalty] for each in own], axis=0), rel=1e-4
    )
    assert np.array(path.coefficients[4]) == approx((own[0].fit.coef + own[1].fit.coef) / 2, abs=1e-3)


@pytest.mark.parametrize("cv", [3, GroupKFold(3)])
@pytest.mark.usefixtures("short_search")
def test_groups_stay_together(cv):
    seen, groups = [], np.array(list("abc") * 10)
    fit(
        "mlr",
        *linear_data(),
        cv=cv,
        groups=groups,
        extend=lambda m: seen.append("".join(sorted({*groups[m.table.index]}))),
    )
    assert set(seen) == {"ab", "ac", "bc", "abc"}


@pytest.mark.usefixtures("short_search")
def test_time_folds_test_only_on_later_rows():
    X, Y = linear_data()
    assert fit("mlr", X, Y, cv="time").path == fit("mlr", X, Y, cv=TimeSeriesSplit(5)).path


@pytest.mark.usefixtures("short_search")
def test_parallel_folds_give_the_same_path():
    X, Y = linear_data()
    options = {"cv": 2, "extend": lambda model: model.coef["x0", "y0"].fix(0)}
    assert fit("mlr", X, Y, n_jobs=2, **options).path == fit("mlr", X, Y, **options).path


@pytest.mark.usefixtures("short_search")
def test_a_large_convex_fit_is_tuned_on_subsamples_and_says_so(monkeypatch):
    monkeypatch.setattr(formulation, "_FOLD_POINTS", (20, 30))
    sizes, (X, y) = [], data_for("convex", n=100)
    result = fit("convex", X, y, cv=2, extend=lambda model: sizes.append(len(model.points)))
    assert (set(sizes[:-1]), sizes[-1], result.path.subsample) == ({30}, 100, 30)
    assert "subsamples of 30 rows" in " ".join(str(result).split())
    assert fit("convex", X[::-1], y[::-1], cv=2).path == fit("convex", X, y, cv=2).path


def test_build_can_cross_validate():
    X, Y = linear_data()
    assert droreg.build("mlr", X, Y, radius="cv", cv=2).radius.value == fit("mlr", X, Y, cv=2).radius


def test_an_infeasible_fold_is_the_result():
    def impossible(model):
        model.coef["x0", "y0"].bounds = 1, 0

    result = droreg.fit("mlr", *linear_data(), extend=impossible)
    assert (result.status, result.fit, result.radius) == ("infeasible", None, None)
    assert str(result).count("in cross-validation") == 1


@pytest.mark.parametrize("model", ["convex", "mlr"])
def test_a_slow_fit_is_tuned_on_few_radii_and_loses_nothing_by_it(model, monkeypatch):
    X, Y = convex_data(n=260, d=3) if model == "convex" else linear_data(n=90, p=70)
    quick = fit(model, X, Y, cv=2)
    monkeypatch.setattr(
        type(droreg.build(model, X, Y, radius=1).droreg.formulation), "is_slow_to_solve", lambda *_: False
    )
    whole = fit(model, X, Y, cv=2)
    assert len(quick.path.radii) < len(whole.path.radii)
    assert min(quick.path.errors) == approx(min(whole.path.errors), rel=0.01)
    assert quick.gap < 1e-6
