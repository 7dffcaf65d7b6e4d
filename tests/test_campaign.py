"""A slice of the campaign. `python tests/campaign.py` runs all of it."""

import pytest

import campaign


@pytest.fixture(scope="module")
def solvers():
    return campaign.installed()


@pytest.mark.parametrize("seed", range(90))
def test_no_wrong_optimum_and_no_refusal(seed, solvers):
    word, details = campaign.verdict(seed, solvers)
    is_named_solvers_failure = word in ("unverified", "error") and "'auto', 'cone'" not in details
    assert word in campaign.FINE or is_named_solvers_failure, details


def test_the_campaign_notices_a_wrong_model(solvers, monkeypatch):
    monkeypatch.setattr(campaign.Case, "extend", lambda self, model: None)
    assert "WRONG" in {campaign.verdict(seed, solvers)[0] for seed in range(12)}
