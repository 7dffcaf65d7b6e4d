"""Columns are matched by name, whichever library holds them."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pytest import approx

import droreg
from drodata import DataError, Dataset
from droreg import DROConvexRegressor, DROLinearRegressor
from samples import convex_data, fit, linear_data

LIBRARIES = {
    "pandas": lambda table: table,
    "polars": pl.from_pandas,
    "lazy polars": lambda table: pl.from_pandas(table).lazy(),
    "arrow": pa.Table.from_pandas,
}
ESTIMATORS = [DROLinearRegressor, DROConvexRegressor]


@pytest.mark.parametrize("predicted_in", LIBRARIES)
@pytest.mark.parametrize("fitted_in", LIBRARIES)
def test_any_table_is_matched_by_name(fitted_in, predicted_in):
    X, Y = convex_data(d=3)
    X = X.set_axis(["land", "labour", "seed"], axis="columns")
    held, reversed_X = LIBRARIES[fitted_in](X), LIBRARIES[predicted_in](X.iloc[:, ::-1])
    expected = fit("convex", X, Y, radius=0.01)
    result = fit("convex", held, LIBRARIES[fitted_in](Y), radius=0.01)
    assert result.fit == expected.fit
    assert result.predict(reversed_X) == approx(expected.predict(X))
    assert result.subgradients(reversed_X) == approx(expected.subgradients(X))
    for estimator in ESTIMATORS:
        plain = estimator(radius=0.01).fit(X.to_numpy(), Y["y0"])
        named = estimator(radius=0.01).fit(held, pl.from_pandas(Y["y0"]))
        assert named.predict(reversed_X) == approx(plain.predict(X.to_numpy()))
        assert (list(named.feature_names_in_), named.result_.fit.responses) == (list(X), ("y0",))


@pytest.mark.parametrize("order", [[0, 1, 2], [2, 1, 0], [1, 2, 0]])
@pytest.mark.parametrize("names", [[0, 1, 2], [2, 0, 1], [1, 2, 3], [2021, 2019, 2020]])
def test_integer_names_are_names(names, order):
    X, Y = convex_data(d=3)
    X = X.set_axis(names, axis="columns")
    shuffled = X[np.sort(names)[order]]
    result = fit("mlr", X, Y, radius=0.01)
    assert result.predict(shuffled) == approx(X.to_numpy() @ result.fit.coef + result.fit.intercept)
    for estimator in ESTIMATORS:
        fitted = estimator(radius=0.01).fit(X, Y["y0"])
        assert fitted.predict(shuffled) == approx(fitted.predict(X.to_numpy()))


def test_numbers_that_only_overlap_the_fits_names_are_refused():
    X, Y = linear_data(p=2, K=1)
    result = fit("mlr", X.set_axis([1, 2], axis="columns"), Y, radius=0.01)
    with pytest.raises(DataError, match="'2' is not one of the columns"):
        result.predict(pd.DataFrame(X.to_numpy()))


def test_categories_come_through_from_polars():
    table = pl.DataFrame({"side": ["n", "s", "n", "s"], "x": [0, 1, 2, 3], "y": [3, 2, 7, 6]})
    result = fit("mlr", Dataset.from_table(table, "y"), radius=0)
    assert result.predict(pl.DataFrame({"x": [5], "side": ["n"]})).item() == approx(13)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_response_named_like_a_predictor_is_refused(estimator):
    X, Y = convex_data()
    for attempt in (estimator(radius=0.1).fit, lambda X, y: droreg.fit("mlr", X, y)):
        with pytest.raises(DataError, match="'x1' is both a predictor and a response"):
            attempt(X, Y["y0"].rename("x1"))
