"""What follows a fit is as true as its optimum. Only public names are used."""

import itertools
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyomo.environ as pyo
import pytest
from click.testing import CliRunner
from pytest import approx
from scipy import sparse
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.metrics import mean_pinball_loss, r2_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score

import drodata
import droreg
from droreg import DROConvexRegressor, DROLinearRegressor
from droreg._util import deadline
from droreg.cli import main
from paths import SAVED
from samples import convex_data, fit, linear_data

pytestmark = pytest.mark.usefixtures("short_search")
ENGEL = drodata.example("engel")


@pytest.fixture(params=["highs", "cbc", "glpk"])
def optimise(request, need):
    """Return the best y of an embedded fit, on a solver at its defaults. `rows(block)` are the user's."""

    def optimise(result, sense, rows):
        plan = pyo.ConcreteModel()
        plan.fit = droreg.embed(result)
        plan.rows = pyo.ConstraintList(rule=lambda _: iter(rows(plan.fit)))
        plan.goal = pyo.Objective(expr=sum(plan.fit.y.values()), sense=sense)
        pyo.assert_optimal_termination(pyo.SolverFactory(need(request.param)).solve(plan))
        return plan.goal()

    return optimise


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(main, line, catch_exceptions=False)


def test_an_embedded_curve_of_dollars(optimise):
    rng = np.random.default_rng(0)
    gdp = pd.DataFrame({"gdp": 10 ** rng.uniform(9, 13.3, 80)})
    result = fit("concave", gdp, 7 * np.log10(gdp["gdp"].to_numpy()) + rng.normal(-7, 1, 80), radius=1e-4)
    best = optimise(result, pyo.maximize, lambda block: [block.x["gdp"] <= 1e12])
    assert best == approx(result.predict([1e12]).item(), abs=1e-5)
    best = optimise(result, pyo.maximize, lambda block: [block.x["gdp"] >= 1e12])
    assert best == approx(result.predict(gdp).max(), abs=1e-5)


def test_an_embedded_line_of_milliseconds(optimise):
    times = pd.DataFrame({"time": 1.7e12 + 8.64e8 * np.arange(300)})
    result = fit("mlr", times, np.linspace(10, 12, 300), radius=0)
    assert optimise(result, pyo.maximize, lambda block: [block.x["time"] <= times["time"][299]]) == approx(12)


def test_planes_that_all_but_tie_are_told_apart(optimise):
    x = np.linspace(-1, 1, 200)
    result = fit("convex", x, x**2, radius=0)
    for at in (0.3, -0.77):
        least = optimise(result, pyo.minimize, lambda block, at=at: [block.x["x"] == at])
        assert least == approx(result.predict([at]).item(), abs=1e-7)


@pytest.mark.parametrize("model", ["mlr", "convex"])
def test_droreg_solves_a_plan_in_any_units(model):
    X, y = convex_data()
    X, y = X * [1e-9, 1e12] + [0, 1e15], 1e-9 * y
    result = fit(model, X, y, radius=0.01)
    plan = pyo.ConcreteModel()
    plan.fit = block = droreg.embed(result)
    plan.at = pyo.Constraint(list(X), rule=lambda _, j: block.x[j] == X[j].mean())
    plan.goal = pyo.Objective(expr=block.y["y0"])
    assert droreg.solve(plan).objective == approx(result.predict([X.mean()]).item(), rel=1e-6, abs=0)
    assert block.centre["x1"] + block.unit["x1"] * block.scaled_x["x1"].value == approx(X["x1"].mean())


@pytest.mark.parametrize("name", ["v1-linear", "v1-convex", "v2-convex", "v3-extended"])
def test_an_older_saved_fit_embeds(name, optimise):
    result = droreg.load(SAVED / f"{name}.json")
    least = optimise(result, pyo.minimize, lambda block: [each == 0.5 for each in block.x.values()])
    assert least == approx(result.predict([0.5]).sum())


def test_levels_are_in_order_whichever_way_they_are_asked_for():
    result = fit("mlr", ENGEL, quantile=[0.1, 0.9], radius=0)
    rows, expected = pd.DataFrame({"income": [50, 1000]}), [[101.7, 130.2], [511.9, 753.7]]
    assert result.predict(rows) == approx(np.array(expected), abs=0.05)
    report = droreg.by_row(result, rows)
    assert report.filter(like="fitted").to_numpy() == approx(result.predict(rows))
    steps = result.predict(rows + 1) - result.predict(rows)
    assert report.filter(like="slope[").to_numpy() == approx(steps)
    intervals = droreg.bootstrap(result, ENGEL, at=rows, draws=39).filter(like="prediction[0", axis="index")
    assert intervals["estimate"].tolist() == approx(result.predict(rows)[0])
    assert (intervals[["estimate", "lower", "upper"]].diff().iloc[1] >= 0).all()


