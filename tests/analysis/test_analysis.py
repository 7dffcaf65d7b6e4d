"""Bounds, the worst case, stress curves, plots and summaries."""

import json
import os
import pty
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from pytest import approx
from scipy.optimize import linprog

import drodata
import droreg
from droreg.cli import main
from samples import LINEAR, MODELS, NORMS, convex_data, data_for, fit, linear_data

pytestmark = pytest.mark.usefixtures("short_search")


def wasserstein(one, masses, other, other_masses, norm):
    """The transport LP."""
    costs = np.linalg.norm(one[:, None] - other, norm, axis=2)
    n, m = costs.shape
    sums = np.vstack([np.kron(np.eye(n), np.ones(m)), np.kron(np.ones(n), np.eye(m))])
    size = 1 / other_masses.min()  # Keeps a tiny mass above the solver's tolerance.
    return linprog(costs.ravel(), A_eq=sums, b_eq=size * np.append(masses, other_masses)).fun / size


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize(
    ("model", "K", "n"), [("exact", 3, 30), ("mlr", 2, 30), ("exact", 9, 12), ("decomp", 1, 9)]
)
def test_the_worst_case_is_in_the_ball_and_has_the_worst_loss(model, K, n, norm):
    X, Y = linear_data(n=n, K=K, p=2)
    weights, costs = np.linspace(1, 3, n), np.array([2, 1, 0.5, *[1] * (K - 1)])
    result = fit(model, X, Y, radius=0.3, norm=norm, weights=weights, cost={"x0": 2, "y0": 0.5})
    worst = droreg.worst_case(result, X, Y, weights=weights)
    Z = X.join(Y).to_numpy()
    scale = np.sqrt(np.cov(Z.T, aweights=weights, ddof=0).diagonal())
    moved = worst.table.to_numpy()
    distance = wasserstein(
        Z / scale * costs, weights / weights.sum(), moved / scale * costs, worst.weights, norm
    )
    assert distance == approx(0.3, rel=1e-4)
    loss = worst.weights @ np.abs((moved[:, 2:] - result.predict(worst.table)) / scale[2:]).sum(axis=1)
    assert (worst.loss, worst.supremum) == approx((loss, loss), rel=2e-6)
    assert loss == approx(result.objective, rel=2e-6) if model != "mlr" else loss <= result.objective + 1e-9


def test_a_supremum_that_no_row_attains_is_approached():
    x = np.arange(6.0)[:, None]
    noise = np.array([1, -2, 1.5, -1, 2, -1.5])[:, None]
    Y = np.hstack([x + noise, x - noise])  # The worst signs agree, and every row's differ.
    result = fit(
        "exact", x, Y, radius=0.1, scale="none", extend=lambda m: [m.coef.fix(1), m.intercept.fix(0)]
    )
    worst = droreg.worst_case(result, x, Y)
    assert not worst.is_attained
    assert result.objective * (1 - 2e-6) < worst.loss < result.objective


def test_a_pinned_column_does_not_move():
    X, Y = linear_data()
    worst = droreg.worst_case(fit("mlr", X, Y, radius=0.1, cost={"x1": np.inf}), X, Y)
    assert worst.table["x1"].to_numpy() == approx(X["x1"].to_numpy())


@pytest.mark.parametrize("model", LINEAR)
def test_bounds_cover_the_true_loss_in_simulation(model):
    rng, B = np.random.default_rng(0), np.array([[1, -0.5], [0.5, 0.2]])

    def draw(n):
        X = rng.uniform(-1, 1, (n, 2))
        return X, X @ B + rng.uniform(-1, 1, (n, 2))

    def capped(model):
        model.coef.setlb(-1), model.coef.setub(1)

    new_X, new_Y = draw(20_000)
    R, largest = np.linalg.norm([1, 1, 2.5, 1.7]), 2 * np.sqrt(3)
    for _ in range(20):
        X, Y = draw(300)
        result = fit(model, X, Y, radius=0.02, scale="none", intercept=False, extend=capped)
        bounds = droreg.bounds(result, X, Y, confidence=0.9, data_bound=R, penalty_bound=largest)
        losses = np.abs(new_Y - result.predict(new_X)).sum(axis=1)
        assert losses.mean() <= bounds.expected_loss
        assert (losses >= bounds.loss + 2 * bounds.margin).mean() <= bounds.tail(2 * bounds.margin) < 1
    assert bounds.is_guarantee
    factor = 1 if model == "decomp" else np.sqrt(2)
    assert bounds.margin == approx(largest * R * (2 * factor + np.sqrt(8 * np.log(20))) / np.sqrt(300))
    assert bounds.tail(bounds.margin / 2) == 1

    # The empirical Rademacher complexity, over the corners of the class and some of its inside.
    members = np.vstack([rng.choice([-1.0, 1], (60, 2, 2)), rng.uniform(-1, 1, (200, 2, 2))])
    sums = np.abs(Y - X @ members).sum(axis=2) @ rng.choice([-1, 1], (300, 200))
    assert bounds.rademacher / 20 < 2 * np.abs(sums).max(axis=0).mean() / 300 <= bounds.rademacher


