"""Linear fits of sparse and of wide data, against the reference and against the same data held densely."""

import tracemalloc

import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest
from pytest import approx
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import drodata
import droreg
import reference
from droreg.formulations.sample import Sample
from droreg.formulations.units import Units
from droreg.options.settings import ModelOptions
from samples import fit, linear_data

pytestmark = pytest.mark.usefixtures("short_search")
LOSSES = [{}, {"quantile": 0.8}, {"loss": "squared"}, {"expectile": 0.8}, {"quantile": [0.3, 0.6]}]


def shops(n=400, levels=80):
    rng = np.random.default_rng(0)
    codes = np.arange(n) % levels
    X = pd.DataFrame({"price": 50 + rng.standard_normal(n), "shop": [f"shop {code:04}" for code in codes]})
    return X, X["price"].rename("sales") + rng.standard_normal(levels)[codes] + rng.standard_t(3, n)


def scattered(seed, n=60, p=70):
    """Mostly zero, with repeated rows, signs, an empty column and a full one."""
    rng = np.random.default_rng(seed)
    X = rng.integers(-2, 3, (n, p)) * (rng.random((n, p)) < 0.04).astype(float)
    X[:, 5], X[:, 9] = 0, rng.integers(3, 5, n)
    X[:9] = X[9:18]
    return X, X @ rng.integers(-1, 2, (p, 2)) + rng.integers(2, size=(n, 2))


@pytest.mark.parametrize("loss", LOSSES, ids=str)
@pytest.mark.parametrize("solver", ["auto", "structured"])
def test_a_category_of_many_levels_has_the_references_optimum(loss, solver):
    X, y = shops()
    dense = pd.get_dummies(X, dtype=float)
    result = fit("mlr", X, y, radius=0.01, solver=solver, **loss)
    assert result.objective == approx(reference.optimum("mlr", dense, y, 0.01, **loss), rel=1e-6)
    assert result.predict(X) == approx(result.predict(dense.to_numpy()))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("intercept", [True, False])
def test_a_sparse_sample_has_the_rows_and_the_units_of_a_dense_one(seed, intercept):
    X, Y = scattered(seed)
    weights = np.random.default_rng(seed).integers(0, 4, len(X))
    held_sparse = Sample.of(
        drodata.Dataset.from_arrays(sparse.csr_array(X), Y, weights=weights), is_sparse=True
    )
    dense = Sample.of(drodata.Dataset.from_arrays(X, Y, weights=weights))
    assert np.array_equal(held_sparse.matrix.toarray(), dense.matrix)
    assert np.array_equal(held_sparse.observation_of, dense.observation_of)
    ours, theirs = (Units.of(each, ModelOptions(intercept=intercept)).x for each in (held_sparse, dense))
    for name in ("scale", "centre", "spread"):
        assert getattr(ours, name) == approx(getattr(theirs, name))


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array, sparse.lil_matrix])
def test_any_sparse_matrix_gives_the_dense_fit(kind):
    X, Y = scattered(0)
    ours, dense = (fit("decomp", data, Y, radius=0.05) for data in (kind(X), X))
    assert ours.fit == dense.fit
    assert ours.predict(kind(X)) == approx(dense.predict(X))


def test_a_one_hot_pipeline_is_tuned_as_the_category_is():
    X, y = shops(240)
    pipeline = make_pipeline(OneHotEncoder(), droreg.DROLinearRegressor()).fit(X[["shop"]], y)
    own = droreg.DROLinearRegressor().fit(X[["shop"]], y)
    assert pipeline[-1].radius_ == approx(own.radius_)
    assert pipeline.predict(X[["shop"]]) == approx(own.predict(X[["shop"]]))


def test_a_convex_fit_takes_a_sparse_matrix_too():
    X, Y = linear_data(n=20, p=2, K=1)
    assert (
        fit("convex", sparse.csr_array(X), Y, radius=0.1).objective
        == fit("convex", X, Y, radius=0.1).objective
    )


def test_a_missing_entry_of_a_sparse_matrix_is_named():
    X, Y = scattered(0)
    X[7, 3] = np.nan
    with pytest.raises(ValueError, match="Column 'x3', row 7: the value is missing"):
        droreg.fit("mlr", sparse.csr_array(X), Y, radius=0.1)


def test_an_edit_can_read_the_indicators_and_the_residuals():
    X, y = shops()
    model = droreg.build("mlr", X, y, radius=0.01)
    rows = model.table.index[model.table["shop=shop 0003"] == 1]
    model.exact = pyo.Constraint(expr=sum(model.residual(row, "sales") for row in rows) == 2)
    assert (y - droreg.solve(model).predict(X)[:, 0])[3::80].sum() == approx(2)


def test_indicators_are_never_filled_in():
    X, y = shops(20_000, 1000)
    fit("mlr", *shops(), radius=0.01)  # This does the imports.
    tracemalloc.start()
    fit("mlr", X, y, radius=0.01).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.5 * 8 * 20_000 * 1000


@pytest.mark.parametrize(
    ("model", "norm"), [("mlr", 2), ("mlr", 1), ("mlr", np.inf), ("decomp", 2), ("exact", 2)]
)
@pytest.mark.parametrize(("n", "p", "K"), [(15, 300, 3), (40, 50, 3), (120, 45, 3)])
def test_wide_fits_have_the_references_optimum(model, norm, n, p, K, monkeypatch):
    monkeypatch.setattr("droreg.solvers.interior.layout._OVERHEAD", 0)
    X, Y = linear_data(n=n, p=p, K=K)
    result = fit(model, X, Y, radius=0.03, norm=norm)
    assert (result.solver, result.notes) == ("structured", ())
    assert result.objective == approx(reference.linear(model, X, Y, 0.03, norm), rel=1e-6)


@pytest.mark.parametrize("seed", range(8))
def test_a_wide_exact_fit_does_not_depend_on_rounding(seed, monkeypatch):
    monkeypatch.setattr("droreg.solvers.interior.layout._OVERHEAD", 0)
    X, Y = linear_data(n=40, p=50, K=3)
    result = fit("exact", X * (1 + 1e-15 * np.random.default_rng(seed).normal(size=X.shape)), Y, radius=0.03)
    assert (result.solver, result.notes) == ("structured", ())
    assert result.iterations < 20