def test_a_loose_tolerance_loosens_no_row():
    X, y = convex_data(seed=2, n=120, d=3)
    result = fit("convex", X, y, quantile=[0.45, 0.5, 0.55], radius=0.003, tolerance=0.01)
    by_level = np.array([part.predict(X) for part in result.parts.values()])
    assert np.diff(by_level, axis=0).min() > -1e-6 * np.ptp(y)
    assert result.max_violation <= 1e-6


@pytest.mark.parametrize(
    ("model", "options", "given", "side"),
    [
        ("convex", {"quantile": 0.1}, None, "cost"),
        ("mlr", {"expectile": 0.1}, None, "cost"),
        ("convex", {"quantile": 0.9}, None, "output"),
        ("convex", {"quantile": 0.5}, None, "cost"),
        ("concave", {"quantile": 0.5}, None, "output"),
        ("convex", {"quantile": 0.1}, "output", "output"),
        ("mlr", {}, "cost", "cost"),
    ],
)
def test_efficiency_is_below_one_for_the_worse_side(model, options, given, side):
    result = fit(model, ENGEL, radius=0.01, **options)
    report = droreg.by_row(result, ENGEL, side=given)
    ratios = ENGEL.Y.to_numpy() / result.predict(ENGEL.X)
    assert set(report["side"]) == {side}
    assert report["efficiency"].to_numpy() == approx(ratios.ravel() ** (-1 if side == "cost" else 1))


def test_efficiency_is_empty_unless_both_amounts_are_positive():
    result = fit("mlr", [1, 2, 3], [1, 2, 3], radius=0, quantile=0.9)
    report = droreg.by_row(result, [-2, -2, 2, 2, 2], [-8, 1, -1, 0, 1])
    assert report["efficiency"].tolist() == approx([np.nan] * 4 + [0.5], nan_ok=True)
    with pytest.raises(droreg.InputError, match="side must be"):
        droreg.by_row(result, [1], side="input")


def test_the_command_takes_a_side(command):
    command("fit mlr example:engel --radius 0.01 --quantile 0.1 --quantile 0.9 -o fit.json")
    for flag, sides in (("", ["cost", "output"]), ("--side cost", ["cost", "cost"])):
        command(f"explain fit.json example:engel --by-row rows.csv {flag}")
        assert pd.read_csv("rows.csv").filter(like="side").iloc[0].tolist() == sides


def test_slopes_that_time_cut_short_are_not_called_optimal(monkeypatch):
    X, y = convex_data(n=30)
    whole = fit("convex", X, y, radius=0)
    statuses = set()
    for limit in itertools.count(1, 2):
        monkeypatch.setattr(deadline, "perf_counter", itertools.count().__next__)
        result = droreg.fit("convex", X, y, radius=0, time_limit=limit)
        if result.status == "optimal":
            break
        statuses.add((result.status, "canonical" in result.message))
    assert statuses == {("time_limit", False), ("time_limit", True)}
    assert (result.penalty, result.notes) == (approx(whole.penalty), ())


@pytest.mark.parametrize("norm", [1, 2])
@pytest.mark.parametrize("d", [1, 2])
def test_a_flat_fit_allows_only_flat_slopes(d, norm):
    X, y = np.hsplit(np.random.default_rng(0).normal(size=(40, d + 1)), [d])
    result = fit("concave", X, y, radius=3, loss="squared", norm=norm)
    assert droreg.by_row(result, X).filter(like="slope").to_numpy() == approx(0, abs=1e-6)