def test_the_published_lemma_fails_under_l1_transport_and_the_corrected_one_holds():
    """Each x is a random coordinate vector, with its own sign for y. A fit knows only those that it saw."""
    rng, every = np.random.default_rng(0), np.eye(2000)
    signs, drawn = rng.choice([-1.0, 1], 2000), rng.integers(2000, size=400)
    X, y = every[drawn], signs[drawn]
    result = fit("mlr", X, y, radius=0.5, norm=1, scale="none", intercept=False)
    bounds = droreg.bounds(result, X, y, confidence=0.9, data_bound=2, penalty_bound=1)
    truth = np.abs(signs - result.fit.coef.ravel()).mean()
    published = bounds.expected_loss - bounds.rademacher + 2 * 1 * 2 / np.sqrt(400)
    assert (published, truth) == approx((0.69, 0.82), abs=0.02)
    assert bounds.is_guarantee
    assert bounds.expected_loss > truth


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("model", LINEAR)
def test_the_rademacher_bound_covers_the_complexity_of_single_residuals(model, norm):
    """Over ‖b‖_* ≤ B̄, the largest Σ σ_i b'z_i is B̄ ‖Σ σ_i z_i‖."""
    rng = np.random.default_rng(0)
    Z = rng.choice([-1.0, 1], (40, 42)) if norm > 2 else np.eye(42)[:40]
    result = fit(model, Z[:, :40], Z[:, 40:], radius=0.1, norm=norm, scale="none", intercept=False)
    bounds = droreg.bounds(result, Z[:, :40], Z[:, 40:])
    complexity = (
        2 * bounds.penalty_bound * np.linalg.norm(rng.choice([-1, 1], (500, 40)) @ Z, norm, 1).mean() / 40
    )
    assert complexity <= bounds.rademacher < 5 * complexity


@pytest.mark.parametrize("named", [False, True])
def test_an_estimator_stands_for_its_result(named):
    X, Y = linear_data(K=1)
    X = X.add_prefix("plant ")
    estimator = droreg.DROLinearRegressor(radius=0.1).fit(
        *((X, Y["y0"]) if named else (X.values, Y.values[:, 0]))
    )
    result, arrays = fit("mlr", X, Y, radius=0.1), (X.to_numpy(), Y["y0"].to_numpy())
    assert droreg.bounds(estimator, *arrays) == droreg.bounds(result, X, Y)
    assert droreg.stress(estimator, *arrays, baseline=estimator)["fit"][0] == approx(result.loss)
    assert droreg.stress(estimator, *arrays).equals(droreg.stress(result, X, Y))
    assert droreg.worst_case(estimator, *arrays).loss == approx(result.objective)
    assert droreg.plot(estimator, *arrays).axes[0].get_title() == "Fitted against observed"
    assert len(droreg.embed(estimator).x) == 4


@pytest.mark.parametrize("use", [droreg.embed, lambda given: droreg.stress(given, *linear_data())])
def test_what_is_not_a_fit_gets_a_message(use):
    with pytest.raises(droreg.InputError, match=r"not a ConcreteModel\. Solve it"):
        use(droreg.build("mlr", *linear_data(), radius=0.1))
    with pytest.raises(droreg.InputError, match="fit it first"):
        use(droreg.DROLinearRegressor())


def test_the_summary_shows_rounding_as_zero_and_small_units_as_they_are():
    data = drodata.example("linnerud")
    result = fit("mlr", data.X * [1, 1, 1e15], data.Y, radius=1.39)
    table = [line.split()[1:] for line in str(result).splitlines()[-3:]]
    assert [[cell == "0" for cell in row] for row in table] == [[0, 0, 1], [0, 0, 1], [0, 1, 0]]
    assert float(table[2][0]) == approx(result.fit.coef[2, 0], rel=1e-5, abs=0)


def test_bounds_read_off_the_sample_cover_the_intercept_and_are_called_estimates():
    X, Y = np.array([[0.0], [3], [4]]), np.array([2.0, 5, 6])
    result = fit("mlr", X, Y, radius=0, scale="none")
    bounds = droreg.bounds(result, X, Y)
    assert (bounds.data_bound, bounds.penalty_bound) == approx((np.sqrt(16 + 36 + 1), np.sqrt(1 + 1 + 4)))
    assert "estimates, not guarantees" in str(bounds)
    with pytest.raises(droreg.InputError, match=r"at least the 7\.28"):
        droreg.bounds(result, X, Y, data_bound=5)


