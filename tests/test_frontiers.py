"""Returns to scale, a multiplicative error, distances and StoNED, against pyStoNED and in each use."""

import json

import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest
from click.testing import CliRunner
from pytest import approx
from scipy.optimize import linprog

import droreg
import frontier_campaign
from droreg import thresholds
from droreg.cli import main
from droreg.solving.loop import CuttingPlaneLoop
from readers import solve_file
from samples import fit, optimal

COST = {"increasing": True, "linear": "urban", "error": "multiplicative"}


def firms(n=24, seed=1):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.lognormal(1, 0.5, (n, 2)), columns=["energy", "length"]).assign(urban=rng.random(n))
    errors = np.abs(rng.normal(0, 0.2, n)) + rng.normal(0, 0.1, n)
    return X, (np.hypot(X["energy"], 2 * X["length"]) * np.exp(0.4 * X["urban"] + errors)).rename("cost")


def plants(n=20, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(1, 10, (n, 2)), columns=["fuel", "smoke"])
    size, angle = np.sqrt(X.sum(axis=1)) * rng.uniform(0.7, 1, n), rng.uniform(0.2, 1.3, n)
    return X, pd.DataFrame({"heat": size * np.cos(angle), "power": size * np.sin(angle)})


def objective_of(peer):
    return next(peer.__model__.component_data_objects(pyo.Objective, active=True))()


def local(*data, **options):
    result = droreg.fit("convex", *data, **COST | options)
    assert result.status == "locally_optimal", result.message
    return result


@pytest.fixture(scope="module")
def result():
    return local(*firms(), radius=0.001, loss="squared", returns="constant")


@pytest.mark.parametrize("seed", [*range(8), 149])  # The optimum of the last is at no vertex.
def test_a_slice_of_the_campaign(seed):
    frontier_campaign.check(seed)


@pytest.mark.parametrize("returns", [None, "constant"])
@pytest.mark.parametrize("error", ["additive", "multiplicative"])
@pytest.mark.parametrize(
    ("kind", "loss"), [("CNLS", {"loss": "squared"}), ("CQR", {"quantile": 0.3}), ("CER", {"expectile": 0.3})]
)
def test_radius_zero_is_pystoneds_fit(kind, loss, error, returns, need):
    from pystoned import CNLS, CQER

    X, y = firms(16)
    X = X[["energy", "length"]]
    given = {
        "cet": "addi" if error == "additive" else "mult",
        "rts": "crs" if returns else "vrs",
        "fun": "cost",
    }
    arrays = y.to_numpy(), X.to_numpy()
    peer = CNLS.CNLS(*arrays, **given) if kind == "CNLS" else getattr(CQER, kind)(*arrays, 0.3, **given)
    peer.optimize(solver=need("ipopt"))
    mean = objective_of(peer) / len(y) * (1 if kind == "CNLS" else 2)
    own = droreg.fit(
        "convex", X, y, radius=0, increasing=True, scale="none", error=error, returns=returns, **loss
    )
    assert own.loss == approx(mean if kind == "CQR" else np.sqrt(mean), rel=1e-4)


@pytest.mark.parametrize(
    ("kind", "loss"), [("CNLS", {"loss": "squared"}), ("CQR", {"quantile": 0.8}), ("CER", {"expectile": 0.8})]
)
def test_a_distance_at_radius_zero_is_pystoneds(kind, loss, need):
    from pystoned import CNLSDDF, CQERDDF

    X, Y = plants()
    arrays = Y.to_numpy(), X[["fuel"]].to_numpy(), X[["smoke"]].to_numpy()
    given = {"gy": [1, 2], "gx": [0], "gb": [1]}
    if kind == "CNLS":
        peer = CNLSDDF.CNLSDDF(*arrays, **given)
    else:
        peer = getattr(CQERDDF, f"{kind}DDF")(*arrays, tau=0.8, **given)
    peer.optimize(solver=need("ipopt"))
    mean = objective_of(peer) / len(Y) * (1 if kind == "CNLS" else 2)
    own = fit("distance", X, Y, radius=0, direction={"heat": 1, "power": 2, "smoke": 1}, **loss)
    assert own.loss == approx(mean if kind == "CQR" else np.sqrt(mean), rel=1e-4)


