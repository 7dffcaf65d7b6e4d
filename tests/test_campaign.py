"""A slice of the campaign. `python tests/campaign.py` runs all of it."""

import pytest

import campaign


@pytest.fixture(scope="module")
def solvers():
    return campaign.installed()


@pytest.mark.parametrize("seed", range(90))
def test_no_wrong_optimum_and_no_refusal(seed, solvers):
    word, details = campaign.verdict(seed, solvers)
    if word == "error" and "licence, which stops at" in details:
        word, details = campaign.verdict(seed, solvers, solver="auto")
    assert word in campaign.FINE, details


@pytest.mark.parametrize(("seed", "name"), [(65, "structured"), (88, "cbc")])
def test_a_named_solver_that_fails_says_so_and_the_default_does_not_fail(seed, name, solvers, need):
    word, details = campaign.verdict(seed, solvers, solver=need(name))
    assert word in campaign.FINE or (word == "error" and name in details.rpartition("}")[2]), details
    word, details = campaign.verdict(seed, solvers, solver="auto")
    assert word in campaign.FINE, details


def test_a_gap_is_not_hidden_when_one_row_has_nearly_all_the_weight(solvers):
    weights = campaign.Case(1252, solvers).weights
    assert weights.max() > 1e8 * weights.min()
    word, details = campaign.verdict(1252, solvers, solver="auto")
    assert word == "agrees", details


def test_the_campaign_notices_a_wrong_model(solvers, monkeypatch):
    monkeypatch.setattr(campaign.Case, "extend", lambda self, model: None)
    assert "WRONG" in {campaign.verdict(seed, solvers)[0] for seed in range(12)}
