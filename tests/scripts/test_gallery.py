"""Each example in the gallery, against CVXPY or brute force."""

import inspect
import itertools
import runpy
from types import SimpleNamespace

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from pytest import approx

import drodata
import droreg
import reference
from paths import ROOT
from samples import optimal

GALLERY = ROOT / "scripts" / "gallery"
EXTENSIONS = [path for path in sorted(GALLERY.glob("*.py")) if "def extend(" in path.read_text()]


def script(name):
    return SimpleNamespace(**runpy.run_path(str(GALLERY / f"{name}.py")))


def assert_bites(result, constrained, free):
    assert optimal(result).objective == approx(constrained, rel=1e-6)
    assert constrained > free * (1 + 1e-4)


def test_budget():
    data = drodata.example("stackloss")
    arguments = "mlr", data.X, data.Y, 0.05
    constrained = reference.linear(*arguments, extra=lambda B, _: [B >= 0, cp.sum(B) <= 1])
    assert_bites(script("budget").example(), constrained, reference.linear(*arguments))


def test_adding_up():
    example = script("adding_up")
    (X, Y), result = example.data(), example.example()
    constrained = reference.linear("mlr", X, Y, 0.1, extra=lambda B, a: [cp.sum(B) == 1, cp.sum(a) == 0])
    assert_bites(result, constrained, reference.linear("mlr", X, Y, 0.1))
    assert result.predict([100, 9000]).sum(axis=1) == approx([100, 9000])


def test_best_subset():
    data, result = drodata.example("linnerud"), script("best_subset").example()
    optima = {
        pair: reference.linear("mlr", data.X[list(pair)], data.Y, 0.02)
        for pair in itertools.combinations(data.X, 2)
    }
    assert_bites(result, min(optima.values()), reference.linear("mlr", data.X, data.Y, 0.02))
    assert tuple(data.X.columns[np.abs(result.fit.coef).max(axis=1) > 1e-9]) == min(optima, key=optima.get)


def test_parity_in_the_fit_and_in_every_fold():
    example = script("parity")
    table, result = example.data(), example.example()
    X, Y = table[["schooling", "experience"]], table[["wage"]]
    gap = table.groupby("region").mean().diff().iloc[-1]
    constrained = reference.linear(
        "mlr", X, Y, result.radius, extra=lambda B, _: [gap[X.columns].to_numpy() @ B == gap["wage"]]
    )
    assert_bites(result, constrained, reference.linear("mlr", X, Y, result.radius))

    # The held-out loss of one split must be that of a fit with parity among its own training rows.
    train, test = np.arange(80), np.arange(80, 120)
    path = droreg.fit("mlr", X, Y, table=table, cv=[(train, test)], extend=example.extend).path
    fold = droreg.fit("mlr", X[:80], Y[:80], table=table[:80], radius=path.radii[5], extend=example.extend)
    assert np.ptp((Y[:80] - fold.predict(X[:80])).groupby(table["region"]).mean()["wage"]) < 1e-6
    assert path.errors[5] == approx(
        ((Y[80:] - fold.predict(X[80:])).abs().mean() / Y.std(ddof=0)).item(), rel=1e-4
    )


def test_call_prices():
    example = script("call_prices")
    (X, y), result = example.data(), example.example()
    to_far_strike = 10 * X.to_numpy().max() - X.to_numpy().ravel()

    def bounds(g, xi):
        return [xi >= -1, g >= 0, g + cp.multiply(xi[:, 0], to_far_strike) <= 0]

    constrained = reference.convex("convex", X, y, 0.001, extra=bounds)
    assert_bites(result, constrained, reference.convex("convex", X, y, 0.001))
    steps = np.diff(result.predict(np.arange(50.0, 161)).ravel())
    assert (steps.min() >= -1 - 1e-9, steps.max() <= 1e-9, np.diff(steps).min() >= -1e-9) == (True,) * 3


def test_call_prices_are_never_negative_past_the_quotes():
    quotes = pd.DataFrame({"strike": [90, 100, 110]})
    result = droreg.fit("convex", quotes, [12, 5, 1], radius=0.001, extend=script("call_prices").extend)
    assert result.predict([90, 100, 110, 130, 1e6]).ravel() == approx([12, 5, 1, 0, 0], abs=1e-9)


def test_through_origin():
    """In one dimension, a concave function through the origin is a line less a sum of hinges."""
    data, result = drodata.example("engel"), script("through_origin").example()
    x, y = ((column / column.std(ddof=0)).to_numpy().ravel() for column in (data.X, data.Y))
    slope, drops = cp.Variable(), cp.Variable(len(x), nonneg=True)
    loss = cp.mean(cp.abs(y - slope * x + np.maximum(x[:, None] - x, 0) @ drops))
    constrained = reference.minimum(
        loss + 0.01 * cp.maximum(cp.abs(slope), cp.abs(slope - cp.sum(drops))), []
    )
    assert_bites(result, constrained, droreg.fit("concave", data, radius=0.01).objective)
    assert result.predict([0]).item() == approx(0, abs=1e-6)


def test_cost_frontier_against_pystoned(need):
    from pystoned import CNLS, constant

    need("ipopt")
    example = script("cost_frontier")
    X, y = example.data(30)
    result = droreg.fit("convex", X, y, radius=0, extend=example.extend)
    peer = CNLS.CNLS(y["cost"].to_numpy(), X.to_numpy(), cet=constant.CET_MULT, fun=constant.FUN_COST)
    peer.optimize(solver="ipopt")
    assert (result.status, result.objective) == (
        "locally_optimal",
        approx(np.mean(peer.get_residual() ** 2), rel=1e-5),
    )
    assert result.predict(X).ravel() == approx(peer.get_frontier(), rel=1e-3)


@pytest.mark.parametrize("path", EXTENSIONS, ids=lambda path: path.stem)
def test_script_runs_and_is_shown_in_the_docs(path, capsys, need):
    if path.stem == "cost_frontier":
        need("ipopt")
    names = runpy.run_path(str(path), run_name="__main__")
    assert "optimal" in capsys.readouterr().out
    assert inspect.getsource(names["extend"]) in (ROOT / "docs" / "guides" / "gallery.md").read_text()
