"""A fit keeps how its dates and levels were read, and reads new rows in the same way."""

import pandas as pd
import pytest
from pytest import approx

import droreg
from drodata import DataError
from samples import fit


@pytest.mark.parametrize("model", ["mlr", "convex"])
@pytest.mark.parametrize("form", ["%Y-%m-%d", "%Y%m%d"])
def test_dates_count_in_days_in_a_prediction(model, form, tmp_path):
    days = pd.Series([0, 10, 40, 400])
    spelt = (pd.Timestamp("2021-01-01") + pd.to_timedelta(days, unit="D")).dt.strftime(form)
    X = pd.DataFrame({"sold": spelt.astype(int) if form == "%Y%m%d" else spelt})
    fit(model, X, 2.0 * days, radius=0).save(tmp_path / "fit.json")
    result = droreg.load(tmp_path / "fit.json")
    for new in ("2021-02-01", 20210201, pd.Timestamp("2021-02-01"), 44228):
        assert result.predict(pd.DataFrame({"sold": [new]})).item() == approx(62, abs=1e-4)
    if model == "convex":
        assert result.subgradients(X[1:2]).item() == approx(2)


def test_a_code_in_another_case_is_a_new_level():
    result = fit("mlr", pd.DataFrame({"gene": ["AA", "BB"] * 2}), [1, 2] * 2, radius=0)
    with pytest.raises(DataError, match="no category 'aa'"):
        result.predict(pd.DataFrame({"gene": ["aa"]}))
