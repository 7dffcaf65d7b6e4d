"""The worked examples of quantiles and intervals recover what their invented data holds."""

import runpy

import numpy as np
import pytest
from pytest import approx
from scipy.stats import norm

import droreg
from paths import SCRIPTS


@pytest.fixture
def run(tmp_path, monkeypatch):
    def run_script(name):
        monkeypatch.chdir(tmp_path)
        names = runpy.run_path(str(SCRIPTS / "gallery" / f"{name}.py"), run_name="__main__")
        assert (tmp_path / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        return names

    return run_script


def test_the_frontier_has_constant_returns_and_ranks_the_firms(run):
    names = run("frontier")
    inputs, result = names["table"][names["INPUTS"]], names["result"]
    assert result.predict(3 * inputs) == approx(3 * result.predict(inputs), rel=1e-5)
    assert names["scores"].corr(method="spearman").iat[0, 1] > 0.97
    assert (droreg.by_row(result, names["table"])["efficiency"] > 1 + 1e-6).mean() <= 0.1


def test_the_interval_holds_the_mean_shadow_price(run):
    names = run("shadow_prices")
    lower, upper = names["intervals"].loc["mean_slope[emissions,output]", ["lower", "upper"]]
    assert 3 < lower < names["table"]["true_price"].mean() < upper < 5
    assert np.diff(names["found"]).min() >= 0


def test_the_newsvendor_is_near_the_best_policy(run):
    names = run("newsvendor")
    future = names["days"](10_000, seed=1)
    quantile, mean = (names["daily_cost"](policy, future) for policy in names["fitted"].values())
    best = 5 * norm.pdf(norm.ppf(0.8)) * future["temperature"].mean()
    assert 0.97 * best < quantile < 1.05 * best < mean / 1.2