@pytest.mark.parametrize(("model", "sign"), [("convex", 1), ("concave", -1)])
def test_the_split_is_pystoneds(model, sign, need):
    from pystoned import CNLS, StoNED

    X, cost = firms(30)
    X = X[["energy"]]
    y = X["energy"] * (cost / np.hypot(*(firms(30)[0].iloc[:, :2] * [1, 2]).to_numpy().T)) ** sign
    peer = CNLS.CNLS(y.to_numpy(), X.to_numpy(), cet="mult", fun="cost" if sign > 0 else "prod", rts="crs")
    peer.optimize(solver=need("ipopt"))
    split = StoNED.StoNED(peer)
    mean = split.get_unconditional_expected_inefficiency()
    options = {"error": "multiplicative", "returns": "constant", "loss": "squared"}
    scores = droreg.efficiency(droreg.fit(model, X, y, radius=0, **options), X, y)
    assert scores.attrs == approx(
        {"sigma_u": split.sigma_u, "sigma_v": split.sigma_v, "mean": mean}, abs=1e-3
    )
    assert scores["target"].to_numpy() == approx(y * scores["efficiency"] ** sign)


def test_the_expected_inefficiency_is_that_of_a_simulation():
    rng = np.random.default_rng(0)
    x, u = rng.uniform(50, 60, 40_000), np.abs(rng.normal(0, 2, 40_000))
    y = x - u + rng.normal(0, 1, len(x))
    scores = droreg.efficiency(fit("mlr", x, y, radius=0, loss="squared"), x, y)
    assert (scores.attrs["sigma_u"], scores.attrs["sigma_v"]) == approx((2, 1), abs=0.05)
    bins = scores.assign(true=u).groupby(pd.qcut(scores["inefficiency"], 10)).mean()
    assert bins["inefficiency"].to_numpy() == approx(bins["true"], abs=0.08)
    assert scores["efficiency"].to_numpy() == approx(y / (y + scores["inefficiency"]))


def test_the_split_of_a_distance_recovers_the_truth():
    rng = np.random.default_rng(0)
    x, u = rng.uniform(1, 10, 400), np.abs(rng.normal(0, 0.3, 400))
    y = 3 * np.sqrt(x) - u + rng.normal(0, 0.1, 400)
    scores = droreg.efficiency(fit("distance", x, y, radius=0, loss="squared", direction={"y": 1}), x, y)
    assert (scores.attrs["sigma_u"], scores.attrs["sigma_v"]) == approx((0.3, 0.1), abs=0.04)
    assert list(scores) == ["inefficiency"]
    assert np.corrcoef(scores["inefficiency"], u)[0, 1] > 0.8


def test_residuals_that_are_skewed_the_wrong_way_give_no_scores(result):
    with pytest.raises(droreg.InputError, match="skewed the wrong way for an output"):
        droreg.efficiency(result, *firms(), side="output")


@pytest.mark.parametrize("name", ["ipopt", "highs", "clarabel"])
def test_a_named_solver_reaches_the_same_fit(name, need, result):
    own = local(*firms(), radius=0.001, loss="squared", returns="constant", solver=need(name))
    assert (own.objective, own.solver) == (approx(result.objective, rel=1e-5), name)


def test_edits_of_a_multiplicative_fit_are_honoured(need):
    X, y = firms()
    model = droreg.build("convex", X, y, radius=0.001, **COST)
    model.over = pyo.Constraint(expr=sum(model.residual(row, "cost") for row in X.index) == 0.1 * len(X))
    stepped = droreg.solve(model)
    assert np.log(y / stepped.predict(X).ravel()).mean() == approx(0.1, abs=1e-6)
    model.curved = pyo.Constraint(expr=pyo.exp(model.coef["urban", "cost"]) == 1.1)
    need("ipopt")
    edited = droreg.solve(model)
    assert (stepped.solver, edited.solver, edited.fit.coef.item()) == ("highs", "ipopt", approx(np.log(1.1)))


