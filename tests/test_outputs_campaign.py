"""A slice of the campaign on outputs. `python tests/outputs_campaign.py` runs all of it."""

import pytest

import droreg
import outputs_campaign
from campaign import installed

# Between them these have each model, loss and edit, categories, controls, levels, offsets and a tuned radius.
SEEDS = (3, 6, 10, 11, 12, 26, 27, 36, 42, 56, 57, 81, 89, 124, 222)


@pytest.fixture(scope="module")
def solvers():
    return installed()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.usefixtures("short_search")
def test_every_output_agrees(seed, solvers):
    assert list(outputs_campaign.faults(seed, solvers)) == []


def test_the_campaign_notices_a_wrong_prediction(monkeypatch):
    predict = droreg.Result.predict
    monkeypatch.setattr(droreg.Result, "predict", lambda result, X: 1.0001 * predict(result, X))
    found = {name for name, _ in outputs_campaign.faults(0, {"highs": None})}
    assert {"report", "embeddings"} <= found