def with_site(n=45):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"noise": rng.normal(size=n), "site": list("abc") * (n // 3), "size": rng.random(n)})
    return X, 5 * X["size"] + X["site"].map({"a": 0, "b": 3, "c": 9}) + rng.normal(0, 0.1, n)


@pytest.mark.parametrize("model", ["mlr", "convex"])
def test_analyses_know_the_cost_of_a_category(model):
    X, y = with_site()
    result = fit(model, X, y, radius=0.01, cost={"site": np.inf})
    assert droreg.by_row(result, X, y)["in_hull"].all()
    spelt_out = pd.get_dummies(X, prefix_sep="=", dtype=float)
    assert droreg.stress(result, spelt_out, y).to_numpy() == approx(droreg.stress(result, X, y).to_numpy())


def test_rows_in_another_order_are_refused():
    X, Y = linear_data(K=1)
    y, result = Y["y0"], fit("mlr", X, Y, radius=0.1)
    estimator = DROLinearRegressor(radius=0.1).fit(X, y)
    for pair in (
        lambda y: droreg.fit("mlr", X, y),
        lambda y: estimator.fit(X, y),
        lambda y: estimator.score(X, y),
        lambda y: droreg.by_row(result, X, y),
        lambda y: droreg.stress(result, X, y),
    ):
        with pytest.raises(drodata.DataError, match=r"y\.loc\[X\.index\].*y\.to_numpy\(\)"):
            pair(y[::-1])
    for name, part in (("weights", y.abs()), ("groups", y > 5), ("table", X.add_prefix("more"))):
        with pytest.raises(drodata.DataError, match=rf"{name}\.loc\[X\.index\]"):
            droreg.fit("mlr", X, y, **{name: part[::-1]})
    with pytest.raises(drodata.DataError, match=r"weights\.loc\[table\.index\]"):
        drodata.Dataset.from_table(X.join(y), "y0", weights=y.abs()[::-1])


@pytest.mark.parametrize("unlabelled", [np.asarray, pl.from_pandas, lambda X: X.set_axis(X.index + 1)])
def test_rows_pair_by_position_where_labels_say_nothing(unlabelled):
    X, Y = (part[::-1] for part in linear_data(K=1))
    y, weights = Y["y0"], Y["y0"].abs()
    expected = fit("mlr", X, y, weights=weights, radius=0.1).objective
    result = fit("mlr", unlabelled(X), y, weights=weights, radius=0.1)
    estimator = DROLinearRegressor(radius=0.1).fit(unlabelled(X), y, weights)
    curve = droreg.stress(result, unlabelled(X), y, weights=weights, shifts=[0.1])
    assert [result.objective, estimator.result_.objective, curve.at[0.1, "fit"]] == approx([expected] * 3)


@pytest.mark.parametrize("levels", [[0.1, 0.9], 0.9])
def test_a_grid_search_scores_quantiles_by_their_own_loss(levels):
    X, y = ENGEL.X, ENGEL.Y["foodexp"]
    search = GridSearchCV(DROLinearRegressor(quantile=levels), {"radius": [5, 0.001]}, cv=2).fit(X, y)
    assert search.best_params_ == {"radius": 0.001}
    columns = zip(search.predict(X[:50]).reshape(50, -1).T, np.ravel(levels), strict=True)
    losses = [mean_pinball_loss(y[:50], each, alpha=level, sample_weight=y[:50]) for each, level in columns]
    assert search.best_estimator_.score(X[:50], y[:50], y[:50]) == approx(-2 * sum(losses) / y.std(ddof=0))


def test_the_score_of_a_median_is_r_squared_with_responses_matched_by_name():
    X, Y = linear_data()
    estimator = DROLinearRegressor(radius=0.1).fit(X, Y)
    assert estimator.score(X, Y.iloc[:, ::-1]) == approx(r2_score(Y, estimator.predict(X)))


@pytest.mark.parametrize("kind", [DROLinearRegressor, DROConvexRegressor])
def test_selectors_choose_among_input_columns(kind):
    X, y = with_site()
    selector = SelectFromModel(kind(radius=0.01), threshold="0.3*mean").fit(X, y)
    assert selector.get_support().tolist() == [False, True, True]
    assert len(selector.estimator_.coef_) == (5 if kind is DROLinearRegressor else 3)


@pytest.mark.parametrize("options", [{}, {"linear": "x0"}, {"quantile": [0.3, 0.7]}])
def test_elimination_ranks_a_convex_fits_inputs(options):
    X = np.random.default_rng(0).normal(size=(40, 3))
    selector = RFE(DROConvexRegressor(radius=0.02, **options), n_features_to_select=2)
    assert selector.fit(X, 3 * X[:, 0] + 2 * X[:, 2] ** 2).support_.tolist() == [True, False, True]


@pytest.mark.parametrize("kind", [DROLinearRegressor, DROConvexRegressor])
def test_a_new_level_predicts_at_the_mean_of_the_effects(kind):
    X, y = with_site()
    X.loc[0, "site"] = "rare"
    with pytest.raises(drodata.DataError, match="unknown_levels='average'"):
        cross_val_score(kind(radius=0.01), X, y, cv=KFold(3), error_score="raise")
    estimator = kind(radius=0.01, unknown_levels="average")
    assert cross_val_score(estimator, X, y, cv=KFold(3)).min() > 0.8
    estimator.fit(X[1:], y[1:])
    at_each = [estimator.predict(X.assign(site=level)) for level in "abc"]
    assert estimator.predict(X.assign(site="new")) == approx(np.mean(at_each, axis=0))
    with pytest.raises(drodata.DataError, match="missing"):
        estimator.predict(X.assign(site=None))


@pytest.mark.parametrize("flags", [("--unknown-levels average", ""), ("", "--unknown-levels average")])
def test_the_command_averages_a_new_level(flags, command):
    Path("old.csv").write_text("site,y\n" + "a,1\nb,2\nb,2\nc,6\n" * 2)
    Path("new.csv").write_text("site\nb\nd\n")
    command(f"fit mlr old.csv -y y --radius 0 -o fit.json {flags[0]}")
    assert list(map(float, command(f"predict fit.json new.csv {flags[1]}").stdout.split()[1:])) == approx(
        [2, 3]
    )
    assert "--unknown-levels average" in command("predict fit.json new.csv --unknown-levels error").stderr


@pytest.mark.parametrize(
    ("levels", "is_ordered"), [(range(19), True), (range(19), False), (["low", "mid", "high"], True)]
)
def test_levels_keep_their_own_order(levels, is_ordered):
    X = pd.DataFrame({"band": pd.Categorical([*levels] * 2, levels, ordered=is_ordered)})
    estimator = DROLinearRegressor(radius=0).fit(X, X["band"].cat.codes)
    assert estimator.result_.fit.categories == {"band": tuple(map(str, levels))}
    assert np.diff(estimator.coef_) == approx(1)


def sparse_data(n, p):
    rng = np.random.default_rng(0)
    X = sparse.csr_array((rng.random(n) + 1, (np.arange(n), rng.integers(p, size=n))), (n, p))
    return X, X @ rng.normal(size=p) + rng.normal(0, 0.1, n)


@pytest.mark.parametrize("way", ["cv", "target"])
def test_splits_for_a_shift_stay_sparse(way):
    class Split(Exception):
        """The folds are made, and the first is being built."""

    def stop(model):
        raise Split

    X, y = sparse_data(20_000, 600)
    tracemalloc.start()
    with pytest.raises(Split):
        droreg.fit("mlr", X, y, extend=stop, **{way: "clusters" if way == "cv" else X})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.5 * 8 * 20_000 * 600


def test_a_report_too_large_to_hold_is_refused():
    X, y = sparse_data(300, 200)
    with pytest.raises(droreg.InputError, match="limited to 500,000,000 cells"):
        droreg.by_row(fit("mlr", X, y, radius=0.1), sparse.csr_array((1_000_000, 200)))


@pytest.mark.parametrize(
    "options", [{"loss": "squared"}, {"expectile": 0.8}, {"solver": "structured"}, {"solver": "clarabel"}]
)
def test_a_lasso_gives_exact_zeros(options):
    X = np.random.default_rng(0).normal(size=(60, 8))
    y = 2 * X[:, 0] - X[:, 1] + 0.1 * np.sin(np.arange(60))
    coef = fit("mlr", X, y, radius=0.35, norm="inf", **options).fit.coef.ravel()
    assert np.flatnonzero(coef).tolist() == [0, 1]


def test_a_small_coefficient_that_the_data_needs_is_kept():
    X = np.random.default_rng(0).normal(size=(30, 2))
    assert fit("mlr", X, X @ [1, 1e-6], radius=0).fit.coef.ravel() == approx([1, 1e-6], rel=1e-4)


@pytest.mark.parametrize("dtype", [pl.Int128, pl.UInt128])
def test_a_polars_column_that_arrow_lacks(dtype):
    X = pl.DataFrame({"x": [1, 2, 3]}, {"x": dtype})
    result = fit("mlr", X, pl.Series([2, 4, 6], dtype=dtype), radius=0)
    unused = pl.Series("unused", [[2**100]] * 3, pl.List(dtype))
    assert result.predict(X.with_columns(unused)).ravel() == approx([2, 4, 6])