def test_multiplicative_levels_do_not_cross_and_are_saved(tmp_path):
    X, y = firms()
    found = local(X, y, radius=0.003, quantile=[0.3, 0.45])
    low, high = (part.predict(X) for part in found.parts.values())
    assert (low <= high * (1 + 1e-6)).all()
    found.save(tmp_path / "fit.json")
    assert np.array_equal(droreg.load(tmp_path / "fit.json").predict(X), found.predict(X))


def test_a_multiplicative_fit_reports_its_own_slopes(result):
    X, y = firms()
    new = X[:4] * 1.037
    report = droreg.by_row(result, new)
    for name in X:
        rises = result.predict(new.assign(**{name: new[name] + 1e-6})) - result.predict(new)
        assert report[f"slope[{name}]"].to_numpy() == approx(rises.ravel() / 1e-6, rel=1e-4)
    assert report["scale_elasticity"].to_numpy() == approx(1)
    assert np.isnan(result.predict([[-1, -1, 0]])).all()
    assert len(droreg.plot(result, X, y).axes) >= 3


@pytest.mark.usefixtures("short_search")
def test_a_multiplicative_fit_is_screened_and_has_its_interval_in_logarithms():
    X, y = firms(40)
    X.loc[0, "length"] *= 1e4
    found = local(X[["length", "urban"]], y, cv=2, interval=0.8)
    lower, upper = found.predict_interval(X[1:])
    assert list(found.outliers) == [0]
    assert np.log(upper / lower).ravel() == approx(2 * found.interval.margins[0])


def test_a_multiplicative_fit_without_controls_embeds():
    X, y = firms()
    found = local(X[["energy", "length"]], 1e4 * y, radius=0.001, linear=())
    plan = pyo.ConcreteModel()
    plan.firm = droreg.embed(found)
    for name, variable in plan.firm.x.items():
        variable.fix(X[name].mean())
    plan.cost = pyo.Objective(expr=plan.firm.y["cost"])
    assert optimal(droreg.solve(plan)).objective == approx(found.predict(X.mean().to_frame().T).item())


@pytest.mark.parametrize("returns", ["constant", "nonincreasing", "nondecreasing"])
def test_slope_ranges_keep_the_returns_to_scale(returns):
    X, y = firms()
    X = X[["energy", "length"]]
    found = fit("convex", X, y, radius=0, increasing=True, returns=returns)
    report = droreg.by_row(found, X[:4])
    points, values = found.fit.points, found.fit.values
    for x, (_, row) in zip(X.to_numpy(), report.iterrows(), strict=False):
        signs = np.array({"constant": [1, -1], "nonincreasing": [-1], "nondecreasing": [1]}[returns])
        A = np.vstack([points - x, np.outer(signs, x)])
        b = np.append(values - row["fitted"], signs * row["fitted"]) + 1e-8
        assert row["slope_low[energy]"] == approx(linprog([1, 0], A, b).fun, abs=1e-4)


def test_a_new_point_has_the_same_returns():
    model = droreg.build("concave", *firms(), radius=0.01, linear="urban", returns="constant")
    model.value[model.point_at([0, 0])].setlb(1)
    assert droreg.solve(model).status == "infeasible"


