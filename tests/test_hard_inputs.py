from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import drodata
import droreg
from samples import LINEAR, MODELS, data_for, fit, linear_data

pytestmark = pytest.mark.usefixtures("short_search")


@pytest.mark.parametrize("radius", [0, 0.1, "cv"])
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("X", "y"),
    [([[1, 2]], [3]), ([[1, 2]] * 4, [3] * 4), ([[1, 7], [2, 7], [4, 7]], [3, 3, 3]), ([[5]], [3])],
    ids=["one row", "identical rows", "constant columns", "one cell"],
)
def test_degenerate_data_is_fitted_exactly(model, X, y, radius):
    assert fit(model, X, y, radius=radius).predict(X) == approx(np.full((len(X), 1), 3))


@pytest.mark.parametrize("model", MODELS)
def test_huge_tiny_and_timestamp_columns(model):
    X, Y = data_for(model, **({"p": 3} if model in LINEAR else {"d": 3}))
    weights = np.linspace(1, 2, len(X))
    odd = X * [1e9, 1e-9, 1000] + [0, 0, 1.7e9]
    expected = fit(model, X, Y, radius=0.02, weights=weights).predict(X)
    assert fit(model, odd, Y, radius=0.02, weights=weights).predict(odd) == approx(expected, abs=1e-3)


@pytest.mark.parametrize("radius", [0, 0.01, "cv"])
@pytest.mark.parametrize("K", [1, 3])
@pytest.mark.parametrize("model", LINEAR)
def test_one_response_of_1e12_leaves_the_others_well_fitted(model, K, radius):
    rng = np.random.default_rng(0)
    X, B = rng.standard_normal((40, 2)), rng.standard_normal((2, K))
    Y = X @ B + 0.01 * rng.standard_normal((40, K))
    Y[7, 0] = 1e12
    assert fit(model, X, Y, radius=radius, cv=2).fit.coef == approx(B, abs=0.02)


@pytest.mark.parametrize("model", ["mlr", "convex"])
def test_a_huge_radius_gives_the_median(model):
    X, Y = data_for(model, n=25)
    assert fit(model, X, Y, radius=1e6).predict(X) == approx(np.tile(Y.median(), (25, 1)), abs=1e-4)


def test_awkward_names_and_types():
    X, Y = linear_data(K=1)
    expected = fit("mlr", X, Y, radius=0.1).predict(X)
    named = X.set_axis(["a b", "a_b", 2019, "β" * 300], axis="columns").astype(np.float32)
    result = fit("mlr", named.set_axis([7] * len(X)), Y.to_numpy(np.float32), radius=np.float32(0.1))
    assert result.fit.predictors[2] == "2019"
    assert result.predict(named.iloc[:, ::-1]) == approx(expected, abs=1e-3)


def test_threads_get_the_same_answers():
    def objective(model):
        return fit(model, *data_for(model), radius=0.05).objective

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(objective, MODELS * 3)) == [objective(model) for model in MODELS] * 3


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("mlr", {"radius": -1}, "radius must be a finite number of at least 0"),
        ("mlr", {"radius": np.nan}, "radius must be"),
        ("mlr", {"radius": np.inf}, "radius must be"),
        ("mlr", {"radius": "rule"}, "'rule' is for the convex"),
        ("mlr", {"norm": 0.5}, "norm must be"),
        ("mlr", {"norm": np.nan}, "norm must be"),
        ("mlr", {"cost": {"x0": 0}}, "cost must be"),
        ("mlr", {"increasing": "x0"}, "increasing is for the convex"),
        ("mlr", {"radious": 1}, "radious is not an option"),
        ("mlr", {"solver": "simplex"}, "no solver 'simplex'"),
        ("lasso", {}, "model must be one of"),
        ("convex", {"intercept": False}, "intercept can be turned off only"),
        ("convex", {"increasing": "x0", "slope": {"x0": (-2, -1)}}, "leaves 'x0' no slope"),
        ("convex", {"slope": {"x0": (np.nan, 1)}}, "leaves 'x0' no slope"),
    ],
)
def test_bad_options_are_named(model, options, message):
    with pytest.raises(droreg.InputError, match=message):
        droreg.fit(model, *linear_data(K=1), **options)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": pd.DataFrame({"a": [1, np.nan]}, ["p", "q"])}, "Column 'a', row q: the value is missing"),
        ({"Y": [1, np.inf]}, "Column 'y', row 1: the value is infinite"),
        ({"X": pd.DataFrame({"a": ["1", "two"]})}, "Column 'a', row 1: 'two' is not a number"),
        ({"X": pd.DataFrame({"a": ["01/02/2020", "03/04/2021"]})}, "row 0: .01/02/2020. is ambiguous"),
        ({"weights": [1, -1]}, "row 1: a weight is negative"),
        ({"weights": [1, np.nan]}, "Column 'weights', row 1"),
        ({"weights": [0, 0]}, "all zero"),
        ({"Y": [1, 2, 3]}, "X has 2 rows, but Y has 3"),
        ({"X": np.empty((0, 2)), "Y": np.empty(0)}, "no rows"),
        ({"cost": {"z": 2}}, "'z' is not one of the transported columns"),
    ],
)
def test_bad_data_is_named(change, message):
    with pytest.raises(drodata.DataError, match=message):
        droreg.fit("mlr", **{"X": [1, 2], "Y": [1, 2], "radius": 0} | change)


def test_a_convex_fit_takes_one_response():
    with pytest.raises(droreg.InputError, match="one response, not 3"):
        droreg.build("convex", *linear_data(), radius=0)
