"""Choosing the radius for a shift."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from pytest import approx

import droreg
from droreg.cli import main
from samples import fit, linear_data


def test_the_target_holds_out_the_third_that_lies_towards_it():
    X, Y = linear_data(n=60, K=1)
    target = X.mean().add([100, 0, 0, 0]).to_frame().T
    is_test = X["x0"].rank() > 40
    by_hand = fit("mlr", X, Y, cv=[(np.flatnonzero(~is_test), np.flatnonzero(is_test))])
    result = fit("mlr", X, Y, target=target[X.columns[::-1]])
    assert result.path.errors == approx(by_hand.path.errors)
    assert result.settings["target"] is True
    assert "towards the target" in " ".join(str(result).split())


def test_clusters_are_held_out_whole_in_any_order_of_rows():
    rng = np.random.default_rng(0)
    sites = np.repeat(np.arange(5), 12)
    X = 20 * np.eye(5)[sites] + rng.standard_normal((60, 5))
    y = X.sum(axis=1) + rng.standard_normal(60)
    by_hand = fit(
        "mlr", X, y, cv=[(np.flatnonzero(sites != s), np.flatnonzero(sites == s)) for s in range(5)]
    )
    order = rng.permutation(60)
    assert fit("mlr", X[order], y[order], cv="clusters").path.errors == approx(by_hand.path.errors)


@pytest.mark.parametrize("options", [{"cv": "clusters"}, {"target": [[9, 9, 9, 9]]}], ids=str)
def test_groups_stay_together(options):
    X, Y = linear_data(n=40, K=1)
    groups = np.arange(40) // 4
    seen = []

    def note_the_rows(model):
        seen.append(np.bincount(groups[model.table.index]))

    fit("mlr", X, Y, groups=groups, extend=note_the_rows, **options)
    assert set(np.concatenate(seen)) == {0, 4}


def test_the_command_reads_a_target_with_categories(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, Y = linear_data(n=45, K=1)
    X["site"] = ["north", "south", "west"] * 15
    X.join(Y).to_csv("old.csv", index=False)
    new = X[X["site"] == "west"]
    new.to_csv("new.csv", index=False, sep=";")
    run = CliRunner().invoke(main, ["fit", "mlr", "old.csv", "-y", "y0", "--target", "new.csv", "--json"])
    assert json.loads(run.stdout)["path"]["errors"] == approx(fit("mlr", X, Y, target=new).path.errors)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"radius": 0.1}, "no radius and no cv"), ({"cv": "time"}, "no radius and no cv"), ({}, "'x1'")],
)
def test_a_target_that_could_not_be_used_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        droreg.fit("mlr", *linear_data(), target=pd.DataFrame({"x0": [1.0]}), **options)