def test_shadow_price_ranges_are_those_of_charnes_and_coopers_lp():
    X, Y = plants()
    found = fit("distance", X, Y, radius=0, quantile=0.8)
    report = droreg.by_row(found, X, Y)
    assert report["distance"].to_numpy() == approx(found.predict(X.join(Y)).ravel())
    for w, (_, row) in zip(X.join(Y).to_numpy(), report.iterrows(), strict=True):
        # The variables are the slopes times t, and t, with the slope in power at −1.
        A = np.column_stack([w - found.fit.points, found.fit.values - row["distance"] - 1e-9])
        steps = [[0, 0, *Y.mean(), 1], [0, 0, 0, 1, 0]]
        bounds = [(0, None)] * 2 + [(None, 0)] * 2 + [(0, None)]
        least = linprog([0, 1, 0, 0, 0], A, np.zeros(len(A)), steps, [0, -1], bounds)
        if least.success and least.fun < 100:
            assert row["shadow_price_low[smoke,power]"] == approx(least.fun, abs=1e-4, rel=1e-3)
    assert (report["shadow_price_high[smoke,power]"] > report["shadow_price_low[smoke,power]"] + 0.01).any()


def test_crossed_levels_of_a_distance_trade_their_shadow_prices_too():
    X, Y = plants()
    found = fit("distance", X, Y, radius=0, quantile=[0.4, 0.6])
    new = pd.DataFrame(np.random.default_rng(0).uniform(0, 15, (200, 4)), columns=[*X, *Y])
    low, high = (part.predict(new) for part in found.parts.values())
    assert (low > high + 0.01).any()
    report = droreg.by_row(found, new, ranges=False)
    for level in found.parts:
        slopes = report[[f"{level}.slope[smoke]", f"{level}.slope[power]"]].abs().to_numpy()
        is_clear = slopes.min(axis=1) > 1e-4
        prices = report[f"{level}.shadow_price[smoke,power]"].to_numpy()
        assert prices[is_clear] == approx(slopes[is_clear, 0] / slopes[is_clear, 1])


def test_a_level_with_no_value_is_the_lowest_in_a_report_as_in_a_prediction():
    found = local(*firms(), radius=0.003, quantile=[0.2, 0.8])
    new = np.random.default_rng(0).uniform(-1, 1, (300, 3))
    expected = found.predict(new)
    assert (np.isnan(expected).sum(axis=1) == 1).any()
    reported = droreg.by_row(found, new, ranges=False).filter(like="fitted").to_numpy()
    assert reported == approx(expected, nan_ok=True)


@pytest.mark.parametrize("name", ["highs", "structured"])
def test_later_steps_go_on_from_the_solvers_state(name, monkeypatch):
    warm = local(*firms(40), radius=0.01, solver=name)
    monkeypatch.setattr(CuttingPlaneLoop, "can_restate", False)
    cold = local(*firms(40), radius=0.01, solver=name)
    assert warm.objective == approx(cold.objective, rel=1e-6)
    assert warm.iterations < 0.9 * cold.iterations


@pytest.mark.usefixtures("short_search")
def test_a_distance_tunes_exports_and_plots(tmp_path):
    X, Y = plants()
    found = fit("distance", X, Y, cv=2)
    droreg.write(droreg.build("distance", X, Y, radius=found.radius), tmp_path / "model.lp")
    assert solve_file("highs", str(tmp_path / "model.lp"))[0] == approx(found.objective, rel=1e-5)
    assert droreg.plot(found, X, Y, stress=droreg.stress(found, X, Y)).axes


def test_the_command_goes_from_a_file_to_scores_and_prices(tmp_path, monkeypatch, result):
    def run(line):
        outcome = CliRunner().invoke(main, line, catch_exceptions=False)
        assert outcome.exit_code == 0, outcome.output
        return outcome.stdout

    monkeypatch.chdir(tmp_path)
    pd.concat(firms(), axis=1).to_csv("firms.csv", index=False)
    shape = "--linear urban --increasing energy --increasing length --returns constant --error multiplicative"
    run(f"fit convex firms.csv -y cost --radius 0.001 --loss squared {shape} -o fit.json")
    fields = json.loads(run("explain fit.json firms.csv --efficiency scores.csv --json"))
    expected = droreg.efficiency(result, *firms())
    assert fields["efficiency"] == approx(expected.attrs, abs=1e-4)
    assert pd.read_csv("scores.csv")["target"].to_numpy() == approx(expected["target"], rel=1e-3)

    pd.concat(plants(), axis=1).to_csv("plants.csv", index=False)
    run("fit distance plants.csv -y heat -y power --direction smoke=1 --radius 0.01 -o d.json")
    run("explain d.json plants.csv --by-row rows.csv")
    predicted = np.array(run("predict d.json plants.csv").split()[1:], dtype=float)
    assert predicted == approx(pd.read_csv("rows.csv")["distance"], abs=1e-9)