def test_other_data_is_refused():
    X, Y = linear_data()
    with pytest.raises(droreg.InputError, match="not the data that was fitted"):
        droreg.bounds(fit("mlr", X, Y, radius=0.1), X[:20], Y[:20])


@pytest.mark.parametrize("model", ["exact", "convex"])
def test_the_stress_curve_meets_each_objective_and_crosses_at_break_even(model):
    X, Y = data_for(model)
    result, plain = (fit(model, X, Y, radius=radius) for radius in (0.3, 0))
    even = droreg.stress(result, X, Y).attrs["break_even"]
    table = droreg.stress(result, X, Y, shifts=[0, even, 0.3])
    assert (table.at[0, "radius_0"], table.at[0.3, "fit"]) == approx((plain.objective, result.objective))
    assert np.sign((table["fit"] - table["radius_0"]).round(9)).tolist() == [1, 0, -1]


@pytest.mark.parametrize(("model", "d"), [("mlr", 3), ("convex", 1), ("concave", 3)])
def test_plots_draw_the_fit_and_keep_names_as_text(model, d, tmp_path):
    X, Y = convex_data(d=d)
    X = X.rename(columns={"x0": r"$\nonsense$"})
    result = fit(model, X, Y, cv=2)
    figure = droreg.plot(result, X, Y, stress=droreg.stress(result, X, Y), path=tmp_path / "fit.png")
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")
    by_title = {axes.get_title().partition(" ")[0]: axes for axes in figure.axes}
    drawn = np.asarray(by_title["Fitted"].collections[0].get_offsets())
    assert np.sort(drawn, axis=0) == approx(np.sort(np.hstack([Y, result.predict(X)]), axis=0))
    assert by_title["Choice"].lines[0].get_ydata().tolist() == approx(result.path.errors)


@pytest.mark.parametrize(("solver", "d"), [("highs", 3), ("structured", 3), ("knots", 1)])
def test_gaps_fall_to_the_verified_one(solver, d):
    result = fit("convex", *convex_data(n=150, d=d), radius=0.01, solver=solver)
    assert result.gaps[0] > 1e-4 > result.gaps[-1] == result.gap


@pytest.mark.parametrize("model", MODELS)
def test_the_notebook_summary_escapes_names(model):
    X, Y = data_for(model)
    page = fit(
        model, X.rename(columns={"x0": "<b>"}), Y.rename(columns={"y0": "<i>"}), radius=0.1
    )._repr_html_()
    assert ("&lt;b&gt;" in page, "<b>" in page, "<i>" in page, "optimal" in page) == (
        True,
        False,
        False,
        True,
    )


def test_explain_reads_the_data_as_the_fit_did(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, Y = linear_data(K=1)
    X.join(Y).rename(columns={"x0": "=1+1"}).assign(w=[np.nan, *[1] * 28, 2]).to_csv("data.csv", index=False)
    lines = [
        "fit mlr data.csv -y y0 --weights w --drop-missing --radius 0.1 -o fit.json --plot fit.svg",
        "explain fit.json data.csv --worst-case worst.csv --plot more.pdf --counts --json",
    ]
    runs = [CliRunner().invoke(main, line, catch_exceptions=False) for line in lines]
    assert json.loads(runs[1].stdout)["bounds"]["n_samples"] == 30
    assert Path("worst.csv").read_text().startswith("row,weight,distance,'=1+1,")
    assert pd.read_csv("worst.csv").eval("weight * distance").sum() == approx(0.1)
    assert (b"<svg" in Path("fit.svg").read_bytes(), Path("more.pdf").read_bytes()[:4]) == (True, b"%PDF")


def test_progress_goes_to_a_terminal_and_nowhere_else():
    code = (
        "import droreg, drodata, droreg._util.terminal as t;"
        "t._QUIET_SECONDS = 0; t._REFRESH_SECONDS = 0.005;"
        "droreg.fit('convex', drodata.convex_experiment(600).data, radius=0.01)"
    )
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    process = subprocess.Popen(
        [sys.executable, "-c", code], stderr=theirs, stdout=subprocess.PIPE, env=environment
    )
    os.close(theirs)
    shown = b""
    with suppress(OSError):  # Linux raises at the end.
        while chunk := os.read(ours, 4096):
            shown += chunk
    assert (b"Solving, gap" in shown, process.communicate()[0]) == (True, b"")
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).stderr == b""