def test_a_control_and_the_mean_efficiency_have_intervals(result):
    table = droreg.bootstrap(result, *firms(), draws=9, confidence=0.8, efficiency=True)
    estimate, lower, upper = table.loc["coef[urban,cost]"].iloc[:3]
    assert -0.5 < lower < estimate == result.fit.coef.item() < upper < 1.5
    estimate, lower, upper, _, reason = table.loc["mean_efficiency"]
    assert estimate == approx(droreg.efficiency(result, *firms())["efficiency"].mean())
    assert (0 < lower < estimate < upper <= 1, reason) == (True, "")


def test_a_draw_is_split_under_its_own_weights():
    rng = np.random.default_rng(0)
    x = rng.uniform(5, 10, 200)
    y = x - np.abs(rng.normal(0, 0.5, 200)) + rng.normal(0, 0.35, 200)

    def sigma_u(draw):
        return droreg.efficiency(draw, x, y).attrs["sigma_u"]

    table = droreg.bootstrap(fit("mlr", x, y, radius=0, loss="squared"), x, y, draws=39, statistic=sigma_u)
    assert table.at["sigma_u", "standard_error"] > 0.02


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, y: local(X, y.where(y.index != 3, 0), radius=0), "'cost' is 0 in row 3"),
        (lambda X, y: droreg.fit("mlr", X, y, error="multiplicative"), "error is for the convex and concave"),
        (lambda X, y: droreg.fit("convex", X, y, direction={"cost": 1}), "direction is for the distance"),
        (lambda X, y: droreg.fit("distance", X, y, direction={"cost": 0}), "positive in some column"),
        (lambda X, y: droreg.fit("distance", X, -y), "the mean of 'cost' is not positive"),
        (lambda X, y: droreg.fit("distance", X, y, decreasing="urban"), "decreasing cannot be given"),
        (lambda X, y: droreg.fit("distance", X, y, interval=0.9), "interval cannot apply"),
        (lambda X, y: droreg.fit("distance", X, y, outliers="drop"), "outliers cannot apply"),
        (lambda X, y: droreg.efficiency(fit("convex", X, y, radius=0.1), X, y), "least-squares"),
        (
            lambda X, y: droreg.efficiency(
                fit("convex", X, y, radius=0, loss="squared", returns="constant"), X, y
            ),
            "break its returns",
        ),
    ],
)
def test_what_cannot_apply_is_refused_by_name(call, message):
    with pytest.raises(ValueError, match=message):
        call(*firms())


@pytest.mark.parametrize("use", [droreg.stress, droreg.worst_case, lambda result, *_: droreg.embed(result)])
def test_a_multiplicative_fit_has_no_worst_case_and_no_linear_rows(use, result):
    with pytest.raises(droreg.InputError, match="multiplicative"):
        use(result, *firms())


@pytest.mark.parametrize(
    "options", [{}, {"loss": "squared"}, {"quantile": 0.2}, {"returns": "constant"}, {"quantile": [0.3, 0.6]}]
)
def test_steps_in_the_two_sided_form_reach_the_same_fit(options, monkeypatch):
    expected = local(*firms(), radius=0.003, solver="highs", **options).objective
    monkeypatch.setattr(thresholds, "TWO_SIDED_MIN_POINTS_IF_MULTIPLICATIVE", 0)
    assert local(*firms(), radius=0.003, solver="structured", **options).objective == approx(
        expected, rel=1e-5
    )
